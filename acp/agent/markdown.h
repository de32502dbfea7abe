/* Editors render what the agent says as Markdown, so text from anywhere else has to be kept from acting as markup. */
#pragma once

#include "kernel/json/json.h"

/* `text` as a code block that nothing within it can close. */
algal_str markdown_block(algal_arena *arena, const char *language, algal_str text);
/* The same within a line. */
algal_str markdown_code(algal_arena *arena, algal_str text);
/* A value as a code block, cut with a remark if it is too long for a frame. */
algal_str markdown_excerpt(algal_arena *arena, const algal_json *value);
/* An error as a paragraph, or as a block when it has several lines, as one that quotes source does. */
algal_str markdown_error(algal_arena *arena, const algal_error *err);
/* Plain text as a paragraph that shows just those characters. Its `code` spans stay as they are. */
algal_str markdown_plain(algal_arena *arena, algal_str text);
