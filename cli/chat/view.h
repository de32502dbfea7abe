/* Shows a session's updates as a transcript that only grows, so that it reads the same in a terminal's scrollback. */
#pragma once

#include "cli/chat/markdown.h"
#include "kernel/base/table.h"

/* Start with view_start. */
typedef struct chat_view {
    markdown page;
    enum : uint8_t { SHOWING_NOTHING, SHOWING_PROMPT, SHOWING_ANSWER, SHOWING_THOUGHT, SHOWING_CALLS } showing;
    algal_arena turn; /* holds what follows */
    algal_str message_id;
    table calls;
    const struct shown_call *last_call;
} chat_view;

/* The view is released with the arena. */
chat_view *view_start(algal_arena *arena);

/* `update` is that of a `session/update`. */
void view_update(chat_view *view, const algal_json *update);
/* Shows all of a tool call that the person is about to be asked about. */
void view_request(chat_view *view, const algal_json *tool_call);
/* Ends what is being shown, so that something else can be printed. */
void view_pause(chat_view *view);
void view_end_turn(chat_view *view);
