/* What the two kinds of coding agent have in common, behind coding.h. */
#pragma once

#include "acp/client/delegate.h"
#include "adapters/agents/coding.h"
#include "adapters/agents/xcb.h"

typedef struct coding_agent coding_agent;

typedef algal_status coding_worker(coding_report *out, const coding_agent *agent, const coding_task *task,
                                   const algal_call *call, algal_error *err);

/* An executor's context. */
struct coding_agent {
    delegate_program program; /* xcb has only a name here */
    xcb_choice xcb;
    const char *cwd; /* the workspace of its cells; nullptr for the editor session's folder, or else ours */
    tool_kinds allow;
    bool answers_only;
    const char *home; /* $ALGAL_HOME */
    coding_worker *work;
};

void coding_executor_init(algal_executor *out, coding_agent *agent);

/* Where an agent that is not to act is started: agents read their folder, and obey what is in it, without asking. */
[[nodiscard]] algal_status coding_empty_folder(const char **out, algal_arena *arena, const coding_agent *agent,
                                               algal_error *err);

/* `text` as a cell's output. Work that is done must not fail for a long report, so that loses its start instead. */
const algal_json *coding_text_output(algal_str text, const algal_call *call);
