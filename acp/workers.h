/* Threads that nobody joins one by one: their owner only waits until none is left. */
#pragma once

#include "kernel/os/system.h"

/* A zeroed crew is empty and ready. */
typedef struct workers {
    pthread_mutex_t lock;
    pthread_cond_t idle;
    size_t running;
} workers;

/* Runs `work(argument)` on a new thread. */
[[nodiscard]] algal_status workers_start(workers *crew, void (*work)(void *), void *argument, algal_error *err);
/* Counts work that is already on a thread. */
void workers_enter(workers *crew);
void workers_leave(workers *crew);
void workers_wait(workers *crew);
