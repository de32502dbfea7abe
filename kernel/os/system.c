#include "kernel/os/system.h"

#include "kernel/base/digest.h"
#include "kernel/os/file.h"

#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

pthread_mutex_t *os_lock(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

void os_unlock(pthread_mutex_t *const *mutex)
{
    pthread_mutex_unlock(*mutex);
}

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return ((int64_t)now.tv_sec * 1000) + (now.tv_nsec / 1'000'000);
}

int64_t os_monotonic_ms(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t os_wall_ms(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t os_deadline_in(int64_t timeout_ms)
{
    return timeout_ms == ALGAL_NO_TIMEOUT ? OS_NO_DEADLINE : os_monotonic_ms() + timeout_ms;
}

int os_poll_timeout(int64_t deadline)
{
    if (deadline == OS_NO_DEADLINE)
        return -1;
    int64_t left = deadline - os_monotonic_ms();
    if (left < 0)
        return 0;
    return left < INT_MAX ? (int)left : INT_MAX;
}

bool os_sleep_until(int64_t deadline, const algal_cancel *cancel)
{
    struct pollfd cancelled = {.fd = algal_cancel_fd(cancel), .events = POLLIN};
    while (!algal_cancel_requested(cancel) && os_monotonic_ms() < deadline)
        (void)poll(&cancelled, 1, os_poll_timeout(deadline));
    return !algal_cancel_requested(cancel);
}

algal_str os_host_name(algal_arena *arena)
{
    const char *given = getenv("ALGAL_HOSTNAME");
    char name[HOST_NAME_MAX + 1] = {};
    gethostname(name, HOST_NAME_MAX);
    return str_copy(arena, str_of(given && *given ? given : name));
}

algal_status os_own_program(const char **out, algal_arena *arena, algal_error *err)
{
    return path_resolve(out, arena, "/proc/self/exe", err);
}

algal_str os_random_hex(algal_arena *arena, size_t count)
{
    char *bytes = arena_alloc(arena, count);
    /* Capability handles rest on these bytes, so there is no going on without them. */
    if (getentropy(bytes, count) != 0)
        abort();
    return hex_encode(arena, (algal_str){bytes, count});
}
