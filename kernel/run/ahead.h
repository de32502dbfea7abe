/*
 * Calls in parallel, with the receipt of a sequential run. The scheduler stays sequential. Whenever it has to wait for
 * a model, a *scout* replays the run so far on a throw-away store and goes on past every answer that is still to come,
 * starting each call whose request it can already build. The real run later finds those calls finished or under way.
 *
 * The scout counts the most calls that each cell it passes over could make, so no call starts that a sequential run
 * could have been refused by maxAgentCalls.
 */
#pragma once

#include "kernel/run/effect.h"

[[nodiscard]] algal_status ahead_open(run *state, algal_error *err);
/* Stops the calls that the run never came to, and tells the observer how many there were. */
void ahead_close(run *state);

/* As `executor->execute`, keeping the host's other jobs busy meanwhile. */
[[nodiscard]] algal_status ahead_execute(algal_answer *out, run *state, const algal_executor *executor,
                                         const algal_request *request, const dispatch *job, algal_error *err);

/* For a scout: the record of a call that has finished. Otherwise it starts the call if it can, and is pending. */
[[nodiscard]] algal_status scout_call(const algal_json **out, run *scout, const algal_executor *executor,
                                      const algal_request *request, const dispatch *job, algal_error *err);
/* Halts the cell in hand, whose result a scout cannot know yet. */
algal_status scout_pending(run *scout, algal_error *err);
/* Lets the scout go on past a pending cell. `calls_before` is the count as the scout came to it. */
void scout_pass_over(run *scout, const node *pending, uint64_t calls_before);
