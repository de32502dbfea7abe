/*
 * `manifest.compile.v1`: a plan, which a model can write, becomes a chain of functions.
 *
 *     step    = 'const:' JSON | 'fn:'? NAME (';' binding)*
 *     binding = PORT '=' VALUE
 */
#include "kernel/manifest/manifest.h"
#include "kernel/run/functions.h"

constexpr size_t LITERAL_MAX_BYTES = 4096;

typedef struct planner {
    algal_arena *arena;
    algal_error *err;
    json_items cells;
    json_items edges;
    str_list names;
    algal_port_type source_type;
    endpoint chain; /* where the value so far comes from; it has no cell while that is `src` */
    algal_port_type chain_type;
} planner;

static const endpoint source = {STR_INIT("src"), STR_INIT("value")};

static const algal_json *endpoint_json(algal_arena *arena, endpoint end)
{
    end = end.cell.ptr ? end : source;
    return JSON_OBJECT(arena, MEMBER("cell", end.cell), MEMBER("port", end.port));
}

static void add_edge(planner *plan, endpoint from, endpoint to)
{
    algal_arena *arena = plan->arena;
    PUSH(arena, &plan->edges,
         JSON_OBJECT(arena, MEMBER("from", endpoint_json(arena, from)), MEMBER("to", endpoint_json(arena, to))));
}

static void add_constant(planner *plan, endpoint at, algal_port_type type, const algal_json *value)
{
    algal_arena *arena = plan->arena;
    const algal_json *port = JSON_OBJECT(arena, MEMBER("type", port_type_name(type)), MEMBER("value", value));
    PUSH(arena, &plan->cells,
         JSON_OBJECT(arena, MEMBER("id", at.cell), MEMBER("kind", "const"),
                     MEMBER("outputs", JSON_OBJECT(arena, MEMBER_AT(at.port, port)))));
}

static algal_status add_const_step(planner *plan, algal_str id, algal_str literal, algal_str bindings)
{
    const algal_json *value;
    if (bindings.ptr)
        return FAIL(plan->err, ALGAL_PARSE_FAILED, "const steps cannot carry bindings");
    if (algal_json_parse(&value, plan->arena, literal, plan->err) != ALGAL_OK)
        return FAIL(plan->err, ALGAL_PARSE_FAILED, "const step requires a JSON-encoded literal");
    TRY(json_check_bounds(value, plan->err));
    if (value->size > LITERAL_MAX_BYTES)
        return FAIL(plan->err, ALGAL_BUDGET_EXHAUSTED, "const literal bytes");
    plan->chain = (endpoint){id, STR("value")};
    plan->chain_type = value->kind == ALGAL_JSON_STRING ? ALGAL_PORT_TEXT : ALGAL_PORT_JSON;
    add_constant(plan, plan->chain, plan->chain_type, value);
    PUSH(plan->arena, &plan->names, STR("const"));
    return ALGAL_OK;
}

typedef struct binding {
    const algal_port *port;
    algal_str text;
} binding;

typedef LIST(binding) binding_list;

/* Bindings to ports that the function lacks are left out. */
static algal_status read_bindings(binding_list *out, const planner *plan, algal_ports ports, algal_str rest)
{
    for (algal_str text; str_split(&text, &rest, STR(";"));) {
        algal_str name = {};
        str_split(&name, &text, STR("="));
        if (!text.ptr)
            return FAIL(plan->err, ALGAL_PARSE_FAILED, "binding requires PORT=VALUE");
        json_reader reader = {.err = plan->err};
        const algal_port *port = ports_find(ports, read_id(read_root(&reader, JSON(plan->arena, name))));
        TRY(reader.status);
        if (text.len > LITERAL_MAX_BYTES)
            return FAIL(plan->err, ALGAL_BUDGET_EXHAUSTED, "binding literal bytes");
        if (port)
            PUSH(plan->arena, out, {port, text});
    }
    return ALGAL_OK;
}

/* `value`, or else the only required port that is not bound; nullptr when there is no such one. */
static const algal_port *chain_port(algal_ports ports, binding_list bindings)
{
    const algal_port *found = ports_find(ports, STR("value"));
    if (found)
        return found;
    size_t candidates = 0;
    EACH (port, ports) {
        bool is_open = !port->optional;
        EACH (bound, bindings)
            is_open &= bound->port != port;
        candidates += is_open;
        found = is_open ? port : found;
    }
    return candidates == 1 ? found : nullptr;
}

static algal_status add_binding(planner *plan, algal_str id, const algal_function *function, binding bound)
{
    algal_str name = bound.port->name;
    const algal_json *value = JSON(plan->arena, bound.text);
    bool is_text = bound.port->type == ALGAL_PORT_TEXT;
    if (!is_text && algal_json_parse(&value, plan->arena, bound.text, plan->err) != ALGAL_OK)
        return FAIL_JOIN(plan->err, ALGAL_PARSE_FAILED, name, STR("= must be JSON-encoded for "), function->name);
    endpoint constant = {STR_JOIN(plan->arena, id, STR("-"), name), name};
    add_constant(plan, constant, is_text ? ALGAL_PORT_TEXT : ALGAL_PORT_JSON, value);
    add_edge(plan, constant, (endpoint){id, name});
    return ALGAL_OK;
}

static algal_status add_fn_step(planner *plan, size_t index, algal_str id, const algal_function *function,
                                algal_str rest)
{
    algal_str name = function->name;
    binding_list bindings = {};
    TRY(read_bindings(&bindings, plan, function->signature.inputs, rest));
    const algal_port *chained = chain_port(function->signature.inputs, bindings);
    if (!chained)
        return FAIL_JOIN(plan->err, ALGAL_PARSE_FAILED, name, STR(" has no single chain port"));
    EACH (bound, bindings)
        if (bound->port != chained)
            TRY(add_binding(plan, id, function, *bound));

    if (chained->many)
        return FAIL_JOIN(plan->err, ALGAL_PARSE_FAILED, STR("cannot chain into "), name, STR("."), chained->name);
    if (!plan->chain.cell.ptr)
        plan->source_type = chained->type;
    else if (plan->chain_type == ALGAL_PORT_JSON && chained->type == ALGAL_PORT_TEXT)
        return FAIL(plan->err, ALGAL_PARSE_FAILED, "step %zu: %.*s.%.*s expects text, pipeline provides json", index,
                    STR_ARG(name), STR_ARG(chained->name));

    add_edge(plan, plan->chain, (endpoint){id, chained->name});
    PUSH(plan->arena, &plan->cells,
         JSON_OBJECT(plan->arena, MEMBER("id", id), MEMBER("kind", "fn"), MEMBER("fn", name)));
    PUSH(plan->arena, &plan->names, name);
    const algal_port *result = &function->signature.outputs.items[0];
    plan->chain = (endpoint){id, result->name};
    plan->chain_type = result->type;
    return ALGAL_OK;
}

static algal_status add_step(planner *plan, size_t index, algal_str rest)
{
    algal_str id = str_format(plan->arena, "s%zu", index);
    algal_str head = {};
    str_split(&head, &rest, STR(";"));
    algal_str name = head;
    if (str_strip_prefix(&name, STR("const:")))
        return add_const_step(plan, id, name, rest);
    str_strip_prefix(&name, STR("fn:"));
    const algal_function *function = builtin_function(name);
    if (function)
        return add_fn_step(plan, index, id, function, rest);
    /* Models add words of their own; one that does not look like a step is passed over. */
    if (str_contains(head, STR(":")) || str_contains(head, STR("=")) || str_starts_with(head, STR("fn")))
        return FAIL(plan->err, ALGAL_PARSE_FAILED, "step %zu requires fn:, const:, or a host fn name", index);
    return ALGAL_OK;
}

static const algal_json *plan_manifest(planner *plan, algal_digest digest)
{
    algal_arena *arena = plan->arena;
    plan->cells.items[0] =
        JSON_OBJECT(arena, MEMBER("id", source.cell), MEMBER("kind", "input"),
                    MEMBER("outputs", JSON_OBJECT(arena, MEMBER("value", port_type_name(plan->source_type)))));
    const algal_json *interface =
        JSON_OBJECT(arena, MEMBER("inputs", JSON_OBJECT(arena, MEMBER("value", endpoint_json(arena, source)))),
                    MEMBER("outputs", JSON_OBJECT(arena, MEMBER("out", endpoint_json(arena, plan->chain)))));
    return JSON_OBJECT(arena, MEMBER("contract", "algal.organism.v1"),
                       MEMBER("key", str_format(arena, "organism:plan-%.16s", DIGEST_HEX(digest))),
                       MEMBER("name", STR_JOIN(arena, STR("Compiled "),
                                               str_join(arena, plan->names.items, plan->names.count, STR("->")))),
                       MEMBER("budgets", JSON_OBJECT(arena, MEMBER("maxAgentCalls", 0U), MEMBER("maxSteps", 32U),
                                                     MEMBER("maxWork", 10'000U))),
                       MEMBER("cells", json_array_of(arena, plan->cells)),
                       MEMBER("edges", json_array_of(arena, plan->edges)), MEMBER("interface", interface));
}

algal_status plan_compile(const algal_json **out, algal_arena *arena, const algal_json *plan, algal_error *err)
{
    planner state = {.arena = arena, .err = err};
    PUSH(arena, &state.cells, nullptr); /* `src`, whose type the first step decides */
    json_reader reader = {.err = err};
    json_cursor steps = read_root(&reader, plan);
    read_list(steps, 4);
    READ_CHECK(steps, json_count(plan) > 0, "plan requires 1..4 steps");
    READ_EACH (step, steps) {
        algal_str text = read_text(step, 4096);
        if (read_ok(step))
            TRY(add_step(&state, step.index, text));
    }
    TRY(reader.status);
    *out = plan_manifest(&state, algal_json_digest(plan));
    return ALGAL_OK;
}
