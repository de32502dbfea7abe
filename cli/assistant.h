/* Gives the assistant what lies above its layer: MCP over HTTP, and the names of the variables that hold keys. */
#pragma once

#include "acp/agent/extension.h"
#include "cli/cli.h"

[[nodiscard]] algal_status cli_assistant(agent_extension *out, cli *app, algal_error *err);
