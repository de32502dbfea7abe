/*
 * application-faults PLAN INPUTS FOLDER: for each step in the life of the example application, makes each call to the
 * disk go wrong in turn. The head must then be the old state or the new one, nothing may be dispatched for a commit
 * that did not happen, and doing the step again must finish it, once.
 *
 * INPUTS is the example with its programs compiled. It prints how many faults it tried, or the first broken promise.
 */
#include "kernel/application/application.h"
#include "kernel/os/file.h"
#include "kernel/process/mailbox.h"
#include "kernel/process/process.h"
#include "tests/faults/disk.h"

#include <stdio.h>
#include <stdlib.h>

#define EXPECT(condition)                                                                                              \
    do {                                                                                                               \
        if (!(condition))                                                                                              \
            return FAIL(err, ALGAL_INTERNAL, "expected %s", #condition);                                               \
    } while (false)

typedef enum step : uint8_t { CREATE, INVESTIGATE, DELIVER, OBSERVE, START, RUN, PROPOSE, MIGRATE, STEP_COUNT } step;

static const struct plan {
    const char *name;
    fault kind;
    bool cuts_power;
    bool disk_lies;
} plans[] = {
    {"death", FAULT_DEATH, false, false},
    {"eio", FAULT_EIO, false, false},
    {"power-cut", FAULT_DEATH, true, false},
    {"lying-disk", FAULT_DEATH, true, true},
};

/* One command: a fresh process, as far as the store can tell. */
typedef struct client {
    algal_arena *arena;
    const algal_json *inputs;
    algal_host host;
    application session;
} client;

typedef struct world {
    const struct plan *plan;
    const algal_json *inputs;
    const char *root;
} world;

static algal_status load(const program **out, void *context, algal_str path, algal_error *err)
{
    client *self = context;
    const algal_manifest *manifest;
    TRY(algal_manifest_parse(&manifest, self->arena, algal_json_get(self->inputs, path), err));
    return program_compile(out, self->arena, &self->host, manifest, 0, err);
}

static algal_status connect_client(client *out, algal_arena *arena, const world *all, algal_error *err)
{
    *out = (client){arena, all->inputs, .session = {arena, &out->host, .loader = {load, out}, .err = err}};
    TRY(algal_store_open_folder(&out->host.store, arena, path_join(arena, all->root, "store"), err));
    app_begin(&out->session);
    return out->session.status;
}

static algal_status settle_all(client *self, const algal_json *name, algal_error *err)
{
    const algal_json *records = JSON_GET(app_dispatch(&self->session, name, 1), "dispatches");
    TRY(self->session.status);
    EACH_ITEM (record, records) {
        const algal_json *after = app_reconcile(&self->session, name, JSON_GET(*record, "intent"));
        TRY(self->session.status);
        EXPECT(json_is_str(JSON_GET(after, "status"), STR("settled")));
    }
    return ALGAL_OK;
}

static algal_status take(step chosen, const world *all, algal_error *err)
{
    SCOPED_ARENA(arena);
    client self;
    const program *converter;
    TRY(connect_client(&self, &arena, all, err));
    application *app = &self.session;
    const algal_json *name = JSON(&arena, "release");
    switch (chosen) {
    case CREATE:
        app_define(app, JSON_GET(all->inputs, "release.json"));
        break;
    case INVESTIGATE:
        app_investigate(app, name, JSON(&arena, "operator"));
        break;
    case OBSERVE:
        app_report(app, name, JSON_GET(all->inputs, "ci-passed.json"), false);
        break;
    case START:
        app_start(app, name, JSON(&arena, "rollout"), JSON_GET(all->inputs, "args"), nullptr);
        break;
    case PROPOSE:
        app_propose(app, JSON_GET(all->inputs, "release-better.json"), true);
        break;
    case MIGRATE:
        TRY(load(&converter, &self, STR("add-platform.algal.json"), err));
        app_migrate(app, JSON_GET(all->inputs, "release-platforms.json"), converter);
        break;
    default:
        TRY(settle_all(&self, name, err));
    }
    return app_finish(app);
}

typedef struct sight {
    size_t states; /* in a chain that checks */
    size_t pending;
    size_t messages;
    size_t processes;
} sight;

/* Mailbox handles are random, so states differ from one attempt to the next, and are told apart by their number. */
static algal_status look(sight *out, const world *all, algal_error *err)
{
    SCOPED_ARENA(arena);
    client self;
    str_list processes;
    *out = (sight){};
    TRY(connect_client(&self, &arena, all, err));
    const algal_json *head = app_inspect(&self.session, JSON(&arena, "release"));
    if (!json_is(head, ALGAL_JSON_OBJECT))
        return self.session.status;
    const algal_json *status = app_status(&self.session, JSON(&arena, "release"));
    TRY(self.session.status);
    TRY(process_names(&processes, &arena, self.host.store, err));
    *out = (sight){(size_t)JSON_GET(head, "sequence")->number + 1, json_count(JSON_GET(status, "pending")),
                   .processes = processes.count};
    return mailbox_count(&out->messages, self.host.store, STR("release-desk"), err);
}

static const sight sights[STEP_COUNT + 1] = {
    {0, 0, 0, 0}, {1, 0, 0, 0}, {2, 1, 0, 0}, {2, 0, 1, 0}, {3, 0, 1, 0},
    {4, 1, 1, 0}, {4, 0, 1, 1}, {5, 0, 1, 1}, {6, 0, 1, 1},
};

static algal_status expect_sight(size_t steps_done, const world *all, algal_error *err)
{
    sight now;
    TRY(look(&now, all, err));
    EXPECT(memcmp(&now, &sights[steps_done], sizeof now) == 0);
    return ALGAL_OK;
}

static algal_status recover(step failed, bool was_acknowledged, const world *all, size_t at, algal_error *err)
{
    disk_revive();
    if (all->plan->cuts_power)
        disk_cut_power(at % 2 ? 0 : at + 1);
    sight now;
    TRY(look(&now, all, err));
    bool is_old = now.states == sights[failed].states;
    EXPECT(is_old || now.states == sights[failed + 1].states);
    if (was_acknowledged)
        TRY(expect_sight(failed + 1U, all, err));
    if (is_old && (failed == INVESTIGATE || failed == START)) {
        TRY(take(DELIVER, all, err));
        TRY(expect_sight(failed, all, err));
    }
    return take(failed, all, err);
}

/* The attempt ends with the step that met the fault. `*out` is false once `at` is past the last call. */
static algal_status try_fault(bool *out, const world *all, size_t at, algal_error *err)
{
    disk_mount(all->root, all->plan->disk_lies);
    disk_arm(all->plan->kind, at);
    for (step each = 0; each < STEP_COUNT; each++) {
        algal_status status = take(each, all, err);
        *out = disk_has_failed();
        if (!*out) {
            TRY_AT(status, err, "step %d", each);
            continue;
        }
        TRY_AT(recover(each, status == ALGAL_OK && !disk_is_dead(), all, at, err), err, "step %d", each);
        if (all->plan->cuts_power)
            disk_cut_power(0);
        TRY_AT(expect_sight(each + 1U, all, err), err, "after step %d", each);
        return ALGAL_OK;
    }
    disk_revive();
    return expect_sight(STEP_COUNT, all, err);
}

static algal_status follow(world all, const char *inputs, algal_error *err)
{
    SCOPED_ARENA(arena);
    TRY(json_read_file(&all.inputs, &arena, inputs, JSON_MAX_BYTES, err));
    size_t at = 0;
    for (bool failed = true; failed; at += failed)
        TRY_AT(try_fault(&failed, &all, at, err), err, "%s at call %zu", all.plan->name, at);
    printf("{\"faults\":%zu}\n", at);
    return ALGAL_OK;
}

int main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    algal_error_set(&err, ALGAL_PARSE_FAILED, "usage: application-faults PLAN INPUTS FOLDER");
    for (size_t i = 0; argc == 4 && i < COUNT_OF(plans); i++)
        if (strcmp(plans[i].name, argv[1]) == 0 &&
            follow((world){&plans[i], .root = argv[3]}, argv[2], &err) == ALGAL_OK)
            return EXIT_SUCCESS;
    fprintf(stderr, "%.*s\n", STR_ARG(algal_error_describe(&arena, &err)));
    return EXIT_FAILURE;
}
