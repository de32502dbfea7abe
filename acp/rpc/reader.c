#include "acp/rpc/internal.h"
#include "kernel/base/text.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

constexpr size_t READ_BYTES = 65'536;
/* How far into a frame that cannot be parsed we look for its id. */
constexpr size_t ENVELOPE_BYTES = 128;

thread_local const rpc *rpc_being_read;

/* ---- Frames that are not what they should be ---- */

/* The UTF-16 unit of the `\uXXXX` that `text` starts with, or 0. */
static unsigned long escaped_unit(algal_str text)
{
    if (text.len < 6 || !str_starts_with(text, STR("\\u")))
        return 0;
    char digits[5] = {};
    memcpy(digits, text.ptr + 2, 4);
    return strtoul(digits, nullptr, 16);
}

/* JavaScript peers send half of a surrogate pair when they cut a string, and others send bytes that are not UTF-8. */
static algal_str mend_text(algal_arena *arena, algal_str line)
{
    buffer mended = {.arena = arena};
    for (algal_str rest = text_repair(arena, line); rest.len > 0;) {
        unsigned long half = escaped_unit(rest) & 0xFC00;
        bool paired = half == 0xD800 && (escaped_unit(str_drop(rest, 6)) & 0xFC00) == 0xDC00;
        bool lone = !paired && (half == 0xD800 || half == 0xDC00);
        size_t len = paired ? 12 : lone ? 6 : rest.ptr[0] == '\\' ? 2 : 1;
        buffer_add(&mended, lone ? STR("\\ufffd") : str_take(rest, len));
        rest = str_drop(rest, len);
    }
    return buffer_str(&mended);
}

static const algal_json *find_id(algal_arena *arena, algal_str envelope)
{
    size_t at = str_find(envelope, STR("\"id\":"));
    if (at == STR_NOT_FOUND)
        return nullptr;
    algal_str rest = str_drop(envelope, at + strlen("\"id\":"));
    algal_str spelling;
    const algal_json *id;
    SCOPED_ERROR(ignored);
    str_split(&spelling, &rest, STR(","));
    return algal_json_parse(&id, arena, spelling, &ignored) == ALGAL_OK ? id : nullptr;
}

/* Someone may be waiting on a frame that we cannot read, so it is failed by its id where that can be made out. */
static void reject(rpc_message *message, algal_str line, rpc_code code, algal_str reason)
{
    algal_arena *arena = &message->arena;
    algal_str envelope = str_take(line, ENVELOPE_BYTES);
    const algal_json *id = find_id(arena, envelope);
    const algal_json *fault = rpc_fault(arena, code, reason, nullptr);
    if (id && !str_contains(envelope, STR("\"method\"")) && str_contains(envelope, STR("\"result\""))) {
        rpc_deliver(message->peer, JSON_OBJECT(arena, MEMBER("id", id), MEMBER("error", fault)), arena);
        return;
    }
    message->id = id && code != RPC_PARSE_ERROR ? id : JSON_NULL;
    if (message->id != JSON_NULL || !message->peer->options.skip_noise)
        rpc_refuse_with(message, fault);
}

static void reject_oversized(rpc *peer, algal_str line)
{
    rpc_message message = {.peer = peer};
    reject(&message, line, RPC_INVALID_REQUEST, STR("the message is over the limit of 32 MiB"));
    algal_arena_free(&message.arena);
}

/* ---- Frames ---- */

static void dispatch(rpc_message *message, const algal_json *frame)
{
    const rpc_options *options = &message->peer->options;
    const algal_json *id = JSON_GET(frame, "id");
    const algal_json *method = JSON_GET(frame, "method");
    const algal_json *params = JSON_GET(frame, "params");
    bool usable_id = json_is(id, ALGAL_JSON_STRING) || json_is(id, ALGAL_JSON_NUMBER) || json_is(id, ALGAL_JSON_NULL);

    if (!method && id && (JSON_GET(frame, "result") || JSON_GET(frame, "error"))) {
        rpc_deliver(message->peer, frame, &message->arena);
    } else if (json_is(method, ALGAL_JSON_STRING) && (usable_id || !id)) {
        message->method = method->string;
        message->id = id;
        message->params = params && params->kind != ALGAL_JSON_NULL ? params : json_empty_object();
        options->receive(options->context, message);
    } else if (!options->skip_noise) {
        message->id = usable_id ? id : JSON_NULL;
        rpc_refuse(message, RPC_INVALID_REQUEST, "the message is not a JSON-RPC request");
    }
}

static void receive_line(rpc *peer, algal_str line)
{
    if (line.len > RPC_MAX_FRAME_BYTES) {
        reject_oversized(peer, line);
        return;
    }
    str_strip_prefix(&line, STR("\xEF\xBB\xBF"));
    if (str_trim(line).len == 0)
        return;

    rpc_message message = {.peer = peer};
    algal_arena *arena = &message.arena;
    const algal_json *frame;
    SCOPED_ERROR(err);
    algal_status status = algal_json_parse(&frame, arena, line, &err);
    if (status == ALGAL_PARSE_FAILED)
        status = algal_json_parse(&frame, arena, mend_text(arena, line), &err);
    if (status == ALGAL_OK)
        dispatch(&message, frame);
    else
        reject(&message, line, status == ALGAL_PARSE_FAILED ? RPC_PARSE_ERROR : RPC_INVALID_REQUEST,
               algal_error_describe(arena, &err));
    algal_arena_free(arena);
}

/* ---- Lines ---- */

/* The start of a line whose end has not arrived. */
typedef struct partial_line {
    algal_arena arena;
    buffer text;
    bool skipping; /* it went over the limit, and has been answered */
} partial_line;

static void reset_line(partial_line *line, bool skipping)
{
    algal_arena_free(&line->arena);
    line->text = (buffer){.arena = &line->arena};
    line->skipping = skipping;
}

static void receive_bytes(rpc *peer, partial_line *line, algal_str bytes)
{
    for (const char *end; (end = memchr(bytes.ptr, '\n', bytes.len));) {
        algal_str piece = str_take(bytes, (size_t)(end - bytes.ptr));
        bytes = str_drop(bytes, piece.len + 1);
        if (line->text.len > 0) {
            buffer_add(&line->text, piece);
            piece = buffer_str(&line->text);
        }
        if (!line->skipping)
            receive_line(peer, piece);
        reset_line(line, false);
    }
    if (bytes.len > 0 && !line->skipping)
        buffer_add(&line->text, bytes);
    if (line->text.len > RPC_MAX_FRAME_BYTES) {
        reject_oversized(peer, buffer_str(&line->text));
        reset_line(line, true);
    }
}

/* Gives the absent view when there will be no more. */
static algal_str read_some(const rpc *peer, char space[static READ_BYTES], const algal_cancel *cancel)
{
    struct pollfd watched[] = {
        {peer->options.input, POLLIN, 0},
        {algal_cancel_fd(peer->ended), POLLIN, 0},
        {algal_cancel_fd(cancel), POLLIN, 0},
    };
    while (!algal_cancel_requested(cancel) && !algal_cancel_requested(peer->ended)) {
        if (poll(watched, COUNT_OF(watched), -1) < 0 || !watched[0].revents)
            continue;
        ssize_t len = read(peer->options.input, space, READ_BYTES);
        if (len > 0)
            return (algal_str){space, (size_t)len};
        if (len == 0 || (errno != EINTR && errno != EAGAIN))
            break;
    }
    return (algal_str){};
}

void rpc_serve(rpc *peer, const algal_cancel *cancel)
{
    rpc_being_read = peer;
    char space[READ_BYTES];
    partial_line line = {};
    reset_line(&line, false);
    for (algal_str bytes; (bytes = read_some(peer, space, cancel)).ptr;)
        receive_bytes(peer, &line, bytes);
    receive_bytes(peer, &line, STR("\n"));
    rpc_being_read = nullptr;
    rpc_end(peer);
}

static void serve(void *peer)
{
    rpc_serve(peer, nullptr);
}

algal_status rpc_serve_in_background(rpc *peer, algal_error *err)
{
    return workers_start(&peer->crew, serve, peer, err);
}
