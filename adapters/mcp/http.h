/* MCP's Streamable HTTP transport: each message is a POST, answered by one JSON body or by a stream of events. */
#pragma once

#include "acp/mcp/client.h"

mcp_connect mcp_connect_http;
