/*
 * The `.algal` language. A file compiles to one manifest, and every cell remembers the text that it came from, so that
 * errors, failures and diagrams can point there. docs/language.md describes the language and what it lowers to.
 */
#pragma once

#include "kernel/manifest/program.h"

#define SOURCE_SUFFIX ".algal"
#define SOURCE_COMPILER_VERSION "1.3.0"
#define SOURCE_PROFILE "algal.source.profile.v1"

constexpr size_t SOURCE_MAX_BYTES = 65'536;

/* Byte offsets; `end` is exclusive. */
typedef struct source_span {
    uint32_t start;
    uint32_t end;
} source_span;

typedef struct source_file source_file;
typedef struct source_unit source_unit;

#define SOURCE_ROLES(X)                                                                                                \
    X(INPUT, "input")                                                                                                  \
    X(EXPRESSION, "expression")                                                                                        \
    X(EFFECT_INPUT, "effect-input")                                                                                    \
    X(GENERATE, "generate")                                                                                            \
    X(DECIDE, "decide")                                                                                                \
    X(DECISION_CHECK, "decision-check")                                                                                \
    X(ASK, "ask")                                                                                                      \
    X(BRANCH_SELECTOR, "branch-selector")                                                                              \
    X(BRANCH_MERGE, "branch-merge")                                                                                    \
    X(CALL_ARGUMENT, "call-argument")                                                                                  \
    X(CALL_TRIGGER, "call-trigger")                                                                                    \
    X(CALL, "call")                                                                                                    \
    X(EACH, "each")                                                                                                    \
    X(EACH_RESULTS, "each-results")                                                                                    \
    X(TOOL, "tool")                                                                                                    \
    X(TOOL_RESULTS, "tool-results")                                                                                    \
    X(WAIT, "wait")                                                                                                    \
    X(SEND, "send")                                                                                                    \
    X(REPEAT, "repeat")                                                                                                \
    X(REPEAT_TEST, "repeat-test")                                                                                      \
    X(CATCH, "catch")

typedef enum source_role : uint8_t {
#define SOURCE_ROLE(constant, name) ROLE_##constant,
    SOURCE_ROLES(SOURCE_ROLE)
#undef SOURCE_ROLE
} source_role;

/* Where a cell came from. */
typedef struct source_origin {
    source_role role;
    source_span span;
    algal_str title;
    const struct term *term;  /* nullptr for an input cell */
    const source_unit *child; /* of an organism, repeat or each cell */
} source_origin;

/* One manifest: a file's program, a round of its `repeat`, or a wrapper that lets a branch guard a step. */
struct source_unit {
    const source_file *file; /* nullptr for the wrapper of a call, which stands nowhere in the text */
    const algal_manifest *manifest;
    const source_origin *origins; /* one for each cell */
    bool generated;               /* it is not a file's program */
    uint64_t attempts;            /* the most agent calls that a run can make */
    size_t depth;                 /* the most levels of children below it */
};

struct source_file {
    algal_str key;  /* its path from the project's root */
    algal_str text; /* absent if it could not be read */
    const source_unit *unit;
    const struct program_syntax *syntax;
    const source_file *importer; /* the first file to import it; nullptr for the entry */
    const struct import_syntax *import;
    size_t import_levels; /* below it */
};

typedef struct source_project {
    const char *root;
    const source_file *entry;
    LIST(source_file *) files;
    manifest_list closure; /* all that the entry's cells reach, each once, children first */
} source_project;

typedef struct source_request {
    const char *path;
    const char *root; /* what imports may not leave; nullptr for the folder of `path` */
    algal_str text;   /* if present, the text of a pipe: `path` only names it, and `root` defaults to "." */
} source_request;

/* The first error stops it. An error in the text is PARSE_FAILED, and has a diagnostic. */
[[nodiscard]] algal_status source_compile(const source_project **out, algal_arena *arena, source_request request,
                                          algal_error *err);

/* An error that has a diagnostic, as lines for a person. Each ends in a newline. */
algal_str source_error_text(algal_arena *arena, const algal_error *err);

/* Adds the project's children to the host's modules. */
void source_add_modules(algal_host *host, algal_arena *arena, const source_project *project);
/* Holds each `tool` declaration against the host's tool of that name, if there is one. */
[[nodiscard]] algal_status source_check_tools(const source_project *project, const algal_host *host, algal_error *err);
/* Admits the entry with no real host: the project's tools are taken to be as it declares them. */
[[nodiscard]] algal_status source_admit(const program **out, algal_arena *arena, const source_project *project,
                                        algal_error *err);

/* ---- From cells back to text ---- */

const char *source_role_name(source_role role);
/* `{start,end}`, in lines and UTF-16 units. */
const algal_json *source_span_json(algal_arena *arena, const source_file *file, source_span span);
/* `{title,operation,summary,details}`. */
const algal_json *source_annotation(algal_arena *arena, const source_file *file, const source_origin *origin);
/* The `algal.source-map.v1` of the entry. */
const algal_json *source_map(algal_arena *arena, const source_project *project);

/* One cell on a receipt's path. */
typedef struct source_frame {
    algal_str path; /* of the cell */
    const source_unit *unit;
    const cell *cell;
    const source_origin *origin;
    bool indexed; /* the path goes on into an item or a round */
    size_t index;
} source_frame;

typedef LIST(source_frame) source_frames;

/* Follows `path` from the entry, outermost cell first. Gives why it leads nowhere, or nullptr. */
const char *source_follow(source_frames *out, algal_arena *arena, const source_project *project, algal_str path);
/* `{path,kind,manifestDigest,index?,location?}` for each of the first `count` frames, all of which enter a child. */
const algal_json *source_callers(algal_arena *arena, source_frames frames, size_t count);

/* The `algal.source-diagnostics.v1` of a receipt, which must be intact and of this project. Nothing is replayed. */
[[nodiscard]] algal_status source_diagnose(const algal_json **out, algal_arena *arena, const source_project *project,
                                           const algal_receipt *receipt, algal_error *err);
/* The whole report, as lines for a person. */
algal_str source_diagnosis_text(algal_arena *arena, const algal_json *report);
/* Only the lines that say where the run stopped; empty when it did not. */
algal_str source_diagnosis_place(algal_arena *arena, const algal_json *report);
