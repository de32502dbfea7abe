/*
 * The storage seam: what a run, a process or a command keeps, wherever it is kept.
 *
 * A store holds named entries on shelves. Objects, slots and memos have calls of their own. Anything else is a key on
 * a shelf under `ext/`, read with store_read and written in a batch:
 *
 *     store_batch batch = {.arena = arena, .lease = lease};
 *     batch_add_object(&batch, STORE_VALUES, state);
 *     batch_barrier(&batch);
 *     batch_put(&batch, RECORD_KEY("ext/apps", name), head);
 *     TRY(store_commit(store, &batch, err));
 */
#pragma once

#include "kernel/json/json.h"

/* ---- Objects, blobs, slots and memos ---- */

/*
 * Objects are filed under their own digest, which every read checks. So that `store gc` never takes a new one for
 * garbage, store it and the entry that names it while holding a lease, any lease.
 */
typedef enum store_space : uint8_t { STORE_MANIFESTS, STORE_VALUES, STORE_RUNS } store_space;

/* Every `get` gives nullptr for what is not there. */
[[nodiscard]] algal_status store_get(const algal_json **out, algal_arena *arena, algal_store *store, store_space space,
                                     algal_digest digest, algal_error *err);
/* For several objects a batch takes fewer syncs. */
[[nodiscard]] algal_status store_put(algal_store *store, store_space space, const algal_json *object, algal_error *err);

typedef LIST(algal_digest) digest_list;

/* In ascending order. */
[[nodiscard]] algal_status store_list(digest_list *out, algal_arena *arena, algal_store *store, store_space space,
                                      algal_error *err);

/* Bytes of any size and kind, filed under their SHA-256. A missing blob is the absent view. */
[[nodiscard]] algal_status store_get_blob(algal_str *out, algal_arena *arena, algal_store *store, algal_digest digest,
                                          algal_error *err);
[[nodiscard]] algal_status store_put_blob(algal_digest *out, algal_store *store, algal_str bytes, algal_error *err);

[[nodiscard]] algal_status store_get_slot(const algal_json **out, algal_arena *arena, algal_store *store,
                                          algal_str name, algal_error *err);
[[nodiscard]] algal_status store_set_slot(algal_store *store, algal_str name, const algal_json *value,
                                          algal_error *err);
/* By name. */
[[nodiscard]] algal_status store_list_slots(str_list *out, algal_arena *arena, algal_store *store, algal_error *err);

/* Cached answers. The first entry under a key stays. */
[[nodiscard]] algal_status store_get_memo(const algal_json **out, algal_arena *arena, algal_store *store,
                                          algal_digest key, algal_error *err);
[[nodiscard]] algal_status store_put_memo(algal_store *store, algal_digest key, const algal_json *entry,
                                          algal_error *err);

/* ---- Keys ---- */

typedef enum store_kind : uint8_t {
    STORE_RECORD, /* one JSON value */
    STORE_BLOB,   /* any bytes */
    STORE_LOG,    /* JSON values, appended one by one */
    STORE_MARK,   /* a name alone, for an index that can be rebuilt: a power cut may undo a change to it */
    STORE_SHELF,  /* a shelf within a shelf */
} store_kind;

/* A name has 1 to 200 letters, digits and `-_.`, and no leading dot. A shelf is such names joined by `/`. */
typedef struct store_key {
    store_kind kind;
    algal_str shelf;
    algal_str name;
} store_key;

typedef LIST(store_key) store_keys;

#define RECORD_KEY(shelf, name) ((store_key){STORE_RECORD, STR(shelf), (name)})
#define LOG_KEY(shelf, name) ((store_key){STORE_LOG, STR(shelf), (name)})
#define MARK_KEY(shelf, name) ((store_key){STORE_MARK, STR(shelf), (name)})

#define INCIDENTAL_SHELF "ext/incidental"

/* A digest as the name of an entry. */
algal_str store_name_of(algal_arena *arena, algal_digest digest);
store_key store_object_key(algal_arena *arena, store_space space, algal_digest digest);

/* A record, or nullptr. */
[[nodiscard]] algal_status store_read(const algal_json **out, algal_arena *arena, algal_store *store, store_key key,
                                      algal_error *err);
/* The bytes of a record, blob or mark, unchecked; or the absent view. */
[[nodiscard]] algal_status store_read_bytes(algal_str *out, algal_arena *arena, algal_store *store, store_key key,
                                            algal_error *err);
/*
 * A log's entries; none when it is missing. A torn last entry is left out, and damage before it is an error. Given a
 * `position`, which starts at 0, each call reads only what has been appended since the last.
 */
[[nodiscard]] algal_status store_read_log(json_items *out, algal_arena *arena, algal_store *store, store_key key,
                                          uint64_t *position, algal_error *err);
/* The names of one kind on a shelf, sorted. */
[[nodiscard]] algal_status store_names(str_list *out, algal_arena *arena, algal_store *store, algal_str shelf,
                                       store_kind kind, algal_error *err);
/* Every key in the store, each shelf before what is on it. */
[[nodiscard]] algal_status store_walk(store_keys *out, algal_arena *arena, algal_store *store, algal_error *err);

/* ---- Leases ---- */

/* The sole right to a name, across threads, processes and machines. */
typedef struct store_lease store_lease;

/* Gives nullptr if another still holds the name after `wait_ms`. The lease ends when `arena` is freed. */
[[nodiscard]] algal_status store_try_lease(store_lease **out, algal_arena *arena, algal_store *store, algal_str name,
                                           int64_t wait_ms, algal_error *err);
/* For a name that is only ever held for a few writes: waits its turn, and fails if that does not come. */
[[nodiscard]] algal_status store_lock(store_lease **out, algal_arena *arena, algal_store *store, algal_str name,
                                      algal_error *err);

/* ---- Batches ---- */

typedef enum store_action : uint8_t {
    STORE_CREATE,  /* unless the key exists */
    STORE_ADD,     /* the same, where the name is the digest of the bytes, so that damage can be mended */
    STORE_REPLACE, /* whether or not it exists */
    STORE_APPEND,  /* one entry of a log */
    STORE_DELETE,  /* a shelf goes only if it is empty */
    STORE_BARRIER,
} store_action;

typedef struct store_change {
    store_action action;
    store_key key;
    algal_str bytes;
} store_change;

/*
 * Changes that share their syncs. Each is all or nothing, and none takes hold before everything ahead of the last
 * barrier is durable; a back end with transactions does more, and makes the whole batch one. A batch changes a record
 * or blob at most once.
 */
typedef struct store_batch {
    algal_arena *arena;
    const store_lease *lease; /* nothing is written once this is lost; may be nullptr */
    bool lazy;                /* appends need only be durable with the next append to their log that is not lazy */
    LIST(store_change) changes;
} store_batch;

void batch_change(store_batch *batch, store_action action, store_key key, algal_str bytes);
algal_digest batch_add_object(store_batch *batch, store_space space, const algal_json *object);
/* `bytes` is borrowed until the commit. */
algal_digest batch_add_blob(store_batch *batch, algal_str bytes);
/* Notes that a value was stored only for the sake of a process, so that `store gc` may remove it with the process. */
void batch_mark_incidental(store_batch *batch, algal_digest digest);
void batch_create(store_batch *batch, store_key key, const algal_json *record);
void batch_put(store_batch *batch, store_key key, const algal_json *record);
void batch_append(store_batch *batch, store_key key, const algal_json *entry);
void batch_mark(store_batch *batch, store_key key);
void batch_delete(store_batch *batch, store_key key);
void batch_barrier(store_batch *batch);

[[nodiscard]] algal_status store_commit(algal_store *store, const store_batch *batch, algal_error *err);

/*
 * Compare and set. If the record equals `expected` (nullptr: is missing), commits `first`, which may be nullptr, and
 * then the new record. `*out` says whether it did. Every writer of the key must come this way.
 */
[[nodiscard]] algal_status store_swap(bool *out, algal_store *store, store_key key, const algal_json *expected,
                                      const algal_json *record, const store_batch *first, algal_error *err);

/* ---- Finding work ---- */

/* One pass over the marks of a shelf, in name order. Set the first two members and leave the rest zero. */
typedef struct store_claims {
    algal_arena *arena;
    algal_str shelf;
    algal_str name;   /* the last one claimed */
    bool passed_over; /* a mark was skipped because another holds it */
    str_list listed;
    size_t next;
} store_claims;

/* Takes the lease `SHELF/NAME` of the next mark that nobody holds. Gives nullptr at the end of the pass. */
[[nodiscard]] algal_status store_claim(store_lease **out, algal_arena *arena, algal_store *store, store_claims *claims,
                                       algal_error *err);

typedef struct store_watch store_watch;

constexpr size_t STORE_MAX_WATCHED = 8;

/* Notes every entry added to these shelves from now until `arena` is freed. */
[[nodiscard]] algal_status store_watch_open(store_watch **out, algal_arena *arena, algal_store *store,
                                            const algal_str *shelves, size_t count, algal_error *err);
/* Sleeps until a change, a cancel or the deadline (see os/system.h). Gives a bit for each shelf that changed. */
[[nodiscard]] algal_status store_wait(unsigned *out, store_watch *watch, int64_t deadline, const algal_cancel *cancel,
                                      algal_error *err);

/* ---- Stores over stores ---- */

/* Reads fall through to `base`; writes stay in memory. */
algal_store *store_open_overlay(algal_arena *arena, algal_store *base);

/* A window on another store, for whoever must know how it was used. */
typedef struct store_view {
    algal_store *base;
    const store_lease *lease; /* for the batches that name none */
    bool incidental;          /* the values that are stored through it are marked so */
    /* Told of each read, with the absent view for a miss. May be nullptr. */
    void (*on_read)(void *context, store_key key, algal_str bytes);
    /* Told of each read or commit that fails. May be nullptr. */
    void (*on_failure)(void *context, const algal_error *cause);
    void *context;
} store_view;

algal_store *store_open_view(algal_arena *arena, store_view view);
