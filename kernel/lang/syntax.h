/*
 * From text to a tree. Only the first error is kept. After it the parser sees the end of the file and the lowering
 * carries on with stand-ins, so that neither has to test every step.
 */
#pragma once

#include "kernel/lang/lang.h"

/* The compilation of one file. */
typedef struct source_pass {
    algal_arena *arena;
    const source_file *file;
    algal_error *err;
    bool failed;
} source_pass;

/* `hint` may be nullptr. */
[[gnu::format(printf, 4, 5)]] void source_fail(source_pass *pass, source_span span, const char *hint,
                                               const char *format, ...);
/* "did you mean `x`?", or `otherwise` when no candidate is close. */
const char *source_suggest(algal_arena *arena, algal_str word, str_list candidates, const char *otherwise);

typedef struct source_position {
    size_t offset; /* from 0, in UTF-16 units */
    size_t line;
    size_t column; /* from 1, in UTF-16 units */
} source_position;

source_position source_position_at(algal_str text, size_t offset);
/* The offset at which the line that holds `offset` starts. */
size_t source_line_start(algal_str text, size_t offset);
/* Adds `KEY:LINE:COLUMN` for an object with a `source` and a `span`. */
void source_add_place(buffer *out, const algal_json *located);

/* ---- Tokens ---- */

typedef enum token_kind : uint8_t {
    TOKEN_END,
    TOKEN_NAME,
    TOKEN_RESERVED,
    TOKEN_SYMBOL,
    TOKEN_NUMBER,
    TOKEN_STRING,
} token_kind;

typedef struct token {
    token_kind kind;
    source_span span;
    const algal_json *value; /* of a number or a string */
} token;

/* The last is TOKEN_END. */
typedef LIST(token) token_list;

token_list source_tokenise(source_pass *pass);

static inline algal_str source_slice(const source_file *file, source_span span)
{
    return (algal_str){file->text.ptr + span.start, span.end - span.start};
}

/* ---- Types ---- */

typedef enum type_kind : uint8_t {
    TYPE_JSON,
    TYPE_TEXT,
    TYPE_NUMBER,
    TYPE_BOOLEAN,
    TYPE_NULL,
    TYPE_LIST,
    TYPE_RECORD,
    TYPE_CHOICE,
    TYPE_DECISION,
    TYPE_INBOX,
    TYPE_OUTBOX,
} type_kind;

typedef struct source_type {
    type_kind kind;
    bool checks_labels;       /* a choice or text that may be compared only with its own labels */
    const algal_json *labels; /* choice, decision, and text that checks them */
    algal_str literal;        /* text: what it is known to be, or absent */
    struct {
        const struct typed_name *items;
        size_t count;
    } fields; /* record */
} source_type;

/* A parameter, a tool's port, or a record's field. */
typedef struct typed_name {
    algal_str name;
    source_type type;
    algal_str port;
    source_span span;
} typed_name;

typedef LIST(typed_name) typed_names;

/* ---- The tree ---- */

typedef struct source_name {
    algal_str text;
    source_span span;
} source_name;

typedef struct term term;

typedef struct term_entry {
    source_name name;
    const term *value;
} term_entry;

typedef LIST(term_entry) term_entries;

typedef enum term_form : uint8_t {
    TERM_LITERAL,     /* `literal` */
    TERM_NAME,        /* `name` */
    TERM_FIELD,       /* `first`.`name` */
    TERM_PROBABILITY, /* `first`.probability(`second`) */
    TERM_UNARY,       /* `op` `first` */
    TERM_BINARY,      /* `first` `op` `second` */
    TERM_RECORD,      /* `entries` */
    TERM_LIST,        /* `entries`, without names */
    TERM_IF,          /* if `first`, with the `entries` yes and no */
    TERM_MATCH,       /* match `first` { `entries` } */
    TERM_DECIDE,      /* decide `literal` using `second` as choice { `entries` } */
    TERM_ASK,         /* ask `literal` using `second` as choice { `entries`, without values } */
    TERM_GENERATE,    /* generate `first` using `second` */
    TERM_CALL,        /* call `name` using `second` */
    TERM_EACH,        /* each `name` over `over` in `first` using `second` max_items `limit` */
    TERM_WAIT,        /* wait on `first` */
    TERM_SEND,        /* send to `first` using `second` */
    TERM_REPEAT,      /* repeat `name` from `first` max_rounds `limit` `second` until `until` */
    TERM_CATCH,       /* `first` catch `name` { `second` } */
    TERM_BLOCK,       /* { let `entries`; yield `first` } */
} term_form;

typedef enum operand_rule : uint8_t {
    OPERANDS_BOOLEAN,
    OPERANDS_ANY,
    OPERANDS_ORDERED,
    OPERANDS_ADDED,
    OPERANDS_NUMBER,
} operand_rule;

typedef struct source_operator {
    const char *symbol;
    const char *lowers_to;
    operand_rule rule;
    int precedence;
} source_operator;

struct term {
    term_form form;
    bool effectful; /* it is a step, or a branch with a step in an arm */
    source_span span;
    source_name name;
    source_name over;
    const algal_json *literal;
    const source_operator *op;
    const term *first;
    const term *second;
    const term *until;
    term_entries entries;
    size_t limit;
    const algal_json *route; /* the string after `via`, or nullptr */
};

typedef struct import_syntax {
    source_name alias;
    algal_str path;
    source_span span;
    const source_file *file; /* once it is compiled */
} import_syntax;

typedef struct tool_syntax {
    source_name alias;
    algal_str tool;
    typed_names inputs;
    typed_names outputs;
    source_span span;
} tool_syntax;

typedef struct program_syntax {
    token_list tokens;
    LIST(import_syntax) imports;
    LIST(tool_syntax) tools;
    source_name name;
    typed_names parameters;
    source_type result;
    run_budgets budgets;
    const term *body; /* a block */
    source_span span;
} program_syntax;

extern const run_budgets source_default_budgets;

program_syntax *source_parse(source_pass *pass);
/* Checks the file's program and lowers it. Its imports have been compiled. */
const source_unit *source_lower(source_pass *pass);

/* Lower case, with `-` for `_`. */
algal_str source_kebab(algal_arena *arena, algal_str name);
/* The names, as an array. */
const algal_json *source_entry_names(algal_arena *arena, term_entries entries);
/* nullptr when there is none of that name. */
const term_entry *source_find_entry(term_entries entries, algal_str name);
