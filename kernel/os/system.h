/* Time, chance and waiting: what differs from run to run, and so must never reach a receipt. */
#pragma once

#include "kernel/base/error.h"

#include <pthread.h>

/* Holds a mutex to the end of the enclosing block. */
#define SCOPED_LOCK(mutex) [[gnu::cleanup(os_unlock), maybe_unused]] pthread_mutex_t *const scoped_lock = os_lock(mutex)

pthread_mutex_t *os_lock(pthread_mutex_t *mutex);
void os_unlock(pthread_mutex_t *const *mutex);

/* A deadline is a reading of os_monotonic_ms. */
constexpr int64_t OS_NO_DEADLINE = INT64_MAX;

int64_t os_monotonic_ms(void);
/* Milliseconds since the Unix epoch. */
int64_t os_wall_ms(void);

/* ALGAL_NO_TIMEOUT gives OS_NO_DEADLINE. */
int64_t os_deadline_in(int64_t timeout_ms);
/* The time left, as the timeout argument of poll. */
int os_poll_timeout(int64_t deadline);
/* Sleeps until the deadline. Returns false if it was cancelled first. */
bool os_sleep_until(int64_t deadline, const algal_cancel *cancel);

/* Wakes a thread that waits for any of several things. A ring that comes before the wait is not lost. */
typedef struct os_bell os_bell;

[[nodiscard]] algal_status os_bell_new(os_bell **out, algal_arena *arena, algal_error *err);
void os_bell_ring(const os_bell *bell);
/* Returns on a ring or a cancel, and now and then without either. */
void os_bell_wait(const os_bell *bell, const algal_cancel *cancel);

/* What this machine is called: $ALGAL_HOSTNAME, or else its host name. */
algal_str os_host_name(algal_arena *arena);

/* The absolute path of the running program. */
[[nodiscard]] algal_status os_own_program(const char **out, algal_arena *arena, algal_error *err);

/* `count` unpredictable bytes, at most 256, as lower-case hex. */
algal_str os_random_hex(algal_arena *arena, size_t count);
