#include "acp/workers.h"

#include <errno.h>

typedef struct assignment {
    algal_arena arena;
    workers *crew;
    void (*work)(void *);
    void *argument;
} assignment;

void workers_leave(workers *crew)
{
    SCOPED_LOCK(&crew->lock);
    if (--crew->running == 0)
        pthread_cond_broadcast(&crew->idle);
}

void workers_enter(workers *crew)
{
    SCOPED_LOCK(&crew->lock);
    crew->running++;
}

static void *carry_out(void *given)
{
    assignment job = *(assignment *)given;
    algal_arena_free(&job.arena);
    job.work(job.argument);
    workers_leave(job.crew);
    return nullptr;
}

algal_status workers_start(workers *crew, void (*work)(void *), void *argument, algal_error *err)
{
    algal_arena arena = {};
    assignment *job = NEW(&arena, assignment);
    *job = (assignment){arena, crew, work, argument};

    workers_enter(crew);
    pthread_t thread;
    int failure = pthread_create(&thread, nullptr, carry_out, job);
    if (failure != 0) {
        algal_arena_free(&arena);
        workers_leave(crew);
        errno = failure;
        return FAIL_ERRNO(err, "cannot start a thread");
    }
    pthread_detach(thread);
    return ALGAL_OK;
}

void workers_wait(workers *crew)
{
    SCOPED_LOCK(&crew->lock);
    while (crew->running > 0)
        pthread_cond_wait(&crew->idle, &crew->lock);
}
