/* What the assistant is told beside its prompt: where it works, and what the project's AGENTS.md files ask of it. */
#pragma once

#include "acp/agent/extension.h"

/* `servers` names the MCP servers, and `hidden` is how many messages come before the window. */
algal_str instructions_for(algal_arena *arena, const agent_session *session, str_list servers, size_t hidden);
