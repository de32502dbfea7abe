/* What an epoch does for one goal. Each `claim` is that part of the population being checked, or nullptr. */
#pragma once

#include "kernel/habitat/civilization.h"

typedef struct goal_outcome {
    const algal_json *report;
    const algal_json *member; /* nullptr when the goal still has none */
    uint64_t units;
} goal_outcome;

[[nodiscard]] algal_status epoch_try_goal(goal_outcome *out, lab *self, const civilization *world, const goal *aim,
                                          const algal_json *incumbent, const algal_json *claim, algal_error *err);
/* Checks a member by its own evidence, which may be from an epoch that had other cases. */
[[nodiscard]] algal_status epoch_check_member(lab *self, const civilization *world, algal_str goal_id,
                                              const algal_json *member, algal_error *err);
/* The stored value that `digest` names. */
[[nodiscard]] algal_status epoch_load(const algal_json **out, const lab *self, const algal_json *digest,
                                      algal_error *err);
