/* Gathers what is to be drawn. A manifest need not be admitted for that, so that a broken one can be looked at too. */
#include "kernel/diagram/wording.h"
#include "kernel/manifest/compiler.h"

#include <stdlib.h>

static algal_status check_subjects(diagram_request request, algal_error *err)
{
    algal_digest digest = algal_manifest_digest(request.manifest);
    if (request.source && !digest_equal(digest, algal_manifest_digest(request.source->entry->unit->manifest)))
        return FAIL(err, ALGAL_MANIFEST_INVALID, "%.*s does not compile to this manifest",
                    STR_ARG(request.source->entry->key));
    if (request.receipt && !json_seal_is_intact(request.receipt->json))
        return FAIL(err, ALGAL_MANIFEST_INVALID, "the receipt does not match its own digest");
    if (request.receipt && (!digest_equal(digest, request.receipt->manifest_digest) ||
                            !str_equal(request.manifest->key, request.receipt->manifest_key)))
        return FAIL_HINT(err, ALGAL_MANIFEST_INVALID, "draw the organism as it was when the run was made",
                         "the receipt is of %.*s at %s, which is not this manifest",
                         STR_ARG(request.receipt->manifest_key), DIGEST_ARG(request.receipt->manifest_digest));
    if (request.focus.ptr && !request.source)
        return FAIL(err, ALGAL_PARSE_FAILED, "a focus needs the program's source");
    return ALGAL_OK;
}

static bool has_run(algal_arena *arena, const algal_receipt *receipt, algal_str invocation)
{
    algal_str prefix = STR_JOIN(arena, invocation, STR("/"));
    EACH_MEMBER (record, receipt->cells)
        if (str_starts_with(record->key, prefix))
            return true;
    return false;
}

/* Moves the picture, and `*admitted` with it, to the child that the focus names. */
static algal_status enter_focus(diagram *picture, const program **admitted, algal_arena *arena, algal_error *err)
{
    const char *hint =
        "name a call, such as b1-draft, an item, such as b2-notes-each/i0, or a round, such as result/r0";
    algal_str focus = picture->request.focus;
    const char *problem = source_follow(&picture->frames, arena, picture->request.source, focus);
    if (problem)
        return FAIL_HINT(err, ALGAL_MANIFEST_INVALID, hint, "cannot focus on %.*s: %s", STR_ARG(focus), problem);
    const source_frame *last = &picture->frames.items[picture->frames.count - 1];
    if (last->cell->kind != CELL_ORGANISM && !last->indexed)
        return FAIL_HINT(err, ALGAL_MANIFEST_INVALID, hint, "cannot focus on %.*s: it is not one run of a child",
                         STR_ARG(focus));
    if (picture->request.receipt && !has_run(arena, picture->request.receipt, focus))
        return FAIL(err, ALGAL_MANIFEST_INVALID, "%.*s never ran in this receipt", STR_ARG(focus));

    picture->unit = last->origin->child;
    picture->manifest = picture->unit->manifest;
    EACH (frame, picture->frames)
        *admitted = *admitted ? program_find(*admitted, frame->cell->id)->child : nullptr;
    return ALGAL_OK;
}

/* Gives the port's type. One that is not there yet is added, in order of name. */
static const char *add_port(diagram_ports *ports, algal_arena *arena, diagram_port added)
{
    EACH (port, *ports)
        if (str_equal(port->name, added.name))
            return port->type;
    PUSH(arena, ports, added);
    for (size_t at = ports->count - 1; at > 0 && str_compare(ports->items[at - 1].name, added.name) > 0; at--) {
        ports->items[at] = ports->items[at - 1];
        ports->items[at - 1] = added;
    }
    return added.type;
}

static void add_signature(diagram_node *drawn, algal_arena *arena, const node *admitted)
{
    node guessed = {.cell = drawn->cell};
    SCOPED_ERROR(unknown);
    if (!admitted && (drawn->cell->child || compile_signature(&guessed, &(compiler){arena, .host = &(algal_host){}}, 0,
                                                              &unknown) != ALGAL_OK))
        return;
    const node *known = admitted ? admitted : &guessed;
    EACH (port, known->inputs)
        add_port(&drawn->inputs, arena, (diagram_port){port->name, port_type_name(port->type)});
    EACH (port, known->outputs)
        add_port(&drawn->outputs, arena, (diagram_port){port->name, port_type_name(port->type)});
}

static void add_interface(diagram_node *drawn, algal_arena *arena, const algal_manifest *manifest)
{
    EACH (input, manifest->inputs)
        if (str_equal(input->target.cell, drawn->cell->id))
            PUSH(arena, &drawn->interface_inputs, STR_JOIN(arena, input->name, STR(" → "), input->target.port));
    EACH (output, manifest->outputs) {
        if (!str_equal(output->target.cell, drawn->cell->id))
            continue;
        PUSH(arena, &drawn->interface_outputs, STR_JOIN(arena, output->target.port, STR(" → "), output->name));
        add_port(&drawn->outputs, arena, (diagram_port){.name = output->target.port});
    }
}

static diagram_node make_node(algal_arena *arena, const diagram *picture, const program *admitted, size_t index)
{
    const cell *declared = &picture->manifest->cells.items[index];
    diagram_node drawn = {declared, diagram_category_of(declared->kind), declared->id,
                          .details = diagram_cell_details(arena, declared)};
    add_signature(&drawn, arena, admitted ? &admitted->nodes.items[index] : nullptr);
    add_interface(&drawn, arena, picture->manifest);
    if (picture->unit && picture->unit->file) {
        drawn.origin = &picture->unit->origins[index];
        drawn.annotation = source_annotation(arena, picture->unit->file, drawn.origin);
        drawn.label = json_str(JSON_GET(drawn.annotation, "title"));
    }
    algal_str focus = picture->request.focus;
    if (picture->request.receipt)
        drawn.record = algal_json_get(picture->request.receipt->cells,
                                      focus.ptr ? STR_JOIN(arena, focus, STR("/"), declared->id) : declared->id);
    return drawn;
}

static int compare_ids(const void *a, const void *b)
{
    return str_compare(((const diagram_node *)a)->cell->id, ((const diagram_node *)b)->cell->id);
}

static algal_status find_node(size_t *out, const diagram *picture, algal_str id, algal_error *err)
{
    for (*out = 0; *out < picture->nodes.count; ++*out)
        if (str_equal(picture->nodes.items[*out].cell->id, id))
            return ALGAL_OK;
    return FAIL(err, ALGAL_MANIFEST_INVALID, "an edge names the cell %.*s, which is not there", STR_ARG(id));
}

static algal_status add_edge(diagram *picture, algal_arena *arena, const edge *declared, algal_error *err)
{
    diagram_edge drawn = {declared, .condition = diagram_edge_condition(arena, declared)};
    TRY(find_node(&drawn.from, picture, declared->from.cell, err));
    TRY(find_node(&drawn.to, picture, declared->to.cell, err));
    const char *produced =
        add_port(&picture->nodes.items[drawn.from].outputs, arena, (diagram_port){.name = declared->from.port});
    add_port(&picture->nodes.items[drawn.to].inputs, arena, (diagram_port){.name = declared->to.port});
    drawn.type = declared->on_fail ? "json" : produced;
    PUSH(arena, &picture->edges, drawn);
    return ALGAL_OK;
}

/* Without a cycle no path has as many edges as there are nodes. */
static algal_status rank_nodes(diagram *picture, algal_error *err)
{
    diagram_node *nodes = picture->nodes.items;
    for (bool changed = nodes; changed;) {
        changed = false;
        EACH (drawn, picture->edges) {
            if (nodes[drawn->to].rank > nodes[drawn->from].rank)
                continue;
            changed = true;
            nodes[drawn->to].rank = nodes[drawn->from].rank + 1;
            if (nodes[drawn->to].rank >= picture->nodes.count)
                return FAIL(err, ALGAL_MANIFEST_INVALID, "the graph has a cycle, which leads to %.*s",
                            STR_ARG(drawn->edge->to.cell));
        }
    }
    return ALGAL_OK;
}

algal_status diagram_build(diagram *out, algal_arena *arena, diagram_request request, algal_error *err)
{
    TRY(check_subjects(request, err));
    *out = (diagram){request, request.manifest, .unit = request.source ? request.source->entry->unit : nullptr};
    const program *admitted = request.admitted;
    if (request.focus.ptr)
        TRY(enter_focus(out, &admitted, arena, err));

    for (size_t i = 0; i < out->manifest->cells.count; i++)
        PUSH(arena, &out->nodes, make_node(arena, out, admitted, i));
    if (out->nodes.count)
        qsort(out->nodes.items, out->nodes.count, sizeof *out->nodes.items, compare_ids);
    EACH (declared, out->manifest->edges)
        TRY(add_edge(out, arena, declared, err));
    return rank_nodes(out, err);
}
