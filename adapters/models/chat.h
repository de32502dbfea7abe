/*
 * The parts of the chat executor. A request becomes a dialogue (dialogue.c), the dialogue becomes messages
 * (chat_messages.c), and the reply is read whole or as a stream (chat_reply.c); chat.c ties them together.
 */
#pragma once

#include "adapters/models/service.h"

#include <pthread.h>

/* ---- What has been said ---- */

typedef enum dialogue_role : uint8_t { ROLE_USER, ROLE_ASSISTANT, ROLE_TOOL } dialogue_role;

typedef struct dialogue_item {
    dialogue_role role;
    algal_str text;
    const algal_json *images;
    algal_str tool;
    const algal_json *inputs;
    const algal_json *output;
} dialogue_item;

typedef struct dialogue {
    bool is_conversation;
    algal_str system;
    LIST(dialogue_item) items;
} dialogue;

[[nodiscard]] algal_status dialogue_read(dialogue *out, algal_arena *arena, const algal_request *request,
                                         bool offers_tools, algal_error *err);

/* ---- Tool calls ---- */

/* A reply that called tools. */
typedef struct tool_round {
    const algal_json *message; /* as the service wants it sent back */
    const algal_json *calls;   /* `{tool,inputs}` for each of its `tool_calls` */
} tool_round;

constexpr size_t ROUNDS_REMEMBERED = 128;

/*
 * A cell makes one tool call a turn, and its log keeps only names, inputs and outputs. So recent rounds are remembered
 * under the digest of all that preceded them: that is how further calls of a round are handed out, and how the model
 * gets its own message back. Nothing depends on it; after a restart the model is just asked what comes next.
 */
typedef struct round_memory {
    pthread_mutex_t lock;
    struct remembered_round {
        algal_digest after;
        tool_round round;
        algal_arena storage;
    } slots[ROUNDS_REMEMBERED];
    size_t added;
} round_memory;

round_memory *round_memory_new(algal_arena *arena);
void round_remember(round_memory *memory, algal_digest after, tool_round round);

typedef struct chat_messages {
    json_items messages;
    algal_digest digest;         /* of the whole dialogue; only taken when tools are on offer */
    const algal_json *next_call; /* the dialogue ends within a round, and this is its next call */
    bool has_images;
} chat_messages;

[[nodiscard]] algal_status chat_messages_of(chat_messages *out, algal_arena *arena, const dialogue *said,
                                            round_memory *memory, const algal_call *call, algal_error *err);

/* A tool's name as services allow it, without dots. */
algal_str chat_function_name(algal_arena *arena, algal_str tool);
/* An entry of `tool_calls`. */
const algal_json *chat_tool_call(algal_arena *arena, algal_str id, algal_str function, algal_str arguments);
/* An id for the call at this position, for when the service gave none. */
algal_str chat_call_id(algal_arena *arena, size_t position);

/* ---- Replies ---- */

typedef struct reply_call {
    uint64_t index;
    algal_str id;
    algal_str name;
    buffer arguments;
    const algal_json *extra; /* `extra_content`, in which Gemini signs its reasoning */
} reply_call;

typedef struct chat_reply {
    buffer content;
    buffer reasoning_content;     /* DeepSeek wants this back with a tool's result, */
    json_items reasoning_details; /* and OpenRouter this */
    LIST(reply_call) calls;
    algal_str finish_reason;
    bool refused;
    bool reasoned;
    const algal_json *model, *tokens_in, *tokens_out;
} chat_reply;

/* Reads the response, which may be a stream whatever was asked for. With `show`, the observer gets its text. */
[[nodiscard]] algal_status chat_reply_read(chat_reply *out, service_call *exchange, bool show, algal_error *err);

/* ---- Requests ---- */

typedef enum response_format : uint8_t { FORMAT_SCHEMA, FORMAT_OBJECT, FORMAT_PROMPT } response_format;

typedef struct chat_model {
    service endpoint;
    int64_t timeout_ms;
    response_format format;
    algal_str reasoning_effort;
    algal_str recorded_name; /* absent for the entry's own */
    _Atomic unsigned quirks; /* learned from the service's refusals */
    round_memory *rounds;
} chat_model;

/* Posts the request, again without whichever parameter the service says that it does not take. */
[[nodiscard]] algal_status chat_post(service_call *exchange, chat_model *model, const algal_request *request,
                                     const algal_json *messages, algal_error *err);
