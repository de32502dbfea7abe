/* JSON for people to read and edit: two-space indents, with short containers on one line. */
#include "kernel/json/json.h"

constexpr size_t ONE_LINE_BYTES = 60;

static void add_pretty(buffer *out, const algal_json *value, int indent)
{
    if (json_count(value) == 0) {
        buffer_add_json(out, value);
        return;
    }
    bool is_object = value->kind == ALGAL_JSON_OBJECT;
    bool one_line = indent > 0 && value->size <= ONE_LINE_BYTES;
    buffer_add_char(out, is_object ? '{' : '[');
    for (size_t i = 0; i < value->count; i++) {
        if (i)
            buffer_add_cstr(out, one_line ? ", " : ",");
        if (!one_line)
            buffer_printf(out, "\n%*s", indent + 2, "");
        if (is_object) {
            buffer_add_json(out, algal_json_string(out->arena, value->members[i].key));
            buffer_add_cstr(out, ": ");
        }
        add_pretty(out, is_object ? value->members[i].value : value->items[i], indent + 2);
    }
    if (!one_line)
        buffer_printf(out, "\n%*s", indent, "");
    buffer_add_char(out, is_object ? '}' : ']');
}

algal_str json_pretty(algal_arena *arena, const algal_json *value)
{
    buffer out = {.arena = arena};
    add_pretty(&out, value, 0);
    return buffer_str(&out);
}
