/*
 * What a command is. Each file in commands/ defines one `const cli_command cli_command_NAME`; parsing, help, the manual
 * page and completions all come from that table.
 */
#pragma once

#include "kernel/json/json.h"

/* A table of options ends with `{}`. */
typedef struct cli_option {
    const char *name;  /* without its dashes */
    const char *value; /* such as "FILE", or "[MODEL]" if it may be left out; nullptr for a flag */
    const char *help;
    char letter;
} cli_option;

/* The tables that a command takes, beside --dir, --json and --help. */
#define CLI_OPTIONS(...) ((const cli_option *const[]){__VA_ARGS__, nullptr})

typedef enum cli_topic : uint8_t {
    CLI_RUNNING,
    CLI_AGENTS,
    CLI_DURABLE,
    CLI_AUTHORING,
    CLI_LEARNING,
    CLI_STORE,
    CLI_SETUP,
    CLI_HIDDEN,
} cli_topic;

typedef struct cli cli;

typedef struct cli_command {
    const char *name;
    const char *operands; /* "RECEIPT [MANIFEST]" or "NAME [WORD...]"; their number is checked against it */
    const char *summary;  /* one line */
    const char *details;  /* optional paragraphs */
    const char *example;  /* whole command lines */
    const cli_option *const *options;
    const struct cli_command *subcommands; /* ends with `{}`; `run` may stand beside them */
    const char *leading_option;            /* such as "--policy": it and its value may stand before the subcommand */
    algal_status (*run)(cli *app, algal_error *err);
    cli_topic topic; /* its heading in `algal --help` */
    bool home_store; /* the store defaults to $ALGAL_HOME; subcommands inherit this */
    bool no_store;   /* --dir is refused; subcommands inherit this */
} cli_command;

#define CLI_DEFAULT_STORE ".algal"

typedef struct cli_given {
    const cli_option *option;
    const char *value; /* nullptr for a flag, or a value that was left out */
} cli_given;

/* One invocation. */
struct cli {
    algal_arena *arena; /* lives as long as the command */
    const cli_command *command;
    LIST(const char *) operands;
    LIST(cli_given) options; /* in the order given */
    const char *home;        /* $ALGAL_HOME */
    const char *dir;         /* where the store is: a folder, or a URL without its password */
    bool for_people;         /* stdout is a terminal, and there is no --json */
    bool negative;           /* set by a command whose answer is no: exit 1 */
    algal_store *store;      /* once cli_store has opened it */
    algal_cancel *cancel;    /* once cli_cancel_on_signal has made it */
};

/* The operand, or nullptr when there are fewer. */
const char *cli_operand(const cli *app, size_t index);
bool cli_flag(const cli *app, const char *name);
/* The last value given for the option, or nullptr. */
const char *cli_value(const cli *app, const char *name);
/* Every value given for an option that repeats. */
str_list cli_values(const cli *app, const char *name);
/* To end a suggested command with: the store in use, and the options of `tables` that were given. `tables` may be null.
 */
const char *cli_same_options(const cli *app, const cli_option *const *tables);
[[nodiscard]] algal_status cli_required(const char **out, const cli *app, const char *name, algal_error *err);
/* Leaves `*out` as it is when the option was not given. */
[[nodiscard]] algal_status cli_number(uint64_t *out, const cli *app, const char *name, uint64_t min, uint64_t max,
                                      algal_error *err);

[[nodiscard]] algal_status cli_store(algal_store **out, cli *app, algal_error *err);
/* From this call on, the first SIGINT, SIGTERM or SIGHUP cancels `app->cancel`, and a second ends the program. */
[[nodiscard]] algal_status cli_cancel_on_signal(cli *app, algal_error *err);

/* Every top-level command, by name. It ends with nullptr. */
extern const cli_command *const cli_commands[];
