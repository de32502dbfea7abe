/* `repair.agent.v1`: the one step that costs money and cannot be repeated. */
#include "repair/loop/internal.h"

#include "adapters/github/login.h"
#include "kernel/base/text.h"
#include "kernel/run/run.h"

constexpr size_t MAX_ADVICE_BYTES = 1024;

const algal_executor *attempt_choose_agent(const algal_host *host)
{
    const algal_executor *command = nullptr;
    for (size_t i = 0; i < host->executor_count; i++) {
        const algal_executor *executor = &host->executors[i];
        if (executor_is_coding_agent(executor))
            return executor;
        if (!command && executor->side_effects && executor->kinds & ALGAL_EFFECT_AGENT)
            command = executor;
    }
    return command;
}

const algal_json *attempt_output(algal_arena *arena, const char *ending, const algal_digest *message, algal_str advice)
{
    const algal_json *report = JSON_OBJECT(arena, MEMBER("ending", ending), MEMBER("messageRef", message),
                                           MEMBER("advice", text_head(advice, MAX_ADVICE_BYTES)));
    return JSON_OBJECT(arena, MEMBER("report", report));
}

static algal_status settle_permissions(repair_session *session, algal_error *err)
{
    const repair_site *site = session->site;
    tool_kinds execute = KIND_BIT(TOOL_KIND_EXECUTE);
    if (session->asked || !site->may_run_commands || !executor_is_coding_agent(session->agent) ||
        coding_agent_allowed(session->agent) & execute)
        return ALGAL_OK;
    bool allowed = false;
    TRY(site->may_run_commands(&allowed, site->context, err));
    session->asked = true;
    session->allowed = allowed ? execute : 0;
    return ALGAL_OK;
}

/* A command executor gets an ordinary request, and its folder through the host. */
static algal_status run_command(coding_report *out, const algal_executor *executor, const coding_task *task,
                                algal_call call, algal_error *err)
{
    algal_arena *arena = call.arena;
    algal_request request = {
        .kind = ALGAL_EFFECT_AGENT,
        .cell_id = STR("agent"),
        .prompt = task->prompt,
        .context = JSON_OBJECT(arena, MEMBER("inputs", json_empty_object()), MEMBER("turn", 0U)),
        .output = JSON_OBJECT(arena, MEMBER("kind", "text")),
    };
    const algal_json *budget =
        JSON_OBJECT(arena, MEMBER("maxContextBytes", VALUE_MAX_BYTES), MEMBER("maxOutputBytes", VALUE_MAX_BYTES));
    request.json = JSON_OBJECT(arena, MEMBER("contract", "algal.effect.v1"), MEMBER("cellId", request.cell_id),
                               MEMBER("kind", "agent"), MEMBER("prompt", request.prompt), MEMBER("budget", budget),
                               MEMBER("context", request.context), MEMBER("output", request.output));
    call.max_output_bytes = VALUE_MAX_BYTES;

    algal_answer answer = {};
    algal_status status = executor->execute(&answer, executor->context, &request, &call, err);
    *out = (coding_report){.completion = answer.completion};
    if (status == ALGAL_OK)
        out->last_message = json_show(arena, answer.output);
    return status;
}

static algal_status prepare(coding_task *out, repair_session *session, const algal_json *state, const algal_call *call,
                            algal_error *err)
{
    if (!session->agent)
        return FAIL_HINT(err, ALGAL_EFFECT_UNBOUND, "run `algal repair run` again with its name and an agent",
                         "the next attempt is waiting for a coding agent");
    checkout *work;
    TRY(session_checkout(&work, session, err));
    TRY(settle_permissions(session, err));
    *out = (coding_task){.workspace = checkout_path(work), .oversight = CODING_UNATTENDED, .allow = session->allowed};
    return repair_prompt(&out->prompt, call->arena, call->host->store, &session->config, state, err);
}

algal_status attempt_call(algal_answer *out, void *context, const algal_json *inputs, const algal_call *call,
                          algal_error *err)
{
    repair_session *session = context;
    algal_arena *arena = call->arena;
    const algal_json *state = JSON_GET(inputs, "state");
    coding_task task;
    if (prepare(&task, session, state, call, err) != ALGAL_OK)
        return session_suspend(out, session, err);

    session_progress(call, str_format(arena, "Attempt %zu of %lu", json_count(JSON_GET(state, "attempts")) + 1,
                                      session->config.asked.attempts));
    /* An agent that works on a fork will run a stranger's code. */
    algal_host host = *call->host;
    host.workspace = task.workspace;
    host.withheld = session->config.asked.from_fork ? github_token_variables : nullptr;
    algal_call placed = *call;
    placed.host = &host;

    SCOPED_ERROR(failure);
    coding_report report;
    algal_status status = executor_is_coding_agent(session->agent)
                              ? coding_work(&report, session->agent, &task, &placed, &failure)
                              : run_command(&report, session->agent, &task, placed, &failure);
    if (status != ALGAL_OK && report.completion == ALGAL_NOT_RUN) {
        error_move(err, &failure);
        return session_suspend(out, session, err);
    }

    /* We saw it stop if it answered or we ended it for time. Otherwise a person says what becomes of its work. */
    bool timed_out = status == ALGAL_BUDGET_EXHAUSTED && call->timeout_ms != ALGAL_NO_TIMEOUT && !report.answered;
    out->completion = ALGAL_UNKNOWN;
    if (status == ALGAL_CANCELLED || (status && report.completion == ALGAL_UNKNOWN && !report.answered && !timed_out)) {
        algal_str why = algal_error_describe(arena, &failure);
        call_notify(call, (algal_event){ALGAL_EVENT_NOTICE, .text = why});
        return FAIL(err, ALGAL_EFFECT_FAILED, "the agent did not finish");
    }

    algal_digest message;
    algal_str words = report.last_message.len ? report.last_message : report.text;
    if (words.len)
        TRY(store_put_blob(&message, call->host->store, words, err));
    algal_str advice = coding_refusal_advice(arena, &report);
    if (status != ALGAL_OK && !advice.ptr)
        advice = algal_error_describe(arena, &failure);
    const char *ending = timed_out ? "timed-out" : "failed";
    out->output =
        attempt_output(arena, status == ALGAL_OK ? "finished" : ending, words.len ? &message : nullptr, advice);
    return ALGAL_OK;
}
