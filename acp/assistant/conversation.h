/*
 * A conversation is a list of messages that only grows, while a run's context is bounded. This module picks the window
 * that a model sees, and reads out the rest on request. schemas/conversation.schema.json has the messages:
 *
 *     {"role":"user","text":…,"images"?:[{"mimeType":…,"blob":DIGEST}]}
 *     {"role":"assistant","text":…}
 *     {"role":"tool","tool":NAME,"inputs":{…},"output":{"text":…,"error"?:true},"text"?:…}
 */
#pragma once

#include "kernel/json/json.h"

/* The messages so far, oldest first. They may be of any size. */
typedef struct conversation {
    size_t count;
    algal_status (*get)(const algal_json **out, void *context, algal_arena *arena, size_t index, algal_error *err);
    void *context;
} conversation;

typedef struct conversation_window {
    const algal_json *messages;
    size_t first; /* the index from which none is left out */
} conversation_window;

/* Gives nullptr when nobody has prompted yet. */
[[nodiscard]] algal_status conversation_latest_prompt(const algal_json **out, size_t *index, algal_arena *arena,
                                                      const conversation *all, algal_error *err);
/* The latest prompt and as many recent messages as fit in `max_bytes`, with long ones abridged. */
[[nodiscard]] algal_status conversation_recent(conversation_window *out, algal_arena *arena, const conversation *all,
                                               size_t max_bytes, algal_error *err);

/* `items` is an array of messages, or of a receipt's effects. */
bool conversation_has_images(const algal_json *items);
/* The message with a remark in place of its images, if it has any. */
const algal_json *conversation_without_images(algal_arena *arena, const algal_json *message);

/* A message as plain text. */
algal_str conversation_show(algal_arena *arena, const algal_json *message);
