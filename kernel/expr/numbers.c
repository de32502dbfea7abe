/* Arithmetic and comparison. */
#include "kernel/base/text.h"
#include "kernel/expr/machine.h"

#include <math.h>

static double operand(const expr_call *call, size_t index)
{
    return call->values[index]->number;
}

static const algal_json *finite_result(expr_machine *machine, const expr_call *call, double result)
{
    return isfinite(result) ? expr_new_number(machine, result)
                            : expr_fail(machine, "EXPR_NUM", call->op->name, (algal_str){});
}

const algal_json *expr_add(expr_machine *machine, const expr_call *call)
{
    double sum = 0;
    for (size_t i = 0; i < call->count; i++)
        sum += operand(call, i);
    return finite_result(machine, call, sum);
}

const algal_json *expr_mul(expr_machine *machine, const expr_call *call)
{
    double product = 1;
    for (size_t i = 0; i < call->count; i++)
        product *= operand(call, i);
    return finite_result(machine, call, product);
}

const algal_json *expr_sub(expr_machine *machine, const expr_call *call)
{
    return finite_result(machine, call, operand(call, 0) - operand(call, 1));
}

const algal_json *expr_div(expr_machine *machine, const expr_call *call)
{
    if (operand(call, 1) == 0)
        return expr_fail(machine, "EXPR_DIV_ZERO", call->op->name, (algal_str){});
    return finite_result(machine, call, operand(call, 0) / operand(call, 1));
}

const algal_json *expr_mod(expr_machine *machine, const expr_call *call)
{
    if (operand(call, 1) == 0)
        return expr_fail(machine, "EXPR_DIV_ZERO", call->op->name, (algal_str){});
    return finite_result(machine, call, fmod(operand(call, 0), operand(call, 1)));
}

const algal_json *expr_neg(expr_machine *machine, const expr_call *call)
{
    return expr_new_number(machine, -operand(call, 0));
}

const algal_json *expr_abs(expr_machine *machine, const expr_call *call)
{
    return expr_new_number(machine, fabs(operand(call, 0)));
}

const algal_json *expr_floor(expr_machine *machine, const expr_call *call)
{
    return expr_new_number(machine, floor(operand(call, 0)));
}

const algal_json *expr_ceil(expr_machine *machine, const expr_call *call)
{
    return expr_new_number(machine, ceil(operand(call, 0)));
}

/* A half goes up, as in ECMAScript; C's round takes it away from zero. */
const algal_json *expr_round(expr_machine *machine, const expr_call *call)
{
    double below = floor(operand(call, 0));
    return expr_new_number(machine, operand(call, 0) - below < 0.5 ? below : below + 1);
}

static int order_of(double a, double b)
{
    if (a == b)
        return EXPR_EQUAL;
    return a < b ? EXPR_LESS : EXPR_GREATER;
}

const algal_json *expr_extreme([[maybe_unused]] expr_machine *machine, const expr_call *call)
{
    const algal_json *best = call->values[0];
    for (size_t i = 1; i < call->count; i++)
        if (order_of(operand(call, i), best->number) == call->op->variant)
            best = call->values[i];
    return best;
}

const algal_json *expr_clamp(expr_machine *machine, const expr_call *call)
{
    if (operand(call, 1) > operand(call, 2))
        return expr_fail(machine, "EXPR_ARG", call->op->name, STR("clamp lo must be <= hi"));
    if (operand(call, 0) < operand(call, 1))
        return call->values[1];
    return call->values[operand(call, 0) > operand(call, 2) ? 2 : 0];
}

const algal_json *expr_compare(expr_machine *machine, const expr_call *call)
{
    const algal_json *a = call->values[0];
    const algal_json *b = call->values[1];
    if (a->kind == ALGAL_JSON_NUMBER && b->kind == ALGAL_JSON_NUMBER)
        return algal_json_bool(order_of(a->number, b->number) & call->op->variant);
    if (a->kind == ALGAL_JSON_STRING && b->kind == ALGAL_JSON_STRING)
        return algal_json_bool(order_of(text_utf16_compare(a->string, b->string), 0) & call->op->variant);
    return expr_fail_type(machine, call, 0, "two numbers or two strings",
                          str_format(machine->caller, "%s,%s", expr_kind_name(a), expr_kind_name(b)).ptr);
}

const algal_json *expr_equal(expr_machine *machine, const expr_call *call)
{
    if (!expr_charge(machine, (uint64_t)call->values[0]->nodes + call->values[1]->nodes))
        return nullptr;
    return algal_json_bool(algal_json_equal(call->values[0], call->values[1]) == (bool)call->op->variant);
}
