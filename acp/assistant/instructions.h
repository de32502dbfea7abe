/* What the assistant is told beside its prompt: where it works, and what the project's AGENTS.md files ask of it. */
#pragma once

#include "kernel/base/str.h"

/* `folders` starts with the working folder. `hidden` is how many messages come before the window. */
algal_str instructions_for(algal_arena *arena, str_list folders, size_t hidden);
