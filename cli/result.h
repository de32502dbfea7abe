/* The end of a command that has run an organism. */
#pragma once

#include "cli/cli.h"
#include "kernel/manifest/bundle.h"

/* --write. */
extern const cli_option cli_write_options[];

/* Stores the receipt if asked to, prints it or a summary for people, and sets the exit status. */
[[nodiscard]] algal_status cli_finish_run(cli *app, const algal_host *host, const algal_manifest *manifest,
                                          const algal_receipt *receipt, algal_error *err);

/* Writes `HEX.bundle.json` in a folder, and gives its path. */
[[nodiscard]] algal_status cli_write_bundle(const char **out, const cli *app, const bundle *contents,
                                            const char *folder, algal_error *err);

/* An input that was not given is no error: it skips what depends on it, which can look like a run that did nothing. */
void cli_warn_of_missing_inputs(const algal_manifest *manifest, const algal_json *args);

/* For people: an object of outputs, a lone text as itself. */
void cli_show_outputs(const cli *app, const algal_json *outputs);
/* For people: the outcome and the work, on one line. */
void cli_show_outcome(const algal_receipt *receipt);
/* For people: an array of lines that say how two receipts differ. */
void cli_show_mismatches(const algal_json *mismatches);
