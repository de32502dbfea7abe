/* What the parts of the evaluator share. A function that gives nullptr or false has put an error record in the machine.
 */
#pragma once

#include "kernel/expr/expr.h"

#define EXPR_LIMITS(X)                                                                                                 \
    X(PROGRAM_BYTES, "program-bytes", 16'384)                                                                          \
    X(PROGRAM_NODES, "program-nodes", 512)                                                                             \
    X(PROGRAM_DEPTH, "program-depth", 16)                                                                              \
    X(ENV_BYTES, "env-bytes", 262'144)                                                                                 \
    X(VALUE_DEPTH, "value-depth", 32)                                                                                  \
    X(LIST_LEN, "list-len", 1024)                                                                                      \
    X(OBJECT_KEYS, "object-keys", 256)                                                                                 \
    X(STRING_BYTES, "string-bytes", 65'536)                                                                            \
    X(VALUE_BYTES, "value-bytes", 262'144)                                                                             \
    X(OUTPUT_BYTES, "output-bytes", 65'536)

#define EXPR_LIMIT(id, what, max) constexpr size_t EXPR_MAX_##id = max;
EXPR_LIMITS(EXPR_LIMIT)
#undef EXPR_LIMIT

#define EXPR_LIMIT(id, what, max) EXPR_LIMIT_##id,
typedef enum expr_limit : uint8_t { EXPR_LIMITS(EXPR_LIMIT) } expr_limit;
#undef EXPR_LIMIT

/* Whether `amount` is within the limit, as in WITHIN(machine, LIST_LEN, count). */
#define WITHIN(machine, limit, amount)                                                                                 \
    ((amount) <= EXPR_MAX_##limit || (expr_fail_bound((machine), EXPR_LIMIT_##limit), false))

typedef struct expr_binding {
    algal_str name;
    const algal_json *value;
    const struct expr_binding *outer;
} expr_binding;

typedef struct expr_machine {
    const algal_json *environment;
    const expr_binding *bindings; /* innermost first */
    uint64_t fuel;                /* what is left */
    const algal_json *error;
    bool out_of_fuel;

    algal_arena *caller; /* holds the error record, and the values of a short evaluation */
    algal_arena *arena;  /* where values are made now */
    algal_arena scratch;
    size_t made; /* roughly how many bytes have been allocated */
} expr_machine;

/* A node of a program that passed the static check, with its operator looked up. */
typedef struct expr_node {
    const algal_json *source;
    const struct expr_operator *op;   /* nullptr unless it is a call */
    const struct expr_node *children; /* a call's arguments, or an object's values */
} expr_node;

typedef struct expr_call {
    const struct expr_operator *op;
    const expr_node *arguments;
    const algal_json *const *values; /* evaluated and checked; nullptr for a lazy operator */
    size_t count;
} expr_call;

typedef enum expr_type : uint8_t {
    EXPR_ANY,
    EXPR_BOOL,
    EXPR_NUMBER,
    EXPR_STRING,
    EXPR_LIST,
    EXPR_MAP,
    EXPR_INDEX,  /* a whole number from 0 */
    EXPR_BINDER, /* a literal name, in scope for the last argument */
    EXPR_NAME,   /* a string that names something in scope */
    EXPR_DATA,   /* not a program */
} expr_type;

typedef enum expr_order : uint8_t {
    EXPR_IN_TURN, /* each argument is evaluated and checked before the next */
    EXPR_EAGER,   /* all are evaluated before any is checked */
    EXPR_LAZY,    /* the operator evaluates what it needs */
} expr_order;

typedef const algal_json *expr_apply(expr_machine *machine, const expr_call *call);

typedef struct expr_operator {
    algal_str name;
    expr_apply *apply;
    uint8_t fuel;
    expr_order order;
    uint8_t arity;      /* the least number of arguments */
    bool variadic;      /* any number more may follow, each of the first one's type */
    expr_type takes[5]; /* the type of each argument */
    int variant;        /* tells apart the operators that share a function */
} expr_operator;

/* The variants. */
enum { EXPR_LESS = 1, EXPR_EQUAL = 2, EXPR_GREATER = 4 };
enum { EXPR_ANYWHERE, EXPR_AT_START, EXPR_AT_END };

/* nullptr when there is none. */
const expr_operator *expr_operator_named(algal_str name);

expr_apply expr_add, expr_mul, expr_sub, expr_div, expr_mod, expr_neg, expr_abs, expr_floor, expr_ceil, expr_round;
expr_apply expr_extreme, expr_clamp, expr_compare, expr_equal;
expr_apply expr_logic, expr_not, expr_if, expr_let, expr_quote, expr_is, expr_get;
expr_apply expr_map, expr_filter, expr_fold;
expr_apply expr_list, expr_len, expr_nth, expr_take, expr_drop, expr_reverse, expr_concat, expr_flat, expr_contains;
expr_apply expr_unique, expr_sort, expr_has, expr_keys, expr_values, expr_merge;
expr_apply expr_slen, expr_sconcat, expr_recase, expr_trim, expr_split, expr_join, expr_search, expr_to_text;

/* ---- Checking and evaluating ---- */

/* The room that expr_resolve needs. It touches none for a program that is too large. */
static inline size_t expr_nodes_needed(const algal_json *program)
{
    return program->nodes <= EXPR_MAX_PROGRAM_NODES ? program->nodes : 1;
}

/* The static check against the machine's environment. The root is `nodes[0]`. */
[[nodiscard]] bool expr_resolve(expr_node *nodes, expr_machine *machine, const algal_json *program);
const algal_json *expr_eval(expr_machine *machine, const expr_node *node);
/* Evaluates an argument of a lazy operator, and checks it against the table. */
const algal_json *expr_argument(expr_machine *machine, const expr_call *call, size_t index);
[[nodiscard]] bool expr_check_type(expr_machine *machine, const expr_call *call, size_t index, const algal_json *value,
                                   expr_type type);
/* What the name stands for, or nullptr with no error. */
const algal_json *expr_lookup(const expr_machine *machine, algal_str name);
/* Whether `value` is a whole number from 0. One that is too large for `out` saturates. */
bool expr_to_index(uint64_t *out, const algal_json *value);

/* ---- Limits and errors ---- */

/* These give false. */
bool expr_fail_bound(expr_machine *machine, expr_limit limit);
bool expr_fail_fuel(expr_machine *machine, uint64_t cost);

/* These give nullptr. `op` and `what` may be absent. */
const algal_json *expr_fail(expr_machine *machine, const char *code, algal_str op, algal_str what);
const algal_json *expr_fail_type(expr_machine *machine, const expr_call *call, size_t index, const char *want,
                                 const char *got);
const algal_json *expr_fail_unbound(expr_machine *machine, algal_str name);
const char *expr_kind_name(const algal_json *value);

/* Finds the first limit that the value breaks, if any. */
[[nodiscard]] bool expr_walk_value(expr_machine *machine, const algal_json *value, size_t level);
[[nodiscard]] bool expr_check_environment(expr_machine *machine);
[[nodiscard]] bool expr_check_output(expr_machine *machine, const algal_json *value);

/* Decided from the value's own measures, with no walk. */
static inline bool expr_value_fits(const algal_json *value, size_t level)
{
    return level + value->height <= EXPR_MAX_VALUE_DEPTH && value->size <= EXPR_MAX_VALUE_BYTES &&
           value->longest_string <= EXPR_MAX_STRING_BYTES && value->longest_array <= EXPR_MAX_LIST_LEN &&
           value->longest_object <= EXPR_MAX_OBJECT_KEYS;
}

[[nodiscard]] static inline bool expr_check_value(expr_machine *machine, const algal_json *value, size_t level)
{
    return expr_value_fits(value, level) || expr_walk_value(machine, value, level);
}

[[nodiscard]] static inline bool expr_charge(expr_machine *machine, uint64_t cost)
{
    if (cost > machine->fuel)
        return expr_fail_fuel(machine, cost);
    machine->fuel -= cost;
    return true;
}

/* ---- Making values ---- */

/* The arena in which to allocate about `bytes`. */
algal_arena *expr_room(expr_machine *machine, size_t bytes);
const algal_json **expr_new_items(expr_machine *machine, size_t count);
const algal_json *expr_new_number(expr_machine *machine, double number);
const algal_json *expr_new_string(expr_machine *machine, algal_str text);
const algal_json *expr_new_list(expr_machine *machine, const algal_json *const *items, size_t count);
const algal_json *expr_new_map(expr_machine *machine, const algal_member *members, size_t count);

/* Frees a loop's garbage as it goes: little fuel can make a large list, so fuel alone does not bound memory. */
typedef struct expr_sweeper {
    size_t due;         /* the value of `made` at which to sweep next */
    algal_arena *outer; /* nullptr until the first sweep */
    algal_arena own;
} expr_sweeper;

expr_sweeper expr_sweeper_start(const expr_machine *machine);
/* Of all that the loop has made, only `live` survives, and it may move. */
void expr_sweep(expr_sweeper *sweeper, expr_machine *machine, const algal_json **live, size_t count);
void expr_sweeper_end(expr_sweeper *sweeper, expr_machine *machine);

/* Leaves `result`, which may be nullptr, in the caller's arena, and frees the rest. */
const algal_json *expr_hand_over(expr_machine *machine, const algal_json *result);
