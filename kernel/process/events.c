#include "kernel/process/events.h"

#include "kernel/base/table.h"
#include "kernel/base/text.h"
#include "kernel/json/reader.h"
#include "kernel/os/system.h"
#include "kernel/process/mailbox.h"

#include <stdlib.h>

constexpr size_t MAX_PAYLOAD_BYTES = 64'000;
constexpr size_t MAX_PAYLOAD_DEPTH = 31;
constexpr size_t MAX_PAYLOAD_VALUES = 16'376;
constexpr size_t MAX_DELIVERY_ID_UNITS = 256;
constexpr int64_t MAX_AHEAD_MS = INT64_C(30) * 24 * 60 * 60 * 1000;
/* An entry of the index is named by its time, padded so that names sort by it, a hyphen and the event's id. */
constexpr int TIME_DIGITS = 16;
constexpr uint64_t MAX_TIME_MS = UINT64_C(1) << 53;

static const char *const status_names[] = {[EVENT_PENDING] = "pending",
                                           [EVENT_SENDING] = "sending",
                                           [EVENT_DELIVERED] = "delivered",
                                           [EVENT_CANCELLED] = "cancelled"};

/* An event as the store has it. */
typedef struct stored_event {
    algal_arena *arena;
    algal_store *store;
    algal_digest id;
    const algal_json *json; /* nullptr when there is none */
    host_event event;
    event_status status;
    store_batch batch;
} stored_event;

const char *event_status_name(event_status status)
{
    return status_names[status];
}

/* A pending event has only its record; each later status adds a marker on the shelf of that name. */
static algal_str shelf_of(algal_arena *arena, event_status status)
{
    return STR_JOIN(arena, STR("host-events/"), str_of(status == EVENT_PENDING ? "events" : status_names[status]));
}

static store_key key_of(const stored_event *self, event_status status)
{
    return (store_key){STORE_RECORD, shelf_of(self->arena, status), store_name_of(self->arena, self->id)};
}

static store_key timer_key(const stored_event *self)
{
    long long due = self->event.timed ? self->event.due_at_ms : 0;
    return RECORD_KEY(TIMER_SHELF, str_format(self->arena, "%0*lld-%s", TIME_DIGITS, due, DIGEST_HEX(self->id)));
}

static void add_timer(stored_event *self)
{
    batch_create(&self->batch, timer_key(self), JSON_OBJECT(self->arena, MEMBER("contract", "algal.timer.v1")));
}

static const algal_json *event_record(algal_digest *out, algal_arena *arena, const host_event *event)
{
    const algal_json *identity = JSON_OBJECT(arena, MEMBER("contract", "algal.host-event.v1"),
                                             MEMBER("deliveryId", event->delivery_id), MEMBER("source", event->source));
    *out = algal_json_digest(identity);
    return JSON_WITH(arena, identity, MEMBER("eventId", *out), MEMBER("payload", event->payload),
                     MEMBER("target", event->target), MEMBER_IF(event->timed, "dueAtMs", event->due_at_ms));
}

static const algal_json *message_of(const stored_event *self)
{
    return JSON_OBJECT(self->arena, MEMBER("contract", "algal.host-message.v1"), MEMBER("eventId", self->id),
                       MEMBER("payload", self->event.payload), MEMBER_IF(self->event.timed, "timer", self->id));
}

static algal_status read_event(stored_event *self, algal_error *err)
{
    json_reader reader = {.err = err};
    json_cursor at = read_root(&reader, self->json);
    host_event *event = &self->event;
    event->source = read_id(AT(at, "source"));
    event->delivery_id = read_text(AT(at, "deliveryId"), MAX_DELIVERY_ID_UNITS);
    READ_CHECK(AT(at, "deliveryId"), event->delivery_id.len > 0, "it must not be empty");
    event->target = read_text(AT(at, "target"), 160);
    event->payload = read_value(AT(at, "payload"));
    event->timed = JSON_GET(self->json, "dueAtMs") != nullptr;
    event->due_at_ms = (int64_t)read_int_or(AT(at, "dueAtMs"), 0, MAX_TIME_MS, 0);
    TRY(reader.status);
    algal_digest id;
    if (!algal_json_equal(self->json, event_record(&id, self->arena, event)) || !digest_equal(id, self->id))
        return FAIL(err, ALGAL_DIGEST_MISMATCH, "the record does not match its id");
    return ALGAL_OK;
}

static algal_status load(stored_event *self, algal_error *err)
{
    TRY(store_read(&self->json, self->arena, self->store, key_of(self, EVENT_PENDING), err));
    if (!self->json)
        return ALGAL_OK;
    TRY_AT(read_event(self, err), err, "event %s", DIGEST_ARG(self->id));
    for (event_status status = EVENT_SENDING; status <= EVENT_CANCELLED; status++) {
        algal_str marker;
        TRY(store_read_bytes(&marker, self->arena, self->store, key_of(self, status), err));
        self->status = marker.ptr ? status : self->status;
    }
    return ALGAL_OK;
}

static algal_status hold(stored_event *out, algal_arena *held, algal_store *store, algal_digest id, algal_error *err)
{
    store_lease *lease;
    TRY(store_lock(&lease, held, store, STR_JOIN(held, STR("host-events/"), store_name_of(held, id)), err));
    *out = (stored_event){held, store, id, .batch = {.arena = held, .lease = lease}};
    return load(out, err);
}

static algal_status advance(stored_event *self, event_status status, const algal_digest *message_id, algal_error *err)
{
    self->batch.changes.count = 0;
    batch_create(&self->batch, key_of(self, status),
                 JSON_OBJECT(self->arena, MEMBER("admissionDigest", algal_json_digest(self->json)),
                             MEMBER("contract", "algal.host-delivery.v1"), MEMBER("eventId", self->id),
                             MEMBER("messageId", message_id), MEMBER("status", status_names[status])));
    if (status != EVENT_SENDING) {
        batch_barrier(&self->batch);
        batch_delete(&self->batch, timer_key(self));
    }
    self->status = status;
    return store_commit(self->store, &self->batch, err);
}

static algal_status check_deliverable(const stored_event *self, algal_error *err)
{
    const algal_json *payload = self->event.payload;
    if (payload->size > MAX_PAYLOAD_BYTES || payload->height > MAX_PAYLOAD_DEPTH || payload->nodes > MAX_PAYLOAD_VALUES)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "a payload is limited to %zu bytes, %zu levels and %zu values",
                    MAX_PAYLOAD_BYTES, MAX_PAYLOAD_DEPTH, MAX_PAYLOAD_VALUES);
    if (self->event.due_at_ms > os_wall_ms() + MAX_AHEAD_MS)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "a timer can be set at most 30 days ahead");
    mailbox_config box;
    TRY(mailbox_open(&box, self->arena, self->store, self->event.target, MAILBOX_SEND, err));
    if (message_of(self)->size > box.max_message_bytes)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "its message would exceed maxMessageBytes %zuB",
                    box.max_message_bytes);
    return ALGAL_OK;
}

algal_status event_enqueue(algal_digest *out, algal_store *store, const host_event *event, algal_error *err)
{
    SCOPED_ARENA(held);
    stored_event wanted = {.arena = &held, .store = store};
    wanted.json = event_record(&wanted.id, &held, event);
    *out = wanted.id;
    TRY_AT(read_event(&wanted, err), err, "event");
    TRY(check_deliverable(&wanted, err));

    stored_event self;
    TRY(hold(&self, &held, store, wanted.id, err));
    if (self.json && !algal_json_equal(self.json, wanted.json))
        return FAIL(err, ALGAL_DIGEST_MISMATCH, "another event has this source and delivery id");
    self.event = wanted.event;
    if (self.status == EVENT_PENDING)
        add_timer(&self);
    batch_barrier(&self.batch);
    batch_create(&self.batch, key_of(&self, EVENT_PENDING), wanted.json);
    return store_commit(store, &self.batch, err);
}

algal_status event_inspect(event_status *out, algal_store *store, algal_digest id, algal_error *err)
{
    SCOPED_ARENA(scratch);
    stored_event self = {.arena = &scratch, .store = store, .id = id};
    TRY(load(&self, err));
    *out = self.status;
    return self.json ? ALGAL_OK : FAIL(err, ALGAL_STORE_MISS, "there is no event %s", DIGEST_ARG(id));
}

algal_status event_cancel(event_status *out, algal_store *store, algal_digest id, algal_error *err)
{
    SCOPED_ARENA(held);
    stored_event self;
    TRY(event_inspect(out, store, id, err));
    TRY(hold(&self, &held, store, id, err));
    if (self.json && (self.status == EVENT_PENDING || self.status == EVENT_CANCELLED))
        TRY(advance(&self, EVENT_CANCELLED, nullptr, err));
    *out = self.status;
    return ALGAL_OK;
}

static algal_status drop_timer(stored_event *self, algal_str timer, algal_error *err)
{
    self->batch.changes.count = 0;
    batch_delete(&self->batch, RECORD_KEY(TIMER_SHELF, timer));
    return store_commit(self->store, &self->batch, err);
}

/* The event's id is the message's key, so sending again after a crash adds nothing. */
static algal_status deliver(event_pass *pass, algal_store *store, algal_str timer, algal_digest id, algal_error *err)
{
    SCOPED_ARENA(held);
    stored_event self;
    TRY(hold(&self, &held, store, id, err));
    if (!self.json || self.status >= EVENT_DELIVERED || !str_equal(timer, timer_key(&self).name))
        return drop_timer(&self, timer, err);
    if (self.status == EVENT_PENDING)
        TRY(advance(&self, EVENT_SENDING, nullptr, err));

    algal_digest message_id;
    algal_status status = mailbox_send(&message_id, store, self.event.target, message_of(&self), id, err);
    if (status == ALGAL_MAILBOX_FULL) {
        pass->held++;
        return ALGAL_OK;
    }
    if (status == ALGAL_CAPABILITY_DENIED)
        TRY(drop_timer(&self, timer, err));
    TRY_AT(status, err, "event %s", DIGEST_ARG(id));
    pass->delivered++;
    return advance(&self, EVENT_DELIVERED, &message_id, err);
}

static int by_event_id(const void *a, const void *b)
{
    return str_compare(str_drop(*(const algal_str *)a, TIME_DIGITS), str_drop(*(const algal_str *)b, TIME_DIGITS));
}

algal_status event_deliver_due(event_pass *out, algal_store *store, int64_t now_ms, algal_error *err)
{
    *out = (event_pass){.next_due_ms = INT64_MAX};
    SCOPED_ARENA(scratch);
    str_list timers;
    TRY(store_names(&timers, &scratch, store, STR(TIMER_SHELF), STORE_RECORD, err));
    for (size_t i = 0; i < timers.count; i++) {
        int64_t due = strtoll(str_cstr(&scratch, timers.items[i]), nullptr, 10);
        if (due > now_ms) {
            out->next_due_ms = due;
            timers.count = i;
        }
    }
    if (timers.count)
        qsort(timers.items, timers.count, sizeof *timers.items, by_event_id);

    algal_status status = ALGAL_OK;
    EACH (timer, timers) {
        SCOPED_ERROR(cause);
        algal_digest id;
        if (digest_parse_hex(&id, str_drop(*timer, TIME_DIGITS + 1)) &&
            deliver(out, store, *timer, id, &cause) != ALGAL_OK)
            status = error_move(err, &cause);
    }
    return status;
}

algal_status event_reindex(algal_store *store, algal_error *err)
{
    SCOPED_ARENA(scratch);
    table accounted = {};
    str_list names;
    const algal_str shelves[] = {STR(TIMER_SHELF), shelf_of(&scratch, EVENT_DELIVERED),
                                 shelf_of(&scratch, EVENT_CANCELLED)};
    for (size_t i = 0; i < COUNT_OF(shelves); i++) {
        TRY(store_names(&names, &scratch, store, shelves[i], STORE_RECORD, err));
        EACH (name, names)
            table_put(&accounted, &scratch, str_drop(*name, i == 0 ? TIME_DIGITS + 1 : 0), name);
    }
    TRY(store_names(&names, &scratch, store, shelf_of(&scratch, EVENT_PENDING), STORE_RECORD, err));
    EACH (name, names) {
        SCOPED_ARENA(held);
        stored_event self;
        algal_digest id;
        if (table_get(&accounted, *name) || !digest_parse_hex(&id, *name))
            continue;
        TRY(hold(&self, &held, store, id, err));
        add_timer(&self);
        TRY(store_commit(store, &self.batch, err));
    }
    return ALGAL_OK;
}
