#include "adapters/http/sse.h"
#include "adapters/models/chat.h"
#include "adapters/models/thinking.h"
#include "kernel/run/run.h"

constexpr size_t MAX_TOOL_CALLS = 128;

typedef struct reply_reader {
    chat_reply *reply;
    service_call *exchange;
    bool show;
    thinking_splitter splitter;
    size_t kept; /* bytes that the model has produced, without the stream's framing */
} reply_reader;

static void notify(const reply_reader *reader, algal_event_kind kind, algal_str text)
{
    if (reader->show && text.len)
        call_notify(reader->exchange->call, (algal_event){kind, .text = text});
}

static void show_content(reply_reader *reader, bool whole)
{
    thinking_pieces pieces = thinking_split(&reader->splitter, buffer_str(&reader->reply->content), whole);
    reader->reply->reasoned |= pieces.thought.len != 0;
    notify(reader, ALGAL_EVENT_THOUGHT, pieces.thought);
    notify(reader, ALGAL_EVENT_TEXT, pieces.answer);
}

static algal_str counted(reply_reader *reader, algal_str text)
{
    reader->kept += text.len;
    return text;
}

/* An event's values are released with it. */
static const algal_json *keep(reply_reader *reader, const algal_json *value)
{
    reader->kept += value->size;
    return json_copy(reader->exchange->arena, value);
}

/* Pieces of one call share an index. Some servers give every call index 0, or none, and then only the id differs. */
static reply_call *call_for(reply_reader *reader, const algal_json *piece, bool is_whole)
{
    uint64_t index = 0;
    algal_str id = json_str(JSON_GET(piece, "id"));
    bool indexed = json_to_count(&index, JSON_GET(piece, "index"));
    chat_reply *reply = reader->reply;
    for (size_t i = reply->calls.count; !is_whole && i-- > 0;) {
        reply_call *call = &reply->calls.items[i];
        if ((!indexed || call->index == index) && (!id.len || !call->id.len || str_equal(id, call->id)))
            return call;
    }
    algal_arena *arena = reader->exchange->arena;
    PUSH(arena, &reply->calls, (reply_call){index, .arguments.arena = arena});
    return &reply->calls.items[reply->calls.count - 1];
}

static void take_call(reply_reader *reader, const algal_json *piece, bool is_whole)
{
    algal_arena *arena = reader->exchange->arena;
    reply_call *call = call_for(reader, piece, is_whole);
    const algal_json *function = JSON_GET(piece, "function");
    const algal_json *arguments = JSON_GET(function, "arguments");
    if (!call->id.len)
        call->id = str_copy(arena, counted(reader, json_str(JSON_GET(piece, "id"))));
    if (!call->name.len)
        call->name = str_copy(arena, counted(reader, json_str(JSON_GET(function, "name"))));
    if (json_is(arguments, ALGAL_JSON_STRING) || json_is(arguments, ALGAL_JSON_OBJECT))
        buffer_add(&call->arguments, counted(reader, json_show(arena, arguments)));
    if (json_count(JSON_GET(piece, "extra_content")))
        call->extra = keep(reader, JSON_GET(piece, "extra_content"));
}

/* A whole message and a piece of a streamed one have the same members. */
static algal_status take_message(reply_reader *reader, const algal_json *message, bool is_whole, algal_error *err)
{
    chat_reply *reply = reader->reply;
    algal_str thought = json_str(JSON_GET(message, "reasoning_content"));
    buffer_add(&reply->reasoning_content, thought);
    if (!thought.len)
        thought = json_str(JSON_GET(message, "reasoning"));
    reply->reasoned |= thought.len != 0;
    notify(reader, ALGAL_EVENT_THOUGHT, counted(reader, thought));
    EACH_ITEM (detail, JSON_GET(message, "reasoning_details"))
        PUSH(reader->exchange->arena, &reply->reasoning_details, keep(reader, *detail));

    const algal_json *content = JSON_GET(message, "content");
    buffer_add(&reply->content, counted(reader, json_str(content)));
    EACH_ITEM (part, content)
        if (json_is_str(JSON_GET(*part, "type"), STR("text")))
            buffer_add(&reply->content, counted(reader, json_str(JSON_GET(*part, "text"))));
    reply->refused |= json_str(JSON_GET(message, "refusal")).len != 0;

    EACH_ITEM (piece, JSON_GET(message, "tool_calls")) {
        take_call(reader, *piece, is_whole);
        if (reply->calls.count > MAX_TOOL_CALLS)
            return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "the model made more than %zu tool calls at once", MAX_TOOL_CALLS);
    }
    return ALGAL_OK;
}

static algal_status take_chunk(reply_reader *reader, const algal_json *chunk, bool is_whole, algal_error *err)
{
    chat_reply *reply = reader->reply;
    const algal_json *choices = JSON_GET(chunk, "choices");
    const algal_json *choice = json_item(choices, 0);
    const algal_json *error = service_error_in(chunk) ? service_error_in(chunk) : service_error_in(choice);
    if (error)
        return service_fail_with(reader->exchange, error, err);
    if (json_count(choices) > 1 || (is_whole && !JSON_GET(choice, "message")))
        return FAIL(err, ALGAL_EFFECT_UNPARSEABLE, "provider reply does not hold exactly one choice");

    const algal_json *usage = JSON_GET(chunk, "usage");
    if (!reply->model && json_str(JSON_GET(chunk, "model")).len)
        reply->model = keep(reader, JSON_GET(chunk, "model"));
    if (json_is(JSON_GET(usage, "prompt_tokens"), ALGAL_JSON_NUMBER))
        reply->tokens_in = keep(reader, JSON_GET(usage, "prompt_tokens"));
    if (json_is(JSON_GET(usage, "completion_tokens"), ALGAL_JSON_NUMBER))
        reply->tokens_out = keep(reader, JSON_GET(usage, "completion_tokens"));
    if (!reply->finish_reason.len)
        reply->finish_reason = str_copy(reader->exchange->arena, json_str(JSON_GET(choice, "finish_reason")));
    return take_message(reader, is_whole ? JSON_GET(choice, "message") : JSON_GET(choice, "delta"), is_whole, err);
}

static algal_status take_event(reply_reader *reader, sse_event event, algal_error *err)
{
    SCOPED_ARENA(scratch);
    const algal_json *chunk;
    bool parsed = json_parse_in_place(&chunk, &scratch, event.data, JSON_MAX_VALUES, err) == ALGAL_OK;
    if (str_is(event.type, "error")) {
        const algal_json *error = parsed ? chunk : JSON(&scratch, event.data);
        return service_fail_with(reader->exchange, service_error_in(error) ? service_error_in(error) : error, err);
    }
    if (!parsed)
        return FAIL(err, ALGAL_EFFECT_UNPARSEABLE, "provider stream holds an event that is not JSON");
    TRY(take_chunk(reader, chunk, false, err));

    size_t limit = reader->exchange->target->max_response_bytes;
    if (reader->kept > limit)
        return service_transport(reader->exchange,
                                 FAIL(err, ALGAL_BUDGET_EXHAUSTED, "response exceeds %zu bytes", limit), err);
    show_content(reader, false);
    return ALGAL_OK;
}

static algal_status read_stream(reply_reader *reader, algal_error *err)
{
    service_call *exchange = reader->exchange;
    sse_reader events = sse_start(exchange->arena, exchange->target->max_response_bytes);
    for (;;) {
        SCOPED_ERROR(broken);
        sse_event event;
        algal_status status = sse_read(&event, &events, &exchange->response, &broken);
        /* After the reason for finishing, only the token counts can be lost. */
        if (status == ALGAL_IO_FAILED && reader->reply->finish_reason.len)
            return ALGAL_OK;
        if (status != ALGAL_OK)
            return service_transport(exchange, error_move(err, &broken), err);
        if (!event.data.ptr || str_is(str_trim(event.data), "[DONE]"))
            break;
        if (event.data.len)
            TRY(take_event(reader, event, err));
    }
    http_finish(&exchange->response);
    if (reader->reply->finish_reason.len)
        return ALGAL_OK;
    exchange->completion = ALGAL_UNKNOWN;
    return FAIL_HINT(err, ALGAL_EFFECT_FAILED, "the server or the network dropped it; run again",
                     "the stream was cut before the answer ended");
}

algal_status chat_reply_read(chat_reply *out, service_call *exchange, bool show, algal_error *err)
{
    *out = (chat_reply){.content.arena = exchange->arena, .reasoning_content.arena = exchange->arena};
    reply_reader reader = {out, exchange, .show = show};
    char first;
    TRY(service_transport(exchange, http_peek(&first, &exchange->response, err), err));
    algal_str type = http_response_header(&exchange->response, "content-type");
    if (first == ':' || first == 'd' || (first != '{' && str_starts_with(type, STR("text/event-stream")))) {
        TRY(read_stream(&reader, err));
    } else {
        const algal_json *reply;
        TRY(service_read_json(&reply, exchange, err));
        TRY(take_chunk(&reader, reply, true, err));
    }
    show_content(&reader, true);
    return ALGAL_OK;
}
