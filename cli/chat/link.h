/*
 * The chat's connection to the agent, which runs on another thread and is spoken to over ACP like any editor would.
 * All that the agent sends is handled on the calling thread, during a call, so only one thread touches the terminal.
 */
#pragma once

#include "acp/agent/agent.h"
#include "acp/workers.h"
#include "cli/chat/input.h"
#include "cli/chat/view.h"

typedef struct chat_link {
    algal_arena *arena;
    chat_input *input;
    chat_view *view;
    algal_str session_id;
    const char *folder;        /* the session's */
    str_list commands;         /* the names that the agent last offered */
    const algal_json *options; /* its `configOptions` */

    const agent_table *agent;
    workers crew;
    rpc *peer;
    int sockets[2]; /* ours, and the agent's */
    int inbox[2];   /* a pipe of pointers to messages, from the reading thread */
} chat_link;

/* The agent ends with the arena. */
[[nodiscard]] algal_status link_open(chat_link **out, algal_arena *arena, const agent_table *agent, algal_error *err);

/* Calls the agent, about the session if there is one. Until the answer comes, shows updates and asks questions. */
[[nodiscard]] algal_status link_call(const algal_json **out, algal_arena *arena, chat_link *link, const char *method,
                                     const algal_json *params, algal_error *err);
