/*
 * Admission. A program is a manifest whose graph has been checked against a host: every cell has its ports, every edge
 * fits, and every child is resolved and admitted too.
 */
#pragma once

#include "kernel/manifest/manifest.h"
#include "kernel/manifest/ports.h"

typedef struct program program;
typedef struct node node;

/* An edge, with its ends resolved. */
typedef struct wire {
    const edge *edge;
    const node *from;
    const node *to;
    const algal_port *from_port;
    const algal_port *to_port;
} wire;

/* A cell, with what admission found out about it. */
struct node {
    const cell *cell;
    size_t index;
    algal_ports inputs;
    algal_ports outputs;
    LIST(const wire *) inbound; /* in manifest order */
    uint64_t producers;         /* a bit for the index of each cell that an inbound edge comes from */
    bool failure_is_caught;     /* a fail edge leaves it */
    const algal_function *function;
    const algal_tool *tool;
    LIST(algal_offer) offers; /* what the cell's `tools` name */
    const program *child;
    algal_str via; /* the transport that this cell's child came through, if it did */
};

struct program {
    const algal_manifest *manifest;
    LIST(node) nodes;         /* in manifest order */
    LIST(const node *) order; /* in which the cells run */
    LIST(wire) wires;
    algal_ports inputs; /* of the interface */
    algal_ports outputs;
};

/* A manifest has at most 64 cells, so a set of them is one word. */
static inline uint64_t node_bit(const node *member)
{
    return UINT64_C(1) << member->index;
}

/* Children come from the host's modules, then its store, then a transport. A root has `level` 0. */
[[nodiscard]] algal_status program_compile(const program **out, algal_arena *arena, const algal_host *host,
                                           const algal_manifest *manifest, size_t level, algal_error *err);

/* nullptr when no cell has that id. */
const node *program_find(const program *graph, algal_str id);

typedef LIST(const algal_manifest *) manifest_list;

/* The program's manifest and those of all its descendants, each once, children before their parents. */
manifest_list program_closure(algal_arena *arena, const program *graph);

/* Looks in the host's modules and then its store. Gives nullptr when neither has it. */
[[nodiscard]] algal_status host_find_manifest(const algal_manifest **out, algal_arena *arena, const algal_host *host,
                                              algal_digest digest, algal_error *err);
/* Both give nullptr for a name that the host has not admitted. */
const algal_tool *host_find_tool(const algal_host *host, algal_str name);
const algal_function *host_find_function(const algal_host *host, algal_str name);
