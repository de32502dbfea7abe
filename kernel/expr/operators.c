/* Every operator: its fuel, the order in which its arguments are evaluated, their types, and its function. */
#include "kernel/expr/machine.h"

#define TAKES(...) .arity = sizeof((expr_type[]){__VA_ARGS__}) / sizeof(expr_type), .takes = {__VA_ARGS__}
#define ONE_OR_MORE(type) .arity = 1, .variadic = true, .takes = {type}

/* In byte order of their names. */
static const expr_operator operators[] = {
    {STR_INIT("abs"), expr_abs, 2, EXPR_IN_TURN, TAKES(EXPR_NUMBER)},
    {STR_INIT("add"), expr_add, 2, EXPR_EAGER, ONE_OR_MORE(EXPR_NUMBER)},
    {STR_INIT("and"), expr_logic, 1, EXPR_LAZY, ONE_OR_MORE(EXPR_BOOL), .variant = false},
    {STR_INIT("ceil"), expr_ceil, 2, EXPR_IN_TURN, TAKES(EXPR_NUMBER)},
    {STR_INIT("clamp"), expr_clamp, 2, EXPR_IN_TURN, TAKES(EXPR_NUMBER, EXPR_NUMBER, EXPR_NUMBER)},
    {STR_INIT("concat"), expr_concat, 2, EXPR_EAGER, ONE_OR_MORE(EXPR_LIST)},
    {STR_INIT("contains"), expr_contains, 2, EXPR_IN_TURN, TAKES(EXPR_LIST, EXPR_ANY)},
    {STR_INIT("div"), expr_div, 2, EXPR_IN_TURN, TAKES(EXPR_NUMBER, EXPR_NUMBER)},
    {STR_INIT("drop"), expr_drop, 2, EXPR_IN_TURN, TAKES(EXPR_LIST, EXPR_INDEX)},
    {STR_INIT("ends"), expr_search, 2, EXPR_IN_TURN, TAKES(EXPR_STRING, EXPR_STRING), .variant = EXPR_AT_END},
    {STR_INIT("eq"), expr_equal, 2, EXPR_EAGER, TAKES(EXPR_ANY, EXPR_ANY), .variant = true},
    {STR_INIT("filter"), expr_filter, 2, EXPR_LAZY, TAKES(EXPR_LIST, EXPR_BINDER, EXPR_ANY)},
    {STR_INIT("flat"), expr_flat, 2, EXPR_IN_TURN, TAKES(EXPR_LIST)},
    {STR_INIT("floor"), expr_floor, 2, EXPR_IN_TURN, TAKES(EXPR_NUMBER)},
    {STR_INIT("fold"), expr_fold, 2, EXPR_LAZY, TAKES(EXPR_LIST, EXPR_ANY, EXPR_BINDER, EXPR_BINDER, EXPR_ANY)},
    {STR_INIT("get"), expr_get, 2, EXPR_LAZY, ONE_OR_MORE(EXPR_NAME)},
    {STR_INIT("gt"), expr_compare, 2, EXPR_EAGER, TAKES(EXPR_ANY, EXPR_ANY), .variant = EXPR_GREATER},
    {STR_INIT("gte"), expr_compare, 2, EXPR_EAGER, TAKES(EXPR_ANY, EXPR_ANY), .variant = EXPR_GREATER | EXPR_EQUAL},
    {STR_INIT("has"), expr_has, 2, EXPR_IN_TURN, TAKES(EXPR_MAP, EXPR_STRING)},
    {STR_INIT("if"), expr_if, 1, EXPR_LAZY, TAKES(EXPR_BOOL, EXPR_ANY, EXPR_ANY)},
    {STR_INIT("isBool"), expr_is, 1, EXPR_IN_TURN, TAKES(EXPR_ANY), .variant = ALGAL_JSON_BOOL},
    {STR_INIT("isList"), expr_is, 1, EXPR_IN_TURN, TAKES(EXPR_ANY), .variant = ALGAL_JSON_ARRAY},
    {STR_INIT("isMap"), expr_is, 1, EXPR_IN_TURN, TAKES(EXPR_ANY), .variant = ALGAL_JSON_OBJECT},
    {STR_INIT("isNull"), expr_is, 1, EXPR_IN_TURN, TAKES(EXPR_ANY), .variant = ALGAL_JSON_NULL},
    {STR_INIT("isNum"), expr_is, 1, EXPR_IN_TURN, TAKES(EXPR_ANY), .variant = ALGAL_JSON_NUMBER},
    {STR_INIT("isText"), expr_is, 1, EXPR_IN_TURN, TAKES(EXPR_ANY), .variant = ALGAL_JSON_STRING},
    {STR_INIT("join"), expr_join, 2, EXPR_IN_TURN, TAKES(EXPR_LIST, EXPR_STRING)},
    {STR_INIT("keys"), expr_keys, 2, EXPR_IN_TURN, TAKES(EXPR_MAP)},
    {STR_INIT("len"), expr_len, 2, EXPR_IN_TURN, TAKES(EXPR_LIST)},
    {STR_INIT("let"), expr_let, 1, EXPR_LAZY, TAKES(EXPR_BINDER, EXPR_ANY, EXPR_ANY)},
    {STR_INIT("list"), expr_list, 1, EXPR_EAGER, .variadic = true},
    {STR_INIT("lower"), expr_recase, 2, EXPR_IN_TURN, TAKES(EXPR_STRING), .variant = 'A'},
    {STR_INIT("lt"), expr_compare, 2, EXPR_EAGER, TAKES(EXPR_ANY, EXPR_ANY), .variant = EXPR_LESS},
    {STR_INIT("lte"), expr_compare, 2, EXPR_EAGER, TAKES(EXPR_ANY, EXPR_ANY), .variant = EXPR_LESS | EXPR_EQUAL},
    {STR_INIT("map"), expr_map, 2, EXPR_LAZY, TAKES(EXPR_LIST, EXPR_BINDER, EXPR_ANY)},
    {STR_INIT("max"), expr_extreme, 2, EXPR_EAGER, ONE_OR_MORE(EXPR_NUMBER), .variant = EXPR_GREATER},
    {STR_INIT("merge"), expr_merge, 2, EXPR_EAGER, ONE_OR_MORE(EXPR_ANY)},
    {STR_INIT("min"), expr_extreme, 2, EXPR_EAGER, ONE_OR_MORE(EXPR_NUMBER), .variant = EXPR_LESS},
    {STR_INIT("mod"), expr_mod, 2, EXPR_IN_TURN, TAKES(EXPR_NUMBER, EXPR_NUMBER)},
    {STR_INIT("mul"), expr_mul, 2, EXPR_EAGER, ONE_OR_MORE(EXPR_NUMBER)},
    {STR_INIT("neg"), expr_neg, 2, EXPR_IN_TURN, TAKES(EXPR_NUMBER)},
    {STR_INIT("neq"), expr_equal, 2, EXPR_EAGER, TAKES(EXPR_ANY, EXPR_ANY), .variant = false},
    {STR_INIT("not"), expr_not, 1, EXPR_IN_TURN, TAKES(EXPR_BOOL)},
    {STR_INIT("nth"), expr_nth, 2, EXPR_IN_TURN, TAKES(EXPR_LIST, EXPR_INDEX)},
    {STR_INIT("or"), expr_logic, 1, EXPR_LAZY, ONE_OR_MORE(EXPR_BOOL), .variant = true},
    {STR_INIT("quote"), expr_quote, 1, EXPR_LAZY, TAKES(EXPR_DATA)},
    {STR_INIT("reverse"), expr_reverse, 2, EXPR_IN_TURN, TAKES(EXPR_LIST)},
    {STR_INIT("round"), expr_round, 2, EXPR_IN_TURN, TAKES(EXPR_NUMBER)},
    {STR_INIT("sconcat"), expr_sconcat, 2, EXPR_EAGER, ONE_OR_MORE(EXPR_STRING)},
    {STR_INIT("scontains"), expr_search, 2, EXPR_IN_TURN, TAKES(EXPR_STRING, EXPR_STRING), .variant = EXPR_ANYWHERE},
    {STR_INIT("slen"), expr_slen, 2, EXPR_IN_TURN, TAKES(EXPR_STRING)},
    {STR_INIT("sort"), expr_sort, 2, EXPR_IN_TURN, TAKES(EXPR_LIST)},
    {STR_INIT("split"), expr_split, 2, EXPR_IN_TURN, TAKES(EXPR_STRING, EXPR_STRING)},
    {STR_INIT("starts"), expr_search, 2, EXPR_IN_TURN, TAKES(EXPR_STRING, EXPR_STRING), .variant = EXPR_AT_START},
    {STR_INIT("sub"), expr_sub, 2, EXPR_IN_TURN, TAKES(EXPR_NUMBER, EXPR_NUMBER)},
    {STR_INIT("take"), expr_take, 2, EXPR_IN_TURN, TAKES(EXPR_LIST, EXPR_INDEX)},
    {STR_INIT("toText"), expr_to_text, 2, EXPR_IN_TURN, TAKES(EXPR_ANY)},
    {STR_INIT("trim"), expr_trim, 2, EXPR_IN_TURN, TAKES(EXPR_STRING)},
    {STR_INIT("unique"), expr_unique, 2, EXPR_IN_TURN, TAKES(EXPR_LIST)},
    {STR_INIT("upper"), expr_recase, 2, EXPR_IN_TURN, TAKES(EXPR_STRING), .variant = 'a'},
    {STR_INIT("values"), expr_values, 2, EXPR_IN_TURN, TAKES(EXPR_MAP)},
};

const expr_operator *expr_operator_named(algal_str name)
{
    if (name.len == 0)
        return nullptr;
    /* The first letter narrows the search to a few rows without a call to memcmp. */
    const expr_operator *op = operators;
    for (size_t rest = COUNT_OF(operators); rest > 1; rest -= rest / 2)
        if (op[(rest / 2) - 1].name.ptr[0] < name.ptr[0])
            op += rest / 2;
    for (; op < operators + COUNT_OF(operators) && op->name.ptr[0] == name.ptr[0]; op++)
        if (str_equal(op->name, name))
            return op;
    return nullptr;
}
