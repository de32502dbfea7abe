/* What child_run and child_start share: starting a keeper on streams that the caller has made. */
#pragma once

#include "kernel/os/child.h"

/* Both ends close on exec, and at the end of the enclosing block unless they are taken. */
typedef struct child_pipe {
    int read;
    int write;
} child_pipe;

#define SCOPED_PIPE(name) [[gnu::cleanup(child_pipe_close)]] child_pipe name = {-1, -1}

[[nodiscard]] algal_status child_pipe_open(child_pipe *out, algal_error *err);
void child_pipe_close(child_pipe *pipe);

/*
 * Makes the pipes for standard input and output. Standard error is `error_stream`, which stays the caller's, or one of
 * these.
 */
constexpr int CHILD_STDERR_MERGED = -1;
constexpr int CHILD_STDERR_TAIL = -2;

[[nodiscard]] algal_status child_spawn(child **out, algal_arena *arena, const child_command *command, int error_stream,
                                       algal_error *err);
/* The two halves of child_stop, which do not wait. */
void child_terminate(const child *process);
void child_kill(const child *process);
