#include "kernel/base/table.h"
#include "kernel/manifest/compiler.h"

constexpr size_t MAX_LEVEL = 64;
constexpr size_t ALLOWED_MANIFESTS = 1024;
constexpr size_t ALLOWED_CELLS = 4096;
constexpr size_t ALLOWED_EDGES = 16'384;

const node *program_find(const program *graph, algal_str id)
{
    EACH (each, graph->nodes)
        if (str_equal(each->cell->id, id))
            return each;
    return nullptr;
}

algal_status fail_unknown_tool(algal_error *err, const char *message, algal_str name)
{
    algal_error_set(err, ALGAL_TOOL_UNKNOWN, "%s", message);
    error_hint(err, "add \"%.*s\" to the host's tools", STR_ARG(name));
    return ALGAL_TOOL_UNKNOWN;
}

static algal_status charge_allowance(compiler *state, const algal_manifest *manifest, size_t level, algal_error *err)
{
    if (level > MAX_LEVEL)
        return FAIL(err, ALGAL_DEPTH_EXCEEDED, "compile depth exceeds 64");
    state->manifests++;
    state->cells += manifest->cells.count;
    state->edges += manifest->edges.count;
    state->bytes += manifest->json->size;
    if (state->manifests > ALLOWED_MANIFESTS || state->cells > ALLOWED_CELLS || state->edges > ALLOWED_EDGES)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "expanded compilation count budget exceeded");
    if (state->bytes > JSON_MAX_BYTES)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "expanded compilation manifest byte budget exceeded");
    return ALGAL_OK;
}

static algal_status resolve_interface_port(algal_port *out, const program *graph, const interface_port *declared,
                                           bool is_input, algal_error *err)
{
    const node *target = program_find(graph, declared->target.cell);
    if (is_input && (!target || target->cell->kind != CELL_INPUT))
        return FAIL(err, ALGAL_INTERFACE_MISMATCH, "interface inputs must name input cells");
    const algal_port *port = target ? ports_find(target->outputs, declared->target.port) : nullptr;
    if (!port)
        return FAIL(err, ALGAL_INTERFACE_MISMATCH, "interface references missing cell or output port");
    *out = *port;
    out->name = declared->name;
    return ALGAL_OK;
}

static algal_status compile_interface_side(algal_ports *out, algal_arena *arena, const program *graph, bool is_input,
                                           algal_error *err)
{
    interface_side side = is_input ? graph->manifest->inputs : graph->manifest->outputs;
    algal_port *ports = NEW_ARRAY(arena, algal_port, side.count);
    for (size_t i = 0; i < side.count; i++)
        TRY_AT(resolve_interface_port(&ports[i], graph, &side.items[i], is_input, err), err, "interface.%s.%.*s",
               is_input ? "inputs" : "outputs", STR_ARG(side.items[i].name));
    *out = (algal_ports){ports, side.count};
    return ALGAL_OK;
}

static uint64_t ancestors_of(const program *graph, const node *target)
{
    uint64_t ancestors = target->producers;
    for (size_t i = graph->order.count; i-- > 0;)
        if (ancestors & node_bit(graph->order.items[i]))
            ancestors |= graph->order.items[i]->producers;
    return ancestors;
}

static algal_status check_view(const program *graph, const node *viewer, algal_error *err)
{
    const cell_view *view = &viewer->cell->effect->view;
    EACH_ITEM (name, view->inputs)
        if (!ports_find(viewer->inputs, json_str(*name)))
            return FAIL(err, ALGAL_MANIFEST_INVALID, "view names undeclared input");
    if (view->graph && view->cells.count == 0)
        return FAIL(err, ALGAL_MANIFEST_INVALID, "view.graph requires view.cells");
    EACH (viewed, view->cells) {
        const node *source = program_find(graph, viewed->id);
        if (!source || !(ancestors_of(graph, viewer) & node_bit(source)))
            return FAIL(err, ALGAL_MANIFEST_INVALID, "view cell is not an ancestor");
        EACH_ITEM (port, viewed->ports)
            if (!ports_find(source->outputs, json_str(*port)))
                return FAIL(err, ALGAL_MANIFEST_INVALID, "view names missing output port");
    }
    return ALGAL_OK;
}

static algal_status resolve_offers(node *target, const compiler *state, algal_error *err)
{
    EACH_ITEM (name, target->cell->effect->tools) {
        const algal_function *function = host_find_function(state->host, json_str(*name));
        const algal_tool *tool = host_find_tool(state->host, json_str(*name));
        if (function)
            PUSH(state->arena, &target->offers, {function->name, function->description, &function->signature});
        else if (tool)
            PUSH(state->arena, &target->offers, {tool->name, tool->description, &tool->signature});
        else
            return fail_unknown_tool(err, "agent tool is not host-admitted", json_str(*name));
    }
    return ALGAL_OK;
}

algal_status compile_manifest(const program **out, compiler *state, const algal_manifest *manifest, size_t level,
                              algal_error *err)
{
    TRY(charge_allowance(state, manifest, level, err));
    program *graph = NEW(state->arena, program);
    graph->manifest = manifest;
    graph->nodes.count = manifest->cells.count;
    graph->nodes.items = NEW_ARRAY(state->arena, node, graph->nodes.count);
    EACH (each, graph->nodes) {
        each->index = (size_t)(each - graph->nodes.items);
        each->cell = &manifest->cells.items[each->index];
        TRY_AT(compile_signature(each, state, level, err), err, "cell %.*s", STR_ARG(each->cell->id));
    }
    TRY(compile_interface_side(&graph->inputs, state->arena, graph, true, err));
    TRY(compile_interface_side(&graph->outputs, state->arena, graph, false, err));
    TRY(compile_edges(graph, state->arena, err));
    EACH (each, graph->nodes) {
        if (each->cell->effect) {
            TRY_AT(check_view(graph, each, err), err, "cell %.*s", STR_ARG(each->cell->id));
            TRY_AT(resolve_offers(each, state, err), err, "cell %.*s", STR_ARG(each->cell->id));
        }
    }
    *out = graph;
    return ALGAL_OK;
}

algal_status program_compile(const program **out, algal_arena *arena, const algal_host *host,
                             const algal_manifest *manifest, size_t level, algal_error *err)
{
    compiler state = {.arena = arena, .host = host};
    return compile_manifest(out, &state, manifest, level, err);
}

static void collect_closure(manifest_list *out, table *seen, algal_arena *arena, const program *graph)
{
    void **mark = table_slot(seen, arena, digest_str(arena, algal_manifest_digest(graph->manifest)));
    if (*mark)
        return;
    *mark = out;
    EACH (each, graph->nodes)
        if (each->child)
            collect_closure(out, seen, arena, each->child);
    PUSH(arena, out, graph->manifest);
}

manifest_list program_closure(algal_arena *arena, const program *graph)
{
    manifest_list closure = {};
    collect_closure(&closure, &(table){}, arena, graph);
    return closure;
}
