/*
 * Who refers to what. A reference is a digest's 64 hex digits anywhere in an entry or its name, so a new kind of record
 * is understood without a word of code here. A mistake can only keep too much.
 */
#pragma once

#include "kernel/base/table.h"
#include "kernel/upkeep/entry.h"

#define KEPT_SHELF "ext/kept"

typedef struct reference {
    algal_digest digest;
    bool is_whole; /* a JSON string that is the digest and nothing more, and not a mention in some text */
} reference;

typedef LIST(reference) reference_list;

/* An object or a blob. */
typedef struct graph_node {
    store_entry entry;
    size_t size;
    reference_list references;
    bool is_process_record;
    algal_digest receipt; /* of a process record; zero if it has none */
    bool is_incidental;
    bool may_go;
    bool is_needed;
} graph_node;

typedef LIST(graph_node *) node_list;

typedef struct store_graph {
    algal_arena *arena;
    node_list nodes;
    table by_digest;           /* of node_list: one digest may be in several spaces, and a receipt has two */
    reference_list roots;      /* from every entry that is not a node */
    reference_list kept;       /* from KEPT_SHELF, which is not among the roots */
    reference_list incidental; /* from INCIDENTAL_SHELF, likewise */
} store_graph;

/* Reads the whole store. Whatever was written from `since_ms` on may be changing meanwhile. */
[[nodiscard]] algal_status graph_load(store_graph *out, algal_arena *arena, algal_store *store, int64_t since_ms,
                                      algal_error *err);
node_list graph_find(const store_graph *graph, const algal_digest *digest);
