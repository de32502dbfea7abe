/* Validating a job's patch. The workspace is the person's, so it must be shown to hold that patch around each check. */
#include "repair/job/internal.h"

#include "kernel/base/text.h"
#include "repair/protect.h"

constexpr size_t MAX_REASON_BYTES = 400;

typedef struct validator {
    const job *work;
    const algal_call *call;
    change_set patch;
    json_items records;
    algal_str reason; /* the first problem */
} validator;

/* A check may leave new files, such as a log, but must not touch what is tracked or patched. */
static bool still_holds_patch(const validator *state)
{
    SCOPED_ARENA(scratch);
    SCOPED_ERROR(failure);
    change_set now;
    if (capture_changes(&now, &scratch, &state->work->intent, &failure) != ALGAL_OK)
        return false;
    size_t matched = 0;
    EACH (file, now.files) {
        const change *expected = matched < state->patch.files.count ? &state->patch.files.items[matched] : nullptr;
        if (expected && str_equal(expected->path, file->path) && file_state_equal(expected->after, file->after))
            matched++;
        else if (file->before.mode != MODE_ABSENT)
            return false;
    }
    return matched == state->patch.files.count;
}

static algal_status run_check(validator *state, check what, algal_error *err)
{
    algal_arena *arena = state->call->arena;
    check_result result;
    what.command.cwd = state->work->intent.workspace;
    TRY(check_run(&result, arena, &what, state->call->host->cancel, err));
    const algal_json *output =
        JSON_OBJECT(arena, MEMBER("contract", "algal.repair-check-output.v1"), MEMBER("jobId", state->work->id),
                    MEMBER("check", what.name), MEMBER("encoding", "base64"),
                    MEMBER("stdout", base64_encode(arena, STR_JOIN(arena, result.output.head, result.output.tail))));
    TRY(store_put(state->call->host->store, STORE_VALUES, output, err));
    PUSH(arena, &state->records, check_record(arena, &what, &result, algal_json_digest(output)));
    if (!still_holds_patch(state))
        state->reason = STR_JOIN(arena, STR("workspace-changed-after:"), what.name);
    else if (!result.passed)
        state->reason = STR_JOIN(arena, STR("check-failed:"), what.name);
    return ALGAL_OK;
}

static algal_status judge_patch(validator *state, const validation_config *config, algal_error *err)
{
    algal_arena *arena = state->call->arena;
    protection_request request = {.allow_edit = config->allow_edit, .subfolder = ""};
    EACH (what, config->checks) {
        buffer command = {.arena = arena};
        for (const char *const *word = what->command.argv; *word; word++) {
            algal_str text = str_of(*word);
            str_strip_prefix(&text, str_of(state->work->intent.workspace));
            buffer_printf(&command, "%s ", text.ptr);
        }
        PUSH(arena, &request.commands, buffer_str(&command));
    }
    protection *rules;
    TRY(protection_of(&rules, arena, &request, err));
    if (!state->patch.files.count)
        state->reason = STR("empty-patch");
    EACH (file, state->patch.files)
        if (!state->reason.ptr && protection_forbids(rules, file))
            state->reason = text_head(STR_JOIN(arena, STR("protected-file-changed:"), file->path), MAX_REASON_BYTES);
    return ALGAL_OK;
}

static algal_status validate(validator *state, const validation_config *config, const algal_json *expected,
                             algal_error *err)
{
    algal_arena *arena = state->call->arena;
    const job_intent *intent = &state->work->intent;
    SCOPED_ERROR(drift);
    const algal_json *patch;
    if (capture_changes(&state->patch, arena, intent, &drift) || capture_patch(&patch, arena, intent, &drift) ||
        !json_is_str(expected, digest_str(arena, algal_json_digest(patch))) || !still_holds_patch(state)) {
        state->reason = STR_JOIN(arena, STR("workspace-changed-before:"), config->checks.items[0].name);
        return ALGAL_OK;
    }
    EACH (what, config->checks)
        if (!state->reason.ptr)
            TRY(run_check(state, *what, err));
    return state->reason.ptr ? ALGAL_OK : judge_patch(state, config, err);
}

algal_status packet_make(const algal_json **out, const validation_config *config, const job *work,
                         const algal_json *observation, const algal_call *call, algal_error *err)
{
    algal_arena *arena = call->arena;
    validator state = {work, .call = call};
    const algal_json *observed = JSON_GET(observation, "patchDigest");
    if (!json_is_str(JSON_GET(observation, "status"), STR("completed")))
        state.reason = STR("coding-job-failed");
    else if (!json_is_str(observed, json_str(JSON_GET(work->result, "patchDigest"))))
        state.reason = STR("coding-job-result-changed");
    else
        TRY(validate(&state, config, observed, err));
    *out = JSON_OBJECT(arena, MEMBER("contract", "algal.repair-packet.v1"), MEMBER("jobId", work->id),
                       MEMBER("patchRef", JSON_GET(observation, "patchRef")), MEMBER("patchDigest", observed),
                       MEMBER("checks", json_array_of(arena, state.records)),
                       MEMBER("action", state.reason.ptr ? "rejected" : "review"), MEMBER("reason", state.reason),
                       MEMBER("remoteWriteAuthorized", false));
    return ALGAL_OK;
}
