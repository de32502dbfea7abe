#include "acp/assistant/conversation.h"

#include "tests/unit/test.h"

#include <stdlib.h>

typedef struct counted {
    json_items messages;
    size_t reads;
} counted;

static algal_status get(const algal_json **out, void *context, algal_arena *, size_t index, algal_error *)
{
    counted *log = context;
    log->reads++;
    *out = log->messages.items[index];
    return ALGAL_OK;
}

static void add(counted *log, algal_arena *arena, const char *role, size_t bytes)
{
    algal_str filler = {memset(arena_alloc(arena, bytes + 1), bytes % 2 ? '"' : 'x', bytes), bytes};
    algal_str text = STR_JOIN(arena, str_format(arena, "%zu:", log->messages.count), filler);
    const algal_json *result = JSON_OBJECT(arena, MEMBER("text", text));
    PUSH(arena, &log->messages,
         strcmp(role, "tool") == 0 ? JSON_OBJECT(arena, MEMBER("role", role), MEMBER("tool", "t"),
                                                 MEMBER("inputs", result), MEMBER("output", result))
                                   : JSON_WITH(arena, result, MEMBER("role", role)));
}

static conversation_window recent(counted *log, algal_arena *arena, size_t max_bytes)
{
    SCOPED_ERROR(err);
    conversation_window window;
    conversation all = {log->messages.count, get, log};
    ck_assert_int_eq(conversation_recent(&window, arena, &all, max_bytes, &err), ALGAL_OK);
    return window;
}

static size_t number_of(const algal_json *message)
{
    const algal_json *output = JSON_GET(message, "output");
    return strtoul(json_str(JSON_GET(output ? output : message, "text")).ptr, nullptr, 10);
}

TEST(any_window_fits_opens_with_the_user_and_keeps_the_prompt_and_the_last_message)
{
    static const char *const roles[] = {"user", "assistant", "tool", "tool", "tool", "tool"};
    SCOPED_ARENA(arena);
    counted log = {};
    unsigned seed = 1;
    size_t prompt = 0;
    for (size_t i = 0; i < 400; i++) {
        const char *role = roles[i == 0 ? 0 : (size_t)rand_r(&seed) % COUNT_OF(roles)];
        prompt = role == roles[0] ? i : prompt;
        add(&log, &arena, role, (size_t)rand_r(&seed) % ((size_t)1 << (rand_r(&seed) % 18)));

        SCOPED_ARENA(scratch);
        size_t max_bytes = (size_t)2048 << (rand_r(&seed) % 7);
        const algal_json *messages = recent(&log, &scratch, max_bytes).messages;
        ck_assert_uint_le(messages->size, max_bytes + messages->count + 1);
        ck_assert(json_is_str(JSON_GET(json_item(messages, 0), "role"), STR("user")));
        ck_assert_uint_eq(number_of(json_item(messages, messages->count - 1)), i);
        bool has_prompt = false;
        EACH_ITEM (message, messages)
            has_prompt |= number_of(*message) == prompt;
        ck_assert(has_prompt);
    }
}

TEST(a_long_conversation_costs_no_more_and_its_window_moves_in_strides)
{
    SCOPED_ARENA(arena);
    counted log = {};
    size_t moves = 0;
    size_t first = 0;
    for (size_t turn = 0; turn < 400; turn++) {
        add(&log, &arena, "user", 10);
        log.reads = 0;
        conversation_window window = recent(&log, &arena, 100'000);
        ck_assert_uint_le(log.reads, 100);
        ck_assert_uint_eq(number_of(json_item(window.messages, 0)), window.first);
        moves += window.first != first;
        first = window.first;
        add(&log, &arena, "assistant", 10);
    }
    ck_assert_uint_le(moves, 400 / 8);
}
