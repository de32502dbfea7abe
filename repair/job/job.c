/* A job's records, and the custody of its workspace. Each record is written once, and its status follows from them. */
#include "repair/job/internal.h"

static const char *const state_names[] = {"prepared", "uncertain", "failed", "completed", nullptr};

const char *job_state_name(job_state state)
{
    return state_names[state];
}

store_key job_key(algal_arena *arena, algal_digest id, const char *name)
{
    return (store_key){STORE_RECORD, str_format(arena, "coding-jobs/%s", DIGEST_HEX(id)), str_of(name)};
}

static algal_status read_outcome(job *out, const algal_json *record, algal_error *err)
{
    json_reader reader = {.err = err};
    json_cursor at = read_root(&reader, record);
    READ_KEYS(at, "contract", "jobId", "status", "result", "reason");
    READ_CHECK(at, digest_equal(read_digest(AT(at, "jobId")), out->id), "the result belongs to another job");
    out->state = (job_state)read_choice(AT(at, "status"), state_names);
    out->result = AT(at, "result").value;
    out->reason = read_optional_text(AT(at, "reason"), 256);
    return reader.status;
}

algal_status job_inspect(job *out, algal_arena *arena, algal_store *store, algal_digest id, algal_error *err)
{
    *out = (job){.id = id};
    const algal_json *record;
    TRY(store_read(&record, arena, store, job_key(arena, id, "intent"), err));
    if (!record)
        return FAIL(err, ALGAL_STORE_MISS, "there is no job %s", DIGEST_ARG(id));
    if (!digest_equal(algal_json_digest(record), id))
        return FAIL(err, ALGAL_DIGEST_MISMATCH, "the intent of the job %s has been changed", DIGEST_ARG(id));
    TRY(intent_read(&out->intent, arena, record, err));

    const char *const outcomes[] = {"resolution", "result"};
    for (size_t i = 0; i < COUNT_OF(outcomes); i++) {
        TRY(store_read(&record, arena, store, job_key(arena, id, outcomes[i]), err));
        if (record)
            return read_outcome(out, record, err);
    }
    TRY(store_read(&record, arena, store, job_key(arena, id, "started"), err));
    if (record) {
        out->state = JOB_UNCERTAIN;
        out->reason = STR("launch-started-without-terminal-acknowledgement");
    }
    return ALGAL_OK;
}

const algal_json *job_json(algal_arena *arena, const job *work)
{
    return JSON_OBJECT(arena, MEMBER("jobId", work->id), MEMBER("intent", work->intent.json),
                       MEMBER("status", job_state_name(work->state)), MEMBER("result", work->result),
                       MEMBER("reason", work->reason));
}

static store_key claim_key(algal_arena *arena, const char *workspace)
{
    algal_str shelf = str_format(arena, "coding-workspaces/%s", DIGEST_HEX(digest_of(str_of(workspace))));
    return (store_key){STORE_RECORD, shelf, STR("claim")};
}

algal_status job_hold_workspace(algal_arena *held, algal_store *store, const char *workspace, const algal_digest *own,
                                algal_error *err)
{
    store_key key = claim_key(held, workspace);
    store_lease *lease;
    TRY(store_try_lease(&lease, held, store, key.shelf, 0, err));
    if (!lease)
        return FAIL(err, ALGAL_CAPABILITY_DENIED, "another command is working in %s", workspace);
    const algal_json *claim;
    job holder;
    algal_digest id;
    TRY(store_read(&claim, held, store, key, err));
    if (!claim)
        return ALGAL_OK;
    if (!algal_digest_parse(&id, json_str(JSON_GET(claim, "jobId"))))
        return FAIL(err, ALGAL_PARSE_FAILED, "the claim on %s is damaged", workspace);
    if (own && digest_equal(*own, id))
        return ALGAL_OK;
    TRY(job_inspect(&holder, held, store, id, err));
    if (holder.state == JOB_UNCERTAIN)
        return FAIL_HINT(err, ALGAL_CAPABILITY_DENIED, "once you know that it has stopped, use `algal job release`",
                         "%s is claimed by the job %s, whose outcome is unknown", workspace, DIGEST_ARG(id));
    return ALGAL_OK;
}

job_ending job_unavailable(job *work, algal_arena *arena, const algal_error *cause)
{
    work->cause = algal_error_describe(arena, cause);
    return (job_ending){JOB_UNCERTAIN,
                        .reason = str_format(arena, "external-result-unavailable:%s", algal_status_name(cause->code))};
}

const algal_json *job_conclude(job_ending *ending, algal_arena *arena, job *work)
{
    SCOPED_ERROR(failure);
    bool has_settled = ending->result && ending->state != JOB_UNCERTAIN;
    if (has_settled && capture_patch(&ending->patch, arena, &work->intent, &failure) != ALGAL_OK) {
        ending->state = JOB_FAILED;
        ending->reason = str_format(arena, "settled-patch-rejected:%s", algal_status_name(failure.code));
        work->cause = algal_error_describe(arena, &failure);
    } else if (has_settled) {
        algal_digest digest = algal_json_digest(ending->patch);
        ending->result = JSON_WITH(arena, ending->result, MEMBER("patchRef", digest), MEMBER("patchDigest", digest),
                                   MEMBER("changedFiles", JSON_GET(ending->patch, "changedFiles")));
    }
    const char *contract = work->intent.binding ? "algal.coding-job-result.v2" : "algal.coding-job-result.v1";
    return JSON_OBJECT(arena, MEMBER("contract", contract), MEMBER("jobId", work->id),
                       MEMBER("status", job_state_name(ending->state)), MEMBER("result", ending->result),
                       MEMBER("reason", ending->reason));
}

static algal_status refresh(job *work, algal_arena *arena, algal_store *store, algal_error *err)
{
    algal_str cause = work->cause;
    TRY(job_inspect(work, arena, store, work->id, err));
    work->cause = cause;
    return ALGAL_OK;
}

algal_status job_record(job *work, algal_arena *arena, algal_store *store, const char *name, const algal_json *record,
                        const job_ending *ending, algal_error *err)
{
    store_batch batch = {.arena = arena};
    if (ending->output)
        batch_add_object(&batch, STORE_VALUES, ending->output);
    if (ending->patch)
        batch_add_object(&batch, STORE_VALUES, ending->patch);
    batch_barrier(&batch);
    batch_create(&batch, job_key(arena, work->id, name), record);
    TRY(store_commit(store, &batch, err));
    return refresh(work, arena, store, err);
}

static job_ending run_xcb(job *work, algal_arena *arena, const algal_cancel *cancel)
{
    const job_intent *intent = &work->intent;
    xcb_task task = {intent->prompt, intent->workspace, intent->max_runtime_ms, cancel,
                     .max_envelope_bytes = intent->max_output_bytes};
    SCOPED_ERROR(failure);
    xcb_outcome outcome;
    bool succeeded = xcb_run(&outcome, arena, &intent->xcb, &task, &failure) == ALGAL_OK;
    job_ending ending = succeeded ? (job_ending){.state = JOB_COMPLETED} : job_unavailable(work, arena, &failure);
    if (!succeeded && outcome.completion == ALGAL_NOT_RUN)
        return (job_ending){JOB_FAILED, .reason = STR("external-task-not-started")};
    if (!outcome.envelope || !outcome.session.ptr)
        return ending;

    if (!succeeded && outcome.completion == ALGAL_DONE)
        ending = (job_ending){JOB_FAILED, .reason = STR("external-task-did-not-complete-successfully")};
    else if (!succeeded)
        ending.reason = STR("external-task-not-proven-settled");
    ending.output = outcome.envelope;
    ending.result = JSON_OBJECT(arena, MEMBER("session", outcome.session), MEMBER("exitCode", (long)outcome.exit.code),
                                MEMBER("outputRef", algal_json_digest(outcome.envelope)));
    return ending;
}

static algal_status hold_job(algal_arena *held, job *work, algal_arena *arena, algal_store *store, algal_error *err)
{
    TRY(job_hold_workspace(held, store, work->intent.workspace, &work->id, err));
    return refresh(work, arena, store, err);
}

algal_status job_run(job *work, algal_arena *arena, algal_store *store, const algal_cancel *cancel, algal_error *err)
{
    SCOPED_ARENA(held);
    if (work->state == JOB_PREPARED)
        TRY(hold_job(&held, work, arena, store, err));
    if (work->state != JOB_PREPARED)
        return ALGAL_OK;
    TRY(intent_readmit(&work->intent, err));

    /* From here on a crash leaves the job uncertain and the workspace claimed, and nothing launches it again. */
    store_batch batch = {.arena = &held};
    batch_put(&batch, claim_key(&held, work->intent.workspace),
              JSON_OBJECT(&held, MEMBER("contract", "algal.coding-workspace-claim.v1"),
                          MEMBER("workspace", work->intent.workspace), MEMBER("jobId", work->id)));
    batch_barrier(&batch);
    batch_create(&batch, job_key(&held, work->id, "started"),
                 JSON_OBJECT(&held, MEMBER("contract", "algal.coding-job-started.v1"), MEMBER("jobId", work->id)));
    TRY(store_commit(store, &batch, err));
    if (work->intent.binding)
        return operation_advance(work, arena, store, false, cancel, err);
    job_ending ending = run_xcb(work, arena, cancel);
    return job_record(work, arena, store, "result", job_conclude(&ending, arena, work), &ending, err);
}

algal_status job_reconcile(job *work, algal_arena *arena, algal_store *store, const algal_cancel *cancel,
                           algal_error *err)
{
    SCOPED_ARENA(held);
    if (!work->intent.binding)
        return FAIL_HINT(err, ALGAL_CAPABILITY_DENIED, "once you know that it has stopped, use `algal job release`",
                         "xcb cannot be asked what became of a job");
    if (work->state == JOB_PREPARED)
        return FAIL(err, ALGAL_CAPABILITY_DENIED, "the job has not been launched");
    if (work->state == JOB_UNCERTAIN)
        TRY(hold_job(&held, work, arena, store, err));
    return work->state == JOB_UNCERTAIN ? operation_advance(work, arena, store, true, cancel, err) : ALGAL_OK;
}

algal_status job_release(job *work, algal_arena *arena, algal_store *store, const algal_cancel *, algal_error *err)
{
    SCOPED_ARENA(held);
    if (work->state == JOB_UNCERTAIN)
        TRY(hold_job(&held, work, arena, store, err));
    if (work->state != JOB_UNCERTAIN)
        return ALGAL_OK;
    job_ending ending = {JOB_FAILED, STR("released"), .result = work->result ? work->result : json_empty_object()};
    return job_record(work, arena, store, "resolution", job_conclude(&ending, arena, work), &ending, err);
}
