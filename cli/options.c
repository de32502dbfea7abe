#include "cli/options.h"

#include "kernel/base/text.h"

#include <errno.h>
#include <popt.h>
#include <stdlib.h>

const cli_option cli_common_options[] = {
    {.name = "dir", .value = "STORE", .help = "the store's folder or postgres:// URL"},
    {.name = "json", .help = "print JSON even on a terminal"},
    {.name = "help", .help = "show this help", .letter = 'h'},
    {},
};

const char *cli_path_name(algal_arena *arena, cli_path path)
{
    buffer name = {.arena = arena};
    buffer_add_cstr(&name, "algal");
    EACH (command, path)
        buffer_printf(&name, " %s", (*command)->name);
    return buffer_str(&name).ptr;
}

cli_option_list cli_options_of(algal_arena *arena, cli_path path)
{
    cli_option_list options = {};
    const cli_option *const *tables = path.count ? path.items[path.count - 1]->options : nullptr;
    for (; tables && *tables; tables++)
        for (const cli_option *option = *tables; option->name; option++)
            PUSH(arena, &options, option);

    bool has_store = true;
    EACH (command, path)
        has_store &= !(*command)->no_store;
    for (const cli_option *option = cli_common_options; option->name; option++)
        if (has_store || strcmp(option->name, "dir") != 0)
            PUSH(arena, &options, option);
    return options;
}

static algal_status fail_usage(const cli *app, cli_path path, algal_str word, str_list known, algal_error *err)
{
    algal_str closest = text_closest(word, known.items, known.count);
    if (closest.ptr)
        error_hint(err, "did you mean %s?", closest.ptr);
    else
        error_hint(err, "see `%s --help`", cli_path_name(app->arena, path));
    return ALGAL_PARSE_FAILED;
}

cli_path cli_next_commands(algal_arena *arena, cli_path path)
{
    cli_path next = {};
    for (const cli_command *const *top = cli_commands; path.count == 0 && *top; top++)
        PUSH(arena, &next, *top);
    for (const cli_command *sub = path.count ? path.items[path.count - 1]->subcommands : nullptr; sub && sub->name;
         sub++)
        PUSH(arena, &next, sub);
    return next;
}

/* Adds the command called `word` to the path. Where the path may end, any other word is an operand. */
static algal_status follow(bool *followed, cli_path *path, const cli *app, algal_str word, algal_error *err)
{
    cli_path next = cli_next_commands(app->arena, *path);
    str_list names = {};
    EACH (command, next) {
        *followed = str_is(word, (*command)->name);
        if (*followed) {
            PUSH(app->arena, path, *command);
            return ALGAL_OK;
        }
        PUSH(app->arena, &names, str_of((*command)->name));
    }
    if (path->count && path->items[path->count - 1]->run)
        return ALGAL_OK;
    algal_error_set(err, ALGAL_PARSE_FAILED, "%s has no command \"%s\"", cli_path_name(app->arena, *path), word.ptr);
    return fail_usage(app, *path, word, names, err);
}

/* Whether argument `index` is `option`, or the value that follows it. */
static bool belongs_to(const char *option, str_list arguments, size_t index)
{
    algal_str word = arguments.items[index];
    return option && (str_is(str_take(word, str_find(word, STR("="))), option) ||
                      (index && str_is(arguments.items[index - 1], option)));
}

/* Takes the command words out of `arguments`. Only the common options may stand among them. */
static algal_status find_command(cli_path *path, const char **rest, const cli *app, str_list arguments,
                                 algal_error *err)
{
    bool among_commands = true;
    for (size_t i = 0; i < arguments.count; i++) {
        algal_str word = arguments.items[i];
        const char *leading = path->count ? path->items[0]->leading_option : nullptr;
        bool is_common = belongs_to("--dir", arguments, i) || belongs_to(leading, arguments, i) ||
                         str_is(word, "--json") || str_is(word, "--help") || str_is(word, "-h");
        bool followed = false;
        if (among_commands && !str_starts_with(word, STR("-")) && !is_common)
            TRY(follow(&followed, path, app, word, err));
        among_commands &= followed || is_common;
        if (!followed)
            *rest++ = word.ptr;
    }
    return ALGAL_OK;
}

static struct poptOption *popt_table(algal_arena *arena, cli_option_list options)
{
    struct poptOption *table = NEW_ARRAY(arena, struct poptOption, options.count + 1);
    for (size_t i = 0; i < options.count; i++) {
        const cli_option *option = options.items[i];
        unsigned kind = option->value ? POPT_ARG_STRING : POPT_ARG_NONE;
        if (option->value && option->value[0] == '[')
            kind |= POPT_ARGFLAG_OPTIONAL;
        table[i] = (struct poptOption){
            .longName = option->name, .shortName = option->letter, .argInfo = kind, .val = (int)i + 1};
    }
    return table;
}

static void free_popt(void *context)
{
    poptFreeContext(context);
}

static algal_status parse_options(cli *app, cli_path path, const char **argv, algal_error *err)
{
    cli_option_list options = cli_options_of(app->arena, path);
    int argc = 0;
    while (argv[argc])
        argc++;
    poptContext context = poptGetContext(nullptr, argc, argv, popt_table(app->arena, options), POPT_CONTEXT_NO_EXEC);
    arena_defer(app->arena, free_popt, context);

    int found;
    while ((found = poptGetNextOpt(context)) > 0 && (size_t)found <= options.count) {
        char *value = poptGetOptArg(context);
        arena_defer(app->arena, free, value);
        PUSH(app->arena, &app->options, {options.items[found - 1], value});
    }
    if (found < -1) {
        const char *bad = poptBadOption(context, POPT_BADOPTION_NOALIAS);
        algal_str name = str_take(str_of(bad), str_find(str_of(bad), STR("=")));
        str_list names = {};
        EACH (option, options)
            if (found == POPT_ERROR_BADOPT)
                PUSH(app->arena, &names, str_format(app->arena, "--%s", (*option)->name));
        algal_error_set(err, ALGAL_PARSE_FAILED, "%.*s: %s", STR_ARG(name), poptStrerror(found));
        return fail_usage(app, path, name, names, err);
    }
    for (const char *operand; (operand = poptGetArg(context));)
        PUSH(app->arena, &app->operands, operand);
    return ALGAL_OK;
}

algal_status cli_parse(cli_path *path, cli *app, str_list arguments, algal_error *err)
{
    const char **argv = NEW_ARRAY(app->arena, const char *, arguments.count + 2);
    argv[0] = "algal";
    TRY(find_command(path, argv + 1, app, arguments, err));
    app->command = path->count ? path->items[path->count - 1] : nullptr;
    return parse_options(app, *path, argv, err);
}

algal_status cli_check_operands(const cli *app, cli_path path, algal_error *err)
{
    size_t least = 0;
    size_t most = 0;
    algal_str rest = str_of(app->command->operands);
    for (algal_str word; rest.len && str_split(&word, &rest, STR(" ")); most++) {
        least += !str_starts_with(word, STR("["));
        if (str_contains(word, STR("...")))
            most = SIZE_MAX / 2;
    }
    if (app->operands.count >= least && app->operands.count <= most)
        return ALGAL_OK;
    algal_error_set(err, ALGAL_PARSE_FAILED, "usage: %s%s%s", cli_path_name(app->arena, path), most ? " " : "",
                    most ? app->command->operands : "");
    return fail_usage(app, path, STR(""), (str_list){}, err);
}

const char *cli_operand(const cli *app, size_t index)
{
    return index < app->operands.count ? app->operands.items[index] : nullptr;
}

static const cli_given *last_given(const cli *app, const char *name)
{
    const cli_given *last = nullptr;
    EACH (given, app->options)
        if (strcmp(given->option->name, name) == 0)
            last = given;
    return last;
}

bool cli_flag(const cli *app, const char *name)
{
    return last_given(app, name);
}

const char *cli_value(const cli *app, const char *name)
{
    const cli_given *given = last_given(app, name);
    return given ? given->value : nullptr;
}

str_list cli_values(const cli *app, const char *name)
{
    str_list values = {};
    EACH (given, app->options)
        if (strcmp(given->option->name, name) == 0 && given->value)
            PUSH(app->arena, &values, str_of(given->value));
    return values;
}

static bool is_among(const cli_option *wanted, const cli_option *const *tables)
{
    for (; tables && *tables; tables++)
        for (const cli_option *option = *tables; option->name; option++)
            if (option == wanted)
                return true;
    return false;
}

const char *cli_same_options(const cli *app, const cli_option *const *tables)
{
    buffer words = {.arena = app->arena};
    algal_str store = str_of(app->dir);
    /* A database's URL may hold a password. */
    if (!str_is(store, CLI_DEFAULT_STORE))
        buffer_printf(&words, " --dir %s",
                      str_contains(store, STR("://")) ? "URL" : str_shell_word(app->arena, store).ptr);
    EACH (given, app->options) {
        if (!is_among(given->option, tables))
            continue;
        buffer_printf(&words, " --%s", given->option->name);
        if (given->value)
            buffer_printf(&words, " %s", str_shell_word(app->arena, str_of(given->value)).ptr);
    }
    return buffer_str(&words).ptr;
}

algal_status cli_required(const char **out, const cli *app, const char *name, algal_error *err)
{
    *out = cli_value(app, name);
    return *out ? ALGAL_OK : FAIL(err, ALGAL_PARSE_FAILED, "--%s is required", name);
}

algal_status cli_number(uint64_t *out, const cli *app, const char *name, uint64_t min, uint64_t max, algal_error *err)
{
    const char *text = cli_value(app, name);
    if (!text)
        return ALGAL_OK;
    char *end;
    errno = 0;
    uint64_t number = strtoull(text, &end, 10);
    if (text[0] < '0' || text[0] > '9' || *end || errno || number < min || number > max)
        return FAIL(err, ALGAL_PARSE_FAILED, "--%s takes a whole number from %lu to %lu, not \"%s\"", name, min, max,
                    text);
    *out = number;
    return ALGAL_OK;
}
