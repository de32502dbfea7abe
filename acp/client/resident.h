/*
 * The delegate of an editor session. It lives between turns and keeps its own context; when it or we have died, its
 * session is restored, with the options that the person had chosen.
 */
#pragma once

#include "acp/agent/extension.h"
#include "acp/client/delegate.h"

typedef struct resident_choice {
    const delegate_program *program; /* it must outlive the session; nullptr for no delegate */
    tool_kinds allow;
} resident_choice;

/* Starts the chosen one ahead of the first prompt, so that the editor can show its commands and options. */
void resident_prepare(agent_session *session, resident_choice (*choose)(agent_session *session));

/* Gives it the turn's prompt, and fails as delegate_prompt does. A cancel returns at once, and is seen through after.
 */
[[nodiscard]] algal_status resident_prompt(delegate_turn *out, const agent_turn *turn, resident_choice choice,
                                           const algal_call *call, algal_error *err);

[[nodiscard]] algal_status resident_set_option(agent_session *session, algal_str id, const algal_json *value,
                                               algal_error *err);
