#include "adapters/command/executor.h"

#include "kernel/os/file.h"

#include <sysexits.h>

constexpr size_t MAX_STDERR_BYTES = 65'536;

typedef struct command_executor {
    child_command command;
    int64_t timeout_ms;
} command_executor;

/* These messages go into receipts. Standard error may hold a secret, so it is not even shown. */
static algal_status check_exit(algal_arena *arena, const child_result *result, algal_error *err)
{
    if (result->exit.code == EX_TEMPFAIL)
        return FAIL(err, ALGAL_EFFECT_SUSPENDED, "executor asked the host to suspend the run");
    if (result->exit.code != 0) {
        algal_error_set(err, ALGAL_EFFECT_FAILED, "host executable failed; diagnostics withheld");
        error_hint(err, "it %s; add `2>>FILE` to the command to keep what it says",
                   child_exit_describe(arena, result->exit));
        return ALGAL_EFFECT_FAILED;
    }
    if (result->input_refused)
        return FAIL_HINT(err, ALGAL_EFFECT_FAILED, "the command must read all of its standard input",
                         "executor closed stdin before request delivery");
    return ALGAL_OK;
}

static algal_status check_ending(algal_answer *out, algal_arena *arena, const child_result *result, algal_error *err)
{
    out->completion = result->ending == CHILD_EXITED || result->ending == CHILD_CANCELLED ? ALGAL_DONE : ALGAL_UNKNOWN;
    switch (result->ending) {
    case CHILD_SIGNALLED:
        return FAIL(err, ALGAL_EFFECT_FAILED,
                    "host executable was terminated by a signal; external completion may be uncertain");
    case CHILD_TIMED_OUT:
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "host executable timed out; external completion may be uncertain");
    case CHILD_OVERFLOWED:
        return FAIL_HINT(err, ALGAL_BUDGET_EXHAUSTED,
                         "the command printed more than maxOutputBytes, or more than 64 KiB on standard error",
                         "process stream bytes");
    case CHILD_CANCELLED:
        return FAIL(err, ALGAL_CANCELLED, "cancelled");
    default:
        return check_exit(arena, result, err);
    }
}

algal_status command_exchange(algal_answer *out, const child_command *command, int64_t timeout_ms,
                              const algal_json *input, const algal_call *call, algal_error *err)
{
    SCOPED_ARENA(scratch);
    SCOPED_ERROR(cause);
    child_options options = {
        .input = algal_json_text(&scratch, input),
        .timeout_ms = entry_timeout(timeout_ms, call),
        .cancel = call->host->cancel,
        .out = {.head = call->max_output_bytes, .strict = true},
        .err = {.head = MAX_STDERR_BYTES, .strict = true},
    };
    child_result result;
    out->completion = ALGAL_NOT_RUN;
    algal_status started = child_run(&result, &scratch, command, &options, &cause);
    if (started == ALGAL_CANCELLED)
        return error_move(err, &cause);
    if (started != ALGAL_OK)
        return FAIL_HINT(err, ALGAL_EFFECT_UNBOUND, cause.message.ptr, "host executable could not be started");

    TRY(check_ending(out, &scratch, &result, err));
    if (algal_json_parse(&out->output, call->arena, result.out.head, &cause) != ALGAL_OK)
        return FAIL_HINT(err, ALGAL_EFFECT_UNPARSEABLE, "print one JSON value; text needs its quotes",
                         "command output is not JSON");
    return ALGAL_OK;
}

static algal_status execute(algal_answer *out, void *context, const algal_request *request, const algal_call *call,
                            algal_error *err)
{
    const command_executor *executor = context;
    child_command command = executor->command;
    command.withheld = call->host->withheld;
    if (call->host->workspace)
        command.cwd = call->host->workspace;
    return command_exchange(out, &command, executor->timeout_ms, request->json, call, err);
}

/* Running it could have effects, so it is only looked for. */
static algal_status check(algal_str *out, void *context, const algal_call *call, algal_error *err)
{
    const child_command *command = &((const command_executor *)context)->command;
    const char *name = command->argv[0];
    const char *path = child_find_program(
        call->arena, command->cwd && strchr(name, '/') ? path_join(call->arena, command->cwd, name) : name);
    if (!path)
        return FAIL_HINT(err, ALGAL_EFFECT_UNBOUND, "install it, or give its absolute path in `argv`",
                         "there is no program %s", name);
    *out = str_format(call->arena, "%s is installed", path);
    return ALGAL_OK;
}

static const algal_json *read_command(algal_executor *out, const entry_source *source)
{
    json_cursor at = source->at;
    READ_KEYS(at, "kind", "argv", "cwd", "timeoutMs");
    command_executor *executor = NEW(source->arena, command_executor);
    executor->command.argv = entry_read_argv(source->arena, AT(at, "argv"));
    executor->command.cwd = entry_read_folder(source->arena, AT(at, "cwd"));
    executor->timeout_ms = entry_read_timeout(AT(at, "timeoutMs"));

    out->kinds = ALGAL_EVERY_EFFECT;
    out->side_effects = out->never_retry = true;
    out->execute = execute;
    out->context = executor;
    return JSON_WITH(source->arena, at.value, MEMBER("cwd", entry_or_null(AT(at, "cwd"))),
                     MEMBER("timeoutMs", executor->timeout_ms));
}

const executor_kind command_kind = {.name = "command", .read = read_command, .check = check};
