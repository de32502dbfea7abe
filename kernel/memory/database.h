/* A snapshot and a program as the evaluator wants them: atoms interned, variables numbered, relations resolved. */
#pragma once

#include "kernel/base/table.h"
#include "kernel/memory/datalog.h"

constexpr size_t DATALOG_MAX_ARITY = 8;
constexpr size_t DATALOG_MAX_BODY = 8;

/* Equal atoms are the same pointer. */
typedef const algal_json *atom;

typedef struct tuple {
    const algal_json *atoms;
    algal_str text;          /* canonical, which identifies it in its relation and orders it */
    const algal_json *fact;  /* of a base tuple */
    const struct rule *rule; /* of a derived one */
    struct tuple *const *premises;
    const algal_json *proof; /* the digest of its proof node, once that is in the result */
} tuple;

typedef LIST(tuple *) tuple_list;

typedef struct relation {
    size_t arity;
    table known;
    tuple_list tuples;
    size_t visible; /* these come first, in order; the rest are from the round in progress */
} relation;

typedef struct term {
    atom constant; /* nullptr for a variable */
    size_t variable;
    bool is_bound; /* by an earlier literal */
} term;

typedef struct literal {
    relation *relation;
    term terms[DATALOG_MAX_ARITY];
} literal;

typedef struct rule {
    algal_str id;
    const algal_json *json;
    literal head;
    LIST(literal) body;
    str_list variables;
} rule;

typedef struct datalog_limits {
    uint64_t work;
    uint64_t rounds;
    uint64_t derived;
    uint64_t bindings;
    uint64_t rows;
    uint64_t output_bytes;
} datalog_limits;

typedef struct database {
    algal_arena *arena;
    table atoms;
    table named;
    LIST(relation *) relations;
    size_t tuple_count;
    LIST(rule) rules; /* by id */
    rule query;       /* a body of one literal */
    datalog_limits limits;
} database;

[[nodiscard]] algal_status database_read_snapshot(database *base, const algal_json *snapshot, algal_error *err);
[[nodiscard]] algal_status database_read_program(database *base, const algal_json *query, algal_error *err);

/* Gives the new tuple, or nullptr when the relation has it already. */
tuple *database_add(database *base, relation *target, const atom *atoms);
