#include "cli/output.h"

#include "kernel/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>
#include <utf8proc.h>

algal_status cli_print_raw(algal_str bytes, algal_error *err)
{
    if (fwrite(str_chars(bytes), 1, bytes.len, stdout) != bytes.len || fflush(stdout) != 0)
        return FAIL_ERRNO(err, "cannot write the output");
    return ALGAL_OK;
}

algal_status cli_print(const cli *app, const algal_json *value, algal_error *err)
{
    SCOPED_ARENA(scratch);
    algal_str text =
        app->for_people ? text_printable(&scratch, json_pretty(&scratch, value)) : json_text_view(&scratch, value);
    (void)fwrite(text.ptr, 1, text.len, stdout);
    return cli_print_raw(STR("\n"), err);
}

void cli_say(FILE *stream, cli_style style, const char *format, ...)
{
    static const char *const codes[] = {
        [STYLE_BOLD] = "1", [STYLE_DIM] = "2", [STYLE_GOOD] = "32", [STYLE_WARN] = "33", [STYLE_BAD] = "31"};
    SCOPED_ARENA(scratch);
    buffer text = {.arena = &scratch};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);

    const char *safe = text_printable(&scratch, buffer_str(&text)).ptr;
    const char *no_colour = getenv("NO_COLOR");
    if (style != STYLE_PLAIN && !(no_colour && *no_colour) && isatty(fileno(stream)))
        fprintf(stream, "\033[%sm%s\033[0m", codes[style], safe);
    else
        fputs(safe, stream);
}

bool cli_notes_for_people(const cli *app)
{
    return isatty(STDERR_FILENO) && !cli_flag(app, "json");
}

cli_style cli_status_style(algal_str status)
{
    static const struct {
        const char *word;
        cli_style style;
    } styles[] = {
        {"complete", STYLE_GOOD},  {"committed", STYLE_GOOD}, {"ok", STYLE_GOOD},      {"approved", STYLE_GOOD},
        {"review", STYLE_GOOD},    {"passed", STYLE_GOOD},    {"failed", STYLE_BAD},   {"stuck", STYLE_BAD},
        {"rejected", STYLE_BAD},   {"denied", STYLE_BAD},     {"repair", STYLE_BAD},   {"suspended", STYLE_WARN},
        {"uncertain", STYLE_WARN}, {"waiting", STYLE_WARN},   {"pending", STYLE_WARN}, {"blocked", STYLE_WARN},
        {"skipped", STYLE_DIM},
    };
    for (size_t i = 0; i < COUNT_OF(styles); i++)
        if (str_is(status, styles[i].word))
            return styles[i].style;
    return STYLE_PLAIN;
}

const char *cli_short_digest(algal_arena *arena, algal_digest digest)
{
    return str_format(arena, "%.12s", DIGEST_HEX(digest)).ptr;
}

/* A cell is one line of modest length, whatever it was given. */
void cli_table_add(cli_table *table, const algal_str *cells, size_t count)
{
    constexpr size_t longest = 100;
    table->columns = count;
    for (size_t i = 0; i < count; i++) {
        algal_str line = text_first_characters(str_take(cells[i], str_find(cells[i], STR("\n"))), longest);
        algal_str shown = STR_JOIN(table->arena, line, line.len < cells[i].len ? STR("…") : STR(""));
        PUSH(table->arena, &table->cells, text_printable(table->arena, shown));
    }
}

static int width_of(algal_str text)
{
    int width = 0;
    while (text.len)
        width += utf8proc_charwidth(text_next(&text));
    return width;
}

void cli_table_print(const cli_table *table)
{
    int *widths = NEW_ARRAY(table->arena, int, table->columns);
    for (size_t i = 0; i < table->cells.count; i++) {
        int width = width_of(table->cells.items[i]);
        if (width > widths[i % table->columns])
            widths[i % table->columns] = width;
    }
    for (size_t i = 0; i < table->cells.count; i++) {
        size_t column = i % table->columns;
        algal_str text = table->cells.items[i];
        algal_str heading = table->cells.items[column];
        cli_style style =
            str_is(heading, "STATUS") || str_is(heading, "OUTCOME") ? cli_status_style(text) : STYLE_PLAIN;
        cli_say(stdout, i < table->columns ? STYLE_BOLD : style, "%.*s", STR_ARG(text));
        if (column + 1 < table->columns)
            printf("%*s", widths[column] - width_of(text) + 2, "");
        else
            putchar('\n');
    }
}

/* `manifestKey` gives MANIFEST KEY. */
static algal_str heading_of(algal_arena *arena, const char *key)
{
    buffer heading = {.arena = arena};
    for (; *key; key++)
        buffer_printf(&heading, isupper((uint8_t)*key) ? " %c" : "%c", toupper((uint8_t)*key));
    return buffer_str(&heading);
}

static algal_str cell_of(algal_arena *arena, const algal_json *value)
{
    algal_digest digest;
    if (algal_digest_parse(&digest, json_str(value)))
        return str_of(cli_short_digest(arena, digest));
    return value ? json_show(arena, value) : STR("");
}

void cli_print_rows(const cli *app, const algal_json *rows, const char *const *keys)
{
    if (json_count(rows) == 0) {
        cli_say(stdout, STYLE_DIM, "(none)\n");
        return;
    }
    cli_table table = {.arena = app->arena};
    for (size_t row = 0; row <= rows->count; row++) {
        str_list cells = {};
        for (const char *const *key = keys; *key; key++)
            PUSH(app->arena, &cells,
                 row ? cell_of(app->arena, algal_json_get(rows->items[row - 1], str_of(*key)))
                     : heading_of(app->arena, *key));
        cli_table_add(&table, cells.items, cells.count);
    }
    cli_table_print(&table);
}

bool cli_can_ask(void)
{
    return isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
}

/* It reads a byte at a time, and not through stdio, so that nothing typed ahead is hidden from the next poll. */
algal_str cli_ask(cli *app, const char *prompt)
{
    cli_say(stderr, STYLE_BOLD, "%s", prompt);
    buffer line = {.arena = app->arena};
    struct pollfd either[] = {{.fd = STDIN_FILENO, .events = POLLIN},
                              {.fd = algal_cancel_fd(app->cancel), .events = POLLIN}};
    for (char c = '\0'; c != '\n'; buffer_add_char(&line, c)) {
        if (TEMP_FAILURE_RETRY(poll(either, COUNT_OF(either), -1)) < 0 || algal_cancel_requested(app->cancel) ||
            read(STDIN_FILENO, &c, 1) != 1) {
            fputc('\n', stderr);
            return (algal_str){};
        }
    }
    return str_copy(app->arena, str_trim(buffer_str(&line)));
}
