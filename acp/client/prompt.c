/* One turn of a delegate: the wait, its clock, and what is known when it ends. */
#include "acp/client/internal.h"
#include "kernel/base/text.h"

/* Agents retry a failing model for minutes without a word, so after this long the person is told. */
constexpr int64_t QUIET_MS = 60'000;

static delegate_call copy_call(algal_arena *arena, const delegate_call *call)
{
    delegate_call copy = *call;
    copy.id = str_copy(arena, call->id);
    copy.title = str_copy(arena, call->title);
    copy.change = str_copy(arena, call->change);
    copy.paths = (str_list){};
    EACH (path, call->paths)
        PUSH(arena, &copy.paths, str_copy(arena, *path));
    return copy;
}

delegate_call delegate_permission_begin(algal_arena *arena, delegate *agent, const algal_json *params)
{
    SCOPED_LOCK(&agent->lock);
    if (agent->questions++ == 0)
        agent->questions_since = os_monotonic_ms();
    return copy_call(arena, activity_call(&agent->turn, JSON_GET(params, "toolCall")));
}

void delegate_permission_end(delegate *agent, const algal_json *params, const algal_json *result)
{
    SCOPED_LOCK(&agent->lock);
    agent->last_heard = os_monotonic_ms();
    if (--agent->questions == 0)
        agent->waited_ms += agent->last_heard - agent->questions_since;
    activity_call(&agent->turn, JSON_GET(params, "toolCall"))->refused =
        !policy_outcome_allows(JSON_GET(params, "options"), result);
}

/* A clock that stands still while the agent waits for permission. */
static int64_t working_time(delegate *agent)
{
    SCOPED_LOCK(&agent->lock);
    return (agent->questions > 0 ? agent->questions_since : os_monotonic_ms()) - agent->waited_ms;
}

/* How long it has been silent with no question or tool call to account for that. */
static int64_t quiet_time(delegate *agent)
{
    SCOPED_LOCK(&agent->lock);
    EACH (call, agent->turn.calls)
        if ((*call)->open)
            return 0;
    return agent->questions > 0 ? 0 : os_monotonic_ms() - agent->last_heard;
}

static algal_status await_answer(rpc_response *out, algal_arena *arena, delegate *agent, const algal_cancel *cancel,
                                 int64_t deadline, algal_error *err)
{
    int64_t allowed = deadline - os_monotonic_ms();
    int64_t start = working_time(agent);
    for (bool warned = false;;) {
        int64_t left = allowed - (working_time(agent) - start);
        if (left <= 0)
            return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "timed out");
        SCOPED_ERROR(cause);
        algal_status status =
            rpc_await(out, arena, &agent->prompt, cancel, os_deadline_in(left < QUIET_MS ? left : QUIET_MS), &cause);
        if (status != ALGAL_BUDGET_EXHAUSTED)
            return status == ALGAL_OK ? status : error_move(err, &cause);
        if (!warned && quiet_time(agent) >= QUIET_MS / 2) {
            warned = true;
            delegate_notice(agent,
                            "%s has gone quiet. It may be thinking, or retrying a model that is down or that "
                            "refuses its key.",
                            agent->setup.program->name);
        }
    }
}

static void begin_turn(delegate *agent)
{
    rpc_forget(&agent->prompt);
    SCOPED_LOCK(&agent->lock);
    algal_arena_free(&agent->turn.arena);
    agent->turn = (activity){};
    agent->last_heard = os_monotonic_ms();
}

/* Gives whether the agent marked the turn as failed. */
static bool copy_turn(delegate_turn *out, algal_arena *arena, delegate *agent)
{
    SCOPED_LOCK(&agent->lock);
    out->text = str_copy(arena, activity_text(&agent->turn));
    out->last_message = str_drop(out->text, out->text.len - activity_last_message(&agent->turn).len);
    EACH (call, agent->turn.calls)
        PUSH(arena, &out->calls, copy_call(arena, *call));
    return agent->turn.failed;
}

static const algal_json *read_usage(algal_arena *arena, const algal_json *usage)
{
    uint64_t input, output;
    if (!json_to_count(&input, JSON_GET(usage, "inputTokens")) ||
        !json_to_count(&output, JSON_GET(usage, "outputTokens")) || input > UINT32_MAX || output > UINT32_MAX)
        return nullptr;
    return JSON_OBJECT(arena, MEMBER("tokensIn", input), MEMBER("tokensOut", output));
}

static algal_completion completion_of(const delegate_turn *turn, const rpc_response *response)
{
    if (!turn->answered)
        return ALGAL_UNKNOWN;
    EACH (call, turn->calls)
        if (delegate_call_is_unsettled(call))
            return ALGAL_UNKNOWN;
    return response->code == RPC_AUTH_REQUIRED && turn->calls.count == 0 ? ALGAL_NOT_RUN : ALGAL_DONE;
}

algal_status delegate_prompt(delegate_turn *out, algal_arena *arena, delegate *agent, const algal_json *blocks,
                             const algal_cancel *cancel, int64_t deadline, algal_error *err)
{
    *out = (delegate_turn){.completion = ALGAL_NOT_RUN, .text = STR(""), .last_message = STR("")};
    const char *name = agent->setup.program->name;
    const algal_json *session = JSON_OBJECT(arena, MEMBER("sessionId", agent->session_id));
    rpc_response response = {};
    begin_turn(agent);
    if (algal_cancel_requested(cancel))
        return FAIL(err, ALGAL_CANCELLED, "cancelled");
    if (rpc_send(&agent->prompt, agent->peer, "session/prompt", JSON_WITH(arena, session, MEMBER("prompt", blocks)),
                 err) != ALGAL_OK)
        return delegate_explain(agent, &response, "before its turn", err);

    algal_status status = await_answer(&response, arena, agent, cancel, deadline, err);
    if (status == ALGAL_CANCELLED || status == ALGAL_BUDGET_EXHAUSTED)
        rpc_notify(agent->peer, "session/cancel", session);
    else
        rpc_forget(&agent->prompt);
    bool failed = copy_turn(out, arena, agent);
    out->answered = response.result || response.fault;
    out->completion = completion_of(out, &response);
    if (status != ALGAL_OK)
        return delegate_explain(agent, &response, "during its turn", err);

    out->stop_reason = json_str(JSON_GET(response.result, "stopReason"));
    out->usage = read_usage(arena, JSON_GET(response.result, "usage"));
    algal_str last_words = text_tail(str_trim(out->last_message), 1024);
    if (failed)
        return FAIL(err, ALGAL_EFFECT_FAILED, "%s failed during its turn: %.*s", name, STR_ARG(last_words));
    if (out->stop_reason.ptr)
        return ALGAL_OK;
    out->completion = ALGAL_UNKNOWN;
    return FAIL(err, ALGAL_EFFECT_FAILED, "%s ended its turn without a stop reason", name);
}

bool delegate_await_stop(delegate *agent, const algal_cancel *cancel, int64_t deadline)
{
    if (!agent->prompt.peer)
        return true;
    SCOPED_ARENA(scratch);
    SCOPED_ERROR(ignored);
    rpc_response response;
    algal_status status = rpc_await(&response, &scratch, &agent->prompt, cancel, deadline, &ignored);
    if (status == ALGAL_CANCELLED || status == ALGAL_BUDGET_EXHAUSTED)
        return false;
    rpc_forget(&agent->prompt);
    return true;
}
