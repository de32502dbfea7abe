/* `algal setup` makes a plan, from flags or from a person's answers, and merges it into $ALGAL_HOME/host.json. */
#pragma once

#include "adapters/agents/presets.h"
#include "cli/executors.h"

/* Host entries by name. The first becomes the default, if it can answer agent cells. */
typedef json_members setup_plan;

/* Adds a model's or command's entry, under a name that says what it is. */
void setup_add(setup_plan *plan, algal_arena *arena, const algal_json *entry);
/* Adds a coding agent, and a second entry with which it answers classifier and decide cells. */
[[nodiscard]] algal_status setup_add_agent(setup_plan *plan, cli *app, const coding_preset *preset, bool may_install,
                                           algal_error *err);
/* The agent's program, on PATH or where setup installs adapters; nullptr if it is in neither. */
const char *setup_find_agent(const cli *app, const coding_preset *preset);

[[nodiscard]] algal_status setup_ask(setup_plan *out, cli *app, algal_error *err);

/* The host file as it stands, or nullptr. One that cannot be read is an error, so that it is never overwritten. */
[[nodiscard]] algal_status setup_read_host(const algal_json **out, cli *app, algal_error *err);
/* `before` with the plan merged in. Nothing is written unless all of it is valid. */
[[nodiscard]] algal_status setup_write_host(const algal_json **out, cli *app, const algal_json *before, setup_plan plan,
                                            algal_error *err);
