#include "cli/chat/prompt.h"

#include "acp/agent/transcript.h"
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
        PUSH(arena, blocks, text_block(arena, text));
}

/* The file that `text` starts by naming, or nullptr. Punctuation after the name belongs to the sentence. */
static const char *find_file(algal_str *name, algal_arena *arena, const char *folder, const char *text)
{
    for (*name = (algal_str){text, strcspn(text, " \t\n")}; name->len > 0; name->len--) {
        SCOPED_ERROR(no_such_file);
        const char *path;
        if (path_resolve(&path, arena, path_join(arena, folder, str_cstr(arena, *name)), &no_such_file) == ALGAL_OK)
            return path;
        if (!strchr(".,:;!?)", text[name->len - 1]))
            break;
    }
    return nullptr;
}

const algal_json *chat_prompt_blocks(algal_arena *arena, const char *folder, algal_str text)
{
    json_items blocks = {};
    const char *start = str_cstr(arena, text);
    const char *unsent = start;
    for (const char *at = start; (at = strchr(at, '@')); at++) {
        algal_str name;
        bool starts_word = at == start || (at >= unsent && strchr(" \t\n(", at[-1]));
        const char *path = starts_word ? find_file(&name, arena, folder, at + 1) : nullptr;
        if (!path)
            continue;
        add_text(&blocks, arena, (algal_str){unsent, (size_t)(at - unsent)});
        PUSH(arena, &blocks,
             JSON_OBJECT(arena, MEMBER("type", "resource_link"), MEMBER("name", name),
                         MEMBER("uri", file_uri(arena, path))));
        unsent = name.ptr + name.len;
    }
    add_text(&blocks, arena, str_drop(text, (size_t)(unsent - start)));
    return json_array_of(arena, blocks);
}
