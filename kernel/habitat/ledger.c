#include "kernel/habitat/ledger.h"

#include "kernel/base/table.h"
#include "kernel/os/system.h"
#include "kernel/store/store.h"

static const char contract[] = "algal.habitat-call.v1";

struct ledger {
    algal_store *store;
    store_lease *lease;
    store_key key;
    table earlier;
    pthread_mutex_t lock;
};

const algal_json *ledger_find(const ledger *self, algal_digest call)
{
    return table_get(&self->earlier, str_of(DIGEST_ARG(call)));
}

algal_status ledger_add(ledger *self, algal_digest call, const algal_json *record, algal_error *err)
{
    SCOPED_ARENA(scratch);
    store_batch batch = {.arena = &scratch, .lease = self->lease};
    batch_append(&batch, self->key,
                 JSON_OBJECT(&scratch, MEMBER("contract", contract), MEMBER("call", call), MEMBER("record", record)));
    SCOPED_LOCK(&self->lock);
    return store_commit(self->store, &batch, err);
}

static algal_status load(ledger *self, algal_arena *arena, algal_error *err)
{
    json_items entries;
    TRY(store_read_log(&entries, arena, self->store, self->key, nullptr, err));
    EACH (entry, entries) {
        json_reader reader = {.err = err};
        json_cursor at = read_root(&reader, *entry);
        read_contract(at, contract);
        algal_str call = read_text(AT(at, "call"), DIGEST_TEXT_LEN);
        table_put(&self->earlier, arena, call, (void *)read_value(AT(at, "record")));
        TRY_AT(reader.status, err, "%s/%s", self->key.shelf.ptr, self->key.name.ptr);
    }
    return ALGAL_OK;
}

algal_status lab_keep_calls(size_t *out, lab *self, const algal_json *purpose, algal_error *err)
{
    ledger *kept = NEW(self->arena, ledger);
    *kept = (ledger){.store = self->host->store,
                     .key = LOG_KEY("ext/habitat", store_name_of(self->arena, algal_json_digest(purpose))),
                     .lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(store_try_lease(&kept->lease, self->arena, kept->store, STR_JOIN(self->arena, STR("habitat/"), kept->key.name),
                        0, err));
    if (!kept->lease)
        return FAIL(err, ALGAL_IO_FAILED, "another process is doing this same work in this store");
    TRY(load(kept, self->arena, err));
    self->ledger = kept;
    *out = kept->earlier.count;
    return ALGAL_OK;
}

algal_status lab_finish(lab *self, algal_error *err)
{
    if (!self->ledger)
        return ALGAL_OK;
    store_batch batch = {.arena = self->arena, .lease = self->ledger->lease};
    batch_delete(&batch, self->ledger->key);
    return store_commit(self->host->store, &batch, err);
}
