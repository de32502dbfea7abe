/*
 * A turn on the built-in `assistant` organism. One run holds 16 model calls and 256 KiB of context, and a person should
 * meet neither limit, so a turn is a chain of runs:
 *
 *     append the prompt to the conversation
 *     do: assistant_arguments, run, assistant_review, append its messages; while the review says ASSISTANT_GO_ON
 */
#pragma once

#include "acp/assistant/conversation.h"

/* Start each turn, and each resumed one, with everything but the folders zeroed. */
typedef struct assistant_turn {
    str_list folders; /* the working folder first */
    size_t calls;
    size_t mistakes;     /* runs in a row that did nothing but call a tool wrongly */
    size_t window_bytes; /* once the model has found a window too long */
} assistant_turn;

typedef enum assistant_next : uint8_t {
    ASSISTANT_ANSWERED,
    ASSISTANT_GO_ON,
    ASSISTANT_TOO_MANY_CALLS, /* the model may be in a loop; the person decides whether it goes on */
    ASSISTANT_STOPPED,        /* the run is suspended or has failed, as its receipt says */
} assistant_next;

typedef struct assistant_progress {
    json_items messages; /* what the run adds to the conversation; a resumed run starts with the same ones */
    assistant_next next;
} assistant_progress;

[[nodiscard]] algal_status assistant_manifest(const algal_manifest **out, algal_arena *arena, algal_error *err);

/* The arguments of the next run: the recent conversation, the session's folders and their AGENTS.md. */
[[nodiscard]] algal_status assistant_arguments(const algal_json **out, algal_arena *arena, const assistant_turn *turn,
                                               const conversation *all, algal_error *err);

assistant_progress assistant_review(algal_arena *arena, assistant_turn *turn, const algal_receipt *receipt);
