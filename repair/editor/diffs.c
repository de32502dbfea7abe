/* A change set as editors show one. */
#include "repair/editor/internal.h"

#include "kernel/base/text.h"
#include "kernel/os/file.h"
#include "kernel/os/system.h"

/* Beyond these a file is named and not shown, so that one frame never swamps an editor. */
constexpr size_t MAX_SHOWN_BYTES = 2UL * 1024 * 1024;
constexpr size_t MAX_SHOWN_FILES = 100;

const char *diffs_count(algal_arena *arena, const change_set *changes)
{
    return str_format(arena, "%zu file%s", changes->files.count, changes->files.count == 1 ? "" : "s").ptr;
}

const algal_json *diffs_text_item(algal_arena *arena, algal_str markdown)
{
    return JSON_OBJECT(arena, MEMBER("type", "content"),
                       MEMBER("content", JSON_OBJECT(arena, MEMBER("type", "text"), MEMBER("text", markdown))));
}

/* An editor knows its files by the path that it opened, which may lead through a symbolic link. */
static const char *root_as_opened(algal_arena *arena, const agent_session *session, const repo *source)
{
    SCOPED_ERROR(gone);
    const char *real;
    if (path_resolve(&real, arena, session->cwd, &gone) != ALGAL_OK)
        return repo_root(source);
    algal_str subfolder = str_of(real);
    algal_str opened = str_of(session->cwd);
    str_strip_suffix(&opened, STR("/"));
    bool fits = str_strip_prefix(&subfolder, str_of(repo_root(source))) && str_strip_suffix(&opened, subfolder);
    return fits ? str_cstr(arena, opened) : repo_root(source);
}

const algal_json *diffs_fields(algal_arena *arena, const agent_session *session, const repo *source,
                               const change_set *changes, json_items content)
{
    const char *root = root_as_opened(arena, session, source);
    json_items locations = {};
    buffer others = {.arena = arena};
    size_t room = MAX_SHOWN_BYTES;
    for (size_t i = 0; i < changes->files.count && i < MAX_SHOWN_FILES; i++) {
        const change *file = &changes->files.items[i];
        const char *path = path_join(arena, root, file->path.ptr);
        size_t size = file->before.bytes.len + file->after.bytes.len;
        if (file->after.mode != MODE_ABSENT)
            PUSH(arena, &locations, JSON_OBJECT(arena, MEMBER("path", path)));
        if (size > room || !file_state_is_text(file->before) || !file_state_is_text(file->after) ||
            str_equal(file->before.bytes, file->after.bytes)) {
            buffer_printf(&others, "- %s %s\n", change_verb(file),
                          markdown_code(arena, text_repair(arena, file->path)).ptr);
            continue;
        }
        room -= size;
        const algal_json *before = file->before.mode == MODE_ABSENT ? JSON_NULL : JSON(arena, file->before.bytes);
        PUSH(arena, &content,
             JSON_OBJECT(arena, MEMBER("type", "diff"), MEMBER("path", path), MEMBER("oldText", before),
                         MEMBER("newText", file->after.bytes)));
    }
    if (changes->files.count > MAX_SHOWN_FILES)
        buffer_printf(&others, "- and %zu more\n", changes->files.count - MAX_SHOWN_FILES);
    if (others.len)
        PUSH(arena, &content, diffs_text_item(arena, buffer_str(&others)));
    return JSON_OBJECT(arena, MEMBER("kind", "edit"), MEMBER("content", json_array_of(arena, content)),
                       MEMBER("locations", json_array_of(arena, locations)));
}

void diffs_show(agent_turn *turn, const repo *source, const change_set *changes, const char *verb)
{
    SCOPED_ARENA(scratch);
    algal_str id = str_format(&scratch, "changes-%zu-%s", turn->number, os_random_hex(&scratch, 4).ptr);
    session_update(turn->session,
                   JSON_WITH(&scratch, diffs_fields(&scratch, turn->session, source, changes, (json_items){}),
                             MEMBER("sessionUpdate", "tool_call"), MEMBER("toolCallId", id),
                             MEMBER("status", "completed"),
                             MEMBER("title", str_format(&scratch, "%s %s", verb, diffs_count(&scratch, changes)))));
}
