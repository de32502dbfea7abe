/* Serves organisms as MCP tools, so that any coding agent can call one and get a receipt. */
#pragma once

#include "acp/agent/catalog.h"

typedef struct mcp_menu {
    const algal_host *host;
    str_list folders; /* read again at each request, so a new or edited organism needs no restart */
    organism_loader loader;
} mcp_menu;

/* Serves one client until it goes away or `cancel` fires. Calls run side by side. */
[[nodiscard]] algal_status mcp_serve(const mcp_menu *menu, int input, int output, const algal_cancel *cancel,
                                     algal_error *err);
