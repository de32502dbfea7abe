/* What the files of the PostgreSQL back end share: the one server session that a store's leases and writes live in. */
#pragma once

#include "adapters/postgres/connection.h"
#include "kernel/os/system.h"
#include "kernel/store/backend.h"

typedef struct postgres_lease postgres_lease;

typedef struct postgres_store {
    algal_store store;
    int64_t lease_ms;
    pthread_mutex_t mutex; /* for all that follows */
    pg_connection connection;
    bool has_schema;
    postgres_lease *leases; /* while there are any, a broken connection is not replaced */
    algal_cancel *closing;  /* ends the heartbeat */
    bool has_heartbeat;
    pthread_t heartbeat;
} postgres_store;

/* A store that has never been written to has no tables, and gives no rows to whoever only reads. */
typedef enum session_intent : uint8_t { SESSION_READS, SESSION_WRITES } session_intent;

/* Connects if need be, and runs one statement. The caller holds the mutex. */
[[nodiscard]] algal_status session_query(pg_rows *out, postgres_store *self, algal_arena *arena, session_intent intent,
                                         const char *statement, pg_arguments arguments, algal_error *err);
/* The same with no statement. */
[[nodiscard]] algal_status session_prepare(postgres_store *self, session_intent intent, algal_error *err);

/* ---- lease.c ---- */

[[nodiscard]] algal_status postgres_take_lease(store_lease **out, algal_store *store, algal_arena *arena,
                                               algal_str name, algal_error *err);
[[nodiscard]] algal_status postgres_claim(store_lease **out, algal_store *store, algal_arena *arena,
                                          store_claims *claims, algal_error *err);
void postgres_stop_heartbeat(postgres_store *self);

/* ---- watch.c ---- */

[[nodiscard]] algal_status postgres_watch(store_watch **out, algal_store *store, algal_arena *arena,
                                          const algal_str *shelves, size_t count, algal_error *err);
