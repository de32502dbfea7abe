/* Naive evaluation. The order of rules, bindings and tuples decides which proof is kept, so it is part of the format.
 */
#include "kernel/memory/database.h"

#include <stdlib.h>

typedef struct evaluation {
    database base;
    uint64_t work;
    uint64_t rounds;
    size_t base_count;
} evaluation;

typedef struct binding {
    const atom *values; /* by variable */
    tuple *premises[DATALOG_MAX_BODY];
} binding;

typedef LIST(binding) binding_list;

static algal_status charge(evaluation *state, uint64_t units, algal_error *err)
{
    state->work += units;
    return state->work <= state->base.limits.work
               ? ALGAL_OK
               : FAIL(err, ALGAL_BUDGET_EXHAUSTED, "Datalog work exhausted; no complete answer");
}

/* ---- Joins ---- */

/* The atoms at the literal's bound positions, taken from a tuple or else from a binding. They are put in `key`. */
static algal_str index_key(atom *key, const literal *goal, const tuple *row, const binding *known)
{
    size_t count = 0;
    for (size_t i = 0; i < goal->relation->arity; i++)
        if (goal->terms[i].is_bound)
            key[count++] = row ? row->atoms->items[i] : known->values[goal->terms[i].variable];
    return (algal_str){(const char *)key, count * sizeof(atom)};
}

/* With no bound position, every tuple is under the empty key. */
static table index_relation(algal_arena *arena, const literal *goal)
{
    table index = {};
    for (size_t i = 0; i < goal->relation->visible; i++) {
        tuple *row = goal->relation->tuples.items[i];
        void **rows =
            table_slot(&index, arena, index_key(NEW_ARRAY(arena, atom, DATALOG_MAX_ARITY), goal, row, nullptr));
        if (!*rows)
            *rows = NEW(arena, tuple_list);
        PUSH(arena, (tuple_list *)*rows, row);
    }
    return index;
}

static bool has_bound_variable(const literal *goal)
{
    bool found = false;
    for (size_t i = 0; i < goal->relation->arity; i++)
        found |= goal->terms[i].is_bound;
    return found;
}

static bool unify(atom *values, const literal *goal, const tuple *row)
{
    for (size_t i = 0; i < goal->relation->arity; i++) {
        const term *wanted = &goal->terms[i];
        if (!wanted->constant && !values[wanted->variable])
            values[wanted->variable] = row->atoms->items[i];
        if ((wanted->constant ? wanted->constant : values[wanted->variable]) != row->atoms->items[i])
            return false;
    }
    return true;
}

static algal_status join_literal(binding_list *bindings, algal_arena *arena, evaluation *state, const rule *owner,
                                 size_t position, algal_error *err)
{
    const literal *goal = &owner->body.items[position];
    if (has_bound_variable(goal))
        TRY(charge(state, goal->relation->visible, err));
    table index = index_relation(arena, goal);
    size_t size = owner->variables.count * sizeof(atom);
    binding_list joined = {};
    EACH (known, *bindings) {
        const tuple_list *rows = table_get(&index, index_key((atom[DATALOG_MAX_ARITY]){}, goal, nullptr, known));
        for (size_t i = 0; rows && i < rows->count; i++) {
            TRY(charge(state, 1, err));
            atom values[DATALOG_MAX_BODY * DATALOG_MAX_ARITY];
            memcpy((void *)values, (const void *)known->values, size);
            if (!unify(values, goal, rows->items[i]))
                continue;
            if (joined.count == state->base.limits.bindings)
                return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "Datalog join bindings");
            binding next = *known;
            next.values = (const atom *)arena_copy(arena, (const void *)values, size);
            next.premises[position] = rows->items[i];
            PUSH(arena, &joined, next);
        }
    }
    *bindings = joined;
    return ALGAL_OK;
}

static algal_status join(binding_list *out, algal_arena *arena, evaluation *state, const rule *owner, algal_error *err)
{
    *out = (binding_list){};
    PUSH(arena, out, {.values = NEW_ARRAY(arena, atom, owner->variables.count)});
    for (size_t i = 0; i < owner->body.count && out->count; i++)
        TRY(join_literal(out, arena, state, owner, i, err));
    return ALGAL_OK;
}

/* ---- Rounds ---- */

static algal_status apply(evaluation *state, const rule *applied, algal_error *err)
{
    SCOPED_ARENA(scratch);
    database *base = &state->base;
    const literal *head = &applied->head;
    binding_list bindings;
    TRY(join(&bindings, &scratch, state, applied, err));
    EACH (found, bindings) {
        TRY(charge(state, 1, err));
        atom atoms[DATALOG_MAX_ARITY] = {};
        for (size_t i = 0; i < head->relation->arity; i++)
            atoms[i] = head->terms[i].constant ? head->terms[i].constant : found->values[head->terms[i].variable];
        tuple *derived = database_add(base, head->relation, atoms);
        if (!derived)
            continue;
        if (base->tuple_count - state->base_count > base->limits.derived)
            return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "Datalog derived tuples");
        derived->rule = applied;
        derived->premises = (tuple **)arena_copy(base->arena, (const void *)found->premises, sizeof found->premises);
    }
    return ALGAL_OK;
}

static int by_text(const void *a, const void *b)
{
    return str_compare((*(tuple *const *)a)->text, (*(tuple *const *)b)->text);
}

static void reveal(relation *grown)
{
    if (grown->visible < grown->tuples.count)
        qsort((void *)grown->tuples.items, grown->tuples.count, sizeof(tuple *), by_text);
    grown->visible = grown->tuples.count;
}

static algal_status saturate(evaluation *state, algal_error *err)
{
    database *base = &state->base;
    for (size_t before = SIZE_MAX; before != base->tuple_count; state->rounds++) {
        if (state->rounds == base->limits.rounds)
            return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "Datalog rounds exhausted; no complete answer");
        before = base->tuple_count;
        EACH (each, base->relations)
            reveal(*each);
        EACH (each, base->rules)
            TRY(apply(state, each, err));
    }
    return ALGAL_OK;
}

/* ---- The result ---- */

/* Adds the nodes of a tuple's proof. The recursion goes no deeper than there were rounds. */
static const algal_json *prove(json_members *nodes, algal_arena *arena, tuple *row)
{
    if (row->proof)
        return row->proof;
    json_items premises = {};
    for (size_t i = 0; row->rule && i < row->rule->body.count; i++)
        PUSH(arena, &premises, prove(nodes, arena, row->premises[i]));
    const algal_json *node =
        row->rule ? JSON_OBJECT(arena, MEMBER("kind", "rule"), MEMBER("rule", algal_json_digest(row->rule->json)),
                                MEMBER("premises", json_array_of(arena, premises)))
                  : JSON_OBJECT(arena, MEMBER("kind", "fact"), MEMBER("fact", algal_json_digest(row->fact)),
                                MEMBER("sources", JSON_GET(row->fact, "sources")));
    row->proof = JSON(arena, algal_json_digest(node));
    PUSH(arena, nodes, {row->proof->string, node});
    return row->proof;
}

algal_status datalog_query(const algal_json **out, algal_arena *arena, const algal_json *snapshot,
                           const algal_json *query, algal_error *err)
{
    SCOPED_ARENA(scratch);
    evaluation state = {.base.arena = &scratch};
    TRY_AT(database_read_snapshot(&state.base, snapshot, err), err, "snapshot");
    TRY_AT(database_read_program(&state.base, query, err), err, "program");
    state.base_count = state.base.tuple_count;
    TRY(saturate(&state, err));

    binding_list answers;
    TRY(join(&answers, &scratch, &state, &state.base.query, err));
    if (answers.count > state.base.limits.rows)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "Datalog result rows; no truncated answer returned");
    json_items rows = {};
    json_members nodes = {};
    EACH (answer, answers)
        PUSH(arena, &rows,
             JSON_OBJECT(arena, MEMBER("tuple", json_copy(arena, answer->premises[0]->atoms)),
                         MEMBER("proof", prove(&nodes, arena, answer->premises[0]))));
    *out = JSON_OBJECT(
        arena, MEMBER("contract", "algal.query-result.v1"), MEMBER("snapshot", algal_json_digest(snapshot)),
        MEMBER("program", algal_json_digest(query)), MEMBER("complete", (bool)true),
        MEMBER("witnessPolicy", "first-canonical-derivation"), MEMBER("rows", json_array_of(arena, rows)),
        MEMBER("proofs", json_object_of(arena, nodes)), MEMBER("work", state.work), MEMBER("rounds", state.rounds),
        MEMBER("baseFacts", state.base_count), MEMBER("derivedFacts", state.base.tuple_count - state.base_count));
    return (*out)->size <= state.base.limits.output_bytes ? ALGAL_OK
                                                          : FAIL(err, ALGAL_BUDGET_EXHAUSTED, "Datalog result bytes");
}
