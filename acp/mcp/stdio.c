/* MCP's stdio transport: the server is a child of ours, started without a shell. */
#include "acp/mcp/secrets.h"
#include "kernel/base/text.h"
#include "kernel/os/child.h"
#include "kernel/os/file.h"

/* How long a server that has served gets to leave by itself, and then after SIGTERM. */
constexpr int64_t GRACE_MS = 150;
constexpr size_t LAST_WORDS_BYTES = 500;

typedef struct stdio_link {
    const mcp_config *config;
    child *server;
    rpc *peer;
    bool has_answered;
} stdio_link;

static void receive([[maybe_unused]] void *context, rpc_message *message)
{
    if (str_is(message->method, "ping"))
        rpc_reply(message, nullptr);
    else
        rpc_refuse(message, RPC_METHOD_NOT_FOUND, "this client only calls tools");
}

/* The server's last words are the only clue to why it died, but they go to the model and into a receipt. */
static algal_status explain_death(const stdio_link *link, algal_arena *arena, const algal_cancel *cancel,
                                  algal_error *err)
{
    child_exit exit;
    bool ended = child_wait(&exit, link->server, os_deadline_in(GRACE_MS), cancel);
    algal_str words = mcp_hide_settings(arena, link->config, child_stderr_tail(arena, link->server));
    words = text_tail(words, LAST_WORDS_BYTES);
    return FAIL(err, ALGAL_IO_FAILED, "it %s%s%.*s", ended ? child_exit_describe(arena, exit) : "closed its output",
                words.len ? ", saying: " : "", STR_ARG(words));
}

static algal_status exchange(rpc_response *out, void *context, algal_arena *arena, mcp_exchange *message,
                             algal_error *err)
{
    stdio_link *link = context;
    if (message->notification) {
        rpc_notify(link->peer, message->method, message->params);
        return ALGAL_OK;
    }
    SCOPED_REQUEST(request);
    algal_status status = rpc_send(&request, link->peer, message->method, message->params, err);
    message->sent = status == ALGAL_OK;
    if (message->sent)
        status = rpc_await(out, arena, &request, message->cancel, message->deadline, err);
    link->has_answered |= status == ALGAL_OK;

    /* `initialize`, which comes before any version, may not be cancelled. */
    if ((status == ALGAL_CANCELLED || status == ALGAL_BUDGET_EXHAUSTED) && message->version.ptr)
        rpc_notify(link->peer, "notifications/cancelled", mcp_cancellation(arena, request.id));
    return status == ALGAL_IO_FAILED ? explain_death(link, arena, message->cancel, err) : status;
}

/* The end of its input is how MCP asks a server to leave. Whatever is left dies with the arena. */
static void dismiss(void *resource)
{
    stdio_link *link = resource;
    if (!link->has_answered)
        child_stop(link->server, 0);
    rpc_close(link->peer);
    fd_close(&link->server->input);
    link->server->input = -1;
    if (!child_wait(nullptr, link->server, os_deadline_in(GRACE_MS), nullptr))
        child_stop(link->server, GRACE_MS);
}

algal_status mcp_connect_stdio(mcp_link *out, algal_arena *arena, const mcp_config *config, algal_error *err)
{
    LIST(const char *) argv = {};
    EACH (word, config->argv)
        PUSH(arena, &argv, str_cstr(arena, *word));
    PUSH(arena, &argv, nullptr);
    LIST(const char *) env = {};
    for (const char *const *secret = config->secrets; secret && *secret; secret++)
        PUSH(arena, &env, *secret);
    EACH (setting, config->settings)
        PUSH(arena, &env, str_format(arena, "%s=%s", setting->name, setting->value).ptr);
    PUSH(arena, &env, nullptr);

    stdio_link *link = NEW(arena, stdio_link);
    link->config = config;
    TRY(child_start(&link->server, arena, &(child_command){.argv = argv.items, .cwd = config->cwd, .env = env.items},
                    err));
    rpc_options options = {link->server->output, link->server->input, receive, .skip_noise = true};
    TRY(rpc_open(&link->peer, arena, options, err));
    arena_defer(arena, dismiss, link);
    *out = (mcp_link){exchange, link};
    return rpc_serve_in_background(link->peer, err);
}
