/* Running the cells of one scope, strictly one after another: gather inputs, skip or activate, record. */
#include "kernel/expr/expr.h"
#include "kernel/run/ahead.h"

constexpr uint64_t STEP_COST = 100;
/* After a cancel, cells that only compute get this much more work in which to reach a receipt. */
constexpr uint64_t CANCEL_GRACE_UNITS = 500'000;

/* Notes where the run failed, unless a deeper cell has done so. */
static algal_status stop_at(run *state, algal_str path, algal_error *err)
{
    if (!state->halt && state->failure.code == ALGAL_OK && err->code != ALGAL_EFFECT_SUSPENDED)
        state->failure = (algal_failure){err->code, str_copy(state->arena, err->message), path};
    return err->code;
}

static algal_status check_work(const run *state, algal_error *err)
{
    if (state->work.units > state->root->manifest->budgets.max_work)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "maxWork exhausted");
    return ALGAL_OK;
}

static algal_status check_cancel(run *state, algal_error *err)
{
    if (!algal_cancel_requested(state->host->cancel))
        state->units_when_cancelled = state->work.units;
    else if (state->work.units - state->units_when_cancelled > CANCEL_GRACE_UNITS)
        return run_must(state, FAIL(err, ALGAL_CANCELLED, "the run was cancelled"));
    return ALGAL_OK;
}

bool value_matches(const algal_json *value, algal_str field, algal_str expected)
{
    return json_is_str(field.ptr ? algal_json_get(value, field) : value, expected);
}

static algal_status evaluate_guard(bool *out, run *state, const edge *guarded, const algal_json *value,
                                   algal_error *err)
{
    static const char *const kinds[] = {"null", "boolean", "number", "string", "list", "object"};
    if (!guarded->guard_program) {
        *out = value_matches(value, guarded->guard_field, guarded->guard_equals);
        return check_work(state, err);
    }
    const algal_json *environment = JSON_OBJECT(state->arena, MEMBER("value", value));
    expr_result result = expr_evaluate(state->arena, guarded->guard_program, environment, EXPR_CELL_FUEL);
    state->work.units += result.fuel;
    if (result.error)
        return FAIL(err, ALGAL_GUARD_INVALID, "guard expr %s", algal_json_text(state->arena, result.error).ptr);
    if (result.value->kind != ALGAL_JSON_BOOL)
        return FAIL(err, ALGAL_GUARD_INVALID, "guard expr must produce boolean, got %s", kinds[result.value->kind]);
    *out = result.value->boolean;
    return check_work(state, err);
}

/* Gives nullptr for a dead edge. */
static algal_status carry(const algal_json **out, run *state, const scope *frame, const wire *link, algal_error *err)
{
    const cell_result *producer = &frame->results[link->from->index];
    *out = link->edge->on_fail ? producer->failure : algal_json_get(producer->outputs, link->from_port->name);
    bool passes = true;
    if (*out && link->edge->guard)
        TRY(evaluate_guard(&passes, state, link->edge, *out, err));
    if (!passes)
        *out = nullptr;
    return ALGAL_OK;
}

static void deliver(json_items *arrived, algal_arena *arena, const wire *link, const algal_json *value)
{
    if (!link->to_port->many || !link->from_port->many || link->edge->on_fail) {
        PUSH(arena, arrived, value);
        return;
    }
    EACH_ITEM (item, value)
        PUSH(arena, arrived, *item);
}

/* Leaves `act->inputs` null when the cell is to be skipped. */
static algal_status gather_inputs(activation *act, algal_error *err)
{
    algal_arena *arena = act->run->arena;
    algal_ports ports = act->node->inputs;
    json_items *arrived = NEW_ARRAY(arena, json_items, ports.count);
    EACH (link, act->node->inbound) {
        const algal_json *value;
        TRY(carry(&value, act->run, act->scope, *link, err));
        if (value)
            deliver(&arrived[(*link)->to_port - ports.items], arena, *link, value);
    }

    json_field *inputs = NEW_ARRAY(arena, json_field, ports.count);
    bool has_any = ports.count == 0;
    for (size_t i = 0; i < ports.count; i++) {
        const algal_port *port = &ports.items[i];
        if (arrived[i].count == 0 && !port->optional)
            return ALGAL_OK;
        has_any |= arrived[i].count > 0;
        if (port->many)
            inputs[i] = MEMBER_AT(port->name, json_array_of(arena, arrived[i]));
        else if (arrived[i].count)
            inputs[i] = MEMBER_AT(port->name, arrived[i].items[0]);
    }
    act->inputs = has_any ? json_with(arena, nullptr, inputs, ports.count) : nullptr;
    return ALGAL_OK;
}

/* A replay has no transports, so it takes the checkpoint's word for where a child came from. */
static const algal_json *transport_used(const activation *act)
{
    const algal_json *recorded = algal_json_get(act->run->recorded_cells, act->path->string);
    return recorded ? JSON_GET(recorded, "via") : JSON(act->run->arena, act->node->via);
}

static const algal_json *make_record(const activation *act, const cell_result *result, uint64_t work)
{
    algal_arena *arena = act->run->arena;
    const cell *declared = act->node->cell;
    const algal_json *record =
        JSON_OBJECT(arena, MEMBER("failure", result->failure), MEMBER("outputs", result->outputs),
                    MEMBER("status", act->run->status_names[result->status]), MEMBER("work", work));
    if (declared->kind == CELL_SLOT && result->status != STATUS_SKIPPED)
        return JSON_WITH(arena, record,
                         MEMBER("slot", JSON_OBJECT(arena, MEMBER("mode", declared->writes_slot ? "write" : "read"),
                                                    MEMBER("name", declared->name))));
    if (result->status != STATUS_COMMITTED || (!act->effect_digest && !declared->child))
        return record;
    return JSON_WITH(arena, record, MEMBER("effectDigest", act->effect_digest), MEMBER("toolCalls", act->tool_calls),
                     MEMBER("shadowOut", act->shadow_out), MEMBER_IF(act->rounds > 1, "rounds", act->rounds),
                     MEMBER_IF(act->items > 0, "items", act->items),
                     MEMBER_IF(declared->child, "via", transport_used(act)));
}

static algal_status record_cell(const activation *act, const cell_result *result, uint64_t work, algal_error *err)
{
    run *state = act->run;
    const algal_json *record = make_record(act, result, work);
    PUSH(state->arena, &state->cells, {act->path->string, record});
    run_notify(state,
               (algal_event){ALGAL_EVENT_CELL_END, act->path->string, state->status_names[result->status]->string,
                             record, .error = result->failure ? err : nullptr});
    return run_add_event(state,
                         JSON_OBJECT(state->arena, MEMBER("kind", state->status_events[result->status]),
                                     MEMBER("path", act->path), MEMBER("seq", state->events.count)),
                         err);
}

static algal_status perform(activation *act, algal_error *err)
{
    TRY(ports_check(act->node->inputs, act->inputs, err));
    TRY(activate(act, err));
    return check_outputs(act->node->outputs, act->outputs, act->node->cell->id, err);
}

static algal_status take_step(cell_result *result, activation *act, algal_error *err)
{
    run *state = act->run;
    if (state->work.steps >= state->root->manifest->budgets.max_steps)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "maxSteps exhausted");
    TRY(check_cancel(state, err));
    uint64_t units_before = state->work.units;
    state->work.steps++;
    state->work.units += STEP_COST;
    run_notify(state, (algal_event){ALGAL_EVENT_CELL_START, act->path->string,
                                    .text = str_of(cell_kind_name(act->node->cell->kind))});

    algal_status status = perform(act, err);
    if (state->halt)
        return status;
    if (status == ALGAL_OK)
        *result = (cell_result){STATUS_COMMITTED, .outputs = json_count(act->outputs) ? act->outputs : nullptr};
    else if (status == ALGAL_EFFECT_SUSPENDED)
        *result = (cell_result){.status = STATUS_SUSPENDED};
    else
        *result = (cell_result){STATUS_FAILED, .failure = json_of_error(state->arena, err)};
    TRY(record_cell(act, result, state->work.units - units_before, err));

    if (result->status == STATUS_FAILED && act->node->failure_is_caught)
        state->failure = (algal_failure){};
    else
        TRY(status);
    return check_work(state, err);
}

static algal_status run_cell(cell_result *result, activation *act, algal_error *err)
{
    TRY(gather_inputs(act, err));
    if (act->inputs)
        return take_step(result, act, err);
    *result = (cell_result){.status = STATUS_SKIPPED};
    return record_cell(act, result, 0, err);
}

algal_status run_scope(run *state, scope *frame, algal_error *err)
{
    size_t max_depth = state->root->manifest->budgets.max_depth;
    if (frame->depth > max_depth) {
        algal_error_set(err, ALGAL_DEPTH_EXCEEDED, "depth %zu exceeds maxDepth %zu", frame->depth, max_depth);
        return stop_at(state, frame->prefix, err);
    }

    uint64_t pending = 0; /* only a scout has any: the cells that wait for an answer which is still to come */
    EACH (next, frame->graph->order) {
        const node *each = *next;
        uint64_t calls_before = state->work.agent_calls;
        if (!(each->producers & pending)) {
            algal_str id = each->cell->id;
            algal_str path = frame->prefix.len ? STR_JOIN(state->arena, frame->prefix, STR("/"), id) : id;
            activation act = {.run = state, .scope = frame, .node = each, .path = JSON(state->arena, path)};
            if (run_cell(&frame->results[each->index], &act, err) == ALGAL_OK)
                continue;
            if (state->halt != HALT_PENDING)
                return stop_at(state, path, err);
        }
        scout_pass_over(state, each, calls_before);
        pending |= node_bit(each);
    }
    return pending ? scout_pending(state, err) : ALGAL_OK;
}
