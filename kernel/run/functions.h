/* The pure functions that every host has. */
#pragma once

#include "kernel/manifest/ports.h"

/* nullptr when there is none of that name. */
const algal_function *builtin_function(algal_str name);

/* The manifest that a plan of one to four steps describes, as `manifest.compile.v1` gives it. */
[[nodiscard]] algal_status plan_compile(const algal_json **out, algal_arena *arena, const algal_json *plan,
                                        algal_error *err);
