/* Reading the cells that ask a model or a person: agent, classifier, gate, decide and recall. */
#include "kernel/manifest/cell_reader.h"

constexpr size_t PROMPT_MAX_UNITS = 8192;
constexpr size_t DEFAULT_TURNS = 8;
constexpr size_t RECALL_DEFAULT_K = 8;

size_t cell_max_turns(const cell *asking)
{
    if (!asking->effect->tools)
        return 1;
    return asking->budget.max_turns ? asking->budget.max_turns : DEFAULT_TURNS;
}

static const algal_json *read_route(json_cursor at)
{
    if (at.value)
        READ_KEYS(at, "provider", "model", "preset");
    READ_EACH (name, at)
        read_text(name, 64);
    return at.value;
}

static size_t read_attempts(json_cursor retry)
{
    if (!retry.value)
        return 1;
    READ_KEYS(retry, "attempts");
    return read_int(AT(retry, "attempts"), 2, 8);
}

static viewed_cell read_viewed_cell(const cell_view *view, json_cursor at)
{
    bool is_short = json_is(at.value, ALGAL_JSON_STRING);
    if (!is_short)
        READ_KEYS(at, "cell", "ports");
    algal_str id = read_id(is_short ? at : AT(at, "cell"));
    EACH (earlier, view->cells)
        READ_CHECK(at, !str_equal(earlier->id, id), "duplicate view cell");

    json_cursor ports = AT(at, "ports");
    if (ports.value && read_list(ports, 32)) {
        READ_EACH (port, ports) {
            read_id(port);
            READ_CHECK(port, !read_repeats_item(port), "duplicate view port");
        }
        READ_CHECK(ports, ports.value->count > 0, "empty view ports");
    }
    return (viewed_cell){id, ports.value};
}

/* Gives the normal form. */
static const algal_json *read_viewed_cells(cell_view *view, algal_arena *arena, json_cursor at)
{
    json_items normal = {};
    read_list(at, 16);
    READ_EACH (entry, at) {
        viewed_cell viewed = read_viewed_cell(view, entry);
        PUSH(arena, &view->cells, viewed);
        PUSH(arena, &normal, JSON_OBJECT(arena, MEMBER("cell", viewed.id), MEMBER("ports", viewed.ports)));
    }
    READ_CHECK(at, normal.count > 0, "empty view cells");
    return json_array_of(arena, normal);
}

static void read_view(cell_reader *reader)
{
    algal_arena *arena = reader->arena;
    cell_view *view = &reader->cell->effect->view;
    json_cursor at = AT(reader->at, "view");
    if (at.value)
        READ_KEYS(at, "inputs", "cells", "graph", "note");

    json_cursor inputs = AT(at, "inputs");
    if (inputs.value && !json_is_str(inputs.value, STR("*")) && read_list(inputs, 32)) {
        READ_EACH (name, inputs)
            read_id(name);
        view->inputs = inputs.value;
    }
    json_cursor cells = AT(at, "cells");
    const algal_json *normal_cells = cells.value ? read_viewed_cells(view, arena, cells) : nullptr;

    json_cursor graph = AT(at, "graph");
    READ_CHECK(graph, !graph.value || graph.value->kind == ALGAL_JSON_BOOL, "view.graph must be boolean");
    view->graph = json_is_true(graph.value);
    read_optional_text(AT(at, "note"), 2000);
    view->note = JSON_GET(at.value, "note");

    const algal_json *normal =
        JSON_WITH(arena, at.value, MEMBER_IF(!inputs.value, "inputs", "*"), MEMBER("cells", normal_cells));
    reader->normal = JSON_WITH(arena, reader->normal, MEMBER("view", normal));
}

static const algal_json *read_tools(json_cursor at, cell_kind kind)
{
    if (!at.value)
        return nullptr;
    READ_CHECK(at, kind != CELL_GATE, "gate cannot use tools");
    read_list(at, 16);
    READ_EACH (name, at) {
        read_text(name, 64);
        READ_CHECK(name, !read_repeats_item(name), "duplicate tool");
    }
    READ_CHECK(at, json_count(at.value) > 0, "empty tools");
    return at.value;
}

static cell_compaction read_compaction(json_cursor at, const cell *owner)
{
    if (!at.value)
        return (cell_compaction){};
    READ_CHECK(at, owner->kind == CELL_AGENT, "compact is agent-only — only tool-bearing cells accumulate a log");
    READ_KEYS(at, "maxLogBytes", "keepRecent", "route", "mode");
    json_cursor mode = AT(at, "mode");
    if (mode.value) {
        READ_CHECK(mode, json_is_str(mode.value, STR("elide")), "compact.mode must be elide");
        READ_CHECK(at, !JSON_GET(at.value, "route"), "compact.route is not used by elide mode");
    }
    cell_compaction compact = {.mode = mode.value ? COMPACT_ELIDE : COMPACT_TRIAGE};
    compact.max_log_bytes = read_int(AT(at, "maxLogBytes"), 1, VALUE_MAX_BYTES);
    compact.keep_recent = read_int_or(AT(at, "keepRecent"), 0, 8, 0);
    compact.route = read_route(AT(at, "route"));
    READ_CHECK(at, owner->effect->tools, "compact needs tools — no tool log ever accumulates");
    return compact;
}

static const algal_json *read_shadow(json_cursor at, const cell *owner)
{
    if (!at.value)
        return nullptr;
    READ_KEYS(at, "take");
    const algal_json *take = JSON_GET(at.value, "take");
    bool is_label = json_is(take, ALGAL_JSON_STRING) && json_has_string(owner->output.port.labels, take->string);
    READ_CHECK(at, owner->kind == CELL_CLASSIFIER && is_label, "invalid classifier shadow");
    return take;
}

void read_agent_cell(cell_reader *reader)
{
    json_cursor at = reader->at;
    cell *owner = reader->cell;
    effect_cell *effect = owner->effect = NEW(reader->arena, effect_cell);
    READ_KEYS(at, "id", "kind", "inputs", "prompt", "output", "view", "route", "tools", "compact", "shadow", "retry",
              "budget");
    read_cell_inputs(reader);
    effect->prompt = read_text(AT(at, "prompt"), PROMPT_MAX_UNITS);
    read_cell_output(reader);
    READ_CHECK(AT(at, "output"), owner->kind == CELL_AGENT || owner->output.port.type == ALGAL_PORT_CHOICE,
               "classifier/gate requires choice");
    read_view(reader);
    effect->route = read_route(AT(at, "route"));
    effect->tools = read_tools(AT(at, "tools"), owner->kind);
    effect->compact = read_compaction(AT(at, "compact"), owner);
    effect->shadow_take = read_shadow(AT(at, "shadow"), owner);
    effect->attempts = read_attempts(AT(at, "retry"));
    READ_CELL_BUDGET(reader, "maxContextBytes", "maxOutputBytes", "maxTurns", "maxEffectMs");
}

void read_decide_cell(cell_reader *reader)
{
    json_cursor at = reader->at;
    effect_cell *effect = reader->cell->effect = NEW(reader->arena, effect_cell);
    READ_KEYS(at, "id", "kind", "inputs", "prompt", "questions", "view", "route", "retry", "budget");
    read_cell_inputs(reader);
    effect->prompt = read_optional_text(AT(at, "prompt"), PROMPT_MAX_UNITS);
    read_questions(AT(at, "questions"));
    effect->questions = JSON_GET(at.value, "questions");
    read_view(reader);
    effect->route = read_route(AT(at, "route"));
    effect->attempts = read_attempts(AT(at, "retry"));
    READ_CELL_BUDGET(reader, "maxContextBytes", "maxOutputBytes", "maxEffectMs");
}

static algal_str read_embedder(json_cursor at)
{
    algal_str name = at.value ? read_text(at, 64) : STR("local");
    algal_str model = name;
    if (str_is(name, "local") || str_is(name, "gateway") || (str_strip_prefix(&model, STR("gateway:")) && model.len))
        return name;
    READ_FAIL_JOIN(at, STR("unknown embedder \""), name, STR("\" (want local, gateway, or gateway:<model>)"));
    return name;
}

static void read_rerank(effect_cell *effect, json_cursor at)
{
    if (!at.value)
        return;
    READ_KEYS(at, "route", "take");
    json_cursor route = AT(at, "route");
    READ_CHECK(at, route.value, "recall rerank requires route");
    effect->rerank_route = read_route(route);
    READ_CHECK(route, JSON_GET(route.value, "provider") || JSON_GET(route.value, "preset"),
               "recall rerank route requires provider or preset");
    effect->rerank_take = read_int_or(AT(at, "take"), 1, effect->k, effect->k);
}

void read_recall_cell(cell_reader *reader)
{
    json_cursor at = reader->at;
    effect_cell *effect = reader->cell->effect = NEW(reader->arena, effect_cell);
    READ_KEYS(at, "id", "kind", "inputs", "query", "k", "embedder", "route", "rerank", "retry", "budget");
    read_cell_inputs(reader);
    json_cursor query = AT(at, "query");
    READ_CHECK(at, query.value, "recall cell requires query");
    READ_KEYS(query, "contract", "program");
    READ_CHECK(query, is_expression_envelope(query) && JSON_GET(query.value, "program"),
               "recall query must be an algal.expr.v1 program");
    reader->cell->expression = read_program(reader->arena, AT(query, "program"), reader->cell->inputs, "recall query");
    effect->k = read_int_or(AT(at, "k"), 1, 32, RECALL_DEFAULT_K);
    effect->embedder = read_embedder(AT(at, "embedder"));
    effect->route = read_route(AT(at, "route"));
    read_rerank(effect, AT(at, "rerank"));
    effect->attempts = read_attempts(AT(at, "retry"));
    READ_CELL_BUDGET(reader, "maxContextBytes", "maxOutputBytes", "maxEffectMs");
}
