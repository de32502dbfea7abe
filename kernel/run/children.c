/* The cells that run another organism: organism, repeat, each and spawn. */
#include "kernel/run/ahead.h"
#include "kernel/store/store.h"

/* Runs `child` on its interface inputs, and gives the interface outputs that it produced. */
static algal_status run_child(const algal_json **out, const activation *act, const program *child, algal_str prefix,
                              const algal_json *inputs, algal_error *err)
{
    algal_arena *arena = act->run->arena;
    scope frame = {.graph = child,
                   .args = manifest_arguments(arena, child->manifest, inputs),
                   .prefix = prefix,
                   .depth = act->scope->depth + 1};
    TRY(run_scope(act->run, &frame, err));

    json_members outputs = {};
    EACH (output, child->manifest->outputs) {
        const cell_result *result = &frame.results[program_find(child, output->target.cell)->index];
        PUSH(arena, &outputs, {output->name, algal_json_get(result->outputs, output->target.port)});
    }
    *out = json_object_of(arena, outputs);
    return ALGAL_OK;
}

static algal_str numbered_prefix(const activation *act, algal_str letter, size_t number)
{
    algal_arena *arena = act->run->arena;
    return STR_JOIN(arena, act->path->string, STR("/"), letter, algal_json_text(arena, JSON(arena, number)));
}

algal_status activate_organism(activation *act, algal_error *err)
{
    return run_child(&act->outputs, act, act->node->child, act->path->string, act->inputs, err);
}

algal_status activate_repeat(activation *act, algal_error *err)
{
    const child_cell *loop = act->node->cell->child;
    const algal_json *inputs = act->inputs;
    while (act->rounds < loop->limit) {
        algal_str prefix = numbered_prefix(act, STR("r"), act->rounds++);
        TRY(run_child(&act->outputs, act, act->node->child, prefix, inputs, err));
        EACH_MEMBER (carried, loop->carry)
            inputs = JSON_WITH(act->run->arena, inputs,
                               MEMBER_AT(json_str(carried->value), algal_json_get(act->outputs, carried->key)));
        if (loop->until_output.ptr &&
            value_matches(algal_json_get(act->outputs, loop->until_output), loop->until_field, loop->until_equals))
            break;
    }
    return ALGAL_OK;
}

static const algal_json *collect_outputs(algal_arena *arena, algal_ports ports, json_items runs)
{
    json_members outputs = {};
    EACH (port, ports) {
        json_items values = {};
        EACH (produced, runs) {
            const algal_json *value = algal_json_get(*produced, port->name);
            if (value)
                PUSH(arena, &values, value);
        }
        PUSH(arena, &outputs, {port->name, json_array_of(arena, values)});
    }
    return json_object_of(arena, outputs);
}

algal_status activate_each(activation *act, algal_error *err)
{
    run *state = act->run;
    const child_cell *loop = act->node->cell->child;
    const algal_json *list = algal_json_get(act->inputs, loop->over);
    if (!json_is(list, ALGAL_JSON_ARRAY))
        return FAIL(err, ALGAL_TYPE_MISMATCH, "each requires a list");
    if (list->count > loop->limit)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "each maxItems");

    json_items runs = {};
    EACH_ITEM (item, list) {
        const algal_json *inputs = JSON_WITH(state->arena, act->inputs, MEMBER_AT(loop->over, *item));
        const algal_json *outputs;
        algal_status status =
            run_child(&outputs, act, act->node->child, numbered_prefix(act, STR("i"), act->items++), inputs, err);
        if (status == ALGAL_OK)
            PUSH(state->arena, &runs, outputs);
        else if (state->halt == HALT_PENDING)
            state->halt = HALT_NONE; /* items do not depend on each other, so a scout goes on to the next */
        else
            return status;
    }
    if (runs.count < list->count)
        return scout_pending(state, err);
    act->outputs = collect_outputs(state->arena, act->node->outputs, runs);
    return ALGAL_OK;
}

algal_status store_closure(algal_store *store, const program *graph, algal_error *err)
{
    SCOPED_ARENA(scratch);
    manifest_list closure = program_closure(&scratch, graph);
    EACH (manifest, closure)
        TRY(store_put(store, STORE_MANIFESTS, (*manifest)->json, err));
    return ALGAL_OK;
}

static bool has_capability(algal_ports ports)
{
    EACH (port, ports)
        if (port->type == ALGAL_PORT_CAP)
            return true;
    return false;
}

/* What is spawned is stored with its children, which no root manifest names, so that the receipt replays. */
static algal_status admit_spawned(const program **out, const activation *act, algal_error *err)
{
    run *state = act->run;
    const algal_manifest *manifest;
    TRY(algal_manifest_parse(&manifest, state->arena, JSON_GET(act->inputs, "manifest"), err));
    TRY(run_must(state, store_put(state->host->store, STORE_MANIFESTS, manifest->json, err)));
    algal_status status = program_compile(out, state->arena, state->host, manifest, act->scope->depth + 1, err);
    if (status == ALGAL_IO_FAILED || status == ALGAL_CANCELLED)
        return run_must(state, status);
    TRY(status);
    return run_must(state, store_closure(state->host->store, *out, err));
}

algal_status activate_spawn(activation *act, algal_error *err)
{
    const program *child;
    TRY(admit_spawned(&child, act, err));
    if (has_capability(child->inputs) || has_capability(child->outputs))
        return FAIL(err, ALGAL_TYPE_MISMATCH,
                    "spawn cannot expose capability ports through json; use a typed organism cell");
    const algal_json *args = JSON_GET(act->inputs, "args");
    if (args && args->kind != ALGAL_JSON_OBJECT)
        return FAIL(err, ALGAL_PARSE_FAILED, "expected object");

    const algal_json *data;
    TRY(run_child(&data, act, child, act->path->string, args, err));
    act->outputs =
        JSON_OBJECT(act->run->arena, MEMBER("data", data), MEMBER("digest", algal_manifest_digest(child->manifest)));
    return ALGAL_OK;
}
