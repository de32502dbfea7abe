#include "acp/agent/tools/change.h"

static algal_str with_crlf(algal_arena *arena, algal_str text)
{
    return str_replace(arena, str_replace(arena, text, STR("\r\n"), STR("\n")), STR("\n"), STR("\r\n"));
}

algal_status change_replace(algal_str *out, algal_arena *arena, algal_str text, replacement change, algal_error *err)
{
    if (change.old_text.len == 0)
        return FAIL(err, ALGAL_TOOL_FAILED, "`old` is empty; to create a file, write it");
    algal_str crlf_old = with_crlf(arena, change.old_text);
    bool first_line_is_crlf = str_ends_with(str_take(text, str_find(text, STR("\n"))), STR("\r"));
    if ((first_line_is_crlf || !str_contains(text, change.old_text)) && str_contains(text, crlf_old))
        change = (replacement){crlf_old, with_crlf(arena, change.new_text), change.all};

    size_t first = str_find(text, change.old_text);
    if (first == STR_NOT_FOUND)
        return FAIL(err, ALGAL_TOOL_FAILED, "`old` was not found; read the file and copy it exactly, white space too");
    if (!change.all && str_contains(str_drop(text, first + 1), change.old_text))
        return FAIL(err, ALGAL_TOOL_FAILED, "`old` occurs more than once; include more lines around it, or set `all`");

    size_t count = 0;
    for (algal_str piece, rest = text; str_split(&piece, &rest, change.old_text) && rest.ptr;)
        count++;
    if (count * change.new_text.len > CHANGE_MAX_ADDED_BYTES)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "the edit would add more than %zu MiB", CHANGE_MAX_ADDED_BYTES >> 20);
    *out = str_replace(arena, text, change.old_text, change.new_text);
    return ALGAL_OK;
}

static bool starts_line(algal_str text, size_t at)
{
    return at == 0 || text.ptr[at - 1] == '\n';
}

change change_excerpt(change whole, size_t context)
{
    algal_str before = whole.before;
    algal_str after = whole.after;
    size_t shorter = before.len < after.len ? before.len : after.len;
    size_t head = 0;
    while (head < shorter && before.ptr[head] == after.ptr[head])
        head++;
    while (!starts_line(before, head))
        head--;
    size_t tail = 0;
    while (head + tail < shorter && before.ptr[before.len - tail - 1] == after.ptr[after.len - tail - 1])
        tail++;
    while (tail > 0 && !(starts_line(before, before.len - tail) && starts_line(after, after.len - tail)))
        tail--;

    for (size_t lines = 0; head > 0 && lines < context;)
        lines += starts_line(before, --head);
    for (size_t lines = 0; tail > 0 && lines < context;)
        lines += starts_line(before, before.len - --tail);
    return (change){str_drop(str_take(before, before.len - tail), head),
                    str_drop(str_take(after, after.len - tail), head)};
}
