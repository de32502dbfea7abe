/*
 * Coding agents as executors: any agent that speaks ACP, and xcb. Their effects are writes, never retried or cached.
 * Beside `execute`, each can be given a task in a workspace of the caller's choice.
 */
#pragma once

#include "acp/agent/extension.h"
#include "acp/client/policy.h"
#include "adapters/host/entry.h"

extern const executor_kind acp_kind;
extern const executor_kind xcb_kind;

/* Whether the executor is a coding agent, which coding_work takes. */
bool executor_is_coding_agent(const algal_executor *executor);
/* What its entry allows without asking, as `--allow` does. xcb asks us nothing, so it has every kind. */
tool_kinds coding_agent_allowed(const algal_executor *executor);

typedef enum coding_oversight : uint8_t {
    CODING_ASK,        /* requests go to the host's observer, and with nobody there as for CODING_UNATTENDED */
    CODING_UNATTENDED, /* reads and edits inside the workspace are allowed, and all else is refused */
    CODING_REFUSE,     /* everything is refused */
} coding_oversight;

typedef struct coding_task {
    algal_str prompt;
    const char *workspace; /* absolute */
    coding_oversight oversight;
    tool_kinds allow; /* beside coding_agent_allowed */
} coding_task;

/* It is filled in however the work ends, and lives in the call's arena. */
typedef struct coding_report {
    algal_completion completion;
    bool answered;          /* the agent itself ended its turn, if perhaps with an error or with calls left open */
    algal_str text;         /* what it said; the end of it, when that is over 256 KiB */
    algal_str last_message; /* the part of `text` after its last tool call */
    const algal_json *usage;
    tool_kinds refused;
    str_list refusals; /* the titles of the first few refused calls */
} coding_report;

/*
 * Has a fresh agent do one task. Its text and tool calls go to the host's observer, and `call->timeout_ms` limits it,
 * not counting time spent waiting for the person. However it ends, none of its processes is left.
 *
 * ALGAL_OK means only that the agent says that it has finished. On failure the hint has the remedy and the end of its
 * standard error, and `completion` tells what is known:
 *   ALGAL_NOT_RUN  it could not be started or is not signed in (EFFECT_UNBOUND), or a cancel came first
 *   ALGAL_DONE     it reported an error, gave up, or was stopped by a cancel
 *   ALGAL_UNKNOWN  it died, ran out of time (BUDGET_EXHAUSTED), or ended its turn with a tool call unfinished
 */
[[nodiscard]] algal_status coding_work(coding_report *out, const algal_executor *executor, const coding_task *task,
                                       const algal_call *call, algal_error *err);

/* Such as "pass --allow execute to let it"; the absent view when nothing was refused. */
algal_str coding_refusal_advice(algal_arena *arena, const coding_report *report);

/* For editor sessions: answers plain prompts when the chosen executor is a coding agent. */
agent_extension coding_agent_extension(void);
