/* The back end that keeps everything in memory: alone, or as an overlay that hides its writes from another store. */
#include "kernel/base/table.h"
#include "kernel/os/system.h"
#include "kernel/os/watch.h"
#include "kernel/store/backend.h"

/* A key that has been written to. A deleted one stays, so that it hides the one in the base. */
typedef struct entry {
    store_key key;
    bool present;
    algal_arena storage; /* its own, so that replacing the bytes frees the old ones */
    str_list pieces;     /* the bytes, or each entry of a log */
} entry;

typedef struct memory_store memory_store;

typedef struct memory_watch {
    store_watch watch;
    memory_store *owner;
    struct memory_watch *next;
    str_list shelves;
    unsigned changed;
} memory_watch;

typedef struct memory_lease {
    store_lease lease;
    struct memory_lease *next;
    algal_str name;
} memory_lease;

struct memory_store {
    algal_store store;
    algal_store *base; /* or nullptr */
    pthread_mutex_t mutex;
    algal_arena arena;
    table shelves; /* of tables of entries */
    memory_lease *leases;
    memory_watch *watches;
};

static algal_str index_name(algal_arena *arena, store_key key)
{
    return STR_JOIN(arena, ((algal_str){(const char *)&key.kind, 1}), key.name);
}

static entry *find(const memory_store *memory, store_key key)
{
    SCOPED_ARENA(scratch);
    const table *shelf = table_get(&memory->shelves, key.shelf);
    return shelf ? table_get(shelf, index_name(&scratch, key)) : nullptr;
}

static void release_entry(void *released)
{
    algal_arena_free(&((entry *)released)->storage);
}

static entry *add_entry(memory_store *memory, store_key key)
{
    algal_arena *arena = &memory->arena;
    entry *added = NEW(arena, entry);
    added->key = (store_key){key.kind, str_copy(arena, key.shelf), str_copy(arena, key.name)};
    arena_defer(arena, release_entry, added);
    void **shelf = table_slot(&memory->shelves, arena, added->key.shelf);
    if (!*shelf)
        *shelf = NEW(arena, table);
    table_put(*shelf, arena, index_name(arena, key), added);
    return added;
}

/* Makes a shelf show in the listing of the one that holds it, and so on outwards. */
static void add_shelf(memory_store *memory, algal_str shelf)
{
    for (const char *slash; (slash = memrchr(str_chars(shelf), '/', shelf.len));) {
        size_t at = (size_t)(slash - shelf.ptr);
        store_key key = {STORE_SHELF, str_take(shelf, at), str_drop(shelf, at + 1)};
        entry *found = find(memory, key);
        (found ? found : add_entry(memory, key))->present = true;
        shelf = key.shelf;
    }
}

static algal_status memory_read(algal_str *out, algal_store *store, algal_arena *arena, store_key key, algal_error *err)
{
    memory_store *memory = (memory_store *)store;
    SCOPED_LOCK(&memory->mutex);
    const entry *found = find(memory, key);
    if (!found && memory->base)
        return store_read_bytes(out, arena, memory->base, key, err);
    *out = found && found->pieces.count ? str_copy(arena, found->pieces.items[0]) : (algal_str){};
    return ALGAL_OK;
}

static algal_status read_base_log(str_list *out, const memory_store *memory, algal_arena *arena, store_key key,
                                  algal_error *err)
{
    uint64_t start = 0;
    return memory->base ? memory->base->backend->read_log(out, memory->base, arena, key, &start, err) : ALGAL_OK;
}

static algal_status memory_read_log(str_list *out, algal_store *store, algal_arena *arena, store_key key,
                                    uint64_t *position, algal_error *err)
{
    memory_store *memory = (memory_store *)store;
    SCOPED_LOCK(&memory->mutex);
    const entry *found = find(memory, key);
    str_list all = found ? found->pieces : (str_list){};
    if (!found)
        TRY(read_base_log(&all, memory, arena, key, err));
    for (; *position < all.count; ++*position)
        PUSH(arena, out, str_copy(arena, all.items[*position]));
    return ALGAL_OK;
}

static algal_status memory_list(store_keys *out, algal_store *store, algal_arena *arena, algal_str shelf,
                                algal_error *err)
{
    memory_store *memory = (memory_store *)store;
    SCOPED_LOCK(&memory->mutex);
    store_keys below = {};
    if (memory->base)
        TRY(memory->base->backend->list(&below, memory->base, arena, shelf, err));
    EACH (key, below)
        if (!find(memory, *key))
            PUSH(arena, out, *key);

    const table *entries = table_get(&memory->shelves, shelf);
    for (size_t i = 0; entries && i < entries->capacity; i++) {
        const entry *found = entries->entries[i].value;
        if (found && found->present)
            PUSH(arena, out, (store_key){found->key.kind, shelf, str_copy(arena, found->key.name)});
    }
    return ALGAL_OK;
}

/* The entry that a change is to. What the base holds is copied up first when the change depends on it. */
static algal_status entry_for(entry **out, memory_store *memory, const store_change *change, algal_error *err)
{
    if ((*out = find(memory, change->key)))
        return ALGAL_OK;

    SCOPED_ARENA(scratch);
    str_list below = {};
    if (change->action == STORE_APPEND)
        TRY(read_base_log(&below, memory, &scratch, change->key, err));
    if (change->action == STORE_CREATE && change->key.kind != STORE_SHELF && memory->base) {
        algal_str bytes;
        TRY(store_read_bytes(&bytes, &scratch, memory->base, change->key, err));
        if (bytes.ptr)
            PUSH(&scratch, &below, bytes);
    }
    entry *added = *out = add_entry(memory, change->key);
    added->present = below.count > 0;
    EACH (piece, below)
        PUSH(&added->storage, &added->pieces, str_copy(&added->storage, *piece));
    return ALGAL_OK;
}

static bool shelf_is_empty(const memory_store *memory, store_key key)
{
    SCOPED_ARENA(scratch);
    const table *entries = table_get(&memory->shelves, STR_JOIN(&scratch, key.shelf, STR("/"), key.name));
    for (size_t i = 0; entries && i < entries->capacity; i++)
        if (entries->entries[i].value && ((const entry *)entries->entries[i].value)->present)
            return false;
    return true;
}

static void tell_watches(const memory_store *memory, algal_str shelf)
{
    for (memory_watch *watch = memory->watches; watch; watch = watch->next)
        for (size_t i = 0; i < watch->shelves.count; i++)
            if (str_equal(watch->shelves.items[i], shelf)) {
                watch->changed |= 1U << i;
                watch_ring(watch->watch.fd);
            }
}

static algal_status apply(memory_store *memory, const store_change *change, algal_error *err)
{
    if (change->action == STORE_DELETE && change->key.kind == STORE_SHELF && !shelf_is_empty(memory, change->key))
        return ALGAL_OK;
    entry *target;
    TRY(entry_for(&target, memory, change, err));
    if (target->present && change->action == STORE_CREATE)
        return ALGAL_OK;
    if (change->action != STORE_APPEND) {
        algal_arena_free(&target->storage);
        target->pieces = (str_list){};
    }
    target->present = change->action != STORE_DELETE;
    if (target->present) {
        PUSH(&target->storage, &target->pieces, str_copy(&target->storage, change->bytes));
        add_shelf(memory, change->key.shelf);
        tell_watches(memory, change->key.shelf);
    }
    return ALGAL_OK;
}

static algal_status memory_commit(algal_store *store, const store_batch *batch, algal_error *err)
{
    memory_store *memory = (memory_store *)store;
    SCOPED_LOCK(&memory->mutex);
    EACH (change, batch->changes)
        if (change->action != STORE_BARRIER)
            TRY(apply(memory, change, err));
    return ALGAL_OK;
}

static void release_lease(void *released)
{
    memory_lease *lease = released;
    memory_store *memory = (memory_store *)lease->lease.store;
    SCOPED_LOCK(&memory->mutex);
    memory_lease **link = &memory->leases;
    while (*link != lease)
        link = &(*link)->next;
    *link = lease->next;
}

static algal_status memory_take_lease(store_lease **out, algal_store *store, algal_arena *arena, algal_str name,
                                      algal_error *)
{
    memory_store *memory = (memory_store *)store;
    SCOPED_LOCK(&memory->mutex);
    *out = nullptr;
    for (const memory_lease *held = memory->leases; held; held = held->next)
        if (str_equal(held->name, name))
            return ALGAL_OK;

    memory_lease *lease = NEW(arena, memory_lease);
    *lease = (memory_lease){{store}, memory->leases, str_copy(arena, name)};
    memory->leases = lease;
    arena_defer(arena, release_lease, lease);
    *out = &lease->lease;
    return ALGAL_OK;
}

static algal_status take_changes(unsigned *out, store_watch *taken, algal_error *)
{
    memory_watch *watch = (memory_watch *)taken;
    SCOPED_LOCK(&watch->owner->mutex);
    watch_hush(taken->fd);
    *out = watch->changed;
    watch->changed = 0;
    return ALGAL_OK;
}

static void release_watch(void *released)
{
    memory_watch *watch = released;
    SCOPED_LOCK(&watch->owner->mutex);
    memory_watch **link = &watch->owner->watches;
    while (*link != watch)
        link = &(*link)->next;
    *link = watch->next;
}

static algal_status memory_open_watch(store_watch **out, algal_store *store, algal_arena *arena,
                                      const algal_str *shelves, size_t count, algal_error *err)
{
    memory_store *memory = (memory_store *)store;
    memory_watch *watch = NEW(arena, memory_watch);
    *watch = (memory_watch){.watch.take = take_changes, .owner = memory};
    TRY(watch_open_bell(&watch->watch.fd, arena, err));
    for (size_t i = 0; i < count; i++)
        PUSH(arena, &watch->shelves, str_copy(arena, shelves[i]));

    SCOPED_LOCK(&memory->mutex);
    watch->next = memory->watches;
    memory->watches = watch;
    arena_defer(arena, release_watch, watch);
    *out = &watch->watch;
    return ALGAL_OK;
}

static void close_memory(void *closed)
{
    memory_store *memory = closed;
    algal_arena_free(&memory->arena);
    pthread_mutex_destroy(&memory->mutex);
}

algal_store *store_open_overlay(algal_arena *arena, algal_store *base)
{
    static const store_backend backend = {
        .read = memory_read,
        .read_log = memory_read_log,
        .list = memory_list,
        .commit = memory_commit,
        .lease = memory_take_lease,
        .claim = store_claim_by_listing,
        .watch = memory_open_watch,
    };
    memory_store *memory = NEW(arena, memory_store);
    *memory = (memory_store){{&backend, base ? base->location : "memory"}, base, .mutex = PTHREAD_MUTEX_INITIALIZER};
    arena_defer(arena, close_memory, memory);
    return &memory->store;
}

algal_store *algal_store_open_memory(algal_arena *arena)
{
    return store_open_overlay(arena, nullptr);
}
