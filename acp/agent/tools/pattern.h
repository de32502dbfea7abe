/* Regular expressions and globs, as models write them. This is the only module that knows PCRE2. */
#pragma once

#include "kernel/base/error.h"

/* It lives as long as its arena, and belongs to one thread. */
typedef struct pattern pattern;

/* `^` and `$` match at each line. */
[[nodiscard]] algal_status pattern_of_regex(pattern **out, algal_arena *arena, algal_str regex, algal_error *err);
/* Matches whole relative paths by the rules of .gitignore: with no slash, at any depth. `braces` adds `{a,b}`. */
[[nodiscard]] algal_status pattern_of_glob(pattern **out, algal_arena *arena, algal_str glob, bool braces,
                                           algal_error *err);

/* Gives the offset of the first match at or after `from`, or STR_NOT_FOUND. It fails if matching takes too long. */
[[nodiscard]] algal_status pattern_find(size_t *out, pattern *wanted, algal_str text, size_t from, algal_error *err);
bool pattern_matches(pattern *wanted, algal_str text);
