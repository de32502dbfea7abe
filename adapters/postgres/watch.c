/* Waiting for a change with LISTEN, on a connection of its own, so that sleeping holds up no other thread. */
#include "adapters/postgres/session.h"

typedef struct listener {
    store_watch watch;
    pg_connection connection;
    str_list shelves;
} listener;

static algal_status subscribe(listener *self, algal_error *err)
{
    SCOPED_ARENA(scratch);
    pg_rows rows;
    TRY(pg_script(&self->connection, "SET idle_session_timeout = 0", err));
    return pg_query(&rows, &self->connection, &scratch, "SELECT algal.watch($1)",
                    PG_ARGUMENTS(pg_array(&scratch, PG_TEXT, self->shelves)), err);
}

static algal_status connect_listener(listener *self, algal_error *err)
{
    TRY(pg_connect(&self->connection, err));
    algal_status status = subscribe(self, err);
    if (status != ALGAL_OK)
        pg_close(&self->connection);
    self->watch.fd = pg_socket(&self->connection);
    return status;
}

static algal_status take_changes(unsigned *out, store_watch *watch, algal_error *err)
{
    listener *self = (listener *)watch;
    *out = 0;
    if (!pg_poll(&self->connection)) {
        TRY(connect_listener(self, err));
        /* Anything may have happened while nobody listened. */
        *out = (1U << self->shelves.count) - 1;
    }
    SCOPED_ARENA(scratch);
    for (algal_str shelf; (shelf = pg_next_notification(&self->connection, &scratch)).ptr;)
        for (size_t i = 0; i < self->shelves.count; i++)
            *out |= (unsigned)str_equal(self->shelves.items[i], shelf) << i;
    return ALGAL_OK;
}

static void close_listener(void *closed)
{
    pg_close(&((listener *)closed)->connection);
}

algal_status postgres_watch(store_watch **out, algal_store *store, algal_arena *arena, const algal_str *shelves,
                            size_t count, algal_error *err)
{
    postgres_store *owner = (postgres_store *)store;
    SCOPED_LOCK(&owner->mutex);
    TRY(session_prepare(owner, SESSION_WRITES, err));
    listener *self = NEW(arena, listener);
    *self = (listener){{.take = take_changes}, .connection = {.url = owner->connection.url, .label = store->location}};
    for (size_t i = 0; i < count; i++)
        PUSH(arena, &self->shelves, str_copy(arena, shelves[i]));
    arena_defer(arena, close_listener, self);
    *out = &self->watch;
    return connect_listener(self, err);
}
