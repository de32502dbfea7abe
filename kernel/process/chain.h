/* The records of a process, and the rules that tie each to the one before. A store and an evidence file share them. */
#pragma once

#include "kernel/process/process.h"

/* Where records (STORE_VALUES) and receipts (STORE_RUNS) come from. What it gives matches its digest. */
typedef struct chain_source {
    algal_status (*get)(const algal_json **out, void *context, algal_arena *arena, store_space space,
                        algal_digest digest, algal_error *err);
    void *context;
    bool will_replay; /* a replay checks each receipt's own digest, so loading need not */
} chain_source;

/* Reads the chain that ends at `head`, and checks every rule that needs no replay. */
[[nodiscard]] algal_status chain_load(process_chain *out, algal_arena *arena, const chain_source *source,
                                      algal_digest head, algal_error *err);
[[nodiscard]] algal_status chain_replay(process_report *out, const algal_host *host, const algal_manifest *manifest,
                                        process_chain chain, algal_error *err);
[[nodiscard]] algal_status chain_read_record(process_state *out, const algal_json *record, algal_error *err);

/* The three kinds of record. */
process_state chain_ready(algal_arena *arena, const process_spec *spec);
process_state chain_intent(algal_arena *arena, const process_state *before, algal_str cause);
process_state chain_outcome(algal_arena *arena, const process_state *intent, const algal_receipt *receipt);

/* Whether a record is the one that brought its receipt, and did not just inherit it. */
bool chain_is_outcome(const process_state *state);

/* ---- head.c ---- */

[[nodiscard]] algal_status head_check_name(algal_str name, algal_error *err);
/* Adds a barrier, and then the change that makes `state` the head. */
void head_move(store_batch *batch, const process_state *state);
/* Takes the lease of a process that exists, for as long as `arena` lives. */
[[nodiscard]] algal_status head_hold(store_lease **out, algal_arena *arena, algal_store *store, algal_str name,
                                     algal_error *err);
/* The same, whether or not it exists. */
[[nodiscard]] algal_status head_hold_name(store_lease **out, algal_arena *arena, algal_store *store, algal_str name,
                                          algal_error *err);
[[nodiscard]] algal_status head_manifest(const algal_manifest **out, algal_arena *arena, const algal_host *host,
                                         const process_state *state, algal_error *err);
/* Refuses a process that has no generation left. */
[[nodiscard]] algal_status head_check_budget(const process_state *state, algal_error *err);
/* Refuses a head that is not uncertain, or not `expected` if that is given. */
[[nodiscard]] algal_status head_check_intent(const process_state *state, const algal_digest *expected,
                                             algal_error *err);

#define NEEDS_KEY(name) RECORD_KEY("ext/needs", (name))
#define ANSWER_KEY(name) RECORD_KEY("ext/answers", (name))
