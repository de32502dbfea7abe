#include "adapters/http/sse.h"

#include "tests/unit/test.h"

/* The events of `stream` when it arrives in two parts, each as `type/id/data|`. */
static const char *events_of(algal_arena *arena, algal_str stream, size_t split)
{
    SCOPED_ERROR(err);
    buffer seen = {.arena = arena};
    sse_reader reader = sse_start(arena, 64);
    const algal_str parts[] = {str_take(stream, split), str_drop(stream, split)};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        reader.input = parts[i];
        sse_event event;
        while (sse_next(&event, &reader, &err) == ALGAL_OK && event.data.ptr)
            buffer_printf(&seen, "%s/%s/%s|", event.type.ptr, event.id.ptr, event.data.ptr);
        if (err.code)
            return algal_status_name(err.code);
    }
    return buffer_str(&seen).ptr;
}

TEST(events_are_the_same_wherever_the_stream_is_split)
{
    SCOPED_ARENA(arena);
    algal_str stream = STR("\xEF\xBB\xBF"
                           "data: é\r\n\r\n: comment\n\nevent: lost\n\nid: 7\rdata:a\rdata\rdata:  b\r\r"
                           "event: ping\nretry: 1\ndata: c\n\nerror: {}\n\ndata: unfinished\n");
    for (size_t split = 0; split <= stream.len; split++)
        ck_assert_str_eq(events_of(&arena, stream, split), "//é|/7/a\n\n b|ping/7/c|error/7/{}|");
}

TEST(an_event_over_the_cap_is_refused_even_in_short_lines)
{
    SCOPED_ARENA(arena);
    buffer stream = {.arena = &arena};
    for (int i = 0; i < 20; i++)
        buffer_add_cstr(&stream, "data: abc\n");
    ck_assert_str_eq(events_of(&arena, buffer_str(&stream), 0), "BUDGET_EXHAUSTED");
}
