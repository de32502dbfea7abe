/* Puts the agent's questions to the person. Each function gives the request's result. */
#pragma once

#include "cli/chat/input.h"
#include "kernel/json/json.h"

typedef struct chat_answer {
    const algal_json *result;
    bool interrupted; /* the person pressed Ctrl-C, which also cancels the turn */
} chat_answer;

/* `params` are those of `session/request_permission`. */
chat_answer ask_permission(algal_arena *arena, chat_input *input, const algal_json *params);
/* `params` are those of `elicitation/create`. */
chat_answer ask_form(algal_arena *arena, chat_input *input, const algal_json *params);
