/* Cases: what a contender is asked, what it should answer, and how the answer is judged. */
#pragma once

#include "kernel/habitat/lab.h"

constexpr size_t MAX_CASES = 256;

typedef enum case_split : uint8_t { SPLIT_TRAIN, SPLIT_VALIDATION, SPLIT_HOLDOUT, SPLIT_COUNT } case_split;

typedef struct test_case {
    algal_str id;
    case_split split;
    const algal_json *args; /* by interface name, like `expect` */
    const algal_json *expect;
} test_case;

typedef LIST(test_case) case_list;

/* Ends with nullptr. */
extern const char *const split_names[];

/* Letters and digits, in groups joined by hyphens. An item of `list` before `index` must not have the same `id`. */
algal_str read_unique_id(json_cursor list, size_t index);
/* `{id,args,expect}` records; with `has_splits` each has a `split` too, and all three must occur. */
case_list read_cases(algal_arena *arena, json_cursor at, bool has_splits);
/* Fails unless each split has a case. */
void read_check_splits(json_cursor at, case_list cases);
/* An `algal.expr.v1` envelope whose program may use `names`. A fault in the program has the given code. */
const algal_json *read_formula(algal_arena *arena, json_cursor at, const char *const *names, algal_status code);
/* The envelope of a scorer, or nullptr when there is none. */
const algal_json *read_scorer(algal_arena *arena, json_cursor at);

/* The holdout cases, or all the others. */
case_list cases_select(algal_arena *arena, case_list cases, bool holdout);
/* Refuses inputs that the interface does not have. */
[[nodiscard]] algal_status inputs_fit(const program *graph, const algal_json *inputs, algal_error *err);
/* Refuses a contender whose interface does not suit every case. */
[[nodiscard]] algal_status cases_fit(case_list cases, const program *graph, algal_error *err);

typedef struct case_result {
    const test_case *asked;
    const trial *run;
    bool passed;
} case_result;

/* One contender, and how it did. */
typedef struct contender {
    const program *graph;
    const algal_json *claims; /* when checking, the report's records of its cases */
    LIST(case_result) results;
    size_t passed[SPLIT_COUNT];
    size_t total[SPLIT_COUNT];
    algal_work work;
} contender;

typedef LIST(contender) contender_list;

typedef struct contest {
    const char *stage;
    const algal_host *host; /* nullptr for the lab's own */
    case_list cases;
    const algal_json *scorer; /* nullptr to compare outputs with `expect` */
} contest;

/* Puts every case to every contender. */
[[nodiscard]] algal_status contest_run(lab *self, contest rules, contender *contenders, size_t count, algal_error *err);
/* Negative when `a` is better: by validation, then train, then fewer calls, less work and the lower digest. */
int contender_compare(const contender *a, const contender *b);
/* `{id,passed,outcome,outputs,expect,receiptDigest,work}`, which reports add to. */
const algal_json *case_record(algal_arena *arena, const case_result *result);
/* A member that may be missing, such as a count of tokens or a price. */
double number_or_zero(const algal_json *object, algal_str key);
