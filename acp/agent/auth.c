/* ALGAL has no account. To an editor, being signed in means that `algal setup` has admitted a model. */
#include "acp/agent/session.h"

const char SETUP_ADVICE[] = "No model is set up yet. Run `algal setup` in a terminal to add a model or a coding agent, "
                            "then send this again. Organisms that need no model work now: `/help` lists them.";

bool editor_can_run_setup(const agent *self)
{
    return capabilities_have(self->capabilities, "auth.terminal") ||
           capabilities_have(self->capabilities, "_meta.terminal-auth");
}

const algal_json *auth_methods(algal_arena *arena, const agent *self)
{
    /* An editor either adds these to `algal acp` or puts them in place of `acp`, and both start the set-up. */
    const algal_json *args = JSON_ARRAY(arena, JSON(arena, "setup"));
    const algal_json *command = JSON_OBJECT(arena, MEMBER("command", self->setup->program), MEMBER("args", args),
                                            MEMBER("label", "algal setup"));
    json_items offered = {};
    if (editor_can_run_setup(self)) {
        bool is_standard = capabilities_have(self->capabilities, "auth.terminal");
        PUSH(arena, &offered,
             JSON_OBJECT(arena, MEMBER("id", "setup"), MEMBER("name", "Set up a model"),
                         MEMBER("description", "Runs `algal setup`, which adds a model or a coding agent"),
                         MEMBER_IF(is_standard, "type", "terminal"), MEMBER_IF(is_standard, "args", args),
                         MEMBER_IF(!is_standard, "_meta", JSON_OBJECT(arena, MEMBER("terminal-auth", command)))));
    }
    PUSH(arena, &offered,
         JSON_OBJECT(arena, MEMBER("id", "host"), MEMBER("name", "Use the model that is set up"),
                     MEMBER("description", "Run `algal setup` in a terminal first")));
    return json_array_of(arena, offered);
}

void method_authenticate(void *context, rpc_message *request)
{
    algal_str id = json_str(JSON_GET(request->params, "methodId"));
    SCOPED_ERROR(err);
    algal_host host;
    if (!str_is(id, "host") && !str_is(id, "setup"))
        rpc_refuse(request, RPC_INVALID_PARAMS, "methodId is not one of authMethods");
    else if (agent_host(&host, context, &err) != ALGAL_OK)
        rpc_refuse(request, RPC_INTERNAL_ERROR, "%s", algal_error_describe(&request->arena, &err).ptr);
    else if (!host_conversant(&host))
        rpc_refuse(request, RPC_AUTH_REQUIRED, "No model is set up yet: run `algal setup` in a terminal");
    else
        rpc_reply(request, nullptr);
}

void method_auth_status(void *context, rpc_message *request)
{
    SCOPED_ERROR(err);
    algal_host host;
    const char *state = agent_host(&host, context, &err) != ALGAL_OK ? "unknown"
                        : host_conversant(&host)                     ? "authenticated"
                                                                     : "unauthenticated";
    rpc_reply(request, JSON_OBJECT(&request->arena, MEMBER("state", state)));
}
