#include "adapters/mcp/http.h"

#include "adapters/http/sse.h"
#include "adapters/http/url.h"

constexpr size_t MAX_RESPONSE_BYTES = 4 * RPC_MAX_FRAME_BYTES;
/* For what is sent out of courtesy: a cancel must not wait on a server that is far away or stuck. */
constexpr int64_t COURTESY_MS = 30;
constexpr int64_t FAREWELL_MS = 250;

typedef struct http_link {
    algal_arena *arena;
    const mcp_config *config;
    algal_str session_id;
    algal_str version;
    unsigned long next_id;
} http_link;

/* The stateless era repeats a request's method and name in headers, for proxies to route by. */
static algal_str header_safe(algal_str text)
{
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] <= ' ' || text.ptr[i] > '~')
            return (algal_str){};
    }
    return text;
}

/* `body` is a JSON-RPC message without its `jsonrpc` member; nullptr ends the session. */
static algal_status send_message(http_response *out, algal_arena *arena, const http_link *link, const algal_json *body,
                                 const algal_cancel *cancel, int64_t deadline, algal_error *err)
{
    const http_header fixed[] = {
        {"Accept", STR("application/json, text/event-stream")},
        {"Content-Type", body ? STR("application/json") : (algal_str){}},
        {"Mcp-Session-Id", link->session_id},
        {"MCP-Protocol-Version", link->version},
        {"Mcp-Method", json_str(JSON_GET(body, "method"))},
        {"Mcp-Name", header_safe(json_str(JSON_GET(JSON_GET(body, "params"), "name")))},
    };
    LIST(http_header) headers = {};
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        PUSH(arena, &headers, fixed[i]);
    EACH (setting, link->config->settings)
        PUSH(arena, &headers, (http_header){setting->name, str_of(setting->value)});

    http_request request = {
        .method = body ? "POST" : "DELETE",
        .url = link->config->url,
        .headers = headers.items,
        .header_count = headers.count,
        .body = body ? algal_json_text(arena, JSON_WITH(arena, body, MEMBER("jsonrpc", "2.0"))) : (algal_str){},
        .max_bytes = MAX_RESPONSE_BYTES,
        .deadline = deadline,
        .cancel = cancel,
        .at_most_once = json_is_str(JSON_GET(body, "method"), STR("tools/call")),
    };
    return http_open(out, arena, &request, err);
}

static void send_and_forget(const http_link *link, const algal_json *body, const algal_cancel *cancel, int64_t deadline)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(ignored);
    http_response response;
    if (send_message(&response, &arena, link, body, cancel, deadline, &ignored) == ALGAL_OK)
        http_finish(&response);
}

static void answer_server(const http_link *link, algal_arena *arena, const algal_json *frame,
                          const mcp_exchange *message)
{
    bool ping = json_is_str(JSON_GET(frame, "method"), STR("ping"));
    const algal_json *refusal = rpc_fault(arena, RPC_METHOD_NOT_FOUND, STR("this client only calls tools"), nullptr);
    send_and_forget(link,
                    JSON_OBJECT(arena, MEMBER("id", JSON_GET(frame, "id")),
                                MEMBER_IF(ping, "result", json_empty_object()), MEMBER_IF(!ping, "error", refusal)),
                    message->cancel, message->deadline);
}

/* The server may send requests and notifications of its own ahead of the answer. */
static algal_status read_stream(const algal_json **out, algal_arena *arena, const http_link *link,
                                http_response *response, const mcp_exchange *message, algal_error *err)
{
    sse_reader events = sse_start(arena, RPC_MAX_FRAME_BYTES);
    while (true) {
        sse_event event;
        TRY(sse_read(&event, &events, response, err));
        if (!event.data.ptr)
            return FAIL(err, ALGAL_IO_FAILED, "the stream ended before the answer came");
        if (str_trim(event.data).len == 0)
            continue;
        SCOPED_ARENA(scratch);
        const algal_json *frame;
        TRY(algal_json_parse(&frame, &scratch, event.data, err));
        if (!JSON_GET(frame, "method")) {
            http_finish(response);
            arena_adopt(arena, &scratch);
            *out = frame;
            return ALGAL_OK;
        }
        if (JSON_GET(frame, "id"))
            answer_server(link, &scratch, frame, message);
    }
}

static algal_status refuse_status(unsigned status, algal_error *err)
{
    if (status == 401 || status == 403)
        return FAIL(err, ALGAL_IO_FAILED, "HTTP %u: it needs credentials; give them as a header in the editor", status);
    return FAIL(err, ALGAL_IO_FAILED, "it answered HTTP %u, and no MCP message", status);
}

static algal_status read_answer(rpc_response *out, algal_arena *arena, const http_link *link, http_response *response,
                                const mcp_exchange *message, algal_error *err)
{
    const algal_json *frame = nullptr;
    algal_str type = http_response_header(response, "Content-Type");
    if (str_starts_with(type, STR("text/event-stream"))) {
        TRY(read_stream(&frame, arena, link, response, message, err));
    } else if (str_starts_with(type, STR("application/json"))) {
        TRY(http_read_rest(response, RPC_MAX_FRAME_BYTES, err));
        TRY(algal_json_parse(&frame, arena, response->body, err));
    }
    bool answered = JSON_GET(frame, "result") || json_is(JSON_GET(frame, "error"), ALGAL_JSON_OBJECT);
    return answered ? rpc_read_answer(out, arena, frame, err) : refuse_status(response->status, err);
}

static algal_status post(rpc_response *out, algal_arena *arena, http_link *link, const algal_json *body,
                         mcp_exchange *message, algal_error *err)
{
    SCOPED_ARENA(transfer);
    http_response response = {};
    algal_status status = send_message(&response, &transfer, link, body, message->cancel, message->deadline, err);
    message->sent = response.sent;
    TRY(status);
    /* A session that has expired is 404, and a refusal of any kind has run nothing. */
    if (response.status == 401 || response.status == 403 || response.status == 404) {
        message->sent = false;
        return refuse_status(response.status, err);
    }
    if (!link->session_id.ptr)
        link->session_id = str_copy(link->arena, http_response_header(&response, "Mcp-Session-Id"));
    if (!message->notification)
        return read_answer(out, arena, link, &response, message, err);
    http_finish(&response);
    return response.status / 100 == 2 ? ALGAL_OK : refuse_status(response.status, err);
}

static algal_status exchange(rpc_response *out, void *context, algal_arena *arena, mcp_exchange *message,
                             algal_error *err)
{
    http_link *link = context;
    link->version = message->version;
    const algal_json *id = message->notification ? nullptr : JSON(arena, link->next_id++);
    const algal_json *body =
        JSON_OBJECT(arena, MEMBER("id", id), MEMBER("method", message->method), MEMBER("params", message->params));
    algal_status status = post(out, arena, link, body, message, err);
    if (status == ALGAL_CANCELLED && id && message->sent && message->version.ptr) {
        body = JSON_OBJECT(arena, MEMBER("method", "notifications/cancelled"),
                           MEMBER("params", mcp_cancellation(arena, id)));
        send_and_forget(link, body, nullptr, os_deadline_in(COURTESY_MS));
    }
    return status;
}

static void end_session(void *resource)
{
    const http_link *link = resource;
    if (link->session_id.ptr)
        send_and_forget(link, nullptr, nullptr, os_deadline_in(FAREWELL_MS));
}

algal_status mcp_connect_http(mcp_link *out, algal_arena *arena, const mcp_config *config, algal_error *err)
{
    TRY(url_check(config->url, err));
    http_link *link = NEW(arena, http_link);
    *link = (http_link){.arena = arena, .config = config};
    arena_defer(arena, end_session, link);
    *out = (mcp_link){exchange, link};
    return ALGAL_OK;
}
