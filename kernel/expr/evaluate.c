/* The evaluator proper: it pays for a node, evaluates arguments as the operator's row says, and checks the result. */
#include "kernel/expr/machine.h"

const algal_json *expr_lookup(const expr_machine *machine, algal_str name)
{
    for (const expr_binding *binding = machine->bindings; binding; binding = binding->outer)
        if (str_equal(binding->name, name))
            return binding->value;
    return algal_json_get(machine->environment, name);
}

bool expr_to_index(uint64_t *out, const algal_json *value)
{
    *out = UINT64_MAX;
    return json_to_count(out, value) || (value->kind == ALGAL_JSON_NUMBER && value->number >= 0x1p64);
}

bool expr_check_type(expr_machine *machine, const expr_call *call, size_t index, const algal_json *value,
                     expr_type type)
{
    static const struct {
        const char *want;
        algal_json_kind kind;
    } types[EXPR_DATA + 1] = {
        [EXPR_BOOL] = {"bool", ALGAL_JSON_BOOL},          [EXPR_NUMBER] = {"number", ALGAL_JSON_NUMBER},
        [EXPR_STRING] = {"string", ALGAL_JSON_STRING},    [EXPR_LIST] = {"list", ALGAL_JSON_ARRAY},
        [EXPR_MAP] = {"map", ALGAL_JSON_OBJECT},          [EXPR_INDEX] = {"nonneg integer", ALGAL_JSON_NUMBER},
        [EXPR_NAME] = {"name string", ALGAL_JSON_STRING},
    };
    uint64_t unused;
    if (!types[type].want || (type == EXPR_INDEX ? expr_to_index(&unused, value) : value->kind == types[type].kind))
        return true;
    return expr_fail_type(machine, call, index, types[type].want, expr_kind_name(value));
}

static bool check_argument(expr_machine *machine, const expr_call *call, size_t index, const algal_json *value)
{
    return expr_check_type(machine, call, index, value, call->op->takes[call->op->variadic ? 0 : index]);
}

const algal_json *expr_argument(expr_machine *machine, const expr_call *call, size_t index)
{
    const algal_json *value = expr_eval(machine, &call->arguments[index]);
    return value && check_argument(machine, call, index, value) ? value : nullptr;
}

static bool evaluate_in_turn(const algal_json **values, expr_machine *machine, const expr_call *call)
{
    for (size_t i = 0; i < call->count; i++)
        if (!(values[i] = expr_argument(machine, call, i)))
            return false;
    return true;
}

static bool evaluate_eagerly(const algal_json **values, expr_machine *machine, const expr_call *call)
{
    size_t size = 1;
    for (size_t i = 0; i < call->count; i++) {
        if (!(values[i] = expr_eval(machine, &call->arguments[i])))
            return false;
        size += values[i]->size + 1;
        if (!WITHIN(machine, VALUE_BYTES, size))
            return false;
    }
    for (size_t i = 0; i < call->count; i++)
        if (!check_argument(machine, call, i, values[i]))
            return false;
    return true;
}

static const algal_json *evaluate_call(expr_machine *machine, const expr_node *node)
{
    const expr_operator *op = node->op;
    expr_call call = {op, node->children, .count = node->source->count - 1};
    /* A name is followed by the steps of a path, which are paid for ahead. */
    if (!expr_charge(machine, op->fuel + (op->takes[0] == EXPR_NAME ? call.count : 0)))
        return nullptr;
    if (op->order == EXPR_LAZY)
        return op->apply(machine, &call);

    const algal_json *few[4];
    const algal_json **values = call.count <= COUNT_OF(few) ? few : expr_new_items(machine, call.count);
    call.values = values;
    bool ok =
        op->order == EXPR_EAGER ? evaluate_eagerly(values, machine, &call) : evaluate_in_turn(values, machine, &call);
    return ok ? op->apply(machine, &call) : nullptr;
}

static const algal_json *evaluate_object(expr_machine *machine, const expr_node *node)
{
    const algal_json *source = node->source;
    if (!WITHIN(machine, OBJECT_KEYS, source->count))
        return nullptr;

    size_t bytes = source->count * sizeof(algal_member);
    algal_member *members = arena_alloc(expr_room(machine, bytes), bytes);
    size_t values_size = 0;
    for (size_t i = 0; i < source->count; i++) {
        const algal_json *value = expr_eval(machine, &node->children[i]);
        if (!value)
            return nullptr;
        members[i] = (algal_member){source->members[i].key, value};
        values_size += value->size;

        /* The keys take less room than the program does, so they are measured only when that could matter. */
        size_t size = values_size + source->size <= EXPR_MAX_VALUE_BYTES ? values_size
                                                                         : expr_new_map(machine, members, i + 1)->size;
        if (!WITHIN(machine, VALUE_BYTES, size - value->size) || !expr_check_value(machine, value, 1) ||
            !WITHIN(machine, VALUE_BYTES, size))
            return nullptr;
    }
    return expr_new_map(machine, members, source->count);
}

const algal_json *expr_eval(expr_machine *machine, const expr_node *node)
{
    if (node->op) {
        const algal_json *result = evaluate_call(machine, node);
        return result && expr_check_value(machine, result, 0) ? result : nullptr;
    }
    /* A scalar is within the limits because its program is, and an object is checked as it is built. */
    if (!expr_charge(machine, 1))
        return nullptr;
    return node->source->kind == ALGAL_JSON_OBJECT ? evaluate_object(machine, node) : node->source;
}

expr_result expr_evaluate(algal_arena *arena, const algal_json *program, const algal_json *environment, uint64_t fuel)
{
    expr_machine machine = {.environment = environment, .fuel = fuel, .caller = arena, .arena = arena};
    expr_node nodes[expr_nodes_needed(program)];
    const algal_json *value = nullptr;
    if (expr_check_environment(&machine) && expr_resolve(nodes, &machine, program))
        value = expr_eval(&machine, nodes);
    if (value && !expr_check_output(&machine, value))
        value = nullptr;
    return (expr_result){expr_hand_over(&machine, value), machine.error, machine.out_of_fuel, fuel - machine.fuel};
}
