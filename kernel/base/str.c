#include "kernel/base/str.h"

#include "kernel/base/buffer.h"

#include <stdlib.h>

int str_compare(algal_str a, algal_str b)
{
    int order = memcmp(str_chars(a), str_chars(b), a.len < b.len ? a.len : b.len);
    return order ? order : (a.len > b.len) - (a.len < b.len);
}

static int compare_items(const void *a, const void *b)
{
    return str_compare(*(const algal_str *)a, *(const algal_str *)b);
}

void str_sort(algal_str *items, size_t count)
{
    if (count > 1)
        qsort(items, count, sizeof *items, compare_items);
}

bool str_starts_with(algal_str text, algal_str prefix)
{
    return str_equal(str_take(text, prefix.len), prefix);
}

bool str_ends_with(algal_str text, algal_str suffix)
{
    return text.len >= suffix.len && str_equal(str_drop(text, text.len - suffix.len), suffix);
}

bool str_strip_prefix(algal_str *text, algal_str prefix)
{
    if (!str_starts_with(*text, prefix))
        return false;
    *text = str_drop(*text, prefix.len);
    return true;
}

bool str_strip_suffix(algal_str *text, algal_str suffix)
{
    if (!str_ends_with(*text, suffix))
        return false;
    text->len -= suffix.len;
    return true;
}

size_t str_find(algal_str text, algal_str needle)
{
    const char *start = str_chars(text);
    /* The sanitizers check the whole text at each memmem, which would make a loop of splits quadratic. */
    const char *found = needle.len == 1 ? memchr(start, needle.ptr[0], text.len)
                                        : memmem(start, text.len, str_chars(needle), needle.len);
    return found ? (size_t)(found - start) : STR_NOT_FOUND;
}

bool str_contains(algal_str text, algal_str needle)
{
    return str_find(text, needle) != STR_NOT_FOUND;
}

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

algal_str str_trim(algal_str text)
{
    while (text.len && is_space(text.ptr[0]))
        text = str_drop(text, 1);
    while (text.len && is_space(text.ptr[text.len - 1]))
        text.len--;
    return text;
}

bool str_split(algal_str *out, algal_str *rest, algal_str separator)
{
    if (!rest->ptr)
        return false;
    size_t at = str_find(*rest, separator);
    *out = str_take(*rest, at);
    *rest = at == STR_NOT_FOUND ? (algal_str){} : str_drop(*rest, at + separator.len);
    return true;
}

algal_str str_copy(algal_arena *arena, algal_str text)
{
    return text.ptr ? STR_JOIN(arena, text) : text;
}

const char *str_cstr(algal_arena *arena, algal_str text)
{
    return STR_JOIN(arena, text).ptr;
}

algal_str str_join(algal_arena *arena, const algal_str *parts, size_t count, algal_str separator)
{
    size_t len = count ? (count - 1) * separator.len : 0;
    for (size_t i = 0; i < count; i++)
        len += parts[i].len;

    char *joined = arena_alloc(arena, len + 1);
    char *end = joined;
    for (size_t i = 0; i < count; i++) {
        if (i && separator.len)
            end = mempcpy(end, separator.ptr, separator.len);
        end = mempcpy(end, str_chars(parts[i]), parts[i].len);
    }
    *end = '\0';
    return (algal_str){joined, len};
}

algal_str str_replace(algal_arena *arena, algal_str text, algal_str old_text, algal_str new_text)
{
    buffer out = {.arena = arena};
    for (algal_str piece; str_split(&piece, &text, old_text);) {
        buffer_add(&out, piece);
        if (text.ptr)
            buffer_add(&out, new_text);
    }
    return buffer_str(&out);
}

algal_str str_format(algal_arena *arena, const char *format, ...)
{
    buffer text = {.arena = arena};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    return buffer_str(&text);
}

algal_str str_shell_word(algal_arena *arena, algal_str word)
{
    static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789%+,-./:@_";
    algal_str copy = str_copy(arena, word);
    if (copy.len && strspn(copy.ptr, plain) == copy.len)
        return copy;
    return STR_JOIN(arena, STR("'"), str_replace(arena, word, STR("'"), STR("'\\''")), STR("'"));
}

bool str_is_id(algal_str text)
{
    if (text.len == 0 || text.len > 64 || text.ptr[0] < 'a' || text.ptr[0] > 'z')
        return false;
    for (size_t i = 1; i < text.len; i++) {
        char c = text.ptr[i];
        if (!(c >= 'a' && c <= 'z') && !(c >= '0' && c <= '9') && c != '-')
            return false;
    }
    return true;
}
