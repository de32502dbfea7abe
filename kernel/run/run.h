/* Running an admitted program, with the hooks that a durable process adds to a plain run. */
#pragma once

#include "kernel/manifest/program.h"

constexpr size_t RUN_MAX_ARGS_BYTES = 1'048'576;

/* Something that a run is about to do to the world, or ask of it: an executor's or tool's call, or a slot access. */
typedef struct run_step {
    enum : uint8_t { STEP_EXECUTOR, STEP_TOOL, STEP_SLOT } kind;
    algal_str path;            /* of the cell */
    const algal_json *request; /* for a slot, `{path,slot,data?}` */
    algal_digest request_digest;
    algal_digest idempotency_key;
    algal_str executor; /* as its record will name it: the executor, `tool:NAME` or `slot:NAME` */
    const algal_digest *configuration;
    bool repeatable; /* safe to issue again when its outcome is unknown */
} run_step;

/*
 * Brackets every live step; those replayed from a checkpoint do not pass through. An error from either function ends
 * the run with that error and no receipt.
 */
typedef struct run_journal {
    /* Gives the step's record if it has finished before, and then nothing is called; else nullptr. */
    algal_status (*begin)(const algal_json **out, void *context, const run_step *step, algal_error *err);
    /* `record` is the effect record; for a slot it is `{data?}`. `cause` is why the step failed, or nullptr. */
    algal_status (*finish)(void *context, const algal_json *record, algal_completion completion,
                           const algal_error *cause, algal_error *err);
    void *context;
} run_journal;

typedef struct run_options {
    const algal_json *args;          /* or nullptr; a checkpoint has its own */
    const algal_receipt *checkpoint; /* to resume from; the caller has verified it */
    const run_journal *journal;
    algal_str process; /* scopes idempotency keys */
} run_options;

[[nodiscard]] algal_status run_program(algal_receipt *out, algal_arena *arena, const algal_host *host,
                                       const program *graph, const run_options *options, algal_error *err);

/* Refuses a checkpoint of another manifest, with a wrong digest, or that does not replay. */
[[nodiscard]] algal_status run_check_checkpoint(const algal_host *host, const algal_manifest *manifest,
                                                const algal_receipt *checkpoint, algal_error *err);

/* The record of a step that ended so, for a journal that has a person settle one. `cause` is nullptr on success. */
const algal_json *run_effect_record(algal_arena *arena, const run_step *step, const algal_answer *answer,
                                    const algal_error *cause, bool retryable);

void read_effect_record(json_cursor at);
bool effect_is_suspended(const algal_json *record);
/* The kind of effect that such a cell asks for. */
algal_effect_kind effect_kind_of(cell_kind kind);
const char *effect_kind_name(algal_effect_kind kind);
/* The typed view of an `algal.effect.v1` request of that kind. */
algal_request request_view(const algal_json *request, algal_effect_kind kind);
/* The executor that a request would go to, or nullptr. `route` may be null. */
const algal_executor *host_route(const algal_host *host, algal_effect_kind kind, const algal_json *route);

/* `{steps,agentCalls,units}`. */
algal_work read_work(json_cursor at);
const algal_json *work_to_json(algal_arena *arena, algal_work work);

/* The cells' paths and records, in the order in which they ended. */
json_members receipt_cells_in_order(algal_arena *arena, const algal_receipt *receipt);
/* How two receipts differ, as an array of lines. It is empty only when they are the same. */
const algal_json *receipt_diff(algal_arena *arena, const algal_receipt *a, const algal_receipt *b);

/* For executors and tools: tells the host's observer, with the path of the calling cell. */
void call_notify(const algal_call *call, algal_event event);
/* Asks the host's observer. With none, the result is ALGAL_EFFECT_SUSPENDED. */
[[nodiscard]] algal_status call_ask(size_t *out, const algal_call *call, algal_question question, algal_error *err);
