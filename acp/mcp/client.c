#include "acp/mcp/client.h"

#include "acp/mcp/secrets.h"

/* The version that dropped the handshake: every request says who is asking. */
#define STATELESS_VERSION "2026-07-28"

/* Long enough for `npx` to fetch a server. A tool's call has no deadline; the person can cancel it. */
constexpr int64_t ANSWER_TIMEOUT_MS = 60'000;
constexpr size_t MAX_PAGES = 1000;
constexpr size_t MAX_LIST_BYTES = 32 * 1024 * 1024;

bool mcp_knows_version(algal_str version)
{
    return str_is(version, MCP_VERSION) || str_is(version, "2025-06-18") || str_is(version, "2025-03-26") ||
           str_is(version, "2024-11-05");
}

mcp_config mcp_config_read(algal_arena *arena, const algal_json *entry, const char *cwd)
{
    mcp_config config = {
        .name = json_str(JSON_GET(entry, "name")),
        .type = json_str(JSON_GET(entry, "type")),
        .url = json_str(JSON_GET(entry, "url")),
        .cwd = cwd,
    };
    if (!config.type.ptr)
        config.type = config.url.ptr ? STR("http") : STR("stdio");
    PUSH(arena, &config.argv, json_str(JSON_GET(entry, "command")));
    EACH_ITEM (argument, JSON_GET(entry, "args"))
        PUSH(arena, &config.argv, json_str(*argument));
    const algal_json *settings = config.url.ptr ? JSON_GET(entry, "headers") : JSON_GET(entry, "env");
    EACH_ITEM (setting, settings) {
        PUSH(arena, &config.settings,
             (mcp_setting){str_cstr(arena, json_str(JSON_GET(*setting, "name"))),
                           str_cstr(arena, json_str(JSON_GET(*setting, "value")))});
    }
    return config;
}

const algal_json *mcp_cancellation(algal_arena *arena, const algal_json *id)
{
    return JSON_OBJECT(arena, MEMBER("requestId", id), MEMBER("reason", "the client stopped waiting"));
}

const algal_json *mcp_identity(algal_arena *arena)
{
    return JSON_OBJECT(arena, MEMBER("name", "algal"), MEMBER("version", ALGAL_VERSION));
}

static algal_status exchange(rpc_response *out, algal_arena *arena, mcp_client *client, mcp_exchange *message,
                             algal_error *err)
{
    *out = (rpc_response){};
    message->version = client->version;
    if (str_is(client->version, STATELESS_VERSION)) {
        const algal_json *meta = JSON_OBJECT(arena, MEMBER("io.modelcontextprotocol/protocolVersion", client->version),
                                             MEMBER("io.modelcontextprotocol/clientInfo", mcp_identity(arena)),
                                             MEMBER("io.modelcontextprotocol/clientCapabilities", json_empty_object()));
        message->params = JSON_WITH(arena, message->params, MEMBER("_meta", meta));
    }
    algal_status status = client->link.exchange(out, client->link.context, arena, message, err);
    if (out->result)
        out->result = mcp_hide_credentials(arena, &client->config, out->result);
    if (out->fault)
        return FAIL_JOIN(err, status, mcp_hide_settings(arena, &client->config, str_copy(arena, err->message)));
    return status;
}

static algal_status discover(mcp_client *client, algal_arena *arena, mcp_exchange message, algal_error *err)
{
    SCOPED_ERROR(second_refusal);
    rpc_response response;
    client->version = STR(STATELESS_VERSION);
    message.method = "server/discover";
    message.params = nullptr;
    algal_status status = exchange(&response, arena, client, &message, &second_refusal);
    if (status == ALGAL_CANCELLED)
        return error_move(err, &second_refusal);
    bool agreed = json_has_string(JSON_GET(response.result, "supportedVersions"), client->version);
    return agreed ? ALGAL_OK : err->code;
}

static algal_status shake_hands(mcp_client *client, const algal_cancel *cancel, algal_error *err)
{
    SCOPED_ARENA(arena);
    rpc_response response;
    mcp_exchange message = {
        .method = "initialize",
        .params = JSON_OBJECT(&arena, MEMBER("protocolVersion", MCP_VERSION),
                              MEMBER("capabilities", json_empty_object()), MEMBER("clientInfo", mcp_identity(&arena))),
        .cancel = cancel,
        .deadline = os_deadline_in(ANSWER_TIMEOUT_MS),
    };
    algal_status status = exchange(&response, &arena, client, &message, err);
    if (status != ALGAL_OK)
        return response.fault ? discover(client, &arena, message, err) : status;

    algal_str version = json_str(JSON_GET(response.result, "protocolVersion"));
    if (!mcp_knows_version(version))
        return FAIL(err, ALGAL_IO_FAILED, "it speaks MCP version \"%.*s\", which ALGAL does not", STR_ARG(version));
    client->version = str_copy(&client->connection, version);
    message = (mcp_exchange){"notifications/initialized", .notification = true, .cancel = cancel,
                             .deadline = message.deadline};
    return exchange(&response, &arena, client, &message, err);
}

static algal_status connect_to(mcp_client *client, const algal_cancel *cancel, algal_error *err)
{
    algal_str type = client->config.type;
    mcp_connect *connect = str_is(type, "http") ? client->connect_http : nullptr;
    if (str_is(type, "stdio"))
        connect = mcp_connect_stdio;
    if (!connect)
        return FAIL(err, ALGAL_IO_FAILED, "the transport \"%.*s\" is not supported; use stdio or http", STR_ARG(type));
    TRY(connect(&client->link, &client->connection, &client->config, err));
    return shake_hands(client, cancel, err);
}

/* After a failure that is not the server's own answer, the next use starts afresh. */
static algal_status failed(mcp_client *client, algal_status status, bool reconnect, algal_error *err)
{
    if (reconnect)
        mcp_close(client);
    error_at(err, "MCP server %.*s", STR_ARG(client->config.name));
    return status;
}

algal_status mcp_open(mcp_client *client, const algal_cancel *cancel, algal_error *err)
{
    algal_status status = client->link.exchange ? ALGAL_OK : connect_to(client, cancel, err);
    return status == ALGAL_OK ? ALGAL_OK : failed(client, status, true, err);
}

void mcp_close(mcp_client *client)
{
    algal_arena_free(&client->connection);
    client->link = (mcp_link){};
    client->version = (algal_str){};
}

static algal_status request(rpc_response *out, algal_arena *arena, mcp_client *client, mcp_exchange *message,
                            algal_error *err)
{
    *out = (rpc_response){};
    for (bool first_try = true;; first_try = false) {
        TRY(mcp_open(client, message->cancel, err));
        algal_status status = exchange(out, arena, client, message, err);
        if (status == ALGAL_OK)
            return ALGAL_OK;
        /* A server that went away while idle never saw the request. */
        if (status != ALGAL_IO_FAILED || message->sent || !first_try)
            return failed(client, status, status == ALGAL_IO_FAILED, err);
        mcp_close(client);
    }
}

algal_status mcp_list_tools(json_items *out, algal_arena *arena, mcp_client *client, const algal_cancel *cancel,
                            algal_error *err)
{
    *out = (json_items){};
    algal_str cursor = {};
    for (size_t page = 0, bytes = 0; page < MAX_PAGES && bytes < MAX_LIST_BYTES; page++) {
        rpc_response response;
        mcp_exchange message = {"tools/list", JSON_OBJECT(arena, MEMBER("cursor", cursor)), .cancel = cancel,
                                .deadline = os_deadline_in(ANSWER_TIMEOUT_MS)};
        algal_status status = request(&response, arena, client, &message, err);
        /* A server may have only prompts or resources. */
        if (status != ALGAL_OK)
            return response.code == RPC_METHOD_NOT_FOUND ? ALGAL_OK : status;
        EACH_ITEM (tool, JSON_GET(response.result, "tools"))
            PUSH(arena, out, *tool);
        bytes += response.result->size;
        cursor = json_str(JSON_GET(response.result, "nextCursor"));
        if (cursor.len == 0)
            return ALGAL_OK;
    }
    return failed(client, FAIL(err, ALGAL_BUDGET_EXHAUSTED, "its list of tools does not end"), false, err);
}

algal_status mcp_call_tool(mcp_result *out, algal_arena *arena, mcp_client *client, algal_str name,
                           const algal_json *arguments, const algal_cancel *cancel, algal_error *err)
{
    rpc_response response;
    mcp_exchange message = {"tools/call", JSON_OBJECT(arena, MEMBER("name", name), MEMBER("arguments", arguments)),
                            .cancel = cancel, .deadline = OS_NO_DEADLINE};
    algal_status status = request(&response, arena, client, &message, err);
    *out = (mcp_result){response.result, status != ALGAL_OK && message.sent && !response.fault};
    if (json_is_str(JSON_GET(response.result, "resultType"), STR("input_required")))
        return failed(client, FAIL(err, ALGAL_TOOL_FAILED, "the tool wants input that ALGAL cannot give"), false, err);
    return status;
}
