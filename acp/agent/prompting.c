/*
 * session/prompt and its cancellation. A turn has two threads: one does the work, and one waits to answer, so that a
 * cancel is answered promptly even when the work is slow to stop.
 */
#include "acp/agent/turn.h"

#include <poll.h>

/* Most turns stop well within this, and then their answer can name a receipt. */
constexpr int64_t CANCEL_GRACE_MS = 25;

void session_cancel_turn(open_session *session)
{
    if (session->turn)
        algal_cancel_request(session->turn->cancel);
}

void method_cancel(void *context, rpc_message *request)
{
    agent *self = context;
    SCOPED_SESSION session = session_hold(self, json_str(JSON_GET(request->params, "sessionId")));
    SCOPED_LOCK(&self->lock);
    if (session)
        session_cancel_turn(session);
}

void method_cancel_request(void *context, rpc_message *request)
{
    agent *self = context;
    const algal_json *id = JSON_GET(request->params, "requestId");
    SCOPED_LOCK(&self->lock);
    for (open_session *session = self->sessions; session && id; session = session->next) {
        if (session->turn && algal_json_equal(session->turn->request_id, id))
            session_cancel_turn(session);
    }
}

/* A prompt may come right behind the cancel of the last one. */
static bool make_current(running_turn *turn)
{
    open_session *session = turn->session;
    SCOPED_LOCK(&session->agent->lock);
    if (session->turn && !algal_cancel_requested(session->turn->cancel))
        return false;
    session->turn = turn;
    if (algal_cancel_requested(session->closing))
        algal_cancel_request(turn->cancel);
    return true;
}

static void retire(running_turn *turn)
{
    open_session *session = turn->session;
    SCOPED_LOCK(&session->agent->lock);
    if (session->turn == turn)
        session->turn = nullptr;
}

static void mark_over(running_turn *turn)
{
    SCOPED_LOCK(&turn->lock);
    turn->is_over = true;
    if (turn->answered_early)
        transcript_unmute(&turn->session->transcript);
}

static void work(void *given)
{
    running_turn *turn = given;
    SCOPED_LOCK(&turn->session->turn_lock);
    turn_take(turn);
    mark_over(turn);
    algal_cancel_request(turn->finished);
}

/* Gives false if the turn has ended after all. */
static bool abandon(running_turn *turn)
{
    SCOPED_LOCK(&turn->lock);
    turn->answered_early = !turn->is_over;
    if (turn->answered_early)
        transcript_wrap_up(&turn->session->transcript, true);
    return turn->answered_early;
}

static void await_and_answer(running_turn *turn, rpc_message *request)
{
    struct pollfd watched[] = {{algal_cancel_fd(turn->finished), POLLIN, 0},
                               {algal_cancel_fd(turn->cancel), POLLIN, 0}};
    while (poll(watched, COUNT_OF(watched), -1) < 0)
        ;
    bool abandoned = os_sleep_until(os_deadline_in(CANCEL_GRACE_MS), turn->finished) && abandon(turn);
    retire(turn);

    if (algal_cancel_requested(turn->cancel))
        rpc_reply(request,
                  JSON_WITH(&request->arena, abandoned ? nullptr : turn->reply, MEMBER("stopReason", "cancelled")));
    else if (turn->fault)
        rpc_refuse_with(request, turn->fault);
    else
        rpc_reply(request, turn->reply);
}

static void supervise(void *context, rpc_message *request)
{
    running_turn *turn = context;
    SCOPED_ERROR(err);
    workers worker = {};
    if (workers_start(&worker, work, turn, &err) == ALGAL_OK) {
        await_and_answer(turn, request);
    } else {
        retire(turn);
        refuse_with_error(request, &err);
    }
    workers_wait(&worker);
    algal_arena_free(&turn->arena);
    session_release(&turn->session);
}

static algal_status admit(running_turn *turn, rpc_message *request, algal_error *err)
{
    turn->view.blocks = JSON_GET(request->params, "prompt");
    TRY(prompt_check(turn->view.blocks, err));
    TRY(algal_cancel_new(&turn->cancel, &request->arena, err));
    TRY(algal_cancel_new(&turn->finished, &request->arena, err));
    if (!make_current(turn))
        return FAIL(err, ALGAL_RECOVERY_BLOCKED, "a turn is running in this session: wait for it, or cancel it");
    return ALGAL_OK;
}

/* This runs on the reading thread, so the turn is in place for a cancel that comes right behind it. */
void method_prompt(void *context, rpc_message *request)
{
    open_session *session = session_required(context, request);
    if (!session)
        return;
    running_turn *turn = NEW(&request->arena, running_turn);
    turn->session = session;
    turn->request_id = request->id;

    SCOPED_ERROR(err);
    if (admit(turn, request, &err) != ALGAL_OK)
        refuse_with_error(request, &err);
    else if (rpc_detach(request, supervise, turn))
        return;
    retire(turn);
    session_release(&session);
}
