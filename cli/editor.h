/* The table that the editor agent is handed: the host, a reader of organisms' files, and all that plugs into it. */
#pragma once

#include "acp/agent/agent.h"
#include "cli/cli.h"

/* --organisms. */
extern const cli_option cli_agent_options[];

[[nodiscard]] algal_status cli_agent_table(agent_table *out, cli *app, algal_error *err);
/* Reads what cli_load_manifest does, from any thread. */
organism_loader cli_organism_loader(cli *app);
