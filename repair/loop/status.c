/* Reading a repair back from its store. Nothing here needs its checkout or its repository. */
#include "repair/loop/internal.h"

algal_status repair_names(str_list *out, algal_arena *arena, algal_store *store, algal_error *err)
{
    return store_names(out, arena, store, STR(REPAIR_SHELF), STORE_RECORD, err);
}

algal_status repair_find(repair_status *out, algal_arena *arena, algal_store *store, algal_str name, algal_error *err)
{
    *out = (repair_status){.name = name};
    if (!str_is_id(name))
        return ALGAL_OK;
    TRY(process_find(&out->process, arena, store, name, err));
    const algal_json *config = JSON_GET(JSON_GET(out->process.args, "in"), "config");
    if (!json_is_str(JSON_GET(config, "contract"), STR("algal.repair-config.v1")))
        return ALGAL_OK;
    out->config = config;
    out->result = repair_result_of(&out->process);
    if (out->process.status == PROCESS_UNCERTAIN) {
        process_step step;
        TRY(process_open_step(&step, arena, store, &out->process, err));
        out->attempt_open = step.path.ptr && !step.repeatable;
    }
    return ALGAL_OK;
}

const algal_json *repair_result_of(const process_state *process)
{
    const algal_json *cell = process->status == PROCESS_COMPLETE ? JSON_GET(process->receipt.cells, "result") : nullptr;
    return JSON_GET(JSON_GET(cell, "outputs"), "out");
}

algal_str repair_checked_tree(const repair_status *status)
{
    const algal_json *outputs = JSON_GET(JSON_GET(status->process.receipt.cells, "final"), "outputs");
    return json_str(JSON_GET(JSON_GET(JSON_GET(outputs, "value"), "trial"), "tree"));
}

algal_status repair_inspect(repair_status *out, algal_arena *arena, algal_store *store, algal_str name,
                            algal_error *err)
{
    TRY(repair_find(out, arena, store, name, err));
    if (!out->config)
        return FAIL_HINT(err, ALGAL_STORE_MISS, "`algal repair list` shows those that there are",
                         "there is no repair named %.*s", STR_ARG(name));
    return ALGAL_OK;
}

const algal_json *repair_status_json(algal_arena *arena, const repair_status *status)
{
    const algal_json *unknown = nullptr;
    if (status->attempt_open) {
        algal_str advice = str_format(arena,
                                      "the outcome of an attempt is unknown; if it is not running now, use `algal "
                                      "repair resolve %.*s` with --validate or --discard",
                                      STR_ARG(status->name));
        algal_str workspace = STR_JOIN(arena, json_str(JSON_GET(status->config, "checkout")), STR("/work"));
        unknown = JSON_OBJECT(arena, MEMBER("advice", advice), MEMBER("workspace", workspace));
    }
    return JSON_OBJECT(arena, MEMBER("config", status->config),
                       MEMBER("process", process_state_json(arena, &status->process)),
                       MEMBER("result", status->result ? status->result : JSON_NULL), MEMBER("unknown", unknown));
}

bool repair_action_is(const repair_status *status, const char *action)
{
    return json_is_str(JSON_GET(status->result, "action"), str_of(action));
}

algal_status repair_read_blob(algal_str *out, algal_arena *arena, algal_store *store, const algal_json *ref,
                              algal_error *err)
{
    algal_digest digest;
    if (!algal_digest_parse(&digest, json_str(ref)))
        return FAIL(err, ALGAL_PARSE_FAILED, "expected the digest of a blob");
    TRY(store_get_blob(out, arena, store, digest, err));
    return out->ptr ? ALGAL_OK : FAIL(err, ALGAL_STORE_MISS, "the store has lost the blob %s", DIGEST_ARG(digest));
}

static algal_status need_result(const repair_status *status, algal_error *err)
{
    if (!status->result)
        return FAIL_HINT(err, ALGAL_STORE_MISS, "`algal repair inspect` says what it waits for",
                         "the repair %.*s has not ended", STR_ARG(status->name));
    return ALGAL_OK;
}

algal_status repair_patch(algal_str *out, algal_arena *arena, algal_store *store, const repair_status *status,
                          size_t attempt, algal_error *err)
{
    TRY(need_result(status, err));
    const algal_json *attempts = JSON_GET(status->result, "attempts");
    const algal_json *ref = JSON_GET(attempt ? json_item(attempts, attempt - 1) : status->result, "patchRef");
    if (!json_is(ref, ALGAL_JSON_STRING))
        return FAIL(err, ALGAL_STORE_MISS, "there is no such patch: the repair %.*s made %zu attempts",
                    STR_ARG(status->name), json_count(attempts));
    return repair_read_blob(out, arena, store, ref, err);
}

algal_status repair_changes(change_set *out, algal_arena *arena, algal_store *store, const repair_status *status,
                            algal_error *err)
{
    TRY(need_result(status, err));
    if (!repair_action_is(status, "review"))
        return FAIL_HINT(err, ALGAL_CAPABILITY_DENIED, "`algal repair patch` prints a rejected patch all the same",
                         "the repair %.*s has no patch that passed its checks", STR_ARG(status->name));
    const algal_json *attempts = JSON_GET(status->result, "attempts");
    algal_str bytes;
    TRY(repair_read_blob(&bytes, arena, store, JSON_GET(json_item(attempts, json_count(attempts) - 1), "changesRef"),
                         err));
    return changes_decode(out, arena, bytes, err);
}
