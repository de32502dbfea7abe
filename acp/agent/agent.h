/* The agent that editors talk to, over the Agent Client Protocol. extension.h has what plugs into it. */
#pragma once

#include "acp/agent/extension.h"

typedef struct agent_table {
    algal_store *store;
    LIST(const char *) organism_folders; /* searched before `organisms` in the session's folder */
    const char *home_organisms;          /* and this one after it */
    LIST(agent_extension) extensions;

    /* Builds the host. It is called again, never twice at once, while the host has no model: the person may have run
     * `algal setup` since. What it gives must live as long as the agent. */
    algal_status (*load_host)(algal_host *out, void *context, algal_error *err);
    /* Reads an organism's file into `arena`, and adds the children that it brings to the host's modules. */
    algal_status (*load_organism)(const algal_manifest **out, void *context, algal_arena *arena, algal_host *host,
                                  const char *path, algal_error *err);
    /* Where in the file at `path` a run failed, as plain text; the absent view when there is nothing to add. */
    algal_str (*locate_failure)(void *context, algal_arena *arena, const char *path, const algal_receipt *receipt);
    void *context;
} agent_table;

/* Serves one editor until it goes away or `cancel` fires. */
[[nodiscard]] algal_status agent_serve(const agent_table *setup, int input, int output, const algal_cancel *cancel,
                                       algal_error *err);
