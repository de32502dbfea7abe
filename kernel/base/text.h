/* What depends on characters and not just bytes: UTF-8, the UTF-16 measures of the formats, and text for people. */
#pragma once

#include "kernel/base/buffer.h"

/* The length of the longest prefix that is valid UTF-8. */
size_t text_valid_prefix(algal_str text);
bool text_is_utf8(algal_str text);
/* `text` itself when it is valid, else a copy with U+FFFD for each bad byte. */
algal_str text_repair(algal_arena *arena, algal_str text);

/* Takes the first character off non-empty `text`. A bad byte gives U+FFFD. */
int32_t text_next(algal_str *text);
void buffer_add_codepoint(buffer *out, int32_t codepoint);

/* The start, or the end, of `text` in whole characters and at most `max_bytes`. */
algal_str text_head(algal_str text, size_t max_bytes);
algal_str text_tail(algal_str text, size_t max_bytes);
/* The first `count` characters. */
algal_str text_first_characters(algal_str text, size_t count);
/* The first line that is not blank, trimmed, and at most `count` characters of it. */
algal_str text_first_line(algal_str text, size_t count);

size_t text_utf16_length(algal_str text);
/* Whether `text` has at most `max_units` UTF-16 units. */
bool text_fits(algal_str text, size_t max_units);
int text_utf16_compare(algal_str a, algal_str b);

/* Full Unicode upper-casing, with no locale. */
algal_str text_uppercase(algal_arena *arena, algal_str text);

typedef struct text_position {
    size_t line;   /* from 1 */
    size_t column; /* from 1, in characters */
} text_position;

text_position text_locate(algal_str text, size_t offset);

/* Text that cannot drive a terminal: controls other than tab and newline, and direction overrides, are spelled out. */
algal_str text_printable(algal_arena *arena, algal_str text);
/* A direction override, or a control character other than a newline or a tab. */
bool text_drives_terminal(int32_t codepoint);

/* The candidate that `word` is most likely a typing slip for, or the absent view. */
algal_str text_closest(algal_str word, const algal_str *candidates, size_t count);
