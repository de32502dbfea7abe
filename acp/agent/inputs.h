/* An organism's arguments, from what follows its command: plain text, `a=1 b="two words"` or a JSON object. */
#pragma once

#include "acp/agent/prompt.h"

/* What to type after the command, or the absent view when it takes nothing. */
algal_str inputs_hint(algal_arena *arena, const algal_manifest *manifest);

/* Gives `{cell:{port:value}}`. Inputs that are missing are asked for, if the editor can show a form. */
[[nodiscard]] algal_status inputs_read(const algal_json **out, agent_turn *turn, const algal_manifest *manifest,
                                       const prompt *given, algal_error *err);
