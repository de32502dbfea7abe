#include "adapters/command/tools_file.h"
#include "adapters/transports.h"
#include "cli/host.h"
#include "cli/output.h"
#include "kernel/os/file.h"

constexpr size_t MAX_EXAMPLES = 256;

typedef struct example {
    cli *app;
    const char *folder;
    algal_str id;
    const algal_manifest *manifest;
    algal_host host;
    const algal_json *args;
    const algal_json *responses;
} example;

static const char *companion_path(const example *self, const char *kind)
{
    algal_arena *arena = self->app->arena;
    return path_join(arena, self->folder, str_format(arena, "%.*s.%s.json", STR_ARG(self->id), kind).ptr);
}

/* Gives `{}` when the example has no such file. */
static algal_status read_companion(const algal_json **out, const example *self, const char *kind, algal_error *err)
{
    const char *path = companion_path(self, kind);
    *out = json_empty_object();
    return file_exists(path) ? json_read_config(out, self->app->arena, path, CLI_MAX_CONFIG_BYTES, err) : ALGAL_OK;
}

/* A folder of examples may be a stranger's, so its tools can only be tables of answers. */
static algal_status add_scripted_tools(example *self, algal_error *err)
{
    const algal_json *declared;
    TRY(read_companion(&declared, self, "tools", err));
    if (json_count(declared) == 0)
        return ALGAL_OK;
    const char *path = companion_path(self, "tools");
    EACH_MEMBER (tool, declared)
        if (!str_starts_with(json_str(JSON_GET(tool->value, "exec")), STR("scripted:")))
            return FAIL(err, ALGAL_CAPABILITY_DENIED, "%s: the suite takes only scripted: tools", path);
    return tools_file_read(&self->host.tools, &self->host.tool_count, self->app->arena, path, err);
}

static algal_status load(example *self, algal_error *err)
{
    algal_arena *arena = self->app->arena;
    const algal_json *transports;
    TRY(read_companion(&self->args, self, "args", err));
    TRY(read_companion(&self->responses, self, "responses", err));
    TRY(read_companion(&transports, self, "transports", err));
    TRY(transports_read(&self->host.transports, &self->host.transport_count, arena, transports,
                        path_join(arena, self->folder, ".."), err));
    return add_scripted_tools(self, err);
}

static algal_status run_and_verify(algal_receipt *receipt, bool *verified, const example *self, bool cached,
                                   algal_error *err)
{
    algal_arena *arena = self->app->arena;
    algal_executor scripted;
    TRY(algal_executor_scripted(&scripted, arena, STR("scripted"), self->responses, err));
    algal_host host = self->host;
    host.executors = &scripted;
    host.executor_count = 1;
    host.cache_effects = cached;

    algal_verdict verdict;
    TRY(algal_run(receipt, arena, &host, self->manifest, self->args, err));
    TRY(algal_verify(&verdict, arena, &host, self->manifest, receipt, err));
    *verified = verdict.ok;
    return algal_receipt_save(&(algal_digest){}, &host, self->manifest, receipt, err);
}

/* One run fills the cache, and the next must complete, verify and hit it. */
static algal_status try_cache(const algal_json **row, bool *ok, const example *self, algal_error *err)
{
    algal_receipt receipt;
    bool verified;
    TRY(run_and_verify(&receipt, &verified, self, true, err));
    TRY(run_and_verify(&receipt, &verified, self, true, err));
    size_t hits = 0;
    EACH_ITEM (effect, receipt.effects)
        hits += json_is_true(JSON_GET(*effect, "cached"));
    bool cache_ok = verified && receipt.outcome == ALGAL_COMPLETE && hits > 0;
    *ok &= cache_ok;
    *row = JSON_WITH(self->app->arena, *row, MEMBER("cacheOk", cache_ok), MEMBER("cacheHits", hits));
    return ALGAL_OK;
}

static algal_status try_example(const algal_json **row, bool *ok, example *self, algal_error *err)
{
    algal_receipt receipt;
    bool verified;
    TRY(load(self, err));
    TRY(run_and_verify(&receipt, &verified, self, false, err));
    *ok &= verified && receipt.outcome == ALGAL_COMPLETE;
    *row = JSON_OBJECT(self->app->arena, MEMBER("example", self->id),
                       MEMBER("outcome", algal_outcome_name(receipt.outcome)), MEMBER("verifyOk", verified),
                       MEMBER("receiptDigest", receipt.digest));
    return file_exists(companion_path(self, "cache")) ? try_cache(row, ok, self, err) : ALGAL_OK;
}

static algal_status suite(cli *app, algal_error *err)
{
    const char *folder = cli_value(app, "examples") ? cli_value(app, "examples") : "examples";
    algal_host host;
    str_list ids = {};
    manifest_list manifests = {};
    TRY(cli_host_for_replay(&host, app, err));
    TRY(cli_load_folder(&ids, &manifests, app, &host, folder, err));
    if (ids.count == 0 || ids.count > MAX_EXAMPLES)
        return FAIL(err, ALGAL_PARSE_FAILED, "%s has %zu organisms, and a suite takes 1 to %zu", folder, ids.count,
                    MAX_EXAMPLES);

    bool ok = true;
    json_items rows = {};
    for (size_t i = 0; i < ids.count; i++) {
        example self = {app, folder, ids.items[i], manifests.items[i], .host = host};
        const algal_json *row;
        TRY_AT(try_example(&row, &ok, &self, err), err, "example %.*s", STR_ARG(self.id));
        PUSH(app->arena, &rows, row);
    }
    app->negative = !ok;
    const algal_json *results = json_array_of(app->arena, rows);
    if (!app->for_people)
        return cli_print(
            app, JSON_OBJECT(app->arena, MEMBER("suite", "examples"), MEMBER("ok", ok), MEMBER("results", results)),
            err);
    cli_print_rows(app, results, (const char *const[]){"example", "outcome", "verifyOk", nullptr});
    return ALGAL_OK;
}

static const cli_option options[] = {
    {.name = "examples", .value = "DIR", .help = "the folder of organisms (default: examples)"},
    {},
};

const cli_command cli_command_suite = {
    .name = "suite",
    .summary = "Run and verify every organism in a folder, on scripted answers",
    .details = "Beside ID.algal or ID.algal.json may stand ID.args.json, ID.responses.json, ID.transports.json and\n"
               "ID.tools.json (scripted tools only). With an ID.cache.json, a cached run must work too.\n"
               "Receipts and slots go to the store. The exit status is 1 unless every run completes and verifies.",
    .example = "algal suite --examples examples --dir /tmp/suite-store",
    .options = CLI_OPTIONS(options),
    .run = suite,
};
