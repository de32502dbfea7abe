#include "kernel/memory/database.h"

#include <stdlib.h>

constexpr size_t MAX_FACTS = 2048;
constexpr size_t MAX_SOURCES = 16;
constexpr size_t MAX_RULES = 64;
constexpr size_t MAX_ATOM_BYTES = 1024;
constexpr size_t MAX_PROGRAM_BYTES = 65'536;

typedef struct fact {
    const algal_json *json;
    algal_digest digest;
    relation *relation;
    atom atoms[DATALOG_MAX_ARITY];
} fact;

tuple *database_add(database *base, relation *target, const atom *atoms)
{
    algal_str identity = {(const char *)atoms, target->arity * sizeof(atom)};
    if (table_get(&target->known, identity))
        return nullptr;
    tuple *added = NEW(base->arena, tuple);
    added->atoms = algal_json_array(base->arena, atoms, target->arity);
    added->text = algal_json_text(base->arena, added->atoms);
    table_put(&target->known, base->arena, str_copy(base->arena, identity), added);
    PUSH(base->arena, &target->tuples, added);
    base->tuple_count++;
    return added;
}

static bool read_size(json_cursor at, size_t max_bytes, const char *message)
{
    return read_ok(at) && (at.value->size <= max_bytes || read_fail(at, ALGAL_BUDGET_EXHAUSTED, "%s", message));
}

static bool read_some(json_cursor at, size_t max_items, const char *what)
{
    size_t count = json_item_view(at.value).count;
    return READ_CHECK(at, count >= 1 && count <= max_items, "expected an array of 1 to %zu %s", max_items, what);
}

static atom read_atom(database *base, json_cursor at)
{
    bool is_atom = !json_is(at.value, ALGAL_JSON_ARRAY) && !json_is(at.value, ALGAL_JSON_OBJECT);
    READ_CHECK(at, is_atom, "an atom is a string, a number, a boolean or null");
    if (!read_size(at, MAX_ATOM_BYTES, "an atom is larger than 1024 bytes"))
        return JSON_NULL;
    void **interned = table_slot(&base->atoms, base->arena, algal_json_text(base->arena, at.value));
    if (!*interned)
        *interned = (void *)at.value;
    return *interned;
}

static relation *read_relation(database *base, json_cursor name_at, json_cursor columns)
{
    algal_str name = read_id(name_at);
    size_t arity = read_list(columns, DATALOG_MAX_ARITY) ? columns.value->count : 0;
    relation *found = table_get(&base->named, name);
    if (!found) {
        found = NEW(base->arena, relation);
        found->arity = arity;
        table_put(&base->named, base->arena, name, found);
        PUSH(base->arena, &base->relations, found);
    }
    READ_CHECK(columns, found->arity == arity, "%.*s has arity %zu here and %zu elsewhere", STR_ARG(name), arity,
               found->arity);
    return found;
}

/* ---- Snapshots ---- */

static fact read_fact(database *base, json_cursor at)
{
    READ_KEYS(at, "relation", "tuple", "sources");
    fact read = {at.value, algal_json_digest(at.value),
                 .relation = read_relation(base, AT(at, "relation"), AT(at, "tuple"))};
    READ_EACH (column, AT(at, "tuple"))
        read.atoms[column.index] = read_atom(base, column);
    read_some(AT(at, "sources"), MAX_SOURCES, "sources");
    READ_EACH (source, AT(at, "sources"))
        read_digest(source);
    return read;
}

static int by_digest(const void *a, const void *b)
{
    return memcmp(&((const fact *)a)->digest, &((const fact *)b)->digest, sizeof(algal_digest));
}

algal_status database_read_snapshot(database *base, const algal_json *snapshot, algal_error *err)
{
    json_reader reader = {.err = err};
    json_cursor root = read_root(&reader, snapshot);
    READ_KEYS(root, "contract", "facts");
    read_contract(root, "algal.memory.v1");
    read_size(root, MEMORY_MAX_BYTES, "the snapshot is larger than 256 KiB");
    size_t count = read_list(AT(root, "facts"), MAX_FACTS) ? AT(root, "facts").value->count : 0;
    fact *facts = NEW_ARRAY(base->arena, fact, count);
    READ_EACH (at, AT(root, "facts"))
        facts[at.index] = read_fact(base, at);
    TRY(reader.status);

    qsort(facts, count, sizeof *facts, by_digest);
    for (size_t i = 0; i < count; i++) {
        tuple *added = database_add(base, facts[i].relation, facts[i].atoms);
        if (added)
            added->fact = facts[i].json;
    }
    return ALGAL_OK;
}

/* ---- Programs ---- */

static term read_term(database *base, rule *owner, json_cursor at, size_t bound_count)
{
    if (!json_is(at.value, ALGAL_JSON_OBJECT))
        return (term){.constant = read_atom(base, at)};
    READ_KEYS(at, "var");
    algal_str name = read_id(AT(at, "var"));
    size_t number = 0;
    while (number < owner->variables.count && !str_equal(owner->variables.items[number], name))
        number++;
    if (number == owner->variables.count)
        PUSH(base->arena, &owner->variables, name);
    return (term){.variable = number, .is_bound = number < bound_count};
}

static literal read_literal(database *base, rule *owner, json_cursor at, bool is_head)
{
    READ_KEYS(at, "relation", "terms");
    literal read = {.relation = read_relation(base, AT(at, "relation"), AT(at, "terms"))};
    size_t bound_count = owner->variables.count;
    READ_EACH (column, AT(at, "terms")) {
        term next = read.terms[column.index] = read_term(base, owner, column, bound_count);
        READ_CHECK(column, !is_head || next.constant || next.is_bound, "a head variable must occur in the body");
    }
    return read;
}

static rule read_rule(database *base, json_cursor at)
{
    READ_KEYS(at, "id", "head", "body");
    rule read = {read_id(AT(at, "id")), .json = at.value};
    EACH (earlier, base->rules)
        READ_CHECK(AT(at, "id"), !str_equal(earlier->id, read.id), "another rule has this id");
    read_some(AT(at, "body"), DATALOG_MAX_BODY, "literals");
    READ_EACH (each, AT(at, "body"))
        PUSH(base->arena, &read.body, read_literal(base, &read, each, false));
    read.head = read_literal(base, &read, AT(at, "head"), true);
    return read;
}

/* A limit can only be lowered. */
static uint64_t read_limit(json_cursor at, uint64_t most)
{
    return read_int_or(at, 1, most, most);
}

static datalog_limits read_limits(json_cursor at)
{
    if (at.value)
        READ_KEYS(at, "maxWork", "maxRounds", "maxDerived", "maxBindings", "maxRows", "maxOutputBytes");
    datalog_limits limits;
    limits.work = read_limit(AT(at, "maxWork"), 250'000);
    limits.rounds = read_limit(AT(at, "maxRounds"), 32);
    limits.derived = read_limit(AT(at, "maxDerived"), 4096);
    limits.bindings = read_limit(AT(at, "maxBindings"), 4096);
    limits.rows = read_limit(AT(at, "maxRows"), 256);
    limits.output_bytes = read_limit(AT(at, "maxOutputBytes"), MEMORY_MAX_BYTES);
    return limits;
}

static int by_id(const void *a, const void *b)
{
    return str_compare(((const rule *)a)->id, ((const rule *)b)->id);
}

algal_status database_read_program(database *base, const algal_json *query, algal_error *err)
{
    json_reader reader = {.err = err};
    json_cursor root = read_root(&reader, query);
    READ_KEYS(root, "contract", "rules", "query", "limits");
    read_contract(root, "algal.query.v1");
    read_size(root, MAX_PROGRAM_BYTES, "the program is larger than 64 KiB");
    read_list(AT(root, "rules"), MAX_RULES);
    READ_EACH (at, AT(root, "rules"))
        PUSH(base->arena, &base->rules, read_rule(base, at));
    PUSH(base->arena, &base->query.body, read_literal(base, &base->query, AT(root, "query"), false));
    base->limits = read_limits(AT(root, "limits"));
    if (base->rules.count)
        qsort(base->rules.items, base->rules.count, sizeof(rule), by_id);
    return reader.status;
}

algal_status datalog_check_program(const algal_json *query, algal_error *err)
{
    SCOPED_ARENA(scratch);
    return database_read_program(&(database){.arena = &scratch}, query, err);
}
