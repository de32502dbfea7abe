#include "acp/assistant/instructions.h"

#include "acp/agent/tools/files.h"
#include "kernel/base/text.h"

/* As JSON, for the editor's text and all the files together. The model can read on with its tools. */
constexpr size_t GUIDANCE_BYTES = 48 * 1024;

static void add_within(buffer *out, algal_str text, size_t *room)
{
    const algal_json *shown = JSON(out->arena, text_head(text, *room));
    while (shown->size > *room && shown->string.len > 0)
        shown = JSON(out->arena, text_head(shown->string, shown->string.len / 8 * 7));
    buffer_add(out, shown->string);
    if (shown->string.len < text.len)
        buffer_add_cstr(out, "\n[Truncated here.]");
    *room -= shown->size < *room ? shown->size : *room;
}

static void add_guidance(buffer *out, const agent_session *session, const char *folder, size_t *room)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(absent);
    const char *name = path_join(&arena, folder, "AGENTS.md");
    confined_path file;
    algal_str text;
    /* A cloned project could link its AGENTS.md to a private key, so the file is confined like any other. */
    if (path_in_session(&file, &arena, session, str_of(name), &absent) != ALGAL_OK ||
        path_read(&text, &arena, &file, FILE_MAX_BYTES, &absent) != ALGAL_OK)
        return;
    str_strip_prefix(&text, STR("\xEF\xBB\xBF"));
    buffer_printf(out, "\n\nThe project's instructions, from %s:\n\n", name);
    add_within(out, looks_binary(text) ? STR("[Not readable. Tell the user to save the file as UTF-8.]") : text, room);
}

algal_str instructions_for(algal_arena *arena, const agent_session *session, str_list servers, size_t hidden)
{
    buffer out = {.arena = arena};
    buffer_printf(&out, "The working folder is %s; relative paths start there.", session->cwd);
    for (size_t i = 1; i < session->folders.count; i++)
        buffer_printf(&out, "\nYou may also work in %s.", session->folders.items[i]);
    algal_str names = servers.count ? str_join(arena, servers.items, servers.count, STR(", ")) : STR("none");
    buffer_printf(&out, "\nThe user's MCP servers: %.*s.", STR_ARG(names));

    size_t room = GUIDANCE_BYTES;
    if (session->instructions.len > 0) {
        buffer_add_cstr(&out, "\n\n");
        add_within(&out, session->instructions, &room);
    }
    EACH (folder, session->folders)
        add_guidance(&out, session, *folder, &room);
    if (hidden > 0)
        buffer_printf(&out, "\n\nMessages up to number %zu are left out here. The history tool finds and reads them.",
                      hidden);
    return buffer_str(&out);
}
