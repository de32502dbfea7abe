/* Runs a program to completion: one poll loop feeds it, reads it and watches the clock. */
#include "kernel/base/text.h"
#include "kernel/os/child_spawn.h"
#include "kernel/os/file.h"
#include "kernel/os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <unistd.h>

typedef struct stream {
    int fd; /* -1 after its end */
    child_capture limits;
    buffer head;
    buffer tail; /* up to twice its limit, so that trimming is cheap */
    uint64_t total;
} stream;

typedef struct running_child {
    const child_options *options;
    child *process;
    algal_str unsent;
    stream out;
    stream err;
    int64_t deadline;
    bool stopping;
    child_result result;
} running_child;

static void keep(stream *from, algal_str bytes)
{
    from->total += bytes.len;
    size_t room = from->limits.head - from->head.len;
    buffer_add(&from->head, str_take(bytes, room));
    buffer_add(&from->tail, str_drop(bytes, room));
    if (from->tail.len / 2 >= from->limits.tail && from->tail.len > 0)
        buffer_consume(&from->tail, from->tail.len - from->limits.tail);
}

static child_output finish_stream(algal_arena *arena, stream *from)
{
    algal_str tail = buffer_str(&from->tail);
    if (tail.len > from->limits.tail)
        tail = str_drop(tail, tail.len - from->limits.tail);
    uint64_t omitted = from->total - from->head.len - tail.len;
    if (omitted == 0)
        return (child_output){STR_JOIN(arena, buffer_str(&from->head), tail), 0, STR("")};
    return (child_output){str_copy(arena, buffer_str(&from->head)), omitted, str_copy(arena, tail)};
}

/* The first reason to end the program is the one that counts. */
static void stop(running_child *run, child_ending reason)
{
    if (run->stopping)
        return;
    run->stopping = true;
    run->result.ending = reason;
    run->deadline = os_deadline_in(run->options->grace_ms);
    if (run->options->grace_ms > 0)
        child_terminate(run->process);
}

/* Whether there may be more to read at once. */
static bool read_stream(running_child *run, stream *from)
{
    char bytes[65'536];
    ssize_t len = TEMP_FAILURE_RETRY(read(from->fd, bytes, sizeof bytes));
    if (len == 0 || (len < 0 && errno != EAGAIN))
        from->fd = -1;
    if (len <= 0)
        return false;
    algal_str piece = {bytes, (size_t)len};
    keep(from, piece);
    if (from == &run->out && run->options->on_output)
        run->options->on_output(run->options->context, piece);
    if ((from->limits.strict && from->total - from->head.len > from->limits.tail) ||
        (from->limits.limit > 0 && from->total > from->limits.limit))
        stop(run, CHILD_OVERFLOWED);
    return true;
}

static void send_input(running_child *run)
{
    ssize_t written = run->unsent.len > 0 ? child_write(run->process->input, run->unsent) : 0;
    if (written > 0)
        run->unsent = str_drop(run->unsent, (size_t)written);
    if (run->unsent.len == 0 || (written < 0 && errno != EAGAIN)) {
        close(run->process->input);
        run->process->input = -1;
    }
}

/* Whether the program is still there. */
static bool serve(running_child *run)
{
    struct pollfd watched[] = {
        {run->process->input, POLLOUT, 0},
        {run->out.fd, POLLIN, 0},
        {run->err.fd, POLLIN, 0},
        {run->process->keeper_socket, POLLIN, 0},
        {run->stopping ? -1 : algal_cancel_fd(run->options->cancel), POLLIN, 0},
    };
    poll(watched, COUNT_OF(watched), os_poll_timeout(run->deadline));
    if (watched[0].revents)
        send_input(run);
    if (watched[1].revents)
        read_stream(run, &run->out);
    if (watched[2].revents)
        read_stream(run, &run->err);
    if (watched[3].revents)
        return false;
    if (watched[4].revents)
        stop(run, CHILD_CANCELLED);
    if (os_monotonic_ms() < run->deadline)
        return true;
    bool grace_is_over = run->stopping;
    stop(run, CHILD_TIMED_OUT);
    return !grace_is_over;
}

/* Takes what the pipe holds. The count matters only if some process outside the tree was handed the other end. */
static void drain(running_child *run, stream *from)
{
    for (int reads = 0; reads < 64 && from->fd >= 0 && read_stream(run, from);)
        reads++;
}

static stream open_stream(algal_arena *scratch, int fd, child_capture limits)
{
    if (fd >= 0)
        fcntl(fd, F_SETFL, O_NONBLOCK);
    return (stream){.fd = fd, .limits = limits, .head.arena = scratch, .tail.arena = scratch};
}

algal_status child_run(child_result *out, algal_arena *arena, const child_command *command,
                       const child_options *options, algal_error *err)
{
    if (algal_cancel_requested(options->cancel))
        return FAIL(err, ALGAL_CANCELLED, "cancelled before %s was started", command->argv[0]);
    SCOPED_ARENA(scratch);
    SCOPED_PIPE(errors);
    if (!options->merge_streams)
        TRY(child_pipe_open(&errors, err));
    running_child run = {.options = options, .unsent = options->input};
    TRY(child_spawn(&run.process, &scratch, command, options->merge_streams ? CHILD_STDERR_MERGED : errors.write, err));

    run.deadline = options->timeout_ms > 0 ? os_deadline_in(options->timeout_ms) : OS_NO_DEADLINE;
    run.out = open_stream(&scratch, run.process->output, options->out);
    run.err = open_stream(&scratch, errors.read, options->err);
    fcntl(run.process->input, F_SETFL, O_NONBLOCK);
    while (serve(&run)) {
    }
    run.result.exit = child_stop(run.process, 0);
    drain(&run, &run.out);
    drain(&run, &run.err);

    *out = run.result;
    if (!run.stopping)
        out->ending = out->exit.signal != 0 ? CHILD_SIGNALLED : CHILD_EXITED;
    out->input_refused = run.unsent.len > 0;
    out->out = finish_stream(arena, &run.out);
    out->err = finish_stream(arena, &run.err);
    return ALGAL_OK;
}

algal_str child_output_text(algal_arena *arena, child_output output)
{
    if (output.omitted == 0)
        return text_repair(arena, output.head);
    return STR_JOIN(arena, text_repair(arena, output.head),
                    str_format(arena, "\n[... %" PRIu64 " bytes omitted ...]\n", output.omitted),
                    text_repair(arena, output.tail));
}
