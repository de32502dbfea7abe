#include "kernel/process/generation.h"

#include "kernel/process/chain.h"
#include "kernel/process/wake.h"

algal_status generation_prepare(generation *work, algal_error *err)
{
    const algal_manifest *manifest;
    TRY(head_manifest(&manifest, work->arena, work->host, &work->state, err));
    TRY(program_compile(&work->graph, work->arena, work->host, manifest, 0, err));
    return work->state.has_receipt ? run_check_checkpoint(work->host, manifest, &work->state.receipt, err) : ALGAL_OK;
}

static algal_status run_to_outcome(generation *work, const journal *log, algal_error *err)
{
    algal_receipt receipt;
    TRY(recorder_run(&receipt, work, log, err));
    process_state outcome = chain_outcome(work->arena, &work->state, &receipt);

    SCOPED_ARENA(scratch);
    store_batch batch = {.arena = &scratch, .lease = work->lease};
    batch_add_object(&batch, STORE_RUNS, receipt.json);
    batch_add_object(&batch, STORE_VALUES, outcome.json);
    head_move(&batch, &outcome);
    if (process_has_ended(&outcome))
        batch_delete(&batch, DUE_KEY(outcome.name));
    TRY(store_commit(work->host->store, &batch, err));
    work->state = outcome;

    /* The outcome stands whatever happens here. At worst the process stays due, and a worker tries again. */
    SCOPED_ERROR(ignored);
    algal_str cause;
    if (outcome.status == PROCESS_SUSPENDED)
        (void)wake_or_park(&cause, &scratch, work->host->store, work->lease, &outcome, &ignored);
    return ALGAL_OK;
}

algal_status generation_tick(generation *work, algal_str cause, store_batch *batch, algal_error *err)
{
    store_batch own = {.arena = work->arena, .lease = work->lease};
    batch = batch ? batch : &own;
    process_state intent = chain_intent(work->arena, &work->state, cause);
    wake_unpark(batch, &intent);
    batch_add_object(batch, STORE_VALUES, intent.json);
    journal log = journal_create(batch, &intent, work->options.max_recoveries);
    head_move(batch, &intent);
    TRY(store_commit(work->host->store, batch, err));
    work->state = intent;
    return run_to_outcome(work, &log, err);
}

algal_status generation_check_recovery(journal *out, const generation *work, algal_error *err)
{
    const process_state *intent = &work->state;
    TRY(head_check_intent(intent, work->options.expected_intent, err));
    TRY(journal_load(out, work->arena, work->host->store, intent, err));
    TRY(journal_check_known(out, intent, err));
    if (!work->options.automatic || out->recoveries < out->max_recoveries)
        return ALGAL_OK;
    return FAIL_HINT(err, ALGAL_BUDGET_EXHAUSTED, "`algal process recover` tries once more",
                     "process \"%.*s\" got no further in %u recoveries", STR_ARG(intent->name), out->recoveries);
}

algal_status generation_recover(generation *work, const journal *log, algal_error *err)
{
    /* The last holder may have died before syncing the head or the journal, and new effects must rest on both. */
    store_batch batch = {.arena = work->arena, .lease = work->lease};
    batch_mark(&batch, DUE_KEY(work->state.name));
    journal_add_recovery(&batch, log, work->options.automatic);
    head_move(&batch, &work->state);
    TRY(store_commit(work->host->store, &batch, err));
    return run_to_outcome(work, log, err);
}
