/*
 * What commands print. A program gets one canonical JSON value; a person gets text, in which nothing that a user or
 * an agent wrote can drive the terminal. A command with a view for people does:
 *
 *     if (!app->for_people)
 *         return cli_print(app, result, err);
 */
#pragma once

#include "cli/cli.h"

#include <stdio.h>

typedef enum cli_style : uint8_t { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_GOOD, STYLE_WARN, STYLE_BAD } cli_style;

/* Canonical text and a newline; indented, for people. */
[[nodiscard]] algal_status cli_print(const cli *app, const algal_json *value, algal_error *err);
/* The bytes as they are, for a patch or a diagram. */
[[nodiscard]] algal_status cli_print_raw(algal_str bytes, algal_error *err);

/* printf, with control characters spelled out, and in colour if `stream` is a terminal and NO_COLOR is not set. */
[[gnu::format(printf, 3, 4)]] void cli_say(FILE *stream, cli_style style, const char *format, ...);

/* Whether notes and errors are for people: stderr is a terminal, and there is no --json. */
bool cli_notes_for_people(const cli *app);

/* Green for `complete` and its like, red for `failed`, yellow for what waits. */
cli_style cli_status_style(algal_str status);

/* The first 12 hex digits, which commands accept in place of a receipt's digest. */
const char *cli_short_digest(algal_arena *arena, algal_digest digest);

/* Columns of text on stdout. The first row is the heading, and a column headed STATUS or OUTCOME is coloured. */
typedef struct cli_table {
    algal_arena *arena;
    size_t columns;
    str_list cells;
} cli_table;

/* The cells are algal_str. */
#define CLI_ROW(table, ...) cli_table_add((table), (algal_str[]){__VA_ARGS__}, COUNT_OF(((algal_str[]){__VA_ARGS__})))

void cli_table_add(cli_table *table, const algal_str *cells, size_t count);
void cli_table_print(const cli_table *table);

/* An array of objects as a table of the named members; `keys` ends with nullptr. */
void cli_print_rows(const cli *app, const algal_json *rows, const char *const *keys);

/* Whether a person is there to answer: stdin and stderr are terminals. */
bool cli_can_ask(void);
/* Asks on stderr and reads a line. Gives the absent view at the end of input, or on a cancel. */
algal_str cli_ask(cli *app, const char *prompt);
