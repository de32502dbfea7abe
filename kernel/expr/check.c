/* The static check. It leaves a tree in which every operator has been looked up, so that a loop never searches. */
#include "kernel/expr/machine.h"

typedef struct checker {
    expr_machine *machine;
    expr_node *unused;
} checker;

static bool check_node(checker *check, expr_node *node, const algal_json *source, size_t level);

static expr_node *take_nodes(checker *check, size_t count)
{
    expr_node *nodes = check->unused;
    check->unused += count;
    return nodes;
}

static bool is_identifier(algal_str name)
{
    if (name.len == 0 || name.len > 64)
        return false;
    for (size_t i = 0; i < name.len; i++) {
        char c = name.ptr[i];
        if (c != '_' && !(c >= 'a' && c <= 'z') && !(c >= 'A' && c <= 'Z') && !(i > 0 && c >= '0' && c <= '9'))
            return false;
    }
    return true;
}

static bool check_arity(expr_machine *machine, const expr_operator *op, size_t count)
{
    if (count == op->arity || (count > op->arity && op->variadic))
        return true;
    algal_arena *arena = machine->caller;
    algal_str want =
        op->variadic ? str_format(arena, "%d..", op->arity) : str_format(arena, "%d..%d", op->arity, op->arity);
    machine->error = JSON_OBJECT(arena, MEMBER("code", "EXPR_ARITY"), MEMBER("op", op->name), MEMBER("got", count),
                                 MEMBER("want", want));
    return false;
}

/* Checks the arguments that are names, and gives the scope of the last argument. `bound` has room for two. */
static bool check_names(const expr_binding **out, expr_machine *machine, const expr_operator *op,
                        const algal_json *const *arguments, expr_binding *bound)
{
    *out = machine->bindings;
    for (size_t i = 0; i < op->arity; i++) {
        algal_str name = json_str(arguments[i]);
        if (op->takes[i] == EXPR_NAME && name.ptr && !expr_lookup(machine, name))
            return expr_fail_unbound(machine, name);
        if (op->takes[i] != EXPR_BINDER)
            continue;
        if (!is_identifier(name))
            return expr_fail(machine, "EXPR_PARSE", op->name,
                             str_format(machine->caller, "binder arg %zu must be an identifier <= 64 chars", i));
        *bound = (expr_binding){name, arguments[i], *out};
        *out = bound++;
    }
    return true;
}

static bool check_call(checker *check, expr_node *node, size_t level)
{
    expr_machine *machine = check->machine;
    const algal_json *head = json_item(node->source, 0);
    if (!json_is(head, ALGAL_JSON_STRING))
        return expr_fail(machine, "EXPR_PARSE", (algal_str){}, STR("op head must be a string"));
    node->op = expr_operator_named(head->string);
    if (!node->op)
        return expr_fail(machine, "EXPR_OP", head->string, (algal_str){});

    const algal_json *const *arguments = node->source->items + 1;
    size_t count = node->source->count - 1;
    expr_binding bound[2];
    const expr_binding *outer = machine->bindings;
    const expr_binding *inner;
    if (!check_arity(machine, node->op, count) || !check_names(&inner, machine, node->op, arguments, bound))
        return false;

    expr_node *children = take_nodes(check, count);
    node->children = children;
    if (node->op->takes[0] == EXPR_DATA) {
        children[0] = (expr_node){.source = arguments[0]};
        return true;
    }
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        machine->bindings = i + 1 == count ? inner : outer;
        ok = check_node(check, &children[i], arguments[i], level + 1);
    }
    machine->bindings = outer;
    return ok;
}

static bool check_node(checker *check, expr_node *node, const algal_json *source, size_t level)
{
    *node = (expr_node){.source = source};
    if (!WITHIN(check->machine, PROGRAM_DEPTH, level))
        return false;
    if (source->kind == ALGAL_JSON_ARRAY)
        return check_call(check, node, level);

    expr_node *children = take_nodes(check, json_count(source));
    node->children = children;
    EACH_MEMBER (member, source)
        if (!check_node(check, children++, member->value, level + 1))
            return false;
    return true;
}

bool expr_resolve(expr_node *nodes, expr_machine *machine, const algal_json *program)
{
    return WITHIN(machine, PROGRAM_BYTES, program->size) && WITHIN(machine, PROGRAM_NODES, program->nodes) &&
           check_node(&(checker){machine, nodes + 1}, nodes, program, 1);
}

const algal_json *expr_check(algal_arena *arena, const algal_json *program, const algal_str *names, size_t count)
{
    expr_machine machine = {.environment = json_empty_object(), .caller = arena};
    expr_binding *bindings = NEW_ARRAY(arena, expr_binding, count);
    for (size_t i = 0; i < count; i++) {
        bindings[i] = (expr_binding){names[i], JSON_NULL, machine.bindings};
        machine.bindings = &bindings[i];
    }
    expr_node nodes[expr_nodes_needed(program)];
    return expr_resolve(nodes, &machine, program) ? nullptr : machine.error;
}
