/*
 * A coding job: one task, launched at most once, in a clean checkout that the person supplies. It runs through xcb
 * (v1), or through an operation adapter (v2), which can be asked later what became of a launch that was not seen to
 * end.
 */
#pragma once

#include "adapters/agents/xcb.h"
#include "kernel/store/store.h"
#include "repair/git/changes.h"

constexpr size_t JOB_MAX_FILE_BYTES = 131'072;

typedef enum job_state : uint8_t { JOB_PREPARED, JOB_UNCERTAIN, JOB_FAILED, JOB_COMPLETED } job_state;

typedef struct job_intent {
    const algal_json *json;
    const char *workspace;
    object_name head;
    algal_str prompt;
    int64_t max_runtime_ms;
    size_t max_output_bytes;
    size_t max_patch_bytes;
    size_t max_changed_files;
    xcb_choice xcb;            /* v1 */
    LIST(const char *) argv;   /* v2: the adapter's command, without its action */
    const algal_json *binding; /* v2, else nullptr */
} job_intent;

typedef struct job {
    algal_digest id;
    job_intent intent;
    job_state state;
    const algal_json *result; /* or nullptr */
    algal_str reason;
    algal_str cause; /* for a person: what went wrong in this command. It is not stored */
} job;

/* Admits the contents of a job file, or with `operation` those of an operation file. */
[[nodiscard]] algal_status job_prepare(job *out, algal_arena *arena, algal_store *store, const algal_json *request,
                                       bool operation, algal_error *err);
/* Reads the store, and nothing else. */
[[nodiscard]] algal_status job_inspect(job *out, algal_arena *arena, algal_store *store, algal_digest id,
                                       algal_error *err);

/* Each of these takes a job from job_inspect, and leaves it up to date. */
typedef algal_status job_action(job *work, algal_arena *arena, algal_store *store, const algal_cancel *cancel,
                                algal_error *err);

/* Launches a prepared job. Any other is left as it is. */
job_action job_run;
/* Asks an operation's adapter, once at most, what became of it. */
job_action job_reconcile;
/* Takes a person's word that an uncertain job has stopped. It fails, with what it left kept, and frees its workspace.
 */
job_action job_release;

const char *job_state_name(job_state state);
/* `{jobId,intent,status,result?,reason?}`. */
const algal_json *job_json(algal_arena *arena, const job *work);
