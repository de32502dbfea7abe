/* The ports of each kind of cell. */
#include "kernel/manifest/compiler.h"

static const algal_ports data_port = PORTS(PORT("data", JSON));
static const algal_ports ref_port = PORTS(PORT("ref", REF));
static const algal_ports spawn_inputs = PORTS(PORT("args", JSON, .optional = true), PORT("manifest", JSON));
static const algal_ports spawn_outputs = PORTS(PORT("data", JSON), PORT("digest", TEXT));
static const algal_ports decide_outputs = PORTS(PORT("out", JSON));
static const algal_ports recall_outputs = PORTS(PORT("out", JSON), PORT("ref", REF));

static algal_status set_ports(node *target, algal_ports inputs, algal_ports outputs)
{
    target->inputs = inputs;
    target->outputs = outputs;
    return ALGAL_OK;
}

/* Gives `ports` a copy of its own to change. */
static algal_port *own_ports(algal_ports *ports, algal_arena *arena)
{
    algal_port *copy = arena_copy(arena, ports->items, ports->count * sizeof *copy);
    ports->items = copy;
    return copy;
}

static algal_status check_until(const node *target, algal_error *err)
{
    const child_cell *child = target->cell->child;
    const algal_port *port = ports_find(target->outputs, child->until_output);
    if (!port)
        return FAIL(err, ALGAL_INTERFACE_MISMATCH, "until port is missing");
    if (child->until_field.ptr && port->type != ALGAL_PORT_JSON)
        return FAIL(err, ALGAL_GUARD_INVALID, "until.field requires json");
    if (!child->until_field.ptr && port->labels && !json_has_string(port->labels, child->until_equals))
        return FAIL(err, ALGAL_GUARD_INVALID, "until must use a declared label");
    return ALGAL_OK;
}

static algal_status adapt_to_repeat(node *target, algal_arena *arena, algal_error *err)
{
    const child_cell *child = target->cell->child;
    algal_port *inputs = own_ports(&target->inputs, arena);
    EACH_MEMBER (carried, child->carry) {
        const algal_port *from = ports_find(target->outputs, carried->key);
        const algal_port *to = ports_find(target->inputs, json_str(carried->value));
        if (!from || !to)
            return FAIL(err, ALGAL_INTERFACE_MISMATCH, "carry must name interface ports");
        if (!ports_compatible(from, to))
            return FAIL(err, ALGAL_TYPE_MISMATCH, "repeat carry must preserve interface port types and cardinality");
        inputs[to - inputs].optional = true;
    }
    return child->until_output.ptr ? check_until(target, err) : ALGAL_OK;
}

static algal_status adapt_to_each(node *target, algal_arena *arena, algal_error *err)
{
    algal_port *inputs = own_ports(&target->inputs, arena);
    const algal_port *over = ports_find(target->inputs, target->cell->child->over);
    if (!over)
        return FAIL(err, ALGAL_INTERFACE_MISMATCH, "each.over must name an interface input");
    if (over->type == ALGAL_PORT_CAP)
        return FAIL(err, ALGAL_TYPE_MISMATCH,
                    "each cannot convert a json list into capability inputs; use a typed pass-through input");
    inputs[over - inputs] = (algal_port){.name = over->name, .type = ALGAL_PORT_JSON};

    algal_port *outputs = own_ports(&target->outputs, arena);
    for (size_t i = 0; i < target->outputs.count; i++)
        outputs[i].many = true;
    return ALGAL_OK;
}

static algal_status embed_child(node *target, compiler *state, size_t level, algal_error *err)
{
    const algal_manifest *manifest;
    TRY(resolve_child(&manifest, &target->via, state->arena, state->host, target->cell->child, err));
    TRY_AT(compile_manifest(&target->child, state, manifest, level + 1, err), err, "%.*s", STR_ARG(manifest->key));
    if (!manifest->has_interface)
        return FAIL(err, ALGAL_INTERFACE_MISMATCH, "embedded organism requires interface");
    set_ports(target, target->child->inputs, target->child->outputs);
    if (target->cell->kind == CELL_REPEAT)
        return adapt_to_repeat(target, state->arena, err);
    return target->cell->kind == CELL_EACH ? adapt_to_each(target, state->arena, err) : ALGAL_OK;
}

algal_status compile_signature(node *target, compiler *state, size_t level, algal_error *err)
{
    const cell *declared = target->cell;
    switch (declared->kind) {
    case CELL_INPUT:
    case CELL_CONST:
        return set_ports(target, (algal_ports){}, declared->outputs);
    case CELL_FN:
        target->function = host_find_function(state->host, declared->name);
        if (!target->function)
            return FAIL_JOIN(err, ALGAL_FN_UNKNOWN, STR("unknown fn "), declared->name);
        return set_ports(target, target->function->signature.inputs, target->function->signature.outputs);
    case CELL_TOOL:
        target->tool = host_find_tool(state->host, declared->name);
        if (!target->tool)
            return fail_unknown_tool(err, "tool is not host-admitted", declared->name);
        return set_ports(target, target->tool->signature.inputs, target->tool->signature.outputs);
    case CELL_EXPR:
    case CELL_AGENT:
    case CELL_CLASSIFIER:
    case CELL_GATE:
        return set_ports(target, declared->inputs, (algal_ports){&declared->output.port, 1});
    case CELL_DECIDE:
        return set_ports(target, declared->inputs, decide_outputs);
    case CELL_RECALL:
        return set_ports(target, declared->inputs, recall_outputs);
    case CELL_STORE:
        return set_ports(target, data_port, ref_port);
    case CELL_LOAD:
        return set_ports(target, ref_port, data_port);
    case CELL_SLOT:
        return set_ports(target, declared->writes_slot ? data_port : (algal_ports){}, data_port);
    case CELL_SPAWN:
        return set_ports(target, spawn_inputs, spawn_outputs);
    case CELL_ORGANISM:
    case CELL_REPEAT:
    case CELL_EACH:
        break;
    }
    return embed_child(target, state, level, err);
}
