/* libgit2 writes the hunks. The headers are written here, since Git refuses its own for some names and modes. */
#include "repair/git/internal.h"

#include "kernel/base/text.h"

static bool needs_escape(unsigned char c)
{
    return c < ' ' || c > '~' || c == '"' || c == '\\';
}

static void add_name(buffer *out, char side, algal_str path)
{
    bool quoted = false;
    for (size_t i = 0; i < path.len; i++)
        quoted |= path.ptr[i] == ' ' || needs_escape((unsigned char)path.ptr[i]);
    buffer_printf(out, "%s%c/", quoted ? "\"" : "", side);
    for (size_t i = 0; i < path.len; i++)
        if (needs_escape((unsigned char)path.ptr[i]))
            buffer_printf(out, "\\%03o", (unsigned char)path.ptr[i]);
        else
            buffer_add_char(out, path.ptr[i]);
    buffer_add_cstr(out, quoted ? "\"" : "");
}

static void add_side(buffer *out, const char *marker, char side, algal_str path, file_state state)
{
    buffer_add_cstr(out, marker);
    if (state.mode == MODE_ABSENT)
        buffer_add_cstr(out, "/dev/null");
    else
        add_name(out, side, path);
    buffer_add_char(out, '\n');
}

static object_name blob_name(file_state state)
{
    git_oid id = state.mode == MODE_ABSENT ? (git_oid){} : id_of_blob(state.bytes);
    return name_of(&id);
}

static void add_heading(buffer *out, const change *file)
{
    buffer_add_cstr(out, "diff --git ");
    add_name(out, 'a', file->path);
    buffer_add_char(out, ' ');
    add_name(out, 'b', file->path);
    buffer_add_char(out, '\n');

    file_mode before = file->before.mode;
    file_mode after = file->after.mode;
    if (before == MODE_ABSENT)
        buffer_printf(out, "new file mode %o\n", after);
    else if (after == MODE_ABSENT)
        buffer_printf(out, "deleted file mode %o\n", before);
    else if (before != after)
        buffer_printf(out, "old mode %o\nnew mode %o\n", before, after);

    object_name from = blob_name(file->before);
    object_name to = blob_name(file->after);
    if (before == after)
        buffer_printf(out, "index %s..%s %o\n", from.hex, to.hex, after);
    else if (strcmp(from.hex, to.hex) != 0)
        buffer_printf(out, "index %s..%s\n", from.hex, to.hex);
}

static bool is_binary(algal_str bytes, patch_encoding encoding)
{
    return memchr(str_chars(bytes), '\0', bytes.len) || (encoding == PATCH_UTF8 && !text_is_utf8(bytes));
}

static algal_status add_file(buffer *out, const change *file, patch_encoding encoding, algal_error *err)
{
    add_heading(out, file);
    algal_str before = file->before.bytes;
    algal_str after = file->after.bytes;
    if (str_equal(before, after))
        return ALGAL_OK;

    bool binary = is_binary(before, encoding) || is_binary(after, encoding);
    git_diff_options options;
    libgit2.diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
    options.flags = GIT_DIFF_SHOW_BINARY | GIT_DIFF_INDENT_HEURISTIC;
    options.flags |= binary ? GIT_DIFF_FORCE_BINARY : GIT_DIFF_FORCE_TEXT;
    SCOPED_GIT(patch, patch);
    SCOPED_GIT_BUFFER(printed);
    if (libgit2.patch_from_buffers(&patch, str_chars(before), before.len, nullptr, str_chars(after), after.len, nullptr,
                                   &options) < 0 ||
        libgit2.patch_to_buf(&printed, patch) < 0)
        return FAIL_GIT(err, "cannot compare %s", file->path.ptr);

    algal_str text = {printed.ptr, printed.size};
    size_t start = str_find(text, binary ? STR("\nGIT binary patch\n") : STR("\n@@ "));
    if (start == STR_NOT_FOUND)
        return FAIL(err, ALGAL_INTERNAL, "libgit2 gave no difference for %s", file->path.ptr);
    if (!binary) {
        add_side(out, "--- ", 'a', file->path, file->before);
        add_side(out, "+++ ", 'b', file->path, file->after);
    }
    buffer_add(out, str_drop(text, start + 1));
    return ALGAL_OK;
}

algal_status changes_patch(algal_str *out, algal_arena *arena, const change_set *changes, patch_encoding encoding,
                           algal_error *err)
{
    TRY(library_start(err));
    buffer patch = {.arena = arena};
    EACH (file, changes->files) {
        bool changes_kind = file->before.mode != MODE_ABSENT && file->after.mode != MODE_ABSENT &&
                            (file->before.mode == MODE_LINK) != (file->after.mode == MODE_LINK);
        if (changes_kind) {
            TRY(add_file(&patch, &(change){file->path, .before = file->before}, encoding, err));
            TRY(add_file(&patch, &(change){file->path, .after = file->after}, encoding, err));
        } else {
            TRY(add_file(&patch, file, encoding, err));
        }
    }
    *out = buffer_str(&patch);
    return ALGAL_OK;
}
