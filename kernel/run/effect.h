/* Effects: what a cell asks of an executor or a tool, and how the answer is obtained, recorded and bound. */
#pragma once

#include "kernel/run/state.h"

typedef struct effect_limits {
    size_t context_bytes;
    size_t output_bytes;
} effect_limits;

typedef struct effect effect;

/* One request, on its way to an executor. */
struct effect {
    algal_request request; /* `json` and `cell_id` are filled in by effect_ask */
    effect_limits limits;
    output_contract contract;
    size_t attempts;
    bool offers_tools;
    /* Turns an answer into the result. A failure here spends an attempt. */
    algal_status (*bind)(const algal_json **out, const activation *act, const effect *asked, const algal_json *answer,
                         algal_error *err);
};

/* ---- effect.c ---- */

/* Sends the request until an answer binds or its attempts are spent. */
[[nodiscard]] algal_status effect_ask(const algal_json **out, activation *act, effect *asked, algal_error *err);
/* Binds an answer to the effect's contract. */
algal_status effect_bind(const algal_json **out, const activation *act, const effect *asked, const algal_json *answer,
                         algal_error *err);
/* Fails with "`what` {n}B exceeds maxContextBytes {C}B" if the context is too large. */
[[nodiscard]] algal_status effect_check_context(const effect *asked, const char *what, algal_error *err);
[[nodiscard]] algal_status effect_announce(const activation *act, algal_digest request, algal_error *err);

/* A JSON answer that meets `schema`. */
output_contract schema_contract(algal_arena *arena, const algal_json *schema);
/* Gives a decide request its questions, whose order the answer's schema keeps. */
void effect_set_questions(effect *asked, algal_arena *arena, json_members questions);
/* The probability that a bound answer gives for a `noul` question. */
double answered_noul(const algal_json *answer, algal_str question);

/* ---- dispatch.c ---- */

/* Something to call, and how. */
typedef struct dispatch {
    run_step step;
    algal_str label; /* for the observer */
    algal_call call;
    bool never_retry;
    /* Makes the call, unless a record is to be had some other way; then it gives that in `known`. */
    algal_status (*invoke)(algal_answer *out, const algal_json **known, const struct dispatch *self, run *state,
                           algal_error *err);
    const void *target;
} dispatch;

/* Fills in the keys and context that every call has. `timeout_ms` is the default for this kind of call. */
void dispatch_prepare(dispatch *job, const activation *act, int64_t timeout_ms, bool untimed);
/* Makes a live call under the journal, and adds its record to the run. A failed call fails as its record says. */
[[nodiscard]] algal_status dispatch_live(const algal_json **out, run *state, const dispatch *job, algal_error *err);
/* Adds a record that needed no call, likewise. */
[[nodiscard]] algal_status dispatch_recorded(run *state, const dispatch *job, const algal_json *record,
                                             algal_error *err);
/* The record of a call that ended with `cause`, or with nullptr for success. */
const algal_json *dispatch_record(algal_arena *arena, const dispatch *job, const algal_answer *answer,
                                  const algal_error *cause);

/* ---- executors.c ---- */

/* Gets the record for a request: from the checkpoint, the cache or an executor. */
[[nodiscard]] algal_status executor_dispatch(const algal_json **out, const activation *act, const effect *asked,
                                             algal_error *err);

/* ---- tool.c ---- */

/* Calls a host tool, charges for it and checks its outputs. `request_path` goes into the request. */
[[nodiscard]] algal_status call_tool(const algal_json **out, activation *act, const algal_tool *tool,
                                     algal_str request_path, const algal_json *inputs, algal_error *err);

/* ---- compact.c ---- */

/* Asks which entries of an overgrown tool log are still needed, and drops the rest. */
[[nodiscard]] algal_status triage_log(json_items *log, activation *act, const effect *turn, algal_error *err);
/* Adds the log to the turn's context, with old outputs replaced by their digests if the cell says so. */
void show_log(effect *turn, const activation *act, json_items log);
