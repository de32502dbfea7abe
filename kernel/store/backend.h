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
    int fd; /* readable when something may have changed */
    /* Makes `fd` quiet again, and gives a bit for each watched shelf that may have gained an entry. */
    algal_status (*take)(unsigned *out, store_watch *watch, algal_error *err);
};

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
    /* Whether marks are as durable as the rest of their batch, so that an index of them never needs rebuilding. */
    bool durable_marks;
} store_backend;

/* Each back end's store begins with this. */
struct algal_store {
    const store_backend *backend;
    const char *location; /* for messages, so with no password */
};

/* `claim` for a back end that has nothing better than listing the shelf once a pass and trying each lease. */
[[nodiscard]] algal_status store_claim_by_listing(store_lease **out, algal_store *store, algal_arena *arena,
                                                  store_claims *claims, algal_error *err);
