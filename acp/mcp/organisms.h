/* An organism in MCP's terms: its interface is a tool's schema, and a run of it is a tool's result. */
#pragma once

#include "acp/agent/catalog.h"

/* The `tools` of `tools/list`. */
const algal_json *mcp_describe_organisms(algal_arena *arena, const catalog *organisms);
/* The organism whose tool has that name, or nullptr. One whose file is broken is found too. */
const catalog_entry *mcp_find_organism(algal_arena *arena, const catalog *organisms, algal_str tool);
/* Runs it and stores the receipt. Whatever goes wrong is a result with `isError`, which the calling model can read. */
const algal_json *mcp_run_organism(algal_arena *arena, const algal_host *host, const catalog_entry *entry,
                                   const algal_json *arguments);
