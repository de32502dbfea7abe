/* Driving processes with nobody watching: one pass over all of them, or a worker that sleeps until there is cause. */
#include "kernel/base/table.h"
#include "kernel/os/system.h"
#include "kernel/process/chain.h"
#include "kernel/process/events.h"
#include "kernel/process/generation.h"
#include "kernel/process/wake.h"
#include "kernel/store/backend.h"

/* Nothing announces that a lease was let go, or that a mailbox has room again, so those are looked at with a backoff.
 */
constexpr int64_t FIRST_LOOK_MS = 1;
constexpr int64_t LAST_LOOK_MS = 1000;
/* The same goes for a process that met a full disk or a service that was down. */
constexpr int64_t FIRST_RETRY_MS = 1000;
constexpr int64_t LAST_RETRY_MS = 60'000;
/* A server that went away is tried again and again, with a backoff. */
constexpr int64_t FIRST_RECONNECT_MS = 50;
constexpr int64_t LAST_RECONNECT_MS = 2000;
/* The wall clock can jump, as it does when a machine wakes, so a timer is never trusted for longer than this. */
constexpr int64_t TIMER_CHECK_MS = 60'000;

enum : unsigned { CHANGED_DUE = 1, CHANGED_TIMERS = 2 };

/* Why a process is being left alone: until its head moves, or until it is time to try again. */
typedef struct setback {
    algal_digest head;
    int64_t retry_at;
    int64_t delay_ms;
} setback;

typedef struct shift {
    algal_arena *arena;
    algal_host host;
    const process_worker *worker;
    const algal_cancel *stop;
    size_t ticks;
    table setbacks;   /* by name */
    int64_t retry_at; /* the earliest among those met in this pass */
    bool met_lease;
    int64_t outage_ms; /* the last wait for a server that is away; 0 while it is there */
} shift;

static shift begin_shift(algal_arena *arena, const algal_host *host, const process_worker *worker)
{
    shift self = {.arena = arena, .host = *host, .worker = worker, .stop = host->cancel};
    /* A tick that was cancelled would suspend with nothing to wake it, and a question would hold up all the rest. */
    self.host.cancel = nullptr;
    self.host.observer.ask = nullptr;
    return self;
}

static bool is_over(const shift *self)
{
    return algal_cancel_requested(self->stop) || (self->worker->max_ticks && self->ticks >= self->worker->max_ticks);
}

static void report_skip(const shift *self, algal_str name, const algal_error *why)
{
    if (self->worker->skipped)
        self->worker->skipped(self->worker->context, name, why);
}

/* A cell with no executor would fail the process for good, when another worker could have served it. */
static algal_status check_executors(const generation *work, const program *graph, algal_str prefix, algal_error *err)
{
    EACH (part, graph->nodes) {
        const cell *asking = part->cell;
        algal_str path = STR_JOIN(work->arena, prefix, asking->id);
        const algal_json *status = JSON_GET(algal_json_get(work->state.receipt.cells, path), "status");
        if (status && !json_is_str(status, STR("suspended")))
            continue;
        if (part->child)
            TRY(check_executors(work, part->child, STR_JOIN(work->arena, path, STR("/")), err));
        if (asking->effect && !host_route(work->host, effect_kind_of(asking->kind), asking->effect->route))
            return FAIL_HINT(err, ALGAL_EFFECT_UNBOUND, "give the executor flags that it needs, or tick it by hand",
                             "no executor here serves its %s cell %s", cell_kind_name(asking->kind), path.ptr);
    }
    return ALGAL_OK;
}

static algal_status check_needs(const shift *self, const generation *work, algal_error *err)
{
    const algal_json *record;
    TRY(store_read(&record, work->arena, self->host.store, NEEDS_KEY(work->state.name), err));
    algal_str needs = json_str(JSON_GET(record, "needs"));
    if (!record || (self->worker->serves && self->worker->serves(self->worker->context, needs)))
        return ALGAL_OK;
    algal_str machine = json_str(JSON_GET(record, "host"));
    return FAIL(err, ALGAL_EFFECT_UNBOUND, "it needs %.*s%s%.*s", STR_ARG(needs), machine.len ? " on the host " : "",
                STR_ARG(machine));
}

static algal_status admit(const shift *self, generation *work, algal_error *err)
{
    TRY(check_needs(self, work, err));
    TRY(process_inspect(&work->state, work->arena, self->host.store, work->state.name, err));
    TRY(generation_prepare(work, err));
    return check_executors(work, work->graph, STR(""), err);
}

static algal_status clear_mark(const generation *work, algal_str name, algal_error *err)
{
    store_batch batch = {.arena = work->arena, .lease = work->lease};
    batch_delete(&batch, DUE_KEY(name));
    return store_commit(work->host->store, &batch, err);
}

static int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static void set_back(shift *self, algal_str name, const process_state *head, bool may_pass)
{
    setback *known = table_get(&self->setbacks, name);
    if (!known) {
        known = NEW(self->arena, setback);
        table_put(&self->setbacks, self->arena, str_copy(self->arena, name), known);
    }
    bool is_repeat = known->delay_ms && digest_equal(known->head, head->digest);
    known->head = head->digest;
    known->delay_ms = is_repeat ? earlier(known->delay_ms * 2, LAST_RETRY_MS) : FIRST_RETRY_MS;
    known->retry_at = may_pass ? os_deadline_in(known->delay_ms) : OS_NO_DEADLINE;
    self->retry_at = earlier(self->retry_at, known->retry_at);
}

static bool is_set_back(shift *self, algal_str name, const process_state *head)
{
    const setback *known = table_get(&self->setbacks, name);
    if (!known || !digest_equal(known->head, head->digest) || os_monotonic_ms() >= known->retry_at)
        return false;
    self->retry_at = earlier(self->retry_at, known->retry_at);
    return true;
}

/* A refusal would be the same next time, so it is reported once. */
static algal_status refuse(shift *self, algal_str name, const process_state *head, algal_status status)
{
    if (status != ALGAL_OK)
        set_back(self, name, head, status == ALGAL_IO_FAILED);
    return status;
}

static algal_status count_tick(shift *self, const generation *work, algal_status status)
{
    self->ticks++;
    if (status != ALGAL_OK)
        set_back(self, work->state.name, &work->state, true);
    else if (self->worker->advanced)
        self->worker->advanced(self->worker->context, &work->state);
    return status;
}

static algal_status recover(shift *self, generation *work, algal_error *err)
{
    algal_str name = work->state.name;
    TRY(refuse(self, name, &work->state, check_needs(self, work, err)));
    journal log;
    algal_status status = generation_check_recovery(&log, work, err);
    /* It now waits for a person, who makes it due again. */
    if (status == ALGAL_RECOVERY_BLOCKED || status == ALGAL_BUDGET_EXHAUSTED) {
        TRY(clear_mark(work, name, err));
        return status;
    }
    TRY(refuse(self, name, &work->state, status == ALGAL_OK ? admit(self, work, err) : status));
    return count_tick(self, work, generation_recover(work, &log, err));
}

/*
 * A message wakes all who wait on its mailbox, and each that finds it gone has spent a generation for nothing. So
 * workers take turns, and a turn lasts until the first step of the tick, which is the receive.
 */
static algal_status find_cause(algal_str *out, generation *work, algal_error *err)
{
    algal_store *store = work->host->store;
    TRY(wake_or_park(out, work->arena, store, work->lease, &work->state, err));
    if (!json_has_string(work->state.wake, *out))
        return ALGAL_OK;
    store_lease *turn;
    TRY(store_lock(&turn, work->until_first_step, store,
                   STR_JOIN(work->arena, STR("ext/waking/"), store_name_of(work->arena, digest_of(*out))), err));
    return wake_or_park(out, work->arena, store, work->lease, &work->state, err);
}

/* Does whatever can be done for a process whose lease is held. */
static algal_status visit(shift *self, algal_arena *arena, const store_lease *lease, algal_str name, bool recovers,
                          algal_error *err)
{
    SCOPED_ARENA(turn);
    generation work = {arena, &self->host, lease, .until_first_step = &turn,
                       .options = {.max_recoveries = self->worker->max_recoveries, .automatic = true}};
    algal_status status = process_peek(&work.state, arena, self->host.store, name, err);
    if (is_set_back(self, name, &work.state))
        return ALGAL_OK;
    TRY(refuse(self, name, &work.state, status));
    if (!work.state.json)
        return clear_mark(&work, name, err);
    if (work.state.status == PROCESS_UNCERTAIN)
        return recovers ? recover(self, &work, err) : ALGAL_OK;

    algal_str cause;
    TRY(refuse(self, name, &work.state, find_cause(&cause, &work, err)));
    if (!cause.ptr)
        return ALGAL_OK;
    TRY(refuse(self, name, &work.state, admit(self, &work, err)));
    return count_tick(self, &work, generation_tick(&work, cause, nullptr, err));
}

static algal_status schedule_one(shift *self, algal_str name, algal_error *err)
{
    SCOPED_ARENA(scratch);
    algal_store *store = self->host.store;
    process_state head;
    algal_str cause = {};
    store_lease *lease = nullptr;
    TRY(process_peek(&head, &scratch, store, name, err));
    if (head.json)
        TRY(wake_cause(&cause, &scratch, store, &head, err));
    if (cause.ptr)
        TRY(store_try_lease(&lease, &scratch, store, wake_lease_name(&scratch, name), 0, err));
    return lease ? visit(self, &scratch, lease, name, false, err) : ALGAL_OK;
}

static event_pass deliver_events(const shift *self)
{
    SCOPED_ERROR(why);
    event_pass pass;
    if (event_deliver_due(&pass, self->host.store, os_wall_ms(), &why) != ALGAL_OK) {
        if (!self->outage_ms)
            report_skip(self, (algal_str){}, &why);
        pass.held++;
    }
    return pass;
}

algal_status process_schedule(const algal_host *host, const process_worker *worker, algal_error *err)
{
    SCOPED_ARENA(arena);
    shift self = begin_shift(&arena, host, worker);
    SCOPED_ERROR(damage);
    if (event_reindex(host->store, &damage) != ALGAL_OK)
        report_skip(&self, (algal_str){}, &damage);
    deliver_events(&self);

    str_list names;
    TRY(process_names(&names, &arena, host->store, err));
    for (size_t i = 0; i < names.count && !is_over(&self); i++) {
        SCOPED_ERROR(why);
        if (schedule_one(&self, names.items[i], &why) != ALGAL_OK)
            report_skip(&self, names.items[i], &why);
    }
    return ALGAL_OK;
}

algal_status process_reindex(algal_store *store, algal_error *err)
{
    SCOPED_ARENA(scratch);
    str_list names;
    TRY(process_names(&names, &scratch, store, err));
    EACH (name, names)
        TRY(wake_reindex(store, *name, err));
    return event_reindex(store, err);
}

static algal_status work_pass(shift *self, algal_error *err)
{
    SCOPED_ARENA(pass);
    store_claims claims = {.arena = &pass, .shelf = STR(DUE_SHELF)};
    self->retry_at = OS_NO_DEADLINE;
    while (!is_over(self)) {
        SCOPED_ARENA(scratch);
        SCOPED_ERROR(why);
        store_lease *lease;
        TRY(store_claim(&lease, &scratch, self->host.store, &claims, err));
        if (!lease)
            break;
        if (visit(self, &scratch, lease, claims.name, true, &why) != ALGAL_OK)
            report_skip(self, claims.name, &why);
    }
    self->met_lease = claims.passed_over;
    return ALGAL_OK;
}

static int64_t timer_deadline(event_pass pass)
{
    if (!pass.held && pass.next_due_ms == INT64_MAX)
        return OS_NO_DEADLINE;
    return os_monotonic_ms() + earlier(pass.next_due_ms - os_wall_ms(), pass.held ? LAST_LOOK_MS : TIMER_CHECK_MS);
}

/* Works until the shift is over, or the store fails. */
static algal_status work_shift(shift *self, store_watch *watch, algal_error *err)
{
    event_pass timers = {};
    int64_t timers_at = 0;
    int64_t look_ms = FIRST_LOOK_MS;
    for (unsigned changed = 0; !is_over(self);) {
        if ((changed & CHANGED_TIMERS) || os_monotonic_ms() >= timers_at)
            timers_at = timer_deadline(timers = deliver_events(self));
        size_t ticks_before = self->ticks;
        TRY(work_pass(self, err));
        self->outage_ms = 0;

        bool was_idle = self->ticks == ticks_before;
        if (self->worker->until_idle && was_idle && !self->met_lease && timers.next_due_ms == INT64_MAX)
            break;
        look_ms = changed ? FIRST_LOOK_MS : earlier(look_ms * 2, LAST_LOOK_MS);
        int64_t deadline = earlier(timers_at, self->retry_at);
        if (self->met_lease || !was_idle)
            deadline = earlier(deadline, os_deadline_in(was_idle ? look_ms : 0));
        TRY(store_wait(&changed, watch, deadline, self->stop, err));
    }
    return ALGAL_OK;
}

algal_status process_work(const algal_host *host, const process_worker *worker, algal_error *err)
{
    SCOPED_ARENA(arena);
    shift self = begin_shift(&arena, host, worker);
    const algal_str shelves[] = {STR(DUE_SHELF), STR(TIMER_SHELF)};
    store_watch *watch;
    TRY(store_watch_open(&watch, &arena, host->store, shelves, COUNT_OF(shelves), err));
    SCOPED_ERROR(damage);
    if (!host->store->backend->durable_marks && process_reindex(host->store, &damage) != ALGAL_OK)
        report_skip(&self, (algal_str){}, &damage);

    for (;;) {
        SCOPED_ERROR(outage);
        algal_status status = work_shift(&self, watch, &outage);
        if (status != ALGAL_IO_FAILED || !host->store->backend->remote)
            return status == ALGAL_OK ? ALGAL_OK : error_move(err, &outage);
        if (!self.outage_ms)
            report_skip(&self, (algal_str){}, &outage);
        self.outage_ms = self.outage_ms ? earlier(self.outage_ms * 2, LAST_RECONNECT_MS) : FIRST_RECONNECT_MS;
        os_sleep_until(os_deadline_in(self.outage_ms), self.stop);
    }
}
