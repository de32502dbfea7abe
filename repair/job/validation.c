#include "repair/job/validation.h"

#include "kernel/manifest/ports.h"
#include "kernel/process/evidence.h"
#include "repair/job/internal.h"

constexpr size_t MAX_NAME_LENGTH = 55;
constexpr size_t MAX_CHECKS = 8;
constexpr size_t MAX_CHECK_WORDS = 32;
constexpr size_t MAX_GLOBS = 64;
constexpr unsigned GENERATIONS = 4;

static const char organism[] = {
#embed "repair/job/validation.algal.json"
};

static check read_check(algal_arena *arena, json_cursor at)
{
    READ_KEYS(at, "name", "argv", "timeoutMs", "maxOutputBytes");
    check what = {.name = read_id(AT(at, "name"))};
    str_list words;
    read_words(&words, arena, AT(at, "argv"), MAX_CHECK_WORDS);
    read_absolute_path(arena, read_nth(AT(at, "argv"), 0));
    const char **argv = NEW_ARRAY(arena, const char *, words.count + 1);
    for (size_t i = 0; i < words.count; i++)
        argv[i] = words.items[i].ptr;
    what.command.argv = argv;
    what.timeout_ms = (int64_t)read_int(AT(at, "timeoutMs"), 1, 600'000);
    what.flood_bytes = what.keep_bytes = read_int(AT(at, "maxOutputBytes"), 1, 65'536);
    return what;
}

static algal_status read_config(validation_config *out, algal_arena *arena, const algal_json *config, algal_error *err)
{
    json_reader reader = {.err = err};
    json_cursor at = read_root(&reader, config);
    READ_KEYS(at, "contract", "name", "jobId", "checks", "allowEdit");
    read_contract(at, "algal.repair.v1");
    READ_CHECK(AT(at, "name"), read_id(AT(at, "name")).len <= MAX_NAME_LENGTH, "longer than %zu characters",
               MAX_NAME_LENGTH);
    *out = (validation_config){.job_id = read_digest(AT(at, "jobId"))};
    read_list(AT(at, "checks"), MAX_CHECKS);
    READ_EACH (item, AT(at, "checks")) {
        check what = read_check(arena, item);
        EACH (earlier, out->checks)
            READ_CHECK(item, !str_equal(earlier->name, what.name), "two checks have this name");
        PUSH(arena, &out->checks, what);
    }
    READ_CHECK(AT(at, "checks"), out->checks.count, "expected at least one check");
    if (AT(at, "allowEdit").value)
        read_words(&out->allow_edit, arena, AT(at, "allowEdit"), MAX_GLOBS);
    return reader.status;
}

typedef struct watcher {
    validation_config config;
    job work;
} watcher;

static const algal_json *or_null(const algal_json *value)
{
    return value ? value : JSON_NULL;
}

static algal_status await_job(algal_answer *out, void *context, const algal_json *, const algal_call *call,
                              algal_error *err)
{
    const job *work = &((const watcher *)context)->work;
    if (work->state < JOB_FAILED)
        return FAIL(err, ALGAL_EFFECT_SUSPENDED, "the coding job has not settled");
    algal_arena *arena = call->arena;
    const algal_json *observation = JSON_OBJECT(
        arena, MEMBER("contract", "algal.repair-job.v1"), MEMBER("jobId", work->id),
        MEMBER("status", job_state_name(work->state)), MEMBER("patchRef", or_null(JSON_GET(work->result, "patchRef"))),
        MEMBER("patchDigest", or_null(JSON_GET(work->result, "patchDigest"))));
    out->output = JSON_OBJECT(arena, MEMBER("observation", observation));
    return ALGAL_OK;
}

static algal_status validate_patch(algal_answer *out, void *context, const algal_json *inputs, const algal_call *call,
                                   algal_error *err)
{
    const watcher *state = context;
    const algal_json *packet;
    out->completion = ALGAL_UNKNOWN;
    TRY(packet_make(&packet, &state->config, &state->work, JSON_GET(inputs, "observation"), call, err));
    out->output = JSON_OBJECT(call->arena, MEMBER("result", packet));
    return ALGAL_OK;
}

static const algal_tool tools[] = {
    {.name = STR_INIT("coding.job.await.v1"),
     .signature = {.outputs = PORTS(PORT("observation", JSON)), 1, false, 1024},
     .call = await_job},
    {.name = STR_INIT("coding.patch.validate.v1"),
     .signature = {PORTS(PORT("observation", JSON)), PORTS(PORT("result", JSON)), 100, true, 8192},
     .untimed = true,
     .call = validate_patch},
};

static algal_host host_of(algal_arena *arena, algal_store *store, watcher *state)
{
    algal_tool *bound = arena_copy(arena, tools, sizeof tools);
    for (size_t i = 0; i < COUNT_OF(tools); i++)
        bound[i].context = state;
    return (algal_host){store, .tools = bound, .tool_count = COUNT_OF(tools)};
}

static store_key config_key(algal_arena *arena, algal_str name)
{
    return (store_key){STORE_RECORD, STR_JOIN(arena, STR("repairs/"), name), STR("config")};
}

static algal_status watcher_of(watcher *out, algal_arena *arena, algal_store *store, const algal_json *config,
                               algal_error *err)
{
    TRY(read_config(&out->config, arena, config, err));
    return job_inspect(&out->work, arena, store, out->config.job_id, err);
}

algal_status validation_names(str_list *out, algal_arena *arena, algal_store *store, algal_error *err)
{
    return store_names(out, arena, store, STR("repairs"), STORE_SHELF, err);
}

algal_status validation_find(validation *out, algal_arena *arena, algal_store *store, algal_str name, algal_error *err)
{
    *out = (validation){};
    const algal_json *config = nullptr;
    if (str_is_id(name))
        TRY(store_read(&config, arena, store, config_key(arena, name), err));
    if (config)
        TRY(process_find(&out->process, arena, store, name, err));
    if (!out->process.json)
        return ALGAL_OK;
    watcher state;
    TRY(watcher_of(&state, arena, store, config, err));
    out->config = config;
    out->job = state.work.state;
    out->packet = JSON_GET(JSON_GET(JSON_GET(out->process.receipt.cells, "validate"), "outputs"), "result");
    return ALGAL_OK;
}

algal_status validation_start(validation *out, algal_arena *arena, algal_store *store, algal_str name,
                              algal_digest job_id, const algal_json *checks, str_list allow_edit, algal_error *err)
{
    const algal_json *config = JSON_OBJECT(
        arena, MEMBER("contract", "algal.repair.v1"), MEMBER("name", name), MEMBER("jobId", job_id),
        MEMBER("checks", checks),
        MEMBER_IF(allow_edit.count, "allowEdit", json_array_of_strings(arena, allow_edit.items, allow_edit.count)));
    watcher state;
    TRY(watcher_of(&state, arena, store, config, err));
    TRY(validation_find(out, arena, store, name, err));
    if (out->config && !algal_json_equal(out->config, config))
        return FAIL(err, ALGAL_DIGEST_MISMATCH, "the repair %.*s exists, with another job or other checks",
                    STR_ARG(name));
    if (out->config)
        return ALGAL_OK;

    const algal_json *document;
    store_batch batch = {.arena = arena};
    batch_put(&batch, config_key(arena, name), config);
    process_spec spec = {name, .max_generations = GENERATIONS, .needs = STR("checkout"), .with = &batch};
    TRY(algal_json_parse(&document, arena, (algal_str){organism, sizeof organism}, err));
    TRY(algal_manifest_parse(&spec.manifest, arena, document, err));
    algal_host host = host_of(arena, store, &state);
    TRY(process_create(&out->process, arena, &host, &spec, err));
    return validation_find(out, arena, store, name, err);
}

algal_status validation_tick(validation *state, algal_arena *arena, algal_store *store, const algal_cancel *cancel,
                             algal_error *err)
{
    SCOPED_ARENA(held);
    watcher watching;
    TRY(watcher_of(&watching, &held, store, state->config, err));
    bool has_settled = watching.work.state >= JOB_FAILED;
    if (process_has_ended(&state->process) || (state->process.status == PROCESS_SUSPENDED && !has_settled))
        return ALGAL_OK;
    if (watching.work.state == JOB_COMPLETED)
        TRY(job_hold_workspace(&held, store, watching.work.intent.workspace, &watching.work.id, err));

    /* These checks run in the person's own checkout, so one that was interrupted is not run again. */
    process_step open = {};
    if (state->process.status == PROCESS_UNCERTAIN)
        TRY(process_open_step(&open, &held, store, &state->process, err));
    if (open.path.ptr && !open.repeatable)
        return ALGAL_OK;
    algal_host host = host_of(&held, store, &watching);
    host.cancel = cancel;
    algal_str name = state->process.name;
    TRY(process_continue(&(process_state){}, &held, &host, name, err));
    return validation_find(state, arena, store, name, err);
}

algal_status validation_export(const algal_json **out, algal_arena *arena, algal_store *store, const validation *state,
                               algal_error *err)
{
    algal_host host = host_of(arena, store, nullptr);
    return evidence_export(out, arena, &host, state->process.name, err);
}

algal_status validation_patch(algal_str *out, algal_arena *arena, algal_store *store, const validation *state,
                              algal_error *err)
{
    watcher watching;
    algal_digest digest;
    const algal_json *patch = nullptr;
    TRY(watcher_of(&watching, arena, store, state->config, err));
    if (algal_digest_parse(&digest, json_str(JSON_GET(watching.work.result, "patchRef"))))
        TRY(store_get(&patch, arena, store, STORE_VALUES, digest, err));
    return patch ? capture_render(out, arena, patch, err) : FAIL(err, ALGAL_STORE_MISS, "the job has left no patch");
}

const algal_json *validation_json(algal_arena *arena, const validation *state)
{
    return JSON_OBJECT(arena, MEMBER("config", state->config),
                       MEMBER("process", process_state_json(arena, &state->process)),
                       MEMBER("result", or_null(state->packet)));
}
