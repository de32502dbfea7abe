#include "kernel/base/buffer.h"

#include <stdio.h>

char *buffer_reserve(buffer *out, size_t len)
{
    /* The extra byte is for the NUL of buffer_str. */
    out->ptr = arena_make_room(out->arena, out->ptr, &out->capacity, out->len + len + 1, 1);
    return out->ptr + out->len;
}

void buffer_add(buffer *out, algal_str text)
{
    memcpy(buffer_reserve(out, text.len), str_chars(text), text.len);
    out->len += text.len;
}

void buffer_add_cstr(buffer *out, const char *text)
{
    buffer_add(out, str_of(text));
}

void buffer_add_char(buffer *out, char c)
{
    *buffer_reserve(out, 1) = c;
    out->len++;
}

void buffer_printf(buffer *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(out, format, arguments);
    va_end(arguments);
}

void buffer_vprintf(buffer *out, const char *format, va_list arguments)
{
    constexpr size_t usual_length = 63;
    va_list again;
    va_copy(again, arguments);
    char *end = buffer_reserve(out, usual_length);
    size_t room = out->capacity - out->len;
    int written = vsnprintf(end, room, format, arguments);
    size_t len = written > 0 ? (size_t)written : 0;
    if (len >= room)
        (void)vsnprintf(buffer_reserve(out, len), len + 1, format, again);
    va_end(again);
    out->len += len;
}

void buffer_consume(buffer *out, size_t len)
{
    if (len == 0)
        return;
    out->len -= len;
    memmove(out->ptr, out->ptr + len, out->len);
}

algal_str buffer_str(buffer *out)
{
    *buffer_reserve(out, 0) = '\0';
    return (algal_str){out->ptr, out->len};
}
