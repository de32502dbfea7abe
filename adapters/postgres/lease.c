/*
 * Leases. The server ends a session that has been silent for the length of a lease, and its locks with it, so a thread
 * speaks up for as long as any is held. A holder that is frozen or cut off falls silent.
 */
#include "adapters/postgres/session.h"

#include <errno.h>

constexpr int64_t BEATS_PER_LEASE = 4;

struct postgres_lease {
    store_lease lease;
    algal_str name;
    algal_str since; /* a bigint */
    postgres_lease *next;
};

static void *beat(void *store)
{
    postgres_store *self = store;
    while (os_sleep_until(os_deadline_in(self->lease_ms / BEATS_PER_LEASE), self->closing)) {
        SCOPED_LOCK(&self->mutex);
        /* A failure closes the connection, which the holder finds at its next step. */
        SCOPED_ERROR(ignored);
        if (self->leases && self->connection.handle)
            (void)pg_script(&self->connection, "SELECT", &ignored);
    }
    return nullptr;
}

static algal_status start_heartbeat(postgres_store *self, algal_error *err)
{
    int failure = self->has_heartbeat ? 0 : pthread_create(&self->heartbeat, nullptr, beat, self);
    self->has_heartbeat = !failure;
    errno = failure;
    return failure ? FAIL_ERRNO(err, "cannot start a thread") : ALGAL_OK;
}

void postgres_stop_heartbeat(postgres_store *self)
{
    algal_cancel_request(self->closing);
    if (self->has_heartbeat)
        pthread_join(self->heartbeat, nullptr);
}

static void release(void *released)
{
    const postgres_lease *lease = released;
    postgres_store *self = (postgres_store *)lease->lease.store;
    SCOPED_LOCK(&self->mutex);
    SCOPED_ARENA(scratch);
    SCOPED_ERROR(ignored);
    pg_rows rows;
    /* A lock that cannot be given back would be held for as long as the session, so the session goes. */
    if (session_query(&rows, self, &scratch, SESSION_WRITES, "SELECT algal.release_lease($1, $2)",
                      PG_ARGUMENTS(lease->name, lease->since), &ignored) != ALGAL_OK)
        pg_close(&self->connection);
    postgres_lease **link = &self->leases;
    while (*link != lease)
        link = &(*link)->next;
    *link = lease->next;
}

static store_lease *keep(postgres_store *self, algal_arena *arena, algal_str name, algal_str since)
{
    if (!since.ptr)
        return nullptr;
    postgres_lease *lease = NEW(arena, postgres_lease);
    *lease = (postgres_lease){{&self->store}, str_copy(arena, name), str_copy(arena, since), self->leases};
    self->leases = lease;
    arena_defer(arena, release, lease);
    return &lease->lease;
}

algal_status postgres_take_lease(store_lease **out, algal_store *store, algal_arena *arena, algal_str name,
                                 algal_error *err)
{
    *out = nullptr;
    postgres_store *self = (postgres_store *)store;
    SCOPED_LOCK(&self->mutex);
    /* The server would give a session its own lock again, though another thread is using it. */
    for (const postgres_lease *held = self->leases; held; held = held->next)
        if (str_equal(held->name, name))
            return ALGAL_OK;
    SCOPED_ARENA(scratch);
    pg_rows rows;
    TRY(start_heartbeat(self, err));
    TRY(session_query(&rows, self, &scratch, SESSION_WRITES, "SELECT algal.take_lease($1)", PG_ARGUMENTS(name), err));
    *out = keep(self, arena, name, pg_cell(rows, 0, 0));
    return ALGAL_OK;
}

algal_status postgres_claim(store_lease **out, algal_store *store, algal_arena *arena, store_claims *claims,
                            algal_error *err)
{
    postgres_store *self = (postgres_store *)store;
    SCOPED_LOCK(&self->mutex);
    SCOPED_ARENA(scratch);
    str_list own = {};
    for (const postgres_lease *held = self->leases; held; held = held->next)
        PUSH(&scratch, &own, held->name);
    pg_rows rows;
    TRY(start_heartbeat(self, err));
    TRY(session_query(&rows, self, &scratch, SESSION_READS,
                      "SELECT reached, since, passed_over FROM algal.claim($1, $2, $3)",
                      PG_ARGUMENTS(claims->shelf, claims->name, pg_array(&scratch, PG_TEXT, own)), err));
    claims->passed_over |= pg_number(pg_cell(rows, 0, 2)) != 0;
    if (pg_cell(rows, 0, 0).ptr)
        claims->name = str_copy(claims->arena, pg_cell(rows, 0, 0));
    *out = keep(self, arena, STR_JOIN(&scratch, claims->shelf, STR("/"), claims->name), pg_cell(rows, 0, 1));
    return ALGAL_OK;
}
