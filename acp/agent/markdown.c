#include "acp/agent/markdown.h"

#include "kernel/base/text.h"

constexpr size_t EXCERPT_BYTES = 8192;

/* A run of backticks that is longer than any in `text`. */
static algal_str fence_for(algal_arena *arena, algal_str text, size_t least)
{
    size_t len = least;
    for (size_t i = 0, run = 0; i < text.len; i++) {
        run = text.ptr[i] == '`' ? run + 1 : 0;
        if (run >= len)
            len = run + 1;
    }
    return (algal_str){memset(arena_alloc(arena, len), '`', len), len};
}

algal_str markdown_block(algal_arena *arena, const char *language, algal_str text)
{
    algal_str fence = fence_for(arena, text, 3);
    str_strip_suffix(&text, STR("\n"));
    return STR_JOIN(arena, fence, str_of(language), STR("\n"), text, STR("\n"), fence);
}

algal_str markdown_code(algal_arena *arena, algal_str text)
{
    buffer line = {.arena = arena};
    for (size_t i = 0; i < text.len; i++)
        buffer_add(&line, text.ptr[i] == '\n' || text.ptr[i] == '\r' ? STR(" ") : (algal_str){text.ptr + i, 1});
    algal_str fence = fence_for(arena, text, 1);
    algal_str padding = fence.len > 1 ? STR(" ") : STR("");
    return STR_JOIN(arena, fence, padding, buffer_str(&line), padding, fence);
}

algal_str markdown_excerpt(algal_arena *arena, const algal_json *value)
{
    bool is_text = json_is(value, ALGAL_JSON_STRING);
    algal_str text = is_text ? value->string : json_pretty(arena, value);
    algal_str head = text_head(text, EXCERPT_BYTES);
    algal_str block = markdown_block(arena, is_text ? "" : "json", head);
    if (head.len == text.len)
        return block;
    return STR_JOIN(arena, block, str_format(arena, "\n%zu more bytes are not shown.", text.len - head.len));
}

algal_str markdown_plain(algal_arena *arena, algal_str text)
{
    text = text_head(text, EXCERPT_BYTES);
    if (str_contains(text, STR("\n")))
        return markdown_block(arena, "", text);
    buffer out = {.arena = arena};
    for (algal_str piece, rest = text; str_split(&piece, &rest, STR("`"));) {
        for (size_t i = 0; i < piece.len; i++) {
            if (memchr("\\<*", piece.ptr[i], 3) || str_starts_with(str_drop(piece, i), STR("](")))
                buffer_add_char(&out, '\\');
            buffer_add_char(&out, piece.ptr[i]);
        }
        algal_str code;
        if (str_split(&code, &rest, STR("`")))
            buffer_add(&out, markdown_code(arena, code));
    }
    return buffer_str(&out);
}

algal_str markdown_error(algal_arena *arena, const algal_error *err)
{
    return markdown_plain(arena, algal_error_describe(arena, err));
}
