/*
 * What a coding agent may do when nobody is there to ask. This is policy, not a sandbox: it answers the requests that
 * the agent chooses to make.
 */
#pragma once

#include "acp/agent/extension.h"

/* ACP's tool kinds. */
#define TOOL_KINDS(X)                                                                                                  \
    X(READ, "read")                                                                                                    \
    X(EDIT, "edit")                                                                                                    \
    X(DELETE, "delete")                                                                                                \
    X(MOVE, "move")                                                                                                    \
    X(SEARCH, "search")                                                                                                \
    X(EXECUTE, "execute")                                                                                              \
    X(THINK, "think")                                                                                                  \
    X(FETCH, "fetch")                                                                                                  \
    X(SWITCH_MODE, "switch_mode")                                                                                      \
    X(OTHER, "other")

typedef enum tool_kind : uint8_t {
#define TOOL_KIND(constant, name) TOOL_KIND_##constant,
    TOOL_KINDS(TOOL_KIND)
#undef TOOL_KIND
} tool_kind;

/* A set of kinds, such as `KIND_BIT(TOOL_KIND_EXECUTE)`. */
typedef unsigned tool_kinds;
#define KIND_BIT(kind) (1U << (kind))

/* By kind. It ends with nullptr. */
extern const char *const tool_kind_names[];

/* What ACP does not name is TOOL_KIND_OTHER. */
tool_kind tool_kind_named(algal_str name);

/*
 * Whether a tool call only reads or edits files inside `workspace`, once symbolic links are resolved. One that
 * names no file, or that edits within `.git`, is not such a call.
 */
bool policy_stays_inside(const char *workspace, tool_kind kind, str_list paths);

/* What an editor session's mode says of a tool call. "Accept edits" covers the same files as for our own tools. */
mode_verdict policy_mode_verdict(agent_session *session, tool_kind kind, str_list paths);

/*
 * The result of a `session/request_permission` that allows or refuses this one call. Agents name and order their
 * options as they like, so the choice goes by kind; a standing permission is never given on a person's behalf.
 */
const algal_json *policy_answer(algal_arena *arena, const algal_json *options, bool allow);
/* The result that picks `option`, or that withdraws the question when `option` is nullptr. */
const algal_json *policy_outcome(algal_arena *arena, const algal_json *option);
/* Whether a result picks one of the options that allow. */
bool policy_outcome_allows(const algal_json *options, const algal_json *result);
