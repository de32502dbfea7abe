/*
 * Passes what a delegate sends on to the editor, under the editor's session id, and the editor's answers back. Nothing
 * is reworded, so whatever the two have in common works as if they were connected directly.
 */
#pragma once

#include "acp/agent/extension.h"
#include "acp/client/delegate.h"

typedef struct relay relay;

/* `allow` is what needs no asking. The relay must be made before its delegate, so that it is released after it. */
relay *relay_new(algal_arena *arena, agent_session *session, tool_kinds allow);
delegate_listener relay_listener(relay *self);
/* The editor's capabilities that can be passed through. */
const algal_json *relay_capabilities(algal_arena *arena, const agent_session *session);

void relay_begin_turn(relay *self);
/* Withdraws open questions, kills the turn's terminals, and lets nothing be shown or changed until the next turn. */
void relay_cancel_turn(relay *self);
/* Gives up every request and terminal. The delegate's connection cannot close before this. */
void relay_end(relay *self);
