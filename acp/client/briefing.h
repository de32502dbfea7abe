/* What a coding agent is sent for a turn of an editor session. */
#pragma once

#include "acp/agent/extension.h"
#include "acp/client/delegate.h"

/*
 * The prompt's blocks, verbatim where the agent can take them; any other becomes text, and the person is told of what
 * is lost. Messages from `missed_from` on, which the agent was not there for, go ahead of them. `agent` may be nullptr,
 * for one that takes only text.
 */
const algal_json *briefing_blocks(algal_arena *arena, const agent_turn *turn, const delegate *agent,
                                  size_t missed_from);
/* The same, with the whole conversation missed, as one text. */
algal_str briefing_text(algal_arena *arena, const agent_turn *turn);

/* Whether a message of the session is the person's, and no command. */
bool briefing_is_plain_prompt(const algal_json *message);
