/*
 * The journal as a run sees it. The end of a step is written at once but synced with the beginning of the next, so a
 * step costs one sync. A power cut between the two leaves the step open, which errs on the side of asking.
 */
#include "kernel/os/system.h"
#include "kernel/process/generation.h"

typedef struct recorder {
    const generation *work;
    const journal *log;
    size_t position; /* of the next step among the journal's */
    run_step step;   /* the one under way */
    bool unsynced;
    gate_answer answer;
    pthread_mutex_t mutex; /* for the fault, since calls that run at once share the store */
    algal_error fault;
} recorder;

/* A full disk is no fact about the organism: recorded in a receipt, it would end the process and never replay. */
static void note_fault(void *context, const algal_error *cause)
{
    recorder *self = context;
    SCOPED_LOCK(&self->mutex);
    if (self->fault.code)
        return;
    algal_error_set(&self->fault, cause->code, "%.*s", STR_ARG(cause->message));
    if (cause->place.len)
        error_at(&self->fault, "%.*s", STR_ARG(cause->place));
}

static algal_status check_store(recorder *self, algal_error *err)
{
    SCOPED_LOCK(&self->mutex);
    return self->fault.code ? error_move(err, &self->fault) : ALGAL_OK;
}

static algal_status check_binding(const recorder *self, const journal_step *known, const run_step *step,
                                  algal_error *err)
{
    if (!digest_equal(known->step.request_digest, step->request_digest) || !str_equal(known->step.path, step->path))
        return FAIL_HINT(err, ALGAL_RECOVERY_BLOCKED, "recover with the executors and tools that the tick had",
                         "the run came to cell %.*s with a request that is not the journal's next, of cell %.*s",
                         STR_ARG(step->path), STR_ARG(known->step.path));
    bool same_configuration = step->configuration
                                  ? known->has_configuration && digest_equal(*step->configuration, known->configuration)
                                  : !known->has_configuration;
    if (self->work->any_binding || (same_configuration && str_equal(known->step.executor, step->executor)))
        return ALGAL_OK;
    return FAIL_HINT(err, ALGAL_RECOVERY_BLOCKED, "recover with the executors and tools that the tick had",
                     "cell %.*s was sent to %.*s, which this host lacks or has set up differently", STR_ARG(step->path),
                     STR_ARG(known->step.executor));
}

static const algal_json *answered_record(const recorder *self, const run_step *step)
{
    if (!answer_is_for(&self->answer, step->path, step->request_digest))
        return nullptr;
    algal_arena *arena = self->work->arena;
    run_step by_person = {.executor = algal_executor_person().name, .request_digest = step->request_digest};
    return run_effect_record(arena, &by_person, &(algal_answer){.output = JSON(arena, self->answer.label)}, nullptr,
                             false);
}

static algal_status begin_step(const algal_json **out, void *context, const run_step *step, algal_error *err)
{
    recorder *self = context;
    TRY(check_store(self, err));
    if (self->position < self->log->steps.count) {
        const journal_step *known = &self->log->steps.items[self->position++];
        TRY(check_binding(self, known, step, err));
        if ((*out = known->record))
            return ALGAL_OK;
    }

    SCOPED_ARENA(scratch);
    /* Losing the beginning of a step that can be repeated does no harm, unless a person is to read it. */
    bool can_be_lost = step->repeatable && !journal_is_gate(step->request);
    store_batch batch = {.arena = &scratch, .lease = self->work->lease, .lazy = can_be_lost && !self->unsynced};
    algal_str name = step->executor;
    bool is_tool = step->kind == STEP_TOOL && str_strip_prefix(&name, STR("tool:"));
    journal_add_begin(&batch, self->log, step, is_tool ? host_find_tool(self->work->host, name) : nullptr);
    if ((*out = answered_record(self, step)))
        journal_add_end(&batch, self->log, *out);
    self->step = *step;
    self->unsynced = false;
    return store_commit(self->work->host->store, &batch, err);
}

static algal_status fail_unfinished(const recorder *self, const algal_error *cause, algal_error *err)
{
    const process_state *intent = &self->work->state;
    if (!self->step.repeatable) {
        journal_fail_unknown(intent, self->step.path, self->step.executor, err);
        error_at(err, "%.*s", STR_ARG(cause->message));
        return ALGAL_RECOVERY_BLOCKED;
    }
    algal_error_set(err, cause->code, "%.*s", STR_ARG(cause->message));
    error_at(err, "cell %.*s", STR_ARG(self->step.path));
    error_hint(err, "%.*s%sit is safe to try again, with `algal process recover %.*s --expected-intent %s`",
               STR_ARG(cause->hint), cause->hint.len ? "; " : "", STR_ARG(intent->name), DIGEST_ARG(intent->digest));
    return cause->code;
}

static algal_status finish_step(void *context, const algal_json *record, algal_completion completion,
                                const algal_error *cause, algal_error *err)
{
    recorder *self = context;
    if (self->work->until_first_step)
        algal_arena_free(self->work->until_first_step);
    if (cause)
        TRY(check_store(self, err));
    if (cause && completion == ALGAL_UNKNOWN)
        return fail_unfinished(self, cause, err);

    SCOPED_ARENA(scratch);
    store_batch batch = {.arena = &scratch, .lease = self->work->lease, .lazy = true};
    journal_add_end(&batch, self->log, record);
    self->unsynced = true;
    return store_commit(self->work->host->store, &batch, err);
}

static algal_status record_run(algal_receipt *out, recorder *self, algal_error *err)
{
    const generation *work = self->work;
    const process_state *intent = &work->state;
    if (intent->has_receipt || self->log->steps.count)
        TRY(answer_find(&self->answer, work->arena, work->host->store, intent->name, err));
    if (self->answer.generation + 1 < intent->generation)
        self->answer = (gate_answer){};

    algal_host host = *work->host;
    host.store = store_open_view(
        work->arena,
        (store_view){
            .base = host.store, .lease = work->lease, .incidental = true, .on_failure = note_fault, .context = self});
    run_options options = {
        .args = intent->args,
        .checkpoint = intent->has_receipt ? &intent->receipt : nullptr,
        .journal = &(run_journal){begin_step, finish_step, self},
        .process = intent->name,
    };
    TRY(run_program(out, work->arena, &host, work->graph, &options, err));
    TRY(check_store(self, err));
    if (self->position == self->log->steps.count)
        return ALGAL_OK;
    const process_step *left = &self->log->steps.items[self->position].step;
    return FAIL_HINT(err, ALGAL_RECOVERY_BLOCKED, "recover with the executors and tools that the tick had",
                     "the run ended without coming to cell %.*s, which the journal has as sent to %.*s",
                     STR_ARG(left->path), STR_ARG(left->executor));
}

algal_status recorder_run(algal_receipt *out, const generation *work, const journal *log, algal_error *err)
{
    recorder self = {.work = work, .log = log, .mutex = PTHREAD_MUTEX_INITIALIZER};
    algal_status status = record_run(out, &self, err);
    algal_error_free(&self.fault);
    return status;
}
