/* One connection to PostgreSQL, with results in arenas and failures as errors. Only connection.c knows libpq. */
#pragma once

#include "kernel/base/buffer.h"
#include "kernel/base/error.h"

/* Set the first two members and leave the rest zero. It is for one thread at a time. */
typedef struct pg_connection {
    const char *url;
    const char *label;
    struct pg_conn *handle;   /* nullptr while it is closed */
    const char *prepared[24]; /* the statements that the server has planned, by the address of their text */
} pg_connection;

/* Every cell is in PostgreSQL's binary form, and NULL is the absent view. */
typedef struct pg_rows {
    algal_str *cells;
    size_t count;
    size_t columns;
} pg_rows;

typedef struct pg_arguments {
    const algal_str *items;
    size_t count;
} pg_arguments;

/* Each is an algal_str in the binary form of its type. For `text` and `bytea` that is the bytes themselves. */
#define PG_ARGUMENTS(...) ((pg_arguments){(algal_str[]){__VA_ARGS__}, COUNT_OF(((algal_str[]){__VA_ARGS__}))})
#define PG_NO_ARGUMENTS ((pg_arguments){})

/* Whether it is beyond doubt where the URL's password ends. If not, libpq may take part of it for a host. */
bool postgres_url_is_plain(algal_str url);

[[nodiscard]] algal_status pg_connect(pg_connection *self, algal_error *err);
void pg_close(pg_connection *self);
/* Takes in what the server has sent unasked, and closes the connection if that was its end. Gives whether it is open.
 */
bool pg_poll(pg_connection *self);
int pg_socket(const pg_connection *self);
/* The payload of the next notification that has been taken in, or the absent view. */
algal_str pg_next_notification(pg_connection *self, algal_arena *arena);

/* Runs one statement, which must be a literal, in one round trip. If the connection breaks, it is closed. */
[[nodiscard]] algal_status pg_query(pg_rows *out, pg_connection *self, algal_arena *arena, const char *statement,
                                    pg_arguments arguments, algal_error *err);
/* Runs any number of statements as one transaction. */
[[nodiscard]] algal_status pg_script(pg_connection *self, const char *script, algal_error *err);

/* ---- Binary forms ---- */

static inline algal_str pg_cell(pg_rows rows, size_t row, size_t column)
{
    return row < rows.count ? rows.cells[(row * rows.columns) + column] : (algal_str){};
}

/* An integer of any width that is not negative, or a boolean. */
uint64_t pg_number(algal_str cell);
algal_str pg_bigint(algal_arena *arena, uint64_t number);

/* The server's own numbers for these types. */
typedef enum pg_type : uint8_t { PG_BYTEA = 17, PG_BIGINT = 20, PG_TEXT = 25 } pg_type;

algal_str pg_array(algal_arena *arena, pg_type type, str_list items);
