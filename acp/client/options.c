/*
 * A delegate's modes, models and other settings, as one list of config options. An agent may instead offer its modes
 * or its models in a form of their own; each such list is shown as one more option.
 */
#include "acp/client/internal.h"

typedef struct separate_list {
    const char *category; /* also the id of the option that stands for it */
    const char *title;
    const char *member; /* of the result that opens a session */
    const char *choices;
    const char *choice_id;
    const char *current;
    const char *method;
    const char *parameter;
} separate_list;

static const separate_list separate_lists[] = {
    {"mode", "Mode", "modes", "availableModes", "id", "currentModeId", "session/set_mode", "modeId"},
    {"model", "Model", "models", "availableModels", "modelId", "currentModelId", "session/set_model", "modelId"},
};

/* Marks the options that we made, with their place in the table above. */
#define LIST_MARK "algalList"

static const algal_json *find_option(const algal_json *options, const char *member, algal_str value)
{
    EACH_ITEM (option, options)
        if (json_is_str(algal_json_get(*option, str_of(member)), value))
            return *option;
    return nullptr;
}

static const separate_list *list_behind(const algal_json *option)
{
    uint64_t index;
    bool is_ours = json_to_count(&index, JSON_GET(JSON_GET(option, "_meta"), LIST_MARK));
    return is_ours && index < COUNT_OF(separate_lists) ? &separate_lists[index] : nullptr;
}

static const algal_json *option_from_list(algal_arena *arena, size_t index, const algal_json *state)
{
    const separate_list *list = &separate_lists[index];
    json_items choices = {};
    EACH_ITEM (choice, algal_json_get(state, str_of(list->choices)))
        PUSH(arena, &choices,
             JSON_OBJECT(arena, MEMBER("value", algal_json_get(*choice, str_of(list->choice_id))),
                         MEMBER("name", JSON_GET(*choice, "name")),
                         MEMBER("description", JSON_GET(*choice, "description"))));
    if (choices.count == 0)
        return nullptr;
    return JSON_OBJECT(arena, MEMBER("id", list->category), MEMBER("category", list->category),
                       MEMBER("name", list->title), MEMBER("type", "select"),
                       MEMBER("currentValue", algal_json_get(state, str_of(list->current))),
                       MEMBER("options", json_array_of(arena, choices)),
                       MEMBER("_meta", JSON_OBJECT(arena, MEMBER(LIST_MARK, index))));
}

/* `options` may share parts with the ones that it replaces. */
static void keep(delegate *agent, const algal_json *options)
{
    algal_arena fresh = {};
    agent->options = json_copy(&fresh, options);
    algal_arena_free(&agent->options_arena);
    agent->options_arena = fresh;
}

/* Takes the agent's own list, and keeps those of ours whose place it does not fill. */
static void replace(delegate *agent, const algal_json *own)
{
    SCOPED_ARENA(scratch);
    json_items all = {};
    EACH_ITEM (option, agent->options) {
        const separate_list *list = list_behind(*option);
        if (list && !find_option(own, "category", str_of(list->category)) &&
            !find_option(own, "id", str_of(list->category)))
            PUSH(&scratch, &all, *option);
    }
    EACH_ITEM (option, own)
        PUSH(&scratch, &all, *option);
    keep(agent, json_array_of(&scratch, all));
}

static void set_current(delegate *agent, const algal_json *changed, const algal_json *value)
{
    SCOPED_ARENA(scratch);
    json_items all = {};
    EACH_ITEM (option, agent->options)
        PUSH(&scratch, &all,
             *option == changed ? JSON_WITH(&scratch, changed, MEMBER("currentValue", value)) : *option);
    keep(agent, json_array_of(&scratch, all));
}

void delegate_options_begin(delegate *agent, const algal_json *result)
{
    SCOPED_ARENA(scratch);
    json_items made = {};
    for (size_t i = 0; i < COUNT_OF(separate_lists); i++) {
        const algal_json *option =
            option_from_list(&scratch, i, algal_json_get(result, str_of(separate_lists[i].member)));
        if (option)
            PUSH(&scratch, &made, option);
    }
    SCOPED_LOCK(&agent->lock);
    /* An update can be read before this thread has seen the result that it followed. */
    const algal_json *own = agent->options ? json_copy(&scratch, agent->options) : JSON_GET(result, "configOptions");
    keep(agent, json_array_of(&scratch, made));
    replace(agent, own);
}

void delegate_options_follow(delegate *agent, const algal_json *update)
{
    algal_str kind = json_str(JSON_GET(update, "sessionUpdate"));
    if (str_is(kind, "config_option_update"))
        replace(agent, JSON_GET(update, "configOptions"));
    else if (agent->options && str_is(kind, "current_mode_update"))
        set_current(agent, find_option(agent->options, "category", STR("mode")), JSON_GET(update, "currentModeId"));
}

const algal_json *delegate_options(algal_arena *arena, delegate *agent)
{
    SCOPED_LOCK(&agent->lock);
    return agent->options ? json_copy(arena, agent->options) : json_empty_array();
}

algal_status delegate_set_option(delegate *agent, algal_str id, const algal_json *value, const algal_cancel *cancel,
                                 algal_error *err)
{
    SCOPED_ARENA(scratch);
    const separate_list *list = list_behind(find_option(delegate_options(&scratch, agent), "id", id));
    const algal_json *params = list ? JSON_OBJECT(&scratch, MEMBER_AT(str_of(list->parameter), value))
                                    : JSON_OBJECT(&scratch, MEMBER("configId", id), MEMBER("value", value),
                                                  MEMBER_IF(json_is(value, ALGAL_JSON_BOOL), "type", "boolean"));
    rpc_response response;
    if (rpc_call(&response, &scratch, agent->peer, list ? list->method : "session/set_config_option",
                 JSON_WITH(&scratch, params, MEMBER("sessionId", agent->session_id)), cancel,
                 os_deadline_in(DELEGATE_PATIENCE_MS), err) != ALGAL_OK)
        return delegate_explain(agent, &response, str_format(&scratch, "while setting its %.*s", STR_ARG(id)).ptr, err);

    SCOPED_LOCK(&agent->lock);
    const algal_json *own = JSON_GET(response.result, "configOptions");
    if (own)
        replace(agent, own);
    if (list || !own)
        set_current(agent, find_option(agent->options, "id", id), value);
    return ALGAL_OK;
}

algal_status delegate_enter_asking_mode(delegate *agent, const algal_cancel *cancel, algal_error *err)
{
    SCOPED_ARENA(scratch);
    const delegate_program *program = agent->setup.program;
    const algal_json *mode = find_option(delegate_options(&scratch, agent), "category", STR("mode"));
    algal_str asking = str_of(program->asking_mode);
    if (!mode || !asking.ptr || json_is_str(JSON_GET(mode, "currentValue"), asking))
        return ALGAL_OK;
    if (find_option(JSON_GET(mode, "options"), "value", asking))
        return delegate_set_option(agent, json_str(JSON_GET(mode, "id")), JSON(&scratch, asking), cancel, err);
    delegate_notice(agent, "%s no longer has the mode \"%s\", and so may act without asking.", program->name,
                    program->asking_mode);
    return ALGAL_OK;
}
