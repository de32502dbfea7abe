/*
 * An application is a name whose head picks a program revision and a memory, and moves only by checked commits.
 *
 * One command is one session. As with a json_reader, the first failure is kept, and after it every call does nothing
 * and gives JSON null, so that a long chain of citations is followed straight through. New records are staged, and
 * reach the store only with a commit or app_finish: a refusal leaves nothing behind.
 *
 *     application self = {.arena = arena, .host = host, .err = err};
 *     app_begin(&self);
 *     const algal_json *result = app_commit(&self, command);
 *     TRY(app_finish(&self));
 *
 * A "ref" is a digest as a JSON string. Inputs are named by their shapes in schemas/application-records.schema.json.
 */
#pragma once

#include "kernel/base/table.h"
#include "kernel/habitat/foundry.h"
#include "kernel/store/store.h"

/* Set the members down to `err`, and leave the rest zero. */
typedef struct application {
    algal_arena *arena; /* the application's lease, once taken, ends with it */
    const algal_host *host;
    const algal_json *policy; /* nullptr for the one that app_define stored, if any */
    program_loader loader;    /* for the paths in a definition */
    algal_error *err;

    algal_status status;
    const algal_json *shapes;
    const algal_json *name;
    const algal_json *stored_policy;
    table known;    /* records read or staged, by ref */
    table programs; /* the same for programs */
    table staged;
    store_batch batch;
} application;

void app_begin(application *self);
/* Writes what is staged, and gives the session's status. */
[[nodiscard]] algal_status app_finish(application *self);

/* Each takes a record of the named shape, or the application's name, and gives what its command prints. */
typedef const algal_json *app_operation(application *self, const algal_json *input);

/* ---- From files that people write ---- */

app_operation app_define;  /* definition */
app_operation app_status;  /* name */
app_operation app_compact; /* name: migrates to a memory of just the current observations */
app_operation app_changed; /* name: declares an outside change, which makes every observation stale */

/* Records a report-file. With `replace`, its procedure's earlier observations are withdrawn. */
const algal_json *app_report(application *self, const algal_json *name, const algal_json *report, bool replace);
/* Evaluates a definition against the current revision and, if it is accepted and `activate` is set, moves to it. */
const algal_json *app_propose(application *self, const algal_json *definition, bool activate);
/* Moves to a definition with another schema or other queries. Each current observation goes through `converter`. */
const algal_json *app_migrate(application *self, const algal_json *definition, const program *converter);
/* Queues an episode. The same inputs and `key` on the same revision and memory are the same episode. */
const algal_json *app_start(application *self, const algal_json *name, const algal_json *entrypoint,
                            const algal_json *inputs, const algal_json *key);
/* Queues a request on `route` for each entrypoint that is not supported. */
const algal_json *app_investigate(application *self, const algal_json *name, const algal_json *route);

/* ---- Intents ---- */

app_operation app_pending; /* name */
const algal_json *app_dispatch(application *self, const algal_json *name, size_t max);
const algal_json *app_reconcile(application *self, const algal_json *name, const algal_json *intent);

/* ---- From records ---- */

app_operation app_store;             /* any value */
app_operation app_scope;             /* memory-scope */
app_operation app_observe;           /* observation-input */
app_operation app_snapshot;          /* memory */
app_operation app_commit;            /* command */
app_operation app_inspect;           /* name */
app_operation app_publish;           /* publish-input */
app_operation app_schedule;          /* schedule-input */
app_operation app_execute;           /* execute-input */
app_operation app_evaluate;          /* evaluation-request */
app_operation app_verify_evaluation; /* verify-input */
app_operation app_admit_activation;  /* activation-input */
app_operation app_compatible;        /* compatible-input */
app_operation app_migrate_memory;    /* migrate-input */

const algal_json *app_query(application *self, const algal_json *state, const algal_json *query);
