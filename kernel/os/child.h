/*
 * The one way to start another program. It runs under a keeper (keeper/keeper.c), so that neither it nor anything that
 * it starts outlives its own exit, our use of it or our death. It has no terminal and inherits no descriptor of ours.
 */
#pragma once

#include "kernel/base/error.h"

#include <sys/types.h>

typedef struct child_command {
    const char *const *argv; /* ends in nullptr; a first word without a slash is looked up on the child's PATH */
    const char *cwd;         /* nullptr for ours */
    const char *const *env;  /* changes to our environment, ending in nullptr: `NAME=value` sets and `NAME` removes */
    bool empty_env;          /* the changes apply to an empty environment */
    const char *const *withheld; /* further names to remove from ours, ending in nullptr */
} child_command;

/* The argv that hands `script` to the shell. It lives to the end of the enclosing block. */
#define CHILD_SHELL(script) ((const char *const[]){"sh", "-c", (script), nullptr})

/* How a program ended. */
typedef struct child_exit {
    int signal; /* what killed it, or 0 */
    int code;   /* its exit status, or -1 after a signal */
} child_exit;

/* Such as "exited with status 3" or "was killed by SIGSEGV". */
const char *child_exit_describe(algal_arena *arena, child_exit exit);

/* The absolute path of the executable that `name` means here, or nullptr. Symbolic links are kept. */
const char *child_find_program(algal_arena *arena, const char *name);

/* ---- Running to completion ---- */

/* How much of a stream to keep. Memory does not grow past it, however much is written. */
typedef struct child_capture {
    size_t head;
    size_t tail;
    uint64_t limit; /* more bytes than this end the program, with CHILD_OVERFLOWED; 0 for no limit */
    bool strict;    /* the limit is head + tail, so that nothing is ever omitted */
} child_capture;

typedef struct child_options {
    algal_str input;    /* all of standard input */
    int64_t timeout_ms; /* 0 or ALGAL_NO_TIMEOUT for none */
    const algal_cancel *cancel;
    int64_t grace_ms; /* from SIGTERM to SIGKILL when we end it, with output still read; 0 sends only SIGKILL */
    child_capture out;
    child_capture err;
    bool merge_streams; /* standard error goes into `out`, in the order written */
    /* Gets each piece of `out` as it arrives, whether or not it is kept. May be null. */
    void (*on_output)(void *context, algal_str bytes);
    void *context;
} child_options;

typedef enum child_ending : uint8_t {
    CHILD_EXITED,    /* by itself, with `exit.code` */
    CHILD_SIGNALLED, /* by a signal that was not ours */
    CHILD_TIMED_OUT,
    CHILD_CANCELLED,
    CHILD_OVERFLOWED,
} child_ending;

/* Raw bytes, each part ending in NUL. With `omitted` at 0, `head` is the whole stream and `tail` is empty. */
typedef struct child_output {
    algal_str head;
    uint64_t omitted;
    algal_str tail;
} child_output;

typedef struct child_result {
    child_ending ending;
    child_exit exit;
    bool input_refused; /* it closed standard input before all of the input was written */
    child_output out;
    child_output err;
} child_result;

/*
 * Fails only when the program never ran: with CANCELLED, or with IO_FAILED and a message that names the program or
 * folder and the cause. In every case nothing of it is left running.
 */
[[nodiscard]] algal_status child_run(child_result *out, algal_arena *arena, const child_command *command,
                                     const child_options *options, algal_error *err);

static inline bool child_succeeded(const child_result *result)
{
    return result->ending == CHILD_EXITED && result->exit.code == 0;
}

/* The output as valid UTF-8, with a line that counts the omitted bytes where they stood. */
algal_str child_output_text(algal_arena *arena, child_output output);

/* ---- Long-lived children ---- */

/* Freeing the arena kills whatever still runs. Until then the functions below may be called from any thread. */
typedef struct child {
    int input;  /* writes to its standard input. To close or give away either descriptor, leave -1 here */
    int output; /* reads its standard output, which ends when the program does */
    int stderr_tail;
    int keeper_socket;
    pid_t keeper;
    pid_t pid;
} child;

/* Fails as child_run does. Standard error is drained, and its last few kilobytes are kept. */
[[nodiscard]] algal_status child_start(child **out, algal_arena *arena, const child_command *command, algal_error *err);

/* Like write(2), but a closed pipe gives EPIPE without raising SIGPIPE. */
ssize_t child_write(int fd, algal_str bytes);

/* Whether the program and all that it started have ended by the deadline; 0 does not wait. `out` may be null. */
bool child_wait(child_exit *out, const child *process, int64_t deadline, const algal_cancel *cancel);

/* Sends SIGTERM, and SIGKILL after `grace_ms` (0 sends only that). Returns once the whole tree is gone. */
child_exit child_stop(const child *process, int64_t grace_ms);

/* The end of standard error so far, as trimmed and valid UTF-8. */
algal_str child_stderr_tail(algal_arena *arena, const child *process);

typedef struct child_descendant {
    pid_t pid;
    pid_t group;
} child_descendant;

/* The processes in a child's tree at one moment. */
typedef LIST(child_descendant) child_census;

child_census child_take_census(algal_arena *arena, const child *process);
/* Kills what the child has started since the census. A job with a group of its own by then keeps its newer members. */
void child_kill_newcomers(const child *process, const child_census *before);
