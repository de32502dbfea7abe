#include "adapters/http/sse.h"

sse_reader sse_start(algal_arena *arena, size_t max_event_bytes)
{
    buffer empty = {.arena = arena};
    return (sse_reader){.max_event_bytes = max_event_bytes, .line = empty, .data = empty, .type = empty, .id = empty};
}

static size_t length_before(algal_str text, char end)
{
    const char *found = memchr(str_chars(text), end, text.len);
    return found ? (size_t)(found - str_chars(text)) : text.len;
}

/* Moves input into `line`, and says whether the line is whole. One ends with CR, LF or both. */
static bool take_line(sse_reader *reader)
{
    if (reader->after_cr)
        str_strip_prefix(&reader->input, STR("\n"));
    algal_str input = reader->input;
    size_t len = length_before(str_take(input, length_before(input, '\n')), '\r');
    buffer_add(&reader->line, str_take(input, len));
    reader->after_cr = len < input.len && input.ptr[len] == '\r';
    reader->input = str_drop(input, len + 1);
    return len < input.len;
}

static void replace(buffer *field, algal_str value)
{
    field->len = 0;
    buffer_add(field, value);
}

static void read_field(sse_reader *reader, algal_str line)
{
    algal_str name = str_take(line, length_before(line, ':'));
    algal_str value = str_drop(line, name.len + 1);
    str_strip_prefix(&value, STR(" "));
    if (str_is(name, "data") || str_is(name, "error")) {
        buffer_add(&reader->data, value);
        buffer_add_char(&reader->data, '\n');
    }
    if (str_is(name, "event") || str_is(name, "error"))
        replace(&reader->type, str_is(name, "error") ? name : value);
    if (str_is(name, "id"))
        replace(&reader->id, value);
}

algal_status sse_next(sse_event *out, sse_reader *reader, algal_error *err)
{
    *out = (sse_event){};
    if (reader->delivered)
        reader->data.len = reader->type.len = 0;
    reader->delivered = false;

    while (reader->input.len) {
        bool whole = take_line(reader);
        if (reader->line.len + reader->data.len > reader->max_event_bytes)
            return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "response exceeds %zu bytes", reader->max_event_bytes);
        if (!whole)
            break;
        algal_str line = buffer_str(&reader->line);
        reader->line.len = 0;
        if (!reader->started)
            str_strip_prefix(&line, STR("\xEF\xBB\xBF"));
        reader->started = true;

        if (line.len) {
            read_field(reader, line);
        } else if (reader->data.len) {
            reader->data.len--;
            reader->delivered = true;
            *out = (sse_event){buffer_str(&reader->data), buffer_str(&reader->type), buffer_str(&reader->id)};
            break;
        } else {
            reader->type.len = 0;
        }
    }
    return ALGAL_OK;
}

algal_status sse_read(sse_event *out, sse_reader *reader, http_response *response, algal_error *err)
{
    for (;;) {
        TRY(sse_next(out, reader, err));
        if (out->data.ptr)
            return ALGAL_OK;
        TRY(http_read(&reader->input, response, err));
        if (!reader->input.ptr)
            return ALGAL_OK;
    }
}
