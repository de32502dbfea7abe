/* What calling an executor and calling a tool have in common: keys, deadlines, the journal, cancels and the record. */
#include "kernel/base/text.h"
#include "kernel/run/effect.h"

constexpr size_t RECORDED_MESSAGE_MAX_UNITS = 2048;
/* The level of a receipt at which an answer stands once it is a cell's output. */
constexpr size_t OUTPUT_DEPTH = 4;

void dispatch_prepare(dispatch *job, const activation *act, int64_t timeout_ms, bool untimed)
{
    const run *state = act->run;
    run_step *step = &job->step;
    step->path = act->path->string;
    step->request_digest = step->idempotency_key = algal_json_digest(step->request);
    if (state->process.ptr)
        step->idempotency_key = algal_json_digest(
            JSON_OBJECT(state->arena, MEMBER("contract", "algal.process-effect.v1"), MEMBER("process", state->process),
                        MEMBER("requestDigest", step->request_digest)));

    if (untimed)
        timeout_ms = state->host->timeout_ms ? state->host->timeout_ms : ALGAL_NO_TIMEOUT;
    int64_t declared_ms = act->node->cell->budget.max_effect_ms;
    job->call = (algal_call){
        .arena = state->arena,
        .host = state->host,
        .path = step->path,
        .process = state->process,
        .request_digest = step->request_digest,
        .idempotency_key = step->idempotency_key,
        .timeout_ms = declared_ms ? declared_ms : timeout_ms,
    };
}

/* Whatever an executor says, the receipt must stay readable. */
static const algal_json *recorded_error(algal_arena *arena, const algal_error *cause)
{
    algal_error recorded = {.code = status_is_recordable(cause->code) ? cause->code : ALGAL_EFFECT_FAILED,
                            .message = text_repair(arena, cause->message)};
    if (!text_fits(recorded.message, RECORDED_MESSAGE_MAX_UNITS))
        recorded.message = text_head(recorded.message, RECORDED_MESSAGE_MAX_UNITS);
    return json_of_error(arena, &recorded);
}

const algal_json *run_effect_record(algal_arena *arena, const run_step *step, const algal_answer *answer,
                                    const algal_error *cause, bool retryable)
{
    bool is_suspended = cause && cause->code == ALGAL_EFFECT_SUSPENDED;
    return JSON_OBJECT(arena, MEMBER_IF(step->kind == STEP_EXECUTOR, "configurationDigest", step->configuration),
                       MEMBER_IF(cause, "error", recorded_error(arena, cause)),
                       MEMBER("executor", !cause && answer->executor.ptr ? answer->executor : step->executor),
                       MEMBER_IF(!cause, "output", answer->output ? answer->output : JSON_NULL),
                       MEMBER("requestDigest", step->request_digest),
                       MEMBER_IF(!retryable || is_suspended, "retryable", false), MEMBER("usage", answer->usage),
                       MEMBER_IF(is_suspended, "wake", answer->wake));
}

const algal_json *dispatch_record(algal_arena *arena, const dispatch *job, const algal_answer *answer,
                                  const algal_error *cause)
{
    bool is_uncertain = cause && answer->completion == ALGAL_UNKNOWN;
    return run_effect_record(arena, &job->step, answer, cause, !job->never_retry && !is_uncertain);
}

/* A write that had begun is over, and has failed. Anything else can be asked for again, so it suspends. */
static void settle_cancelled(algal_answer *answer, const dispatch *job, algal_error *cause)
{
    if (job->step.repeatable || answer->completion == ALGAL_NOT_RUN) {
        answer->completion = ALGAL_NOT_RUN;
        algal_error_set(cause, ALGAL_EFFECT_SUSPENDED, "the run was cancelled");
    } else {
        algal_error_set(cause, ALGAL_EFFECT_FAILED, "the call was cancelled while it ran");
    }
}

/* Leaves the reason for a failed call in `cause`. Only a halt is returned. */
static algal_status make_call(const algal_json **out, algal_completion *completion, run *state, const dispatch *job,
                              algal_error *cause)
{
    algal_answer answer = {};
    algal_status status = ALGAL_CANCELLED;
    if (algal_cancel_requested(state->host->cancel))
        answer.completion = ALGAL_NOT_RUN;
    else
        status = job->invoke(&answer, out, job, state, cause);
    if (state->halt)
        return status;

    cause->code = status;
    if (status == ALGAL_CANCELLED)
        settle_cancelled(&answer, job, cause);
    /* Such an answer makes the receipt too deep to write. That ends a plain run, but a journal would serve it for ever.
     */
    if (state->journal && status == ALGAL_OK && answer.output && answer.output->height > JSON_MAX_DEPTH - OUTPUT_DEPTH)
        algal_error_set(cause, ALGAL_BUDGET_EXHAUSTED, "JSON depth exceeds 64");
    *completion = status == ALGAL_OK ? ALGAL_DONE : answer.completion;
    if (!*out)
        *out = dispatch_record(state->arena, job, &answer, cause->code ? cause : nullptr);
    return ALGAL_OK;
}

static void notify_start(const run *state, const dispatch *job)
{
    run_notify(state, (algal_event){ALGAL_EVENT_EFFECT_START, job->step.path, job->label, .value = job->step.request});
}

/* `cause` is null for a record that no call was made for. */
static algal_status add_record(run *state, const dispatch *job, const algal_json *record, const algal_error *cause,
                               algal_error *err)
{
    PUSH(state->arena, &state->effects, record);
    run_notify(state, (algal_event){ALGAL_EVENT_EFFECT_END, job->step.path, job->label, record,
                                    .error = cause && cause->code ? cause : nullptr, .replayed = !cause});
    const algal_json *error = JSON_GET(record, "error");
    if (!error)
        return ALGAL_OK;
    algal_status status = fail_as_recorded(err, error);
    if (cause && cause->hint.len)
        error_hint(err, "%.*s", STR_ARG(cause->hint));
    return status;
}

algal_status dispatch_recorded(run *state, const dispatch *job, const algal_json *record, algal_error *err)
{
    notify_start(state, job);
    return add_record(state, job, record, nullptr, err);
}

algal_status dispatch_live(const algal_json **out, run *state, const dispatch *job, algal_error *err)
{
    const run_journal *journal = state->journal;
    *out = nullptr;
    if (journal)
        TRY(run_must(state, journal->begin(out, journal->context, &job->step, err)));
    if (*out)
        return dispatch_recorded(state, job, *out, err);

    notify_start(state, job);
    SCOPED_ERROR(cause);
    algal_completion completion = ALGAL_DONE;
    if (make_call(out, &completion, state, job, &cause) != ALGAL_OK)
        return error_move(err, &cause);
    if (journal)
        TRY(run_must(state, journal->finish(journal->context, *out, completion, cause.code ? &cause : nullptr, err)));
    return add_record(state, job, *out, &cause, err);
}
