/* The coding agents that ALGAL knows by name, as data. */
#pragma once

#include "acp/client/program.h"
#include "kernel/json/json.h"

typedef struct coding_preset {
    delegate_program program; /* its name is what `--agent` takes; argv[0] is the program to look for on PATH */
    const char *title;        /* such as "Claude Code" */
    const char *alias;        /* another name for `--agent`, or nullptr */
    const char *product;      /* the maker's own command, when argv[0] is only an adapter for it; else nullptr */
    bool is_xcb;              /* it does not speak ACP, and so cannot answer without acting */
} coding_preset;

/* It ends with `{}`. */
extern const coding_preset coding_presets[];

/* By name or alias; nullptr when there is none. */
const coding_preset *coding_preset_named(algal_str name);

/* The host entry for agent cells. `executable` takes the place of argv[0], unless it is nullptr. */
const algal_json *coding_preset_entry(algal_arena *arena, const coding_preset *preset, const char *executable);
/* The entry for classifier and decide cells, which are answered with every permission refused; nullptr for xcb. */
const algal_json *coding_preset_judge_entry(algal_arena *arena, const coding_preset *preset, const char *executable);
