#include "acp/client/relay.h"

#include <stdatomic.h>

typedef enum passage : uint8_t { PASS_PERMISSION, PASS_QUESTION, PASS_NEW_TERMINAL, PASS_RELEASE, PASS_PLAIN } passage;

typedef struct passed_method {
    const char *name;
    const char *capability; /* that the editor must have, or nullptr */
    const char *effect;     /* its tool kind, if it changes something */
    passage passage;
} passed_method;

static const passed_method passed_methods[] = {
    {"session/request_permission", nullptr, nullptr, PASS_PERMISSION},
    {"elicitation/create", "elicitation", nullptr, PASS_QUESTION},
    {"fs/read_text_file", "fs.readTextFile", nullptr, PASS_PLAIN},
    {"fs/write_text_file", "fs.writeTextFile", "edit", PASS_PLAIN},
    {"terminal/create", "terminal", "execute", PASS_NEW_TERMINAL},
    {"terminal/output", "terminal", nullptr, PASS_PLAIN},
    {"terminal/wait_for_exit", "terminal", nullptr, PASS_PLAIN},
    {"terminal/kill", "terminal", nullptr, PASS_PLAIN},
    {"terminal/release", "terminal", nullptr, PASS_RELEASE},
};

/* A request of the delegate's that is with the editor. It lives in its message's arena. */
typedef struct forwarded {
    relay *owner;
    delegate *agent;
    passage passage;
    const algal_json *id; /* the delegate's */
    uint64_t turn;
    rpc_request request;
    algal_cancel *withdrawn;
    struct forwarded *next;
} forwarded;

typedef struct open_terminal {
    algal_arena arena;
    const algal_json *id;
    uint64_t turn;
    struct open_terminal *next;
} open_terminal;

struct relay {
    agent_session *session;
    tool_kinds allow;
    atomic_bool stopped; /* from a cancel to the next turn */

    pthread_mutex_t lock; /* for all below */
    bool ended;
    uint64_t turn;
    forwarded *requests;
    open_terminal *terminals;
};

/* ---- Updates ---- */

static void pass_update(void *context, delegate *agent, const algal_json *update)
{
    relay *self = context;
    algal_str kind = json_str(JSON_GET(update, "sessionUpdate"));
    if (str_is(kind, "available_commands_update")) {
        session_offer_commands(self->session, JSON_GET(update, "availableCommands"));
    } else if (str_is(kind, "config_option_update") || str_is(kind, "current_mode_update")) {
        SCOPED_ARENA(scratch);
        session_offer_options(self->session, delegate_options(&scratch, agent));
    } else if (!self->stopped && !str_is(kind, "session_info_update")) {
        /* The title is left out because the session is ours, and a person may have named it. */
        session_update(self->session, update);
    }
}

static void pass_notice(void *context, algal_str text)
{
    const relay *self = context;
    SCOPED_ARENA(scratch);
    if (session_can(self->session, "session.notices"))
        session_update(self->session, JSON_OBJECT(&scratch, MEMBER("sessionUpdate", "notice"),
                                                  MEMBER("severity", "warning"), MEMBER("title", text)));
    else
        session_say(self->session, markdown_plain(&scratch, text));
}

/* ---- Terminals ---- */

/* Nobody waits for the answer. */
static void order_terminal(const relay *self, const char *method, const algal_json *id)
{
    SCOPED_ARENA(scratch);
    SCOPED_ERROR(ignored);
    SCOPED_REQUEST(request);
    (void)rpc_send(&request, self->session->editor, method,
                   JSON_OBJECT(&scratch, MEMBER("sessionId", self->session->id), MEMBER("terminalId", id)), &ignored);
}

static void add_terminal(relay *self, const algal_json *id, uint64_t turn)
{
    SCOPED_LOCK(&self->lock);
    if (self->ended || self->stopped)
        order_terminal(self, self->ended ? "terminal/release" : "terminal/kill", id);
    if (self->ended)
        return;
    algal_arena arena = {};
    open_terminal *terminal = NEW(&arena, open_terminal);
    *terminal = (open_terminal){.id = json_copy(&arena, id), .turn = turn, .next = self->terminals};
    terminal->arena = arena;
    self->terminals = terminal;
}

static void drop_terminal(open_terminal **link)
{
    algal_arena arena = (*link)->arena;
    *link = (*link)->next;
    algal_arena_free(&arena);
}

static void remove_terminal(relay *self, const algal_json *id)
{
    SCOPED_LOCK(&self->lock);
    open_terminal **link = &self->terminals;
    while (*link && !algal_json_equal((*link)->id, id))
        link = &(*link)->next;
    if (*link)
        drop_terminal(link);
}

/* ---- Requests ---- */

static bool is_question(passage kind)
{
    return kind == PASS_PERMISSION || kind == PASS_QUESTION;
}

static void enlist(relay *self, forwarded *job)
{
    SCOPED_LOCK(&self->lock);
    job->turn = self->turn;
    job->next = self->requests;
    self->requests = job;
    if (self->ended || (self->stopped && is_question(job->passage)))
        algal_cancel_request(job->withdrawn);
}

static void delist(relay *self, forwarded *job)
{
    SCOPED_LOCK(&self->lock);
    forwarded **link = &self->requests;
    while (*link != job)
        link = &(*link)->next;
    *link = job->next;
    rpc_forget(&job->request);
}

static void answer_permission(delegate *agent, const rpc_message *message, const algal_json *result)
{
    delegate_permission_end(agent, message->params, result);
    rpc_reply(message, result);
}

static void answer(passage kind, delegate *agent, rpc_message *message, const rpc_response *response)
{
    if (kind == PASS_PERMISSION)
        answer_permission(agent, message,
                          response->result ? response->result : policy_outcome(&message->arena, nullptr));
    else if (response->result)
        rpc_reply(message, response->result);
    else if (response->fault)
        rpc_refuse_with(message, response->fault);
    else
        rpc_refuse(message, RPC_CANCELLED, "the request was cancelled");
}

static void await_editor(void *context, rpc_message *message)
{
    forwarded *job = context;
    relay *self = job->owner;
    SCOPED_ERROR(err);
    rpc_response response;
    if (rpc_await(&response, &message->arena, &job->request, job->withdrawn, OS_NO_DEADLINE, &err) == ALGAL_CANCELLED)
        rpc_notify(self->session->editor, "$/cancel_request",
                   JSON_OBJECT(&message->arena, MEMBER("requestId", job->request.id)));
    delist(self, job);

    const algal_json *terminal =
        JSON_GET(job->passage == PASS_RELEASE ? message->params : response.result, "terminalId");
    if (terminal && job->passage == PASS_NEW_TERMINAL)
        add_terminal(self, terminal, job->turn);
    else if (terminal && job->passage == PASS_RELEASE)
        remove_terminal(self, terminal);
    answer(job->passage, job->agent, message, &response);
}

/* It is sent from the reading thread, so that it keeps its place among the updates. */
static void forward(relay *self, delegate *agent, rpc_message *message, passage kind)
{
    algal_arena *arena = &message->arena;
    forwarded *job = NEW(arena, forwarded);
    *job = (forwarded){.owner = self, .agent = agent, .passage = kind, .id = message->id};
    /* A question may be tied to one of our requests instead of a session, and the editor knows none of those. */
    const algal_json *params = JSON_WITH(arena, json_without(arena, message->params, STR("requestId")),
                                         MEMBER("sessionId", self->session->id));
    SCOPED_ERROR(err);
    if (algal_cancel_new(&job->withdrawn, arena, &err) != ALGAL_OK ||
        rpc_send(&job->request, self->session->editor, str_cstr(arena, message->method), params, &err) != ALGAL_OK) {
        rpc_forget(&job->request);
        answer(kind, agent, message, &(rpc_response){});
        return;
    }
    enlist(self, job);
    if (rpc_detach(message, await_editor, job))
        return;
    delist(self, job);
    if (kind == PASS_PERMISSION)
        delegate_permission_end(agent, message->params, nullptr);
}

static mode_verdict verdict_on(const relay *self, const delegate_call *tool)
{
    mode_verdict verdict = policy_mode_verdict(self->session, tool->kind, tool->paths);
    return verdict == VERDICT_ASK && (self->allow & KIND_BIT(tool->kind)) ? VERDICT_ALLOW : verdict;
}

static void pass_permission(relay *self, delegate *agent, rpc_message *message)
{
    algal_arena *arena = &message->arena;
    const algal_json *options = JSON_GET(message->params, "options");
    delegate_call tool = delegate_permission_begin(arena, agent, message->params);
    mode_verdict verdict = verdict_on(self, &tool);
    const algal_json *result = policy_answer(arena, options, verdict == VERDICT_ALLOW);
    if (self->stopped)
        answer_permission(agent, message, policy_outcome(arena, nullptr));
    else if (verdict == VERDICT_REFUSE || policy_outcome_allows(options, result))
        answer_permission(agent, message, result);
    else
        forward(self, agent, message, PASS_PERMISSION);
}

static void pass_notification(relay *self, const rpc_message *message)
{
    const algal_json *id = JSON_GET(message->params, "requestId");
    if (str_is(message->method, "elicitation/complete") && session_can(self->session, "elicitation.url"))
        rpc_notify(self->session->editor, "elicitation/complete", message->params);
    if (!id || !str_is(message->method, "$/cancel_request"))
        return;
    SCOPED_LOCK(&self->lock);
    for (forwarded *job = self->requests; job; job = job->next)
        if (algal_json_equal(job->id, id))
            algal_cancel_request(job->withdrawn);
}

static void pass_message(void *context, delegate *agent, rpc_message *message)
{
    relay *self = context;
    const passed_method *method = nullptr;
    for (size_t i = 0; i < COUNT_OF(passed_methods); i++)
        if (str_is(message->method, passed_methods[i].name))
            method = &passed_methods[i];

    if (!message->id)
        pass_notification(self, message);
    else if (!method || (method->capability && !session_can(self->session, method->capability)))
        rpc_refuse(message, RPC_METHOD_NOT_FOUND, "the editor does not offer this method");
    else if (method->passage == PASS_PERMISSION)
        pass_permission(self, agent, message);
    else if (self->stopped && (method->effect || is_question(method->passage)))
        rpc_refuse(message, RPC_CANCELLED, "the turn was cancelled");
    else if (method->effect && session_mode_verdict(self->session, str_of(method->effect)) == VERDICT_REFUSE)
        rpc_refuse(message, RPC_INTERNAL_ERROR, "the session is read-only");
    else
        forward(self, agent, message, method->passage);
}

/* ---- The relay's life ---- */

relay *relay_new(algal_arena *arena, agent_session *session, tool_kinds allow)
{
    relay *self = NEW(arena, relay);
    self->session = session;
    self->allow = allow;
    return self;
}

delegate_listener relay_listener(relay *self)
{
    return (delegate_listener){pass_update, pass_message, pass_notice, self};
}

/* A subagent's session would need an id of ours, and a terminal for signing in would run our command, not its. */
const algal_json *relay_capabilities(algal_arena *arena, const agent_session *session)
{
    if (!json_is(session->capabilities, ALGAL_JSON_OBJECT))
        return nullptr;
    return json_without(arena, json_without(arena, session->capabilities, STR("subagents")), STR("auth"));
}

void relay_begin_turn(relay *self)
{
    SCOPED_LOCK(&self->lock);
    self->turn++;
    self->stopped = false;
}

void relay_cancel_turn(relay *self)
{
    SCOPED_LOCK(&self->lock);
    self->stopped = true;
    for (forwarded *job = self->requests; job; job = job->next)
        if (is_question(job->passage))
            algal_cancel_request(job->withdrawn);
    for (const open_terminal *terminal = self->terminals; terminal; terminal = terminal->next)
        if (terminal->turn == self->turn)
            order_terminal(self, "terminal/kill", terminal->id);
}

void relay_end(relay *self)
{
    SCOPED_LOCK(&self->lock);
    self->ended = self->stopped = true;
    for (forwarded *job = self->requests; job; job = job->next)
        algal_cancel_request(job->withdrawn);
    while (self->terminals) {
        order_terminal(self, "terminal/release", self->terminals->id);
        drop_terminal(&self->terminals);
    }
}
