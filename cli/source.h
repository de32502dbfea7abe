/* What the commands that take `.algal` source share. */
#pragma once

#include "cli/cli.h"
#include "kernel/lang/lang.h"

#define CLI_SOURCE_OPTIONS                                                                                             \
    {.name = "source-root", .value = "DIR", .help = "the folder that imports may not leave (default: the program's)"}, \
        {.name = "diagnostic-format", .value = "FORM", .help = "print a source error as json or text"}

/* --source-root and --diagnostic-format, for a command that does not take cli_load_options. */
extern const cli_option cli_source_options[];

/* Compiles the file, or standard input for `-`, whatever its name.  */
[[nodiscard]] algal_status cli_load_source(const source_project **out, cli *app, const char *path, algal_error *err);

/* cli_load_manifest, which also gives the project if the file was source, and otherwise nullptr. */
[[nodiscard]] algal_status cli_load_organism(const algal_manifest **out, const source_project **project, cli *app,
                                             algal_host *host, const char *path, algal_error *err);

/* Where in the source a run stopped, as lines of plain text; absent if that source did not make the run. */
algal_str cli_locate_failure(algal_arena *arena, source_request source, const algal_receipt *receipt);
