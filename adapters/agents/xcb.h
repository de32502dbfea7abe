/*
 * xcb runs a task on one of the person's subscriptions and prints one envelope. It owns the accounts, their quota and
 * the permissions; we read only the fields that we need, since it adds others without changing its version.
 */
#pragma once

#include "kernel/json/json.h"
#include "kernel/os/child.h"

typedef struct xcb_choice {
    const char *executable;
    const char *account; /* either of these may be nullptr */
    const char *model;
} xcb_choice;

typedef struct xcb_task {
    algal_str prompt;
    const char *workspace;
    int64_t timeout_ms; /* as child_options has it */
    const algal_cancel *cancel;
    size_t max_envelope_bytes;   /* 0 for as much as xcb can print */
    const char *const *withheld; /* as child_command has it */
} xcb_task;

typedef struct xcb_outcome {
    algal_completion completion; /* ALGAL_DONE: the provider's exit is proven, and its effects are settled */
    const algal_json *envelope;  /* nullptr when it printed none of version 1 */
    algal_str session;
    algal_str text;
    child_exit exit;
} xcb_outcome;

/* Succeeds only when the envelope says so. `out` is filled in either way. It fails as coding_work does. */
[[nodiscard]] algal_status xcb_run(xcb_outcome *out, algal_arena *arena, const xcb_choice *xcb, const xcb_task *task,
                                   algal_error *err);
