/* From argv to a command and its options, and from the same tables to help. */
#pragma once

#include "cli/cli.h"

/* A command, and the way to it from the top. */
typedef LIST(const cli_command *) cli_path;

/* --dir, --json and --help. */
extern const cli_option cli_common_options[];

/* Follows the command words in `arguments`, and parses the rest into `app`. `path` is empty when there is no command.
 */
[[nodiscard]] algal_status cli_parse(cli_path *path, cli *app, str_list arguments, algal_error *err);
[[nodiscard]] algal_status cli_check_operands(const cli *app, cli_path path, algal_error *err);

typedef LIST(const cli_option *) cli_option_list;

/* Every option that the command at the end of `path` takes. */
cli_option_list cli_options_of(algal_arena *arena, cli_path path);
/* Such as `-p, --prompt TEXT`. */
const char *cli_option_usage(algal_arena *arena, const cli_option *option);
/* The commands that may follow `path`. */
cli_path cli_next_commands(algal_arena *arena, cli_path path);
/* Such as `algal store put`. */
const char *cli_path_name(algal_arena *arena, cli_path path);

void cli_print_help(const cli *app, cli_path path);
