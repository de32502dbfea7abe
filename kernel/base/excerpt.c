#include "kernel/base/excerpt.h"

algal_str text_clip(algal_arena *arena, algal_str text, size_t max)
{
    if (text_first_characters(text, max).len == text.len)
        return text;
    return STR_JOIN(arena, text_first_characters(text, max - 1), STR("…"));
}

static bool is_unsafe(int32_t c)
{
    bool breaks_line = c == '\n' || c == '\t' || c == 0x2028 || c == 0x2029;
    return text_drives_terminal(c) || breaks_line || c == 0xFFFE || c == 0xFFFF;
}

algal_str text_on_one_line(algal_arena *arena, algal_str text)
{
    buffer out = {.arena = arena};
    while (text.len) {
        int32_t c = text_next(&text);
        buffer_add_codepoint(&out, is_unsafe(c) ? 0xFFFD : c);
    }
    return buffer_str(&out);
}
