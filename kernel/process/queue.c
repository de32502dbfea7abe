/*
 * Sending and receiving. A message is written once and never removed; it waits while it has a `pending` marker, and
 * has been received once it has a `consumed` one. Each operation is ordered so that doing it again after a crash
 * finishes it. Doing it again commits even when all seems to be in place, since that may not have been synced.
 */
#include "kernel/process/queue.h"

#include "kernel/base/table.h"
#include "kernel/json/reader.h"
#include "kernel/process/wake.h"

#define ORDER_KEY(mailbox) RECORD_KEY("ext/order", (mailbox))

typedef struct queue {
    algal_arena *arena;
    algal_store *store;
    mailbox_config box;
    store_batch batch;
    str_list waiting; /* keys, oldest first */
    str_list stale;   /* consumed, but a crash left the pending marker */
} queue;

static store_key tray_key(const queue *self, const char *tray, algal_str key)
{
    return (store_key){STORE_RECORD, STR_JOIN(self->arena, STR("mailboxes/"), self->box.name, STR("/"), str_of(tray)),
                       key};
}

static algal_status is_in_tray(bool *out, const queue *self, const char *tray, algal_str key, algal_error *err)
{
    algal_str marker;
    TRY(store_read_bytes(&marker, self->arena, self->store, tray_key(self, tray, key), err));
    *out = marker.ptr != nullptr;
    return ALGAL_OK;
}

static const algal_json *marker_for(algal_arena *arena, algal_digest id)
{
    return JSON_OBJECT(arena, MEMBER("contract", "algal.mailbox-delivery.v1"), MEMBER("id", id));
}

/* Keys that the order does not know were sent before it existed, so they come first. */
static str_list in_order(algal_arena *arena, str_list pending, const algal_json *order)
{
    table known = {};
    table unplaced = {};
    EACH_ITEM (key, order)
        table_put(&known, arena, json_str(*key), arena);
    str_list ordered = {};
    EACH (key, pending) {
        if (table_get(&known, *key))
            table_put(&unplaced, arena, *key, key);
        else
            PUSH(arena, &ordered, *key);
    }
    EACH_ITEM (key, order) {
        if (table_get(&unplaced, json_str(*key)))
            PUSH(arena, &ordered, json_str(*key));
        table_put(&unplaced, arena, json_str(*key), nullptr);
    }
    return ordered;
}

static algal_status load_queue(queue *self, algal_error *err)
{
    str_list pending;
    const algal_json *order = nullptr;
    TRY(store_names(&pending, self->arena, self->store, tray_key(self, "pending", STR("")).shelf, STORE_RECORD, err));
    if (pending.count > 1)
        TRY(store_read(&order, self->arena, self->store, ORDER_KEY(self->box.name), err));
    str_list ordered = in_order(self->arena, pending, JSON_GET(order, "keys"));
    EACH (key, ordered) {
        bool consumed = false;
        if (!self->waiting.count)
            TRY(is_in_tray(&consumed, self, "consumed", *key, err));
        PUSH(self->arena, consumed ? &self->stale : &self->waiting, *key);
    }
    return ALGAL_OK;
}

/* The handle is checked again under the lease, so that nothing gets through once a revocation has returned. */
static algal_status open_queue(queue *out, algal_arena *held, algal_store *store, algal_str handle, algal_str right,
                               algal_error *err)
{
    *out = (queue){.arena = held, .store = store};
    store_lease *lease;
    TRY(mailbox_open(&out->box, held, store, handle, right, err));
    TRY(mailbox_hold(&lease, held, store, out->box.name, err));
    TRY(mailbox_open(&out->box, held, store, handle, right, err));
    out->batch = (store_batch){.arena = held, .lease = lease};
    return load_queue(out, err);
}

algal_status mailbox_count(size_t *out, algal_store *store, algal_str name, algal_error *err)
{
    SCOPED_ARENA(scratch);
    queue self = {.arena = &scratch, .store = store, .box.name = name};
    TRY(load_queue(&self, err));
    *out = self.waiting.count;
    return ALGAL_OK;
}

static const algal_json *message_record(algal_digest *out, const queue *self, algal_str key, const algal_json *value)
{
    const algal_json *body = JSON_OBJECT(self->arena, MEMBER("contract", "algal.mailbox-message.v1"),
                                         MEMBER("idempotencyKey", STR_JOIN(self->arena, STR("sha256:"), key)),
                                         MEMBER("mailbox", self->box.name), MEMBER("value", value));
    *out = algal_json_digest(body);
    return JSON_WITH(self->arena, body, MEMBER("id", *out));
}

static algal_status enqueue(queue *self, algal_str key, const algal_json *message, algal_error *err)
{
    if (self->waiting.count >= self->box.max_messages)
        return FAIL(err, ALGAL_MAILBOX_FULL, "mailbox \"%.*s\" is full", STR_ARG(self->box.name));
    TRY(wake_waiters(&self->batch, self->store, self->box.receive, err));
    batch_create(&self->batch, tray_key(self, "messages", key), message);
    /* A message that is alone needs no place in the order, unless an interrupted send of it has left one there. */
    const algal_json *order;
    TRY(store_read(&order, self->arena, self->store, ORDER_KEY(self->box.name), err));
    if (self->waiting.count || json_has_string(JSON_GET(order, "keys"), key)) {
        PUSH(self->arena, &self->waiting, key);
        batch_put(
            &self->batch, ORDER_KEY(self->box.name),
            JSON_OBJECT(self->arena, MEMBER("contract", "algal.mailbox-order.v1"),
                        MEMBER("keys", json_array_of_strings(self->arena, self->waiting.items, self->waiting.count))));
    }
    batch_barrier(&self->batch);
    return ALGAL_OK;
}

algal_status mailbox_send(algal_digest *out, algal_store *store, algal_str handle, const algal_json *value,
                          algal_digest key, algal_error *err)
{
    SCOPED_ARENA(held);
    queue self;
    TRY(open_queue(&self, &held, store, handle, MAILBOX_SEND, err));
    if (value->size > self.box.max_message_bytes)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "message of %zuB exceeds maxMessageBytes %zuB", value->size,
                    self.box.max_message_bytes);
    /* It must still fit in the receipt of whoever receives it. */
    if (value->height > JSON_MAX_DEPTH - 4)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "message is nested more than %zu levels deep", JSON_MAX_DEPTH - 4);

    algal_str name = store_name_of(&held, key);
    const algal_json *message = message_record(out, &self, name, value);
    const algal_json *earlier;
    bool pending = false;
    bool consumed = false;
    TRY(store_read(&earlier, &held, store, tray_key(&self, "messages", name), err));
    if (earlier && !algal_json_equal(earlier, message))
        return FAIL(err, ALGAL_DIGEST_MISMATCH, "another message was sent under this idempotency key");
    if (earlier) {
        TRY(is_in_tray(&pending, &self, "pending", name, err));
        TRY(is_in_tray(&consumed, &self, "consumed", name, err));
    }
    if (!pending && !consumed)
        TRY(enqueue(&self, name, message, err));
    batch_create(&self.batch, tray_key(&self, consumed ? "consumed" : "pending", name), marker_for(&held, *out));
    return store_commit(store, &self.batch, err);
}

static algal_status read_message(mailbox_message *out, const queue *self, algal_str key, algal_error *err)
{
    const algal_json *record;
    TRY(store_read(&record, self->arena, self->store, tray_key(self, "messages", key), err));
    out->value = JSON_GET(record, "value");
    if (out->value && out->value->size <= self->box.max_message_bytes &&
        algal_json_equal(record, message_record(&out->id, self, key, out->value)))
        return ALGAL_OK;
    return FAIL_HINT(err, ALGAL_DIGEST_MISMATCH, "restore it from a copy, or remove its marker from pending/",
                     "message %.*s of mailbox \"%.*s\" is missing or damaged", STR_ARG(key), STR_ARG(self->box.name));
}

algal_status mailbox_check_message(algal_store *store, const mailbox_config *box, algal_str key, algal_error *err)
{
    SCOPED_ARENA(scratch);
    mailbox_message message;
    return read_message(&message, &(queue){&scratch, store, .box = *box}, key, err);
}

/*
 * A receiver with a key files one claim twice before it consumes: under its key, to find the message again, and under
 * the message, where a later receiver replaces it. The message is that receiver's if the two still agree.
 */
static store_key claim_by_receiver(const queue *self, algal_digest receiver)
{
    return RECORD_KEY("ext/claims",
                      STR_JOIN(self->arena, self->box.name, STR(".by."), store_name_of(self->arena, receiver)));
}

static store_key claim_on_message(const queue *self, algal_str key)
{
    return RECORD_KEY("ext/claims", STR_JOIN(self->arena, self->box.name, STR(".on."), key));
}

/* The key of the message that this receiver has consumed before, or the absent view. */
static algal_status find_claimed(algal_str *out, const queue *self, algal_digest receiver, algal_error *err)
{
    const algal_json *mine;
    const algal_json *standing;
    bool consumed;
    TRY(store_read(&mine, self->arena, self->store, claim_by_receiver(self, receiver), err));
    if (!mine)
        return ALGAL_OK;
    algal_str key = json_str(JSON_GET(mine, "message"));
    TRY(store_read(&standing, self->arena, self->store, claim_on_message(self, key), err));
    TRY(is_in_tray(&consumed, self, "consumed", key, err));
    if (consumed && standing && algal_json_equal(mine, standing))
        *out = key;
    return ALGAL_OK;
}

static void claim(queue *self, algal_str key, const algal_digest *receiver)
{
    if (receiver) {
        const algal_json *record = JSON_OBJECT(self->arena, MEMBER("contract", "algal.mailbox-claim.v1"),
                                               MEMBER("message", key), MEMBER("receiver", receiver));
        batch_put(&self->batch, claim_by_receiver(self, *receiver), record);
        batch_put(&self->batch, claim_on_message(self, key), record);
    } else {
        batch_delete(&self->batch, claim_on_message(self, key));
    }
    batch_barrier(&self->batch);
}

algal_status mailbox_receive(mailbox_message *out, algal_arena *arena, algal_store *store, algal_str handle,
                             const algal_digest *key, algal_error *err)
{
    SCOPED_ARENA(held);
    queue self;
    algal_str taken = {};
    TRY(open_queue(&self, &held, store, handle, MAILBOX_RECEIVE, err));
    if (key)
        TRY(find_claimed(&taken, &self, *key, err));
    if (!taken.ptr && !self.waiting.count)
        return FAIL(err, ALGAL_EFFECT_SUSPENDED, "mailbox \"%.*s\" is empty", STR_ARG(self.box.name));
    if (!taken.ptr)
        claim(&self, taken = self.waiting.items[0], key);

    TRY(read_message(out, &self, taken, err));
    out->value = json_copy(arena, out->value);
    batch_create(&self.batch, tray_key(&self, "consumed", taken), marker_for(&held, out->id));
    batch_barrier(&self.batch);
    batch_delete(&self.batch, tray_key(&self, "pending", taken));
    EACH (stale, self.stale)
        if (!str_equal(*stale, taken))
            batch_delete(&self.batch, tray_key(&self, "pending", *stale));
    return store_commit(store, &self.batch, err);
}
