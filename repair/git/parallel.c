#include "repair/git/internal.h"

#include "acp/workers.h"

#include <sched.h>
#include <stdatomic.h>

/* Neighbours mostly share a folder, and threads that create files in one folder wait for each other. */
constexpr size_t BATCH = 128;
constexpr size_t MAX_THREADS = 8;

typedef struct shared_work {
    size_t count;
    parallel_task *task;
    void *context;
    const algal_cancel *cancel;
    atomic_size_t next;
    atomic_bool failed;
    algal_error *err; /* belongs to the thread that set `failed` */
} shared_work;

static algal_status run_batch(const shared_work *work, size_t first, algal_error *err)
{
    if (algal_cancel_requested(work->cancel))
        return FAIL(err, ALGAL_CANCELLED, "cancelled");
    for (size_t index = first; index < first + BATCH && index < work->count; index++)
        TRY(work->task(work->context, index, err));
    return ALGAL_OK;
}

static void run_batches(void *argument)
{
    shared_work *work = argument;
    SCOPED_ERROR(failure);
    for (size_t first; !work->failed && (first = atomic_fetch_add(&work->next, BATCH)) < work->count;)
        if (run_batch(work, first, &failure) != ALGAL_OK && !atomic_exchange(&work->failed, true))
            error_move(work->err, &failure);
}

algal_status parallel_each(size_t count, parallel_task *task, void *context, const algal_cancel *cancel,
                           algal_error *err)
{
    cpu_set_t usable;
    size_t cores = sched_getaffinity(0, sizeof usable, &usable) == 0 ? (size_t)CPU_COUNT(&usable) : 1;
    shared_work work = {count, task, context, cancel, .err = err};
    workers helpers = {};
    SCOPED_ERROR(no_thread);
    for (size_t threads = 1; threads < cores && threads < MAX_THREADS && threads * BATCH < count; threads++)
        if (workers_start(&helpers, run_batches, &work, &no_thread) != ALGAL_OK)
            break;
    run_batches(&work);
    workers_wait(&helpers);
    return work.failed ? err->code : ALGAL_OK;
}
