#include "acp/rpc/internal.h"

#include <poll.h>

algal_status rpc_send(rpc_request *out, rpc *peer, const char *method, const algal_json *params, algal_error *err)
{
    TRY(algal_cancel_new(&out->answered, &out->arena, err));
    {
        SCOPED_LOCK(&peer->calls_lock);
        if (algal_cancel_requested(peer->ended))
            return FAIL(err, ALGAL_IO_FAILED, "the connection has closed");
        out->id = JSON(&out->arena, peer->next_id++);
        out->peer = peer;
        out->next = peer->calls;
        peer->calls = out;
    }
    rpc_write(peer,
              JSON_OBJECT(&out->arena, MEMBER("id", out->id), MEMBER("method", method), MEMBER("params", params)));
    return ALGAL_OK;
}

void rpc_deliver(rpc *peer, const algal_json *answer, algal_arena *arena)
{
    SCOPED_LOCK(&peer->calls_lock);
    for (rpc_request *call = peer->calls; call; call = call->next) {
        if (!call->answer && algal_json_equal(call->id, JSON_GET(answer, "id"))) {
            call->answer = answer;
            call->answer_arena = *arena;
            *arena = (algal_arena){};
            algal_cancel_request(call->answered);
            return;
        }
    }
}

void rpc_end(rpc *peer)
{
    SCOPED_LOCK(&peer->calls_lock);
    algal_cancel_request(peer->ended);
    for (rpc_request *call = peer->calls; call; call = call->next)
        algal_cancel_request(call->answered);
}

algal_status rpc_read_answer(rpc_response *out, algal_arena *arena, const algal_json *frame, algal_error *err)
{
    *out = (rpc_response){};
    const algal_json *fault = JSON_GET(frame, "error");
    if (fault && fault->kind != ALGAL_JSON_NULL) {
        const algal_json *code = JSON_GET(fault, "code");
        const algal_json *message = JSON_GET(fault, "message");
        bool has_code = json_is(code, ALGAL_JSON_NUMBER) && code->number > INT32_MIN && code->number < INT32_MAX;
        *out = (rpc_response){.fault = fault, .code = has_code ? (long)code->number : RPC_INTERNAL_ERROR};
        return FAIL_JOIN(err, ALGAL_EFFECT_FAILED, json_show(arena, message ? message : fault));
    }
    const algal_json *result = JSON_GET(frame, "result");
    out->result = result && result->kind != ALGAL_JSON_NULL ? result : json_empty_object();
    return ALGAL_OK;
}

static algal_status take_answer(rpc_response *out, algal_arena *arena, rpc_request *request, algal_error *err)
{
    SCOPED_LOCK(&request->peer->calls_lock);
    if (!request->answer)
        return FAIL(err, ALGAL_IO_FAILED, "the connection closed before the answer came");
    arena_adopt(arena, &request->answer_arena);
    return rpc_read_answer(out, arena, request->answer, err);
}

algal_status rpc_await(rpc_response *out, algal_arena *arena, rpc_request *request, const algal_cancel *cancel,
                       int64_t deadline, algal_error *err)
{
    *out = (rpc_response){};
    struct pollfd watched[] = {{rpc_request_fd(request), POLLIN, 0}, {algal_cancel_fd(cancel), POLLIN, 0}};
    while (!algal_cancel_requested(request->answered)) {
        if (algal_cancel_requested(cancel))
            return FAIL(err, ALGAL_CANCELLED, "cancelled");
        if (poll(watched, COUNT_OF(watched), os_poll_timeout(deadline)) == 0 && os_monotonic_ms() >= deadline)
            return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "no answer came in time");
    }
    return take_answer(out, arena, request, err);
}

int rpc_request_fd(const rpc_request *request)
{
    return algal_cancel_fd(request->answered);
}

void rpc_forget(rpc_request *request)
{
    if (request->peer) {
        SCOPED_LOCK(&request->peer->calls_lock);
        rpc_request **link = &request->peer->calls;
        while (*link != request)
            link = &(*link)->next;
        *link = request->next;
    }
    algal_arena_free(&request->answer_arena);
    algal_arena_free(&request->arena);
    *request = (rpc_request){};
}

algal_status rpc_call(rpc_response *out, algal_arena *arena, rpc *peer, const char *method, const algal_json *params,
                      const algal_cancel *cancel, int64_t deadline, algal_error *err)
{
    *out = (rpc_response){};
    SCOPED_REQUEST(request);
    TRY(rpc_send(&request, peer, method, params, err));
    return rpc_await(out, arena, &request, cancel, deadline, err);
}
