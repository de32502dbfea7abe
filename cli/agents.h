/* The flags that admit a coding agent: --agent and --agent-cmd, each with --workspace and --allow. */
#pragma once

#include "cli/executors.h"

flag_reader cli_agent_entry;
flag_reader cli_agent_cmd_entry;
