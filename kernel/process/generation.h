/* One generation of a process whose lease is held: from its intent, through the run under a journal, to its outcome. */
#pragma once

#include "kernel/process/journal.h"

typedef struct generation {
    algal_arena *arena;
    const algal_host *host;
    const store_lease *lease;
    process_options options;
    bool any_binding;    /* in a recovery, an executor or tool may stand in for the one that the journal names */
    process_state state; /* the head; it moves as the generation goes on */
    const program *graph;
    algal_arena *until_first_step; /* freed once a step has ended, unless null */
} generation;

/* Admits the manifest on the host, and replays the checkpoint if there is one. Nothing is written. */
[[nodiscard]] algal_status generation_prepare(generation *work, algal_error *err);
/* Records an intent, in `batch` if that is given, and runs. */
[[nodiscard]] algal_status generation_tick(generation *work, algal_str cause, store_batch *batch, algal_error *err);
/* Loads the journal of an uncertain head, and refuses one that must not be run again. */
[[nodiscard]] algal_status generation_check_recovery(journal *out, const generation *work, algal_error *err);
[[nodiscard]] algal_status generation_recover(generation *work, const journal *log, algal_error *err);

/* ---- recorder.c ---- */

/* Runs the program under the journal: steps that have ended are served from it, and the rest are added. */
[[nodiscard]] algal_status recorder_run(algal_receipt *out, const generation *work, const journal *log,
                                        algal_error *err);

/* ---- person.c ---- */

typedef struct gate_answer {
    algal_str label; /* absent when there is none */
    unsigned generation;
    algal_str path;
    algal_digest request_digest;
} gate_answer;

/* The last answer that a person gave to this process. */
[[nodiscard]] algal_status answer_find(gate_answer *out, algal_arena *arena, algal_store *store, algal_str name,
                                       algal_error *err);
bool answer_is_for(const gate_answer *answer, algal_str path, algal_digest request_digest);
