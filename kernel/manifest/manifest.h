/*
 * A manifest, parsed: the `algal.organism.v1` document as typed structs, beside the normal form that its digest covers.
 * Parsing checks shapes only; whether the graph makes sense on a given host is decided in program.h.
 */
#pragma once

#include "kernel/json/reader.h"

constexpr size_t MANIFEST_MAX_BYTES = 1'048'576;
constexpr size_t MANIFEST_MAX_CELLS = 64;
constexpr size_t MANIFEST_MAX_EDGES = 256;
/* The most that one port, slot or stored value holds. */
constexpr size_t VALUE_MAX_BYTES = 262'144;

/* clang-format off */
#define CELL_KINDS(X) \
    X(INPUT, input) X(CONST, const) X(FN, fn) X(TOOL, tool) X(EXPR, expr) X(STORE, store) X(LOAD, load) \
    X(SLOT, slot) X(SPAWN, spawn) X(ORGANISM, organism) X(REPEAT, repeat) X(EACH, each) X(AGENT, agent) \
    X(CLASSIFIER, classifier) X(GATE, gate) X(DECIDE, decide) X(RECALL, recall)
/* clang-format on */

typedef enum cell_kind : uint8_t {
#define CELL_KIND(constant, name) CELL_##constant,
    CELL_KINDS(CELL_KIND)
#undef CELL_KIND
} cell_kind;

/* What a model, a person or an expression must answer with. */
typedef struct output_contract {
    const algal_json *json;
    algal_port port;           /* the cell's `out` */
    const algal_json *on_miss; /* the label that stands for any other answer, or nullptr */
} output_contract;

/* A zero means that the cell does not say. */
typedef struct cell_budget {
    size_t max_context_bytes;
    size_t max_output_bytes;
    size_t max_turns;
    int64_t max_effect_ms;
} cell_budget;

typedef struct viewed_cell {
    algal_str id;
    const algal_json *ports; /* an array of names, or nullptr for all */
} viewed_cell;

/* What a model is shown. */
typedef struct cell_view {
    const algal_json *inputs; /* an array of names, or nullptr for all */
    LIST(viewed_cell) cells;
    bool graph;
    const algal_json *note;
} cell_view;

typedef struct cell_compaction {
    enum : uint8_t { COMPACT_NEVER, COMPACT_TRIAGE, COMPACT_ELIDE } mode;
    size_t max_log_bytes;
    size_t keep_recent;
    const algal_json *route;
} cell_compaction;

/* Agent, classifier, gate, decide and recall cells. Optional JSON members are nullptr when absent. */
typedef struct effect_cell {
    algal_str prompt;
    cell_view view;
    const algal_json *route;
    size_t attempts;
    const algal_json *tools; /* an array of names */
    cell_compaction compact;
    const algal_json *shadow_take;
    const algal_json *questions;
    size_t k;
    algal_str embedder;
    const algal_json *rerank_route;
    size_t rerank_take;
} effect_cell;

/* Organism, repeat and each cells. */
typedef struct child_cell {
    algal_digest manifest;
    algal_str via;
    size_t limit;            /* maxRounds or maxItems */
    algal_str over;          /* each */
    const algal_json *carry; /* repeat: output name to input name, or nullptr */
    algal_str until_output;  /* repeat: absent when there is no `until` */
    algal_str until_field;
    algal_str until_equals;
} child_cell;

typedef struct cell {
    algal_str id;
    cell_kind kind;
    algal_ports inputs;  /* as declared */
    algal_ports outputs; /* as declared, by input and const cells */
    cell_budget budget;
    algal_str name; /* of the function, tool or slot */
    bool writes_slot;
    const algal_json *value;      /* const: an object of its ports' values; slot: the default, or nullptr */
    const algal_json *expression; /* the program of an expr cell, or of a recall's query */
    output_contract output;
    effect_cell *effect;
    child_cell *child;
} cell;

typedef struct endpoint {
    algal_str cell;
    algal_str port;
} endpoint;

typedef struct edge {
    endpoint from;
    endpoint to;
    bool on_fail;
    const algal_json *guard; /* as written, or nullptr; then its parts */
    const algal_json *guard_program;
    algal_str guard_field;
    algal_str guard_equals;
} edge;

typedef struct interface_port {
    algal_str name;
    endpoint target;
} interface_port;

/* Sorted by name. */
typedef LIST(interface_port) interface_side;

typedef struct run_budgets {
    uint64_t max_steps;
    uint64_t max_agent_calls;
    uint64_t max_work;
    size_t max_context_bytes;
    size_t max_output_bytes;
    size_t max_depth;
} run_budgets;

struct algal_manifest {
    const algal_json *json; /* the normal form */
    algal_str key;
    algal_str name;
    algal_str note; /* or absent */
    run_budgets budgets;
    LIST(cell) cells;
    LIST(edge) edges;
    bool has_interface;
    interface_side inputs;
    interface_side outputs;
};

const char *cell_kind_name(cell_kind kind);
/* `cell.port`. */
algal_str endpoint_text(algal_arena *arena, endpoint end);
/* How many turns an agent, classifier, gate or decide cell may take. */
size_t cell_max_turns(const cell *asking);

/* Parses a manifest that is embedded in the program as text. */
[[nodiscard]] algal_status manifest_parse_text(const algal_manifest **out, algal_arena *arena, algal_str text,
                                               algal_error *err);

/* Turns an object keyed by interface input into `{cell:{port:value}}` arguments. Other keys are ignored. */
const algal_json *manifest_arguments(algal_arena *arena, const algal_manifest *manifest, const algal_json *inputs);
const algal_json *interface_arguments(algal_arena *arena, interface_side targets, const algal_json *inputs);
