#include "acp/client/policy.h"

#include "acp/agent/tools/paths.h"

const char *const tool_kind_names[] = {
#define TOOL_KIND(constant, name) name,
    TOOL_KINDS(TOOL_KIND)
#undef TOOL_KIND
        nullptr,
};

tool_kind tool_kind_named(algal_str name)
{
    tool_kind kind = 0;
    while (kind < TOOL_KIND_OTHER && !str_is(name, tool_kind_names[kind]))
        kind++;
    return kind;
}

/* An edit to a hook or to Git's settings is a command that runs later. */
static bool is_within_git_folder(const char *path)
{
    for (algal_str part, rest = str_of(path); str_split(&part, &rest, STR("/"));)
        if (str_is(part, ".git"))
            return true;
    return false;
}

bool policy_stays_inside(const char *workspace, tool_kind kind, str_list paths)
{
    bool edits = kind == TOOL_KIND_EDIT || kind == TOOL_KIND_DELETE || kind == TOOL_KIND_MOVE;
    if ((!edits && kind != TOOL_KIND_READ && kind != TOOL_KIND_SEARCH) || paths.count == 0)
        return false;
    SCOPED_ARENA(scratch);
    SCOPED_ERROR(outside);
    str_list folders = {};
    PUSH(&scratch, &folders, str_of(workspace));
    EACH (path, paths) {
        confined_path found;
        if (path_confine(&found, &scratch, folders, *path, &outside) != ALGAL_OK ||
            (edits && is_within_git_folder(found.inner)))
            return false;
    }
    return true;
}

mode_verdict policy_mode_verdict(agent_session *session, tool_kind kind, str_list paths)
{
    mode_verdict verdict = session_mode_verdict(session, str_of(tool_kind_names[kind]));
    if (verdict != VERDICT_ALLOW || session_mode_verdict(session, STR("other")) == VERDICT_ALLOW)
        return verdict;
    SCOPED_ARENA(scratch);
    SCOPED_ERROR(outside);
    EACH (path, paths) {
        confined_path found;
        if (path_in_session(&found, &scratch, session, *path, &outside) != ALGAL_OK || path_is_dotfile(&found))
            return VERDICT_ASK;
    }
    return paths.count > 0 ? VERDICT_ALLOW : VERDICT_ASK;
}

static const algal_json *option_of_kind(const algal_json *options, const char *kind)
{
    EACH_ITEM (option, options)
        if (json_is_str(JSON_GET(*option, "kind"), str_of(kind)))
            return *option;
    return nullptr;
}

const algal_json *policy_answer(algal_arena *arena, const algal_json *options, bool allow)
{
    const algal_json *option = allow ? option_of_kind(options, "allow_once") : nullptr;
    return policy_outcome(arena, option ? option : option_of_kind(options, "reject_once"));
}

const algal_json *policy_outcome(algal_arena *arena, const algal_json *option)
{
    const algal_json *id = JSON_GET(option, "optionId");
    const algal_json *outcome =
        JSON_OBJECT(arena, MEMBER("outcome", id ? "selected" : "cancelled"), MEMBER("optionId", id));
    return JSON_OBJECT(arena, MEMBER("outcome", outcome));
}

bool policy_outcome_allows(const algal_json *options, const algal_json *result)
{
    algal_str chosen = json_str(JSON_GET(JSON_GET(result, "outcome"), "optionId"));
    EACH_ITEM (option, options)
        if (chosen.ptr && json_is_str(JSON_GET(*option, "optionId"), chosen))
            return str_starts_with(json_str(JSON_GET(*option, "kind")), STR("allow"));
    return false;
}
