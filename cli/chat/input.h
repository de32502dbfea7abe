/* What the person types into `algal chat`: edited lines at a terminal, plain lines from a pipe, and Ctrl-C. */
#pragma once

#include "kernel/base/buffer.h"
#include "kernel/base/error.h"

typedef struct chat_input chat_input;

/* Gives the names that Tab completes after a slash. */
typedef str_list command_source(void *context);

/* From this call on, signals arrive through the input. */
[[nodiscard]] algal_status input_open(chat_input **out, algal_arena *arena, command_source *commands, void *context,
                                      algal_error *err);

typedef enum input_event : uint8_t {
    INPUT_LINE,
    INPUT_INTERRUPT, /* Ctrl-C */
    INPUT_END,       /* Ctrl-D, the end of a pipe, or a request to terminate */
} input_event;

bool input_is_terminal(const chat_input *input);

/* A prompt for the agent. At a terminal it may have several lines: pasted, or ending in a backslash. */
input_event input_read_prompt(algal_str *out, algal_arena *arena, chat_input *input);
/* One line in answer to a question. What was typed before the question appeared does not count. */
input_event input_read_answer(algal_str *out, algal_arena *arena, chat_input *input, const char *label);
/* Keeps a piped line that was no answer, to be the next prompt. */
void input_put_back(chat_input *input, algal_str line);

/* Readable after a signal, until input_take_signal. */
int input_signal_fd(void);
/* Whether one had come. */
bool input_take_signal(void);
bool input_was_terminated(void);
