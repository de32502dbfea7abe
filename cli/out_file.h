/* Options such as --out, which name a file for a command to write. */
#pragma once

#include "cli/cli.h"
#include "kernel/lang/lang.h"

/* Refuses an output that is also an input or another output. `source` may be nullptr, and both lists of options end
 * with nullptr. */
[[nodiscard]] algal_status cli_check_outputs(const cli *app, const source_project *source, const char *const *outputs,
                                             const char *const *inputs, algal_error *err);

/* Writes to the file that the option names, or without it to standard output. */
[[nodiscard]] algal_status cli_write_text(const cli *app, const char *option, algal_str text, algal_error *err);
[[nodiscard]] algal_status cli_write_json(const cli *app, const char *option, const algal_json *value,
                                          algal_error *err);
