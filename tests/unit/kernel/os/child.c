#include "kernel/os/child.h"
#include "kernel/os/file.h"
#include "kernel/os/system.h"
#include "tests/unit/test.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Leaves a process in a session of its own, with no parent, and prints its pid. */
#define ESCAPE "echo $(setsid sh -c 'echo $$; exec sleep 600 >&- 2>&-' &)"

static child_result run_shell(algal_arena *arena, const char *script, child_options options)
{
    SCOPED_ERROR(err);
    child_result result;
    if (options.out.head == 0)
        options.out.head = options.err.head = 4096;
    ck_assert_int_eq(child_run(&result, arena, &(child_command){.argv = CHILD_SHELL(script)}, &options, &err),
                     ALGAL_OK);
    return result;
}

static child *start_shell(algal_arena *arena, const char *script)
{
    SCOPED_ERROR(err);
    child *process;
    ck_assert_int_eq(child_start(&process, arena, &(child_command){.argv = CHILD_SHELL(script)}, &err), ALGAL_OK);
    return process;
}

static pid_t parse_pid(const char *text)
{
    pid_t pid = (pid_t)strtol(text, nullptr, 10);
    ck_assert_int_gt(pid, 1);
    return pid;
}

static pid_t read_pid(int fd)
{
    char line[32] = {};
    ck_assert_int_gt(read(fd, line, sizeof line - 1), 0);
    return parse_pid(line);
}

static bool is_running(pid_t pid)
{
    return kill(pid, 0) == 0;
}

static void await_death(pid_t pid)
{
    while (is_running(pid))
        poll(nullptr, 0, 1);
}

static void request_cancel(void *token, algal_str)
{
    algal_cancel_request(token);
}

TEST(input_output_and_exit_status_are_passed)
{
    SCOPED_ARENA(arena);
    child_result result = run_shell(&arena, "cat; echo oops >&2; exit 3", (child_options){.input = STR("a\0b")});
    ck_assert(result.ending == CHILD_EXITED && result.exit.code == 3 && !result.input_refused);
    ck_assert(str_equal(result.out.head, STR("a\0b")));
    ck_assert_str_eq(result.err.head.ptr, "oops\n");

    result = run_shell(&arena, "echo 1; echo 2 >&2; echo 3; kill -SEGV $$", (child_options){.merge_streams = true});
    ck_assert_str_eq(result.out.head.ptr, "1\n2\n3\n");
    ck_assert_int_eq(result.ending, CHILD_SIGNALLED);
    ck_assert_str_eq(child_exit_describe(&arena, result.exit), "was killed by SIGSEGV");
}

TEST(failure_to_start_names_its_cause)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    child *process;
    child_command missing = {.argv = (const char *[]){"no-such-program", nullptr}};
    ck_assert_int_eq(child_start(&process, &arena, &missing, &err), ALGAL_IO_FAILED);
    ck_assert_str_eq(err.message.ptr, "cannot start no-such-program: it is not on PATH");
    child_command misplaced = {.argv = CHILD_SHELL(":"), .cwd = "/no/such/folder"};
    ck_assert_int_eq(child_start(&process, &arena, &misplaced, &err), ALGAL_IO_FAILED);
    ck_assert(str_contains(err.message, STR("cannot start sh in /no/such/folder")));
    ck_assert_ptr_null(child_find_program(&arena, "no-such-program"));
    ck_assert(str_ends_with(str_of(child_find_program(&arena, "sh")), STR("/sh")));
}

TEST(folder_and_environment_are_set_and_nothing_else_is_inherited)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    setenv("KEPT", "1", true);
    setenv("DROPPED", "2", true);
    signal(SIGPIPE, SIG_IGN);
    SCOPED_FD inheritable = open("/dev/null", O_RDONLY);
    child_command command = {
        .argv = CHILD_SHELL("echo $PWD $KEPT $DROPPED $ADDED; ls /proc/$$/fd; sh -c 'kill -PIPE $$'; echo $?"),
        .cwd = "/",
        .env = (const char *[]){"DROPPED", "ADDED=3", "ADDED=4", nullptr},
    };
    child_result result;
    ck_assert_int_eq(child_run(&result, &arena, &command, &(child_options){.out.head = 999}, &err), ALGAL_OK);
    ck_assert_str_eq(result.out.head.ptr, "/ 1 4\n0\n1\n2\n141\n");
}

TEST(running_out_of_descriptors_is_an_error_at_every_step)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    child_result result = {.exit.code = -1};
    for (limit.rlim_cur = 8; result.exit.code != 7; limit.rlim_cur++) {
        SCOPED_ARENA(arena);
        SCOPED_ERROR(err);
        ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &limit), 0);
        if (child_run(&result, &arena, &(child_command){.argv = CHILD_SHELL("exit 7")}, &(child_options){}, &err))
            ck_assert_msg(str_contains(err.message, STR("Too many open files")), "%s", err.message.ptr);
    }
}

TEST(closed_input_is_reported_and_raises_no_signal)
{
    SCOPED_ARENA(arena);
    algal_str input = {NEW_ARRAY(&arena, char, 1'000'000), 1'000'000};
    child_result result = run_shell(&arena, "exec <&-; echo done", (child_options){.input = input});
    ck_assert(child_succeeded(&result) && result.input_refused);
    result = run_shell(&arena, "cat", (child_options){.input = input});
    ck_assert(!result.input_refused && result.out.omitted == input.len - 4096);
}

TEST(head_and_tail_of_a_flood_are_kept)
{
    SCOPED_ARENA(arena);
    child_result result = run_shell(&arena, "seq 200000", (child_options){.out = {4, 7}});
    ck_assert_str_eq(child_output_text(&arena, result.out).ptr, "1\n2\n\n[... 1288884 bytes omitted ...]\n200000\n");
    result = run_shell(&arena, "yes", (child_options){.out = {4, 4, .limit = 1'000'000}});
    ck_assert(result.ending == CHILD_OVERFLOWED && result.out.omitted > 999'000 && result.out.tail.len == 4);
    result = run_shell(&arena, "printf 123456", (child_options){.out = {3, 3, .strict = true}});
    ck_assert(child_succeeded(&result) && str_is(result.out.head, "123456"));
    ck_assert_int_eq(run_shell(&arena, "yes", (child_options){.out = {3, 3, .strict = true}}).ending, CHILD_OVERFLOWED);
}

TEST(deadline_kills_what_ignores_sigterm)
{
    SCOPED_ARENA(arena);
    child_result result =
        run_shell(&arena, "trap '' TERM; sleep 600", (child_options){.timeout_ms = 50, .grace_ms = 20});
    ck_assert_int_eq(result.ending, CHILD_TIMED_OUT);
}

TEST(cancel_lets_a_program_behind_a_shell_report)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    algal_cancel *cancel;
    ck_assert_int_eq(algal_cancel_new(&cancel, &arena, &err), ALGAL_OK);
    child_result result = run_shell(
        &arena, "sh -c 'trap \"sleep 0.05; echo bye; exit\" TERM; echo up; while :; do :; done'; :",
        (child_options){.cancel = cancel, .grace_ms = 60'000, .on_output = request_cancel, .context = cancel});
    ck_assert_int_eq(result.ending, CHILD_CANCELLED);
    ck_assert_str_eq(result.out.head.ptr, "up\nbye\n");
}

TEST(daemon_does_not_outlive_a_clean_exit)
{
    SCOPED_ARENA(arena);
    child_result result = run_shell(&arena, ESCAPE, (child_options){});
    ck_assert(child_succeeded(&result) && !is_running(parse_pid(result.out.head.ptr)));
}

TEST(daemon_does_not_outlive_our_sigkill)
{
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    pid_t parent = fork();
    if (parent == 0) {
        SCOPED_ARENA(arena);
        pid_t daemon = read_pid(start_shell(&arena, ESCAPE "; sleep 600")->output);
        if (write(ends[1], &daemon, sizeof daemon) > 0)
            pause();
    }
    pid_t daemon;
    ck_assert_int_eq(read(ends[0], &daemon, sizeof daemon), sizeof daemon);
    ck_assert(is_running(daemon));
    kill(parent, SIGKILL);
    waitpid(parent, nullptr, 0);
    await_death(daemon);
}

TEST(stderr_is_drained_and_its_end_kept)
{
    SCOPED_ARENA(arena);
    child *process = start_shell(&arena, "seq 100000 >&2; exit 9");
    child_exit exit;
    ck_assert(child_wait(&exit, process, OS_NO_DEADLINE, nullptr) && exit.code == 9);
    ck_assert(str_ends_with(child_stderr_tail(&arena, process), STR("99999\n100000")));
    ck_assert_int_eq(child_stop(process, 10).code, 9);
}

TEST(newer_processes_can_be_killed_while_the_child_lives)
{
    SCOPED_ARENA(arena);
    child *process = start_shell(&arena, ESCAPE "; read _; " ESCAPE "; read _");
    pid_t older = read_pid(process->output);
    child_census before = child_take_census(&arena, process);
    ck_assert_int_eq(child_write(process->input, STR("\n")), 1);
    pid_t newer = read_pid(process->output);
    child_kill_newcomers(process, &before);
    await_death(newer);
    ck_assert(is_running(older) && !child_wait(nullptr, process, 0, nullptr));
    ck_assert_int_eq(child_stop(process, 60'000).signal, SIGTERM);
    ck_assert(!is_running(older));
}
