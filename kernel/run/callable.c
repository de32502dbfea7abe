#include "kernel/run/callable.h"

#include <stdlib.h>

static size_t inputs_named(const program *graph, algal_str name)
{
    size_t count = 0;
    EACH (each, graph->nodes)
        count += each->cell->kind == CELL_INPUT && ports_find(each->outputs, name);
    return count;
}

static int compare_names(const void *a, const void *b)
{
    return str_compare(((const interface_port *)a)->name, ((const interface_port *)b)->name);
}

/* A port name that two input cells share is told apart as `cell_port`, which no id can be. */
static interface_side implied_inputs(algal_arena *arena, const program *graph)
{
    interface_side inputs = {};
    EACH (each, graph->nodes) {
        algal_ports ports = each->cell->kind == CELL_INPUT ? each->outputs : (algal_ports){};
        EACH (port, ports) {
            algal_str id = each->cell->id;
            algal_str name =
                inputs_named(graph, port->name) > 1 ? STR_JOIN(arena, id, STR("_"), port->name) : port->name;
            PUSH(arena, &inputs, {name, {id, port->name}});
        }
    }
    if (inputs.count)
        qsort(inputs.items, inputs.count, sizeof *inputs.items, compare_names);
    return inputs;
}

callable callable_of(algal_arena *arena, const program *graph)
{
    const algal_manifest *manifest = graph->manifest;
    callable target = {.graph = graph,
                       .name = manifest->key,
                       .description = manifest->note.len ? manifest->note : manifest->name,
                       .targets = manifest->has_interface ? manifest->inputs : implied_inputs(arena, graph)};
    str_strip_prefix(&target.name, STR("organism:"));
    algal_port *ports = NEW_ARRAY(arena, algal_port, target.targets.count);
    EACH (input, target.targets) {
        algal_port *port = &ports[target.inputs.count++];
        *port = *ports_find(program_find(graph, input->target.cell)->outputs, input->target.port);
        port->name = input->name;
    }
    target.inputs.items = ports;
    return target;
}

static algal_status check_inputs(algal_arena *arena, algal_ports ports, const algal_json *inputs, algal_error *err)
{
    const char **names = NEW_ARRAY(arena, const char *, ports.count + 1);
    for (size_t i = 0; i < ports.count; i++)
        names[i] = str_cstr(arena, ports.items[i].name);
    json_reader reader = {.err = err};
    json_cursor at = read_root(&reader, inputs);
    read_keys(at, names);
    EACH (port, ports)
        if (!port->optional && !algal_json_get(inputs, port->name))
            read_fail(at, ALGAL_INPUT_MISSING, "the input \"%.*s\" is required", STR_ARG(port->name));
    TRY(reader.status);
    return ports_check(ports, inputs, err);
}

static bool is_keyed_by_cell(const program *graph, const algal_json *inputs)
{
    EACH_MEMBER (member, inputs) {
        const node *source = program_find(graph, member->key);
        if (!source || source->cell->kind != CELL_INPUT || member->value->kind != ALGAL_JSON_OBJECT)
            return false;
        EACH_MEMBER (port, member->value)
            if (!ports_find(source->outputs, port->key))
                return false;
    }
    return json_count(inputs) > 0;
}

algal_status callable_arguments(const algal_json **out, algal_arena *arena, const callable *target,
                                const algal_json *inputs, algal_error *err)
{
    algal_status status = check_inputs(arena, target->inputs, inputs, err);
    *out = status == ALGAL_OK ? interface_arguments(arena, target->targets, inputs) : inputs;
    return status != ALGAL_OK && is_keyed_by_cell(target->graph, inputs) ? ALGAL_OK : status;
}

const algal_json *final_outputs(algal_arena *arena, const algal_manifest *manifest, const algal_receipt *receipt)
{
    if (manifest->outputs.count)
        return algal_receipt_outputs(arena, manifest, receipt);
    json_members outputs = {};
    EACH (each, manifest->cells) {
        bool is_final = true;
        EACH (link, manifest->edges)
            is_final &= !str_equal(link->from.cell, each->id);
        const algal_json *produced = is_final ? JSON_GET(algal_json_get(receipt->cells, each->id), "outputs") : nullptr;
        EACH_MEMBER (port, produced)
            PUSH(arena, &outputs, {endpoint_text(arena, (endpoint){each->id, port->key}), port->value});
    }
    return json_object_of(arena, outputs);
}

const algal_json *callable_result(algal_arena *arena, const algal_manifest *manifest, const algal_receipt *receipt)
{
    bool ok = receipt->outcome == ALGAL_COMPLETE;
    const algal_json *error = json_without(arena, JSON_GET(receipt->json, "failure"), STR("path"));
    if (!ok && !error)
        error = JSON_OBJECT(arena, MEMBER("code", "FAILED"), MEMBER("message", algal_outcome_name(receipt->outcome)));
    return JSON_OBJECT(arena, MEMBER("ok", ok), MEMBER("outputs", final_outputs(arena, manifest, receipt)),
                       MEMBER("receiptDigest", algal_json_digest(receipt->json)),
                       MEMBER("manifestDigest", receipt->manifest_digest), MEMBER("error", error));
}
