/* Telling a person or a program what went wrong. */
#pragma once

#include "cli/cli.h"

/* On stderr: text for a terminal, and otherwise `{"error":{code,message},"ok":false}`. */
void cli_report_error(const cli *app, const algal_error *err);

/* For people: where and why a run failed. */
void cli_explain_failure(cli *app, const algal_manifest *manifest, const algal_receipt *receipt);
