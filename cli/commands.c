/* The list of commands. The build writes commands.def, with a line for each file in commands/. */
#include "cli/cli.h"

#define COMMAND(name) extern const cli_command cli_command_##name;
#include "commands.def"
#undef COMMAND

const cli_command *const cli_commands[] = {
#define COMMAND(name) &cli_command_##name,
#include "commands.def" // NOLINT(readability-duplicate-include): once for each expansion
    nullptr,
};
