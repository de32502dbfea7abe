/* The cells that need nothing but the store, and the table of all kinds. */
#include "kernel/expr/expr.h"
#include "kernel/run/state.h"
#include "kernel/store/store.h"

algal_status check_outputs(algal_ports ports, const algal_json *outputs, algal_str producer, algal_error *err)
{
    EACH_MEMBER (output, outputs)
        if (!ports_find(ports, output->key))
            return FAIL_JOIN(err, ALGAL_TYPE_MISMATCH, STR("cell "), producer, STR(" produced undeclared port "),
                             output->key);
    return ports_check(ports, outputs, err);
}

/* A store that cannot be read ends the run: recorded as a cell's failure, it would never replay. */
static algal_status load_value(const algal_json **out, run *state, const algal_json *ref, algal_error *err)
{
    algal_digest digest;
    *out = nullptr;
    if (!algal_digest_parse(&digest, json_str(ref)))
        return ALGAL_OK;
    return run_must(state, store_get(out, state->arena, state->host->store, STORE_VALUES, digest, err));
}

static algal_status activate_source(activation *act, algal_error *err)
{
    const cell *declared = act->node->cell;
    const algal_json *given =
        declared->kind == CELL_CONST ? declared->value : algal_json_get(act->scope->args, declared->id);
    json_members outputs = {};
    EACH (port, act->node->outputs) {
        const algal_json *value = algal_json_get(given, port->name);
        if (!value)
            continue;
        TRY(port_check(port, value, err));
        const algal_json *target = value;
        if (port->type == ALGAL_PORT_REF)
            TRY(load_value(&target, act->run, value, err));
        if (!target)
            return FAIL(err, ALGAL_STORE_MISS, "input/const reference does not resolve");
        PUSH(act->run->arena, &outputs, {port->name, value});
    }
    act->outputs = outputs.count == json_count(given) ? given : json_object_of(act->run->arena, outputs);
    return ALGAL_OK;
}

algal_status call_function(const algal_json **out, run *state, const algal_function *function, const algal_json *inputs,
                           algal_error *err)
{
    algal_function_result result = {};
    state->work.units += function->signature.cost;
    TRY(function->call(&result, state->arena, inputs, err));
    state->work.units += result.extra_cost;
    *out = result.outputs;
    return ALGAL_OK;
}

static algal_status activate_fn(activation *act, algal_error *err)
{
    return call_function(&act->outputs, act->run, act->node->function, act->inputs, err);
}

algal_status evaluate_expression(const algal_json **out, activation *act, const char *what, algal_error *err)
{
    run *state = act->run;
    expr_result result = expr_evaluate(state->arena, act->node->cell->expression, act->inputs, EXPR_CELL_FUEL);
    state->work.units += result.fuel;
    if (result.out_of_fuel)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "%s fuel exhausted", what);
    if (result.error)
        return FAIL(err, ALGAL_EXPR_FAILED, "%s %s", what, algal_json_text(state->arena, result.error).ptr);
    *out = result.value;
    return ALGAL_OK;
}

static algal_status activate_expr(activation *act, algal_error *err)
{
    const algal_json *value;
    TRY(evaluate_expression(&value, act, "expr", err));
    act->outputs = JSON_OBJECT(act->run->arena, MEMBER("out", value));
    return ALGAL_OK;
}

static algal_status activate_store(activation *act, algal_error *err)
{
    run *state = act->run;
    const algal_json *data = JSON_GET(act->inputs, "data");
    state->work.units += data->size;
    TRY(run_must(state, store_put(state->host->store, STORE_VALUES, data, err)));
    act->outputs = JSON_OBJECT(state->arena, MEMBER("ref", algal_json_digest(data)));
    return ALGAL_OK;
}

static algal_status activate_load(activation *act, algal_error *err)
{
    const algal_json *data;
    TRY(load_value(&data, act->run, JSON_GET(act->inputs, "ref"), err));
    if (!data)
        return FAIL(err, ALGAL_INPUT_MISSING, "reference not in store");
    act->run->work.units += data->size;
    act->outputs = JSON_OBJECT(act->run->arena, MEMBER("data", data));
    return ALGAL_OK;
}

algal_status activate(activation *act, algal_error *err)
{
    static algal_status (*const activations[])(activation *, algal_error *) = {
        [CELL_INPUT] = activate_source,      [CELL_CONST] = activate_source,     [CELL_FN] = activate_fn,
        [CELL_TOOL] = activate_tool,         [CELL_EXPR] = activate_expr,        [CELL_STORE] = activate_store,
        [CELL_LOAD] = activate_load,         [CELL_SLOT] = activate_slot,        [CELL_SPAWN] = activate_spawn,
        [CELL_ORGANISM] = activate_organism, [CELL_REPEAT] = activate_repeat,    [CELL_EACH] = activate_each,
        [CELL_AGENT] = activate_agent,       [CELL_CLASSIFIER] = activate_agent, [CELL_GATE] = activate_agent,
        [CELL_DECIDE] = activate_agent,      [CELL_RECALL] = activate_recall,
    };
    return activations[act->node->cell->kind](act, err);
}
