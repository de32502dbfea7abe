#include "cli/agents.h"

#include "acp/client/policy.h"
#include "adapters/agents/presets.h"
#include "kernel/os/file.h"

static algal_status add_workspace(flag_entry *flag, cli *app, algal_error *err)
{
    const char *folder = cli_value(app, "workspace");
    if (!folder)
        return ALGAL_OK;
    if (!file_is_folder(folder))
        return FAIL(err, ALGAL_PARSE_FAILED, "--workspace: there is no folder %s", folder);
    TRY(path_resolve(&folder, app->arena, folder, err));
    flag->entry = JSON_WITH(app->arena, flag->entry, MEMBER("cwd", folder));
    return ALGAL_OK;
}

static algal_status refuse_kind(algal_arena *arena, algal_str name, algal_error *err)
{
    str_list names = {};
    for (const char *const *known = tool_kind_names; *known; known++)
        PUSH(arena, &names, str_of(*known));
    algal_error_set(err, ALGAL_PARSE_FAILED, "--allow: there is no tool kind \"%.*s\"", STR_ARG(name));
    error_hint(err, "the kinds are %s", str_join(arena, names.items, names.count, STR(", ")).ptr);
    return err->code;
}

/* The kinds are listed in one order, so that the same flags in another give the same configuration. */
static algal_status add_allowed(flag_entry *flag, cli *app, algal_error *err)
{
    tool_kinds allowed = 0;
    str_list values = cli_values(app, "allow");
    EACH (value, values) {
        for (algal_str name, rest = *value; str_split(&name, &rest, STR(","));) {
            tool_kind kind = tool_kind_named(name);
            if (!str_is(name, tool_kind_names[kind]))
                return refuse_kind(app->arena, name, err);
            allowed |= KIND_BIT(kind);
        }
    }
    json_items names = {};
    for (tool_kind kind = 0; kind <= TOOL_KIND_OTHER; kind++)
        if (allowed & KIND_BIT(kind))
            PUSH(app->arena, &names, JSON(app->arena, tool_kind_names[kind]));
    flag->entry = JSON_WITH(app->arena, flag->entry, MEMBER_IF(allowed, "allow", json_array_of(app->arena, names)));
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
    if (!preset->is_xcb)
        TRY(add_allowed(out, app, err));
    return add_workspace(out, app, err);
}

algal_status cli_agent_cmd_entry(flag_entry *out, cli *app, const char *value, algal_error *err)
{
    algal_arena *arena = app->arena;
    if (str_trim(str_of(value)).len == 0)
        return FAIL(err, ALGAL_PARSE_FAILED, "--agent-cmd needs the command that starts an ACP agent");
    const algal_json *argv = JSON_ARRAY(arena, JSON(arena, "sh"), JSON(arena, "-c"), JSON(arena, value));
    *out = (flag_entry){JSON_OBJECT(arena, MEMBER("kind", "acp"), MEMBER("argv", argv)), .name = STR("agent")};
    TRY(add_allowed(out, app, err));
    return add_workspace(out, app, err);
}
