/*
 * Where organisms are tried. A foundry, a search, a bench and a civilization each derive a report from trials, and a
 * lab gets those trials in one of two ways: it runs them, or it takes the receipts that a report names and replays
 * them. So a verifier is the code that wrote the report, followed by a comparison, and no claim can go unchecked.
 */
#pragma once

#include "kernel/manifest/program.h"

/* Set the members down to `context`, and leave the rest zero. */
typedef struct lab {
    algal_arena *arena;
    const algal_host *host; /* its `jobs` is how many trials go at once */
    /* Told, one call at a time, of each trial that ends. May be nullptr. */
    void (*progress)(void *context, const char *stage, size_t done, size_t total);
    void *context;

    bool is_checking;
    size_t trial_count;
    struct ledger *ledger;
} lab;

/* One run of an organism on one set of inputs. */
typedef struct trial {
    const program *graph;
    const algal_json *inputs; /* by interface name; when checking, nullptr takes them from the receipt */
    const algal_json *claim;  /* when checking, the digest that the report gives for its receipt */

    algal_digest receipt;
    algal_outcome outcome;
    algal_work work;
    const algal_json *outputs; /* by interface name */
    const algal_json *failure; /* `{code,message,path}`, or nullptr */
    const algal_json *charges; /* for each effect, `{to,tokensIn?,tokensOut?}`: its model, or else its executor */
} trial;

/*
 * Runs the trials on `host` and stores their manifests and receipts; or checks them. However many go at once, the
 * results are those of running them in order.
 */
[[nodiscard]] algal_status lab_try(lab *self, const algal_host *host, const char *stage, trial *trials, size_t count,
                                   algal_error *err);

/*
 * From here on every finished call is kept in the store. If work with the same `purpose` was interrupted, its calls are
 * not made again. `*out` is how many of those there are.
 */
[[nodiscard]] algal_status lab_keep_calls(size_t *out, lab *self, const algal_json *purpose, algal_error *err);
/* Drops the kept calls, once the report is safe. */
[[nodiscard]] algal_status lab_finish(lab *self, algal_error *err);

/* Adds the `digest` to a report and notes it in the store. One that is too large to be read again is refused. */
[[nodiscard]] algal_status lab_seal(const algal_json **out, const lab *self, const algal_json *body, algal_error *err);

/* ---- Verifying ---- */

typedef struct lab_verdict {
    bool ok;
    const algal_json *json; /* `{ok,digest,checkedReceipts,mismatches}` */
} lab_verdict;

/* Gives what the report should be, from its own inputs and the receipts that it names. */
typedef algal_status lab_derive(const algal_json **out, lab *self, const algal_json *report, algal_error *err);

/* Calls no executor and writes nothing. A report that is wrong is a verdict, and one that is malformed an error. */
[[nodiscard]] algal_status lab_verify(lab_verdict *out, lab *self, const algal_json *report, lab_derive *derive,
                                      algal_error *err);
/* A line for each place, up to a few dozen, where a claim differs from what was derived. */
json_items lab_compare(algal_arena *arena, const algal_json *claimed, const algal_json *derived);
/* Admits the stored manifest whose digest is at the cursor. Gives nullptr after a failure. */
const program *lab_read_program(const lab *self, json_cursor at);
