/* A conversation's messages. Only the recent ones stay in memory; an older one is read from the log when asked for. */
#pragma once

#include "acp/agent/extension.h"

/* Start zeroed. */
typedef struct recent_messages {
    size_t count; /* of all there have been */
    algal_arena arena;
    str_list recent; /* canonical texts, which take a fraction of the room of values */
    size_t recent_bytes;
    algal_arena older_arena;
    json_items older; /* all of them as of some moment, once an old one has been asked for */
} recent_messages;

void messages_add(recent_messages *messages, const algal_json *message);
[[nodiscard]] algal_status messages_get(const algal_json **out, algal_arena *arena, recent_messages *messages,
                                        const agent_session *session, size_t index, algal_error *err);
void messages_forget_older(recent_messages *messages);
void messages_free(recent_messages *messages);
