/*
 * Host events and timers: an outbox that turns something that happened, or a time that came, into exactly one mailbox
 * message. A process waits on the mailbox, so no clock reading enters its receipt.
 */
#pragma once

#include "kernel/store/store.h"

typedef struct host_event {
    algal_str source;      /* an id */
    algal_str delivery_id; /* with the source, what makes it this event and no other */
    algal_str target;      /* a mailbox's send handle */
    const algal_json *payload;
    bool timed;
    int64_t due_at_ms; /* if timed: since the Unix epoch, and at most 30 days ahead */
} host_event;

typedef enum event_status : uint8_t { EVENT_PENDING, EVENT_SENDING, EVENT_DELIVERED, EVENT_CANCELLED } event_status;

const char *event_status_name(event_status status);

/* Gives the event's id. The same event again changes nothing; other content under its id is DIGEST_MISMATCH. */
[[nodiscard]] algal_status event_enqueue(algal_digest *out, algal_store *store, const host_event *event,
                                         algal_error *err);
[[nodiscard]] algal_status event_inspect(event_status *out, algal_store *store, algal_digest id, algal_error *err);
/* Gives the status afterwards, which is EVENT_CANCELLED unless it was too late. */
[[nodiscard]] algal_status event_cancel(event_status *out, algal_store *store, algal_digest id, algal_error *err);

typedef struct event_pass {
    size_t delivered;
    size_t held;         /* due, but their mailbox is full; they are tried again on the next pass */
    int64_t next_due_ms; /* of the earliest that is not yet due, or INT64_MAX */
} event_pass;

/* Sends every event that is due at `now_ms`, as workers do. If some fail the rest still go, and `*out` is filled. */
[[nodiscard]] algal_status event_deliver_due(event_pass *out, algal_store *store, int64_t now_ms, algal_error *err);
/* Finds the undelivered events that TIMER_SHELF lacks, as it does in a store that came without its `ext/`. */
[[nodiscard]] algal_status event_reindex(algal_store *store, algal_error *err);

/* It gains an entry for each event that is enqueued, so watching it tells when `next_due_ms` may have changed. */
#define TIMER_SHELF "ext/timers"
