/* What the files of coding jobs share. */
#pragma once

#include "kernel/json/reader.h"
#include "repair/check.h"
#include "repair/job/job.h"

/* ---- intent.c ---- */

/* Reads a stored intent. */
[[nodiscard]] algal_status intent_read(job_intent *out, algal_arena *arena, const algal_json *stored, algal_error *err);
/* What an operation's adapter is sent: the intent, before it had a binding. */
const algal_json *intent_payload(algal_arena *arena, const job_intent *intent);
/* Refuses a workspace that is not exactly as it was when the job was prepared. */
[[nodiscard]] algal_status intent_readmit(const job_intent *intent, algal_error *err);
/* Up to `max` words of a command line. */
void read_words(str_list *out, algal_arena *arena, json_cursor at, size_t max);
const char *read_absolute_path(algal_arena *arena, json_cursor at);

/* ---- capture.c ---- */

/* `{gitDirectory,workspaceIdentity}`: what must stay the same for a workspace to be the same one. */
[[nodiscard]] algal_status workspace_identity(const algal_json **out, repo **out_repo, algal_arena *arena,
                                              const char *workspace, algal_error *err);
/* The digest of the bytes on disk of the files that `head` tracks. */
[[nodiscard]] algal_status workspace_raw_digest(algal_digest *out, repo *source, object_name head, algal_error *err);
[[nodiscard]] algal_status capture_changes(change_set *out, algal_arena *arena, const job_intent *intent,
                                           algal_error *err);
/* The `algal.coding-patch.v1` record of the workspace now. */
[[nodiscard]] algal_status capture_patch(const algal_json **out, algal_arena *arena, const job_intent *intent,
                                         algal_error *err);
/* Such a record as one patch for `git apply`. */
[[nodiscard]] algal_status capture_render(algal_str *out, algal_arena *arena, const algal_json *patch,
                                          algal_error *err);

/* ---- job.c ---- */

store_key job_key(algal_arena *arena, algal_digest id, const char *name);
/* Takes the workspace until `held` is freed. It is refused while another job's outcome there is unknown. */
[[nodiscard]] algal_status job_hold_workspace(algal_arena *held, algal_store *store, const char *workspace,
                                              const algal_digest *own, algal_error *err);

/* How a launch ended. */
typedef struct job_ending {
    job_state state;
    algal_str reason;
    const algal_json *result; /* without the patch; nullptr if there was no reply */
    const algal_json *output; /* the reply, to store; or nullptr */
    const algal_json *patch;  /* job_conclude captures it */
} job_ending;

/* Captures the patch if the job has settled, and gives the result record. A failed capture fails the job. */
const algal_json *job_conclude(job_ending *ending, algal_arena *arena, job *work);
/* Stores the ending's values, then `record` under `name`, and reads the job again. */
[[nodiscard]] algal_status job_record(job *work, algal_arena *arena, algal_store *store, const char *name,
                                      const algal_json *record, const job_ending *ending, algal_error *err);
/* The ending of a launch that gave no usable reply. */
job_ending job_unavailable(job *work, algal_arena *arena, const algal_error *cause);

/* ---- operation.c ---- */

/* Submits the operation or, with `lookup`, observes it, and records what is learnt. */
[[nodiscard]] algal_status operation_advance(job *work, algal_arena *arena, algal_store *store, bool lookup,
                                             const algal_cancel *cancel, algal_error *err);

/* ---- packet.c ---- */

/* `algal.repair.v1`. */
typedef struct validation_config {
    algal_digest job_id;
    LIST(check) checks;
    str_list allow_edit;
} validation_config;

/* Runs the checks in the job's workspace, which the caller holds, and gives the `algal.repair-packet.v1`. */
[[nodiscard]] algal_status packet_make(const algal_json **out, const validation_config *config, const job *work,
                                       const algal_json *observation, const algal_call *call, algal_error *err);
