/* Writing cells, edges and manifests. The order of cells and edges is part of a program's digest. */
#include "kernel/expr/expr.h"
#include "kernel/lang/lower.h"

/* Far beyond any budget, and small enough that multiplying by a limit cannot overflow. */
constexpr uint64_t ATTEMPTS_CEILING = 1'000'000'000;

const algal_json *lower_template(lowering *lower, const char *format, ...)
{
    buffer text = {.arena = lower->arena};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);

    SCOPED_ERROR(unused);
    const algal_json *value;
    return json_parse_in_place(&value, lower->arena, buffer_str(&text), JSON_MAX_VALUES, &unused) == ALGAL_OK
               ? value
               : JSON_NULL;
}

site site_of_helper(lowering *lower, site parent, algal_str id, algal_str title)
{
    return (site){id.ptr ? STR_JOIN(lower->arena, parent.id, STR("-"), id) : parent.id,
                  title.ptr ? STR_JOIN(lower->arena, parent.title, STR(" · "), title) : parent.title};
}

source_origin origin_at(site at, source_role role, const term *source)
{
    return (source_origin){role, source->span, at.title, .term = source};
}

static const algal_json *endpoint_json(algal_arena *arena, endpoint end)
{
    return JSON_OBJECT(arena, MEMBER("cell", end.cell), MEMBER("port", end.port));
}

void emit_cell(lowering *lower, endpoint output, source_origin origin, const algal_json *members, feed_list feeds)
{
    algal_arena *arena = lower->arena;
    PUSH(arena, &lower->graph->cells, {JSON_WITH(arena, members, MEMBER("id", output.cell)), output, origin});
    EACH (input, feeds)
        PUSH(arena, &lower->graph->edges,
             JSON_OBJECT(arena, MEMBER("from", endpoint_json(arena, input->value.from)), MEMBER("guard", input->guard),
                         MEMBER_IF(input->on_fail, "on", "fail"),
                         MEMBER("to", endpoint_json(arena, (endpoint){output.cell, input->port}))));
}

endpoint emit_declaring(lowering *lower, algal_str id, source_origin origin, const algal_json *members, feed_list feeds)
{
    algal_arena *arena = lower->arena;
    if (lower->graph->control)
        PUSH(arena, &feeds, *lower->graph->control);
    json_members inputs = {};
    EACH (input, feeds) {
        const algal_json *port = type_port(arena, input->value.type);
        if (input->many)
            port = JSON_WITH(arena, port, MEMBER("many", true), MEMBER_IF(input->optional, "optional", true));
        PUSH(arena, &inputs, {input->port, port});
    }
    endpoint output = {id, STR("out")};
    emit_cell(lower, output, origin,
              JSON_WITH(arena, members, MEMBER_IF(inputs.count, "inputs", json_object_of(arena, inputs))), feeds);
    return output;
}

lowered emit_expression(lowering *lower, algal_str id, source_origin origin, pure expression, const algal_json *output)
{
    algal_arena *arena = lower->arena;
    const algal_json *members = JSON_OBJECT(
        arena,
        MEMBER("expr", JSON_OBJECT(arena, MEMBER("contract", "algal.expr.v1"), MEMBER("program", expression.program))),
        MEMBER("kind", "expr"), MEMBER("output", output ? output : type_output(arena, expression.type)));
    return (lowered){expression.type, emit_declaring(lower, id, origin, members, expression.reads)};
}

feed emit_trigger(lowering *lower, site at, const term *source, algal_str port)
{
    site trigger = site_of_helper(lower, at, STR("trigger"), STR("trigger"));
    pure always = {algal_json_bool(true), .type = {.kind = TYPE_BOOLEAN}};
    return (feed){port, .value = emit_expression(lower, trigger.id, origin_at(trigger, ROLE_CALL_TRIGGER, source),
                                                 always, nullptr)};
}

const algal_json *embed_unit(lowering *lower, const char *kind, const source_unit *unit, uint64_t times)
{
    if (!unit)
        return nullptr;
    graph *parent = lower->graph;
    parent->attempts += unit->attempts * times;
    if (parent->attempts > ATTEMPTS_CEILING)
        parent->attempts = ATTEMPTS_CEILING;
    if (unit->depth + 1 > parent->depth)
        parent->depth = unit->depth + 1;
    return JSON_OBJECT(lower->arena, MEMBER("kind", kind), MEMBER("manifest", algal_manifest_digest(unit->manifest)));
}

static const algal_json *budgets_json(algal_arena *arena, run_budgets budgets)
{
    return JSON_OBJECT(arena, MEMBER("maxAgentCalls", budgets.max_agent_calls),
                       MEMBER("maxContextBytes", budgets.max_context_bytes), MEMBER("maxDepth", budgets.max_depth),
                       MEMBER("maxOutputBytes", budgets.max_output_bytes), MEMBER("maxSteps", budgets.max_steps),
                       MEMBER("maxWork", budgets.max_work));
}

static const algal_json *manifest_json(algal_arena *arena, const graph *made, const unit_plan *plan)
{
    json_members ports = {};
    json_members inputs = {};
    EACH (input, made->inputs) {
        PUSH(arena, &ports, {input->port, type_port(arena, input->type)});
        PUSH(arena, &inputs, {input->port, endpoint_json(arena, (endpoint){STR("input"), input->port})});
    }
    json_members outputs = {};
    EACH (output, plan->outputs)
        PUSH(arena, &outputs, {output->port, endpoint_json(arena, output->value.from)});

    json_items cells = {};
    if (ports.count)
        PUSH(arena, &cells,
             JSON_OBJECT(arena, MEMBER("id", "input"), MEMBER("kind", "input"),
                         MEMBER("outputs", json_object_of(arena, ports))));
    EACH (each, made->cells)
        PUSH(arena, &cells, each->json);

    const algal_json *interface = JSON_OBJECT(arena, MEMBER("inputs", json_object_of(arena, inputs)),
                                              MEMBER("outputs", json_object_of(arena, outputs)));
    return JSON_OBJECT(arena, MEMBER("budgets", budgets_json(arena, plan->budgets)),
                       MEMBER("cells", json_array_of(arena, cells)), MEMBER("contract", "algal.organism.v1"),
                       MEMBER("edges", json_array_of(arena, made->edges)), MEMBER("interface", interface),
                       MEMBER("key", plan->key), MEMBER("name", plan->name));
}

/* What is wrong with one cell, in the terms of the source; nullptr if it is none of the usual things. */
static const char *cell_problem(algal_arena *arena, const draft_cell *made)
{
    const algal_json *inputs = JSON_GET(made->json, "inputs");
    const algal_json *program = JSON_GET(JSON_GET(made->json, "expr"), "program");
    str_list names = {};
    EACH_MEMBER (input, inputs)
        PUSH(arena, &names, input->key);
    if (names.count > 32)
        return "reads more than 32 names";
    if (program && expr_check(arena, program, names.items, names.count))
        return "is too large or too deep for one cell";
    return nullptr;
}

/* Says which limit of a manifest the program is past. `cause` is what the manifest's reader found. */
static void fail_limits(lowering *lower, size_t cells, const algal_error *cause)
{
    const graph *made = lower->graph;
    source_span whole = lower->pass->file->syntax->span;
    const char *split = "move some steps into a program of their own, and call it";
    if (cells > MANIFEST_MAX_CELLS)
        LOWER_FAIL(lower, whole, split, "this needs %zu cells, and a manifest holds at most %zu", cells,
                   MANIFEST_MAX_CELLS);
    if (made->edges.count > MANIFEST_MAX_EDGES)
        LOWER_FAIL(lower, whole, split, "this needs %zu edges, and a manifest holds at most %zu", made->edges.count,
                   MANIFEST_MAX_EDGES);

    size_t index = cells - made->cells.count;
    EACH (each, made->cells) {
        bool blamed = str_starts_with(cause->place, str_format(lower->arena, "cells[%zu]", index++));
        const char *problem = cell_problem(lower->arena, each);
        if (!problem && !blamed)
            continue;
        source_position at = source_position_at(lower->pass->file->text, each->origin.span.start);
        if (problem)
            LOWER_FAIL(lower, whole, "give some of its parts a name with `let`", "the expression at %zu:%zu %s",
                       at.line, at.column, problem);
        LOWER_FAIL(lower, whole, cause->hint.ptr, "the step at %zu:%zu is refused: %.*s", at.line, at.column,
                   STR_ARG(cause->message));
    }
    LOWER_FAIL(lower, whole, cause->hint.ptr, "the program is refused as a manifest: %.*s", STR_ARG(cause->message));
}

source_unit *emit_unit(lowering *lower, unit_plan plan)
{
    if (lower->pass->failed)
        return nullptr;
    const graph *made = lower->graph;
    LIST(source_origin) origins = {};
    if (made->inputs.count)
        PUSH(lower->arena, &origins, plan.input);
    EACH (each, made->cells)
        PUSH(lower->arena, &origins, each->origin);

    source_unit *unit = NEW(lower->arena, source_unit);
    *unit =
        (source_unit){lower->pass->file, .origins = origins.items, .attempts = made->attempts, .depth = made->depth};
    SCOPED_ERROR(cause);
    if (algal_manifest_parse(&unit->manifest, lower->arena, manifest_json(lower->arena, made, &plan), &cause) ==
        ALGAL_OK)
        return unit;
    fail_limits(lower, origins.count, &cause);
    return nullptr;
}

source_unit *emit_generated_unit(lowering *lower, unit_plan plan)
{
    /* Past these ceilings the program that holds the unit is refused. */
    plan.budgets = source_default_budgets;
    plan.budgets.max_agent_calls = lower->graph->attempts < 64 ? lower->graph->attempts : 64;
    plan.budgets.max_depth = lower->graph->depth < 8 ? lower->graph->depth : 8;
    source_unit *unit = emit_unit(lower, plan);
    if (unit)
        unit->generated = true;
    return unit;
}
