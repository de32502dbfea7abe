/* A delegate's process and connection: starting it, hearing it and ending it. */
#include "acp/agent/transcript.h"
#include "acp/client/internal.h"
#include "kernel/base/text.h"

#include <stdlib.h>
#include <unistd.h>

constexpr long PROTOCOL_VERSION = 1;
/* How long it gets after the end of its input, and again after SIGTERM. */
constexpr int64_t EXIT_GRACE_MS = 300;

/* ---- Hearing it ---- */

/* Whether the listener should hear of the update too. */
static bool take_update(delegate *agent, const algal_json *params)
{
    const algal_json *update = JSON_GET(params, "update");
    algal_str kind = json_str(JSON_GET(update, "sessionUpdate"));
    algal_str session = json_str(JSON_GET(params, "sessionId"));
    SCOPED_LOCK(&agent->lock);
    agent->last_heard = os_monotonic_ms();
    if (!kind.ptr || (agent->session_id.ptr && session.ptr && !str_equal(session, agent->session_id)))
        return false;
    delegate_options_follow(agent, update);
    if (agent->replaying)
        return str_is(kind, "available_commands_update");
    activity_add(&agent->turn, update);
    return true;
}

static void receive(void *context, rpc_message *message)
{
    delegate *agent = context;
    const delegate_listener *listener = &agent->setup.listener;
    if (message->id || !str_is(message->method, "session/update"))
        listener->message(listener->context, agent, message);
    else if (take_update(agent, message->params))
        listener->update(listener->context, agent, JSON_GET(message->params, "update"));
}

void delegate_notice(const delegate *agent, const char *format, ...)
{
    SCOPED_ARENA(scratch);
    buffer text = {.arena = &scratch};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    agent->setup.listener.notice(agent->setup.listener.context, buffer_str(&text));
}

/* ---- Failures ---- */

/* Agents often say only "Internal error", and put the cause in `data`. */
static algal_str describe_fault(algal_arena *arena, const algal_json *fault, algal_str message)
{
    constexpr size_t max_bytes = 1024;
    const algal_json *data = JSON_GET(fault, "data");
    algal_str details = json_str(data);
    if (!details.ptr)
        details = json_str(JSON_GET(data, "details") ? JSON_GET(data, "details") : JSON_GET(data, "message"));
    if (details.len > 0 && !str_contains(message, details))
        message = STR_JOIN(arena, message, STR(": "), details);
    return str_copy(arena, text_head(message, max_bytes));
}

void delegate_hint(algal_error *err, algal_str remedy, algal_str stderr_tail)
{
    SCOPED_ARENA(scratch);
    stderr_tail = text_printable(&scratch, stderr_tail);
    if (stderr_tail.len > 0)
        error_hint(err, "%.*s%sits standard error ends:\n%.*s", STR_ARG(remedy), remedy.len > 0 ? "; " : "",
                   STR_ARG(stderr_tail));
    else if (remedy.len > 0)
        error_hint(err, "%.*s", STR_ARG(remedy));
}

algal_status delegate_explain(const delegate *agent, const rpc_response *response, const char *stage, algal_error *err)
{
    if (err->code == ALGAL_CANCELLED)
        return err->code;
    SCOPED_ARENA(scratch);
    const delegate_program *program = agent->setup.program;
    algal_str cause = describe_fault(&scratch, response->fault, err->message);
    const char *remedy = nullptr;
    child_exit exit;
    if (response->code == RPC_AUTH_REQUIRED) {
        algal_error_set(err, ALGAL_EFFECT_UNBOUND, "%s is not signed in: %s", program->name, cause.ptr);
        remedy = program->sign_in ? program->sign_in : "sign in with the agent's own command";
    } else if (response->fault) {
        algal_error_set(err, ALGAL_EFFECT_FAILED, "%s failed %s: %s", program->name, stage, cause.ptr);
    } else if (err->code == ALGAL_BUDGET_EXHAUSTED) {
        algal_error_set(err, ALGAL_BUDGET_EXHAUSTED, "%s timed out %s", program->name, stage);
    } else {
        bool ended = child_wait(&exit, agent->process, os_deadline_in(2 * EXIT_GRACE_MS), nullptr);
        algal_error_set(err, ALGAL_EFFECT_FAILED, "%s %s %s", program->name,
                        ended ? child_exit_describe(&scratch, exit) : "closed its connection", stage);
    }
    delegate_hint(err, str_of(remedy), child_stderr_tail(&scratch, agent->process));
    return err->code;
}

/* ---- Opening ---- */

typedef struct opening {
    delegate *agent;
    algal_arena *arena;
    const algal_cancel *cancel;
    int64_t deadline;
    rpc_response response; /* to the latest call */
} opening;

static algal_status ask(opening *step, const char *method, const algal_json *params, algal_error *err)
{
    return rpc_call(&step->response, step->arena, step->agent->peer, method, params, step->cancel, step->deadline, err);
}

bool delegate_can(const delegate *agent, const char *capability)
{
    return capabilities_have(JSON_GET(agent->greeting, "agentCapabilities"), capability);
}

static algal_status greet(opening *step, algal_error *err)
{
    delegate *agent = step->agent;
    const algal_json *ours = agent->setup.capabilities;
    const algal_json *params = JSON_OBJECT(
        step->arena, MEMBER("protocolVersion", PROTOCOL_VERSION),
        MEMBER("clientCapabilities", ours ? ours : json_empty_object()),
        MEMBER("clientInfo", JSON_OBJECT(step->arena, MEMBER("name", "algal"), MEMBER("version", ALGAL_VERSION))));
    if (ask(step, "initialize", params, err) != ALGAL_OK)
        return delegate_explain(agent, &step->response, "while starting", err);
    agent->greeting = step->response.result;
    const algal_json *version = JSON_GET(agent->greeting, "protocolVersion");
    uint64_t number;
    if (!json_to_count(&number, version) || number != PROTOCOL_VERSION)
        return FAIL(err, ALGAL_EFFECT_UNBOUND, "%s speaks ACP version %.20s, and ALGAL speaks version 1",
                    agent->setup.program->name, algal_json_text(step->arena, version ? version : JSON_NULL).ptr);
    return ALGAL_OK;
}

static const algal_json *usable_mcp_servers(algal_arena *arena, const delegate *agent)
{
    json_items usable = {};
    EACH_ITEM (server, agent->setup.mcp_servers) {
        algal_str transport = json_str(JSON_GET(*server, "type"));
        if (!transport.ptr || str_is(transport, "stdio") ||
            delegate_can(agent, STR_JOIN(arena, STR("mcpCapabilities."), transport).ptr))
            PUSH(arena, &usable, *server);
        else
            delegate_notice(agent, "%s takes no MCP server over %.*s, so it does not have %.*s.",
                            agent->setup.program->name, STR_ARG(transport),
                            STR_ARG(json_str(JSON_GET(*server, "name"))));
    }
    return json_array_of(arena, usable);
}

static const algal_json *session_params(algal_arena *arena, const delegate *agent)
{
    const delegate_setup *setup = &agent->setup;
    bool takes_folders = delegate_can(agent, "sessionCapabilities.additionalDirectories");
    if (json_count(setup->more_folders) > 0 && !takes_folders)
        delegate_notice(agent, "%s works in one folder, and is not told of the others.", setup->program->name);
    bool takes_instructions = delegate_can(agent, "sessionCapabilities.systemPrompt");
    if (setup->instructions.len > 0 && !takes_instructions)
        delegate_notice(agent, "%s takes no addition to its system prompt.", setup->program->name);
    const algal_json *instructions = text_block(arena, setup->instructions);
    return JSON_OBJECT(
        arena, MEMBER("cwd", setup->cwd), MEMBER("mcpServers", usable_mcp_servers(arena, agent)),
        MEMBER_IF(takes_folders && json_count(setup->more_folders) > 0, "additionalDirectories", setup->more_folders),
        MEMBER_IF(setup->instructions.len > 0 && takes_instructions, "systemPrompt",
                  JSON_OBJECT(arena, MEMBER("mode", "append"), MEMBER("content", JSON_ARRAY(arena, instructions)))));
}

static bool may_authenticate(const delegate *agent)
{
    const delegate_program *program = agent->setup.program;
    if (!program->auth_method || (program->auth_variable && !getenv(program->auth_variable)))
        return false;
    EACH_ITEM (method, JSON_GET(agent->greeting, "authMethods"))
        if (json_is_str(JSON_GET(*method, "id"), str_of(program->auth_method)))
            return !json_is_str(JSON_GET(*method, "type"), STR("terminal"));
    return false;
}

/* Agents list ways to sign in even when none is needed, so one is tried only after a refusal. */
static algal_status ask_signed_in(opening *step, const char *method, const algal_json *params, algal_error *err)
{
    algal_status status = ask(step, method, params, err);
    if (step->response.code != RPC_AUTH_REQUIRED || !may_authenticate(step->agent))
        return status;
    const char *way = step->agent->setup.program->auth_method;
    status = ask(step, "authenticate", JSON_OBJECT(step->arena, MEMBER("methodId", way)), err);
    if (step->response.fault)
        step->response.code = RPC_AUTH_REQUIRED;
    return status == ALGAL_OK ? ask(step, method, params, err) : status;
}

static void set_session(delegate *agent, algal_str id, bool replaying)
{
    SCOPED_LOCK(&agent->lock);
    agent->session_id = id;
    agent->replaying = replaying;
}

static bool restore_session(opening *step, const algal_json *params)
{
    delegate *agent = step->agent;
    algal_str id = agent->setup.session_id;
    bool resumes = delegate_can(agent, "sessionCapabilities.resume");
    if (!id.ptr || (!resumes && !delegate_can(agent, "loadSession")))
        return false;
    SCOPED_ERROR(forgotten);
    set_session(agent, id, true);
    bool restored = ask_signed_in(step, resumes ? "session/resume" : "session/load",
                                  JSON_WITH(step->arena, params, MEMBER("sessionId", id)), &forgotten) == ALGAL_OK;
    set_session(agent, restored ? id : (algal_str){}, false);
    return restored;
}

static algal_status open_session(opening *step, algal_error *err)
{
    delegate *agent = step->agent;
    const algal_json *params = session_params(step->arena, agent);
    if (!restore_session(step, params)) {
        SCOPED_ERROR(cause);
        if (ask_signed_in(step, "session/new", params, &cause) != ALGAL_OK) {
            delegate_explain(agent, &step->response, "while opening a session", &cause);
            return error_move(err, &cause);
        }
        set_session(agent, json_str(JSON_GET(step->response.result, "sessionId")), false);
    }
    if (!agent->session_id.ptr)
        return FAIL(err, ALGAL_EFFECT_UNBOUND, "%s gave its session no id", agent->setup.program->name);
    delegate_options_begin(agent, step->response.result);
    return delegate_enter_asking_mode(agent, step->cancel, err);
}

static void release_delegate(void *resource)
{
    delegate *agent = resource;
    delegate_kill(agent);
    rpc_close(agent->peer);
    rpc_forget(&agent->prompt);
    algal_arena_free(&agent->turn.arena);
    algal_arena_free(&agent->options_arena);
}

static algal_status start(opening *step, algal_error *err)
{
    delegate *agent = step->agent;
    const delegate_program *program = agent->setup.program;
    const child_command command = {
        .argv = program->argv, .cwd = agent->setup.cwd, .env = program->env, .withheld = agent->setup.withheld};
    if (child_start(&agent->process, step->arena, &command, err) != ALGAL_OK) {
        if (program->package)
            error_hint(err, "install it with `npm install -g %s`", program->package);
        return err->code;
    }
    rpc_options options = {agent->process->output, agent->process->input, receive, agent, .skip_noise = true};
    TRY(rpc_open(&agent->peer, step->arena, options, err));
    arena_defer(step->arena, release_delegate, agent);
    TRY(rpc_serve_in_background(agent->peer, err));
    TRY(greet(step, err));
    return open_session(step, err);
}

algal_status delegate_open(delegate **out, algal_arena *arena, const delegate_setup *setup, const algal_cancel *cancel,
                           int64_t deadline, algal_error *err)
{
    *out = NEW(arena, delegate);
    (*out)->setup = *setup;
    int64_t patience = os_deadline_in(DELEGATE_PATIENCE_MS);
    opening step = {*out, arena, cancel, .deadline = deadline < patience ? deadline : patience};
    algal_status status = start(&step, err);
    if (status == ALGAL_OK || status == ALGAL_CANCELLED || status == ALGAL_BUDGET_EXHAUSTED)
        return status;
    return err->code = ALGAL_EFFECT_UNBOUND;
}

/* ---- Ending ---- */

void delegate_close(delegate *agent)
{
    /* Some agents answer the end of their input by calling their turn a success, so we stop listening first. */
    rpc_close(agent->peer);
    close(agent->process->input);
    agent->process->input = -1;
    child_wait(nullptr, agent->process, os_deadline_in(EXIT_GRACE_MS), nullptr);
    child_stop(agent->process, EXIT_GRACE_MS);
}

void delegate_kill(delegate *agent)
{
    child_stop(agent->process, 0);
}

bool delegate_is_alive(const delegate *agent)
{
    return !algal_cancel_requested(rpc_ended(agent->peer)) && !child_wait(nullptr, agent->process, 0, nullptr);
}

algal_str delegate_session_id(const delegate *agent)
{
    return agent->session_id;
}

const child *delegate_process(const delegate *agent)
{
    return agent->process;
}
