/* Server-sent events, as model services and MCP servers stream them. Start with `sse_reader events = sse_start(...)`.
 */
#pragma once

#include "adapters/http/http.h"
#include "kernel/base/buffer.h"

/* Valid until the next event is asked for. */
typedef struct sse_event {
    algal_str data; /* its `data` lines, joined; absent when there is no event */
    algal_str type; /* empty unless named. The `error:` line that llama.cpp sends is data of the type `error` */
    algal_str id;   /* the last that the stream gave */
} sse_event;

typedef struct sse_reader {
    size_t max_event_bytes;
    algal_str input; /* bytes that have come and are not yet parsed */
    buffer line, data, type, id;
    bool after_cr, started, delivered;
} sse_reader;

sse_reader sse_start(algal_arena *arena, size_t max_event_bytes);

/* Waits for the next event. `out->data` is absent at the end of the body; an event that was cut short is dropped. */
[[nodiscard]] algal_status sse_read(sse_event *out, sse_reader *reader, http_response *response, algal_error *err);
/* The same from `reader->input` alone, which may be split anywhere: no event means that it is used up. */
[[nodiscard]] algal_status sse_next(sse_event *out, sse_reader *reader, algal_error *err);
