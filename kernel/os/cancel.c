/* Bells, and the cancellation token: a flag for code that computes, with a bell for code that waits. */
#include "kernel/os/system.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct os_bell {
    int fd;
};

struct algal_cancel {
    atomic_bool requested;
    os_bell *bell;
};

static void close_bell(void *bell)
{
    close(((os_bell *)bell)->fd);
}

algal_status os_bell_new(os_bell **out, algal_arena *arena, algal_error *err)
{
    int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (fd < 0)
        return FAIL_ERRNO(err, "cannot create an event descriptor");
    *out = NEW(arena, os_bell);
    (*out)->fd = fd;
    arena_defer(arena, close_bell, *out);
    return ALGAL_OK;
}

void os_bell_ring(const os_bell *bell)
{
    (void)eventfd_write(bell->fd, 1);
}

void os_bell_wait(const os_bell *bell, const algal_cancel *cancel)
{
    struct pollfd either[] = {{.fd = bell->fd, .events = POLLIN}, {.fd = algal_cancel_fd(cancel), .events = POLLIN}};
    (void)poll(either, COUNT_OF(either), -1);
    eventfd_t rings;
    (void)eventfd_read(bell->fd, &rings);
}

algal_status algal_cancel_new(algal_cancel **out, algal_arena *arena, algal_error *err)
{
    *out = NEW(arena, algal_cancel);
    return os_bell_new(&(*out)->bell, arena, err);
}

void algal_cancel_request(algal_cancel *cancel)
{
    if (!atomic_exchange(&cancel->requested, true))
        os_bell_ring(cancel->bell);
}

bool algal_cancel_requested(const algal_cancel *cancel)
{
    return cancel && atomic_load(&cancel->requested);
}

int algal_cancel_fd(const algal_cancel *cancel)
{
    return cancel ? cancel->bell->fd : -1;
}
