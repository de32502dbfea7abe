/* Reading and writing entries. Each call is one statement, and so one round trip; schema.sql has the other half. */
#include "adapters/postgres/postgres.h"
#include "adapters/postgres/session.h"

/* The server takes no message above 1 GB, and holds a few copies of one while it works. */
constexpr size_t MAX_BATCH_BYTES = 512'000'000;

static const algal_str kind_names[] = {
    [STORE_RECORD] = STR_INIT("record"), [STORE_BLOB] = STR_INIT("blob"),   [STORE_LOG] = STR_INIT("log"),
    [STORE_MARK] = STR_INIT("mark"),     [STORE_SHELF] = STR_INIT("shelf"),
};

static const algal_str action_names[] = {
    [STORE_CREATE] = STR_INIT("create"), [STORE_ADD] = STR_INIT("replace"),   [STORE_REPLACE] = STR_INIT("replace"),
    [STORE_APPEND] = STR_INIT("append"), [STORE_DELETE] = STR_INIT("delete"),
};

static store_kind kind_named(algal_str name)
{
    store_kind kind = STORE_RECORD;
    while (kind < STORE_SHELF && !str_equal(kind_names[kind], name))
        kind++;
    return kind;
}

static algal_status query(pg_rows *out, algal_store *store, algal_arena *arena, session_intent intent,
                          const char *statement, pg_arguments arguments, algal_error *err)
{
    postgres_store *self = (postgres_store *)store;
    SCOPED_LOCK(&self->mutex);
    return session_query(out, self, arena, intent, statement, arguments, err);
}

static algal_status postgres_read(algal_str *out, algal_store *store, algal_arena *arena, store_key key,
                                  algal_error *err)
{
    pg_rows rows;
    TRY(query(&rows, store, arena, SESSION_READS,
              "SELECT bytes FROM algal.entries WHERE shelf = $1 AND kind = $2 AND name = $3",
              PG_ARGUMENTS(key.shelf, kind_names[key.kind], key.name), err));
    *out = pg_cell(rows, 0, 0);
    return ALGAL_OK;
}

static algal_status postgres_read_log(str_list *out, algal_store *store, algal_arena *arena, store_key key,
                                      uint64_t *position, algal_error *err)
{
    pg_rows rows;
    TRY(query(&rows, store, arena, SESSION_READS,
              "SELECT number, bytes FROM algal.lines WHERE shelf = $1 AND name = $2 AND number > $3 ORDER BY number",
              PG_ARGUMENTS(key.shelf, key.name, pg_bigint(arena, *position)), err));
    for (size_t row = 0; row < rows.count; row++) {
        if (pg_number(pg_cell(rows, row, 0)) != ++*position) {
            algal_error_set(err, ALGAL_PARSE_FAILED, "the log has lost line %lu", *position);
            error_at(err, "%s: %.*s/%.*s", store->location, STR_ARG(key.shelf), STR_ARG(key.name));
            return ALGAL_PARSE_FAILED;
        }
        PUSH(arena, out, pg_cell(rows, row, 1));
    }
    return ALGAL_OK;
}

static algal_status postgres_list(store_keys *out, algal_store *store, algal_arena *arena, algal_str shelf,
                                  algal_error *err)
{
    pg_rows rows;
    TRY(query(&rows, store, arena, SESSION_READS,
              "SELECT kind, name FROM algal.entries WHERE shelf = $1 UNION SELECT 'shelf', algal.inner_shelves($1)",
              PG_ARGUMENTS(shelf), err));
    for (size_t row = 0; row < rows.count; row++)
        PUSH(arena, out, (store_key){kind_named(pg_cell(rows, row, 0)), shelf, pg_cell(rows, row, 1)});
    return ALGAL_OK;
}

/* Keys go to the server as an array for each of their parts. */
typedef struct key_columns {
    str_list shelves;
    str_list kinds;
    str_list names;
} key_columns;

#define KEY_ARRAYS(arena, keys)                                                                                        \
    pg_array((arena), PG_TEXT, (keys).shelves), pg_array((arena), PG_TEXT, (keys).kinds),                              \
        pg_array((arena), PG_TEXT, (keys).names)

static void add_key(key_columns *keys, algal_arena *arena, store_key key)
{
    PUSH(arena, &keys->shelves, key.shelf);
    PUSH(arena, &keys->kinds, kind_names[key.kind]);
    PUSH(arena, &keys->names, key.name);
}

#define LAZILY ", set_config('synchronous_commit', 'off', true)"

/* Most commits are one step of a journal, which needs none of the unpacking that a batch does. */
static algal_status append_one(algal_store *store, const store_change *change, bool lazy, algal_error *err)
{
    SCOPED_ARENA(scratch);
    pg_rows rows;
    return query(&rows, store, &scratch, SESSION_WRITES,
                 lazy ? "SELECT algal.append($1, $2, $3)" LAZILY : "SELECT algal.append($1, $2, $3)",
                 PG_ARGUMENTS(change->key.shelf, change->key.name, change->bytes), err);
}

/* The batch's lease needs no check: while any is held, the session that holds it is the only one there is. */
static algal_status postgres_commit(algal_store *store, const store_batch *batch, algal_error *err)
{
    if (batch->changes.count == 1 && batch->changes.items->action == STORE_APPEND)
        return append_one(store, batch->changes.items, batch->lazy, err);

    SCOPED_ARENA(scratch);
    key_columns keys = {};
    str_list actions = {};
    str_list contents = {};
    size_t bytes = 0;
    bool lazy = batch->lazy;
    EACH (change, batch->changes) {
        if (change->action == STORE_BARRIER)
            continue;
        add_key(&keys, &scratch, change->key);
        PUSH(&scratch, &actions, action_names[change->action]);
        PUSH(&scratch, &contents, change->bytes);
        bytes += change->bytes.len;
        lazy = lazy && change->action == STORE_APPEND;
    }
    if (bytes > MAX_BATCH_BYTES)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "a write to PostgreSQL is limited to %zu bytes", MAX_BATCH_BYTES);
    pg_rows rows;
    return query(&rows, store, &scratch, SESSION_WRITES,
                 lazy ? "SELECT algal.apply($1, $2, $3, $4, $5)" LAZILY : "SELECT algal.apply($1, $2, $3, $4, $5)",
                 PG_ARGUMENTS(pg_array(&scratch, PG_TEXT, actions), KEY_ARRAYS(&scratch, keys),
                              pg_array(&scratch, PG_BYTEA, contents)),
                 err);
}

static algal_status postgres_activity(store_activity *out, algal_store *store, algal_error *err)
{
    SCOPED_ARENA(scratch);
    pg_rows rows;
    TRY(query(&rows, store, &scratch, SESSION_READS, "SELECT algal.now_ms(), algal.oldest_lease()", PG_NO_ARGUMENTS,
              err));
    algal_str oldest = pg_cell(rows, 0, 1);
    *out = (store_activity){(int64_t)pg_number(pg_cell(rows, 0, 0)),
                            oldest.ptr ? (int64_t)pg_number(oldest) : STORE_NO_LEASE};
    return ALGAL_OK;
}

static algal_status postgres_survey(store_entries *out, algal_store *store, algal_arena *arena, algal_error *err)
{
    pg_rows rows;
    TRY(query(&rows, store, arena, SESSION_READS,
              "SELECT kind, shelf, name, written_ms FROM algal.entries WHERE kind <> 'shelf'", PG_NO_ARGUMENTS, err));
    for (size_t row = 0; row < rows.count; row++) {
        store_key key = {kind_named(pg_cell(rows, row, 0)), pg_cell(rows, row, 1), pg_cell(rows, row, 2)};
        PUSH(arena, out, (store_entry){key, (int64_t)pg_number(pg_cell(rows, row, 3))});
    }
    return ALGAL_OK;
}

static algal_status postgres_discard(bool *out, algal_store *store, store_keys keys, int64_t before_ms,
                                     algal_error *err)
{
    SCOPED_ARENA(scratch);
    key_columns columns = {};
    EACH (key, keys)
        add_key(&columns, &scratch, *key);
    pg_rows rows;
    TRY(query(&rows, store, &scratch, SESSION_WRITES, "SELECT algal.discard($1, $2, $3, $4)",
              PG_ARGUMENTS(KEY_ARRAYS(&scratch, columns), pg_bigint(&scratch, (uint64_t)before_ms)), err));
    for (size_t row = 0; row < rows.count; row++)
        if (pg_number(pg_cell(rows, row, 0)) < keys.count)
            out[pg_number(pg_cell(rows, row, 0))] = true;
    return ALGAL_OK;
}

/* Until a vacuum, a deleted row is only hidden. */
static algal_status postgres_tidy(algal_store *store, int64_t, algal_error *err)
{
    postgres_store *self = (postgres_store *)store;
    SCOPED_LOCK(&self->mutex);
    TRY(session_prepare(self, SESSION_WRITES, err));
    return pg_script(&self->connection, "VACUUM (SKIP_LOCKED) algal.entries, algal.lines", err);
}

static void close_store(void *closed)
{
    postgres_store *self = closed;
    postgres_stop_heartbeat(self);
    pg_close(&self->connection);
}

algal_status postgres_open(algal_store **out, algal_arena *arena, const char *url, int64_t lease_ms, algal_error *err)
{
    static const store_upkeep upkeep = {postgres_activity, postgres_survey, postgres_discard, postgres_tidy};
    static const store_backend backend = {
        .read = postgres_read,
        .read_log = postgres_read_log,
        .list = postgres_list,
        .commit = postgres_commit,
        .lease = postgres_take_lease,
        .claim = postgres_claim,
        .watch = postgres_watch,
        .upkeep = &upkeep,
        .durable_marks = true,
        .remote = true,
    };
    const char *label = postgres_label(arena, str_of(url)).ptr;
    postgres_store *self = NEW(arena, postgres_store);
    *self = (postgres_store){{&backend, label},
                             lease_ms,
                             PTHREAD_MUTEX_INITIALIZER,
                             .connection = {.url = str_cstr(arena, str_of(url)), .label = label}};
    TRY(algal_cancel_new(&self->closing, arena, err));
    arena_defer(arena, close_store, self);
    TRY(session_prepare(self, SESSION_READS, err));
    *out = &self->store;
    return ALGAL_OK;
}
