#include "acp/mcp/server.h"

#include "acp/mcp/client.h"
#include "acp/mcp/organisms.h"

#include <time.h>

/* Calls that are running when the input ends get this long, so that requests can be piped in. */
constexpr time_t LAST_CALLS_SECONDS = 2;

typedef struct server server;

/* A `tools/call` in progress. It lives in the arena of its request. */
typedef struct running_call {
    struct running_call *next;
    server *owner;
    const algal_json *id;
    algal_cancel *cancel;
    const algal_json *progress_token; /* or nullptr */
    _Atomic unsigned long cells_ended;
    bool can_ask;
} running_call;

struct server {
    const mcp_menu *menu;
    rpc *peer;
    bool can_ask; /* the client puts forms to its user */
    pthread_mutex_t lock;
    pthread_cond_t call_ended;
    running_call *calls;
};

/* ---- What a run tells and asks the client ---- */

static void report_progress(void *context, const algal_event *event)
{
    running_call *call = context;
    if (!call->progress_token || event->kind != ALGAL_EVENT_CELL_END)
        return;
    SCOPED_ARENA(arena);
    unsigned long ended = ++call->cells_ended;
    rpc_notify(call->owner->peer, "notifications/progress",
               JSON_OBJECT(&arena, MEMBER("progressToken", call->progress_token), MEMBER("progress", ended),
                           MEMBER("message", STR_JOIN(&arena, event->path, STR(": "), event->text))));
}

/* A gate goes to the client's user as a form. The model that called the tool never answers one. */
static algal_status ask_user(size_t *out, void *context, const algal_question *question, algal_error *err)
{
    const running_call *call = context;
    SCOPED_ARENA(arena);
    algal_str subject = question->subject ? json_pretty(&arena, question->subject) : STR("");
    const algal_json *field = JSON_OBJECT(&arena, MEMBER("type", "string"), MEMBER("enum", question->labels));
    const algal_json *schema = JSON_OBJECT(&arena, MEMBER("type", "object"),
                                           MEMBER("properties", JSON_OBJECT(&arena, MEMBER("answer", field))),
                                           MEMBER("required", JSON_ARRAY(&arena, JSON(&arena, "answer"))));
    const algal_json *params = JSON_OBJECT(&arena, MEMBER("requestedSchema", schema),
                                           MEMBER("message", STR_JOIN(&arena, question->prompt, STR("\n\n"), subject)));
    rpc_response response;
    if (rpc_call(&response, &arena, call->owner->peer, "elicitation/create", params, call->cancel, OS_NO_DEADLINE,
                 err) == ALGAL_CANCELLED)
        return ALGAL_CANCELLED;

    bool accepted = json_is_str(JSON_GET(response.result, "action"), STR("accept"));
    algal_str answer = json_str(JSON_GET(JSON_GET(response.result, "content"), "answer"));
    for (*out = 0; accepted && answer.ptr && *out < json_count(question->labels); ++*out) {
        if (json_is_str(json_item(question->labels, *out), answer))
            return ALGAL_OK;
    }
    return FAIL(err, ALGAL_EFFECT_SUSPENDED, "the question was left open");
}

/* ---- Calls ---- */

static void remove_call(running_call *call)
{
    SCOPED_LOCK(&call->owner->lock);
    running_call **link = &call->owner->calls;
    while (*link != call)
        link = &(*link)->next;
    *link = call->next;
    pthread_cond_signal(&call->owner->call_ended);
}

static void run_call(void *context, rpc_message *request)
{
    running_call *call = context;
    algal_arena *arena = &request->arena;
    const mcp_menu *menu = call->owner->menu;
    algal_str name = json_str(JSON_GET(request->params, "name"));
    const algal_json *arguments = JSON_GET(request->params, "arguments");

    catalog organisms = catalog_load(arena, menu->folders, menu->loader, menu->host);
    organisms.host.cancel = call->cancel;
    organisms.host.observer = (algal_observer){report_progress, call->can_ask ? ask_user : nullptr, call};
    const catalog_entry *entry = mcp_find_organism(arena, &organisms, name);
    if (!arguments || arguments->kind == ALGAL_JSON_NULL)
        arguments = json_empty_object();
    const algal_json *result = entry ? mcp_run_organism(arena, &organisms.host, entry, arguments) : nullptr;

    /* MCP wants no answer to a request that was cancelled. */
    if (!result)
        rpc_refuse(request, RPC_INVALID_PARAMS, "there is no tool named %.*s", STR_ARG(name));
    else if (!algal_cancel_requested(call->cancel))
        rpc_reply(request, result);
    remove_call(call);
}

static void start_call(server *self, rpc_message *request)
{
    SCOPED_ERROR(err);
    running_call *call = NEW(&request->arena, running_call);
    call->owner = self;
    call->id = request->id;
    call->can_ask = self->can_ask;
    call->progress_token = JSON_GET(JSON_GET(request->params, "_meta"), "progressToken");
    if (algal_cancel_new(&call->cancel, &request->arena, &err) != ALGAL_OK) {
        rpc_refuse(request, RPC_INTERNAL_ERROR, "%.*s", STR_ARG(err.message));
        return;
    }
    {
        SCOPED_LOCK(&self->lock);
        call->next = self->calls;
        self->calls = call;
    }
    if (!rpc_detach(request, run_call, call))
        remove_call(call);
}

/* With no `id`, all of them. */
static void cancel_calls(server *self, const algal_json *id)
{
    SCOPED_LOCK(&self->lock);
    for (const running_call *call = self->calls; call; call = call->next) {
        if (!id || algal_json_equal(call->id, id))
            algal_cancel_request(call->cancel);
    }
}

static void await_last_calls(server *self)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += LAST_CALLS_SECONDS;
    SCOPED_LOCK(&self->lock);
    while (self->calls && pthread_cond_timedwait(&self->call_ended, &self->lock, &deadline) == 0)
        ;
}

/* ---- Other requests ---- */

static void initialize(server *self, rpc_message *request)
{
    algal_arena *arena = &request->arena;
    const algal_json *elicitation = JSON_GET(JSON_GET(request->params, "capabilities"), "elicitation");
    self->can_ask =
        json_is(elicitation, ALGAL_JSON_OBJECT) && (elicitation->count == 0 || JSON_GET(elicitation, "form"));
    algal_str asked = json_str(JSON_GET(request->params, "protocolVersion"));
    rpc_reply(request,
              JSON_OBJECT(arena, MEMBER("protocolVersion", mcp_knows_version(asked) ? asked : STR(MCP_VERSION)),
                          MEMBER("capabilities", JSON_OBJECT(arena, MEMBER("tools", json_empty_object()))),
                          MEMBER("serverInfo", mcp_identity(arena)),
                          MEMBER("instructions", "Each tool runs an ALGAL organism. `algal verify RECEIPT`, given the "
                                                 "`receiptDigest` of a result, replays that run offline.")));
}

static void list_tools(const server *self, rpc_message *request)
{
    algal_arena *arena = &request->arena;
    catalog organisms = catalog_load(arena, self->menu->folders, self->menu->loader, self->menu->host);
    rpc_reply(request, JSON_OBJECT(arena, MEMBER("tools", mcp_describe_organisms(arena, &organisms))));
}

static void receive(void *context, rpc_message *message)
{
    const algal_json *cancelled = JSON_GET(message->params, "requestId");
    if (str_is(message->method, "initialize"))
        initialize(context, message);
    else if (str_is(message->method, "ping"))
        rpc_reply(message, nullptr);
    else if (str_is(message->method, "tools/list"))
        list_tools(context, message);
    else if (str_is(message->method, "tools/call") && message->id)
        start_call(context, message);
    else if (str_is(message->method, "notifications/cancelled") && cancelled)
        cancel_calls(context, cancelled);
    else
        rpc_refuse(message, RPC_METHOD_NOT_FOUND, "this server offers only tools");
}

algal_status mcp_serve(const mcp_menu *menu, int input, int output, const algal_cancel *cancel, algal_error *err)
{
    SCOPED_ARENA(arena);
    server *self = NEW(&arena, server);
    self->menu = menu;
    TRY(rpc_open(&self->peer, &arena, (rpc_options){input, output, receive, .context = self}, err));
    rpc_serve(self->peer, cancel);
    if (!algal_cancel_requested(cancel))
        await_last_calls(self);
    cancel_calls(self, nullptr);
    return ALGAL_OK;
}
