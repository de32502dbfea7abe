#include "repair/git/internal.h"

#include "kernel/base/buffer.h"
#include "kernel/base/text.h"

#include <stdlib.h>

/*
 * The stored form is one of these lines, then for each file its path and a NUL, and for each of its two states a line
 * `MODE LENGTH` and the bytes.
 */
static const algal_str raw_heading = STR_INIT("algal.changes.v1 raw\n");
static const algal_str git_heading = STR_INIT("algal.changes.v1 git\n");

const char *change_verb(const change *file)
{
    if (file->before.mode == MODE_ABSENT)
        return "added";
    return file->after.mode == MODE_ABSENT ? "deleted" : "modified";
}

bool file_state_equal(file_state a, file_state b)
{
    return a.mode == b.mode && str_equal(a.bytes, b.bytes);
}

bool file_state_is_text(file_state state)
{
    return state.mode != MODE_LINK && !memchr(str_chars(state.bytes), '\0', state.bytes.len) &&
           text_is_utf8(state.bytes);
}

change_set changes_reversed(algal_arena *arena, const change_set *changes)
{
    change_set reversed = {.raw = changes->raw};
    EACH (file, changes->files)
        PUSH(arena, &reversed.files, {file->path, file->after, file->before});
    return reversed;
}

static algal_status load_state(file_state *out, algal_arena *arena, git_odb *objects, const listed *file,
                               algal_error *err)
{
    *out = (file_state){MODE_ABSENT, STR("")};
    if (!file)
        return ALGAL_OK;
    SCOPED_GIT(odb_object, blob);
    TRY(object_read(&blob, objects, file, err));
    *out = (file_state){file->mode, str_copy(arena, object_bytes(blob))};
    return ALGAL_OK;
}

static const listed *unless_submodule(const listed *file)
{
    return file && file->mode != MODE_SUBMODULE ? file : nullptr;
}

algal_status changes_between(change_set *out, algal_arena *arena, git_odb *objects, const listing *before,
                             const listing *after, algal_error *err)
{
    *out = (change_set){};
    size_t total = 0;
    for (listing_pair pair = {.left_files = before, .right_files = after}; listing_pair_next(&pair);) {
        const listed *old = unless_submodule(pair.left);
        const listed *new = unless_submodule(pair.right);
        if (listed_equal(old, new))
            continue;
        change file = {.path = str_copy(arena, (old ? old : new)->path)};
        TRY(load_state(&file.before, arena, objects, old, err));
        TRY(load_state(&file.after, arena, objects, new, err));
        total += file.before.bytes.len + file.after.bytes.len;
        if (total > CHANGES_MAX_BYTES)
            return FAIL_HINT(err, ALGAL_BUDGET_EXHAUSTED, "list generated files in .gitignore",
                             "the changed files, up to %s, hold more than %zu MiB", file.path.ptr,
                             CHANGES_MAX_BYTES >> 20);
        PUSH(arena, &out->files, file);
    }
    return ALGAL_OK;
}

static void add_state(buffer *out, file_state state)
{
    buffer_printf(out, "%o %zu\n", state.mode, state.bytes.len);
    buffer_add(out, state.bytes);
}

algal_str changes_encode(algal_arena *arena, const change_set *changes)
{
    buffer out = {.arena = arena};
    buffer_add(&out, changes->raw ? raw_heading : git_heading);
    EACH (file, changes->files) {
        buffer_add(&out, file->path);
        buffer_add_char(&out, '\0');
        add_state(&out, file->before);
        add_state(&out, file->after);
    }
    return buffer_str(&out);
}

static bool take_state(file_state *out, algal_str *rest)
{
    algal_str line;
    if (!str_split(&line, rest, STR("\n")) || !rest->ptr)
        return false;
    SCOPED_ARENA(scratch);
    char *end;
    unsigned long mode = strtoul(str_cstr(&scratch, line), &end, 8);
    size_t length = strtoul(end, &end, 10);
    *out = (file_state){(file_mode)mode, str_take(*rest, length)};
    *rest = str_drop(*rest, length);
    return !*end && out->bytes.len == length &&
           (mode == MODE_ABSENT || mode == MODE_FILE || mode == MODE_EXECUTABLE || mode == MODE_LINK);
}

algal_status changes_decode(change_set *out, algal_arena *arena, algal_str bytes, algal_error *err)
{
    *out = (change_set){.raw = str_strip_prefix(&bytes, raw_heading)};
    if (!out->raw && !str_strip_prefix(&bytes, git_heading))
        return FAIL(err, ALGAL_PARSE_FAILED, "expected algal.changes.v1");
    while (bytes.len) {
        change file;
        if (!str_split(&file.path, &bytes, STR("\0")) || !path_is_safe(file.path) ||
            !take_state(&file.before, &bytes) || !take_state(&file.after, &bytes))
            return FAIL(err, ALGAL_PARSE_FAILED, "the stored changes are damaged");
        PUSH(arena, &out->files, file);
    }
    return ALGAL_OK;
}
