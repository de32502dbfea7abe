/* Which back end an address names, and keeping its password out of everything that is printed. */
#pragma once

#include "cli/cli.h"

/* Opens a folder or a postgres:// URL. The store of `--dir` comes from cli_store. */
[[nodiscard]] algal_status cli_open_store(algal_store **out, cli *app, const char *address, algal_error *err);
/* The address as it may be shown. */
const char *cli_store_label(algal_arena *arena, const char *address);
/* A URL that was typed in the wrong place is quoted by the complaint about it. This puts its label there instead. */
void cli_hide_passwords(algal_error *err, str_list arguments);
