/* A diagram as Mermaid, which GitHub and most editors draw within Markdown. */
#include "kernel/diagram/wording.h"

static bool is_word_character(char c)
{
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (unsigned char)c >= 0x80;
}

/* A label is read as Mermaid, Markdown and HTML in turn, so only what means nothing to all three is left as it is. */
static void add_escaped(buffer *out, algal_str text)
{
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        bool within_word =
            i > 0 && i + 1 < text.len && is_word_character(text.ptr[i - 1]) && is_word_character(text.ptr[i + 1]);
        if (is_word_character(c) || strchr(" ,?=/", c) || (within_word && strchr("-_.", c)))
            buffer_add_char(out, c);
        else
            buffer_printf(out, "#%d;", c);
    }
}

static void add_label(buffer *out, diagram_lines lines)
{
    buffer_add_char(out, '"');
    EACH (line, lines) {
        if (line != lines.items)
            buffer_add_cstr(out, "<br/>");
        add_escaped(out, line->text);
    }
    buffer_add_char(out, '"');
}

algal_str diagram_mermaid(algal_arena *arena, const diagram *picture)
{
    buffer out = {.arena = arena};
    buffer classes = {.arena = arena};
    buffer_add_cstr(&out, "flowchart TD\n");
    for (size_t i = 0; i < picture->nodes.count; i++) {
        const diagram_node *drawn = &picture->nodes.items[i];
        diagram_look look = diagram_node_look(picture, drawn);
        buffer_printf(&out, "  n%zu[", i);
        add_label(&out, diagram_node_lines(arena, picture, drawn));
        buffer_printf(&out, "]:::%s\n", look.name);

        algal_str definition =
            str_format(arena, "  classDef %s fill:%s,stroke:%s,color:#0f172a\n", look.name, look.fill, look.stroke);
        if (!str_contains(buffer_str(&classes), definition))
            buffer_add(&classes, definition);
    }
    EACH (drawn, picture->edges) {
        diagram_lines lines = diagram_edge_lines(arena, picture, drawn);
        buffer_printf(&out, "  n%zu %s", drawn->from, drawn->edge->on_fail ? "-.->" : "-->");
        if (lines.count) {
            buffer_add_char(&out, '|');
            add_label(&out, lines);
            buffer_add_char(&out, '|');
        }
        buffer_printf(&out, " n%zu\n", drawn->to);
    }
    buffer_add(&out, buffer_str(&classes));
    return buffer_str(&out);
}
