#include "kernel/diagram/wording.h"

#include "kernel/base/excerpt.h"

constexpr size_t LINE_WIDTH = 34;
constexpr size_t MAX_DETAIL = 160;

diagram_category diagram_category_of(cell_kind kind)
{
    static const diagram_category categories[] = {
        [CELL_INPUT] = DIAGRAM_INPUT,
        [CELL_CONST] = DIAGRAM_PURE,
        [CELL_FN] = DIAGRAM_PURE,
        [CELL_EXPR] = DIAGRAM_PURE,
        [CELL_AGENT] = DIAGRAM_MODEL,
        [CELL_CLASSIFIER] = DIAGRAM_MODEL,
        [CELL_DECIDE] = DIAGRAM_MODEL,
        [CELL_GATE] = DIAGRAM_EFFECT,
        [CELL_RECALL] = DIAGRAM_EFFECT,
        [CELL_TOOL] = DIAGRAM_TOOL,
        [CELL_STORE] = DIAGRAM_STATE,
        [CELL_LOAD] = DIAGRAM_STATE,
        [CELL_SLOT] = DIAGRAM_STATE,
        [CELL_EACH] = DIAGRAM_COMPOSITION,
        [CELL_SPAWN] = DIAGRAM_COMPOSITION,
        [CELL_ORGANISM] = DIAGRAM_COMPOSITION,
        [CELL_REPEAT] = DIAGRAM_COMPOSITION,
    };
    return categories[kind];
}

diagram_look diagram_category_look(diagram_category category)
{
    static const diagram_look looks[] = {
        [DIAGRAM_INPUT] = {"input", "#e0f2fe", "#0369a1"},
        [DIAGRAM_PURE] = {"pure", "#f1f5f9", "#64748b"},
        [DIAGRAM_MODEL] = {"model", "#ede9fe", "#6d28d9"},
        [DIAGRAM_EFFECT] = {"effect", "#fce7f3", "#be185d"},
        [DIAGRAM_TOOL] = {"tool", "#ccfbf1", "#0f766e"},
        [DIAGRAM_COMPOSITION] = {"composition", "#dbeafe", "#1d4ed8"},
        [DIAGRAM_STATE] = {"state", "#ecfccb", "#4d7c0f"},
    };
    return looks[category];
}

diagram_look diagram_node_look(const diagram *picture, const diagram_node *drawn)
{
    const algal_json *status = JSON_GET(drawn->record, "status");
    if (!picture->request.receipt || json_is_str(status, STR("committed")))
        return diagram_category_look(drawn->category);
    if (json_is_str(status, STR("failed")))
        return (diagram_look){"failed", "#fecaca", "#b91c1c"};
    if (json_is_str(status, STR("suspended")))
        return (diagram_look){"suspended", "#fef08a", "#a16207"};
    return (diagram_look){"idle", "#ffffff", "#cbd5e1"};
}

static algal_str joined_strings(algal_arena *arena, const algal_json *strings, algal_str separator)
{
    str_list parts = {};
    EACH_ITEM (each, strings)
        PUSH(arena, &parts, json_str(*each));
    return str_join(arena, parts.items, parts.count, separator);
}

static void add_detail(str_list *details, algal_arena *arena, algal_str prefix, algal_str text)
{
    if (text.len)
        PUSH(arena, details, text_clip(arena, STR_JOIN(arena, prefix, text), MAX_DETAIL));
}

static void add_effect_details(str_list *details, algal_arena *arena, const effect_cell *effect)
{
    add_detail(details, arena, STR(""), effect->prompt);
    EACH_MEMBER (question, effect->questions)
        add_detail(details, arena, STR("question "), question->key);
    EACH_MEMBER (route, effect->route)
        add_detail(details, arena, STR_JOIN(arena, route->key, STR(" ")), json_str(route->value));
    add_detail(details, arena, STR("tools "), joined_strings(arena, effect->tools, STR(", ")));
    if (effect->attempts > 1)
        PUSH(arena, details, str_format(arena, "up to %zu attempts", effect->attempts));
}

static void add_child_details(str_list *details, algal_arena *arena, cell_kind kind, const child_cell *child)
{
    PUSH(arena, details, str_format(arena, "child %.12s", DIGEST_HEX(child->manifest)));
    if (kind == CELL_EACH)
        PUSH(arena, details, str_format(arena, "over %.*s, at most %zu", STR_ARG(child->over), child->limit));
    if (kind == CELL_REPEAT)
        PUSH(arena, details, str_format(arena, "at most %zu rounds", child->limit));
    if (child->until_output.ptr)
        add_detail(details, arena, STR("until "),
                   STR_JOIN(arena, child->until_output, child->until_field.ptr ? STR(".") : STR(""), child->until_field,
                            STR(" = "), child->until_equals));
}

str_list diagram_cell_details(algal_arena *arena, const cell *described)
{
    str_list details = {};
    if (described->kind == CELL_SLOT)
        add_detail(&details, arena, described->writes_slot ? STR("write ") : STR("read "), described->name);
    else
        add_detail(&details, arena, STR(""), described->name);
    if (described->expression)
        add_detail(&details, arena, STR(""), algal_json_text(arena, described->expression));
    if (described->kind == CELL_CONST)
        add_detail(&details, arena, STR(""), algal_json_text(arena, described->value));
    if (described->effect)
        add_effect_details(&details, arena, described->effect);
    if (described->child)
        add_child_details(&details, arena, described->kind, described->child);
    add_detail(&details, arena, STR(""), joined_strings(arena, described->output.port.labels, STR(" | ")));
    return details;
}

algal_str diagram_edge_condition(algal_arena *arena, const edge *described)
{
    if (described->on_fail)
        return STR("on failure");
    if (described->guard_program)
        return text_clip(arena, STR_JOIN(arena, STR("if "), algal_json_text(arena, described->guard_program)),
                         MAX_DETAIL);
    if (!described->guard)
        return (algal_str){};
    return STR_JOIN(arena, STR("if "), described->guard_field, described->guard_field.ptr ? STR(" = ") : STR(""),
                    described->guard_equals);
}

/* Adds `text` as at most `max_lines`, broken at spaces where it has any. */
static void add_wrapped(diagram_lines *lines, algal_arena *arena, algal_str text, line_style style, size_t max_lines)
{
    algal_str rest = str_trim(text_on_one_line(arena, str_replace(arena, text, STR("\n"), STR(" "))));
    for (; rest.len && max_lines > 1; max_lines--) {
        algal_str line = text_first_characters(rest, LINE_WIDTH);
        const char *space = line.len < rest.len ? memrchr(line.ptr, ' ', line.len + 1) : nullptr;
        if (space)
            line.len = (size_t)(space - line.ptr);
        PUSH(arena, lines, {line, style});
        rest = str_trim(str_drop(rest, line.len));
    }
    if (rest.len)
        PUSH(arena, lines, {text_clip(arena, rest, LINE_WIDTH), style});
}

static void add_whole(diagram_lines *lines, algal_arena *arena, algal_str text, line_style style)
{
    if (text.len)
        PUSH(arena, lines, {text_on_one_line(arena, text), style});
}

diagram_lines diagram_heading(algal_arena *arena, const diagram *picture)
{
    diagram_lines lines = {};
    add_whole(&lines, arena, picture->manifest->name, LINE_TITLE);
    algal_str key = str_format(arena, "%.*s · %.12s", STR_ARG(picture->manifest->key),
                               DIGEST_HEX(algal_manifest_digest(picture->manifest)));
    add_whole(&lines, arena,
              picture->request.focus.ptr ? STR_JOIN(arena, key, STR(" · at "), picture->request.focus) : key,
              LINE_KIND);
    const algal_receipt *receipt = picture->request.receipt;
    if (receipt)
        add_whole(&lines, arena,
                  str_format(arena, "run %.12s: %s", DIGEST_HEX(receipt->digest), algal_outcome_name(receipt->outcome)),
                  LINE_STATUS);
    return lines;
}

/* A helper cell would repeat the text of the step that it serves, so it says what it does instead. */
static algal_str source_summary(const diagram_node *drawn)
{
    switch (drawn->origin->role) {
    case ROLE_DECISION_CHECK:
        return STR("checks the answer");
    case ROLE_BRANCH_MERGE:
        return STR("takes the arm that ran");
    case ROLE_CALL_TRIGGER:
        return STR("lets the step run");
    case ROLE_EACH_RESULTS:
    case ROLE_TOOL_RESULTS:
        return STR("gathers the results");
    case ROLE_CATCH:
        return STR("catches a failure");
    default:
        return json_str(JSON_GET(drawn->annotation, "summary"));
    }
}

static void add_status(diagram_lines *lines, algal_arena *arena, const algal_json *record)
{
    buffer status = {.arena = arena};
    buffer_add(&status, record ? json_str(JSON_GET(record, "status")) : STR("not reached"));
    static const char *const counts[] = {"rounds", "items"};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        const algal_json *count = algal_json_get(record, str_of(counts[i]));
        if (count)
            buffer_printf(&status, " · %s %s", counts[i], algal_json_text(arena, count).ptr);
    }
    const algal_json *failure = JSON_GET(record, "failure");
    if (failure)
        buffer_printf(&status, " · %.*s", STR_ARG(json_str(JSON_GET(failure, "code"))));
    add_whole(lines, arena, buffer_str(&status), LINE_STATUS);
    add_wrapped(lines, arena, json_str(JSON_GET(failure, "message")), LINE_TEXT, 3);
}

diagram_lines diagram_node_lines(algal_arena *arena, const diagram *picture, const diagram_node *drawn)
{
    diagram_lines lines = {};
    algal_str kind = str_of(cell_kind_name(drawn->cell->kind));
    add_whole(&lines, arena, drawn->label, LINE_TITLE);
    if (drawn->origin) {
        add_whole(&lines, arena, STR_JOIN(arena, drawn->cell->id, STR(" · "), kind), LINE_KIND);
        add_wrapped(&lines, arena, source_summary(drawn), LINE_TEXT, 3);
    } else {
        add_whole(&lines, arena, kind, LINE_KIND);
        EACH (detail, drawn->details)
            add_wrapped(&lines, arena, *detail, LINE_TEXT, lines.count < 4 ? 3 : 1);
        EACH (input, drawn->interface_inputs)
            add_wrapped(&lines, arena, STR_JOIN(arena, STR("input "), *input), LINE_KIND, 1);
        EACH (output, drawn->interface_outputs)
            add_wrapped(&lines, arena, STR_JOIN(arena, STR("output "), *output), LINE_KIND, 1);
    }
    if (picture->request.receipt)
        add_status(&lines, arena, drawn->record);
    return lines;
}

diagram_lines diagram_edge_lines(algal_arena *arena, const diagram *picture, const diagram_edge *drawn)
{
    /* Left out: `out`, which most cells have alone, and the names that the compiler makes up. */
    algal_str from = drawn->edge->from.port;
    algal_str to = drawn->edge->to.port;
    bool from_is_made_up = picture->unit && (str_is(from, "result") || str_starts_with(from, STR("value-")));
    if (str_is(from, "out") || drawn->edge->on_fail || from_is_made_up)
        from = STR("");
    if (str_equal(from, to))
        from = STR("");
    else if (picture->unit && picture->nodes.items[drawn->to].cell->kind == CELL_EXPR)
        to = STR("");
    if (picture->unit && (str_starts_with(to, STR("value-")) || str_starts_with(to, STR("source-"))))
        to = STR("");

    diagram_lines lines = {};
    add_wrapped(&lines, arena, STR_JOIN(arena, from, from.len && to.len ? STR(" → ") : STR(""), to), LINE_KIND, 4);
    add_wrapped(&lines, arena, drawn->condition, LINE_STATUS, 5);
    return lines;
}
