/* The agent that editors talk to, over the Agent Client Protocol. extension.h has what plugs into it. */
#pragma once

#include "acp/agent/catalog.h"
#include "acp/agent/extension.h"

typedef struct agent_table {
    algal_store *store;
    const char *program;       /* the absolute path of `algal`, for an editor that offers to run `algal setup` */
    str_list organism_folders; /* searched before `organisms` in the session's folder */
    algal_str home_organisms;  /* and this one after it */
    str_list own_folders;      /* where ALGAL keeps keys and permissions, which no tool may reach */
    organism_loader loader;
    LIST(agent_extension) extensions;

    /* Gives the host as the person's files now have it. It is called often, but never twice at once, and every host
     * that it has given must live as long as the agent. */
    algal_status (*load_host)(algal_host *out, void *context, algal_error *err);
    /* Where in the file at `path` a run failed, as plain text; the absent view when there is nothing to add. */
    algal_str (*locate_failure)(void *context, algal_arena *arena, const char *path, const algal_receipt *receipt);
    void *context;
} agent_table;

/* Serves one editor until it goes away or `cancel` fires. */
[[nodiscard]] algal_status agent_serve(const agent_table *setup, int input, int output, const algal_cancel *cancel,
                                       algal_error *err);
