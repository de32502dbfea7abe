/* What all back ends share: checking keys, turning bytes into JSON, building batches and waiting. */
#include "kernel/os/system.h"
#include "kernel/os/watch.h"
#include "kernel/store/backend.h"

constexpr size_t MAX_NAME_BYTES = 200;
constexpr int64_t LOCK_WAIT_MS = 60'000;

const algal_str store_top_shelves[] = {
    STR_INIT("manifests"),
    STR_INIT("values"),
    STR_INIT("runs"),
    STR_INIT("effects"),
    STR_INIT("slots"),
    STR_INIT("capabilities"),
    STR_INIT("mailboxes"),
    STR_INIT("host-events"),
    STR_INIT("ext"),
    STR_INIT("processes"),
    STR_INIT("repairs"),
    STR_INIT("coding-jobs"),
    STR_INIT("coding-workspaces"),
    STR_INIT("coding-operations"),
    STR_INIT("applications"),
    {},
};

static bool is_name(algal_str name)
{
    for (size_t i = 0; i < name.len; i++) {
        char c = name.ptr[i];
        bool letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
        if (!letter && !(c >= '0' && c <= '9') && c != '-' && c != '_' && !(c == '.' && i > 0))
            return false;
    }
    return name.len > 0 && name.len <= MAX_NAME_BYTES;
}

static algal_status check_name(algal_str name, algal_error *err)
{
    return is_name(name) ? ALGAL_OK : FAIL(err, ALGAL_PARSE_FAILED, "\"%.*s\" is not a name in a store", STR_ARG(name));
}

static algal_status check_shelf(algal_str shelf, algal_error *err)
{
    for (algal_str part, rest = str_drop(shelf, 0); str_split(&part, &rest, STR("/"));)
        TRY(check_name(part, err));
    return ALGAL_OK;
}

static algal_status check_key(store_key key, algal_error *err)
{
    TRY(check_shelf(key.shelf, err));
    return check_name(key.name, err);
}

/* An entry anywhere else would be left behind by a copy, and what it refers to would be taken for garbage. */
static algal_status check_top_shelf(algal_str shelf, algal_error *err)
{
    for (const algal_str *top = store_top_shelves; top->ptr; top++)
        if (str_equal(*top, str_take(shelf, str_find(shelf, STR("/")))))
            return ALGAL_OK;
    return FAIL(err, ALGAL_INTERNAL, "%.*s is not under one of a store's top shelves", STR_ARG(shelf));
}

static algal_status parse_entry(const algal_json **out, algal_arena *arena, const algal_store *store, store_key key,
                                algal_str text, algal_error *err)
{
    TRY_AT(json_parse_in_place(out, arena, text, JSON_MAX_VALUES, err), err, "%s: %.*s/%.*s", store->location,
           STR_ARG(key.shelf), STR_ARG(key.name));
    return ALGAL_OK;
}

algal_status store_read_bytes(algal_str *out, algal_arena *arena, algal_store *store, store_key key, algal_error *err)
{
    *out = (algal_str){};
    TRY(check_key(key, err));
    return store->backend->read(out, store, arena, key, err);
}

algal_status store_read(const algal_json **out, algal_arena *arena, algal_store *store, store_key key, algal_error *err)
{
    *out = nullptr;
    algal_str text;
    TRY(store_read_bytes(&text, arena, store, key, err));
    return text.ptr ? parse_entry(out, arena, store, key, text, err) : ALGAL_OK;
}

algal_status store_read_log(json_items *out, algal_arena *arena, algal_store *store, store_key key, uint64_t *position,
                            algal_error *err)
{
    *out = (json_items){};
    TRY(check_key(key, err));
    str_list texts = {};
    uint64_t reached = position ? *position : 0;
    TRY(store->backend->read_log(&texts, store, arena, key, &reached, err));
    EACH (text, texts) {
        const algal_json *entry;
        TRY(parse_entry(&entry, arena, store, key, *text, err));
        PUSH(arena, out, entry);
    }
    if (position)
        *position = reached;
    return ALGAL_OK;
}

algal_status store_names(str_list *out, algal_arena *arena, algal_store *store, algal_str shelf, store_kind kind,
                         algal_error *err)
{
    *out = (str_list){};
    TRY(check_shelf(shelf, err));
    store_keys keys = {};
    TRY(store->backend->list(&keys, store, arena, shelf, err));
    EACH (key, keys)
        if (key->kind == kind && is_name(key->name))
            PUSH(arena, out, key->name);
    str_sort(out->items, out->count);
    return ALGAL_OK;
}

static algal_status walk_shelf(store_keys *out, algal_arena *arena, algal_store *store, algal_str shelf,
                               algal_error *err)
{
    store_keys keys = {};
    TRY(store->backend->list(&keys, store, arena, shelf, err));
    EACH (key, keys) {
        if (!is_name(key->name))
            continue;
        PUSH(arena, out, *key);
        if (key->kind == STORE_SHELF)
            TRY(walk_shelf(out, arena, store, STR_JOIN(arena, shelf, STR("/"), key->name), err));
    }
    return ALGAL_OK;
}

algal_status store_walk(store_keys *out, algal_arena *arena, algal_store *store, algal_error *err)
{
    *out = (store_keys){};
    for (const algal_str *top = store_top_shelves; top->ptr; top++)
        TRY(walk_shelf(out, arena, store, *top, err));
    return ALGAL_OK;
}

algal_status store_try_lease(store_lease **out, algal_arena *arena, algal_store *store, algal_str name, int64_t wait_ms,
                             algal_error *err)
{
    int64_t start = os_monotonic_ms();
    for (;;) {
        TRY(store->backend->lease(out, store, arena, name, err));
        int64_t now = os_monotonic_ms();
        if (*out || now - start >= wait_ms)
            return ALGAL_OK;
        /* The longer the wait has been, the less a further moment matters. */
        os_sleep_until(now + (now - start < 100 ? 1 : 5), nullptr);
    }
}

algal_status store_lock(store_lease **out, algal_arena *arena, algal_store *store, algal_str name, algal_error *err)
{
    TRY(store_try_lease(out, arena, store, name, LOCK_WAIT_MS, err));
    if (*out)
        return ALGAL_OK;
    return FAIL_HINT(err, ALGAL_IO_FAILED, "another algal holds it and may have been stopped",
                     "%.*s has been locked for a minute", STR_ARG(name));
}

void batch_change(store_batch *batch, store_action action, store_key key, algal_str bytes)
{
    PUSH(batch->arena, &batch->changes, (store_change){action, key, str_drop(bytes, 0)});
}

void batch_create(store_batch *batch, store_key key, const algal_json *record)
{
    batch_change(batch, STORE_CREATE, key, algal_json_text(batch->arena, record));
}

void batch_put(store_batch *batch, store_key key, const algal_json *record)
{
    batch_change(batch, STORE_REPLACE, key, algal_json_text(batch->arena, record));
}

void batch_append(store_batch *batch, store_key key, const algal_json *entry)
{
    batch_change(batch, STORE_APPEND, key, algal_json_text(batch->arena, entry));
}

void batch_mark(store_batch *batch, store_key key)
{
    batch_change(batch, STORE_CREATE, key, STR(""));
}

void batch_delete(store_batch *batch, store_key key)
{
    batch_change(batch, STORE_DELETE, key, STR(""));
}

void batch_barrier(store_batch *batch)
{
    batch_change(batch, STORE_BARRIER, (store_key){}, STR(""));
}

algal_status store_commit(algal_store *store, const store_batch *batch, algal_error *err)
{
    EACH (change, batch->changes) {
        if (change->action == STORE_BARRIER)
            continue;
        TRY(check_key(change->key, err));
        TRY(check_top_shelf(change->key.shelf, err));
        if (change->key.kind != STORE_BLOB && change->bytes.len > JSON_MAX_BYTES)
            return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "a record is limited to %zu bytes", JSON_MAX_BYTES);
    }
    return batch->changes.count ? store->backend->commit(store, batch, err) : ALGAL_OK;
}

algal_status store_swap(bool *out, algal_store *store, store_key key, const algal_json *expected,
                        const algal_json *record, const store_batch *first, algal_error *err)
{
    *out = false;
    SCOPED_ARENA(scratch);
    store_lease *lease;
    const algal_json *current;
    TRY(store_lock(&lease, &scratch, store, STR_JOIN(&scratch, key.shelf, STR("/"), key.name), err));
    TRY(store_read(&current, &scratch, store, key, err));
    if (current && expected ? !algal_json_equal(current, expected) : current != expected)
        return ALGAL_OK;

    store_batch batch = {.arena = &scratch, .lease = lease};
    if (first)
        EACH (change, first->changes)
            PUSH(&scratch, &batch.changes, *change);
    batch_barrier(&batch);
    batch_put(&batch, key, record);
    TRY(store_commit(store, &batch, err));
    *out = true;
    return ALGAL_OK;
}

algal_status store_claim(store_lease **out, algal_arena *arena, algal_store *store, store_claims *claims,
                         algal_error *err)
{
    *out = nullptr;
    return store->backend->claim(out, store, arena, claims, err);
}

algal_status store_claim_by_listing(store_lease **out, algal_store *store, algal_arena *arena, store_claims *claims,
                                    algal_error *err)
{
    if (claims->next == 0)
        TRY(store_names(&claims->listed, claims->arena, store, claims->shelf, STORE_MARK, err));
    while (!*out && claims->next < claims->listed.count) {
        claims->name = claims->listed.items[claims->next++];
        TRY(store->backend->lease(out, store, arena, STR_JOIN(arena, claims->shelf, STR("/"), claims->name), err));
        claims->passed_over |= !*out;
    }
    return ALGAL_OK;
}

algal_status store_watch_open(store_watch **out, algal_arena *arena, algal_store *store, const algal_str *shelves,
                              size_t count, algal_error *err)
{
    if (count > STORE_MAX_WATCHED)
        return FAIL(err, ALGAL_INTERNAL, "a watch covers at most %zu shelves", STORE_MAX_WATCHED);
    for (size_t i = 0; i < count; i++)
        TRY(check_shelf(shelves[i], err));
    return store->backend->watch(out, store, arena, shelves, count, err);
}

algal_status store_wait(unsigned *out, store_watch *watch, int64_t deadline, const algal_cancel *cancel,
                        algal_error *err)
{
    do
        TRY(watch->take(out, watch, err));
    while (!*out && watch_sleep(watch->fd, deadline, cancel));
    return ALGAL_OK;
}
