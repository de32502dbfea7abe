/* A repair as a person at a terminal sees it: the verdict, why, and the command to type next. */
#pragma once

#include "cli/cli.h"
#include "repair/loop/repair.h"

/* `{config,process,result}` for a program, and otherwise the view for people. */
[[nodiscard]] algal_status cli_print_repair(cli *app, const repair_status *status, algal_error *err);
/* The action, or "unknown" while an attempt is open, or "unfinished". */
algal_str cli_repair_word(const repair_status *status);
/* For people: a line for each file. */
void cli_show_changes(const cli *app, const change_set *changes);
