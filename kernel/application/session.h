/* What the files of this module share. No value here is ever a null pointer: JSON null stands for "none". */
#pragma once

#include "kernel/application/application.h"

/* ---- Failing ---- */

/* Each gives whether all is well so far. ATTEMPT makes its call, which gives a status, only if it is. */
#define ATTEMPT(self, call) app_note((self), app_ok(self) ? (call) : ALGAL_OK)
#define REQUIRE(self, condition, code, ...)                                                                            \
    app_note((self), app_fails_first((self), (condition)) ? FAIL((self)->err, (code), __VA_ARGS__) : ALGAL_OK)
/* REQUIRE, for records that do not agree with each other. */
#define AGREE(self, condition, ...) REQUIRE((self), (condition), ALGAL_RECEIPT_MISMATCH, __VA_ARGS__)

static inline bool app_ok(const application *self)
{
    return self->status == ALGAL_OK;
}

static inline bool app_fails_first(const application *self, bool condition)
{
    return !condition && app_ok(self);
}

static inline bool app_note(application *self, algal_status status)
{
    if (app_ok(self))
        self->status = status;
    return app_ok(self);
}

/* Forgets the session's failure, and gives its description, clipped to fit in a record. */
const algal_json *app_take_failure(application *self);

/* ---- Values ---- */

#define GET(record, key) or_null(JSON_GET((record), key))
#define IS(value, literal) json_is_str((value), STR(literal))
/* The arguments for `%.*s`. */
#define TEXT(value) STR_ARG(json_str(value))
#define OBJECT(self, ...) JSON_OBJECT((self)->arena, __VA_ARGS__)
/* The member of `record`, under the same key. */
#define COPY(record, key) MEMBER(key, GET((record), key))

static inline const algal_json *or_else(const algal_json *value, const algal_json *fallback)
{
    return value && value->kind != ALGAL_JSON_NULL ? value : fallback;
}

static inline const algal_json *or_null(const algal_json *value)
{
    return value ? value : JSON_NULL;
}

static inline bool is_some(const algal_json *value)
{
    return value->kind != ALGAL_JSON_NULL;
}

static inline bool same(const algal_json *a, const algal_json *b)
{
    return algal_json_equal(a, b);
}

bool same_member(const algal_json *a, const algal_json *b, const char *key);
uint64_t count_in(const algal_json *number);
algal_digest digest_in(const algal_json *ref);
const algal_json *ref_of(application *self, const algal_json *value);

bool list_has(const algal_json *list, const algal_json *item);
bool list_is_within(const algal_json *list, const algal_json *whole);
/* The first entry whose `key` is `wanted`. */
const algal_json *list_find(const algal_json *list, const char *key, const algal_json *wanted);
/* The items of both lists, sorted and without repeats. Of two entries with one name, the one in `b` stays. */
const algal_json *set_union(application *self, const algal_json *a, const algal_json *b);
const algal_json *set_of(application *self, json_items items);

/* ---- Records (session.c) ---- */

bool app_check(application *self, const algal_json *value, const char *kind);
/* The value that `ref` cites. With a `kind`, it must have that shape and belong to the selected application. */
const algal_json *app_get(application *self, const algal_json *ref, const char *kind);
/* Gives `body` the contract of its kind, unless it names one, and checks it. */
const algal_json *app_record(application *self, const char *kind, const algal_json *body);
/* Stages a value, which with a `kind` goes through app_record first, and gives its ref. */
const algal_json *app_put(application *self, const char *kind, const algal_json *body);
#define PUT(self, kind, ...) app_put((self), (kind), OBJECT((self), __VA_ARGS__))

/* These give nullptr after a failure. */
const algal_manifest *app_manifest(application *self, const algal_json *ref);
const program *app_pure_program(application *self, const algal_json *ref);

/* These stage a program, the second one from embedded text, and give its ref. */
const algal_json *app_put_program(application *self, const program *graph);
const algal_json *app_put_builtin(application *self, algal_str text);

bool app_select(application *self, const algal_json *name);
/* Selects the application that the cited record belongs to, and gives the record. */
const algal_json *app_select_by(application *self, const algal_json *ref, const char *kind);
bool app_lock(application *self);
/* The entry `name` on the shelf TOP/APPLICATION, or on the one `below` it. */
store_key app_key(application *self, const char *top, const char *below, algal_str name);
const algal_json *app_read(application *self, store_key key, const char *kind);
bool app_flush(application *self);

store_key app_policy_key(application *self);
const algal_json *app_policy(application *self);
/* The ref that observations carry. It covers all of the policy but its frontier. */
const algal_json *app_admission(application *self);

/* ---- History (history.c) ---- */

store_key app_head_key(application *self);
store_key app_entry_key(application *self, const char *shelf, const algal_json *ref);
/* The ref of the head state, if there is one. */
const algal_json *app_head(application *self);
/* Selects an application that must exist, and gives its head. */
const algal_json *app_open(application *self, const algal_json *name, bool lock);
/* Checks a state against its transition and the state before it. */
void app_check_link(application *self, const algal_json *state_ref);
void app_check_chain(application *self, const algal_json *head);
/* The record of an operation, if it was committed and not merely prepared. */
const algal_json *app_find_operation(application *self, const algal_json *operation, const algal_json *head);
/* `{intent,sourceState,dispatch}` for each unsettled intent, oldest first. */
json_items app_unsettled(application *self, const algal_json *head);
/* Stages a note of those, so that the next look at them need not go back beyond `head`. */
void app_stage_backlog(application *self, const algal_json *head, json_items unsettled);

/* ---- Commits (commit.c) ---- */

/* Commits on top of `base`. `changes` holds the members of the command that are not as `base` has them. */
const algal_json *app_advance(application *self, const algal_json *base, const algal_json *changes);
/* For a command that finds its work done: makes sure that the head is durable, and gives what a commit would. */
const algal_json *app_confirm(application *self, const algal_json *state_ref);

/* ---- Revisions (revision.c) and their evaluation (evaluation.c) ---- */

void app_check_revision(application *self, const algal_json *ref);
const algal_json *app_entrypoint(application *self, const algal_json *revision_ref, const algal_json *name);
/* Refuses a successor that has other entrypoints, or more rights. */
void app_check_successor(application *self, const algal_json *old_ref, const algal_json *new_ref);
/* Stages the `compatibility` record. */
const algal_json *app_compare(application *self, const algal_json *old_ref, const algal_json *new_ref);
void app_check_activation(application *self, const algal_json *command);

/* ---- Memory (memory.c, query.c, migration.c) ---- */

void app_check_claims(application *self, const algal_json *claims, const algal_json *schema_ref);
void app_check_memory(application *self, const algal_json *ref);
/* The observation, once its claims have been decoded again under the policy. */
const algal_json *app_observation(application *self, const algal_json *ref);
/* The refs of the observations that are not withdrawn. */
json_items app_standing(application *self, const algal_json *memory);
bool app_is_current(application *self, const algal_json *observation, const algal_json *memory);
/* Stages the derivation of a query at a state. */
const algal_json *app_derive(application *self, const algal_json *state_ref, const algal_json *query_ref);
/* The derivation that shows an entrypoint to be supported at a state; else a failure. */
const algal_json *app_require_support(application *self, const algal_json *state_ref, const algal_json *entrypoint);

/* The claims of some observations, as a migration program takes them. */
json_items app_claims_of(application *self, json_items observations);
/* Runs the program of a migrate-input on `claims`, and gives `{migration,observation}`. */
const algal_json *app_convert(application *self, const algal_json *input, json_items claims);
/* Stages a memory that has no predecessor. */
const algal_json *app_first_memory(application *self, const algal_json *schema, const algal_json *scope,
                                   json_items observations);
void app_check_migration(application *self, const algal_json *command);

/* ---- Definitions (definition.c) ---- */

#define REPORT_DECODER "algal.application-report.v1"
#define MIGRATION_DECODER "algal.application-migration.v1"

/* Stages the revision that a definition describes. */
const algal_json *app_build_revision(application *self, const algal_json *definition, const algal_json *parent);
/* The ref that stands for one of the two built-in decoders. */
const algal_json *app_decoder(application *self, const char *raw_contract);
/* The refs of the procedures that a revision's queries use, by id. */
const algal_json *app_procedures(application *self, const algal_json *revision_ref);
/* Stages a scope on the policy's frontier, complete for every procedure that `bindings` suffice for. */
const algal_json *app_build_scope(application *self, const algal_json *revision_ref, const algal_json *bindings);
