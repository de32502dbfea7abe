#include "acp/assistant/instructions.h"

#include "acp/agent/tools/paths.h"
#include "kernel/base/text.h"
#include "kernel/json/json.h"

/* For all the files together, as JSON. The model can read on with its tools. */
constexpr size_t GUIDANCE_BYTES = 48 * 1024;
constexpr size_t GUIDANCE_MAX_FILE_BYTES = 16 * 1024 * 1024;

/* Gives how much of `room` it took. */
static size_t add_guidance(buffer *out, str_list folders, algal_str folder, size_t room)
{
    algal_arena *arena = out->arena;
    SCOPED_ERROR(absent);
    confined_path file;
    algal_str text;
    /* A cloned project could link its AGENTS.md to a private key, so the file is confined like any other. */
    if (path_confine(&file, arena, folders, STR_JOIN(arena, folder, STR("/AGENTS.md")), &absent) != ALGAL_OK ||
        path_read(&text, arena, &file, GUIDANCE_MAX_FILE_BYTES, &absent) != ALGAL_OK)
        return 0;
    str_strip_prefix(&text, STR("\xEF\xBB\xBF"));

    const algal_json *shown = JSON(arena, text_head(text, room));
    while (shown->size > room && shown->string.len > 0)
        shown = JSON(arena, text_head(shown->string, shown->string.len / 8 * 7));
    buffer_printf(out, "\n\nThe project's instructions, from %.*s/AGENTS.md:\n\n", STR_ARG(folder));
    buffer_add(out, shown->string);
    if (shown->string.len < text.len)
        buffer_add_cstr(out, "\n[The file goes on; read the rest when it matters.]");
    return shown->size < room ? shown->size : room;
}

algal_str instructions_for(algal_arena *arena, str_list folders, size_t hidden)
{
    buffer out = {.arena = arena};
    EACH (folder, folders) {
        buffer_printf(&out,
                      folder == folders.items ? "The working folder is %.*s; relative paths start there."
                                              : "\nYou may also work in %.*s.",
                      STR_ARG(*folder));
    }
    size_t room = GUIDANCE_BYTES;
    EACH (folder, folders)
        room -= add_guidance(&out, folders, *folder, room);
    if (hidden > 0)
        buffer_printf(&out, "\n\nThe first %zu messages are left out here. The history tool searches and reads them.",
                      hidden);
    return buffer_str(&out);
}
