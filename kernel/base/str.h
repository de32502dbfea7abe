/* Views of bytes that carry their length, because JSON text may hold NUL. Whatever allocates here also ends in NUL. */
#pragma once

#include "kernel/base/arena.h"

#include <stdarg.h>
#include <string.h>

#define STR(literal) ALGAL_STR(literal)
/* The same, as the initialiser of a static object. */
#define STR_INIT(literal) {"" literal, sizeof(literal) - 1}
/* The arguments for `%.*s`. It stops at a NUL, so text that will be hashed goes through STR_JOIN instead. */
#define STR_ARG(text) (int)(text).len, str_chars(text)
#define STR_JOIN(arena, ...)                                                                                           \
    str_join((arena), (algal_str[]){__VA_ARGS__}, COUNT_OF(((algal_str[]){__VA_ARGS__})), STR(""))

typedef LIST(algal_str) str_list;

constexpr size_t STR_NOT_FOUND = SIZE_MAX;

/* A null C string gives the absent view. */
static inline algal_str str_of(const char *text)
{
    return (algal_str){text, text ? strlen(text) : 0};
}

/* The bytes of a view; never null. */
static inline const char *str_chars(algal_str text)
{
    return text.ptr ? text.ptr : "";
}

static inline bool str_equal(algal_str a, algal_str b)
{
    return a.len == b.len && memcmp(str_chars(a), str_chars(b), a.len) == 0;
}

static inline bool str_is(algal_str text, const char *expected)
{
    return str_equal(text, str_of(expected));
}

/* At most the first `len` bytes. */
static inline algal_str str_take(algal_str text, size_t len)
{
    return (algal_str){text.ptr, len < text.len ? len : text.len};
}

/* All but the first `len` bytes. */
static inline algal_str str_drop(algal_str text, size_t len)
{
    size_t dropped = len < text.len ? len : text.len;
    return (algal_str){str_chars(text) + dropped, text.len - dropped};
}

/* Byte order, with a prefix first. */
int str_compare(algal_str a, algal_str b);
void str_sort(algal_str *items, size_t count);

bool str_starts_with(algal_str text, algal_str prefix);
bool str_ends_with(algal_str text, algal_str suffix);
/* Removes the prefix or suffix, if `text` has it. */
bool str_strip_prefix(algal_str *text, algal_str prefix);
bool str_strip_suffix(algal_str *text, algal_str suffix);
size_t str_find(algal_str text, algal_str needle);
bool str_contains(algal_str text, algal_str needle);
/* Strips ASCII white space from both ends. */
algal_str str_trim(algal_str text);

/* Takes the next piece of `rest`, up to `separator`. After the last piece `rest` is absent and the result false. */
bool str_split(algal_str *out, algal_str *rest, algal_str separator);

/* An absent view stays absent. */
algal_str str_copy(algal_arena *arena, algal_str text);
const char *str_cstr(algal_arena *arena, algal_str text);
algal_str str_join(algal_arena *arena, const algal_str *parts, size_t count, algal_str separator);
/* Replaces every occurrence of the non-empty `old_text`. */
algal_str str_replace(algal_arena *arena, algal_str text, algal_str old_text, algal_str new_text);
[[gnu::format(printf, 2, 3)]] algal_str str_format(algal_arena *arena, const char *format, ...);

/* `word` as a shell would need it typed: in single quotes, unless it is plain. */
algal_str str_shell_word(algal_arena *arena, algal_str word);

/* Whether `text` is an id: a lower-case letter, then up to 63 lower-case letters, digits and hyphens. */
bool str_is_id(algal_str text);
