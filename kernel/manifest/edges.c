/* Checking the edges of a graph, and finding the order in which its cells run. */
#include "kernel/manifest/compiler.h"

static algal_status fail_endpoint(algal_error *err, const char *side, endpoint end, const node *found,
                                  algal_ports ports)
{
    algal_error_set(err, ALGAL_MANIFEST_INVALID, "unknown %s cell/port", side);
    if (!found) {
        error_hint(err, "there is no cell \"%.*s\"", STR_ARG(end.cell));
        return ALGAL_MANIFEST_INVALID;
    }
    SCOPED_ARENA(scratch);
    error_hint(err, "that cell has %s", ports.count ? ports_names(&scratch, ports).ptr : "no such ports");
    return ALGAL_MANIFEST_INVALID;
}

static algal_status check_types(const wire *link, algal_error *err)
{
    if (link->edge->on_fail && link->to_port->type != ALGAL_PORT_JSON)
        return FAIL(err, ALGAL_TYPE_MISMATCH, "failure edge requires json consumer");
    if (link->edge->on_fail || ports_compatible(link->from_port, link->to_port))
        return ALGAL_OK;
    algal_error_set(err, ALGAL_TYPE_MISMATCH, "incompatible edge ports");
    error_hint(err, "this %s output does not fit that %s input", port_type_name(link->from_port->type),
               port_type_name(link->to_port->type));
    return ALGAL_TYPE_MISMATCH;
}

static algal_status check_guard(const edge *declared, const algal_port *producer, algal_error *err)
{
    if (!declared->guard || declared->guard_program)
        return ALGAL_OK;
    if (producer->type != (declared->guard_field.ptr ? ALGAL_PORT_JSON : ALGAL_PORT_CHOICE))
        return FAIL_HINT(err, ALGAL_GUARD_INVALID, "`equals` needs a choice output, and with `field` a json one",
                         "guard does not match producer type");
    if (producer->labels && !json_has_string(producer->labels, declared->guard_equals))
        return FAIL(err, ALGAL_GUARD_INVALID, "guard label not declared");
    return ALGAL_OK;
}

static algal_status connect(wire *link, program *graph, algal_arena *arena, algal_error *err)
{
    const edge *declared = link->edge;
    link->from = program_find(graph, declared->from.cell);
    algal_ports outputs = link->from ? link->from->outputs : (algal_ports){};
    link->from_port = ports_find(outputs, declared->from.port);
    if (!link->from || !link->from_port)
        return fail_endpoint(err, "producer", declared->from, link->from, outputs);
    link->to = program_find(graph, declared->to.cell);
    algal_ports inputs = link->to ? link->to->inputs : (algal_ports){};
    link->to_port = ports_find(inputs, declared->to.port);
    if (!link->to || !link->to_port)
        return fail_endpoint(err, "consumer", declared->to, link->to, inputs);
    TRY(check_types(link, err));
    TRY(check_guard(declared, link->from_port, err));

    node *consumer = &graph->nodes.items[link->to->index];
    EACH (other, consumer->inbound)
        if ((*other)->to_port == link->to_port &&
            (!link->to_port->many || (*other)->edge->on_fail != declared->on_fail))
            return FAIL(err, ALGAL_MANIFEST_INVALID, "input is single-assignment or mixes normal/failure edges");
    PUSH(arena, &consumer->inbound, link);
    consumer->producers |= node_bit(link->from);
    graph->nodes.items[link->from->index].failure_is_caught |= declared->on_fail;
    return ALGAL_OK;
}

/* Every cell that could not be ordered waits on another such, so following them long enough ends inside a cycle. */
static algal_status fail_cycle(const program *graph, uint64_t unordered, algal_error *err)
{
    const node *member = &graph->nodes.items[__builtin_ctzll(unordered)];
    for (size_t i = 0; i < graph->nodes.count; i++)
        member = &graph->nodes.items[__builtin_ctzll(member->producers & unordered)];
    algal_error_set(err, ALGAL_GRAPH_CYCLE, "manifest graph contains a cycle; organisms must be acyclic");
    error_at(err, "cell %.*s", STR_ARG(member->cell->id));
    error_hint(err, "a repeat cell makes a bounded loop");
    return ALGAL_GRAPH_CYCLE;
}

/* Sweeps the cells in declared order, taking each whose producers have been taken. No result can change this order. */
static algal_status order_cells(program *graph, algal_arena *arena, algal_error *err)
{
    uint64_t unordered = 0;
    EACH (each, graph->nodes)
        unordered |= node_bit(each);
    while (unordered) {
        uint64_t before = unordered;
        EACH (each, graph->nodes) {
            if ((unordered & node_bit(each)) && !(unordered & each->producers)) {
                PUSH(arena, &graph->order, each);
                unordered &= ~node_bit(each);
            }
        }
        if (unordered == before)
            return fail_cycle(graph, unordered, err);
    }
    return ALGAL_OK;
}

algal_status compile_edges(program *graph, algal_arena *arena, algal_error *err)
{
    graph->wires.count = graph->manifest->edges.count;
    graph->wires.items = NEW_ARRAY(arena, wire, graph->wires.count);
    for (size_t i = 0; i < graph->wires.count; i++) {
        const edge *declared = graph->wires.items[i].edge = &graph->manifest->edges.items[i];
        TRY_AT(connect(&graph->wires.items[i], graph, arena, err), err, "edges[%zu] (%.*s.%.*s to %.*s.%.*s)", i,
               STR_ARG(declared->from.cell), STR_ARG(declared->from.port), STR_ARG(declared->to.cell),
               STR_ARG(declared->to.port));
    }
    return order_cells(graph, arena, err);
}
