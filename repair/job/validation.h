/* `repair start` and `repair tick`: a process that waits for a coding job, and checks its exact patch where it lies. */
#pragma once

#include "kernel/process/process.h"
#include "repair/job/job.h"

constexpr size_t VALIDATION_MAX_CHECKS_BYTES = 65'536;

typedef struct validation {
    const algal_json *config; /* nullptr when validation_find found nothing */
    process_state process;
    const algal_json *packet; /* nullptr until it has ended */
    job_state job;
} validation;

/* Doing it again with the same job, checks and globs changes nothing. */
[[nodiscard]] algal_status validation_start(validation *out, algal_arena *arena, algal_store *store, algal_str name,
                                            algal_digest job_id, const algal_json *checks, str_list allow_edit,
                                            algal_error *err);
[[nodiscard]] algal_status validation_find(validation *out, algal_arena *arena, algal_store *store, algal_str name,
                                           algal_error *err);
[[nodiscard]] algal_status validation_names(str_list *out, algal_arena *arena, algal_store *store, algal_error *err);
/* Waits or validates. It never launches the job. */
[[nodiscard]] algal_status validation_tick(validation *state, algal_arena *arena, algal_store *store,
                                           const algal_cancel *cancel, algal_error *err);
/* The process's evidence. */
[[nodiscard]] algal_status validation_export(const algal_json **out, algal_arena *arena, algal_store *store,
                                             const validation *state, algal_error *err);
[[nodiscard]] algal_status validation_patch(algal_str *out, algal_arena *arena, algal_store *store,
                                            const validation *state, algal_error *err);
/* `{config,process,result}`. */
const algal_json *validation_json(algal_arena *arena, const validation *state);
