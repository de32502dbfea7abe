/*
 * An index of passages, searched by vector and by word together. It is derived and disposable: no digest or replay
 * depends on it. An update writes only what changed, and takes effect all at once.
 */
#pragma once

#include "kernel/json/json.h"

#define LOCAL_MODEL "algal/local-trigram-384"

typedef struct vectors {
    const double *values; /* a row for each text */
    size_t dimension;
} vectors;

typedef struct embedder {
    algal_str model;
    /* nullptr for the local embedder. */
    algal_status (*embed)(vectors *out, void *context, algal_arena *arena, str_list texts, algal_error *err);
    void *context;
} embedder;

/* ---- Updating. Name every source that the index should hold: the others are dropped. One writer at a time. ---- */

typedef struct index_update index_update;

typedef struct index_totals {
    size_t sources;
    size_t chunks;
    size_t embedded;
} index_totals;

/* An index that cannot be read is made anew. */
index_update *index_update_begin(algal_arena *arena, const char *folder, embedder model);
/* Whether the source is indexed under this `stamp`, such as a hash of its size and time. 0 matches none. */
bool index_is_current(const index_update *self, algal_str label, uint64_t stamp);
/* `text` is absent for a source that is current. */
[[nodiscard]] algal_status index_put(index_update *self, algal_str label, uint64_t stamp, algal_str text,
                                     algal_error *err);
[[nodiscard]] algal_status index_commit(index_totals *out, index_update *self, algal_error *err);

/* ---- Searching ---- */

typedef struct index_hit {
    algal_digest id;
    algal_str source;
    size_t seq;
    double score;
    algal_str text;
} index_hit;

typedef LIST(index_hit) hit_list;

/* The `k` best passages, by 0.65 × cosine + 0.35 × the share of the query's words that they have. */
[[nodiscard]] algal_status index_search(hit_list *out, algal_arena *arena, const char *folder, embedder model,
                                        algal_str query, size_t k, algal_error *err);
bool index_exists(algal_arena *arena, const char *folder);

/* The labels of the sources that the index holds. They live as long as the arena. */
[[nodiscard]] algal_status index_labels(str_list *out, algal_arena *arena, const char *folder, algal_error *err);
/* Removes the index with every passage in it. */
[[nodiscard]] algal_status index_discard(const char *folder, algal_error *err);
