/* What the parts of a connection share: reading (reader.c), writing (writer.c) and calls in flight (calls.c). */
#pragma once

#include "acp/rpc.h"
#include "acp/workers.h"

/* Senders fill one buffer while the writer drains the other, so a burst of frames takes one write. */
typedef struct rpc_writer {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    algal_arena queue_arena;
    buffer queue;
    int output_flags; /* as they were found */
    bool closing;
    bool finished;
    pthread_t thread;
} rpc_writer;

struct rpc {
    rpc_options options;
    algal_cancel *ended;
    rpc_writer writer;
    workers crew;
    bool closed;

    pthread_mutex_t calls_lock;
    rpc_request *calls;
    unsigned long next_id;
};

/* Whether this thread is the one that reads a connection. */
extern thread_local const rpc *rpc_being_read;

[[nodiscard]] algal_status rpc_writer_start(rpc *peer, algal_error *err);
void rpc_writer_stop(rpc *peer);
/* Queues `body`, with the `jsonrpc` member added. */
void rpc_write(rpc *peer, const algal_json *body);

/* Hands `answer`, and the arena that holds it, to the call that waits for it, if one does. */
void rpc_deliver(rpc *peer, const algal_json *answer, algal_arena *arena);
/* Marks the connection as ended, and wakes all who wait on it. */
void rpc_end(rpc *peer);
