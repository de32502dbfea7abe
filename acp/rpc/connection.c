#include "acp/rpc/internal.h"

static void close_connection(void *peer)
{
    rpc_close(peer);
}

algal_status rpc_open(rpc **out, algal_arena *arena, rpc_options options, algal_error *err)
{
    rpc *peer = NEW(arena, rpc);
    peer->options = options;
    TRY(algal_cancel_new(&peer->ended, arena, err));
    TRY(rpc_writer_start(peer, err));
    arena_defer(arena, close_connection, peer);
    *out = peer;
    return ALGAL_OK;
}

const algal_cancel *rpc_ended(const rpc *peer)
{
    return peer->ended;
}

void rpc_close(rpc *peer)
{
    if (peer->closed)
        return;
    peer->closed = true;
    rpc_end(peer);
    workers_wait(&peer->crew);
    rpc_writer_stop(peer);
}

typedef struct detached {
    rpc_message message;
    rpc_handler *handler;
    void *context;
} detached;

static void handle_detached(void *given)
{
    detached job = *(detached *)given;
    job.handler(job.context, &job.message);
    algal_arena_free(&job.message.arena);
}

bool rpc_detach(rpc_message *message, rpc_handler *handler, void *context)
{
    detached *job = NEW(&message->arena, detached);
    *job = (detached){*message, handler, context};
    SCOPED_ERROR(err);
    if (workers_start(&message->peer->crew, handle_detached, job, &err) != ALGAL_OK) {
        rpc_refuse(message, RPC_INTERNAL_ERROR, "%.*s", STR_ARG(err.message));
        return false;
    }
    message->arena = (algal_arena){};
    return true;
}

void rpc_notify(rpc *peer, const char *method, const algal_json *params)
{
    SCOPED_ARENA(scratch);
    rpc_write(peer, JSON_OBJECT(&scratch, MEMBER("method", method), MEMBER("params", params)));
}

static void answer(const rpc_message *request, algal_str key, const algal_json *value)
{
    SCOPED_ARENA(scratch);
    if (request->id)
        rpc_write(request->peer, JSON_OBJECT(&scratch, MEMBER("id", request->id), MEMBER_AT(key, value)));
}

void rpc_reply(const rpc_message *request, const algal_json *result)
{
    answer(request, STR("result"), result ? result : json_empty_object());
}

void rpc_refuse_with(const rpc_message *request, const algal_json *fault)
{
    answer(request, STR("error"), fault);
}

void rpc_refuse(const rpc_message *request, rpc_code code, const char *format, ...)
{
    SCOPED_ARENA(scratch);
    buffer message = {.arena = &scratch};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&message, format, arguments);
    va_end(arguments);
    rpc_refuse_with(request, rpc_fault(&scratch, code, buffer_str(&message), nullptr));
}

const algal_json *rpc_fault(algal_arena *arena, rpc_code code, algal_str message, const algal_json *data)
{
    str_list lines = {};
    for (algal_str line, rest = str_trim(message); str_split(&line, &rest, STR("\n"));)
        PUSH(arena, &lines, str_trim(line));
    return JSON_OBJECT(arena, MEMBER("code", (long)code),
                       MEMBER("message", str_join(arena, lines.items, lines.count, STR(" "))), MEMBER("data", data));
}
