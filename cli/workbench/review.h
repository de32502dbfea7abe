/*
 * The workbench: one review, in a folder of its own, that shows a durable approval with no model and no network. A
 * scripted agent drafts a proposal; the process waits; a decision on that exact proposal lets it publish or not.
 */
#pragma once

#include "kernel/process/mailbox.h"
#include "kernel/process/process.h"

#define REVIEW_PROCESS STR("review")
#define REVIEW_ACTION "publish-local-report"

typedef struct review {
    algal_arena *arena;
    const char *root; /* absolute */
    algal_str id;
    bool is_sample;
    const algal_json *evidence;
    algal_host host;
} review;

/* Makes a folder that must not exist yet, for its owner alone, and gives its absolute path. */
[[nodiscard]] algal_status workbench_make_root(const char **out, algal_arena *arena, const char *root,
                                               algal_error *err);
/* A host on the store in `root`, with the mailbox tools. */
[[nodiscard]] algal_status workbench_host(algal_host *out, algal_arena *arena, const char *root, algal_error *err);
/* Saves a record in `root`, durably. */
[[nodiscard]] algal_status workbench_save(const char *root, const char *name, const algal_json *record,
                                          algal_error *err);

/* Runs a new review until it waits. With no `evidence` it takes the built-in sample. */
[[nodiscard]] algal_status review_start(review *out, algal_arena *arena, const char *root, const algal_json *evidence,
                                        algal_error *err);
[[nodiscard]] algal_status review_open(review *out, algal_arena *arena, const char *root, algal_error *err);
/* Records the decision and lets the process act on it. The same decision again changes nothing. */
[[nodiscard]] algal_status review_decide(const review *self, bool approve, algal_str proposal, algal_str action,
                                         algal_error *err);

/* What the process has proposed, or nullptr before it has. */
const algal_json *review_proposal(const process_state *state);
bool review_has_published(const process_state *state);
/* The saved decision, or nullptr. */
[[nodiscard]] algal_status review_decision(const algal_json **out, const review *self, algal_error *err);

/* Verifies the review, rewrites report.json and report.html, and gives the `algal.demo-report.v1`. */
[[nodiscard]] algal_status review_report(const algal_json **out, const review *self, algal_error *err);
/* One of the report's `commands`, as a line for a shell. */
algal_str review_command_line(algal_arena *arena, const algal_json *report, algal_str name);

/* Runs every scenario as child processes in the new folder `root`, and gives the `algal.demo-proof.v1`. */
[[nodiscard]] algal_status workbench_prove(const algal_json **out, algal_arena *arena, const char *root,
                                           algal_error *err);
