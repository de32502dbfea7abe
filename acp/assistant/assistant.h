/*
 * The built-in `assistant` organism, which answers every prompt that is no command. One run holds 16 model calls and
 * 256 KiB of context, and a person should meet neither limit, so a turn is a chain of runs: each starts from a fresh
 * window of the conversation, which by then holds all that the runs before it did.
 */
#pragma once

#include "acp/agent/tools/tools.h"

/* The assistant and its tools. */
[[nodiscard]] algal_status assistant_extension(agent_extension *out, algal_arena *arena, tools_setup setup,
                                               algal_error *err);
