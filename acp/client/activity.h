/*
 * What a delegate has said and done in one turn, gathered from its updates. A stop reason alone proves nothing, and a
 * permission request may say little more than an id, so both are judged against this.
 */
#pragma once

#include "acp/client/policy.h"
#include "kernel/base/table.h"

constexpr size_t ACTIVITY_TEXT_BYTES = 262'144;

typedef struct delegate_call {
    algal_str id;
    algal_str title;
    tool_kind kind;
    str_list paths;   /* every file that it has named */
    algal_str change; /* the lines that its diffs remove and add, for a person; absent if it has shown none */
    bool open;        /* announced, and not yet completed or failed */
    bool refused;
} delegate_call;

typedef struct activity {
    algal_arena arena; /* a zeroed activity is empty and ready; freeing this releases it */
    buffer text;       /* its end, at least */
    size_t last_message_len;
    bool interrupted; /* a tool call has come since the last text */
    bool failed;      /* the agent has marked the turn as a failure, whatever its stop reason will be */
    LIST(delegate_call *) calls;
    table calls_by_id;
} activity;

void activity_add(activity *turn, const algal_json *update);
/* Merges in the fields of a tool call, and gives all that is known of it. */
delegate_call *activity_call(activity *turn, const algal_json *fields);

/* All that was said, and the part of it after the last tool call. Both are cut to ACTIVITY_TEXT_BYTES. */
algal_str activity_text(const activity *turn);
algal_str activity_last_message(const activity *turn);

/* Whether the call may have changed something, with nothing to say how it ended. */
bool delegate_call_is_unsettled(const delegate_call *call);
