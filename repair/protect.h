/* The files that a patch may not change, because changing them could make a check pass without fixing anything. */
#pragma once

#include "repair/git/changes.h"

typedef struct protection protection;

typedef struct protection_request {
    str_list commands; /* the checks, as shell commands that end in NUL */
    str_list protect;
    str_list allow_edit;
    const char *subfolder; /* where the person typed the globs; empty at the root */
} protection_request;

[[nodiscard]] algal_status protection_of(protection **out, algal_arena *arena, const protection_request *request,
                                         algal_error *err);
bool protection_forbids(const protection *rules, const change *file);

/* A glob as the person typed it, and as it reads from the root if they typed it in a subfolder. */
str_list glob_readings(algal_arena *arena, algal_str glob, const char *subfolder);
