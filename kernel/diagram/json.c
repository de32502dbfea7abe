/* A diagram as data, for tools that draw their own. */
#include "kernel/diagram/wording.h"

static const algal_json *type_json(algal_arena *arena, const char *type)
{
    return type ? JSON(arena, type) : JSON_NULL;
}

static const algal_json *ports_json(algal_arena *arena, diagram_ports ports)
{
    json_items items = {};
    EACH (port, ports)
        PUSH(arena, &items,
             JSON_OBJECT(arena, MEMBER("name", port->name), MEMBER("type", type_json(arena, port->type))));
    return json_array_of(arena, items);
}

static const algal_json *strings_json(algal_arena *arena, str_list strings)
{
    return json_array_of_strings(arena, strings.items, strings.count);
}

static const algal_json *node_json(algal_arena *arena, const diagram *picture, const diagram_node *drawn)
{
    const algal_json *record = drawn->record;
    return JSON_OBJECT(
        arena, MEMBER("id", drawn->cell->id), MEMBER("kind", cell_kind_name(drawn->cell->kind)),
        MEMBER("category", diagram_category_look(drawn->category).name), MEMBER("label", drawn->label),
        MEMBER("details", strings_json(arena, drawn->details)), MEMBER("inputs", ports_json(arena, drawn->inputs)),
        MEMBER("outputs", ports_json(arena, drawn->outputs)),
        MEMBER("interfaceInputs", strings_json(arena, drawn->interface_inputs)),
        MEMBER("interfaceOutputs", strings_json(arena, drawn->interface_outputs)), MEMBER("rank", drawn->rank),
        MEMBER_IF(drawn->origin, "source",
                  JSON_WITH(arena, drawn->annotation,
                            MEMBER("span", source_span_json(arena, picture->unit->file, drawn->origin->span)))),
        MEMBER("status", JSON_GET(record, "status")),
        MEMBER_IF(record, "evidence",
                  JSON_OBJECT(arena, MEMBER("rounds", JSON_GET(record, "rounds")),
                              MEMBER("items", JSON_GET(record, "items")),
                              MEMBER("failure", JSON_GET(record, "failure")))));
}

static const algal_json *edge_json(algal_arena *arena, const diagram *picture, size_t index)
{
    const diagram_edge *drawn = &picture->edges.items[index];
    const algal_json *declared = json_item(JSON_GET(picture->manifest->json, "edges"), index);
    algal_str label = STR_JOIN(arena, drawn->edge->from.port, STR(" → "), drawn->edge->to.port,
                               drawn->condition.ptr ? STR(" · ") : STR(""), drawn->condition);
    return JSON_OBJECT(arena, MEMBER("id", str_format(arena, "e%zu", index)),
                       MEMBER("from", JSON_GET(declared, "from")), MEMBER("to", JSON_GET(declared, "to")),
                       MEMBER("type", type_json(arena, drawn->type)),
                       MEMBER("kind", drawn->edge->on_fail ? "failure" : "data"), MEMBER("guard", drawn->edge->guard),
                       MEMBER("label", label));
}

static const algal_json *scope_json(algal_arena *arena, const diagram *picture)
{
    const diagram_request *request = &picture->request;
    return JSON_OBJECT(arena, MEMBER("rootManifestDigest", algal_manifest_digest(request->manifest)),
                       MEMBER_IF(request->receipt, "rootReceiptDigest", request->receipt->digest),
                       MEMBER("invocationPath", request->focus),
                       MEMBER_IF(picture->unit->file, "source", picture->unit->file->key),
                       MEMBER("generated", picture->unit->generated),
                       MEMBER("frames", source_callers(arena, picture->frames, picture->frames.count)));
}

const algal_json *diagram_json(algal_arena *arena, const diagram *picture)
{
    json_items nodes = {};
    EACH (drawn, picture->nodes)
        PUSH(arena, &nodes, node_json(arena, picture, drawn));
    json_items edges = {};
    for (size_t i = 0; i < picture->edges.count; i++)
        PUSH(arena, &edges, edge_json(arena, picture, i));

    const algal_manifest *manifest = picture->manifest;
    const algal_receipt *receipt = picture->request.receipt;
    const source_file *file = picture->unit ? picture->unit->file : nullptr;
    return JSON_OBJECT(
        arena, MEMBER("contract", "algal.diagram.v1"), MEMBER("view", "exact"), MEMBER("name", manifest->name),
        MEMBER("key", manifest->key), MEMBER("manifestDigest", algal_manifest_digest(manifest)),
        MEMBER("budgets", JSON_GET(manifest->json, "budgets")), MEMBER("nodes", json_array_of(arena, nodes)),
        MEMBER("edges", json_array_of(arena, edges)),
        MEMBER_IF(file, "source",
                  JSON_OBJECT(arena, MEMBER("digest", digest_of(file->text)),
                              MEMBER("compilerVersion", SOURCE_COMPILER_VERSION), MEMBER("profile", SOURCE_PROFILE))),
        MEMBER_IF(receipt, "receipt",
                  JSON_OBJECT(
                      arena, MEMBER("digest", receipt->digest), MEMBER("outcome", algal_outcome_name(receipt->outcome)),
                      MEMBER("verification", "digest-bound"), MEMBER("failure", JSON_GET(receipt->json, "failure")))),
        MEMBER_IF(picture->unit && picture->frames.count, "scope", scope_json(arena, picture)));
}
