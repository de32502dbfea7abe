/* A process as a person at a terminal sees it: where it stands, what it waits for, and the command that goes on. */
#pragma once

#include "cli/cli.h"
#include "kernel/process/process.h"

/* `{digest,process}` for a program, and otherwise the view for people. */
[[nodiscard]] algal_status cli_print_process(cli *app, const process_state *state, algal_error *err);
/* For people: `{digest,process}` and `{name,error}` rows as a table. */
void cli_show_processes(const cli *app, json_items rows);
/* For people: what process_journal gives. */
void cli_show_journal(const cli *app, const algal_json *journal);

/* `json` for a program, and otherwise one line. */
[[nodiscard]] algal_status cli_print_verified(const cli *app, const process_report *report, const algal_json *json,
                                              algal_error *err);
/* The command that verifies the evidence file named by its first operand. */
[[nodiscard]] algal_status cli_verify_evidence(cli *app, algal_error *err);
