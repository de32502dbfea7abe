#include "adapters/http/http.h"

#include "adapters/dynamic.h"
#include "adapters/http/url.h"
#include "kernel/base/buffer.h"
#include "kernel/os/system.h"

#include <stdlib.h>
#include <strings.h>

/* The checking macros expand to statements, which cannot follow `curl.`. */
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

constexpr long CONNECT_TIMEOUT_MS = 15'000;
constexpr int64_t FINISH_GRACE_MS = 50;
constexpr size_t MAX_HEADER_BYTES = 262'144;
constexpr size_t MAX_IDLE_LANES = 64;
constexpr double MAX_WAIT_MS = 1e12;

// clang-format off
#define CURL_FUNCTIONS(X)                                                                                              \
    X(curl_global_init) X(curl_getdate) X(curl_slist_append) X(curl_slist_free_all)                                    \
    X(curl_easy_init) X(curl_easy_setopt) X(curl_easy_getinfo) X(curl_easy_reset) X(curl_easy_cleanup)                 \
    X(curl_easy_strerror) X(curl_multi_init) X(curl_multi_add_handle) X(curl_multi_remove_handle)                      \
    X(curl_multi_perform) X(curl_multi_poll) X(curl_multi_info_read) X(curl_multi_cleanup)
// clang-format on

static void start_curl(void);
DYNAMIC_LIBRARY(curl, CURL_FUNCTIONS, .file = "libcurl.so.4", .package = "libcurl4", .start = start_curl);

static void start_curl(void)
{
    curl.curl_global_init(CURL_GLOBAL_DEFAULT);
}

/* libcurl cannot share connections between threads, so each exchange borrows a set of them that no other is using. */
typedef struct lane {
    CURLM *connections;
    CURL *easy;
} lane;

static struct {
    pthread_mutex_t lock;
    lane lanes[MAX_IDLE_LANES];
    size_t count;
} idle = {.lock = PTHREAD_MUTEX_INITIALIZER};

typedef struct http_transfer {
    algal_arena *arena;
    http_request request;
    algal_str origin;
    lane lane; /* zeroed once the exchange has ended */
    struct curl_slist *request_headers;
    buffer headers;
    buffer unread;
    size_t received;
    long status; /* 0 until the last header has come */
    CURLcode result;
    bool sent;
} http_transfer;

static lane borrow_lane(void)
{
    SCOPED_LOCK(&idle.lock);
    return idle.count ? idle.lanes[--idle.count] : (lane){curl.curl_multi_init(), curl.curl_easy_init()};
}

static void return_lane(lane used)
{
    SCOPED_LOCK(&idle.lock);
    if (idle.count < MAX_IDLE_LANES) {
        idle.lanes[idle.count++] = used;
        return;
    }
    curl.curl_easy_cleanup(used.easy);
    curl.curl_multi_cleanup(used.connections);
}

static void end_transfer(void *resource)
{
    http_transfer *transfer = resource;
    if (!transfer->lane.easy)
        return;
    curl.curl_multi_remove_handle(transfer->lane.connections, transfer->lane.easy);
    curl.curl_easy_reset(transfer->lane.easy);
    curl.curl_slist_free_all(transfer->request_headers);
    return_lane(transfer->lane);
    transfer->lane = (lane){};
}

static int on_connected(void *context, char *, char *, int, int)
{
    ((http_transfer *)context)->sent = true;
    return CURL_PREREQFUNC_OK;
}

static size_t on_header(const char *bytes, size_t, size_t len, void *context)
{
    http_transfer *transfer = context;
    algal_str line = {bytes, len};
    if (str_trim(line).len) {
        buffer_add(&transfer->headers, line);
        return transfer->headers.len <= MAX_HEADER_BYTES ? len : 0;
    }
    long status = 0;
    curl.curl_easy_getinfo(transfer->lane.easy, CURLINFO_RESPONSE_CODE, &status);
    if (status >= 200)
        transfer->status = status;
    else
        transfer->headers.len = 0;
    return len;
}

static size_t on_body(const char *bytes, size_t, size_t len, void *context)
{
    http_transfer *transfer = context;
    transfer->received += len;
    if (transfer->received > transfer->request.max_bytes)
        return 0;
    buffer_add(&transfer->unread, (algal_str){bytes, len});
    return len;
}

static algal_status add_headers(http_transfer *transfer, algal_error *err)
{
    /* Without this, libcurl holds a large body back for a second on servers that do not answer `100 Continue`. */
    transfer->request_headers = curl.curl_slist_append(nullptr, "Expect:");
    for (size_t i = 0; i < transfer->request.header_count; i++) {
        http_header header = transfer->request.headers[i];
        if (!header.value.ptr)
            continue;
        algal_str line = STR_JOIN(transfer->arena, str_of(header.name), STR(": "), header.value);
        if (strcspn(line.ptr, "\r\n") != line.len)
            return FAIL(err, ALGAL_PARSE_FAILED, "an HTTP header cannot hold a line break or NUL");
        transfer->request_headers = curl.curl_slist_append(transfer->request_headers, line.ptr);
    }
    return ALGAL_OK;
}

static void configure(http_transfer *transfer)
{
#define SET(option, value) curl.curl_easy_setopt(transfer->lane.easy, CURLOPT_##option, value)
    const http_request *request = &transfer->request;
    SET(URL, str_cstr(transfer->arena, request->url));
    SET(CUSTOMREQUEST, request->method);
    SET(HTTPHEADER, transfer->request_headers);
    SET(USERAGENT, "algal/" ALGAL_VERSION);
    SET(ACCEPT_ENCODING, "");
    if (request->body.ptr) {
        SET(POSTFIELDSIZE_LARGE, (curl_off_t)request->body.len);
        SET(POSTFIELDS, request->body.ptr);
    }
    SET(PREREQFUNCTION, on_connected);
    SET(PREREQDATA, transfer);
    SET(HEADERFUNCTION, on_header);
    SET(HEADERDATA, transfer);
    SET(WRITEFUNCTION, on_body);
    SET(WRITEDATA, transfer);
    SET(SUPPRESS_CONNECT_HEADERS, 1L);
    SET(FRESH_CONNECT, (long)request->at_most_once);
    SET(FORBID_REUSE, (long)request->at_most_once);
    SET(CONNECTTIMEOUT_MS, CONNECT_TIMEOUT_MS);
    SET(TCP_KEEPALIVE, 1L);
    SET(NOSIGNAL, 1L);
    /* A cancel must not wait for a name lookup. */
    SET(QUICK_EXIT, 1L);
    /* What is meant for this machine may be in clear text, so it must not leave through a proxy. */
    if (url_is_loopback(request->url))
        SET(PROXY, "");
    const char *authorities = getenv("SSL_CERT_FILE");
    if (authorities && *authorities)
        SET(CAINFO, authorities);
#undef SET
}

static algal_status fail_too_large(size_t max_bytes, algal_error *err)
{
    return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "response exceeds %zu bytes", max_bytes);
}

static const char *cause_of(CURLcode result)
{
    switch (result) {
    case CURLE_COULDNT_CONNECT:
        return "nothing accepts connections there; is the server running?";
    case CURLE_COULDNT_RESOLVE_HOST:
        return "the name was not found; check the URL and the network";
    case CURLE_PEER_FAILED_VERIFICATION:
        return "its certificate is not trusted or is for another name; SSL_CERT_FILE can name a private authority";
    case CURLE_SSL_CONNECT_ERROR:
        return "the TLS handshake failed; does the server speak HTTPS?";
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
    case CURLE_RECV_ERROR:
        return "the connection closed before the response was whole";
    default:
        return curl.curl_easy_strerror(result);
    }
}

static algal_status check_result(const http_transfer *transfer, algal_error *err)
{
    if (transfer->received > transfer->request.max_bytes)
        return fail_too_large(transfer->request.max_bytes, err);
    if (transfer->result == CURLE_OK)
        return ALGAL_OK;
    algal_error_set(err, ALGAL_IO_FAILED, transfer->sent ? "the connection failed" : "cannot connect");
    error_hint(err, "%s: %s", transfer->origin.ptr, cause_of(transfer->result));
    return ALGAL_IO_FAILED;
}

typedef bool progress_test(const http_transfer *transfer);

/* Drives the exchange until `reached` holds or it ends. */
static algal_status advance(http_transfer *transfer, progress_test *reached, algal_error *err)
{
    const http_request *request = &transfer->request;
    struct curl_waitfd cancel = {.fd = algal_cancel_fd(request->cancel), .events = CURL_WAIT_POLLIN};
    while (transfer->lane.easy && !reached(transfer)) {
        if (algal_cancel_requested(request->cancel))
            return FAIL(err, ALGAL_CANCELLED, "cancelled");
        int left = os_poll_timeout(request->deadline);
        if (left == 0) {
            algal_error_set(err, ALGAL_BUDGET_EXHAUSTED, "the request timed out");
            error_hint(err, "%s did not finish its answer in time", transfer->origin.ptr);
            return ALGAL_BUDGET_EXHAUSTED;
        }
        /* This returns at once when libcurl has work to do, as it has for a new request. */
        CURLM *connections = transfer->lane.connections;
        int count;
        if (curl.curl_multi_poll(connections, &cancel, cancel.fd >= 0, left < 0 ? INT_MAX : left, nullptr) ||
            curl.curl_multi_perform(connections, &count))
            return FAIL(err, ALGAL_IO_FAILED, "libcurl failed");
        const CURLMsg *done = curl.curl_multi_info_read(connections, &count);
        if (done) {
            transfer->result = done->data.result;
            end_transfer(transfer);
        }
    }
    return reached(transfer) ? ALGAL_OK : check_result(transfer, err);
}

static bool has_status(const http_transfer *transfer)
{
    return transfer->status != 0;
}

static bool has_unread(const http_transfer *transfer)
{
    return transfer->unread.len != 0;
}

static bool has_text(const http_transfer *transfer)
{
    return str_trim((algal_str){transfer->unread.ptr, transfer->unread.len}).len != 0;
}

static bool never(const http_transfer *)
{
    return false;
}

algal_status http_open(http_response *out, algal_arena *arena, const http_request *request, algal_error *err)
{
    *out = (http_response){};
    TRY(url_check(request->url, err));
    TRY(dynamic_load(&curl_library, err));

    http_transfer *transfer = NEW(arena, http_transfer);
    *transfer = (http_transfer){.arena = arena,
                                .request = *request,
                                .origin = str_copy(arena, url_origin(request->url)),
                                .lane = borrow_lane(),
                                .headers = {.arena = arena},
                                .unread = {.arena = arena}};
    arena_defer(arena, end_transfer, transfer);
    if (!transfer->lane.easy || !transfer->lane.connections)
        return FAIL(err, ALGAL_IO_FAILED, "libcurl could not start");
    TRY(add_headers(transfer, err));
    configure(transfer);
    curl.curl_multi_add_handle(transfer->lane.connections, transfer->lane.easy);

    algal_status status = advance(transfer, has_status, err);
    *out = (http_response){.status = (unsigned)transfer->status, .sent = transfer->sent, .transfer = transfer};
    return status;
}

algal_status http_read(algal_str *out, http_response *response, algal_error *err)
{
    buffer *unread = &response->transfer->unread;
    TRY(advance(response->transfer, has_unread, err));
    *out = unread->len ? buffer_str(unread) : (algal_str){};
    unread->len = 0;
    return ALGAL_OK;
}

algal_status http_peek(char *out, http_response *response, algal_error *err)
{
    buffer *unread = &response->transfer->unread;
    do {
        TRY(advance(response->transfer, has_unread, err));
        if (!has_text(response->transfer))
            unread->len = 0;
    } while (!unread->len && response->transfer->lane.easy);
    *out = unread->len ? str_trim(buffer_str(unread)).ptr[0] : '\0';
    return ALGAL_OK;
}

algal_status http_read_rest(http_response *response, size_t max_bytes, algal_error *err)
{
    http_transfer *transfer = response->transfer;
    if (max_bytes < transfer->request.max_bytes)
        transfer->request.max_bytes = max_bytes;
    TRY(advance(transfer, never, err));
    response->body = buffer_str(&transfer->unread);
    return ALGAL_OK;
}

void http_finish(http_response *response)
{
    SCOPED_ERROR(ignored);
    response->transfer->request.deadline = os_deadline_in(FINISH_GRACE_MS);
    (void)advance(response->transfer, never, &ignored);
    end_transfer(response->transfer);
}

algal_status http_fetch(http_response *out, algal_arena *arena, const http_request *request, algal_error *err)
{
    TRY(http_open(out, arena, request, err));
    return http_read_rest(out, request->max_bytes, err);
}

algal_str http_response_header(const http_response *response, const char *name)
{
    size_t len = strlen(name);
    algal_str rest = buffer_str(&response->transfer->headers);
    for (algal_str line; str_split(&line, &rest, STR("\n"));)
        if (line.len > len && line.ptr[len] == ':' && strncasecmp(line.ptr, name, len) == 0)
            return str_copy(response->transfer->arena, str_trim(str_drop(line, len + 1)));
    return (algal_str){};
}

static bool read_wait(int64_t *out, algal_str text, double unit_ms)
{
    if (!text.len || strspn(text.ptr, "0123456789.") != text.len)
        return false;
    double ms = strtod(text.ptr, nullptr) * unit_ms;
    *out = (int64_t)(ms < MAX_WAIT_MS ? ms : MAX_WAIT_MS);
    return true;
}

int64_t http_retry_after_ms(const http_response *response)
{
    int64_t wait;
    algal_str after = http_response_header(response, "retry-after");
    if (read_wait(&wait, http_response_header(response, "retry-after-ms"), 1) || read_wait(&wait, after, 1000))
        return wait;
    time_t date = after.len ? curl.curl_getdate(after.ptr, nullptr) : -1;
    if (date < 0)
        return -1;
    wait = date * 1000 - os_wall_ms();
    return wait > 0 ? wait : 0;
}
