/* The editor's MCP servers, behind one tool that lists and one that calls, since a cell may name only 16 tools. */
#include "acp/agent/tools/use.h"
#include "kernel/base/text.h"

#include <poll.h>

constexpr size_t SUMMARY_BYTES = 160;
constexpr size_t DATA_MAX_BYTES = 32 * 1024;
constexpr size_t MAX_IMAGES = 8;

/* A background thread has the client until `started` fires, and the session's turns have it from then on. */
typedef struct server {
    mcp_client client;
    agent_session *session;
    algal_cancel *started;
} server;

typedef LIST(server *) server_list;

typedef struct server_set {
    pthread_mutex_t lock; /* for setting up */
    bool is_set_up;
    algal_arena arena;
    server_list all;
} server_set;

static void release_servers(void *state)
{
    server_set *set = state;
    EACH (each, set->all)
        mcp_close(&(*each)->client);
    algal_arena_free(&set->arena);
}

static void start_server(void *argument)
{
    server *starting = argument;
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    algal_status status = mcp_open(&starting->client, starting->session->closing, &err);
    if (status != ALGAL_OK && status != ALGAL_CANCELLED) {
        session_update(starting->session,
                       JSON_OBJECT(&arena, MEMBER("sessionUpdate", "notice"), MEMBER("severity", "warning"),
                                   MEMBER("title", algal_error_describe(&arena, &err))));
    }
    algal_cancel_request(starting->started);
}

static const server_set *servers_of(agent_session *session, const tools_setup *setup)
{
    static const char key;
    server_set *set = session_state(session, &key, sizeof *set, release_servers);
    SCOPED_LOCK(&set->lock);
    if (set->is_set_up)
        return set;
    set->is_set_up = true;
    EACH_ITEM (entry, session->mcp_servers) {
        server *added = NEW(&set->arena, server);
        added->session = session;
        added->client.connect_http = setup->connect_http;
        added->client.config = mcp_config_read(&set->arena, *entry, session->cwd);
        added->client.config.secrets = setup->secrets;
        PUSH(&set->arena, &set->all, added);
        /* Short of a descriptor or a thread, the server is left to start on its first use. */
        SCOPED_ERROR(later);
        if (algal_cancel_new(&added->started, &set->arena, &later) != ALGAL_OK ||
            session_background(session, start_server, added, &later) != ALGAL_OK)
            added->started = nullptr;
    }
    return set;
}

str_list tools_start_servers(algal_arena *arena, agent_session *session, const tools_setup *setup)
{
    str_list names = {};
    const server_set *set = servers_of(session, setup);
    EACH (each, set->all)
        PUSH(arena, &names, (*each)->client.config.name);
    return names;
}

static algal_status await_start(const server *wanted, const algal_cancel *cancel, algal_error *err)
{
    struct pollfd watched[] = {{algal_cancel_fd(wanted->started), POLLIN, 0}, {algal_cancel_fd(cancel), POLLIN, 0}};
    while (wanted->started && !algal_cancel_requested(wanted->started)) {
        if (algal_cancel_requested(cancel))
            return FAIL(err, ALGAL_CANCELLED, "cancelled");
        poll(watched, COUNT_OF(watched), -1);
    }
    return ALGAL_OK;
}

static algal_status list_tools(json_items *out, tool_use *use, server *from, algal_error *err)
{
    TRY(await_start(from, use->turn->cancel, err));
    return mcp_list_tools(out, use->arena, &from->client, use->turn->cancel, err);
}

/* The server that the input `server` names; without that input, all of them. */
static algal_status choose_servers(server_list *out, tool_use *use, algal_error *err)
{
    algal_str name = json_str(JSON_GET(use->inputs, "server"));
    const server_set *set = servers_of(use->turn->session, use->setup);
    *out = (server_list){};
    EACH (each, set->all) {
        if (name.len == 0 || str_equal(name, (*each)->client.config.name))
            PUSH(use->arena, out, *each);
    }
    if (set->all.count == 0)
        return FAIL(err, ALGAL_TOOL_FAILED, "the editor has given this session no MCP servers");
    return out->count > 0 ? ALGAL_OK : FAIL(err, ALGAL_TOOL_FAILED, "no MCP server is named %.*s", STR_ARG(name));
}

/* ---- Listing ---- */

static bool mentions(algal_arena *arena, const algal_json *tool, algal_str query)
{
    algal_str text =
        STR_JOIN(arena, json_str(JSON_GET(tool, "name")), STR("\n"), json_str(JSON_GET(tool, "description")));
    return query.len == 0 || find_ignoring_case(arena, text, query) != STR_NOT_FOUND;
}

/* Each step down leaves more out, so that even hundreds of tools are all named. */
static void add_listing(tool_use *use, json_items entries)
{
    algal_arena *arena = use->arena;
    enum { SCHEMAS, SUMMARIES, NAMES };
    for (int detail = SCHEMAS; detail <= NAMES; detail++) {
        use->text.len = 0;
        use->truncated = false;
        EACH (entry, entries) {
            algal_str summary = text_head(json_str(JSON_GET(*entry, "description")), SUMMARY_BYTES);
            const algal_json *brief = JSON_OBJECT(
                arena, MEMBER("server", JSON_GET(*entry, "server")), MEMBER("name", JSON_GET(*entry, "name")),
                MEMBER("error", JSON_GET(*entry, "error")), MEMBER_IF(detail == SUMMARIES, "description", summary));
            use_add_line(use, algal_json_text(arena, detail == SCHEMAS ? *entry : brief));
        }
        if (!use->truncated && detail == SCHEMAS)
            return;
        if (!use->truncated)
            break;
    }
    use->truncated = true;
    buffer_add_cstr(&use->text,
                    "[Truncated. Give a tool's name as `query` to get its schema, or a word to find more.]");
}

algal_status tool_mcp_list(tool_use *use, algal_error *err)
{
    algal_arena *arena = use->arena;
    server_list chosen;
    TRY(choose_servers(&chosen, use, err));
    json_items entries = {};
    EACH (each, chosen) {
        SCOPED_ERROR(failure);
        json_items tools = {};
        const algal_json *named = JSON_OBJECT(arena, MEMBER("server", (*each)->client.config.name));
        algal_status status = list_tools(&tools, use, *each, &failure);
        if (status == ALGAL_CANCELLED || (status != ALGAL_OK && chosen.count == 1))
            return error_move(err, &failure);
        if (status != ALGAL_OK)
            PUSH(arena, &entries, JSON_WITH(arena, named, MEMBER("error", algal_error_describe(arena, &failure))));
        EACH (tool, tools) {
            if (mentions(arena, *tool, json_str(JSON_GET(use->inputs, "query"))))
                PUSH(arena, &entries,
                     JSON_WITH(arena, named, MEMBER("name", JSON_GET(*tool, "name")),
                               MEMBER("description", JSON_GET(*tool, "description")),
                               MEMBER("inputSchema", JSON_GET(*tool, "inputSchema"))));
        }
    }
    add_listing(use, entries);
    if (entries.count == 0)
        buffer_add_cstr(&use->text, "No tools.");
    return ALGAL_OK;
}

/* ---- Calling ---- */

static algal_status find_owner(server **out, tool_use *use, algal_str name, algal_error *err)
{
    server_list chosen;
    TRY(choose_servers(&chosen, use, err));
    server_list owners = chosen.count == 1 ? chosen : (server_list){};
    for (size_t i = 0; chosen.count > 1 && i < chosen.count; i++) {
        SCOPED_ERROR(failure);
        json_items tools = {};
        if (list_tools(&tools, use, chosen.items[i], &failure) == ALGAL_CANCELLED)
            return error_move(err, &failure);
        EACH (tool, tools) {
            if (json_is_str(JSON_GET(*tool, "name"), name))
                PUSH(use->arena, &owners, chosen.items[i]);
        }
    }
    if (owners.count != 1)
        return FAIL(err, ALGAL_TOOL_FAILED, "%zu MCP servers have a tool named %.*s; list the tools, and give `server`",
                    owners.count, STR_ARG(name));
    *out = owners.items[0];
    return ALGAL_OK;
}

static algal_str text_of_block(tool_use *use, const algal_json *block)
{
    const algal_json *resource = JSON_GET(block, "resource");
    algal_str text = json_str(JSON_GET(resource ? resource : block, "text"));
    algal_str uri = json_str(JSON_GET(resource ? resource : block, "uri"));
    algal_str type = json_str(JSON_GET(block, "type"));
    if (text.ptr)
        return text;

    SCOPED_ERROR(unusable);
    algal_str bytes;
    if (str_is(type, "image") && use->images.count < MAX_IMAGES &&
        base64_decode(&bytes, use->arena, json_str(JSON_GET(block, "data"))) &&
        use_add_image(use, bytes, &unusable) == ALGAL_OK)
        return STR("[An image is attached.]");
    return STR_JOIN(use->arena, STR("["), type, STR(" "), uri.ptr ? uri : STR("left out"), STR("]"));
}

static void add_result(tool_use *use, const algal_json *result)
{
    algal_arena *arena = use->arena;
    const algal_json *data = JSON_GET(result, "structuredContent");
    str_list parts = {};
    EACH_ITEM (block, JSON_GET(result, "content"))
        PUSH(arena, &parts, text_of_block(use, *block));
    algal_str text =
        parts.count || !data ? str_join(arena, parts.items, parts.count, STR("\n")) : algal_json_text(arena, data);
    buffer_add(&use->text, text_head(text, TOOL_TEXT_BYTES));
    if (use->text.len < text.len)
        buffer_printf(&use->text, "\n[Truncated: the result has %zu bytes.]", text.len);
    /* Deep data would not fit within the levels that a receipt puts around it. */
    use->data = data && data->size <= DATA_MAX_BYTES && data->height < JSON_MAX_DEPTH / 2 ? data : nullptr;
    use->truncated = text.len > TOOL_TEXT_BYTES || use->data != data;
    use->failed = json_is_true(JSON_GET(result, "isError"));
    use_show_text(use);
}

algal_status tool_mcp_call(tool_use *use, algal_error *err)
{
    algal_arena *arena = use->arena;
    const algal_json *name = JSON_GET(use->inputs, "name");
    const algal_json *arguments = JSON_GET(use->inputs, "arguments");
    arguments = arguments ? arguments : json_empty_object();
    server *owner = nullptr;
    TRY(find_owner(&owner, use, name->string, err));

    algal_str scope =
        STR_JOIN(arena, algal_json_text(arena, name), STR(" of the MCP server "), owner->client.config.name);
    algal_str whole = json_pretty(arena, arguments);
    algal_str shown = text_head(whole, TOOL_TEXT_BYTES / 2);
    shown =
        STR_JOIN(arena, text_printable(arena, shown), shown.len < whole.len ? STR("\n[... truncated here]") : STR(""));
    const algal_json *fields =
        JSON_OBJECT(arena, MEMBER("content", text_content(arena, markdown_block(arena, "json", shown))));
    TRY(turn_permit(use->turn, use->call, (turn_permission){"other", fields, text_printable(arena, scope)}, err));

    TRY(await_start(owner, use->turn->cancel, err));
    mcp_result result;
    algal_status status =
        mcp_call_tool(&result, arena, &owner->client, name->string, arguments, use->turn->cancel, err);
    if (result.unanswered) {
        use->completion = ALGAL_UNKNOWN;
        error_hint(err, "the call may have been carried out, so check before making it again");
    }
    if (status == ALGAL_OK)
        add_result(use, result.json);
    return status;
}
