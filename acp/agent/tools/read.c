#include "acp/agent/tools/files.h"
#include "kernel/base/text.h"

#include <strings.h>

static bool is_named_as_image(const confined_path *path)
{
    static const char *const extensions[] = {".png", ".jpg", ".jpeg", ".gif", ".webp"};
    const char *extension = strrchr(path->real, '.');
    for (size_t i = 0; extension && i < COUNT_OF(extensions); i++) {
        if (strcasecmp(extension, extensions[i]) == 0)
            return true;
    }
    return false;
}

static algal_status read_image(tool_use *use, const confined_path *path, algal_error *err)
{
    algal_str bytes;
    TRY(path_read(&bytes, use->arena, path, FILE_MAX_BYTES, err));
    buffer_printf(&use->text, "%s is the attached image.", path->label);
    return use_add_image(use, bytes, err);
}

/* With its newline, if it has one. */
static algal_str first_line(algal_str text)
{
    size_t end = str_find(text, STR("\n"));
    return end == STR_NOT_FOUND ? text : str_take(text, end + 1);
}

static algal_status add_lines(tool_use *use, algal_str text, size_t first, size_t limit, algal_error *err)
{
    size_t total = count_newlines(text) + (text.len > 0 && !str_ends_with(text, STR("\n")));
    if (first > total && first > 1)
        return FAIL(err, ALGAL_IO_FAILED, "there is no line %zu: the file has %zu", first, total);
    for (size_t line = 1; line < first; line++)
        text = str_drop(text, first_line(text).len);

    size_t shown = 0;
    for (; text.len > 0 && shown < limit && !use->truncated; shown++) {
        algal_str line = first_line(text);
        use->truncated = use->text.len + line.len > TOOL_TEXT_BYTES;
        if (use->truncated && shown > 0)
            break;
        buffer_add(&use->text, text_head(line, TOOL_TEXT_BYTES));
        if (use->truncated)
            buffer_printf(&use->text, "\n[Truncated: line %zu has %zu bytes.]\n", first, line.len);
        text = str_drop(text, line.len);
    }
    if (text.len > 0) {
        buffer_printf(&use->text, "[%s %zu to %zu of %zu. Read on from line %zu.]",
                      use->truncated ? "Truncated to lines" : "Lines", first, first + shown - 1, total, first + shown);
    }
    return ALGAL_OK;
}

algal_status tool_read(tool_use *use, algal_error *err)
{
    confined_path path;
    TRY(use_path(&path, use, err));
    if (is_named_as_image(&path))
        return read_image(use, &path, err);

    algal_str text;
    TRY(document_load(&text, use, &path, err));
    document_mark_seen(use, &path, text);
    str_strip_prefix(&text, STR("\xEF\xBB\xBF"));
    size_t first = use_count(use, "line", 0);
    size_t limit = use_count(use, "limit", 0);
    return add_lines(use, text, first ? first : 1, limit ? limit : SIZE_MAX, err);
}
