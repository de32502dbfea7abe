/* What Git adds to an editor session: a retained patch for each turn, `/diff`, `/undo` and `/repair`. */
#pragma once

#include "acp/agent/extension.h"

/* Snapshots and checkouts are kept under `home`, which must live as long as the agent. */
agent_extension repair_extension(const char *home);
