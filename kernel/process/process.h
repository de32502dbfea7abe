/*
 * A durable process: a named run that can wait, be killed and go on elsewhere. Its state is a chain of
 * `algal.process.v1` records. A tick records an intent, runs under a journal and records the outcome, so a process
 * that is found `uncertain` was interrupted, and its journal says how far it got.
 *
 * A function that changes a process holds its lease meanwhile. If another holds it, the result is RECOVERY_BLOCKED.
 */
#pragma once

#include "kernel/store/store.h"

constexpr unsigned PROCESS_MAX_GENERATIONS = 64;
constexpr unsigned PROCESS_DEFAULT_GENERATIONS = 16;
constexpr unsigned PROCESS_MAX_RECOVERIES = 8;
constexpr unsigned PROCESS_DEFAULT_RECOVERIES = 2;
constexpr size_t PROCESS_MAX_ARGS_BYTES = 250'000;

typedef enum process_status : uint8_t {
    PROCESS_READY,
    PROCESS_UNCERTAIN, /* running now, or interrupted */
    PROCESS_SUSPENDED,
    PROCESS_COMPLETE,
    PROCESS_FAILED,
    PROCESS_STUCK,
} process_status;

/* One record of the chain, and views of it. */
typedef struct process_state {
    const algal_json *json; /* nullptr when process_find found nothing */
    algal_digest digest;
    algal_str name;
    algal_digest manifest_digest;
    const algal_json *args;
    unsigned max_generations;
    unsigned generation;
    process_status status;
    const algal_json *wake;   /* an array of capability handles */
    algal_str cause;          /* absent while ready */
    algal_digest previous;    /* unless ready */
    bool has_receipt;         /* false until the first outcome */
    algal_digest receipt_ref; /* what the store files the receipt under */
    algal_receipt receipt;    /* the latest one; process_peek leaves it zeroed */
} process_state;

const char *process_status_name(process_status status);
/* Complete, failed or stuck: nothing more will happen. */
bool process_has_ended(const process_state *state);
/* `{digest,process}`. */
const algal_json *process_state_json(algal_arena *arena, const process_state *state);

/* ---- Reading ---- */

/* The head, once the whole chain has been checked. A missing process is STORE_MISS. */
[[nodiscard]] algal_status process_inspect(process_state *out, algal_arena *arena, algal_store *store, algal_str name,
                                           algal_error *err);
/* The same, but a missing process gives a state with no `json`. */
[[nodiscard]] algal_status process_find(process_state *out, algal_arena *arena, algal_store *store, algal_str name,
                                        algal_error *err);
/* Like process_find, but reads the head record alone: no chain and no receipt. */
[[nodiscard]] algal_status process_peek(process_state *out, algal_arena *arena, algal_store *store, algal_str name,
                                        algal_error *err);
/* Sorted. One whose creation was interrupted may be among them, and process_peek finds nothing for it. */
[[nodiscard]] algal_status process_names(str_list *out, algal_arena *arena, algal_store *store, algal_error *err);

/* Every record, oldest first, each with its receipt. */
typedef LIST(process_state) process_chain;

[[nodiscard]] algal_status process_history(process_chain *out, algal_arena *arena, algal_store *store, algal_str name,
                                           algal_error *err);

typedef struct process_report {
    process_state head;
    size_t receipts;
} process_report;

/* Checks the chain and replays every receipt. The host's tools are not called. */
[[nodiscard]] algal_status process_verify(process_report *out, algal_arena *arena, const algal_host *host,
                                          algal_str name, algal_error *err);

/* `{ok,digest,generations,receipts}`. */
const algal_json *process_report_json(algal_arena *arena, const process_report *report);

/* ---- Running ---- */

typedef struct process_spec {
    algal_str name; /* an id, never used before in this store */
    const algal_manifest *manifest;
    const algal_json *args;   /* `{cell:{port:value}}`, or nullptr */
    unsigned max_generations; /* 0 for the default */
    /* What only some hosts have, such as "editor" or a local checkout. A worker leaves the process alone unless its
     * `serves` says yes. Absent when any host with the right tools and executors will do. In a store that machines
     * share, a process that needs "checkout" goes on only where it was created. */
    algal_str needs;
    const store_batch *with; /* the caller's own changes, durable before the process exists; or nullptr */
} process_spec;

/* A null pointer to these means all defaults. */
typedef struct process_options {
    unsigned max_recoveries;             /* for a tick: how often a worker may recover it; 0 for the default */
    const algal_digest *expected_intent; /* for a recovery: refuse any other head */
    bool automatic;                      /* for a recovery: no person asked for it, so it spends an attempt */
} process_options;

/* Stores the manifest, its children and a `ready` record. */
[[nodiscard]] algal_status process_create(process_state *out, algal_arena *arena, const algal_host *host,
                                          const process_spec *spec, algal_error *err);

/*
 * Each of the next four runs one generation and gives the new state with its receipt. A run that fails or suspends is
 * still ALGAL_OK. An error after the run began leaves the process `uncertain`: RECOVERY_BLOCKED when a write's outcome
 * is unknown (see process_open_step), and the cause's own code when it is safe to recover, as after a lost reply.
 */

/* process_create and process_tick, in fewer syncs. */
[[nodiscard]] algal_status process_start(process_state *out, algal_arena *arena, const algal_host *host,
                                         const process_spec *spec, algal_error *err);
/* For a process that is ready or suspended. */
[[nodiscard]] algal_status process_tick(process_state *out, algal_arena *arena, const algal_host *host, algal_str name,
                                        const process_options *options, algal_error *err);
/* For one that is uncertain. Finished steps are served from the journal, and reach the observer as `replayed`. */
[[nodiscard]] algal_status process_recover(process_state *out, algal_arena *arena, const algal_host *host,
                                           algal_str name, const process_options *options, algal_error *err);
/* Ticks or recovers, as a person who says "go on" means it. A process that has ended is given as it is, and a recovery
 * accepts other executors than the tick had, such as another model. */
[[nodiscard]] algal_status process_continue(process_state *out, algal_arena *arena, const algal_host *host,
                                            algal_str name, algal_error *err);

/* Removes the process's name, journals and answers. Its records and receipts stay in the store, and so do the
 * idempotency keys that it used: do not use the name again. */
[[nodiscard]] algal_status process_remove(algal_store *store, algal_str name, algal_error *err);

/* ---- What waits for a person ---- */

/* A step in a journal. */
typedef struct process_step {
    algal_str path;            /* of the cell; absent when there is no such step */
    algal_str executor;        /* an executor's name, `tool:NAME` or `slot:NAME` */
    const algal_json *request; /* kept for writes and gates, else nullptr */
    algal_digest request_digest;
    algal_digest idempotency_key;
    bool repeatable; /* if not, and it is open, it is an unknown write and must be settled */
} process_step;

/* The step that an uncertain process began and did not finish, if there is one. */
[[nodiscard]] algal_status process_open_step(process_step *out, algal_arena *arena, algal_store *store,
                                             const process_state *state, algal_error *err);

typedef struct process_settlement {
    enum : uint8_t { SETTLE_DONE, SETTLE_FAILED, SETTLE_NOT_DONE } verdict;
    const algal_json *result; /* with SETTLE_DONE: what the tool or executor would have returned */
} process_settlement;

/* Records what became of the unknown write of the head `intent`. process_recover then goes on. */
[[nodiscard]] algal_status process_settle(algal_store *store, algal_str name, algal_digest intent,
                                          process_settlement settlement, algal_error *err);

typedef struct process_gate {
    algal_question question; /* its path is absent when the process waits at no gate */
    algal_digest request_digest;
    algal_str answer; /* the label already given, or absent */
} process_gate;

[[nodiscard]] algal_status process_open_gate(process_gate *out, algal_arena *arena, algal_store *store,
                                             const process_state *state, algal_error *err);
/* Records a person's answer to that gate, for the next tick. A host whose observer can `ask` needs only to tick. */
[[nodiscard]] algal_status process_answer(algal_store *store, algal_str name, algal_str label, algal_error *err);

/* The latest intent's journal, as `{header,effects:[{digest,record}],bytes}`. */
[[nodiscard]] algal_status process_journal(const algal_json **out, algal_arena *arena, algal_store *store,
                                           algal_str name, algal_error *err);

/* ---- Workers ---- */

typedef struct process_worker {
    size_t max_ticks;        /* stop after this many; 0 for no limit */
    unsigned max_recoveries; /* 0 for the default */
    bool until_idle;         /* process_work: return when nothing can be done now and no timer is set */
    /* Each of these may be null. What they are given is valid during the call only. */
    bool (*serves)(void *context, algal_str needs);
    void (*advanced)(void *context, const process_state *state);
    /* A process, or with an absent name the store or a timer, was passed over. */
    void (*skipped)(void *context, algal_str name, const algal_error *why);
    void *context;
} process_worker;

/* One pass in name order: delivers due timers, and ticks each process that is ready, answered or has mail. */
[[nodiscard]] algal_status process_schedule(const algal_host *host, const process_worker *worker, algal_error *err);
/* Does that whenever there is cause, and recovers what can be recovered safely. A cancel ends it between ticks. */
[[nodiscard]] algal_status process_work(const algal_host *host, const process_worker *worker, algal_error *err);
/* Rebuilds the index that workers find processes by, as a store that was filled by copying needs. */
[[nodiscard]] algal_status process_reindex(algal_store *store, algal_error *err);
