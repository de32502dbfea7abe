/* The error records. Receipts quote them, so every member is part of the format. */
#include "kernel/expr/machine.h"

bool expr_fail_bound(expr_machine *machine, expr_limit limit)
{
    static const struct {
        const char *what;
        size_t max;
    } limits[] = {
#define EXPR_LIMIT(id, what, max) {what, max},
        EXPR_LIMITS(EXPR_LIMIT)
#undef EXPR_LIMIT
    };
    machine->error = JSON_OBJECT(machine->caller, MEMBER("code", "EXPR_BOUNDS"), MEMBER("what", limits[limit].what),
                                 MEMBER("max", limits[limit].max));
    return false;
}

bool expr_fail_fuel(expr_machine *machine, uint64_t cost)
{
    machine->out_of_fuel = true;
    machine->error =
        JSON_OBJECT(machine->caller, MEMBER("code", "EXPR_FUEL"), MEMBER("cost", cost), MEMBER("left", machine->fuel));
    return false;
}

const algal_json *expr_fail(expr_machine *machine, const char *code, algal_str op, algal_str what)
{
    machine->error = JSON_OBJECT(machine->caller, MEMBER("code", code), MEMBER("op", op), MEMBER("what", what));
    return nullptr;
}

const algal_json *expr_fail_type(expr_machine *machine, const expr_call *call, size_t index, const char *want,
                                 const char *got)
{
    machine->error = JSON_OBJECT(machine->caller, MEMBER("code", "EXPR_TYPE"), MEMBER("op", call->op->name),
                                 MEMBER("arg", index), MEMBER("want", want), MEMBER("got", got));
    return nullptr;
}

const algal_json *expr_fail_unbound(expr_machine *machine, algal_str name)
{
    return expr_fail(machine, "EXPR_PATH", STR("get"),
                     STR_JOIN(machine->caller, STR("unbound name \""), name, STR("\"")));
}

const char *expr_kind_name(const algal_json *value)
{
    static const char *const names[] = {
        [ALGAL_JSON_NULL] = "null",   [ALGAL_JSON_BOOL] = "bool",  [ALGAL_JSON_NUMBER] = "number",
        [ALGAL_JSON_STRING] = "text", [ALGAL_JSON_ARRAY] = "list", [ALGAL_JSON_OBJECT] = "map",
    };
    return names[value->kind];
}

algal_str expr_admission_text(algal_arena *arena, const algal_json *record)
{
    static const char *const order[] = {"op", "want", "got", "what", "max", "code"};
    buffer out = {.arena = arena};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        const algal_json *value = algal_json_get(record, str_of(order[i]));
        if (!value)
            continue;
        buffer_printf(&out, "%c\"%s\":", out.len ? ',' : '{', order[i]);
        buffer_add_json(&out, value);
    }
    buffer_add_char(&out, '}');
    return buffer_str(&out);
}
