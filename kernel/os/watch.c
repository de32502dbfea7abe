#include "kernel/os/watch.h"

#include "kernel/os/durable.h"
#include "kernel/os/system.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <unistd.h>

bool watch_sleep(int fd, int64_t deadline, const algal_cancel *cancel)
{
    struct pollfd waits[] = {{.fd = fd, .events = POLLIN}, {.fd = algal_cancel_fd(cancel), .events = POLLIN}};
    while (!algal_cancel_requested(cancel) && os_monotonic_ms() < deadline)
        if (poll(waits, COUNT_OF(waits), os_poll_timeout(deadline)) > 0 && waits[0].revents)
            return true;
    return false;
}

algal_status watch_open_bell(int *out, algal_arena *arena, algal_error *err)
{
    if ((*out = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        return FAIL_ERRNO(err, "cannot watch for changes");
    fd_close_with(arena, *out);
    return ALGAL_OK;
}

void watch_ring(int bell)
{
    eventfd_write(bell, 1);
}

void watch_hush(int bell)
{
    eventfd_t rings;
    eventfd_read(bell, &rings);
}

algal_status watch_open_folders(folder_watch *out, algal_arena *arena, str_list paths, algal_error *err)
{
    *out = (folder_watch){.fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK)};
    if (out->fd < 0)
        return FAIL_ERRNO(err, "cannot watch for changes");
    fd_close_with(arena, out->fd);
    EACH (path, paths) {
        int folder = inotify_add_watch(out->fd, str_cstr(arena, *path), IN_CREATE | IN_MOVED_TO | IN_CLOSE_WRITE);
        if (folder < 0)
            return FAIL_ERRNO(err, "cannot watch %.*s", STR_ARG(*path));
        PUSH(arena, &out->folders, folder);
    }
    return ALGAL_OK;
}

algal_status watch_take(unsigned *out, const folder_watch *watch, algal_error *err)
{
    *out = 0;
    alignas(struct inotify_event) char events[4096];
    ssize_t len;
    while ((len = TEMP_FAILURE_RETRY(read(watch->fd, events, sizeof events))) > 0) {
        for (const char *at = events; at < events + len;) {
            const struct inotify_event *event = (const void *)at;
            if (event->mask & IN_IGNORED)
                return FAIL(err, ALGAL_IO_FAILED, "a watched folder was removed");
            for (size_t i = 0; i < watch->folders.count; i++)
                if (event->wd == watch->folders.items[i] || (event->mask & IN_Q_OVERFLOW))
                    *out |= 1U << i;
            at += sizeof *event + event->len;
        }
    }
    return len < 0 && errno != EAGAIN ? FAIL_ERRNO(err, "cannot watch for changes") : ALGAL_OK;
}
