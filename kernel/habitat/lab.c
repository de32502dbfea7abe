/*
 * Trials, several at once. They are started in order, and a step whose result could depend on order (a scripted queue,
 * a slot, a tool that writes, a person) first waits for every earlier trial to end.
 */
#include "kernel/habitat/ledger.h"

#include "kernel/base/table.h"
#include "kernel/os/system.h"
#include "kernel/run/run.h"
#include "kernel/store/store.h"

/* Receipts share their syncs in batches of about this size. */
constexpr size_t BATCH_BYTES = 4'194'304;

typedef struct series {
    lab *lab;
    algal_host host;
    const char *stage;
    trial *trials;
    size_t count;

    pthread_mutex_t lock;
    pthread_cond_t advanced;
    bool *has_ended;
    size_t started;
    size_t ended;
    size_t settled; /* every trial before this one has ended */
    size_t failed;  /* the earliest that failed, or `count` */
    algal_error *err;
} series;

typedef struct worker {
    series *all;
    pthread_t thread;
    algal_arena results;
    algal_arena unsaved;
    store_batch receipts;
    size_t unsaved_bytes;
} worker;

/* The journal of one trial. */
typedef struct attempt {
    series *all;
    size_t index;
    algal_arena *arena;
    table sent; /* how often each request has been */
    bool keeps_call;
    algal_digest call;
} attempt;

/* ---- The steps of a trial ---- */

static const algal_executor *executor_of(const algal_host *host, const run_step *step)
{
    for (size_t i = 0; step->kind == STEP_EXECUTOR && i < host->executor_count; i++)
        if (host->executors[i].name.ptr == step->executor.ptr)
            return &host->executors[i];
    return nullptr;
}

static bool depends_on_order(const algal_host *host, const run_step *step)
{
    if (step->kind == STEP_TOOL) {
        const algal_tool *tool = host_find_tool(host, str_drop(step->executor, strlen("tool:")));
        return !tool || tool->signature.writes;
    }
    const algal_executor *executor = executor_of(host, step);
    return !executor || !executor->concurrent;
}

/* A script costs nothing, and its queues only stay in step if it is asked everything again. */
static bool is_scripted(const algal_executor *executor)
{
    return executor && executor->any_route && !executor->configuration;
}

static algal_status wait_turn(series *all, size_t index, algal_error *err)
{
    SCOPED_LOCK(&all->lock);
    while (all->settled < index)
        pthread_cond_wait(&all->advanced, &all->lock);
    return all->failed < index ? FAIL(err, ALGAL_CANCELLED, "an earlier case failed") : ALGAL_OK;
}

static algal_digest name_call(attempt *self, const run_step *step)
{
    void **sent = table_slot(&self->sent, self->arena, digest_str(self->arena, step->request_digest));
    if (!*sent)
        *sent = NEW(self->arena, size_t);
    return algal_json_digest(JSON_OBJECT(self->arena, MEMBER("trial", self->all->lab->trial_count + self->index),
                                         MEMBER("request", step->request_digest), MEMBER("nth", ++*(size_t *)*sent),
                                         MEMBER("executor", step->executor),
                                         MEMBER("configuration", step->configuration)));
}

static algal_status begin_step(const algal_json **out, void *context, const run_step *step, algal_error *err)
{
    attempt *self = context;
    series *all = self->all;
    self->keeps_call = all->lab->ledger && !is_scripted(executor_of(&all->host, step));
    if (self->keeps_call) {
        self->call = name_call(self, step);
        *out = ledger_find(all->lab->ledger, self->call);
    }
    return !*out && depends_on_order(&all->host, step) ? wait_turn(all, self->index, err) : ALGAL_OK;
}

static algal_status finish_step(void *context, const algal_json *record, algal_completion completion,
                                const algal_error *cause, algal_error *err)
{
    const attempt *self = context;
    bool was_cut_short =
        cause && (cause->code == ALGAL_EFFECT_SUSPENDED || algal_cancel_requested(self->all->host.cancel));
    if (!self->keeps_call || completion != ALGAL_DONE || was_cut_short)
        return ALGAL_OK;
    return ledger_add(self->all->lab->ledger, self->call, record, err);
}

/* ---- One trial ---- */

/* A run that is waiting says nothing of the candidate, so it must not be scored as a failure. */
static algal_status check_answered(const algal_receipt *receipt, algal_error *err)
{
    if (receipt->outcome == ALGAL_SUSPENDED)
        return FAIL_HINT(err, ALGAL_EFFECT_SUSPENDED, "a case must run to its end: script its gates, or answer them",
                         "a run of %.*s is waiting", STR_ARG(receipt->manifest_key));
    return ALGAL_OK;
}

static algal_status run_trial(algal_receipt *out, algal_arena *arena, series *all, size_t index, algal_error *err)
{
    const trial *tried = &all->trials[index];
    run_journal journal = {begin_step, finish_step, &(attempt){all, index, .arena = arena}};
    run_options options = {.args = manifest_arguments(arena, tried->graph->manifest, tried->inputs),
                           .journal = &journal};
    TRY(run_program(out, arena, &all->host, tried->graph, &options, err));
    return algal_cancel_requested(all->host.cancel) ? FAIL(err, ALGAL_CANCELLED, "interrupted") : ALGAL_OK;
}

static const algal_json *inputs_of(algal_arena *arena, const algal_manifest *manifest, const algal_receipt *receipt)
{
    json_members inputs = {};
    EACH (input, manifest->inputs)
        PUSH(arena, &inputs,
             {input->name, algal_json_get(algal_json_get(receipt->args, input->target.cell), input->target.port)});
    return json_object_of(arena, inputs);
}

static algal_status check_trial(algal_receipt *out, algal_arena *arena, worker *self, trial *tried, algal_error *err)
{
    const algal_host *host = &self->all->host;
    const algal_manifest *manifest = tried->graph->manifest;
    const algal_json *stored;
    algal_digest claimed;
    if (!algal_digest_parse(&claimed, json_str(tried->claim)))
        return FAIL(err, ALGAL_RECEIPT_MISMATCH, "the report names no receipt for a run of %.*s",
                    STR_ARG(manifest->key));
    TRY(store_get(&stored, arena, host->store, STORE_RUNS, claimed, err));
    if (!stored)
        return FAIL(err, ALGAL_STORE_MISS, "receipt %s is not in the store", DIGEST_ARG(claimed));
    TRY(algal_receipt_read(out, stored, err));
    if (!tried->inputs)
        tried->inputs = json_copy(&self->results, inputs_of(arena, manifest, out));
    if (!algal_json_equal(out->args, manifest_arguments(arena, manifest, tried->inputs)))
        return FAIL(err, ALGAL_RECEIPT_MISMATCH, "receipt %s had other arguments", DIGEST_ARG(claimed));

    algal_verdict verdict;
    TRY(algal_verify(&verdict, arena, host, manifest, out, err));
    return verdict.ok ? ALGAL_OK
                      : FAIL(err, ALGAL_RECEIPT_MISMATCH, "receipt %s does not replay: %.*s", DIGEST_ARG(claimed),
                             STR_ARG(json_str(json_item(verdict.mismatches, 0))));
}

static const algal_json *charges_of(algal_arena *arena, const algal_receipt *receipt)
{
    json_items charges = {};
    EACH_ITEM (effect, receipt->effects) {
        const algal_json *usage = JSON_GET(*effect, "usage");
        const algal_json *to = JSON_GET(usage, "model") ? JSON_GET(usage, "model") : JSON_GET(*effect, "executor");
        PUSH(arena, &charges, JSON_WITH(arena, usage, MEMBER("to", to ? to : JSON(arena, "unknown"))));
    }
    return json_array_of(arena, charges);
}

static algal_status save_receipts(worker *self, algal_error *err)
{
    algal_status status = self->unsaved_bytes ? store_commit(self->all->host.store, &self->receipts, err) : ALGAL_OK;
    algal_arena_free(&self->unsaved);
    self->receipts = (store_batch){.arena = &self->unsaved};
    self->unsaved_bytes = 0;
    return status;
}

static algal_status take_trial(worker *self, size_t index, algal_error *err)
{
    SCOPED_ARENA(scratch);
    series *all = self->all;
    trial *tried = &all->trials[index];
    algal_receipt receipt;
    TRY(all->lab->is_checking ? check_trial(&receipt, &scratch, self, tried, err)
                              : run_trial(&receipt, &scratch, all, index, err));
    TRY(check_answered(&receipt, err));

    const algal_json *failure = JSON_GET(receipt.json, "failure");
    tried->receipt = algal_json_digest(receipt.json);
    tried->outcome = receipt.outcome;
    tried->work = receipt.work;
    tried->outputs = json_copy(&self->results, algal_receipt_outputs(&scratch, tried->graph->manifest, &receipt));
    tried->failure = failure ? json_copy(&self->results, failure) : nullptr;
    tried->charges = json_copy(&self->results, charges_of(&scratch, &receipt));
    if (all->lab->is_checking)
        return ALGAL_OK;
    batch_add_object(&self->receipts, STORE_RUNS, receipt.json);
    self->unsaved_bytes += receipt.json->size;
    return self->unsaved_bytes < BATCH_BYTES ? ALGAL_OK : save_receipts(self, err);
}

/* ---- Sharing the trials out ---- */

static bool claim_trial(size_t *out, series *all)
{
    SCOPED_LOCK(&all->lock);
    if (all->started == all->count || all->failed < all->count)
        return false;
    *out = all->started++;
    return true;
}

static void fail_trial(series *all, size_t index, algal_error *cause)
{
    SCOPED_LOCK(&all->lock);
    if (index < all->failed) {
        all->failed = index;
        error_move(all->err, cause);
    }
}

static void end_trial(series *all, size_t index)
{
    SCOPED_LOCK(&all->lock);
    all->has_ended[index] = true;
    while (all->settled < all->count && all->has_ended[all->settled])
        all->settled++;
    pthread_cond_broadcast(&all->advanced);
    all->ended++;
    if (all->lab->progress && all->failed == all->count)
        all->lab->progress(all->lab->context, all->stage, all->ended, all->count);
}

static void *work(void *argument)
{
    worker *self = argument;
    self->receipts.arena = &self->unsaved;
    SCOPED_ERROR(cause);
    size_t index = 0;
    while (claim_trial(&index, self->all)) {
        if (take_trial(self, index, &cause) != ALGAL_OK)
            fail_trial(self->all, index, &cause);
        end_trial(self->all, index);
    }
    if (save_receipts(self, &cause) != ALGAL_OK)
        fail_trial(self->all, index, &cause);
    return nullptr;
}

static algal_status save_manifests(const series *all, algal_error *err)
{
    SCOPED_ARENA(scratch);
    store_batch batch = {.arena = &scratch};
    for (size_t i = 0; i < all->count; i++) {
        if (i && all->trials[i].graph == all->trials[i - 1].graph)
            continue;
        manifest_list closure = program_closure(&scratch, all->trials[i].graph);
        EACH (manifest, closure)
            batch_add_object(&batch, STORE_MANIFESTS, (*manifest)->json);
    }
    return store_commit(all->host.store, &batch, err);
}

algal_status lab_try(lab *self, const algal_host *host, const char *stage, trial *trials, size_t count,
                     algal_error *err)
{
    SCOPED_ARENA(scratch);
    series all = {self,
                  *host,
                  stage,
                  trials,
                  count,
                  PTHREAD_MUTEX_INITIALIZER,
                  PTHREAD_COND_INITIALIZER,
                  NEW_ARRAY(&scratch, bool, count),
                  .failed = count,
                  .err = err};
    all.host.jobs = 1;
    if (!self->is_checking)
        TRY(save_manifests(&all, err));

    size_t jobs = self->host->jobs ? self->host->jobs : 1;
    worker *crew = NEW_ARRAY(&scratch, worker, jobs);
    for (size_t i = 0; i < jobs; i++)
        crew[i].all = &all;
    /* If a thread cannot be had, the others take its share. */
    size_t hired = 1;
    while (hired < jobs && hired < count && pthread_create(&crew[hired].thread, nullptr, work, &crew[hired]) == 0)
        hired++;
    work(&crew[0]);
    for (size_t i = 0; i < hired; i++) {
        if (i)
            pthread_join(crew[i].thread, nullptr);
        arena_adopt(self->arena, &crew[i].results);
    }
    self->trial_count += all.failed;
    return all.failed < count ? err->code : ALGAL_OK;
}
