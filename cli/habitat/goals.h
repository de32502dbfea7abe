/* What civ and civ-verify share. */
#pragma once

#include "cli/habitat/workshop.h"
#include "kernel/habitat/civilization.h"

/* --goals. */
extern const cli_option cli_goals_options[];

/* Reads the goals, which become the workshop's config. */
[[nodiscard]] algal_status workshop_read_goals(civilization *out, workshop *self, algal_error *err);
/* What is printed for a population that has been verified. */
const algal_json *population_verification(algal_arena *arena, const algal_json *population);
