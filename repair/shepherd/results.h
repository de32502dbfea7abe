/*
 * Which results count. A commit collects every result that it ever had, and the list of checks says nothing of a
 * workflow that has not started; this reduces the evidence to the newest word on each job.
 */
#pragma once

#include "kernel/json/json.h"

/* In the order that people want them listed. */
typedef enum standing : uint8_t {
    STANDING_FAILED,
    STANDING_UNAPPROVED, /* a workflow that may not start until a maintainer lets it */
    STANDING_ATTENTION,  /* it wants a person, not a patch */
    STANDING_CANCELLED,  /* or given up on, and nothing has replaced it */
    STANDING_HELD,       /* by an environment's reviewers or timer */
    STANDING_RUNNING,
    STANDING_PASSED,
    STANDING_COUNT,
} standing;

typedef struct check_result {
    const algal_json *fact; /* the check, status or workflow run, as the evidence has it */
    algal_str kind;         /* `check`, `status` or `workflow` */
    algal_str name;
    algal_str workflow; /* absent for what is not a job of Actions */
    uint64_t id;
    uint64_t app_id;
    standing standing;
} check_result;

typedef struct check_results {
    LIST(check_result) counted; /* by standing, then by name */
    size_t tally[STANDING_COUNT];
    bool some_superseded; /* a result that did not pass has been replaced */
} check_results;

check_results results_of(algal_arena *arena, const algal_json *evidence);
const char *standing_name(standing value);
