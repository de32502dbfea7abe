/* The connection: which methods there are, and how it starts and ends. */
#include "acp/agent/session.h"

constexpr unsigned PROTOCOL_VERSION = 1;

static const algal_json *agent_capabilities(algal_arena *arena)
{
    const algal_json *yes = algal_json_bool(true);
    const algal_json *offered = json_empty_object();
    return JSON_OBJECT(
        arena, MEMBER("loadSession", yes),
        MEMBER("promptCapabilities", JSON_OBJECT(arena, MEMBER("image", yes), MEMBER("embeddedContext", yes))),
        MEMBER("mcpCapabilities", JSON_OBJECT(arena, MEMBER("http", yes))),
        MEMBER("auth", JSON_OBJECT(arena, MEMBER("status", offered))),
        MEMBER("sessionCapabilities",
               JSON_OBJECT(arena, MEMBER("list", offered), MEMBER("resume", offered), MEMBER("close", offered),
                           MEMBER("delete", offered), MEMBER("title", offered), MEMBER("systemPrompt", offered),
                           MEMBER("additionalDirectories", offered))));
}

/* Whatever version is asked for, the answer is ours, and the editor decides whether to stay. */
static void method_initialize(void *context, rpc_message *request)
{
    agent *self = context;
    algal_arena *arena = &request->arena;
    uint64_t version;
    if (!json_to_count(&version, JSON_GET(request->params, "protocolVersion"))) {
        rpc_refuse(request, RPC_INVALID_PARAMS, "protocolVersion must be a whole number");
        return;
    }
    if (!self->capabilities) {
        const algal_json *capabilities = JSON_GET(request->params, "clientCapabilities");
        self->capabilities = capabilities ? json_copy(self->arena, capabilities) : json_empty_object();
    }
    const algal_json *info =
        JSON_OBJECT(arena, MEMBER("name", "algal"), MEMBER("title", "ALGAL"), MEMBER("version", ALGAL_VERSION));
    rpc_reply(request, JSON_OBJECT(arena, MEMBER("protocolVersion", PROTOCOL_VERSION), MEMBER("agentInfo", info),
                                   MEMBER("agentCapabilities", agent_capabilities(arena)),
                                   MEMBER("authMethods", auth_methods(arena, self))));
}

typedef struct method {
    const char *name;
    rpc_handler *handle;
    enum : uint8_t {
        NOTIFICATION,
        IN_ORDER, /* answered, or begun, before the next message is read */
        DETACHED, /* it touches the store, and must hold up no other */
    } manner;
} method;

static const method methods[] = {
    {"initialize", method_initialize, IN_ORDER},
    {"authenticate", method_authenticate, DETACHED},
    {"auth/status", method_auth_status, DETACHED},
    {"session/new", method_new_session, DETACHED},
    {"session/load", method_load_session, DETACHED},
    {"session/resume", method_resume_session, DETACHED},
    {"session/list", method_list_sessions, DETACHED},
    {"session/close", method_close_session, DETACHED},
    {"session/delete", method_delete_session, DETACHED},
    {"session/set_title", method_set_title, DETACHED},
    {"session/set_mode", method_set_mode, DETACHED},
    {"session/set_config_option", method_set_option, DETACHED},
    {"session/prompt", method_prompt, IN_ORDER},
    {"session/cancel", method_cancel, NOTIFICATION},
    {"$/cancel_request", method_cancel_request, NOTIFICATION},
};

static const method *find_method(algal_str name)
{
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        if (str_is(name, methods[i].name))
            return &methods[i];
    }
    return nullptr;
}

static void receive(void *context, rpc_message *message)
{
    const agent *self = context;
    const method *found = find_method(message->method);
    if (!found) {
        rpc_refuse(message, RPC_METHOD_NOT_FOUND, "no such method: %.*s", STR_ARG(str_take(message->method, 200)));
    } else if (found->manner == NOTIFICATION) {
        found->handle(context, message);
        rpc_reply(message, nullptr);
    } else if (!message->id || (!self->capabilities && found->handle != method_initialize)) {
        rpc_refuse(message, RPC_INVALID_REQUEST, "the connection has not been initialized");
    } else if (!json_is(message->params, ALGAL_JSON_OBJECT) && !algal_json_equal(message->params, json_empty_array())) {
        /* Lua cannot tell an empty object from an empty array. */
        rpc_refuse(message, RPC_INVALID_PARAMS, "params must be an object");
    } else if (found->manner == DETACHED) {
        rpc_detach(message, found->handle, context);
    } else {
        found->handle(context, message);
    }
}

const algal_json *fault_of_error(algal_arena *arena, const algal_error *err, const algal_json *session_id)
{
    algal_str message = algal_error_describe(arena, err);
    if (err->code == ALGAL_STORE_MISS)
        return rpc_fault(arena, RPC_NOT_FOUND, message, JSON_OBJECT(arena, MEMBER("sessionId", session_id)));
    return rpc_fault(arena, err->code == ALGAL_PARSE_FAILED ? RPC_INVALID_PARAMS : RPC_INTERNAL_ERROR, message,
                     nullptr);
}

void refuse_with_error(rpc_message *request, const algal_error *err)
{
    rpc_refuse_with(request, fault_of_error(&request->arena, err, JSON_GET(request->params, "sessionId")));
}

algal_status agent_serve(const agent_table *setup, int input, int output, const algal_cancel *cancel, algal_error *err)
{
    SCOPED_ARENA(arena);
    agent *self = NEW(&arena, agent);
    *self = (agent){.setup = setup, .arena = &arena, .token = os_random_hex(&arena, 6)};
    TRY(rpc_open(&self->editor, &arena,
                 (rpc_options){.input = input, .output = output, .receive = receive, .context = self}, err));
    workers watcher = {};
    TRY(workers_start(&watcher, agent_watch_organisms, self, err));

    rpc_serve(self->editor, cancel);

    sessions_cancel_all(self);
    rpc_close(self->editor);
    workers_wait(&watcher);
    sessions_close_all(self);
    return ALGAL_OK;
}
