#include "kernel/run/ahead.h"

#include "kernel/os/system.h"
#include "kernel/store/store.h"

/* More than any budget allows. */
constexpr uint64_t EVERY_CALL = 65;

/* A call on a thread of its own. Until it is finished, the run reads nothing of it but `events`, under the lock. */
typedef struct early_call {
    struct ahead *pool;
    pthread_t thread;
    algal_arena arena;
    const algal_executor *executor;
    algal_request request;
    algal_host host;
    algal_call call;

    algal_arena event_storage;
    LIST(algal_event) events; /* held back until the run comes to this call */
    bool finished;
    algal_answer answer;
    algal_error error;

    bool scouted; /* the current scout has matched it */
    bool taken;   /* the run has its answer */
} early_call;

typedef struct ahead {
    run *real;
    LIST(early_call *) calls;
    algal_cancel *cancel;
    os_bell *bell;
    pthread_mutex_t lock;
    size_t finished;
    size_t finished_when_scouted;
} ahead;

algal_status ahead_open(run *state, algal_error *err)
{
    ahead *pool = NEW(state->arena, ahead);
    *pool = (ahead){.real = state, .lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(algal_cancel_new(&pool->cancel, state->arena, err));
    TRY(os_bell_new(&pool->bell, state->arena, err));
    state->ahead = pool;
    return ALGAL_OK;
}

void ahead_close(run *state)
{
    size_t unused = 0;
    algal_cancel_request(state->ahead->cancel);
    EACH (each, state->ahead->calls) {
        early_call *early = *each;
        pthread_join(early->thread, nullptr);
        unused += !early->taken;
        arena_adopt(state->arena, &early->arena);
        algal_arena_free(&early->event_storage);
        algal_error_free(&early->error);
    }
    if (unused)
        run_notify(state,
                   (algal_event){ALGAL_EVENT_NOTICE,
                                 .text = str_format(state->arena,
                                                    "model calls started ahead of the run and not in its receipt: %zu",
                                                    unused)});
}

static void hold_event(void *context, const algal_event *event)
{
    early_call *early = context;
    algal_arena *storage = &early->event_storage;
    SCOPED_LOCK(&early->pool->lock);
    PUSH(storage, &early->events,
         {event->kind, early->call.path, str_copy(storage, event->text), .value = json_copy(storage, event->value)});
    os_bell_ring(early->pool->bell);
}

static void *work(void *context)
{
    early_call *early = context;
    const algal_executor *executor = early->executor;
    early->error.code =
        executor->execute(&early->answer, executor->context, &early->request, &early->call, &early->error);
    SCOPED_LOCK(&early->pool->lock);
    early->finished = true;
    early->pool->finished++;
    os_bell_ring(early->pool->bell);
    return nullptr;
}

/* The call outlives the scout that found it, so it gets a copy of all that it reads. Gives nullptr with no thread. */
static early_call *start_call(ahead *pool, const algal_executor *executor, const algal_request *request,
                              const algal_call *call)
{
    early_call *early = NEW(pool->real->arena, early_call);
    *early = (early_call){.pool = pool, .executor = executor, .host = *pool->real->host, .call = *call};
    early->request = request_view(json_copy(&early->arena, request->json), request->kind);
    early->host.cancel = pool->cancel;
    early->host.observer = (algal_observer){.notify = hold_event, .context = early};
    early->call.arena = &early->arena;
    early->call.host = &early->host;
    early->call.path = str_copy(&early->arena, call->path);
    early->call.offers = arena_copy(&early->arena, call->offers, call->offer_count * sizeof *call->offers);
    if (pthread_create(&early->thread, nullptr, work, early) != 0) {
        algal_arena_free(&early->arena);
        return nullptr;
    }
    PUSH(pool->real->arena, &pool->calls, early);
    return early;
}

static bool is_call(const early_call *early, const algal_call *call)
{
    return digest_equal(early->call.request_digest, call->request_digest) && str_equal(early->call.path, call->path);
}

static bool is_finished(const early_call *early)
{
    SCOPED_LOCK(&early->pool->lock);
    return early->finished;
}

static size_t finished_count(ahead *pool)
{
    SCOPED_LOCK(&pool->lock);
    return pool->finished;
}

algal_status scout_pending(run *scout, algal_error *err)
{
    scout->halt = HALT_PENDING;
    return FAIL(err, ALGAL_CANCELLED, "pending");
}

algal_status scout_call(const algal_json **out, run *scout, const algal_executor *executor,
                        const algal_request *request, const dispatch *job, algal_error *err)
{
    ahead *pool = scout->ahead;
    bool will_be_cached = false;
    EACH (each, pool->calls) {
        early_call *early = *each;
        will_be_cached |=
            scout->host->cache_effects && digest_equal(early->call.request_digest, job->call.request_digest);
        if (early->taken || early->scouted || !is_call(early, &job->call))
            continue;
        early->scouted = true;
        if (!is_finished(early))
            return scout_pending(scout, err);
        *out = dispatch_record(scout->arena, job, &early->answer, early->error.code ? &early->error : nullptr);
        return ALGAL_OK;
    }
    if (pool->calls.count - finished_count(pool) >= scout->host->jobs)
        return run_must(scout, FAIL(err, ALGAL_CANCELLED, "every job is busy"));
    early_call *started =
        executor->concurrent && !will_be_cached ? start_call(pool, executor, request, &job->call) : nullptr;
    if (started)
        started->scouted = true;
    return scout_pending(scout, err);
}

static uint64_t most_calls(const node *target);

static uint64_t most_calls_within(const program *graph)
{
    uint64_t calls = 0;
    EACH (each, graph->nodes)
        calls += most_calls(each);
    return calls < EVERY_CALL ? calls : EVERY_CALL;
}

/* A gate counts as every call, so nothing is paid for behind a question that may go unanswered. */
static uint64_t most_calls(const node *target)
{
    const cell *declared = target->cell;
    const effect_cell *effect = declared->effect;
    if (declared->kind == CELL_GATE || declared->kind == CELL_SPAWN)
        return EVERY_CALL;
    if (target->child)
        return most_calls_within(target->child) * (declared->child->limit ? declared->child->limit : 1);
    if (!effect)
        return 0;
    uint64_t each_turn = effect->attempts + (effect->compact.mode == COMPACT_TRIAGE);
    return each_turn * (effect->rerank_route ? 2 : cell_max_turns(declared));
}

void scout_pass_over(run *scout, const node *pending, uint64_t calls_before)
{
    /* The scout has been inside such a cell, and has counted for each of its children. */
    cell_kind kind = pending->cell->kind;
    bool counted = scout->halt == HALT_PENDING && (kind == CELL_ORGANISM || kind == CELL_EACH || kind == CELL_SPAWN);
    if (!counted)
        scout->work.agent_calls = calls_before + most_calls(pending);
    scout->halt = HALT_NONE;
}

static void send_scout(ahead *pool)
{
    const run *real = pool->real;
    SCOPED_ARENA(scratch);
    SCOPED_ERROR(ignored);
    algal_host host = *real->host;
    host.store = store_open_overlay(&scratch, host.store);
    host.observer = (algal_observer){};
    host.transport_count = 0;
    run scout = {.arena = &scratch,
                 .host = &host,
                 .root = real->root,
                 .args = real->args,
                 .mode = RUN_SCOUT,
                 .process = real->process,
                 .ahead = pool};
    run_begin(&scout, json_object_of(&scratch, real->cells),
              (json_item_span){real->effects.items, real->effects.count});
    EACH (each, pool->calls)
        (*each)->scouted = false;
    pool->finished_when_scouted = finished_count(pool);
    scope frame = {.graph = real->root, .args = real->args};
    (void)run_scope(&scout, &frame, &ignored);
}

/* Passes on the events from `*next` on. The observer may block, so it is not called under the lock. */
static void pass_on_events(early_call *early, size_t *next)
{
    for (;; ++*next) {
        algal_event event;
        {
            SCOPED_LOCK(&early->pool->lock);
            if (*next == early->events.count)
                return;
            event = early->events.items[*next];
        }
        run_notify(early->pool->real, event);
    }
}

static void await_call(early_call *early, bool scouted)
{
    ahead *pool = early->pool;
    const algal_cancel *cancel = pool->real->host->cancel;
    size_t next_event = 0;
    for (; !is_finished(early); scouted = true) {
        if (algal_cancel_requested(cancel))
            algal_cancel_request(pool->cancel);
        else if (!scouted || finished_count(pool) != pool->finished_when_scouted)
            send_scout(pool);
        pass_on_events(early, &next_event);
        os_bell_wait(pool->bell, algal_cancel_requested(pool->cancel) ? nullptr : cancel);
    }
    pass_on_events(early, &next_event);
}

algal_status ahead_execute(algal_answer *out, run *state, const algal_executor *executor, const algal_request *request,
                           const dispatch *job, algal_error *err)
{
    early_call *early = nullptr;
    EACH (each, state->ahead->calls)
        if (!early && !(*each)->taken && is_call(*each, &job->call))
            early = *each;
    bool was_scouted = early;
    if (!early)
        early = start_call(state->ahead, executor, request, &job->call);
    if (!early)
        return executor->execute(out, executor->context, request, &job->call, err);

    await_call(early, was_scouted);
    early->taken = true;
    *out = early->answer;
    return early->error.code ? error_move(err, &early->error) : ALGAL_OK;
}
