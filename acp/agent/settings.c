/* What a person chooses for a session: who answers, and what may be done without asking. Both are kept as notes. */
#include "acp/agent/session.h"

static const char OFFERED_PREFIX[] = "agent:";

typedef enum session_mode : uint8_t { MODE_ASK, MODE_ACCEPT_EDITS, MODE_READ_ONLY, MODE_ALLOW_ALL } session_mode;

static const struct {
    const char *id;
    const char *name;
    const char *description;
} modes[] = {
    [MODE_ASK] = {"ask", "Ask first", "Edits, commands and MCP calls wait for your permission"},
    [MODE_ACCEPT_EDITS] = {"accept-edits", "Accept edits", "Edits go ahead; commands and MCP calls still ask"},
    [MODE_READ_ONLY] = {"read-only", "Read only", "Edits, commands and MCP calls are refused"},
    [MODE_ALLOW_ALL] = {"allow-all", "Allow all", "Tools never ask. Gates still do"},
};

/* ---- The host ---- */

static bool can_converse(const algal_executor *executor)
{
    return executor->kinds & ALGAL_EFFECT_AGENT;
}

const algal_executor *host_conversant(const algal_host *host)
{
    for (size_t i = 0; i < host->executor_count; i++) {
        if (can_converse(&host->executors[i]))
            return &host->executors[i];
    }
    return nullptr;
}

algal_status agent_host(algal_host *out, agent *self, algal_error *err)
{
    SCOPED_LOCK(&self->host_lock);
    algal_status status = self->setup->load_host(out, self->setup->context, err);
    if (status != ALGAL_OK)
        *out = (algal_host){.store = self->setup->store};

    const char *state = host_conversant(out) ? "authenticated" : "unauthenticated";
    if (self->auth_state && strcmp(state, self->auth_state) != 0) {
        SCOPED_ARENA(scratch);
        rpc_notify(self->editor, "auth/status_update", JSON_OBJECT(&scratch, MEMBER("state", state)));
    }
    self->auth_state = state;
    return status;
}

/* The executor of that name or, when the host no longer has it, the first that can converse. */
static const algal_executor *find_executor(const algal_host *host, algal_str name)
{
    const algal_executor *found = nullptr;
    for (size_t i = 0; i < host->executor_count; i++) {
        const algal_executor *executor = &host->executors[i];
        if (can_converse(executor) && (!found || str_equal(executor->name, name)))
            found = executor;
    }
    return found;
}

static const algal_executor *chosen_executor(open_session *session, const algal_host *host)
{
    SCOPED_ARENA(scratch);
    return find_executor(host, json_str(session_note(&scratch, &session->view, "executor")));
}

static algal_host usable_host(agent *self)
{
    SCOPED_ERROR(reported_by_the_next_turn);
    algal_host host;
    (void)agent_host(&host, self, &reported_by_the_next_turn);
    return host;
}

const algal_executor *session_executor(agent_session *session)
{
    open_session *open = session_of(session);
    algal_host host = usable_host(open->agent);
    return chosen_executor(open, &host);
}

static algal_status write_unless_read_only(algal_answer *out, void *context, const algal_json *inputs,
                                           const algal_call *call, algal_error *err)
{
    const algal_tool *tool = context;
    agent_turn *turn = turn_of(call);
    if (!turn || session_mode_verdict(turn->session, STR("other")) != VERDICT_REFUSE)
        return tool->call(out, tool->context, inputs, call, err);
    out->completion = ALGAL_NOT_RUN;
    return FAIL(err, ALGAL_CAPABILITY_DENIED, "the session is in read-only mode");
}

/* The host's own tools were admitted by the person, and do not ask; but "read only" must mean what it says. */
static algal_tool heeding_the_mode(algal_arena *arena, const algal_tool *tool)
{
    algal_tool guarded = *tool;
    if (tool->signature.writes && !tool->repeatable) {
        guarded.call = write_unless_read_only;
        guarded.context = arena_copy(arena, tool, sizeof *tool);
    }
    return guarded;
}

algal_status session_host(algal_host *out, algal_arena *arena, open_session *session, algal_error *err)
{
    algal_status status = agent_host(out, session->agent, err);
    const algal_executor *chosen = chosen_executor(session, out);
    const algal_executor *first = host_conversant(out);

    /* The chosen executor changes places with the default one, so that the order of the others stands. */
    LIST(algal_executor) executors = {};
    PUSH(arena, &executors, algal_executor_person());
    for (size_t i = 0; i < out->executor_count; i++) {
        const algal_executor *executor = &out->executors[i];
        PUSH(arena, &executors, *(executor == first ? chosen : executor == chosen ? first : executor));
    }
    LIST(algal_tool) tools = {};
    EACH (extension, session->agent->setup->extensions) {
        for (size_t i = 0; i < extension->tool_count; i++)
            PUSH(arena, &tools, extension->tools[i]);
    }
    for (size_t i = 0; i < out->tool_count; i++)
        PUSH(arena, &tools, heeding_the_mode(arena, &out->tools[i]));

    out->executors = executors.items;
    out->executor_count = executors.count;
    out->tools = tools.items;
    out->tool_count = tools.count;
    return status;
}

/* ---- What the editor is shown ---- */

static size_t find_mode(algal_str id)
{
    size_t index = 0;
    while (index < COUNT_OF(modes) && !str_is(id, modes[index].id))
        index++;
    return index;
}

static session_mode current_mode(open_session *session)
{
    SCOPED_ARENA(scratch);
    size_t index = find_mode(json_str(session_note(&scratch, &session->view, "mode")));
    return index < COUNT_OF(modes) ? (session_mode)index : MODE_ASK;
}

mode_verdict session_mode_verdict(agent_session *session, algal_str kind)
{
    session_mode mode = current_mode(session_of(session));
    bool only_looks = str_is(kind, "read") || str_is(kind, "search") || str_is(kind, "think");
    if (mode == MODE_ALLOW_ALL || (mode == MODE_ACCEPT_EDITS && str_is(kind, "edit")))
        return VERDICT_ALLOW;
    return mode == MODE_READ_ONLY && !only_looks ? VERDICT_REFUSE : VERDICT_ASK;
}

/* Modes and options differ only in what they call the id. */
static const algal_json *mode_list(algal_arena *arena, algal_str id_key)
{
    json_items list = {};
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        PUSH(arena, &list,
             JSON_OBJECT(arena, MEMBER_AT(id_key, modes[i].id), MEMBER("name", modes[i].name),
                         MEMBER("description", modes[i].description)));
    return json_array_of(arena, list);
}

static const algal_json *executor_option(algal_arena *arena, const algal_host *host, const algal_executor *chosen)
{
    json_items choices = {};
    for (size_t i = 0; i < host->executor_count; i++) {
        algal_str name = host->executors[i].name;
        if (can_converse(&host->executors[i]))
            PUSH(arena, &choices, JSON_OBJECT(arena, MEMBER("value", name), MEMBER("name", name)));
    }
    return JSON_OBJECT(arena, MEMBER("id", "executor"), MEMBER("name", "Executor"), MEMBER("category", "model"),
                       MEMBER("description", "The model or coding agent that answers"), MEMBER("type", "select"),
                       MEMBER("currentValue", chosen->name), MEMBER("options", json_array_of(arena, choices)));
}

static const algal_json *config_options(algal_arena *arena, open_session *session)
{
    json_items options = {};
    algal_host host = usable_host(session->agent);
    const algal_executor *chosen = chosen_executor(session, &host);
    if (chosen)
        PUSH(arena, &options, executor_option(arena, &host, chosen));
    PUSH(arena, &options,
         JSON_OBJECT(arena, MEMBER("id", "mode"), MEMBER("name", "Permissions"), MEMBER("category", "mode"),
                     MEMBER("type", "select"), MEMBER("currentValue", modes[current_mode(session)].id),
                     MEMBER("options", mode_list(arena, STR("value")))));

    const algal_json *offered = session_offered(arena, session, &session->offered_options);
    EACH_ITEM (option, offered) {
        algal_str type = json_str(JSON_GET(*option, "type"));
        algal_str id = STR_JOIN(arena, str_of(OFFERED_PREFIX), json_str(JSON_GET(*option, "id")));
        if (str_is(type, "select") ||
            (str_is(type, "boolean") && session_can(&session->view, "session.configOptions.boolean")))
            PUSH(arena, &options, JSON_WITH(arena, *option, MEMBER("id", id)));
    }
    return json_array_of(arena, options);
}

const algal_json *session_settings(algal_arena *arena, open_session *session)
{
    const algal_json *state = JSON_OBJECT(arena, MEMBER("currentModeId", modes[current_mode(session)].id),
                                          MEMBER("availableModes", mode_list(arena, STR("id"))));
    return JSON_OBJECT(arena, MEMBER("modes", state), MEMBER("configOptions", config_options(arena, session)));
}

void session_announce_options(open_session *session)
{
    SCOPED_ARENA(scratch);
    SCOPED_LOCK(&session->announcing);
    const algal_json *options = config_options(&scratch, session);
    algal_digest digest = algal_json_digest(options);
    if (session->known_to_editor && !digest_equal(digest, session->options_sent))
        transcript_show(&session->transcript, JSON_OBJECT(&scratch, MEMBER("sessionUpdate", "config_option_update"),
                                                          MEMBER("configOptions", options)));
    session->options_sent = digest;
}

/* ---- Changes ---- */

static algal_status set_mode(open_session *session, const algal_json *id, algal_error *err)
{
    if (find_mode(json_str(id)) == COUNT_OF(modes))
        return FAIL(err, ALGAL_PARSE_FAILED, "the mode must be ask, accept-edits, read-only or allow-all");
    TRY(session_set_note(&session->view, "mode", id, err));
    SCOPED_ARENA(scratch);
    transcript_show(&session->transcript,
                    JSON_OBJECT(&scratch, MEMBER("sessionUpdate", "current_mode_update"), MEMBER("currentModeId", id)));
    return ALGAL_OK;
}

static algal_status set_executor(open_session *session, const algal_json *name, algal_error *err)
{
    algal_host host = usable_host(session->agent);
    const algal_executor *found = find_executor(&host, json_str(name));
    if (!found || !json_is_str(name, found->name))
        return FAIL(err, ALGAL_PARSE_FAILED, "the host has no such executor");
    if (found == chosen_executor(session, &host))
        return ALGAL_OK;
    TRY(session_set_note(&session->view, "executor", name, err));
    session_offer_commands(&session->view, nullptr);
    session_offer_options(&session->view, nullptr);
    session_introduce(session);
    return ALGAL_OK;
}

static algal_status set_option(open_session *session, algal_str id, const algal_json *value, algal_error *err)
{
    if (str_is(id, "mode"))
        return set_mode(session, value, err);
    if (str_is(id, "executor"))
        return set_executor(session, value, err);
    if (value && str_strip_prefix(&id, str_of(OFFERED_PREFIX))) {
        EACH (extension, session->agent->setup->extensions) {
            if (extension->set_option)
                return extension->set_option(extension->context, &session->view, id, value, err);
        }
    }
    return FAIL(err, ALGAL_PARSE_FAILED, "configId is not one of configOptions");
}

void method_set_mode(void *context, rpc_message *request)
{
    SCOPED_SESSION session = session_required(context, request);
    SCOPED_ERROR(err);
    if (!session)
        return;
    if (set_mode(session, JSON_GET(request->params, "modeId"), &err) != ALGAL_OK) {
        refuse_with_error(request, &err);
        return;
    }
    session_announce_options(session);
    rpc_reply(request, nullptr);
}

void method_set_option(void *context, rpc_message *request)
{
    SCOPED_SESSION session = session_required(context, request);
    SCOPED_ERROR(err);
    if (!session)
        return;
    algal_str id = json_str(JSON_GET(request->params, "configId"));
    if (set_option(session, id, JSON_GET(request->params, "value"), &err) != ALGAL_OK) {
        refuse_with_error(request, &err);
        return;
    }
    SCOPED_LOCK(&session->announcing);
    const algal_json *options = config_options(&request->arena, session);
    session->options_sent = algal_json_digest(options);
    rpc_reply(request, JSON_OBJECT(&request->arena, MEMBER("configOptions", options)));
}
