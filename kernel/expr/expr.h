/* `algal.expr.v1`: a pure language, written as JSON and metered by fuel. Its fuel and error records are hashed. */
#pragma once

#include "kernel/json/json.h"

/* What each cell, guard and recall query gets. */
constexpr uint64_t EXPR_CELL_FUEL = 100'000;

typedef struct expr_result {
    const algal_json *value; /* nullptr on failure */
    const algal_json *error; /* the error record; nullptr on success */
    bool out_of_fuel;
    uint64_t fuel; /* used, either way */
} expr_result;

/* The static check, with `names` in scope. Gives the error record, or nullptr. */
const algal_json *expr_check(algal_arena *arena, const algal_json *program, const algal_str *names, size_t count);

/* An error record as admission messages quote it, which is not in canonical order. */
algal_str expr_admission_text(algal_arena *arena, const algal_json *record);

/* `environment` is an object. */
expr_result expr_evaluate(algal_arena *arena, const algal_json *program, const algal_json *environment, uint64_t fuel);
