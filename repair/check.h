/* Running one check. However it ends (it may fail, hang, flood or die), the result is a record and its output. */
#pragma once

#include "kernel/json/json.h"
#include "kernel/os/child.h"

typedef struct check {
    algal_str name;
    child_command command;
    int64_t timeout_ms;   /* 0 for none */
    size_t keep_bytes;    /* of its output, shared between the start and the end */
    uint64_t flood_bytes; /* more output than this ends it */
} check;

typedef struct check_result {
    bool passed;
    bool runnable;      /* false if it could not start, or a shell said that it cannot run the command */
    long exit_code;     /* -1 unless it exited by itself */
    const char *ending; /* nullptr if it exited; else "signalled", "timed-out", "flooded" or "not-started" */
    child_output output;
    uint64_t output_bytes; /* all that it wrote to either stream */
} check_result;

/* Fails only on a cancel. */
[[nodiscard]] algal_status check_run(check_result *out, algal_arena *arena, const check *what,
                                     const algal_cancel *cancel, algal_error *err);
/* `{name,exitCode,ending?,outputRef,outputBytes}`. */
const algal_json *check_record(algal_arena *arena, const check *what, const check_result *result,
                               algal_digest output_ref);
/* How a recorded check ended, such as "exited with status 2". */
algal_str check_describe(algal_arena *arena, const algal_json *record);
bool check_passed(const algal_json *record);
