/* Listing and searching. ACP has no calls for these, so they always look at the disk. */
#include "acp/agent/tools/files.h"
#include "acp/agent/tools/pattern.h"
#include "acp/agent/tools/walk.h"
#include "kernel/base/text.h"

#include <fcntl.h>
#include <sys/stat.h>

constexpr size_t SHOWN_LINE_BYTES = 300;

typedef struct search {
    tool_use *use;
    confined_path start;
    pattern *glob;  /* or nullptr */
    pattern *regex; /* nullptr in a listing */
    size_t skipped; /* files too large, or not readable */
} search;

static algal_str shown_path(algal_arena *arena, const search *state, const walk_entry *entry)
{
    if (strcmp(state->start.label, ".") == 0)
        return entry->path;
    return STR_JOIN(arena, str_of(state->start.label), STR("/"), entry->path);
}

static algal_status list_entry(bool *stop, void *context, const walk_entry *entry, [[maybe_unused]] algal_error *err)
{
    search *state = context;
    if (state->glob && !pattern_matches(state->glob, entry->path))
        return ALGAL_OK;
    algal_arena *arena = state->use->arena;
    algal_str mark = entry->kind == ENTRY_FOLDER ? STR("/") : STR("");
    *stop = !use_add_line(state->use, STR_JOIN(arena, shown_path(arena, state, entry), mark));
    return ALGAL_OK;
}

static algal_status search_text(search *state, algal_str path, algal_str text, algal_error *err)
{
    tool_use *use = state->use;
    if (looks_binary(text))
        return ALGAL_OK;
    str_strip_prefix(&text, STR("\xEF\xBB\xBF"));
    for (size_t from = 0, number = 1; from < text.len && !use->truncated; number++) {
        size_t at;
        TRY(pattern_find(&at, state->regex, text, from, err));
        if (at == STR_NOT_FOUND || (at == text.len && text.ptr[at - 1] == '\n'))
            break;
        const char *newline = memrchr(text.ptr + from, '\n', at - from);
        size_t start = newline ? (size_t)(newline - text.ptr) + 1 : from;
        number += count_newlines((algal_str){text.ptr + from, start - from});
        algal_str line = str_take(str_drop(text, start), str_find(str_drop(text, start), STR("\n")));
        from = start + line.len + 1;

        /* Of a long line, the part around the match. */
        size_t lead = text_tail(str_take(line, at - start), SHOWN_LINE_BYTES / 2).len;
        algal_str part = line.len <= SHOWN_LINE_BYTES ? line : str_drop(line, at - start - lead);
        part = text_head(part, SHOWN_LINE_BYTES);
        const char *cut = part.len < line.len ? " [part of a long line]" : "";
        str_strip_suffix(&part, STR("\r"));
        use_add_line(use, str_format(use->arena, "%.*s:%zu: %.*s%s", STR_ARG(path), number, STR_ARG(part), cut));
    }
    return ALGAL_OK;
}

static algal_status search_entry(bool *stop, void *context, const walk_entry *entry, algal_error *err)
{
    search *state = context;
    if (entry->kind != ENTRY_FILE || (state->glob && !pattern_matches(state->glob, entry->path)))
        return ALGAL_OK;
    SCOPED_ARENA(arena);
    SCOPED_ERROR(unreadable);
    SCOPED_FD file = openat(entry->folder, entry->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    algal_str text;
    if (file < 0 || fstat(file, &status) != 0 || (size_t)status.st_size > FILE_MAX_BYTES ||
        fd_read_all(&text, &arena, file, FILE_MAX_BYTES, &unreadable) != ALGAL_OK) {
        state->skipped++;
        return ALGAL_OK;
    }
    TRY(search_text(state, shown_path(&arena, state, entry), text, err));
    *stop = state->use->truncated;
    return ALGAL_OK;
}

static algal_status begin(search *out, tool_use *use, algal_error *err)
{
    *out = (search){.use = use};
    algal_str glob = json_str(JSON_GET(use->inputs, "glob"));
    if (str_starts_with(glob, STR("./")))
        glob = str_drop(glob, 1);
    if (glob.len > 0)
        TRY(pattern_of_glob(&out->glob, use->arena, glob, true, err));
    return use_path(&out->start, use, err);
}

static void finish(const search *state, const char *if_none)
{
    buffer *text = &state->use->text;
    if (text->len == 0)
        buffer_printf(text, "%s\n", if_none);
    if (state->use->truncated)
        buffer_add_cstr(text, "[Truncated: there is more. Narrow the path or the pattern.]\n");
    if (state->skipped > 0)
        buffer_printf(text, "[Files that were too large or could not be read: %zu.]\n", state->skipped);
    use_show_text(state->use);
}

static algal_status visit_all(search *state, walker how, algal_error *err)
{
    how.cancel = state->use->turn->cancel;
    how.context = state;
    how.hidden = path_own_folders(state->use->arena, state->use->turn->session);
    return walk_folder(&how, &state->start, err);
}

algal_status tool_list(tool_use *use, algal_error *err)
{
    search state;
    TRY(begin(&state, use, err));
    TRY(visit_all(&state, (walker){.recursive = state.glob != nullptr, .visit = list_entry}, err));
    finish(&state, "No files.");
    return ALGAL_OK;
}

algal_status tool_search(tool_use *use, algal_error *err)
{
    search state;
    TRY(begin(&state, use, err));
    TRY(pattern_of_regex(&state.regex, use->arena, json_str(JSON_GET(use->inputs, "pattern")), err));
    if (file_is_folder(state.start.real)) {
        TRY(visit_all(&state, (walker){.recursive = true, .visit = search_entry}, err));
    } else {
        algal_str text;
        TRY(path_read(&text, use->arena, &state.start, FILE_MAX_BYTES, err));
        TRY(search_text(&state, str_of(state.start.label), text, err));
    }
    finish(&state, "No matches.");
    return ALGAL_OK;
}
