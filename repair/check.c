#include "repair/check.h"

constexpr int SHELL_CANNOT_EXECUTE = 126;
constexpr int SHELL_NOT_FOUND = 127;

algal_status check_run(check_result *out, algal_arena *arena, const check *what, const algal_cancel *cancel,
                       algal_error *err)
{
    /* The first error is at the start, and the summary at the end. */
    size_t head = what->keep_bytes / 4;
    child_options options = {.timeout_ms = what->timeout_ms,
                             .cancel = cancel,
                             .merge_streams = true,
                             .out = {.head = head, .tail = what->keep_bytes - head, .limit = what->flood_bytes}};
    SCOPED_ERROR(failure);
    child_result run;
    if (child_run(&run, arena, &what->command, &options, &failure) != ALGAL_OK) {
        if (failure.code == ALGAL_CANCELLED)
            return error_move(err, &failure);
        algal_str why = algal_error_describe(arena, &failure);
        *out = (check_result){.exit_code = -1, .ending = "not-started", .output = {why, 0, STR("")}};
        return ALGAL_OK;
    }
    if (run.ending == CHILD_CANCELLED)
        return FAIL(err, ALGAL_CANCELLED, "the check was cancelled");

    bool exited = run.ending == CHILD_EXITED;
    static const char *const endings[] = {
        [CHILD_SIGNALLED] = "signalled", [CHILD_TIMED_OUT] = "timed-out", [CHILD_OVERFLOWED] = "flooded"};
    *out = (check_result){
        .passed = child_succeeded(&run),
        .runnable = !exited || (run.exit.code != SHELL_CANNOT_EXECUTE && run.exit.code != SHELL_NOT_FOUND),
        .exit_code = exited ? run.exit.code : -1,
        .ending = endings[run.ending],
        .output = run.out,
        .output_bytes = run.out.head.len + run.out.omitted + run.out.tail.len,
    };
    return ALGAL_OK;
}

const algal_json *check_record(algal_arena *arena, const check *what, const check_result *result,
                               algal_digest output_ref)
{
    return JSON_OBJECT(arena, MEMBER("name", what->name), MEMBER("ending", result->ending),
                       MEMBER("exitCode", result->exit_code < 0 ? JSON_NULL : JSON(arena, result->exit_code)),
                       MEMBER("outputRef", output_ref), MEMBER("outputBytes", result->output_bytes));
}

bool check_passed(const algal_json *record)
{
    uint64_t code;
    return json_to_count(&code, JSON_GET(record, "exitCode")) && code == 0;
}

algal_str check_describe(algal_arena *arena, const algal_json *record)
{
    uint64_t code;
    if (json_to_count(&code, JSON_GET(record, "exitCode")))
        return code ? str_format(arena, "exited with status %lu", code) : STR("passed");
    algal_str ending = json_str(JSON_GET(record, "ending"));
    if (str_is(ending, "signalled"))
        return STR("was killed by a signal");
    if (str_is(ending, "flooded"))
        return STR("printed too much");
    return str_is(ending, "timed-out") ? STR("ran out of time") : STR("could not be started");
}
