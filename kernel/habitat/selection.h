/* The steps that a foundry and a search share. Each `claim` is that part of the report being checked, or nullptr. */
#pragma once

#include "kernel/habitat/foundry.h"

typedef struct proposal {
    trial run;
    program_list programs;
} proposal;

/* Runs the plan's generator on `inputs`, and admits what it proposes. */
[[nodiscard]] algal_status propose(proposal *out, lab *self, const foundry *plan, const algal_json *inputs,
                                   algal_error *err);
/* Replays a generator's run, and finds in its outputs proposals that are all among the `candidates` claimed. */
[[nodiscard]] algal_status recover_proposal(proposal *out, lab *self, const program *proposer,
                                            const algal_json *receipt, const algal_json *candidates, algal_error *err);

/* Adds a candidate, unless it is there already. */
bool population_add(program_list *population, algal_arena *arena, const program *graph);

typedef struct selection {
    const program *winner;
    const algal_json *candidates; /* their records, in the population's order */
} selection;

[[nodiscard]] algal_status select_winner(selection *out, lab *self, const foundry *plan, program_list population,
                                         const char *stage, const algal_json *claim, algal_error *err);
/* Selection, the holdout and the report. `origin` is the generator's run, or nullptr. */
[[nodiscard]] algal_status conclude(const algal_json **out, lab *self, const foundry *plan, program_list population,
                                    const trial *origin, const algal_json *claim, algal_error *err);

/* Checks the outline of a foundry's report. */
void read_foundry_report(json_cursor at);
void read_candidate_records(json_cursor at);
/* The cases and scorer that a foundry's report was made with. */
foundry read_reported_plan(algal_arena *arena, json_cursor report);
program_list read_reported_population(const lab *self, json_cursor candidates);
const algal_json *candidates_without_cases(algal_arena *arena, const algal_json *candidates);
