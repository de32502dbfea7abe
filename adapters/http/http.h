/*
 * The HTTP client of every adapter, so that the rules hold everywhere: HTTPS unless the host is this machine, no
 * redirects, a cap on what is read, a deadline and cancellation. Any thread may call it; connections are kept and
 * reused. No error quotes a header, a body or the path of a URL, since those may hold a secret.
 */
#pragma once

#include "kernel/base/error.h"

typedef struct http_header {
    const char *name;
    algal_str value; /* a header whose value is absent is not sent */
} http_header;

typedef struct http_request {
    const char *method; /* by default POST with a body, and GET without */
    algal_str url;
    const http_header *headers;
    size_t header_count;
    algal_str body;   /* must live as long as the response is read */
    size_t max_bytes; /* of the response's body, once decompressed; more is BUDGET_EXHAUSTED */
    int64_t deadline; /* for the whole exchange, as in kernel/os/system.h; passing it is BUDGET_EXHAUSTED */
    const algal_cancel *cancel;
    /* A request is sent again when a kept connection turns out to be dead. This forbids that, for a write. */
    bool at_most_once;
} http_request;

/* Within the initialiser of a request: HTTP_HEADERS({"Accept", STR("text/plain")}, {"Authorization", token}). */
#define HTTP_HEADERS(...)                                                                                              \
    .headers = (const http_header[]){__VA_ARGS__},                                                                     \
    .header_count = sizeof((const http_header[]){__VA_ARGS__}) / sizeof(http_header)

/* Any status is a response. Only a failure to get one is an error: IO_FAILED, BUDGET_EXHAUSTED or CANCELLED. */
typedef struct http_response {
    unsigned status;
    algal_str body; /* filled by http_fetch and http_read_rest */
    bool sent;      /* also set after a failure: false means that the server cannot have seen the request */
    struct http_transfer *transfer;
} http_response;

/* Returns once the headers have come. The exchange is abandoned, if still open, when `arena` is freed. */
[[nodiscard]] algal_status http_open(http_response *out, algal_arena *arena, const http_request *request,
                                     algal_error *err);
/* Waits for more of the body. The piece is valid until the next call, and absent at the end. */
[[nodiscard]] algal_status http_read(algal_str *out, http_response *response, algal_error *err);
/* Waits for the first byte of the body that is not white space, and leaves it unread. It is 0 if there is none. */
[[nodiscard]] algal_status http_peek(char *out, http_response *response, algal_error *err);
/* Reads what is left into `response->body`, within a cap that may be lower than the request's. */
[[nodiscard]] algal_status http_read_rest(http_response *response, size_t max_bytes, algal_error *err);
/* For a reader that has all it wants: gives the body a moment to end, so that the connection can be kept. */
void http_finish(http_response *response);

/* http_open, then the whole body. */
[[nodiscard]] algal_status http_fetch(http_response *out, algal_arena *arena, const http_request *request,
                                      algal_error *err);

/* The first header of that name, in any case, or the absent view. */
algal_str http_response_header(const http_response *response, const char *name);
/* The wait that `retry-after-ms` or `Retry-After` asks for, in milliseconds, or -1. */
int64_t http_retry_after_ms(const http_response *response);
