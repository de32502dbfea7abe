/* Branches, names and loops: mostly the operators that decide which of their arguments to evaluate. */
#include "kernel/expr/machine.h"

/* The variant is the value that decides: false for `and`, true for `or`. */
const algal_json *expr_logic(expr_machine *machine, const expr_call *call)
{
    const algal_json *value = nullptr;
    for (size_t i = 0; i < call->count; i++) {
        value = expr_argument(machine, call, i);
        if (!value || value->boolean == (bool)call->op->variant)
            break;
    }
    return value;
}

const algal_json *expr_not([[maybe_unused]] expr_machine *machine, const expr_call *call)
{
    return algal_json_bool(!call->values[0]->boolean);
}

const algal_json *expr_if(expr_machine *machine, const expr_call *call)
{
    const algal_json *condition = expr_argument(machine, call, 0);
    return condition ? expr_eval(machine, &call->arguments[condition->boolean ? 1 : 2]) : nullptr;
}

const algal_json *expr_quote([[maybe_unused]] expr_machine *machine, const expr_call *call)
{
    return call->arguments[0].source;
}

const algal_json *expr_is([[maybe_unused]] expr_machine *machine, const expr_call *call)
{
    return algal_json_bool((int)call->values[0]->kind == call->op->variant);
}

/* Leaves `*value` as nullptr when there is nothing at the step. */
static bool take_step(const algal_json **value, expr_machine *machine, const expr_call *call, size_t index)
{
    const algal_json *step = expr_eval(machine, &call->arguments[index]);
    uint64_t position;
    if (!step)
        return false;
    if (step->kind == ALGAL_JSON_STRING)
        *value = algal_json_get(*value, step->string);
    else if (expr_to_index(&position, step))
        *value = json_item(*value, position);
    else
        return expr_fail_type(machine, call, index,
                              step->kind == ALGAL_JSON_NUMBER ? "nonneg integer index"
                                                              : "string key or nonneg integer index",
                              expr_kind_name(step));
    return true;
}

const algal_json *expr_get(expr_machine *machine, const expr_call *call)
{
    const algal_json *name = expr_argument(machine, call, 0);
    if (!name)
        return nullptr;
    const algal_json *value = expr_lookup(machine, name->string);
    if (!value)
        return expr_fail_unbound(machine, name->string);
    for (size_t i = 1; value && i < call->count; i++)
        if (!take_step(&value, machine, call, i))
            return nullptr;
    return value ? value : JSON_NULL;
}

/* Evaluates the last argument, with `value` under the name that argument `binder` gives. */
static const algal_json *evaluate_body(expr_machine *machine, const expr_call *call, size_t binder,
                                       const algal_json *value)
{
    expr_binding binding = {call->arguments[binder].source->string, value, machine->bindings};
    machine->bindings = &binding;
    const algal_json *result = expr_eval(machine, &call->arguments[call->count - 1]);
    machine->bindings = binding.outer;
    return result;
}

const algal_json *expr_let(expr_machine *machine, const expr_call *call)
{
    const algal_json *value = expr_argument(machine, call, 1);
    return value ? evaluate_body(machine, call, 0, value) : nullptr;
}

static const algal_json *collect(expr_machine *machine, const expr_call *call, bool filtering)
{
    const algal_json *list = expr_argument(machine, call, 0);
    if (!list)
        return nullptr;

    const algal_json **kept = expr_new_items(machine, list->count);
    size_t count = 0;
    size_t size = 1;
    expr_sweeper sweeper = expr_sweeper_start(machine);
    for (size_t i = 0; i < list->count && expr_charge(machine, 1); i++) {
        const algal_json *result = evaluate_body(machine, call, 1, list->items[i]);
        if (!result || (filtering && !expr_check_type(machine, call, i, result, EXPR_BOOL)))
            break;
        if (!filtering || result->boolean) {
            kept[count] = filtering ? list->items[i] : result;
            size += kept[count]->size + 1;
            if (!expr_check_value(machine, kept[count++], 1) || !WITHIN(machine, VALUE_BYTES, size))
                break;
        }
        expr_sweep(&sweeper, machine, kept, filtering ? 0 : count);
    }
    expr_sweeper_end(&sweeper, machine);
    return machine->error ? nullptr : expr_new_list(machine, kept, count);
}

const algal_json *expr_map(expr_machine *machine, const expr_call *call)
{
    return collect(machine, call, false);
}

const algal_json *expr_filter(expr_machine *machine, const expr_call *call)
{
    return collect(machine, call, true);
}

const algal_json *expr_fold(expr_machine *machine, const expr_call *call)
{
    const algal_json *list = expr_argument(machine, call, 0);
    if (!list)
        return nullptr;

    expr_binding total = {call->arguments[2].source->string, expr_argument(machine, call, 1), machine->bindings};
    machine->bindings = &total;
    expr_sweeper sweeper = expr_sweeper_start(machine);
    for (size_t i = 0; total.value && i < list->count; i++) {
        expr_sweep(&sweeper, machine, &total.value, 1);
        total.value = expr_charge(machine, 1) ? evaluate_body(machine, call, 3, list->items[i]) : nullptr;
    }
    expr_sweeper_end(&sweeper, machine);
    machine->bindings = total.outer;
    return total.value;
}
