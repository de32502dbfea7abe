/* A cancellation token is a flag for code that computes and a descriptor for code that waits. */
#include "kernel/base/error.h"

#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct algal_cancel {
    atomic_bool requested;
    int fd;
};

static void close_token(void *token)
{
    close(((algal_cancel *)token)->fd);
}

algal_status algal_cancel_new(algal_cancel **out, algal_arena *arena, algal_error *err)
{
    int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (fd < 0)
        return FAIL_ERRNO(err, "cannot create a cancellation token");
    *out = NEW(arena, algal_cancel);
    (*out)->fd = fd;
    arena_defer(arena, close_token, *out);
    return ALGAL_OK;
}

void algal_cancel_request(algal_cancel *cancel)
{
    if (!atomic_exchange(&cancel->requested, true))
        (void)eventfd_write(cancel->fd, 1);
}

bool algal_cancel_requested(const algal_cancel *cancel)
{
    return cancel && atomic_load(&cancel->requested);
}

int algal_cancel_fd(const algal_cancel *cancel)
{
    return cancel ? cancel->fd : -1;
}
