/*
 * `algal.github-evidence.v1`: all that GitHub says of a pull request's head, with no judgement made. It holds no clock
 * reading of ours, so two looks at the same state give the same document.
 */
#pragma once

#include "adapters/github/client.h"

/* A look in progress. Set the first three members, and then take the steps below in order. */
typedef struct pull_look {
    github *client;
    pull_address address;
    str_list also_required; /* checks that the person requires, beside those that the branch does */

    const algal_json *pull; /* nullptr if it is unreadable */
    const algal_json *clone_url;
    const algal_json *merge_sha; /* of the test merge, if that has results */
    json_items runs;
    json_items checks;
    json_items required;
    json_items rule_types;
    algal_str classic_refusal; /* why REST did not show the branch's classic protection */
    const algal_json *review;
    const algal_json *more_threads; /* the cursor of those not yet read */
    uint64_t unresolved_threads;
    json_members details;
    json_items unreadable;
    int64_t active_ms; /* when GitHub last saw anything happen to it, since the Unix epoch */
} pull_look;

/* The pull request, its workflow runs, checks and statuses, and what its base branch requires. */
[[nodiscard]] algal_status look_at_checks(pull_look *look, algal_error *err);
/* Reviews and the state of the merge, in one query. It comes last, so that it notices a push during the look. */
[[nodiscard]] algal_status look_at_review(pull_look *look, algal_error *err);
/* The review threads past the first hundred. */
[[nodiscard]] algal_status look_at_all_threads(pull_look *look, algal_error *err);
/* The annotations and log of one of the evidence's `checks`. What cannot be had is noted, and is no error. */
[[nodiscard]] algal_status look_at_failure(pull_look *look, const algal_json *check, algal_error *err);

const algal_json *look_evidence(const pull_look *look);

/* The open pull request from `owner`'s `branch` into the repository or its parent. Its number is 0 if there is none. */
[[nodiscard]] algal_status github_find_pull(pull_address *out, github *client, pull_address repository, algal_str owner,
                                            algal_str branch, algal_error *err);

/* ---- For the files of this folder ---- */

[[nodiscard]] algal_status look_at_policy(pull_look *look, algal_error *err);
void look_require(pull_look *look, const algal_json *name, const algal_json *app_id);
/* Records that `what` could not be read, and the permission that would show it. */
void look_refused(pull_look *look, const char *what, const char *permission, algal_str refusal);
bool look_is_open(const pull_look *look);
