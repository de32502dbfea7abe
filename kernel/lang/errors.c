/* Source errors: the `algal.source-error.v1` diagnostic, and its form for people. */
#include "kernel/base/text.h"
#include "kernel/lang/syntax.h"

constexpr size_t MAX_MESSAGE_BYTES = 512;
constexpr size_t MAX_EXCERPT_LINES = 3;
constexpr size_t MAX_EXCERPT_COLUMNS = 120;
constexpr size_t MAX_IMPORTS_SHOWN = 8;

size_t source_line_start(algal_str text, size_t offset)
{
    while (offset > 0 && text.ptr[offset - 1] != '\n')
        offset--;
    return offset;
}

source_position source_position_at(algal_str text, size_t offset)
{
    algal_str before = str_take(text, offset);
    return (source_position){text_utf16_length(before), text_locate(text, offset).line,
                             text_utf16_length(str_drop(before, source_line_start(text, offset))) + 1};
}

static const algal_json *position_json(algal_arena *arena, algal_str text, size_t offset)
{
    source_position at = source_position_at(text, offset);
    return JSON_OBJECT(arena, MEMBER("offset", at.offset), MEMBER("line", at.line), MEMBER("column", at.column));
}

const algal_json *source_span_json(algal_arena *arena, const source_file *file, source_span span)
{
    return JSON_OBJECT(arena, MEMBER("start", position_json(arena, file->text, span.start)),
                       MEMBER("end", position_json(arena, file->text, span.end)));
}

/* ASCII only, so that a caret lines up under it on any terminal. */
static void add_escaped(buffer *out, algal_str text)
{
    while (text.len) {
        int32_t c = text_next(&text);
        if (c == '\t' || c == '\r' || c == '\\')
            buffer_printf(out, "\\%c", c == '\t' ? 't' : c == '\r' ? 'r' : '\\');
        else if (c < ' ' || c > '~')
            buffer_printf(out, "\\u{%x}", (unsigned)c);
        else
            buffer_add_char(out, (char)c);
    }
}

/* `from` and `to` are offsets in `line`. */
static const algal_json *excerpt_line(bool *truncated, algal_arena *arena, size_t number, algal_str line, size_t from,
                                      size_t to)
{
    buffer out = {.arena = arena};
    add_escaped(&out, str_take(line, from));
    size_t start = out.len;
    add_escaped(&out, str_drop(str_take(line, to), from));
    size_t end = out.len;
    add_escaped(&out, str_drop(line, to));

    algal_str text = buffer_str(&out);
    if (text.len > MAX_EXCERPT_COLUMNS) {
        *truncated = true;
        size_t skipped = start > MAX_EXCERPT_COLUMNS / 3 ? start - (MAX_EXCERPT_COLUMNS / 3) : 0;
        if (skipped > text.len - MAX_EXCERPT_COLUMNS)
            skipped = text.len - MAX_EXCERPT_COLUMNS;
        char *window = out.ptr + skipped;
        if (skipped > 0)
            memset(window, '.', 3);
        if (skipped + MAX_EXCERPT_COLUMNS < text.len)
            memset(window + MAX_EXCERPT_COLUMNS - 3, '.', 3);
        text = (algal_str){window, MAX_EXCERPT_COLUMNS};
        start -= skipped;
        end = end - skipped < text.len ? end - skipped : text.len;
    }
    const algal_json *highlight =
        JSON_OBJECT(arena, MEMBER("start", start), MEMBER("length", end > start ? end - start : 1));
    return JSON_OBJECT(arena, MEMBER("line", number), MEMBER("text", text), MEMBER("highlight", highlight));
}

static const algal_json *excerpt(bool *truncated, algal_arena *arena, algal_str text, source_span span)
{
    json_items lines = {};
    size_t number = text_locate(text, span.start).line;
    size_t offset = source_line_start(text, span.start);
    algal_str line;
    for (algal_str rest = str_drop(text, offset);
         (!lines.count || offset < span.end) && str_split(&line, &rest, STR("\n"));) {
        if (lines.count == MAX_EXCERPT_LINES) {
            *truncated = true;
            break;
        }
        size_t next = offset + line.len + 1;
        if (rest.ptr)
            str_strip_suffix(&line, STR("\r"));
        PUSH(arena, &lines,
             excerpt_line(truncated, arena, number++, line, span.start > offset ? span.start - offset : 0,
                          span.end - offset));
        offset = next;
    }
    return JSON_OBJECT(arena, MEMBER("lines", json_array_of(arena, lines)));
}

static void add_import_chain(json_items *out, algal_arena *arena, const source_file *file)
{
    if (!file->importer)
        return;
    add_import_chain(out, arena, file->importer);
    if (out->count < MAX_IMPORTS_SHOWN)
        PUSH(arena, out,
             JSON_OBJECT(arena, MEMBER("source", file->importer->key), MEMBER("path", file->import->path),
                         MEMBER("span", source_span_json(arena, file->importer, file->import->span))));
}

static const algal_json *diagnostic(algal_arena *arena, const source_file *file, source_span span, algal_str message,
                                    bool truncated)
{
    json_items imports = {};
    add_import_chain(&imports, arena, file);
    const algal_json *lines = file->text.ptr ? excerpt(&truncated, arena, file->text, span) : nullptr;
    return JSON_OBJECT(arena, MEMBER("contract", "algal.source-error.v1"), MEMBER("code", "PARSE_FAILED"),
                       MEMBER("message", message), MEMBER("source", file->key),
                       MEMBER("span", source_span_json(arena, file, span)),
                       MEMBER_IF(lines, "sourceDigest", digest_of(file->text)),
                       MEMBER("imports", json_array_of(arena, imports)), MEMBER_IF(truncated, "truncated", true),
                       MEMBER("excerpt", lines), MEMBER_IF(!lines, "excerptUnavailable", "source-not-provided"));
}

void source_fail(source_pass *pass, source_span span, const char *hint, const char *format, ...)
{
    if (pass->failed)
        return;
    pass->failed = true;

    buffer whole = {.arena = pass->arena};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&whole, format, arguments);
    va_end(arguments);
    algal_str message = text_head(buffer_str(&whole), MAX_MESSAGE_BYTES);

    algal_error *err = pass->err;
    source_position at = source_position_at(pass->file->text, span.start);
    algal_error_set(err, ALGAL_PARSE_FAILED, "%.*s", STR_ARG(message));
    error_at(err, "%.*s:%zu:%zu", STR_ARG(pass->file->key), at.line, at.column);
    if (hint)
        error_hint(err, "%s", hint);
    err->diagnostic = diagnostic(&err->storage, pass->file, span, message, message.len < whole.len);
}

const char *source_suggest(algal_arena *arena, algal_str word, str_list candidates, const char *otherwise)
{
    algal_str closest = text_closest(word, candidates.items, candidates.count);
    return closest.ptr ? str_format(arena, "did you mean `%.*s`?", STR_ARG(closest)).ptr : otherwise;
}

void source_add_place(buffer *out, const algal_json *located)
{
    const algal_json *start = JSON_GET(JSON_GET(located, "span"), "start");
    buffer_printf(out, "%.*s:%.0f:%.0f", STR_ARG(json_str(JSON_GET(located, "source"))),
                  JSON_GET(start, "line")->number, JSON_GET(start, "column")->number);
}

static void add_excerpt(buffer *out, const algal_json *lines)
{
    if (!json_count(lines))
        return;
    int width = (int)JSON_GET(lines->items[lines->count - 1], "line")->size;
    EACH_ITEM (line, lines) {
        const algal_json *highlight = JSON_GET(*line, "highlight");
        buffer_printf(out, "%*.0f | %.*s\n%*s | %*s", width, JSON_GET(*line, "line")->number,
                      STR_ARG(json_str(JSON_GET(*line, "text"))), width, "", (int)JSON_GET(highlight, "start")->number,
                      "");
        for (int carets = (int)JSON_GET(highlight, "length")->number; carets > 0; carets--)
            buffer_add_char(out, '^');
        buffer_add_char(out, '\n');
    }
}

algal_str source_error_text(algal_arena *arena, const algal_error *err)
{
    buffer out = {.arena = arena};
    buffer_printf(&out, "%s: %.*s\nAt ", algal_status_name(err->code), STR_ARG(err->message));
    source_add_place(&out, err->diagnostic);
    buffer_add_char(&out, '\n');
    const algal_json *imports = JSON_GET(err->diagnostic, "imports");
    EACH_ITEM (import, imports) {
        buffer_add_cstr(&out, "Imported from ");
        source_add_place(&out, *import);
        buffer_printf(&out, " -> %.*s\n", STR_ARG(json_str(JSON_GET(*import, "path"))));
    }
    add_excerpt(&out, JSON_GET(JSON_GET(err->diagnostic, "excerpt"), "lines"));
    if (err->hint.len)
        buffer_printf(&out, "help: %.*s\n", STR_ARG(err->hint));
    return text_printable(arena, buffer_str(&out));
}
