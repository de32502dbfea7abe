/*
 * The keeper stands between us and each program that we start. As a subreaper it inherits every orphan below it, so
 * that no process group, session or double fork escapes; and it learns of our death, even by SIGKILL, when its socket
 * closes. It is a separate executable so that it holds none of our memory, threads or locks.
 */
#include "kernel/os/keeper/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct keeper {
    pid_t program; /* also its process group */
    bool ended;
    int status;
    bool terminating; /* SIGTERM was passed on, and the rest of the group may finish too */
    int signals;
    int stderr_pipe; /* or -1 */
    size_t tail_len;
    char tail[KEEPER_TAIL_BYTES + 65'536];
} keeper;

static int report(keeper_report news)
{
    return send(KEEPER_SOCKET, &news, sizeof news, MSG_NOSIGNAL) < 0;
}

/* Points standard error at a pipe of ours, if a tail is wanted. */
static bool divert_stderr(keeper *self)
{
    struct stat tail;
    if (fstat(KEEPER_TAIL, &tail) < 0 || !S_ISREG(tail.st_mode))
        return true;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    self->stderr_pipe = ends[0];
    return dup2(ends[1], STDERR_FILENO) >= 0 && close(ends[1]) == 0 && fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0;
}

static void drain_stderr(keeper *self)
{
    ssize_t len = read(self->stderr_pipe, self->tail + self->tail_len, sizeof self->tail - self->tail_len);
    if (len == 0)
        self->stderr_pipe = -1;
    if (len <= 0)
        return;
    self->tail_len += (size_t)len;
    if (self->tail_len > KEEPER_TAIL_BYTES) {
        memmove(self->tail, self->tail + self->tail_len - KEEPER_TAIL_BYTES, KEEPER_TAIL_BYTES);
        self->tail_len = KEEPER_TAIL_BYTES;
    }
    if (pwrite(KEEPER_TAIL, self->tail, self->tail_len, 0) < 0)
        self->tail_len = 0;
}

/* Gives 0, or the errno value of the failure. The pipe closes without a word when exec succeeds. */
static int start_program(keeper *self, char **argv)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, nullptr);
    self->signals = signalfd(-1, &signals, SFD_CLOEXEC);
    int failure[2];
    if (self->signals < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 || !divert_stderr(self) ||
        pipe2(failure, O_CLOEXEC) < 0 || (self->program = fork()) < 0)
        return errno;

    int cause = 0;
    if (self->program == 0) {
        setpgid(0, 0);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        sigprocmask(SIG_UNBLOCK, &signals, nullptr);
        close_range(KEEPER_SOCKET, ~0U, CLOSE_RANGE_CLOEXEC);
        execvp(argv[0], argv);
        cause = errno;
        _exit(write(failure[1], &cause, sizeof cause) < 0);
    }
    close(failure[1]);
    if (read(failure[0], &cause, sizeof cause) > 0)
        waitpid(self->program, nullptr, 0);
    return cause;
}

/* Collects those who have died, and tells whether any child is left. */
static bool reap(keeper *self)
{
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid == self->program && !self->ended) {
            self->ended = true;
            self->status = status;
        }
    }
    return pid == 0;
}

static void take_signal(keeper *self)
{
    struct signalfd_siginfo received;
    if (read(self->signals, &received, sizeof received) > 0 && received.ssi_signo == SIGTERM) {
        self->terminating = true;
        kill(-self->program, SIGTERM);
    }
    reap(self);
}

/* Returns when the program is over, or the order to kill it has come. */
static void watch(keeper *self)
{
    while (!self->ended || (self->terminating && kill(-self->program, 0) == 0)) {
        struct pollfd watched[] = {
            {KEEPER_SOCKET, POLLIN, 0}, {self->signals, POLLIN, 0}, {self->stderr_pipe, POLLIN, 0}};
        poll(watched, 3, -1);
        if (watched[0].revents)
            return;
        if (watched[1].revents)
            take_signal(self);
        if (watched[2].revents)
            drain_stderr(self);
    }
}

static void kill_process(void *, pid_t pid, pid_t)
{
    kill(pid, SIGKILL);
}

/* Goes round again for whatever was forked meanwhile, and gives up on what will not die, such as a setuid program. */
static void kill_tree(keeper *self)
{
    if (!self->ended)
        kill(-self->program, SIGKILL);
    constexpr int patience = 3;
    for (int fruitless = 0; fruitless < patience && reap(self);) {
        tree_walk(getpid(), kill_process, nullptr);
        if (poll(&(struct pollfd){self->signals, POLLIN, 0}, 1, 500) > 0)
            take_signal(self);
        else
            fruitless++;
    }
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 1;
    /* Not "algal-...": a person who kills us by name must not kill the keepers too. */
    prctl(PR_SET_NAME, "keeper");
    if (argv[1][0] != '\0' && chdir(argv[1]) < 0)
        return report((keeper_report){KEEPER_NO_FOLDER, errno});

    keeper self = {.status = SIGKILL, .stderr_pipe = -1};
    int cause = start_program(&self, argv + 2);
    if (cause != 0)
        return report((keeper_report){KEEPER_NOT_STARTED, cause});
    close_range(STDIN_FILENO, STDERR_FILENO, 0);
    report((keeper_report){KEEPER_STARTED, self.program});

    watch(&self);
    kill_tree(&self);
    drain_stderr(&self);
    return report((keeper_report){KEEPER_ENDED, self.status});
}
