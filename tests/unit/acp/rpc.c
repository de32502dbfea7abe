#include "acp/rpc.h"
#include "kernel/os/file.h"
#include "tests/unit/test.h"

#include <sys/socket.h>
#include <unistd.h>

static void echo(void *, rpc_message *message)
{
    if (str_is(message->method, "echo"))
        rpc_reply(message, message->params);
    else if (!str_is(message->method, "ignore"))
        rpc_refuse(message, RPC_METHOD_NOT_FOUND, "no such\nmethod");
}

static void echo_detached(void *context, rpc_message *message)
{
    rpc_detach(message, echo, context);
}

static void close_pair(void *ends)
{
    close(((int *)ends)[0]);
    close(((int *)ends)[1]);
}

static int *socket_pair(algal_arena *arena)
{
    int *ends = NEW_ARRAY(arena, int, 2);
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    arena_defer(arena, close_pair, ends);
    return ends;
}

static rpc *serve_on(algal_arena *arena, int fd, rpc_handler *receive)
{
    SCOPED_ERROR(err);
    rpc *peer;
    ck_assert_int_eq(rpc_open(&peer, arena, (rpc_options){.input = fd, .output = fd, .receive = receive}, &err), 0);
    ck_assert_int_eq(rpc_serve_in_background(peer, &err), ALGAL_OK);
    return peer;
}

/* All that a server says to these bytes. */
static const char *answers_to(algal_arena *arena, algal_str bytes)
{
    SCOPED_ERROR(err);
    int *ends = socket_pair(arena);
    rpc *server = serve_on(arena, ends[0], echo);
    ck_assert_int_eq(fd_write_all(ends[1], bytes, &err), ALGAL_OK);
    shutdown(ends[1], SHUT_WR);
    os_sleep_until(OS_NO_DEADLINE, rpc_ended(server));
    rpc_close(server);
    shutdown(ends[0], SHUT_WR);
    algal_str said;
    ck_assert_int_eq(fd_read_all(&said, arena, ends[1], 4096, &err), ALGAL_OK);
    return said.ptr;
}

TEST(a_call_gets_its_result_or_the_peers_fault)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    int *ends = socket_pair(&arena);
    serve_on(&arena, ends[0], echo_detached);
    rpc *client = serve_on(&arena, ends[1], echo);

    rpc_response response;
    const algal_json *params = JSON_OBJECT(&arena, MEMBER("text", str_format(&arena, "%900000s", "long")));
    ck_assert_int_eq(rpc_call(&response, &arena, client, "echo", params, nullptr, OS_NO_DEADLINE, &err), ALGAL_OK);
    ck_assert(algal_json_equal(response.result, params));
    ck_assert_int_eq(rpc_call(&response, &arena, client, "other", nullptr, nullptr, OS_NO_DEADLINE, &err),
                     ALGAL_EFFECT_FAILED);
    ck_assert_int_eq(response.code, RPC_METHOD_NOT_FOUND);
    ck_assert(str_is(err.message, "no such method"));
}

TEST(a_wait_ends_at_its_deadline_on_a_cancel_and_when_the_peer_goes)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    int *ends = socket_pair(&arena);
    serve_on(&arena, ends[0], echo);
    rpc *client = serve_on(&arena, ends[1], echo);
    algal_cancel *cancel;
    ck_assert_int_eq(algal_cancel_new(&cancel, &arena, &err), ALGAL_OK);

    rpc_response response;
    SCOPED_REQUEST(request);
    ck_assert_int_eq(rpc_send(&request, client, "ignore", nullptr, &err), ALGAL_OK);
    ck_assert_int_eq(rpc_await(&response, &arena, &request, cancel, os_deadline_in(1), &err), ALGAL_BUDGET_EXHAUSTED);
    algal_cancel_request(cancel);
    ck_assert_int_eq(rpc_await(&response, &arena, &request, cancel, OS_NO_DEADLINE, &err), ALGAL_CANCELLED);
    shutdown(ends[0], SHUT_RDWR);
    ck_assert_int_eq(rpc_await(&response, &arena, &request, nullptr, OS_NO_DEADLINE, &err), ALGAL_IO_FAILED);
}

TEST(half_a_surrogate_pair_and_bad_bytes_become_replacement_characters)
{
    SCOPED_ARENA(arena);
    ck_assert_str_eq(
        answers_to(&arena,
                   STR("{\"id\":1,\"method\":\"echo\",\"params\":[\"\\ud83d \\ud83d\\ude00 \\\\ud83d \xff\"]}")),
        "{\"id\":1,\"jsonrpc\":\"2.0\",\"result\":[\"\uFFFD \U0001F600 \\\\ud83d \uFFFD\"]}\n");
}

TEST(an_oversized_request_is_refused_by_its_id_and_the_next_is_served)
{
    SCOPED_ARENA(arena);
    algal_str lines = str_format(&arena, "{\"id\":7,\"method\":\"echo\",\"params\":[%*s]}\n%s",
                                 (int)RPC_MAX_FRAME_BYTES + 100'000, "", "{\"id\":8,\"method\":\"echo\"}\r\n");
    ck_assert_str_eq(answers_to(&arena, lines),
                     "{\"error\":{\"code\":-32600,\"message\":\"the message is over the limit of 32 MiB\"},"
                     "\"id\":7,\"jsonrpc\":\"2.0\"}\n{\"id\":8,\"jsonrpc\":\"2.0\",\"result\":{}}\n");
}
