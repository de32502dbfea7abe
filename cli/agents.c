#include "cli/agents.h"

#include "adapters/agents/coding.h"
#include "adapters/agents/presets.h"
#include "kernel/os/file.h"

static algal_status refuse_kind(algal_arena *arena, algal_str name, algal_error *err)
{
    str_list names = {};
    for (const char *const *known = tool_kind_names; *known; known++)
        PUSH(arena, &names, str_of(*known));
    algal_error_set(err, ALGAL_PARSE_FAILED, "--allow: there is no tool kind \"%.*s\"", STR_ARG(name));
    error_hint(err, "the kinds are %s", str_join(arena, names.items, names.count, STR(", ")).ptr);
    return err->code;
}

static algal_status read_allowed(tool_kinds *out, cli *app, algal_error *err)
{
    *out = 0;
    str_list values = cli_values(app, "allow");
    EACH (value, values) {
        for (algal_str name, rest = *value; str_split(&name, &rest, STR(","));) {
            tool_kind kind = tool_kind_named(name);
            if (!str_is(name, tool_kind_names[kind]))
                return refuse_kind(app->arena, name, err);
            *out |= KIND_BIT(kind);
        }
    }
    return ALGAL_OK;
}

/* In one order, so that the same flags in another give the same configuration. */
static const algal_json *list_kinds(algal_arena *arena, tool_kinds kinds)
{
    json_items names = {};
    for (tool_kind kind = 0; kind <= TOOL_KIND_OTHER; kind++)
        if (kinds & KIND_BIT(kind))
            PUSH(arena, &names, JSON(arena, tool_kind_names[kind]));
    return json_array_of(arena, names);
}

algal_status cli_adjust_agents(host_entry_list *entries, cli *app, algal_error *err)
{
    tool_kinds allowed;
    TRY(read_allowed(&allowed, app, err));
    const char *folder = cli_value(app, "workspace");
    if (!folder && !allowed)
        return ALGAL_OK;
    if (folder && !file_is_folder(folder))
        return FAIL(err, ALGAL_PARSE_FAILED, "--workspace: there is no folder %s", folder);
    if (folder)
        TRY(path_resolve(&folder, app->arena, folder, err));

    host_entry_list adjusted = {};
    EACH (entry, *entries) {
        if (!executor_is_coding_agent(&entry->executor))
            continue;
        const algal_json *kinds = list_kinds(app->arena, allowed | coding_agent_allowed(&entry->executor));
        const algal_json *configuration = JSON_WITH(app->arena, entry->configuration, MEMBER("cwd", folder),
                                                    MEMBER_IF(allowed && entry->kind == &acp_kind, "allow", kinds));
        TRY(host_entry_add(&adjusted, app->arena, app->home, entry->executor.name, configuration, err));
        *entry = adjusted.items[adjusted.count - 1];
    }
    if (adjusted.count == 0)
        return FAIL_HINT(err, ALGAL_PARSE_FAILED, "name one with --agent or --agent-cmd",
                         "--%s is for a coding agent, and the host has none", folder ? "workspace" : "allow");
    return ALGAL_OK;
}

algal_status cli_agent_entry(flag_entry *out, cli *app, const char *value, algal_error *err)
{
    const coding_preset *preset = coding_preset_named(str_of(value));
    if (!preset) {
        buffer names = {.arena = app->arena};
        for (preset = coding_presets; preset->title; preset++)
            buffer_printf(&names, "%s, ", preset->program.name);
        algal_error_set(err, ALGAL_PARSE_FAILED, "--agent: there is no agent \"%s\"", value);
        error_hint(err, "use %sor --agent-cmd for any other that speaks ACP", buffer_str(&names).ptr);
        return err->code;
    }
    *out = (flag_entry){coding_preset_entry(app->arena, preset, nullptr), .name = str_of(preset->program.name)};
    return ALGAL_OK;
}

algal_status cli_agent_cmd_entry(flag_entry *out, cli *app, const char *value, algal_error *err)
{
    algal_arena *arena = app->arena;
    if (str_trim(str_of(value)).len == 0)
        return FAIL(err, ALGAL_PARSE_FAILED, "--agent-cmd needs the command that starts an ACP agent");
    const algal_json *argv = JSON_ARRAY(arena, JSON(arena, "sh"), JSON(arena, "-c"), JSON(arena, value));
    *out = (flag_entry){JSON_OBJECT(arena, MEMBER("kind", "acp"), MEMBER("argv", argv)), .name = STR("agent")};
    return ALGAL_OK;
}
