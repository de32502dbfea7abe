#include "adapters/postgres/connection.h"

#include "adapters/dynamic.h"
#include "kernel/base/text.h"

#include <libpq-fe.h>
#include <poll.h>

/* clang-format off */
#define PQ_FUNCTIONS(X) \
    X(PQclear) X(PQconnectdbParams) X(PQconninfoFree) X(PQconninfoParse) X(PQconsumeInput) X(PQerrorMessage) X(PQexec) \
    X(PQexecPrepared) X(PQfinish) X(PQfreemem) X(PQgetisnull) X(PQgetlength) X(PQgetvalue) X(PQnfields) X(PQnotifies) \
    X(PQntuples) X(PQprepare) X(PQresultErrorField) X(PQresultStatus) X(PQserverVersion) X(PQsetNoticeProcessor) \
    X(PQsocket) X(PQstatus)
/* clang-format on */

DYNAMIC_LIBRARY(pq, PQ_FUNCTIONS, .file = "libpq.so.5", .package = "libpq5");

/* The first with idle_session_timeout, which is what ends a lease. */
constexpr int OLDEST_SERVER = 140'000;
constexpr size_t MAX_ARGUMENTS = 8;
constexpr size_t MAX_REASON_CHARACTERS = 400;

#define ESCAPING_HINT                                                                                                  \
    "write postgres://USER:PASSWORD@HOST:PORT/DATABASE, with %40 for @, %2F for /, %3F for ? and %25 for % in a name " \
    "or password"

static void clear_result(PGresult *const *result)
{
    pq.PQclear(*result);
}

#define SCOPED_RESULT [[gnu::cleanup(clear_result)]] PGresult *

static void ignore_notice(void *, const char *)
{
}

void pg_close(pg_connection *self)
{
    if (self->handle)
        pq.PQfinish(self->handle);
    *self = (pg_connection){.url = self->url, .label = self->label};
}

static algal_status fail(pg_connection *self, const char *what, const PGresult *result, algal_error *err)
{
    const char *primary = result ? pq.PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY) : nullptr;
    algal_str reason =
        text_first_line(str_of(primary ? primary : pq.PQerrorMessage(self->handle)), MAX_REASON_CHARACTERS);
    /* The message may reach a receipt, so the address and the server's words go around it. */
    algal_error_set(err, ALGAL_IO_FAILED, "%s", what);
    error_at(err, "%s", self->label);
    error_hint(err, "%.*s", STR_ARG(reason));
    return ALGAL_IO_FAILED;
}

static algal_status check_url(const pg_connection *self, algal_error *err)
{
    PQconninfoOption *options =
        postgres_url_is_plain(str_of(self->url)) ? pq.PQconninfoParse(self->url, nullptr) : nullptr;
    if (!options)
        return FAIL_HINT(err, ALGAL_PARSE_FAILED, ESCAPING_HINT,
                         "the store's URL is malformed, or has a parameter that libpq does not know");
    pq.PQconninfoFree(options);
    return ALGAL_OK;
}

algal_status pg_connect(pg_connection *self, algal_error *err)
{
    TRY(dynamic_load(&pq_library, err));
    TRY(check_url(self, err));
    /* A server that vanishes must not be waited on for the system's two hours. The URL comes last, and so wins. */
    const char *const names[] = {"fallback_application_name",
                                 "connect_timeout",
                                 "keepalives_idle",
                                 "keepalives_interval",
                                 "tcp_user_timeout",
                                 "dbname",
                                 nullptr};
    const char *const values[] = {"algal", "10", "10", "5", "30000", self->url, nullptr};
    self->handle = pq.PQconnectdbParams(names, values, true);
    algal_status status = ALGAL_OK;
    if (pq.PQstatus(self->handle) != CONNECTION_OK)
        status = fail(self, "cannot connect to the store", nullptr, err);
    else if (pq.PQserverVersion(self->handle) < OLDEST_SERVER)
        status = FAIL(err, ALGAL_IO_FAILED, "a store needs PostgreSQL 14 or later");
    if (status == ALGAL_OK)
        pq.PQsetNoticeProcessor(self->handle, ignore_notice, nullptr);
    else
        pg_close(self);
    return status;
}

int pg_socket(const pg_connection *self)
{
    return self->handle ? pq.PQsocket(self->handle) : -1;
}

bool pg_poll(pg_connection *self)
{
    while (self->handle && poll(&(struct pollfd){pg_socket(self), .events = POLLIN}, 1, 0) > 0)
        if (!pq.PQconsumeInput(self->handle))
            pg_close(self);
    return self->handle;
}

algal_str pg_next_notification(pg_connection *self, algal_arena *arena)
{
    PGnotify *notification = pq.PQnotifies(self->handle);
    if (!notification)
        return (algal_str){};
    algal_str payload = str_copy(arena, str_of(notification->extra));
    pq.PQfreemem(notification);
    return payload;
}

static algal_status check_result(pg_connection *self, const PGresult *result, algal_error *err)
{
    ExecStatusType status = pq.PQresultStatus(result);
    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK)
        return ALGAL_OK;
    if (pq.PQstatus(self->handle) == CONNECTION_OK)
        return fail(self, "the store's server refused a request", result, err);
    fail(self, "the connection to the store was lost", result, err);
    pg_close(self);
    return ALGAL_IO_FAILED;
}

algal_status pg_script(pg_connection *self, const char *script, algal_error *err)
{
    SCOPED_RESULT result = pq.PQexec(self->handle, script);
    return check_result(self, result, err);
}

/* A statement's name is a letter for its place among those prepared. */
static algal_status prepare(char *out, pg_connection *self, const char *statement, algal_error *err)
{
    size_t index = 0;
    while (self->prepared[index] && self->prepared[index] != statement)
        if (++index == COUNT_OF(self->prepared))
            return FAIL(err, ALGAL_INTERNAL, "a connection has no room for another statement");
    *out = (char)('a' + index);
    if (self->prepared[index])
        return ALGAL_OK;
    SCOPED_RESULT result = pq.PQprepare(self->handle, (char[]){*out, '\0'}, statement, 0, nullptr);
    TRY(check_result(self, result, err));
    self->prepared[index] = statement;
    return ALGAL_OK;
}

static pg_rows copy_rows(algal_arena *arena, const PGresult *result)
{
    int count = pq.PQntuples(result);
    int columns = pq.PQnfields(result);
    pg_rows rows = {NEW_ARRAY(arena, algal_str, (size_t)count * (size_t)columns), (size_t)count, (size_t)columns};
    algal_str *cell = rows.cells;
    for (int row = 0; row < count; row++)
        for (int column = 0; column < columns; column++, cell++)
            if (!pq.PQgetisnull(result, row, column))
                *cell = str_copy(arena, (algal_str){pq.PQgetvalue(result, row, column),
                                                    (size_t)pq.PQgetlength(result, row, column)});
    return rows;
}

algal_status pg_query(pg_rows *out, pg_connection *self, algal_arena *arena, const char *statement,
                      pg_arguments arguments, algal_error *err)
{
    const char *values[MAX_ARGUMENTS] = {};
    int lengths[MAX_ARGUMENTS] = {};
    int are_binary[MAX_ARGUMENTS] = {};
    for (size_t i = 0; i < arguments.count; i++) {
        values[i] = str_chars(arguments.items[i]);
        lengths[i] = (int)arguments.items[i].len;
        are_binary[i] = true;
    }
    char name[2] = {};
    TRY(prepare(name, self, statement, err));
    SCOPED_RESULT result =
        pq.PQexecPrepared(self->handle, name, (int)arguments.count, values, lengths, are_binary, true);
    TRY(check_result(self, result, err));
    *out = copy_rows(arena, result);
    return ALGAL_OK;
}

uint64_t pg_number(algal_str cell)
{
    uint64_t number = 0;
    for (size_t i = 0; i < cell.len; i++)
        number = number << 8 | (uint8_t)cell.ptr[i];
    return number;
}

static void add_number(buffer *out, uint64_t number, size_t bytes)
{
    while (bytes--)
        buffer_add_char(out, (char)(number >> (8 * bytes)));
}

algal_str pg_bigint(algal_arena *arena, uint64_t number)
{
    buffer out = {.arena = arena};
    add_number(&out, number, 8);
    return buffer_str(&out);
}

algal_str pg_array(algal_arena *arena, pg_type type, str_list items)
{
    buffer out = {.arena = arena};
    /* One dimension, no NULL, the type, the length and the first index. */
    const uint64_t header[] = {1, 0, type, items.count, 1};
    for (size_t i = 0; i < COUNT_OF(header); i++)
        add_number(&out, header[i], 4);
    EACH (item, items) {
        add_number(&out, item->len, 4);
        buffer_add(&out, *item);
    }
    return buffer_str(&out);
}
