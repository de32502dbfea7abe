/* The one way to build text of unknown length. Start with `buffer out = {.arena = arena}`. */
#pragma once

#include "kernel/base/str.h"

typedef struct buffer {
    algal_arena *arena;
    char *ptr;
    size_t len;
    size_t capacity;
} buffer;

/* Room for `len` more bytes, which the caller fills and then counts by raising `out->len`. */
[[gnu::returns_nonnull]] char *buffer_reserve(buffer *out, size_t len);

/* `text` must not point into `out`. */
void buffer_add(buffer *out, algal_str text);
void buffer_add_cstr(buffer *out, const char *text);
void buffer_add_char(buffer *out, char c);
[[gnu::format(printf, 2, 3)]] void buffer_printf(buffer *out, const char *format, ...);
[[gnu::format(printf, 2, 0)]] void buffer_vprintf(buffer *out, const char *format, va_list arguments);

/* Forgets the first `len` bytes. */
void buffer_consume(buffer *out, size_t len);

/* The text so far, NUL-terminated. Adding to the buffer invalidates it. */
algal_str buffer_str(buffer *out);
