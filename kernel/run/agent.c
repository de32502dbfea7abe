/* Agent, classifier, gate and decide cells: the context that they are shown, and their turns with tools. */
#include "kernel/run/effect.h"

/* The members of `object` that the array `names` lists; all of them when it is null. */
static const algal_json *select_members(algal_arena *arena, const algal_json *object, const algal_json *names)
{
    if (!object || !names)
        return object;
    json_members selected = {};
    EACH_MEMBER (member, object)
        if (json_has_string(names, member->key))
            PUSH(arena, &selected, *member);
    return json_object_of(arena, selected);
}

static const algal_json *viewed_cells(const activation *act, const cell_view *view)
{
    algal_arena *arena = act->run->arena;
    json_members cells = {};
    EACH (viewed, view->cells) {
        const cell_result *result = &act->scope->results[program_find(act->scope->graph, viewed->id)->index];
        const algal_json *shown = JSON_OBJECT(arena, MEMBER("status", act->run->status_names[result->status]),
                                              MEMBER("outputs", select_members(arena, result->outputs, viewed->ports)));
        PUSH(arena, &cells, {viewed->id, shown});
    }
    return json_object_of(arena, cells);
}

static const algal_json *viewed_graph(const activation *act, const algal_json *cells)
{
    algal_arena *arena = act->run->arena;
    json_items edges = {};
    EACH (link, act->scope->graph->manifest->edges) {
        if (algal_json_get(cells, link->from.cell) &&
            (algal_json_get(cells, link->to.cell) || str_equal(link->to.cell, act->node->cell->id)))
            PUSH(arena, &edges,
                 JSON_OBJECT(arena, MEMBER("from", endpoint_text(arena, link->from)),
                             MEMBER("to", endpoint_text(arena, link->to)), MEMBER("guard", link->guard)));
    }
    return JSON_OBJECT(arena, MEMBER("edges", json_array_of(arena, edges)));
}

/* The part of the context that every turn shares. */
static const algal_json *view_context(const activation *act)
{
    algal_arena *arena = act->run->arena;
    const cell_view *view = &act->node->cell->effect->view;
    const algal_json *cells = view->cells.count ? viewed_cells(act, view) : nullptr;
    return JSON_OBJECT(arena, MEMBER("cells", cells), MEMBER_IF(view->graph, "graph", viewed_graph(act, cells)),
                       MEMBER("inputs", select_members(arena, act->inputs, view->inputs)), MEMBER("note", view->note));
}

/* The tool that an answer calls, or nullptr for a final answer. */
static const algal_offer *called_tool(const activation *act, const algal_json *answer)
{
    EACH (offer, act->node->offers)
        if (json_is_str(JSON_GET(answer, "tool"), offer->name) &&
            json_is(JSON_GET(answer, "inputs"), ALGAL_JSON_OBJECT))
            return offer;
    return nullptr;
}

static algal_status bind_turn(const algal_json **out, const activation *act, const effect *asked,
                              const algal_json *answer, algal_error *err)
{
    *out = answer;
    return called_tool(act, answer) ? ALGAL_OK : effect_bind(out, act, asked, answer, err);
}

static algal_status check_call(const algal_offer *offer, const algal_json *inputs, algal_error *err)
{
    algal_ports ports = offer->signature->inputs;
    EACH_MEMBER (input, inputs)
        if (!ports_find(ports, input->key))
            return FAIL_JOIN(err, ALGAL_TYPE_MISMATCH, STR("tool "), offer->name, STR(" received undeclared input "),
                             input->key);
    EACH (port, ports) {
        const algal_json *value = algal_json_get(inputs, port->name);
        if (value)
            TRY(port_check(port, value, err));
        else if (!port->optional)
            return FAIL(err, ALGAL_EFFECT_FAILED, "tool missing required input");
    }
    return ALGAL_OK;
}

static algal_status run_call(json_items *log, activation *act, const algal_offer *offer, const algal_json *inputs,
                             size_t turn, algal_error *err)
{
    run *state = act->run;
    TRY(check_call(offer, inputs, err));
    const algal_json *outputs;
    const algal_function *function = host_find_function(state->host, offer->name);
    if (function) {
        TRY(call_function(&outputs, state, function, inputs, err));
        TRY(check_outputs(offer->signature->outputs, outputs, offer->name, err));
    } else {
        algal_str path = str_format(state->arena, "%.*s/t%zu", STR_ARG(act->path->string), turn);
        TRY(call_tool(&outputs, act, host_find_tool(state->host, offer->name), path, inputs, err));
    }
    PUSH(state->arena, log,
         JSON_OBJECT(state->arena, MEMBER("fn", offer->name), MEMBER("inputs", inputs), MEMBER("output", outputs)));
    return ALGAL_OK;
}

static size_t within(size_t declared, size_t most)
{
    return declared && declared < most ? declared : most;
}

algal_effect_kind effect_kind_of(cell_kind kind)
{
    switch (kind) {
    case CELL_CLASSIFIER:
        return ALGAL_EFFECT_CLASSIFIER;
    case CELL_GATE:
        return ALGAL_EFFECT_GATE;
    case CELL_DECIDE:
        return ALGAL_EFFECT_DECIDE;
    case CELL_RECALL:
        return ALGAL_EFFECT_RECALL;
    default:
        return ALGAL_EFFECT_AGENT;
    }
}

/* Everything about a turn's effect but its context. */
static effect cell_effect(const activation *act)
{
    const cell *declared = act->node->cell;
    const run_budgets *budgets = &act->run->root->manifest->budgets;
    effect asked = {
        .request = {.kind = effect_kind_of(declared->kind),
                    .prompt = declared->effect->prompt,
                    .route = declared->effect->route},
        .limits = {within(declared->budget.max_context_bytes, budgets->max_context_bytes),
                   within(declared->budget.max_output_bytes, budgets->max_output_bytes)},
        .contract = declared->output,
        .attempts = declared->effect->attempts,
        .offers_tools = true,
        .bind = bind_turn,
    };
    json_members questions = {};
    EACH_MEMBER (question, declared->effect->questions)
        PUSH(act->run->arena, &questions, *question);
    if (questions.count)
        effect_set_questions(&asked, act->run->arena, questions);
    return asked;
}

static void commit_answer(activation *act, const algal_json *answer, json_items log)
{
    const algal_json *taken = act->node->cell->effect->shadow_take;
    if (taken && !algal_json_equal(taken, answer))
        act->shadow_out = answer;
    act->outputs = JSON_OBJECT(act->run->arena, MEMBER("out", taken ? taken : answer));
    act->tool_calls = log.count ? json_array_of(act->run->arena, log) : nullptr;
}

algal_status activate_agent(activation *act, algal_error *err)
{
    size_t max_turns = cell_max_turns(act->node->cell);
    effect asked = cell_effect(act);
    const algal_json *view = view_context(act);
    json_items log = {};
    for (size_t turn = 0; turn < max_turns; turn++) {
        asked.request.context = JSON_WITH(act->run->arena, view, MEMBER("turn", turn));
        TRY(triage_log(&log, act, &asked, err));
        show_log(&asked, act, log);
        TRY(effect_check_context(&asked, "context view", err));

        const algal_json *answer;
        TRY(effect_ask(&answer, act, &asked, err));
        const algal_offer *offer = called_tool(act, answer);
        if (!offer) {
            commit_answer(act, answer, log);
            return ALGAL_OK;
        }
        TRY(run_call(&log, act, offer, JSON_GET(answer, "inputs"), turn, err));
    }
    return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "cell \"%.*s\" produced no final output within maxTurns %zu",
                STR_ARG(act->node->cell->id), max_turns);
}
