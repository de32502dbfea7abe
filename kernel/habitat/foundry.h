/*
 * A foundry picks the best of some candidates on train and validation cases, and only then shows the winner, alone,
 * the holdout. A search does that over generations, telling a generator how its last proposals did.
 *
 *     lab bench = {.arena = arena, .host = host};
 *     foundry plan = {.cases = read_cases(arena, at, true), .candidates = programs};
 *     TRY(foundry_run(&report, &bench, &plan, err));
 *     TRY(lab_verify(&verdict, &bench, report, foundry_derive, err));
 */
#pragma once

#include "kernel/habitat/cases.h"

constexpr size_t FOUNDRY_MAX_CANDIDATES = 32;
constexpr size_t SEARCH_MAX_GENERATIONS = 8;

typedef LIST(const program *) program_list;

/* An organism that proposes candidates. */
typedef struct generator {
    const program *graph; /* nullptr when there is none */
    const algal_json *args;
    algal_str output; /* the interface output that holds the manifests */
    algal_str field;  /* their key within it, or absent */
} generator;

typedef struct foundry {
    case_list cases;
    const algal_json *scorer; /* as read_scorer gives it */
    program_list candidates;
    generator proposer;
    size_t generations; /* of a search */
    algal_str feedback_input;
} foundry;

/* How the paths in a config become admitted programs. */
typedef struct program_loader {
    algal_status (*load)(const program **out, void *context, algal_str path, algal_error *err);
    void *context;
} program_loader;

/* The program whose path is at the cursor, or nullptr after a failure. */
const program *read_program_path(json_cursor at, program_loader loader);

/* Reads an `algal.foundry.config.v1`, and finds every fault that can be found without a call. */
[[nodiscard]] algal_status foundry_read(foundry *out, algal_arena *arena, const algal_json *config, bool is_search,
                                        program_loader loader, algal_error *err);

/* Gives an `algal.foundry.v1`. */
[[nodiscard]] algal_status foundry_run(const algal_json **out, lab *self, const foundry *plan, algal_error *err);
/* Gives an `algal.search.v1`. */
[[nodiscard]] algal_status search_run(const algal_json **out, lab *self, const foundry *plan, algal_error *err);

/* For lab_verify. */
lab_derive foundry_derive;
lab_derive search_derive;

/* The reports without their cases. Nothing is verified. */
[[nodiscard]] algal_status foundry_inspect(const algal_json **out, algal_arena *arena, const algal_json *report,
                                           algal_error *err);
[[nodiscard]] algal_status search_inspect(const algal_json **out, algal_arena *arena, const algal_json *report,
                                          algal_error *err);
