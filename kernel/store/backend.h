/*
 * What a storage back end implements. It keeps named bytes and knows nothing of what they mean, so that processes,
 * journals and mailboxes are written once, above it.
 */
#pragma once

#include "kernel/store/store.h"

/* Each back end's lease begins with this. */
struct store_lease {
    algal_store *store;
};

/* Each back end's watch begins with this. */
struct store_watch {
    int fd; /* readable when something may have changed; `take` may replace it */
    /* Makes `fd` quiet again, and gives a bit for each watched shelf that may have gained an entry. */
    algal_status (*take)(unsigned *out, store_watch *watch, algal_error *err);
};

/* The shelves that a store has at its top, ending with the absent view. Its folder may hold other things too. */
extern const algal_str store_top_shelves[];

/* Times are milliseconds since the Unix epoch, by the store's own clock. */
typedef struct store_entry {
    store_key key;
    int64_t written_ms; /* STORE_ADD renews it, even when the bytes are there already */
} store_entry;

typedef LIST(store_entry) store_entries;

constexpr int64_t STORE_NO_LEASE = INT64_MAX;

typedef struct store_activity {
    int64_t now_ms;
    int64_t oldest_lease_ms; /* when the oldest of the leases that anyone holds was taken */
} store_activity;

/* What kernel/upkeep needs of a store that lasts. */
typedef struct store_upkeep {
    algal_status (*activity)(store_activity *out, algal_store *store, algal_error *err);
    /* Every entry but the shelves, in any order. */
    algal_status (*survey)(store_entries *out, algal_store *store, algal_arena *arena, algal_error *err);
    /* Removes each entry that was last written before `before_ms`, in one step with looking, and sets its flag. */
    algal_status (*discard)(bool *out, algal_store *store, store_keys keys, int64_t before_ms, algal_error *err);
    /* Clears away what removals and killed writes have left. */
    algal_status (*tidy)(algal_store *store, int64_t before_ms, algal_error *err);
} store_upkeep;

/* Keys have been checked before they get here. Every function may be called from several threads at once. */
typedef struct store_backend {
    /* A record, blob or mark: bytes that live in `arena`, or the absent view. */
    algal_status (*read)(algal_str *out, algal_store *store, algal_arena *arena, store_key key, algal_error *err);
    /* The entries from `*position` on, which it moves past them. A position is the back end's own; 0 is the start. */
    algal_status (*read_log)(str_list *out, algal_store *store, algal_arena *arena, store_key key, uint64_t *position,
                             algal_error *err);
    /* What is directly on a shelf, inner shelves included, in any order. */
    algal_status (*list)(store_keys *out, algal_store *store, algal_arena *arena, algal_str shelf, algal_error *err);
    /* Must fail, and change nothing, when the batch's lease has been lost. */
    algal_status (*commit)(algal_store *store, const store_batch *batch, algal_error *err);
    /* Gives nullptr at once when another holds the name. The lease ends with `arena`, or with its holder's death. */
    algal_status (*lease)(store_lease **out, algal_store *store, algal_arena *arena, algal_str name, algal_error *err);
    algal_status (*claim)(store_lease **out, algal_store *store, algal_arena *arena, store_claims *claims,
                          algal_error *err);
    algal_status (*watch)(store_watch **out, algal_store *store, algal_arena *arena, const algal_str *shelves,
                          size_t count, algal_error *err);
    const store_upkeep *upkeep; /* may be nullptr */
    /* Whether marks are as durable as the rest of their batch, so that an index of them never needs rebuilding. */
    bool durable_marks;
    /* Whether it is on a server, which other machines share and which may be away for a while. */
    bool remote;
} store_backend;

/* Each back end's store begins with this. */
struct algal_store {
    const store_backend *backend;
    const char *location; /* for messages, so with no password */
};

/* `claim` for a back end that has nothing better than listing the shelf once a pass and trying each lease. */
[[nodiscard]] algal_status store_claim_by_listing(store_lease **out, algal_store *store, algal_arena *arena,
                                                  store_claims *claims, algal_error *err);
