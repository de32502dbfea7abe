#include "acp/rpc/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

/* Past this a sender waits for the peer. It is small so that an answer to a cancel has little to queue behind. */
constexpr size_t BACKLOG_BYTES = 262'144;
/* The reading thread waits only when the peer has plainly stopped reading, or two peers could wait on each other. */
constexpr size_t READER_BACKLOG_BYTES = 2 * RPC_MAX_FRAME_BYTES;
/* How long a peer may go without reading once the connection has ended. */
constexpr int LAST_WORDS_MS = 500;

static bool wait_until_writable(const rpc *peer)
{
    bool ended = algal_cancel_requested(peer->ended);
    struct pollfd watched[] = {{peer->options.output, POLLOUT, 0}, {algal_cancel_fd(peer->ended), POLLIN, 0}};
    return poll(watched, ended ? 1 : 2, ended ? LAST_WORDS_MS : -1) != 0;
}

static bool write_all(const rpc *peer, algal_str bytes)
{
    while (bytes.len > 0) {
        ssize_t written = write(peer->options.output, bytes.ptr, bytes.len);
        if (written >= 0)
            bytes = str_drop(bytes, (size_t)written);
        else if (errno != EINTR && (errno != EAGAIN || !wait_until_writable(peer)))
            return false;
    }
    return true;
}

/* Waits for frames and takes them all. Gives none once the connection is closing and the queue is empty. */
static algal_str take_queue(algal_arena *owner, rpc_writer *writer)
{
    SCOPED_LOCK(&writer->lock);
    while (writer->queue.len == 0 && !writer->closing)
        pthread_cond_wait(&writer->changed, &writer->lock);
    algal_str frames = {writer->queue.ptr, writer->queue.len};
    *owner = writer->queue_arena;
    writer->queue_arena = (algal_arena){};
    writer->queue = (buffer){.arena = &writer->queue_arena};
    pthread_cond_broadcast(&writer->changed);
    return frames;
}

static void *write_frames(void *connection)
{
    rpc *peer = connection;
    /* A peer that has gone must give EPIPE, whatever the program does with the signal. */
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);

    for (bool writing = true; writing;) {
        SCOPED_ARENA(owner);
        algal_str frames = take_queue(&owner, &peer->writer);
        writing = frames.len > 0 && write_all(peer, frames);
    }
    rpc_end(peer);
    SCOPED_LOCK(&peer->writer.lock);
    peer->writer.finished = true;
    pthread_cond_broadcast(&peer->writer.changed);
    return nullptr;
}

algal_status rpc_writer_start(rpc *peer, algal_error *err)
{
    rpc_writer *writer = &peer->writer;
    writer->queue.arena = &writer->queue_arena;
    writer->output_flags = fcntl(peer->options.output, F_GETFL);
    if (writer->output_flags < 0 || fcntl(peer->options.output, F_SETFL, writer->output_flags | O_NONBLOCK) < 0)
        return FAIL_ERRNO(err, "cannot write to the connection");
    errno = pthread_create(&writer->thread, nullptr, write_frames, peer);
    return errno == 0 ? ALGAL_OK : FAIL_ERRNO(err, "cannot start a thread");
}

static void ask_to_close(rpc_writer *writer)
{
    SCOPED_LOCK(&writer->lock);
    writer->closing = true;
    pthread_cond_broadcast(&writer->changed);
}

void rpc_writer_stop(rpc *peer)
{
    ask_to_close(&peer->writer);
    pthread_join(peer->writer.thread, nullptr);
    algal_arena_free(&peer->writer.queue_arena);
    fcntl(peer->options.output, F_SETFL, peer->writer.output_flags);
}

void rpc_notify_with(rpc *peer, rpc_template frame, const algal_json *value)
{
    size_t backlog = rpc_being_read == peer ? READER_BACKLOG_BYTES : BACKLOG_BYTES;

    rpc_writer *writer = &peer->writer;
    SCOPED_LOCK(&writer->lock);
    while (writer->queue.len > backlog && !writer->finished)
        pthread_cond_wait(&writer->changed, &writer->lock);
    if (writer->finished)
        return;
    if (writer->queue.len == 0)
        pthread_cond_broadcast(&writer->changed);
    buffer_add(&writer->queue, frame.before);
    buffer_add_json(&writer->queue, value);
    buffer_add(&writer->queue, frame.after);
}

static const algal_json *framed(algal_arena *arena, const algal_json *body)
{
    return JSON_WITH(arena, body, MEMBER("jsonrpc", "2.0"));
}

void rpc_write(rpc *peer, const algal_json *body)
{
    SCOPED_ARENA(scratch);
    rpc_notify_with(peer, (rpc_template){.after = STR("\n")}, framed(&scratch, body));
}

rpc_template rpc_template_of(algal_arena *arena, const char *method, const algal_json *params)
{
    algal_str text =
        algal_json_text(arena, framed(arena, JSON_OBJECT(arena, MEMBER("method", method), MEMBER("params", params))));
    size_t place = str_find(text, STR("\":null")) + strlen("\":");
    return (rpc_template){str_take(text, place), STR_JOIN(arena, str_drop(text, place + strlen("null")), STR("\n"))};
}
