/*
 * Memory as facts and positive Datalog rules. Every row of an answer comes with a proof that leads to the facts behind
 * it and to their sources. A query that runs out of any limit fails: no answer is ever cut short.
 */
#pragma once

#include "kernel/json/reader.h"

constexpr size_t MEMORY_MAX_BYTES = 262'144;

/* The `algal.query-result.v1` of an `algal.query.v1` over an `algal.memory.v1`. To verify one, query again. */
[[nodiscard]] algal_status datalog_query(const algal_json **out, algal_arena *arena, const algal_json *snapshot,
                                         const algal_json *query, algal_error *err);
/* Checks a program alone. */
[[nodiscard]] algal_status datalog_check_program(const algal_json *query, algal_error *err);

/* The snapshot of these `{relation,tuple,sources}` facts, unchecked. */
const algal_json *memory_snapshot(algal_arena *arena, json_items facts);
[[nodiscard]] algal_status memory_check(const algal_json *snapshot, algal_error *err);

/* A snapshot that also holds `fact`. */
[[nodiscard]] algal_status memory_remember(const algal_json **out, algal_arena *arena, const algal_json *snapshot,
                                           const algal_json *fact, algal_error *err);

/* Which facts to forget. What is left absent matches every fact. */
typedef struct memory_filter {
    algal_str relation;
    const algal_json *tuple;
    algal_str source; /* a digest */
} memory_filter;

/* A snapshot without the facts that match. */
[[nodiscard]] algal_status memory_forget(const algal_json **out, algal_arena *arena, const algal_json *snapshot,
                                         memory_filter filter, algal_error *err);
