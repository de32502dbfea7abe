/*
 * JSON-RPC 2.0, one message a line, over a pair of descriptors. ACP and MCP both use it, in both roles.
 *
 * One thread reads, and hands each request and notification to `receive` in the order sent. Any thread may send: frames
 * queue for a writer thread, so they stay whole and a slow peer never stops the reading.
 */
#pragma once

#include "kernel/json/json.h"
#include "kernel/os/system.h"

constexpr size_t RPC_MAX_FRAME_BYTES = 33'554'432;

typedef enum rpc_code : long {
    RPC_PARSE_ERROR = -32700,
    RPC_INVALID_REQUEST = -32600,
    RPC_METHOD_NOT_FOUND = -32601,
    RPC_INVALID_PARAMS = -32602,
    RPC_INTERNAL_ERROR = -32603,
    RPC_CANCELLED = -32800,
    RPC_AUTH_REQUIRED = -32000,
    RPC_NOT_FOUND = -32002,
} rpc_code;

typedef struct rpc rpc;

/* A request or notification from the peer. It is released when its handler returns. */
typedef struct rpc_message {
    algal_arena arena; /* holds the message; the handler may use it too */
    rpc *peer;
    algal_str method;
    const algal_json *id;     /* nullptr in a notification */
    const algal_json *params; /* `{}` when missing or null */
} rpc_message;

typedef void rpc_handler(void *context, rpc_message *message);

typedef struct rpc_options {
    int input; /* both descriptors stay the caller's, and must outlive the connection */
    int output;
    rpc_handler *receive; /* runs on the reading thread, so it must not wait for the peer: see rpc_detach */
    void *context;
    bool skip_noise; /* lines that are not JSON-RPC get no answer, as suits a child that logs to stdout */
} rpc_options;

/* The connection closes with the arena, if not before. */
[[nodiscard]] algal_status rpc_open(rpc **out, algal_arena *arena, rpc_options options, algal_error *err);
/* Reads on this thread until the input ends, the output breaks or `cancel` fires. */
void rpc_serve(rpc *peer, const algal_cancel *cancel);
/* The same on a thread of its own. */
[[nodiscard]] algal_status rpc_serve_in_background(rpc *peer, algal_error *err);
/* A token that fires when the connection ends. */
const algal_cancel *rpc_ended(const rpc *peer);
/* Ends the connection, waits for detached handlers, and gives the peer a moment to take what is queued. */
void rpc_close(rpc *peer);

/* Moves a message to a thread of its own, where `handler` may block. `message` must not be used afterwards. Without a
 * thread to spare, the request is refused and the result is false. */
bool rpc_detach(rpc_message *message, rpc_handler *handler, void *context);

/* ---- Sending. What is sent to a peer that has gone is dropped. `params` may be nullptr. ---- */

void rpc_notify(rpc *peer, const char *method, const algal_json *params);
/* The answers do nothing for a notification. A null `result` is `{}`. */
void rpc_reply(const rpc_message *request, const algal_json *result);
[[gnu::format(printf, 3, 4)]] void rpc_refuse(const rpc_message *request, rpc_code code, const char *format, ...);
/* `fault` is `{code,message,data?}`. */
void rpc_refuse_with(const rpc_message *request, const algal_json *fault);
/* The message is put on one line; `data` may be nullptr. */
const algal_json *rpc_fault(algal_arena *arena, rpc_code code, algal_str message, const algal_json *data);

/* A notification that is sent over and over with one value changed, as when text streams: the rest is spelled once. */
typedef struct rpc_template {
    algal_str before;
    algal_str after;
} rpc_template;

/* The first member of `params` that is null, at any depth, marks the place of the value. */
rpc_template rpc_template_of(algal_arena *arena, const char *method, const algal_json *params);
void rpc_notify_with(rpc *peer, rpc_template frame, const algal_json *value);

/* ---- Calling the peer ---- */

typedef struct rpc_response {
    const algal_json *result; /* `{}` for null */
    const algal_json *fault;  /* the peer's `error`, when that is why the call failed */
    long code;                /* of the fault, or 0 */
} rpc_response;

/* A call in flight. Declare it with SCOPED_REQUEST: an answer that comes after the end of the block is dropped. */
typedef struct rpc_request {
    const algal_json *id; /* for a cancellation notice; the rest is private */
    rpc *peer;
    struct rpc_request *next;
    algal_cancel *answered;
    algal_arena arena;
    algal_arena answer_arena;
    const algal_json *answer;
} rpc_request;

#define SCOPED_REQUEST(name) [[gnu::cleanup(rpc_forget)]] rpc_request name = {}

[[nodiscard]] algal_status rpc_send(rpc_request *out, rpc *peer, const char *method, const algal_json *params,
                                    algal_error *err);
/*
 * Waits for the answer. The peer's error is EFFECT_FAILED with its message, and a connection that ended is IO_FAILED.
 * After CANCELLED, or BUDGET_EXHAUSTED at the deadline, the request may be awaited again.
 */
[[nodiscard]] algal_status rpc_await(rpc_response *out, algal_arena *arena, rpc_request *request,
                                     const algal_cancel *cancel, int64_t deadline, algal_error *err);
/* A descriptor to poll beside others: readable once rpc_await would not wait. */
int rpc_request_fd(const rpc_request *request);
void rpc_forget(rpc_request *request);

/* Reads a response that came by another road, such as HTTP. It fails as rpc_await does. */
[[nodiscard]] algal_status rpc_read_answer(rpc_response *out, algal_arena *arena, const algal_json *frame,
                                           algal_error *err);

/* rpc_send, then rpc_await. */
[[nodiscard]] algal_status rpc_call(rpc_response *out, algal_arena *arena, rpc *peer, const char *method,
                                    const algal_json *params, const algal_cancel *cancel, int64_t deadline,
                                    algal_error *err);
