/* The flags that admit a coding agent, and those that say where it works and what it may do. */
#pragma once

#include "cli/executors.h"

flag_reader cli_agent_entry;
flag_reader cli_agent_cmd_entry;

/* Applies --workspace and --allow to every coding agent, whether a flag or a host file admitted it. */
[[nodiscard]] algal_status cli_adjust_agents(host_entry_list *entries, cli *app, algal_error *err);
