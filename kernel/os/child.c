/* Starts keepers and talks to them. */
#include "kernel/base/text.h"
#include "kernel/os/child_spawn.h"
#include "kernel/os/file.h"
#include "kernel/os/keeper/keeper.h"
#include "kernel/os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Carrying the keeper within us leaves nothing to install or to find, in `algal` or in a program that embeds us. */
static const unsigned char keeper_image[] = {
#embed "keeper.bin"
};

algal_status child_pipe_open(child_pipe *out, algal_error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return FAIL_ERRNO(err, "cannot create a pipe");
    *out = (child_pipe){ends[0], ends[1]};
    return ALGAL_OK;
}

void child_pipe_close(child_pipe *pipe)
{
    fd_close(&pipe->read);
    fd_close(&pipe->write);
}

static int take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

static bool is_changed(const char *variable, const char *const *changes)
{
    size_t len = strcspn(variable, "=");
    for (; changes && *changes; changes++)
        if (strcspn(*changes, "=") == len && memcmp(*changes, variable, len) == 0)
            return true;
    return false;
}

typedef LIST(const char *) word_list;

static char *const *build_environment(algal_arena *arena, const child_command *command)
{
    word_list variables = {};
    for (char **variable = environ; !command->empty_env && variable && *variable; variable++)
        if (!is_changed(*variable, command->env) && !is_changed(*variable, command->withheld))
            PUSH(arena, &variables, *variable);
    for (const char *const *change = command->env; change && *change; change++)
        if (strchr(*change, '=') && !is_changed(*change, change + 1))
            PUSH(arena, &variables, *change);
    PUSH(arena, &variables, nullptr);
    return (char *const *)variables.items;
}

static char *const *build_arguments(algal_arena *arena, const child_command *command)
{
    word_list words = {};
    PUSH(arena, &words, "keeper");
    PUSH(arena, &words, command->cwd ? command->cwd : "");
    for (const char *const *word = command->argv; *word; word++)
        PUSH(arena, &words, *word);
    PUSH(arena, &words, nullptr);
    return (char *const *)words.items;
}

/* Arranges that the child's descriptor i is our `sources[i]`, and that it has no other. Gives 0 or an errno value. */
static int plan_descriptors(posix_spawn_file_actions_t *actions, const int sources[static KEEPER_DESCRIPTORS])
{
    /* A source may sit where another has to go, so all of them first move out of the way. */
    int spare = KEEPER_DESCRIPTORS;
    for (int i = 0; i < KEEPER_DESCRIPTORS; i++)
        spare = sources[i] >= spare ? sources[i] + 1 : spare;
    int cause = 0;
    for (int i = 0; i < KEEPER_DESCRIPTORS && cause == 0; i++)
        cause = posix_spawn_file_actions_adddup2(actions, sources[i], spare + i);
    for (int i = 0; i < KEEPER_DESCRIPTORS && cause == 0; i++)
        cause = posix_spawn_file_actions_adddup2(actions, spare + i, i);
    if (cause != 0)
        return cause == EBADF ? EMFILE : cause;
    return posix_spawn_file_actions_addclosefrom_np(actions, KEEPER_DESCRIPTORS);
}

/* Gives 0 or an errno value. */
static int spawn_keeper(pid_t *out, const child_command *command, const int sources[static KEEPER_DESCRIPTORS])
{
    sigset_t every_signal;
    sigfillset(&every_signal);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &every_signal);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);

    SCOPED_ARENA(scratch);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int cause = plan_descriptors(&actions, sources);
    if (cause == 0)
        cause = posix_spawn(out, str_format(&scratch, "/proc/self/fd/%d", KEEPER_IMAGE).ptr, &actions, &attributes,
                            build_arguments(&scratch, command), build_environment(&scratch, command));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

/* A keeper that was itself killed says nothing, and its program dies with it. */
static keeper_report receive_report(const child *process, int flags)
{
    keeper_report report = {KEEPER_ENDED, SIGKILL};
    (void)TEMP_FAILURE_RETRY(recv(process->keeper_socket, &report, sizeof report, flags));
    return report;
}

static algal_status await_start(child *process, const child_command *command, algal_error *err)
{
    keeper_report report = receive_report(process, 0);
    if (report.event == KEEPER_STARTED) {
        process->pid = report.value;
        return ALGAL_OK;
    }
    errno = report.event == KEEPER_ENDED ? ECHILD : report.value;
    if (report.event == KEEPER_NO_FOLDER)
        return FAIL_ERRNO(err, "cannot start %s in %s", command->argv[0], command->cwd);
    if (errno == ENOENT && !strchr(command->argv[0], '/'))
        return FAIL(err, ALGAL_IO_FAILED, "cannot start %s: it is not on PATH", command->argv[0]);
    return FAIL_ERRNO(err, "cannot start %s", command->argv[0]);
}

static void release_child(void *resource)
{
    child *process = resource;
    child_kill(process);
    if (process->keeper > 0)
        (void)TEMP_FAILURE_RETRY(waitpid(process->keeper, nullptr, 0));
    fd_close(&process->input);
    fd_close(&process->output);
    fd_close(&process->stderr_tail);
    fd_close(&process->keeper_socket);
}

algal_status child_spawn(child **out, algal_arena *arena, const child_command *command, int error_stream,
                         algal_error *err)
{
    SCOPED_PIPE(input);
    SCOPED_PIPE(output);
    TRY(child_pipe_open(&input, err));
    TRY(child_pipe_open(&output, err));
    SCOPED_FD image = memfd_create("keeper", MFD_CLOEXEC);
    SCOPED_FD tail = error_stream == CHILD_STDERR_TAIL ? memfd_create("stderr", MFD_CLOEXEC) : -1;
    int sockets[2];
    if (image < 0 || (error_stream == CHILD_STDERR_TAIL && tail < 0) ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) < 0)
        return FAIL_ERRNO(err, "cannot start %s", command->argv[0]);
    SCOPED_FD their_socket = sockets[1];

    SCOPED_ARENA(owner);
    child *process = NEW(&owner, child);
    *process = (child){take_fd(&input.write), take_fd(&output.read), take_fd(&tail), .keeper_socket = sockets[0]};
    arena_defer(&owner, release_child, process);
    TRY(fd_write_all(image, (algal_str){(const char *)keeper_image, sizeof keeper_image}, err));

    const int sources[KEEPER_DESCRIPTORS] = {
        [STDIN_FILENO] = input.read,
        [STDOUT_FILENO] = output.write,
        [STDERR_FILENO] = error_stream >= 0 ? error_stream : output.write,
        [KEEPER_SOCKET] = their_socket,
        [KEEPER_TAIL] = process->stderr_tail >= 0 ? process->stderr_tail : their_socket,
        [KEEPER_IMAGE] = image,
    };
    errno = spawn_keeper(&process->keeper, command, sources);
    if (errno != 0)
        return FAIL_ERRNO(err, "cannot start %s", command->argv[0]);
    close(take_fd(&their_socket));
    TRY(await_start(process, command, err));
    arena_adopt(arena, &owner);
    *out = process;
    return ALGAL_OK;
}

algal_status child_start(child **out, algal_arena *arena, const child_command *command, algal_error *err)
{
    return child_spawn(out, arena, command, CHILD_STDERR_TAIL, err);
}

ssize_t child_write(int fd, algal_str bytes)
{
    sigset_t broken_pipe, before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes.ptr, bytes.len));
    int cause = errno;
    /* A short write may have met the closed pipe too. */
    if (written != (ssize_t)bytes.len)
        sigtimedwait(&broken_pipe, nullptr, &(struct timespec){});
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    errno = cause;
    return written;
}

/* The last report is only ever peeked at, so that any number of waiters see it. */
bool child_wait(child_exit *out, const child *process, int64_t deadline, const algal_cancel *cancel)
{
    struct pollfd watched[] = {{process->keeper_socket, POLLIN, 0}, {algal_cancel_fd(cancel), POLLIN, 0}};
    (void)TEMP_FAILURE_RETRY(poll(watched, COUNT_OF(watched), os_poll_timeout(deadline)));
    if (!watched[0].revents)
        return false;
    int status = receive_report(process, MSG_PEEK).value;
    if (out)
        *out = WIFEXITED(status) ? (child_exit){.code = WEXITSTATUS(status)} : (child_exit){WTERMSIG(status), -1};
    return true;
}

void child_terminate(const child *process)
{
    if (!child_wait(nullptr, process, 0, nullptr))
        kill(process->keeper, SIGTERM);
}

void child_kill(const child *process)
{
    shutdown(process->keeper_socket, SHUT_WR);
}

child_exit child_stop(const child *process, int64_t grace_ms)
{
    if (grace_ms > 0) {
        child_terminate(process);
        child_wait(nullptr, process, os_deadline_in(grace_ms), nullptr);
    }
    child_kill(process);
    child_exit exit = {SIGKILL, -1};
    child_wait(&exit, process, OS_NO_DEADLINE, nullptr);
    return exit;
}

algal_str child_stderr_tail(algal_arena *arena, const child *process)
{
    char bytes[KEEPER_TAIL_BYTES];
    ssize_t len = pread(process->stderr_tail, bytes, sizeof bytes, 0);
    return str_copy(arena, str_trim(text_repair(arena, (algal_str){bytes, len > 0 ? (size_t)len : 0})));
}

const char *child_exit_describe(algal_arena *arena, child_exit exit)
{
    if (exit.signal == 0)
        return str_format(arena, "exited with status %d", exit.code).ptr;
    const char *name = sigabbrev_np(exit.signal);
    return name ? str_format(arena, "was killed by SIG%s", name).ptr
                : str_format(arena, "was killed by signal %d", exit.signal).ptr;
}

/* `path` made absolute, if it can be run. */
static const char *executable_at(algal_arena *arena, const char *path)
{
    if (access(path, X_OK) < 0 || file_is_folder(path))
        return nullptr;
    if (path[0] == '/')
        return path;
    SCOPED_ERROR(ignored);
    const char *here;
    return path_resolve(&here, arena, ".", &ignored) == ALGAL_OK ? path_join(arena, here, path) : nullptr;
}

const char *child_find_program(algal_arena *arena, const char *name)
{
    if (strchr(name, '/'))
        return executable_at(arena, name);
    const char *found = nullptr;
    algal_str folders = str_of(getenv("PATH"));
    for (algal_str folder; !found && str_split(&folder, &folders, STR(":"));)
        found = executable_at(arena, path_join(arena, folder.len > 0 ? str_cstr(arena, folder) : ".", name));
    return found;
}

typedef struct census_taker {
    algal_arena *arena;
    child_census census;
} census_taker;

static void count_descendant(void *context, pid_t pid, pid_t group)
{
    census_taker *taker = context;
    PUSH(taker->arena, &taker->census, (child_descendant){pid, group});
}

child_census child_take_census(algal_arena *arena, const child *process)
{
    census_taker taker = {.arena = arena};
    tree_walk(process->keeper, count_descendant, &taker);
    return taker.census;
}

static bool is_newcomer(const child *process, const child_census *before, child_descendant found)
{
    EACH (known, *before)
        if (known->pid == found.pid || (known->group == found.group && found.group != process->pid))
            return false;
    return found.pid != process->pid;
}

void child_kill_newcomers(const child *process, const child_census *before)
{
    SCOPED_ARENA(scratch);
    child_census now = child_take_census(&scratch, process);
    /* Killing a whole group also reaches what it has forked since we looked. */
    EACH (found, now)
        if (is_newcomer(process, before, *found))
            kill(found->group == found->pid ? -found->pid : found->pid, SIGKILL);
}
