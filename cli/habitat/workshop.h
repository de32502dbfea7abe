/* What the commands foundry, bench and civ share: a lab on the command line's host, and its reports. */
#pragma once

#include "cli/executors.h"
#include "cli/host.h"
#include "kernel/habitat/foundry.h"

/* --out FILE. */
extern const cli_option cli_report_options[];
/* --jobs, for a verifier. */
extern const cli_option cli_verifier_options[];

typedef struct workshop {
    cli *app;
    algal_host host;
    algal_observer terminal;
    lab lab;
    const char *config_path;
    const algal_json *config;
    json_items programs; /* the digests of those that the config names */
    int64_t shown_at_ms;
} workshop;

/* Only a workshop that `runs` has executors. */
[[nodiscard]] algal_status workshop_open(workshop **out, cli *app, bool runs, algal_error *err);
/* Opens a workshop that runs, on the config that is the first operand. */
[[nodiscard]] algal_status workshop_open_config(workshop **out, cli *app, algal_error *err);
/* For paths that are relative to the config. */
program_loader workshop_loader(workshop *self);
const char *workshop_path(const workshop *self, algal_str relative);
/* Each call of a command is a process of its own, so cases may call it at once. */
algal_executor workshop_executor(const host_entry *entry);

/* Picks up the calls of an interrupted attempt at the same work. */
[[nodiscard]] algal_status workshop_begin(workshop *self, algal_error *err);
/* Passes on the status of the work, adding how to go on if it was interrupted. */
[[nodiscard]] algal_status workshop_settle(const workshop *self, algal_status status, algal_error *err);
/* Saves and prints a report, and ends the work. */
[[nodiscard]] algal_status workshop_deliver(workshop *self, const algal_json *report, algal_error *err);

/* Verifies the report that is the first operand. */
[[nodiscard]] algal_status workshop_verify(lab_verdict *out, const algal_json **report, workshop *self,
                                           lab_derive *derive, algal_error *err);

typedef algal_status report_inspector(const algal_json **out, algal_arena *arena, const algal_json *report,
                                      algal_error *err);

/* Whole commands. */
[[nodiscard]] algal_status cli_verify_report(cli *app, lab_derive *derive, algal_error *err);
[[nodiscard]] algal_status cli_inspect_report(cli *app, report_inspector *inspect, algal_error *err);
