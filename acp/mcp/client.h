/* Talking to one MCP server: the handshake, and listing and calling its tools, over any transport. */
#pragma once

#include "acp/rpc.h"

/* The newest version of the handshake era, which we ask for and offer. */
#define MCP_VERSION "2025-11-25"

/* Whether `version` is one of the handshake era. */
bool mcp_knows_version(algal_str version);
/* Our `clientInfo` and `serverInfo`. */
const algal_json *mcp_identity(algal_arena *arena);

typedef struct mcp_setting {
    const char *name;
    const char *value; /* may be a secret */
} mcp_setting;

/* An entry of ACP's `mcpServers`. */
typedef struct mcp_config {
    algal_str name;
    algal_str type; /* "stdio" or "http" */
    algal_str url;
    str_list argv;
    const char *cwd;
    const char *const *secrets; /* variables of ours that the server does not inherit, ending in nullptr; or nullptr */
    LIST(mcp_setting) settings; /* environment variables, or headers */
} mcp_config;

/* Takes whatever is there; what is missing shows when connecting. */
mcp_config mcp_config_read(algal_arena *arena, const algal_json *entry, const char *cwd);

/* ---- Transports ---- */

typedef struct mcp_exchange {
    const char *method;
    const algal_json *params;
    bool notification;
    algal_str version; /* absent until one is agreed */
    const algal_cancel *cancel;
    int64_t deadline;
    bool sent; /* set by the transport once the server may have seen it */
} mcp_exchange;

typedef struct mcp_link {
    /* Fails as rpc_await does. A request that it gives up on is cancelled at the server. */
    algal_status (*exchange)(rpc_response *out, void *context, algal_arena *arena, mcp_exchange *message,
                             algal_error *err);
    void *context;
} mcp_link;

/* The link closes with the arena. */
typedef algal_status mcp_connect(mcp_link *out, algal_arena *arena, const mcp_config *config, algal_error *err);

mcp_connect mcp_connect_stdio;

/* For transports: the params of `notifications/cancelled`. */
const algal_json *mcp_cancellation(algal_arena *arena, const algal_json *id);

/* ---- Clients ---- */

/* One thread at a time uses a client. It connects on first use, and again after its server has gone. */
typedef struct mcp_client {
    mcp_config config;
    mcp_connect *connect_http; /* or nullptr */

    algal_arena connection;
    mcp_link link;
    algal_str version;
} mcp_client;

[[nodiscard]] algal_status mcp_open(mcp_client *client, const algal_cancel *cancel, algal_error *err);
void mcp_close(mcp_client *client);

/* Asks the server each time, so the list is never stale. */
[[nodiscard]] algal_status mcp_list_tools(json_items *out, algal_arena *arena, mcp_client *client,
                                          const algal_cancel *cancel, algal_error *err);

typedef struct mcp_result {
    const algal_json *json; /* `{content,structuredContent?,isError?}` */
    bool unanswered;        /* after a failure: the server got the call, and may have carried it out */
} mcp_result;

[[nodiscard]] algal_status mcp_call_tool(mcp_result *out, algal_arena *arena, mcp_client *client, algal_str name,
                                         const algal_json *arguments, const algal_cancel *cancel, algal_error *err);
