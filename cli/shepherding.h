/* Where other commands meet the shepherd: a worker polls for it, and a repair starts from its verdict. */
#pragma once

#include "cli/cli.h"
#include "kernel/process/process.h"
#include "repair/loop/repair.h"

/* --from-shepherd and --trust-fork. */
extern const cli_option cli_handoff_options[];

/* Fills the request from the shepherd that --from-shepherd names, if it is given. */
[[nodiscard]] algal_status cli_hand_off(repair_request *request, cli *app, const repair_site *site, algal_error *err);

/* Polls, once, each shepherd that is due. */
[[nodiscard]] algal_status cli_poll_shepherds(const algal_host *host, algal_error *err);
/* process_work, while another thread polls, so that a slow GitHub holds up no process. */
[[nodiscard]] algal_status cli_work_and_poll(const algal_host *host, const process_worker *worker, algal_error *err);
