/* Running a command: in the editor's terminal when it offers one, where the person can watch it, else under a keeper.
 */
#include "acp/agent/tools/use.h"
#include "kernel/base/text.h"
#include "kernel/os/child.h"

#include <stdlib.h>

/* The first error and the final summary matter most. */
constexpr size_t HEAD_BYTES = TOOL_TEXT_BYTES / 4;
constexpr size_t TAIL_BYTES = TOOL_TEXT_BYTES - HEAD_BYTES;
/* Both are short so that a cancel is answered at once. */
constexpr int64_t GRACE_MS = 20;
constexpr int64_t KILL_WAIT_MS = 30;
constexpr double MAX_TIMEOUT_SECONDS = 1e6;
/* A longer command would not be readable on a button, and is unlikely to come again. */
constexpr size_t ALWAYS_MAX_BYTES = 100;
constexpr size_t COMMAND_MAX_BYTES = 32 * 1024;

static int64_t timeout_of(const tool_use *use)
{
    const algal_json *seconds = JSON_GET(use->inputs, "timeout");
    bool usable = seconds && seconds->number > 0 && seconds->number < MAX_TIMEOUT_SECONDS;
    return usable ? (int64_t)(seconds->number * 1000) + 1 : ALGAL_NO_TIMEOUT;
}

/* `problem` is how the command ended, or nullptr if it succeeded. */
static void conclude(tool_use *use, algal_str output, const char *problem)
{
    buffer_add(&use->text, output);
    use->failed = problem;
    if (problem)
        buffer_printf(&use->text, "%s[The command %s.]", output.len && !str_ends_with(output, STR("\n")) ? "\n" : "",
                      problem);
    else if (output.len == 0)
        buffer_add_cstr(&use->text, "[The command succeeded, and printed nothing.]");
}

static algal_status run_locally(tool_use *use, const char *script, algal_error *err)
{
    child_command command = {.argv = CHILD_SHELL(script), .cwd = use->turn->session->cwd, .env = use->setup->secrets};
    child_options options = {
        .timeout_ms = timeout_of(use),
        .cancel = use->turn->cancel,
        .grace_ms = GRACE_MS,
        .out = {HEAD_BYTES, TAIL_BYTES},
        .merge_streams = true,
    };
    child_result result;
    TRY(child_run(&result, use->arena, &command, &options, err));
    use->completion = ALGAL_DONE;
    if (result.ending == CHILD_CANCELLED)
        return FAIL(err, ALGAL_CANCELLED, "the command was cancelled");

    const char *problem = child_succeeded(&result) ? nullptr : child_exit_describe(use->arena, result.exit);
    use->truncated = result.out.omitted > 0;
    conclude(use, child_output_text(use->arena, result.out),
             result.ending == CHILD_TIMED_OUT ? "timed out, and was stopped" : problem);
    use_show_text(use);
    return ALGAL_OK;
}

/* ---- The editor's terminal ---- */

static const char *terminal_problem(algal_arena *arena, const algal_json *exit)
{
    uint64_t code;
    if (json_to_count(&code, JSON_GET(exit, "exitCode")))
        return code == 0 ? nullptr : str_format(arena, "exited with status %lu", code).ptr;
    algal_str signal = text_head(json_str(JSON_GET(exit, "signal")), ALWAYS_MAX_BYTES);
    return str_format(arena, "was killed by %.*s", STR_ARG(signal.len ? signal : STR("a signal"))).ptr;
}

/* `terminal` is `{sessionId,terminalId}`. */
static algal_status follow_terminal(tool_use *use, const algal_json *terminal, algal_error *err)
{
    algal_arena *arena = use->arena;
    rpc *editor = use->turn->session->editor;
    const algal_cancel *cancel = use->turn->cancel;
    rpc_response exit;
    rpc_response response;
    algal_status waited = rpc_call(&exit, arena, editor, "terminal/wait_for_exit", terminal, cancel,
                                   os_deadline_in(timeout_of(use)), err);
    if (waited == ALGAL_CANCELLED) {
        SCOPED_ERROR(unconfirmed);
        if (rpc_call(&response, arena, editor, "terminal/kill", terminal, nullptr, os_deadline_in(KILL_WAIT_MS),
                     &unconfirmed) == ALGAL_OK)
            use->completion = ALGAL_DONE;
    }
    if (waited != ALGAL_OK && waited != ALGAL_BUDGET_EXHAUSTED)
        return waited;
    if (waited != ALGAL_OK)
        TRY(rpc_call(&response, arena, editor, "terminal/kill", terminal, cancel, OS_NO_DEADLINE, err));
    use->completion = ALGAL_DONE;

    TRY(rpc_call(&response, arena, editor, "terminal/output", terminal, cancel, OS_NO_DEADLINE, err));
    algal_str whole = json_str(JSON_GET(response.result, "output"));
    algal_str output = text_tail(whole, TOOL_TEXT_BYTES);
    use->truncated = output.len < whole.len || json_is_true(JSON_GET(response.result, "truncated"));
    if (use->truncated)
        buffer_add_cstr(&use->text, "[Truncated: this is part of the output.]\n");
    conclude(use, output, waited == ALGAL_OK ? terminal_problem(arena, exit.result) : "timed out, and was stopped");
    return ALGAL_OK;
}

static const algal_json *name_terminal(algal_arena *arena, const agent_session *session, const rpc_response *created)
{
    return JSON_OBJECT(arena, MEMBER("sessionId", session->id),
                       MEMBER("terminalId", json_str(JSON_GET(created->result, "terminalId"))));
}

/* This also kills the command. Nothing depends on the answer. */
static void release_terminal(agent_session *session, const algal_json *terminal)
{
    SCOPED_REQUEST(request);
    SCOPED_ERROR(editor_gone);
    (void)rpc_send(&request, session->editor, "terminal/release", terminal, &editor_gone);
}

/* A `terminal/create` in flight. It outlives a turn that is cancelled before the editor has named the terminal. */
typedef struct creation {
    algal_arena arena; /* holds this */
    agent_session *session;
    rpc_request request;
} creation;

static void creation_free(creation *pending)
{
    rpc_forget(&pending->request);
    algal_arena arena = pending->arena;
    algal_arena_free(&arena);
}

static void release_once_created(void *argument)
{
    creation *pending = argument;
    SCOPED_ERROR(never_created);
    rpc_response created;
    if (rpc_await(&created, &pending->arena, &pending->request, pending->session->closing, OS_NO_DEADLINE,
                  &never_created) == ALGAL_OK)
        release_terminal(pending->session, name_terminal(&pending->arena, pending->session, &created));
    creation_free(pending);
}

/* In a terminal, Git would wait for a key in its pager. ACP cannot unset a variable, so the secrets are emptied. */
static const algal_json *terminal_variables(const tool_use *use)
{
    algal_arena *arena = use->arena;
    json_items variables = {};
    PUSH(arena, &variables, JSON_OBJECT(arena, MEMBER("name", "PAGER"), MEMBER("value", "cat")));
    PUSH(arena, &variables, JSON_OBJECT(arena, MEMBER("name", "GIT_PAGER"), MEMBER("value", "cat")));
    for (const char *const *name = use->setup->secrets; *name; name++) {
        if (getenv(*name))
            PUSH(arena, &variables, JSON_OBJECT(arena, MEMBER("name", *name), MEMBER("value", "")));
    }
    return json_array_of(arena, variables);
}

static algal_status create_terminal(rpc_response *out, tool_use *use, const char *script, algal_error *err)
{
    algal_arena *arena = use->arena;
    agent_session *session = use->turn->session;
    const algal_json *params = JSON_OBJECT(arena, MEMBER("sessionId", session->id), MEMBER("command", "sh"),
                                           MEMBER("args", JSON_ARRAY(arena, JSON(arena, "-c"), JSON(arena, script))),
                                           MEMBER("cwd", session->cwd), MEMBER("env", terminal_variables(use)),
                                           MEMBER("outputByteLimit", TOOL_TEXT_BYTES));
    algal_arena own = {};
    creation *pending = NEW(&own, creation);
    *pending = (creation){own, session, {}};
    algal_status status = rpc_send(&pending->request, session->editor, "terminal/create", params, err);
    if (status == ALGAL_OK)
        status = rpc_await(out, arena, &pending->request, use->turn->cancel, OS_NO_DEADLINE, err);
    SCOPED_ERROR(no_thread);
    if (status != ALGAL_CANCELLED || session_background(session, release_once_created, pending, &no_thread) != ALGAL_OK)
        creation_free(pending);
    return status;
}

static algal_status run_in_editor(tool_use *use, const char *script, algal_error *err)
{
    algal_arena *arena = use->arena;
    rpc_response created;
    use->completion = ALGAL_UNKNOWN;
    TRY_AT(create_terminal(&created, use, script, err), err, "the editor did not start the command");
    const algal_json *terminal = name_terminal(arena, use->turn->session, &created);
    const algal_json *embedded =
        JSON_OBJECT(arena, MEMBER("type", "terminal"), MEMBER("terminalId", JSON_GET(terminal, "terminalId")));
    turn_update_call(use->turn, use->call, JSON_OBJECT(arena, MEMBER("content", JSON_ARRAY(arena, embedded))));

    algal_status status = follow_terminal(use, terminal, err);
    release_terminal(use->turn->session, terminal);
    /* The terminal is gone when the session is loaded again, so its text is kept beside it. */
    const algal_json *kept = JSON_OBJECT(arena, MEMBER("text", text_tail(buffer_str(&use->text), HEAD_BYTES)));
    turn_update_call(use->turn, use->call, JSON_OBJECT(arena, MEMBER("rawOutput", kept)));
    return status;
}

algal_status tool_shell(tool_use *use, algal_error *err)
{
    algal_arena *arena = use->arena;
    algal_str command = json_str(JSON_GET(use->inputs, "command"));
    if (str_trim(command).len == 0 || command.len > COMMAND_MAX_BYTES || memchr(str_chars(command), '\0', command.len))
        return FAIL(err, ALGAL_TOOL_FAILED, "a command has 1 to %zu bytes, and no NUL", COMMAND_MAX_BYTES);

    /* The title may be cut short, and the person must be able to read all that they allow. */
    algal_str readable = text_printable(arena, command);
    bool is_plain =
        command.len <= ALWAYS_MAX_BYTES && str_equal(readable, command) && !str_contains(command, STR("\n"));
    const algal_json *whole = text_content(arena, markdown_block(arena, "sh", readable));
    turn_permission permission = {
        .kind = "execute",
        .fields = is_plain ? nullptr : JSON_OBJECT(arena, MEMBER("content", whole)),
        .scope = is_plain ? STR_JOIN(arena, STR("`"), command, STR("`")) : (algal_str){},
    };
    TRY(turn_permit(use->turn, use->call, permission, err));

    const char *script = str_cstr(arena, command);
    return session_can(use->turn->session, "terminal") ? run_in_editor(use, script, err)
                                                       : run_locally(use, script, err);
}
