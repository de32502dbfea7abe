/*
 * A civilization keeps one small program for each goal. In every epoch a designer proposes others, and one takes the
 * member's place only by passing every case, with the holdout last.
 */
#pragma once

#include "kernel/habitat/cases.h"

constexpr size_t GOALS_MAX_BYTES = 262'144;

typedef struct goal {
    algal_str id;
    algal_str description;
    const algal_json *scripted; /* a plan, or nullptr */
    case_list cases;
} goal;

typedef struct civilization {
    const char *policy;
    LIST(goal) goals;
    const program *designer;
    bool is_live; /* the host's executors answer the designer, and not the goals' scripts */
} civilization;

/* Reads an `algal.goals.v1`; nullptr gives the built-in goals. */
[[nodiscard]] algal_status civilization_read(civilization *out, const lab *self, const algal_json *goals,
                                             algal_error *err);

/* The population that the store's `civilization` slot points at, or nullptr. */
[[nodiscard]] algal_status civilization_head(const algal_json **out, const lab *self, algal_error *err);
/* Runs the epoch after `previous` (nullptr for the first), verifies it, and makes it the head. */
[[nodiscard]] algal_status civilization_advance(const algal_json **out, lab *self, const civilization *world,
                                                const algal_json *previous, algal_error *err);
/* A false claim is RECEIPT_MISMATCH, a missing record STORE_MISS, and a wrong bundle DIGEST_MISMATCH. */
[[nodiscard]] algal_status civilization_verify(const lab *self, const civilization *world, const algal_json *population,
                                               algal_error *err);
/* Checks the outline of an `algal.population.v1`. */
[[nodiscard]] algal_status population_check(const algal_json *population, algal_error *err);
