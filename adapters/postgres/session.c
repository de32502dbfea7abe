#include "adapters/postgres/session.h"

constexpr uint64_t SCHEMA_VERSION = 1;

static const char schema[] = {
#embed "adapters/postgres/schema.sql" suffix(, '\0')
};

/*
 * Whatever the server's defaults, a commit must be durable and each statement must see what others have committed.
 * Every lookup has an index, which statistics gathered while the tables were small would talk the planner out of.
 */
static algal_status configure(postgres_store *self, algal_error *err)
{
    SCOPED_ARENA(scratch);
    algal_str script =
        str_format(&scratch,
                   "SET idle_session_timeout = %ld; SET tcp_user_timeout = %ld;"
                   "SET default_transaction_isolation = 'read committed';"
                   "SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off; SET jit = off;"
                   "SET plan_cache_mode = force_generic_plan;"
                   "SELECT set_config('synchronous_commit', 'on', false)"
                   " WHERE current_setting('synchronous_commit') = 'off'",
                   self->lease_ms, self->lease_ms);
    return pg_script(&self->connection, script.ptr, err);
}

static algal_status find_schema(postgres_store *self, algal_error *err)
{
    SCOPED_ARENA(scratch);
    pg_rows rows;
    TRY(pg_query(&rows, &self->connection, &scratch, "SELECT 1 FROM pg_namespace WHERE nspname = 'algal'",
                 PG_NO_ARGUMENTS, err));
    if (!rows.count)
        return ALGAL_OK;
    TRY(pg_query(&rows, &self->connection, &scratch, "SELECT version FROM algal.version", PG_NO_ARGUMENTS, err));
    uint64_t version = pg_number(pg_cell(rows, 0, 0));
    self->has_schema = version == SCHEMA_VERSION;
    if (self->has_schema)
        return ALGAL_OK;
    algal_error_set(err, ALGAL_PARSE_FAILED, "the store has version %lu, and this algal reads version %lu", version,
                    SCHEMA_VERSION);
    error_at(err, "%s", self->store.location);
    error_hint(err, "use the algal that made it");
    return ALGAL_PARSE_FAILED;
}

/* Of several that race to make it, the rest fail once the first has committed, and then find it there. */
static algal_status make_schema(postgres_store *self, algal_error *err)
{
    SCOPED_ERROR(refusal);
    algal_status status = pg_script(&self->connection, schema, &refusal);
    if (self->connection.handle)
        TRY(find_schema(self, err));
    return self->has_schema || status == ALGAL_OK ? ALGAL_OK : error_move(err, &refusal);
}

static algal_status reconnect(postgres_store *self, algal_error *err)
{
    if (self->leases) {
        algal_error_set(err, ALGAL_IO_FAILED, "the lease was lost, so nothing more is written");
        error_at(err, "%s", self->store.location);
        error_hint(err, "the connection broke, or this algal was stopped for too long; another may have taken over");
        return ALGAL_IO_FAILED;
    }
    self->has_schema = false;
    TRY(pg_connect(&self->connection, err));
    algal_status status = configure(self, err);
    if (status != ALGAL_OK)
        pg_close(&self->connection);
    return status;
}

algal_status session_prepare(postgres_store *self, session_intent intent, algal_error *err)
{
    /* The server ends a session that is idle, or that it is told to. With no lease at stake, that harms nothing. */
    if (!self->connection.handle || (!self->leases && !pg_poll(&self->connection)))
        TRY(reconnect(self, err));
    if (!self->has_schema)
        TRY(find_schema(self, err));
    return self->has_schema || intent == SESSION_READS ? ALGAL_OK : make_schema(self, err);
}

algal_status session_query(pg_rows *out, postgres_store *self, algal_arena *arena, session_intent intent,
                           const char *statement, pg_arguments arguments, algal_error *err)
{
    *out = (pg_rows){};
    TRY(session_prepare(self, intent, err));
    return self->has_schema ? pg_query(out, &self->connection, arena, statement, arguments, err) : ALGAL_OK;
}
