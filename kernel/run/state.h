/* The state of one run, shared by the scheduler and the cells. Nothing outside kernel/run includes this. */
#pragma once

#include "kernel/base/table.h"
#include "kernel/run/run.h"

typedef enum cell_status : uint8_t {
    STATUS_COMMITTED,
    STATUS_SKIPPED,
    STATUS_FAILED,
    STATUS_SUSPENDED,
    STATUS_COUNT,
} cell_status;

typedef enum run_mode : uint8_t {
    RUN_LIVE,
    RUN_REPLAY, /* effects come from the checkpoint alone */
    RUN_SCOUT,  /* a dry run that finds the calls which can start early; see ahead.c */
} run_mode;

/* One set of counters, records and events serves every level of nesting. */
typedef struct run {
    algal_arena *arena;
    const algal_host *host;
    const program *root;
    const algal_json *args;
    run_mode mode;
    const run_journal *journal;
    algal_str process;
    struct ahead *ahead; /* calls started early; nullptr with one job */

    const algal_json *recorded_cells; /* of the checkpoint */
    table recorded_effects;           /* from request digest to a queue of records */

    algal_work work;
    json_members cells;
    json_items effects;
    json_items events;
    algal_failure failure;
    uint64_t units_when_cancelled;
    /* An error that comes with a halt is not the failure of a cell, and no fail edge catches it. */
    enum : uint8_t { HALT_NONE, HALT_ABORT, HALT_PENDING } halt;

    const algal_json *status_names[STATUS_COUNT];
    const algal_json *status_events[STATUS_COUNT];
} run;

typedef struct cell_result {
    cell_status status;
    const algal_json *outputs; /* nullptr when there are none */
    const algal_json *failure;
} cell_result;

/* One run of one program: the root, or a child, a round or an item. */
typedef struct scope {
    const program *graph;
    const algal_json *args;
    algal_str prefix;
    size_t depth;
    cell_result results[MANIFEST_MAX_CELLS];
} scope;

/* One cell at work. */
typedef struct activation {
    run *run;
    const scope *scope;
    const node *node;
    const algal_json *path; /* a string */
    const algal_json *inputs;

    /* What its record will hold, if it commits. */
    const algal_json *outputs;
    const algal_json *effect_digest;
    const algal_json *tool_calls;
    const algal_json *shadow_out;
    size_t rounds;
    size_t items;
} activation;

/* ---- state.c ---- */

/* Fills in the rest of a run whose `arena`, `host`, `root`, `args` and `mode` are set. */
void run_begin(run *state, const algal_json *recorded_cells, json_item_span recorded_effects);
/* Makes a failure end the whole run, with no receipt. */
algal_status run_must(run *state, algal_status status);
[[nodiscard]] algal_status run_add_event(run *state, const algal_json *event, algal_error *err);
/* The next unused record of the checkpoint for this request, or nullptr. */
const algal_json *run_take_recorded(run *state, algal_digest request);
void run_notify(const run *state, algal_event event);
/* Fails with the `{code,message}` of a record. */
algal_status fail_as_recorded(algal_error *err, const algal_json *error);

/* ---- scheduler.c ---- */

[[nodiscard]] algal_status run_scope(run *state, scope *frame, algal_error *err);
/* Whether `value`, or its member `field` if that is present, is the string `expected`. */
bool value_matches(const algal_json *value, algal_str field, algal_str expected);

/* ---- Activations ---- */

[[nodiscard]] algal_status activate(activation *act, algal_error *err);
/* Checks an object of outputs, naming `producer` if one is not declared. */
[[nodiscard]] algal_status check_outputs(algal_ports ports, const algal_json *outputs, algal_str producer,
                                         algal_error *err);
/* Charges a function's cost and calls it. */
[[nodiscard]] algal_status call_function(const algal_json **out, run *state, const algal_function *function,
                                         const algal_json *inputs, algal_error *err);
/* Evaluates the cell's expression over its inputs and charges the fuel. Messages start with `what`. */
[[nodiscard]] algal_status evaluate_expression(const algal_json **out, activation *act, const char *what,
                                               algal_error *err);

algal_status activate_slot(activation *act, algal_error *err);
algal_status activate_organism(activation *act, algal_error *err);
algal_status activate_repeat(activation *act, algal_error *err);
algal_status activate_each(activation *act, algal_error *err);
algal_status activate_spawn(activation *act, algal_error *err);
algal_status activate_tool(activation *act, algal_error *err);
algal_status activate_agent(activation *act, algal_error *err);
algal_status activate_recall(activation *act, algal_error *err);

/* Stores a program's manifest and those of its descendants. */
[[nodiscard]] algal_status store_closure(algal_store *store, const program *graph, algal_error *err);
