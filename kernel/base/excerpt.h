/* Fitting someone else's text into one line of a message or a picture. */
#pragma once

#include "kernel/base/text.h"

/* At most `max` characters, the last being `…` if any were cut. */
algal_str text_clip(algal_arena *arena, algal_str text, size_t max);
/* With U+FFFD for each control character, line break, direction override and character that XML cannot hold. */
algal_str text_on_one_line(algal_arena *arena, algal_str text);
