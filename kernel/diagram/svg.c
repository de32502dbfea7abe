/* A diagram as SVG. We write Graphviz's language, and its `dot` places the boxes and labels so that none overlap. */
#include "kernel/base/text.h"
#include "kernel/diagram/wording.h"
#include "kernel/os/child.h"

constexpr int64_t LAYOUT_TIMEOUT_MS = 60'000;
constexpr size_t MAX_SVG_BYTES = 16'777'216;

/* The viewer's fonts are not those that Graphviz measured, but every monospaced one is about this wide for its size. */
#define FONT "fontname=\"DejaVu Sans Mono,Menlo,Consolas,monospace\""
constexpr double CHARACTER_WIDTH = 0.61;

/* Graphviz reads a label as XML, and then expands backslashes in it. */
static void add_escaped(buffer *out, algal_str text)
{
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (c == '\\')
            buffer_add_cstr(out, "\\\\");
        else if (strchr("&<>\"'[]", c))
            buffer_printf(out, "&#%d;", c);
        else
            buffer_add_char(out, c);
    }
}

static void add_label(buffer *out, diagram_lines lines, int size, bool faded)
{
    static const struct {
        int growth;
        const char *colour;
        bool bold;
    } styles[] = {
        [LINE_TITLE] = {2, "#0f172a", true},
        [LINE_KIND] = {-1, .colour = "#475569"},
        [LINE_TEXT] = {0, .colour = "#0f172a"},
        [LINE_STATUS] = {0, "#0f172a", true},
    };
    if (!lines.count) {
        buffer_add_cstr(out, "label=\"\"");
        return;
    }
    buffer_add_cstr(out, "label=<<table border=\"0\" cellspacing=\"0\" cellpadding=\"1\">");
    EACH (line, lines) {
        bool bold = styles[line->style].bold;
        int points = size + styles[line->style].growth;
        int width = (int)((double)text_utf16_length(line->text) * points * CHARACTER_WIDTH) + 8;
        buffer_printf(out, "<tr><td width=\"%d\"><font point-size=\"%d\" color=\"%s\">%s", width, points,
                      faded ? "#94a3b8" : styles[line->style].colour, bold ? "<b>" : "");
        add_escaped(out, line->text);
        buffer_printf(out, "%s</font></td></tr>", bold ? "</b>" : "");
    }
    buffer_add_cstr(out, "</table>>");
}

static bool is_idle(const diagram *picture, size_t index)
{
    return str_is(str_of(diagram_node_look(picture, &picture->nodes.items[index]).name), "idle");
}

static algal_str dot_text(algal_arena *arena, const diagram *picture)
{
    buffer out = {.arena = arena};
    /* The limits stop the search for a tidier layout early, where a dense graph would take minutes. */
    buffer_add_cstr(&out, "digraph organism {\ngraph [" FONT
                          " labelloc=t pad=0.2 nodesep=0.35 ranksep=0.4 nslimit=4 mclimit=0.5 ");
    add_label(&out, diagram_heading(arena, picture), 13, false);
    buffer_add_cstr(&out, "]\nnode [" FONT " shape=box style=\"rounded,filled\" margin=\"0.14,0.06\"]\n"
                          "edge [" FONT " arrowsize=0.7]\n");
    for (size_t i = 0; i < picture->nodes.count; i++) {
        const diagram_node *drawn = &picture->nodes.items[i];
        diagram_look look = diagram_node_look(picture, drawn);
        buffer_printf(&out, "n%zu [fillcolor=\"%s\" color=\"%s\" ", i, look.fill, look.stroke);
        add_label(&out, diagram_node_lines(arena, picture, drawn), 11, is_idle(picture, i));
        buffer_add_cstr(&out, "]\n");
    }
    EACH (drawn, picture->edges) {
        bool faded = is_idle(picture, drawn->from) || is_idle(picture, drawn->to);
        const char *colour = drawn->edge->on_fail ? "#b91c1c" : "#64748b";
        buffer_printf(&out, "n%zu -> n%zu [color=\"%s\" style=%s ", drawn->from, drawn->to, faded ? "#cbd5e1" : colour,
                      drawn->edge->on_fail ? "dashed" : "solid");
        add_label(&out, diagram_edge_lines(arena, picture, drawn), 10, faded);
        buffer_add_cstr(&out, "]\n");
    }
    buffer_add_cstr(&out, "}\n");
    return buffer_str(&out);
}

algal_status diagram_svg(algal_str *out, algal_arena *arena, const diagram *picture, const algal_cancel *cancel,
                         algal_error *err)
{
    const char *dot = child_find_program(arena, "dot");
    if (!dot)
        return FAIL_HINT(err, ALGAL_IO_FAILED, "install the graphviz package, or use the Mermaid format",
                         "SVG needs Graphviz, and its `dot` is not on the PATH");

    child_command command = {.argv = (const char *const[]){dot, "-Tsvg", nullptr}};
    child_options options = {dot_text(arena, picture), LAYOUT_TIMEOUT_MS, cancel,
                             .out = {MAX_SVG_BYTES, .strict = true}, .err = {.tail = 512}};
    child_result result;
    TRY(child_run(&result, arena, &command, &options, err));
    if (result.ending == CHILD_CANCELLED)
        return FAIL(err, ALGAL_CANCELLED, "the drawing was cancelled");
    if (result.ending == CHILD_TIMED_OUT)
        return FAIL_HINT(err, ALGAL_IO_FAILED, "use the Mermaid format",
                         "Graphviz did not finish the layout within a minute");

    /* What comes before the element names a DTD on the web. */
    size_t start = str_find(result.out.head, STR("<svg"));
    if (!child_succeeded(&result) || start == STR_NOT_FOUND)
        return FAIL(err, ALGAL_IO_FAILED, "Graphviz's dot %s: %.*s", child_exit_describe(arena, result.exit),
                    STR_ARG(str_trim(child_output_text(arena, result.err))));
    *out = str_drop(result.out.head, start);
    return ALGAL_OK;
}
