/* Editors render what the agent says as Markdown, so text from anywhere else has to be kept from acting as markup. */
#pragma once

#include "kernel/json/json.h"

/* `text` as a code block that nothing within it can close. */
algal_str markdown_block(algal_arena *arena, const char *language, algal_str text);
/* The same within a line. */
algal_str markdown_code(algal_arena *arena, algal_str text);
/* A value as a code block, cut with a remark if it is too long for a frame. */
algal_str markdown_excerpt(algal_arena *arena, const algal_json *value);
