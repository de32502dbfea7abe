/*
 * The journal of one generation: a log in which a step is begun before it is taken and ended afterwards. Whatever has
 * ended is served from here in a recovery, and only the last step can be open.
 */
#pragma once

#include "kernel/process/process.h"
#include "kernel/run/run.h"

#define JOURNAL_SHELF "ext/journals"

typedef struct journal_step {
    process_step step;
    bool has_configuration;
    algal_digest configuration;
    const algal_json *begin;  /* its entry */
    const algal_json *record; /* nullptr while it is open */
    algal_str settled;        /* the verdict, if a person ended it */
} journal_step;

typedef struct journal {
    store_key key;
    const algal_json *header;
    unsigned max_recoveries;
    unsigned recoveries; /* by workers, since a step last ended */
    size_t bytes;
    LIST(journal_step) steps;
} journal;

store_key journal_key(algal_arena *arena, algal_str name, unsigned generation);

/* Adds the header of the intent's journal to the batch, and gives the empty journal. */
journal journal_create(store_batch *batch, const process_state *intent, unsigned max_recoveries);
/* The journal of the latest intent. One that is missing has no `header`. */
[[nodiscard]] algal_status journal_find(journal *out, algal_arena *arena, algal_store *store,
                                        const process_state *state, algal_error *err);
/* The same, but a missing one is an error. */
[[nodiscard]] algal_status journal_load(journal *out, algal_arena *arena, algal_store *store,
                                        const process_state *state, algal_error *err);

/* nullptr when every step has ended. */
const journal_step *journal_open_step(const journal *log);
/* Refuses a journal that ends in a write whose outcome is unknown, and names the write. */
[[nodiscard]] algal_status journal_check_known(const journal *log, const process_state *intent, algal_error *err);
algal_status journal_fail_unknown(const process_state *intent, algal_str path, algal_str executor, algal_error *err);

bool journal_is_gate(const algal_json *request);
/* `tool` is the one being called, or nullptr. */
void journal_add_begin(store_batch *batch, const journal *log, const run_step *step, const algal_tool *tool);
void journal_add_end(store_batch *batch, const journal *log, const algal_json *record);
/* `record` is nullptr for a step that never happened. */
void journal_add_settlement(store_batch *batch, const journal *log, const char *verdict, const algal_json *record);
void journal_add_recovery(store_batch *batch, const journal *log, bool automatic);
