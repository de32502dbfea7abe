/* Reading the manifest around its cells: names, budgets, edges and the interface. */
#include "kernel/manifest/cell_reader.h"

static void check_size(json_cursor at, const algal_json *document)
{
    SCOPED_ERROR(cause);
    if (json_check_bounds(document, &cause) == ALGAL_OK && document->size > MANIFEST_MAX_BYTES)
        (void)FAIL_HINT(&cause, ALGAL_BUDGET_EXHAUSTED, "the limit is 1 MiB", "manifest bytes");
    if (cause.code)
        read_fail_with(at, &cause);
}

static algal_str read_key(json_cursor at)
{
    algal_str key = read_text(at, 64);
    algal_str id = key;
    READ_CHECK(at, str_strip_prefix(&id, STR("organism:")), "expected organism:<id>");
    READ_CHECK(at, str_is_id(id), "expected lowercase kebab-case id");
    return key;
}

/* Gives the normal form. */
static const algal_json *read_budgets(run_budgets *out, algal_arena *arena, json_cursor at)
{
    if (at.value)
        READ_KEYS(at, "maxSteps", "maxAgentCalls", "maxWork", "maxContextBytes", "maxOutputBytes", "maxDepth");
    out->max_agent_calls = read_int_or(AT(at, "maxAgentCalls"), 0, 64, 16);
    out->max_context_bytes = read_int_or(AT(at, "maxContextBytes"), 1, VALUE_MAX_BYTES, 65'536);
    out->max_depth = read_int_or(AT(at, "maxDepth"), 0, 8, 4);
    out->max_output_bytes = read_int_or(AT(at, "maxOutputBytes"), 1, VALUE_MAX_BYTES, 65'536);
    out->max_steps = read_int_or(AT(at, "maxSteps"), 1, 1024, 256);
    out->max_work = read_int_or(AT(at, "maxWork"), 1, 100'000'000, 1'000'000);
    return JSON_OBJECT(arena, MEMBER("maxAgentCalls", out->max_agent_calls),
                       MEMBER("maxContextBytes", out->max_context_bytes), MEMBER("maxDepth", out->max_depth),
                       MEMBER("maxOutputBytes", out->max_output_bytes), MEMBER("maxSteps", out->max_steps),
                       MEMBER("maxWork", out->max_work));
}

/* Gives the normal form. */
static const algal_json *read_cells(algal_manifest *manifest, algal_arena *arena, json_cursor at)
{
    json_items normal = {};
    if (read_list(at, MANIFEST_MAX_CELLS))
        manifest->cells.items = NEW_ARRAY(arena, cell, at.value->count);
    READ_EACH (entry, at) {
        cell *added = &manifest->cells.items[entry.index];
        PUSH(arena, &normal, read_cell(added, arena, entry));
        EACH (earlier, manifest->cells)
            READ_CHECK(entry, !str_equal(earlier->id, added->id), "duplicate cell id");
        manifest->cells.count++;
    }
    return json_array_of(arena, normal);
}

algal_str endpoint_text(algal_arena *arena, endpoint end)
{
    return STR_JOIN(arena, end.cell, STR("."), end.port);
}

static endpoint read_endpoint(json_cursor at)
{
    READ_KEYS(at, "cell", "port");
    algal_str cell_id = read_id(AT(at, "cell"));
    return (endpoint){cell_id, read_id(AT(at, "port"))};
}

static void read_guard(edge *out, algal_arena *arena, json_cursor at)
{
    out->guard = at.value;
    READ_KEYS(at, "equals", "field", "expr");
    json_cursor expr = AT(at, "expr");
    if (!expr.value) {
        out->guard_equals = read_text(AT(at, "equals"), 64);
        out->guard_field = read_optional_id(AT(at, "field"));
        return;
    }
    READ_CHECK(at, json_count(at.value) == 1, "guard expr cannot mix with equals/field");
    READ_KEYS(expr, "contract", "program");
    READ_CHECK(expr, is_expression_envelope(expr), "guard expr.contract must be algal.expr.v1");
    READ_CHECK(expr, JSON_GET(expr.value, "program"), "guard expr.program is required");
    out->guard_program =
        read_program(arena, AT(expr, "program"), (algal_ports)PORTS(PORT("value", JSON)), "guard expr");
}

static edge read_edge(algal_arena *arena, json_cursor at)
{
    READ_KEYS(at, "from", "to", "guard", "on");
    edge link = {.from = read_endpoint(AT(at, "from"))};
    link.to = read_endpoint(AT(at, "to"));
    if (JSON_GET(at.value, "guard"))
        read_guard(&link, arena, AT(at, "guard"));
    json_cursor trigger = AT(at, "on");
    link.on_fail = trigger.value;
    READ_CHECK(trigger, !link.on_fail || json_is_str(trigger.value, STR("fail")), "unknown edge trigger");
    READ_CHECK(at, !link.on_fail || !link.guard, "fail edge cannot have guard");
    return link;
}

/* Gives the normal form. */
static const algal_json *read_interface_side(interface_side *out, algal_arena *arena, json_cursor at)
{
    if (!at.value)
        return json_empty_object();
    read_map(at, 32, "interface ports");
    READ_EACH (port, at) {
        algal_str name = read_key_id(port);
        PUSH(arena, out, {name, read_endpoint(port)});
    }
    return at.value;
}

/* Gives the normal form. */
static const algal_json *read_interface(algal_manifest *manifest, algal_arena *arena, json_cursor at)
{
    if (!at.value)
        return nullptr;
    manifest->has_interface = true;
    READ_KEYS(at, "inputs", "outputs");
    const algal_json *inputs = read_interface_side(&manifest->inputs, arena, AT(at, "inputs"));
    const algal_json *outputs = read_interface_side(&manifest->outputs, arena, AT(at, "outputs"));
    return JSON_OBJECT(arena, MEMBER("inputs", inputs), MEMBER("outputs", outputs));
}

algal_status algal_manifest_parse(const algal_manifest **out, algal_arena *arena, const algal_json *document,
                                  algal_error *err)
{
    json_reader reader = {.err = err};
    json_cursor at = read_root(&reader, document);
    algal_manifest *manifest = NEW(arena, algal_manifest);
    check_size(at, document);
    READ_KEYS(at, "contract", "key", "name", "note", "budgets", "interface", "cells", "edges");
    read_contract(at, "algal.organism.v1");
    manifest->key = read_key(AT(at, "key"));
    manifest->name = read_text(AT(at, "name"), 120);
    manifest->note = read_optional_text(AT(at, "note"), 2000);
    const algal_json *budgets = read_budgets(&manifest->budgets, arena, AT(at, "budgets"));
    const algal_json *cells = read_cells(manifest, arena, AT(at, "cells"));

    json_cursor edges = AT(at, "edges");
    if (edges.value)
        read_list(edges, MANIFEST_MAX_EDGES);
    READ_EACH (entry, edges)
        PUSH(arena, &manifest->edges, read_edge(arena, entry));
    const algal_json *interface = read_interface(manifest, arena, AT(at, "interface"));
    TRY(reader.status);

    const algal_json *normal =
        JSON_WITH(arena, document, MEMBER("budgets", budgets), MEMBER("cells", cells), MEMBER("interface", interface),
                  MEMBER_IF(!edges.value, "edges", json_empty_array()));
    /* A document that was in normal form already, as in a store, keeps the text and digest that it came with. */
    manifest->json = algal_json_equal(normal, document) ? document : normal;
    check_size(at, manifest->json);
    *out = manifest;
    return reader.status;
}

algal_status manifest_parse_text(const algal_manifest **out, algal_arena *arena, algal_str text, algal_error *err)
{
    const algal_json *document;
    TRY(json_parse_in_place(&document, arena, text, JSON_MAX_VALUES, err));
    return algal_manifest_parse(out, arena, json_without(arena, document, STR("$schema")), err);
}

algal_digest algal_manifest_digest(const algal_manifest *manifest)
{
    return algal_json_digest(manifest->json);
}

const algal_json *interface_arguments(algal_arena *arena, interface_side targets, const algal_json *inputs)
{
    const algal_json *args = json_empty_object();
    EACH (input, targets) {
        const algal_json *value = algal_json_get(inputs, input->name);
        if (!value)
            continue;
        const algal_json *ports = algal_json_get(args, input->target.cell);
        ports = JSON_WITH(arena, ports, MEMBER_AT(input->target.port, value));
        args = JSON_WITH(arena, args, MEMBER_AT(input->target.cell, ports));
    }
    return args;
}

const algal_json *manifest_arguments(algal_arena *arena, const algal_manifest *manifest, const algal_json *inputs)
{
    return interface_arguments(arena, manifest->inputs, inputs);
}
