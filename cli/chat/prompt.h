/* Turns a typed line into the content blocks of a prompt. A word such as `@src/main.c` mentions that file of `folder`.
 */
#pragma once

#include "kernel/json/json.h"

const algal_json *chat_prompt_blocks(algal_arena *arena, const char *folder, algal_str text);
