/* Changes to a text: making one from what a model wrote, and cutting one down to what a person needs to review. */
#pragma once

#include "kernel/base/error.h"

constexpr size_t CHANGE_MAX_ADDED_BYTES = 16 * 1024 * 1024;

typedef struct replacement {
    algal_str old_text;
    algal_str new_text;
    bool all; /* otherwise `old_text` must occur exactly once */
} replacement;

/* Models write LF, so in a file of CRLF lines both texts are read as having those. */
[[nodiscard]] algal_status change_replace(algal_str *out, algal_arena *arena, algal_str text, replacement change,
                                          algal_error *err);

typedef struct change {
    algal_str before;
    algal_str after;
} change;

/* Drops the lines that both texts start and end with, but for `context` on each side. */
change change_excerpt(change whole, size_t context);
