#include "cli/chat/link.h"

#include "cli/chat/questions.h"
#include "kernel/os/file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

static void discard(rpc_message *message)
{
    algal_arena arena = message->arena;
    algal_arena_free(&arena);
}

/* On the reading thread. A full pipe makes it wait, and so slows the agent to the terminal's pace. */
static void enqueue(void *context, rpc_message *message)
{
    const chat_link *link = context;
    rpc_message *moved = NEW(&message->arena, rpc_message);
    *moved = *message;
    message->arena = (algal_arena){};
    SCOPED_ERROR(err);
    if (fd_write_all(link->inbox[1], (algal_str){(const char *)&moved, sizeof(rpc_message *)}, &err) != ALGAL_OK)
        discard(moved);
}

static rpc_message *dequeue(const chat_link *link)
{
    rpc_message *message;
    return read(link->inbox[0], (void *)&message, sizeof(rpc_message *)) > 0 ? message : nullptr;
}

static void cancel_turn(const chat_link *link)
{
    SCOPED_ARENA(arena);
    rpc_notify(link->peer, "session/cancel", JSON_OBJECT(&arena, MEMBER("sessionId", link->session_id)));
}

static void take_update(chat_link *link, const algal_json *update)
{
    if (JSON_GET(update, "configOptions"))
        link->options = json_copy(link->arena, JSON_GET(update, "configOptions"));
    if (JSON_GET(update, "availableCommands"))
        link->commands.count = 0;
    EACH_ITEM (command, JSON_GET(update, "availableCommands"))
        PUSH(link->arena, &link->commands, str_copy(link->arena, json_str(JSON_GET(*command, "name"))));
    view_update(link->view, update);
}

static void handle(chat_link *link, rpc_message *message)
{
    chat_answer answer;
    if (str_is(message->method, "session/update")) {
        take_update(link, JSON_GET(message->params, "update"));
        return;
    }
    if (str_is(message->method, "session/request_permission")) {
        view_request(link->view, JSON_GET(message->params, "toolCall"));
        answer = ask_permission(&message->arena, link->input, message->params);
    } else if (str_is(message->method, "elicitation/create")) {
        view_pause(link->view);
        answer = ask_form(&message->arena, link->input, message->params);
    } else {
        rpc_refuse(message, RPC_METHOD_NOT_FOUND, "algal chat does not offer that");
        return;
    }
    if (answer.interrupted)
        cancel_turn(link);
    rpc_reply(message, answer.result);
}

static void catch_up(chat_link *link)
{
    for (rpc_message *message; (message = dequeue(link)); discard(message)) {
        if (input_take_signal())
            cancel_turn(link);
        handle(link, message);
    }
    fflush(stdout);
}

/* The agent announces its commands after it has answered `session/new`, so they may still be in the inbox. */
static str_list current_commands(void *context)
{
    chat_link *link = context;
    catch_up(link);
    return link->commands;
}

algal_status link_call(const algal_json **out, algal_arena *arena, chat_link *link, const char *method,
                       const algal_json *params, algal_error *err)
{
    SCOPED_REQUEST(request);
    TRY(rpc_send(&request, link->peer, method, JSON_WITH(arena, params, MEMBER("sessionId", link->session_id)), err));
    struct pollfd watched[] = {
        {rpc_request_fd(&request), POLLIN, 0},
        {link->inbox[0], POLLIN, 0},
        {input_signal_fd(), POLLIN, 0},
    };
    while (!watched[0].revents) {
        poll(watched, COUNT_OF(watched), -1);
        if (input_take_signal())
            cancel_turn(link);
        catch_up(link);
    }
    rpc_response response;
    TRY(rpc_await(&response, arena, &request, nullptr, OS_NO_DEADLINE, err));
    if (JSON_GET(response.result, "configOptions"))
        link->options = json_copy(link->arena, JSON_GET(response.result, "configOptions"));
    *out = response.result;
    return ALGAL_OK;
}

static void serve_agent(void *argument)
{
    const chat_link *link = argument;
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    if (agent_serve(link->agent, link->sockets[1], link->sockets[1], nullptr, &err) != ALGAL_OK)
        cli_say(stderr, STYLE_BAD, "%.*s\n", STR_ARG(algal_error_describe(&arena, &err)));
    shutdown(link->sockets[1], SHUT_RDWR);
}

/* Hangs up as an editor would, and lets the agent put its sessions away. */
static void link_close(void *resource)
{
    chat_link *link = resource;
    shutdown(link->sockets[0], SHUT_WR);
    struct pollfd watched[] = {{algal_cancel_fd(rpc_ended(link->peer)), POLLIN, 0}, {link->inbox[0], POLLIN, 0}};
    while (!watched[0].revents) {
        poll(watched, COUNT_OF(watched), -1);
        for (rpc_message *message; (message = dequeue(link));)
            discard(message);
    }
    workers_wait(&link->crew);
}

static void close_descriptors(void *resource)
{
    chat_link *link = resource;
    for (size_t i = 0; i < 2; i++) {
        fd_close(&link->sockets[i]);
        fd_close(&link->inbox[i]);
    }
}

algal_status link_open(chat_link **out, algal_arena *arena, const agent_table *agent, algal_error *err)
{
    chat_link *link = NEW(arena, chat_link);
    *link =
        (chat_link){.arena = arena, .view = view_start(arena), .agent = agent, .sockets = {-1, -1}, .inbox = {-1, -1}};
    arena_defer(arena, close_descriptors, link);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link->sockets) != 0 || pipe2(link->inbox, O_CLOEXEC) != 0 ||
        fcntl(link->inbox[0], F_SETFL, O_NONBLOCK) != 0)
        return FAIL_ERRNO(err, "cannot connect to the agent");
    TRY(input_open(&link->input, arena, current_commands, link, err));
    TRY(rpc_open(&link->peer, arena, (rpc_options){link->sockets[0], link->sockets[0], enqueue, .context = link}, err));
    TRY(rpc_serve_in_background(link->peer, err));
    TRY(workers_start(&link->crew, serve_agent, link, err));
    arena_defer(arena, link_close, link);
    *out = link;
    return ALGAL_OK;
}
