#include "kernel/habitat/bench.h"

#include "cli/habitat/workshop.h"
#include "kernel/os/file.h"

/* Each kind of spec stands for an executor flag. */
static const struct {
    const char *kind;
    cli_option flag;
} specs[] = {
    {"gateway", {.name = "gateway-model", .value = "required"}},
    {"openrouter", {.name = "openrouter-model", .value = "required"}},
    {"scripted", {.name = "responses", .value = "required"}},
    {"cmd", {.name = "executor-cmd", .value = "required"}},
    {"apple", {.name = "apple"}},
    {"jev", {.name = "jev"}},
    {"recall", {.name = "recall"}},
};

static algal_status borrow_executor(algal_executor *out, const workshop *shop, algal_str wanted, algal_error *err)
{
    for (size_t i = 0; i < shop->host.executor_count; i++) {
        if (str_equal(shop->host.executors[i].name, wanted)) {
            *out = shop->host.executors[i];
            return ALGAL_OK;
        }
    }
    return FAIL_HINT(err, ALGAL_EFFECT_UNBOUND, "`algal doctor` lists the host's executors",
                     "the host has no executor named \"%.*s\"", STR_ARG(wanted));
}

static algal_status make_executor(algal_executor *out, workshop *shop, algal_str name, const cli_given *given,
                                  algal_error *err)
{
    cli *app = shop->app;
    flag_entry made;
    host_entry_list entries = {};
    TRY(cli_flag_entry(&made, app, given, err));
    TRY(host_entry_add(&entries, app->arena, app->home, name, made.entry, err));
    *out = workshop_executor(entries.items);
    return ALGAL_OK;
}

static algal_status load_executor(algal_executor *out, void *context, algal_str name, algal_str spec, algal_error *err)
{
    workshop *shop = context;
    algal_str kind;
    algal_str argument = spec;
    str_split(&kind, &argument, STR(":"));
    if (str_is(kind, "host")) {
        TRY(borrow_executor(out, shop, argument, err));
        out->name = name;
        return ALGAL_OK;
    }
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        if (!str_is(kind, specs[i].kind) || (specs[i].flag.value && !argument.len))
            continue;
        cli_given given = {&specs[i].flag, argument.ptr ? str_cstr(shop->app->arena, argument) : nullptr};
        if (str_is(kind, "scripted"))
            given.value = workshop_path(shop, argument);
        return make_executor(out, shop, name, &given, err);
    }
    return FAIL_HINT(err, ALGAL_PARSE_FAILED,
                     "use gateway:MODEL, openrouter:MODEL, scripted:FILE, cmd:SHELL, host:NAME, jev, recall or apple",
                     "\"%.*s\" names no executor", STR_ARG(spec));
}

static algal_status run_bench(cli *app, algal_error *err)
{
    workshop *shop;
    bench plan;
    const algal_json *report;
    TRY(workshop_open_config(&shop, app, err));
    TRY_AT(bench_read(&plan, app->arena, shop->config, workshop_loader(shop), load_executor, err), err, "%s",
           file_label(shop->config_path));
    TRY(workshop_begin(shop, err));
    TRY(workshop_settle(shop, bench_run(&report, &shop->lab, &plan, err), err));
    return workshop_deliver(shop, report, err);
}

static algal_status inspect(cli *app, algal_error *err)
{
    return cli_inspect_report(app, bench_inspect, err);
}

static algal_status verify(cli *app, algal_error *err)
{
    return cli_verify_report(app, bench_derive, err);
}

static const cli_option options[] = {
    {.name = "jobs", .value = "N", .help = "run up to N cases at once"},
    {.name = "host", .value = "FILE", .help = "where `host:NAME` specs look (default: $ALGAL_HOME/host.json)"},
    {.name = "apple-bridge", .value = "PATH", .help = "the bridge program for the spec `apple`"},
    {},
};

static const cli_command subcommands[] = {
    {.name = "inspect",
     .operands = "REPORT",
     .summary = "Show a bench's totals, without verifying them",
     .example = "algal bench inspect report.json",
     .run = inspect},
    {.name = "verify",
     .operands = "REPORT",
     .summary = "Replay every run of a bench, and check every claim",
     .example = "algal bench verify report.json",
     .options = CLI_OPTIONS(cli_verifier_options, cli_load_options),
     .run = verify},
    {},
};

const cli_command cli_command_bench = {
    .name = "bench",
    .operands = "CONFIG",
    .summary = "Compare systems on one workload, by quality and cost",
    .details =
        "The config names each system's executors, and a `cmd:` there runs a shell command: read a config\n"
        "before you run it. After an interruption, the same command goes on without making finished calls again.",
    .example = "algal bench bench.json --jobs 8 --out report.json",
    .options = CLI_OPTIONS(cli_report_options, options, cli_load_options),
    .subcommands = subcommands,
    .run = run_bench,
    .topic = CLI_LEARNING,
};
