/* From a tree to cells. Types are checked on the way, since a value's type decides the ports that carry it. */
#pragma once

#include "kernel/lang/syntax.h"

/* A value of the program, and the port that it comes out of. */
typedef struct lowered {
    source_type type;
    endpoint from;
} lowered;

/* One input of a cell, with the edge that leads to it. */
typedef struct feed {
    algal_str port;
    lowered value;
    const algal_json *guard;
    bool many;
    bool optional;
    bool on_fail;
} feed;

typedef LIST(feed) feed_list;

/* Something that has a name: an import, a tool, or else a value. */
typedef struct symbol {
    algal_str name;
    const source_file *import;
    const tool_syntax *tool;
    lowered value;
    const struct graph *owner; /* where the value's cell is */
    const struct symbol *outer;
} symbol;

typedef struct draft_cell {
    const algal_json *json;
    endpoint output; /* its id, and one of its ports */
    source_origin origin;
} draft_cell;

/* A manifest in the making. */
typedef struct graph {
    typed_names inputs;
    LIST(const symbol *) captures; /* in a round: what its inputs `value-1`, `value-2`... stand for */
    LIST(draft_cell) cells;        /* all but the input cell */
    json_items edges;
    const feed *control; /* within an arm: what lets a cell run */
    uint64_t attempts;
    size_t depth;
} graph;

typedef struct lowering {
    source_pass *pass;
    algal_arena *arena;
    graph *graph;
    const symbol *scope; /* innermost first */
    const term *caught;  /* the step that the latest `catch` covers */
    size_t bindings;     /* these three number the cells' ids */
    size_t branches;
    size_t catches;
} lowering;

/* What a term's cell is called, in the manifest and for people. Its helpers' names are made from these. */
typedef struct site {
    algal_str id;
    algal_str title;
} site;

#define LOWER_FAIL(lower, span, hint, ...) source_fail((lower)->pass, (span), (hint), __VA_ARGS__)

/* ---- Types ---- */

const char *type_name(source_type type);
bool type_is_textual(source_type type);
bool type_is_mailbox(source_type type);
/* The class of a mailbox's handle, or nullptr. */
const char *type_capability(source_type type);
/* Fails at the term unless a value of `type` may be a `wanted`: it is one, or it is json and is checked when it runs.
 */
void type_need(lowering *lower, const term *at, source_type type, type_kind wanted, const char *purpose);
/* The type of a value that comes from one of two arms of the term. */
source_type type_join(lowering *lower, const term *branch, source_type a, source_type b);
source_type type_of_record(typed_names fields);
/* The declaration of an input port, and the `output` of a cell. */
const algal_json *type_port(algal_arena *arena, source_type type);
const algal_json *type_output(algal_arena *arena, source_type type);
/* Fails unless `label` is one of the choice's. */
void type_need_label(lowering *lower, source_span span, source_type choice, algal_str label);

/* ---- Names ---- */

/* Fails at `span` if the name is taken. */
void scope_declare(lowering *lower, symbol declared, source_span span);
/* nullptr when there is none. */
const symbol *scope_find(const lowering *lower, algal_str name);
/* The hint for an unknown name: one that is close to it, among the values or among the imports and tools. */
const char *scope_suggest(lowering *lower, algal_str name, bool callable, const char *otherwise);
/* A symbol's value within the current graph. A round takes what it reads from outside as further inputs. */
lowered scope_reach(lowering *lower, const symbol *named);
/* The value that a name stands for. Only if `mailbox` may it be one, and then it must. */
lowered scope_value(lowering *lower, const term *name, bool mailbox);

/* ---- Pure expressions ---- */

/* A program of `algal.expr.v1`, and the inputs that it reads. */
typedef struct pure {
    const algal_json *program;
    source_type type;
    feed_list reads;
} pure;

pure lower_pure(lowering *lower, const term *expression);
/* Checks that an `if` tests a boolean, or that a `match` has one arm for each label of `subject`. */
void check_branch(lowering *lower, const term *branch, source_type subject);

/* `[op, ...]`, where the arguments are `const algal_json *`. */
#define FORM(lower, op, ...) JSON_ARRAY((lower)->arena, JSON((lower)->arena, (op)), __VA_ARGS__)
/* JSON that the compiler itself has written. */
[[gnu::format(printf, 2, 3)]] const algal_json *lower_template(lowering *lower, const char *format, ...);

/* ---- Cells ---- */

/* Adds `-id` to the id and ` · title` to the title. Either may be absent. */
site site_of_helper(lowering *lower, site parent, algal_str id, algal_str title);
source_origin origin_at(site at, source_role role, const term *source);

/* Emits a cell whose ports come from its kind, its tool or its child. `output` is its id and one of its ports. */
void emit_cell(lowering *lower, endpoint output, source_origin origin, const algal_json *members, feed_list feeds);
/* Emits a cell that declares its inputs, with one more for the arm that it stands in. Gives its port `out`. */
endpoint emit_declaring(lowering *lower, algal_str id, source_origin origin, const algal_json *members,
                        feed_list feeds);
/* `output` is nullptr for that of the expression's type. */
lowered emit_expression(lowering *lower, algal_str id, source_origin origin, pure expression, const algal_json *output);
/* A cell that runs only in its arm, to hold back one that has no port for a guard. */
feed emit_trigger(lowering *lower, site at, const term *source, algal_str port);

typedef struct unit_plan {
    algal_str key;
    algal_str name;
    run_budgets budgets;
    source_origin input; /* of the input cell */
    feed_list outputs;   /* the interface's, by port */
} unit_plan;

/* Makes the current graph a manifest. Gives nullptr after an error. */
source_unit *emit_unit(lowering *lower, unit_plan plan);
/* The same for a unit that the compiler adds, with the budgets that it needs. */
source_unit *emit_generated_unit(lowering *lower, unit_plan plan);
/* Counts a child that may run `times` towards the graph's bounds, and gives the members of a cell that embeds it. */
const algal_json *embed_unit(lowering *lower, const char *kind, const source_unit *unit, uint64_t times);

/* ---- Steps ---- */

/* What `wait on` and `send to` call. */
extern const tool_syntax source_receive_tool;
extern const tool_syntax source_send_tool;

typedef lowered lower_form(lowering *lower, const term *step, site at);

lower_form lower_step, lower_generate, lower_decide, lower_ask, lower_call, lower_each, lower_mailbox;
lower_form lower_branch, lower_catch, lower_repeat;

/* Lowers the `let`s of a block, and leaves their names in scope. */
void lower_bindings(lowering *lower, const term *block);
