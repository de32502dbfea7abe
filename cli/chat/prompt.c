#include "cli/chat/prompt.h"

#include "kernel/os/file.h"

#include <ctype.h>

static algal_str file_uri(algal_arena *arena, const char *path)
{
    buffer uri = {.arena = arena};
    buffer_add_cstr(&uri, "file://");
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        buffer_printf(&uri, isalnum(*at) || strchr("/-._", *at) ? "%c" : "%%%02X", *at);
    return buffer_str(&uri);
}

static void add_text(json_items *blocks, algal_arena *arena, algal_str text)
{
    if (text.len > 0)
        PUSH(arena, blocks, JSON_OBJECT(arena, MEMBER("type", "text"), MEMBER("text", text)));
}

const algal_json *chat_prompt_blocks(algal_arena *arena, algal_str text)
{
    json_items blocks = {};
    const char *unsent = text.ptr;
    for (algal_str word, rest = text; str_split(&word, &rest, STR(" "));) {
        SCOPED_ERROR(no_such_file);
        const char *path;
        if (!str_strip_prefix(&word, STR("@")) ||
            path_resolve(&path, arena, str_cstr(arena, word), &no_such_file) != ALGAL_OK)
            continue;
        add_text(&blocks, arena, (algal_str){unsent, (size_t)(word.ptr - 1 - unsent)});
        PUSH(arena, &blocks,
             JSON_OBJECT(arena, MEMBER("type", "resource_link"), MEMBER("name", word),
                         MEMBER("uri", file_uri(arena, path))));
        unsent = word.ptr + word.len;
    }
    add_text(&blocks, arena, str_drop(text, (size_t)(unsent - text.ptr)));
    return json_array_of(arena, blocks);
}
