#include "kernel/run/state.h"

constexpr size_t RUN_MAX_EVENTS = 4096;

static const struct {
    const char *name;
    const char *event;
} statuses[STATUS_COUNT] = {
    [STATUS_COMMITTED] = {"committed", "cell.commit"},
    [STATUS_SKIPPED] = {"skipped", "cell.skip"},
    [STATUS_FAILED] = {"failed", "cell.fail"},
    [STATUS_SUSPENDED] = {"suspended", "cell.suspend"},
};

typedef struct record_queue {
    json_items records;
    size_t taken;
} record_queue;

void run_begin(run *state, const algal_json *recorded_cells, json_item_span recorded_effects)
{
    for (size_t i = 0; i < STATUS_COUNT; i++) {
        state->status_names[i] = JSON(state->arena, statuses[i].name);
        state->status_events[i] = JSON(state->arena, statuses[i].event);
    }
    state->recorded_cells = recorded_cells;
    EACH (record, recorded_effects) {
        /* What was suspended is asked again, except by a replay, which must end where the receipt did. */
        if (state->mode == RUN_LIVE && effect_is_suspended(*record))
            continue;
        void **queue = table_slot(&state->recorded_effects, state->arena, json_str(JSON_GET(*record, "requestDigest")));
        if (!*queue)
            *queue = NEW(state->arena, record_queue);
        PUSH(state->arena, &((record_queue *)*queue)->records, *record);
    }
}

const algal_json *run_take_recorded(run *state, algal_digest request)
{
    record_queue *queue = table_get(&state->recorded_effects, str_of(DIGEST_ARG(request)));
    return queue && queue->taken < queue->records.count ? queue->records.items[queue->taken++] : nullptr;
}

algal_status run_must(run *state, algal_status status)
{
    if (status != ALGAL_OK)
        state->halt = HALT_ABORT;
    return status;
}

algal_status run_add_event(run *state, const algal_json *event, algal_error *err)
{
    if (state->events.count == RUN_MAX_EVENTS)
        return run_must(state,
                        FAIL_HINT(err, ALGAL_BUDGET_EXHAUSTED, "a receipt holds 4096 events", "receipt event count"));
    PUSH(state->arena, &state->events, event);
    return ALGAL_OK;
}

static void notify(const algal_host *host, const algal_event *event)
{
    if (host->observer.notify)
        host->observer.notify(host->observer.context, event);
}

void run_notify(const run *state, algal_event event)
{
    notify(state->host, &event);
}

void call_notify(const algal_call *call, algal_event event)
{
    event.path = call->path;
    notify(call->host, &event);
}

algal_status call_ask(size_t *out, const algal_call *call, algal_question question, algal_error *err)
{
    const algal_observer *observer = &call->host->observer;
    if (!observer->ask)
        return FAIL(err, ALGAL_EFFECT_SUSPENDED, "there is nobody to ask");
    question.path = call->path;
    return observer->ask(out, observer->context, &question, err);
}

algal_status fail_as_recorded(algal_error *err, const algal_json *error)
{
    algal_status code = status_named(json_str(JSON_GET(error, "code")));
    if (code == ALGAL_OK)
        code = ALGAL_INTERNAL;
    return FAIL_JOIN(err, code, json_str(JSON_GET(error, "message")));
}

bool effect_is_suspended(const algal_json *record)
{
    return json_is_str(JSON_GET(JSON_GET(record, "error"), "code"), STR("EFFECT_SUSPENDED"));
}
