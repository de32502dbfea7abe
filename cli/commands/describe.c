/* The manual page and the shells' completions, made from the same tables as `--help`. `make install` runs these. */
#include "cli/options.h"
#include "cli/output.h"

typedef void command_writer(buffer *out, cli_path path);

/* Calls `write` for every command below `path` that help shows, each before its subcommands. */
static void walk(buffer *out, cli_path path, command_writer *write)
{
    cli_path next = cli_next_commands(out->arena, path);
    EACH (command, next) {
        if ((*command)->topic == CLI_HIDDEN)
            continue;
        cli_path longer = path;
        PUSH(out->arena, &longer, *command);
        write(out, longer);
        walk(out, longer, write);
    }
}

/* Each line as roff text: nothing in it is a request or an escape, and a hyphen stays one. */
static void add_roff(buffer *out, const char *text)
{
    algal_str rest = str_replace(out->arena, str_trim(str_of(text)), STR("\\"), STR("\\e"));
    rest = str_replace(out->arena, str_replace(out->arena, rest, STR("-"), STR("\\-")), STR("'"), STR("\\(aq"));
    for (algal_str line; str_split(&line, &rest, STR("\n"));)
        buffer_printf(out, line.len ? "\\&%.*s\n" : ".PP%.*s\n", STR_ARG(line));
}

static bool is_common(const cli_option *option)
{
    for (const cli_option *common = cli_common_options; common->name; common++)
        if (common == option)
            return true;
    return false;
}

static void write_manual_entry(buffer *out, cli_path path)
{
    const cli_command *command = path.items[path.count - 1];
    buffer_add_cstr(out, ".SS\n");
    add_roff(out, str_format(out->arena, "%s %s", cli_path_name(out->arena, path),
                             command->operands ? command->operands : "")
                      .ptr);
    add_roff(out, str_format(out->arena, "%s.\n%s", command->summary, command->details ? command->details : "").ptr);
    cli_option_list options = cli_options_of(out->arena, path);
    EACH (option, options) {
        if (is_common(*option))
            continue;
        buffer_add_cstr(out, ".TP\n.B\n");
        add_roff(out, cli_option_usage(out->arena, *option));
        add_roff(out, (*option)->help);
    }
    if (command->example) {
        buffer_add_cstr(out, ".PP\n.EX\n");
        add_roff(out, command->example);
        buffer_add_cstr(out, ".EE\n");
    }
}

static const char manual_head[] = {
#embed "cli/manual/algal.1.in"
};

static algal_status print_manual(cli *app, algal_error *err)
{
    buffer out = {.arena = app->arena};
    buffer_add(&out, str_replace(app->arena, (algal_str){manual_head, sizeof manual_head}, STR("@VERSION@"),
                                 STR(ALGAL_VERSION)));
    walk(&out, (cli_path){}, write_manual_entry);
    return cli_print_raw(buffer_str(&out), err);
}

/* One arm of a shell's `case`: what may follow this command, each as `word:description`. */
static void write_completions(buffer *out, cli_path path)
{
    algal_arena *arena = out->arena;
    buffer_printf(out, "    '%s')\n        commands=(", cli_path_name(arena, path));
    cli_path next = cli_next_commands(arena, path);
    EACH (command, next)
        if ((*command)->topic != CLI_HIDDEN)
            buffer_printf(out, "\n            %s",
                          str_shell_word(arena, str_format(arena, "%s:%s", (*command)->name, (*command)->summary)).ptr);
    buffer_add_cstr(out, ")\n        flags=(");
    cli_option_list options = cli_options_of(arena, path);
    EACH (option, options)
        buffer_printf(out, "\n            %s",
                      str_shell_word(arena, str_format(arena, "--%s:%s", (*option)->name, (*option)->help)).ptr);
    buffer_add_cstr(out, ") ;;\n");
}

static algal_status print_completions(const cli *app, algal_str script, algal_error *err)
{
    buffer cases = {.arena = app->arena};
    write_completions(&cases, (cli_path){});
    walk(&cases, (cli_path){}, write_completions);
    return cli_print_raw(str_replace(app->arena, script, STR("    # @CASES@\n"), buffer_str(&cases)), err);
}

static const char bash_script[] = {
#embed "cli/manual/completion.bash.in"
};
static const char zsh_script[] = {
#embed "cli/manual/completion.zsh.in"
};

static algal_status print_bash(cli *app, algal_error *err)
{
    return print_completions(app, (algal_str){bash_script, sizeof bash_script}, err);
}

static algal_status print_zsh(cli *app, algal_error *err)
{
    return print_completions(app, (algal_str){zsh_script, sizeof zsh_script}, err);
}

static const cli_command subcommands[] = {
    {.name = "man",
     .summary = "Print the manual page",
     .example = "algal describe man | man -l -",
     .run = print_manual},
    {.name = "bash",
     .summary = "Print completions for bash",
     .example = "source <(algal describe bash)",
     .run = print_bash},
    {.name = "zsh",
     .summary = "Print completions for zsh",
     .example = "algal describe zsh > ~/.zfunc/_algal",
     .run = print_zsh},
    {},
};

const cli_command cli_command_describe = {
    .name = "describe",
    .summary = "Print the manual page, or completions for a shell",
    .subcommands = subcommands,
    .topic = CLI_SETUP,
    .no_store = true,
};
