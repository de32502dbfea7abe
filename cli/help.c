/* `--help`, from the command tables. */
#include "cli/options.h"
#include "cli/output.h"

static const char *topic_name(cli_topic topic)
{
    static const char *const names[] = {
        [CLI_RUNNING] = "Run and check",
        [CLI_AGENTS] = "Editors and coding agents",
        [CLI_DURABLE] = "Durable work",
        [CLI_AUTHORING] = "Write and share organisms",
        [CLI_LEARNING] = "Memory and selection",
        [CLI_STORE] = "The store",
        [CLI_SETUP] = "Set up",
        [CLI_HIDDEN] = "",
    };
    return names[topic];
}

static void print_heading(const char *heading)
{
    cli_say(stdout, STYLE_BOLD, "\n%s\n", heading);
}

static void print_indented(const char *text)
{
    algal_str rest = str_trim(str_of(text));
    for (algal_str line; str_split(&line, &rest, STR("\n"));)
        printf("  %.*s\n", STR_ARG(line));
}

static void print_overview(void)
{
    puts("algal makes AI coding work durable and checkable.\n\nUsage: algal COMMAND [OPTION]...");
    for (cli_topic topic = 0; topic < CLI_HIDDEN; topic++) {
        bool is_first = true;
        for (const cli_command *const *command = cli_commands; *command; command++) {
            if ((*command)->topic != topic)
                continue;
            if (is_first)
                print_heading(topic_name(topic));
            is_first = false;
            printf("  %-12s %s\n", (*command)->name, (*command)->summary);
        }
    }
    puts("\n`algal COMMAND --help` explains a command, with an example. `algal --version` prints the version.\n"
         "The exit status is 0 for success, 1 for a negative result and 2 for an error.");
}

const char *cli_option_usage(algal_arena *arena, const cli_option *option)
{
    buffer usage = {.arena = arena};
    if (option->letter)
        buffer_printf(&usage, "-%c, ", option->letter);
    buffer_printf(&usage, "--%s", option->name);
    if (option->value)
        buffer_printf(&usage, " %s", option->value);
    return buffer_str(&usage).ptr;
}

static void print_options(algal_arena *arena, cli_option_list options)
{
    print_heading("Options");
    EACH (option, options)
        printf("  %-26s %s\n", cli_option_usage(arena, *option), (*option)->help);
}

static void print_subcommands(const cli_command *command)
{
    print_heading("Commands");
    for (const cli_command *sub = command->subcommands; sub->name; sub++)
        if (sub->topic != CLI_HIDDEN)
            printf("  %-18s %s\n", sub->name, sub->summary);
}

void cli_print_help(const cli *app, cli_path path)
{
    if (path.count == 0) {
        print_overview();
        return;
    }
    const cli_command *command = path.items[path.count - 1];
    const char *name = cli_path_name(app->arena, path);
    printf("%s\n\n", command->summary);
    if (command->run)
        printf("Usage: %s%s%s [OPTION]...\n", name, command->operands ? " " : "",
               command->operands ? command->operands : "");
    if (command->subcommands)
        printf("%s %s COMMAND [OPTION]...\n", command->run ? "      " : "Usage:", name);
    if (command->details)
        printf("\n%.*s\n", STR_ARG(str_trim(str_of(command->details))));
    if (command->subcommands)
        print_subcommands(command);
    if (command->run)
        print_options(app->arena, cli_options_of(app->arena, path));

    const char *example = command->example || !command->subcommands ? command->example : command->subcommands->example;
    if (example) {
        print_heading("Example");
        print_indented(example);
    }
}
