/*
 * Prints Markdown as it streams in: wrapped at spaces, with headings, bold text and code set off by colour. When stdout
 * is no terminal the text is left as it is. Start with `markdown page = {.word = {arena}}`.
 */
#pragma once

#include "cli/output.h"

typedef struct markdown {
    cli_style base;
    buffer word; /* held back until it is whole */
    size_t column;
    size_t spaces; /* that come before the word */
    size_t indent; /* of the lines that this one wraps onto */
    bool in_heading;
    bool in_bold;
    bool in_code;
    bool on_fence; /* this line opens or closes a code block */
    size_t fence;  /* how many backticks opened the block that we are in, or 0 */
} markdown;

void markdown_add(markdown *page, algal_str text);
/* Ends the line, and whatever the text left open. */
void markdown_end(markdown *page);

/* The text without its code fences and backslash escapes. */
algal_str markdown_strip(algal_arena *arena, algal_str text);
