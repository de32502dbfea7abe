#include "acp/agent/messages.h"

#include "acp/agent/archive.h"

/* Enough for the window that a model is shown. Up to twice as much is held, so that trimming is rare. */
constexpr size_t KEPT_MESSAGES = 128;
constexpr size_t KEPT_BYTES = 524'288;

static void trim(recent_messages *messages)
{
    str_list all = messages->recent;
    size_t first = all.count;
    size_t bytes = 0;
    while (first > 0 && all.count - first < KEPT_MESSAGES && bytes + all.items[first - 1].len <= KEPT_BYTES)
        bytes += all.items[--first].len;

    algal_arena old = messages->arena;
    messages->arena = (algal_arena){};
    messages->recent = (str_list){};
    messages->recent_bytes = bytes;
    for (size_t i = first; i < all.count; i++)
        PUSH(&messages->arena, &messages->recent, str_copy(&messages->arena, all.items[i]));
    algal_arena_free(&old);
}

void messages_add(recent_messages *messages, const algal_json *message)
{
    messages->count++;
    messages->recent_bytes += message->size;
    PUSH(&messages->arena, &messages->recent, algal_json_text(&messages->arena, message));
    if (messages->recent.count > 2 * KEPT_MESSAGES || messages->recent_bytes > 2 * KEPT_BYTES)
        trim(messages);
}

static algal_status read_older(recent_messages *messages, const agent_session *session, algal_error *err)
{
    messages_forget_older(messages);
    entry_list entries;
    TRY(archive_read(&entries, &messages->older_arena, session->store, session->id, nullptr, err));
    EACH (entry, entries) {
        if (entry->message)
            PUSH(&messages->older_arena, &messages->older, entry->message);
    }
    return ALGAL_OK;
}

algal_status messages_get(const algal_json **out, algal_arena *arena, recent_messages *messages,
                          const agent_session *session, size_t index, algal_error *err)
{
    size_t first_recent = messages->count - messages->recent.count;
    if (index >= first_recent && index < messages->count)
        return algal_json_parse(out, arena, messages->recent.items[index - first_recent], err);
    if (index >= messages->older.count)
        TRY(read_older(messages, session, err));
    if (index >= messages->older.count)
        return FAIL(err, ALGAL_INPUT_MISSING, "the conversation has no message %zu", index + 1);
    *out = json_copy(arena, messages->older.items[index]);
    return ALGAL_OK;
}

void messages_forget_older(recent_messages *messages)
{
    algal_arena_free(&messages->older_arena);
    messages->older = (json_items){};
}

void messages_free(recent_messages *messages)
{
    messages_forget_older(messages);
    algal_arena_free(&messages->arena);
}
