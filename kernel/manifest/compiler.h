/* The steps of admission, which program.c takes in turn. */
#pragma once

#include "kernel/manifest/program.h"

/* One allowance covers a root and every occurrence of a child within it. */
typedef struct compiler {
    algal_arena *arena;
    const algal_host *host;
    size_t manifests;
    size_t cells;
    size_t edges;
    size_t bytes;
} compiler;

[[nodiscard]] algal_status compile_manifest(const program **out, compiler *state, const algal_manifest *manifest,
                                            size_t level, algal_error *err);
/* Gives the node its ports, compiling its child if it has one. */
[[nodiscard]] algal_status compile_signature(node *target, compiler *state, size_t level, algal_error *err);
/* Checks every edge, and puts the cells in running order. */
[[nodiscard]] algal_status compile_edges(program *graph, algal_arena *arena, algal_error *err);

/* Finds the child of a cell, fetching it if need be, and then names the transport in `via`. */
[[nodiscard]] algal_status resolve_child(const algal_manifest **out, algal_str *via, algal_arena *arena,
                                         const algal_host *host, const child_cell *child, algal_error *err);

algal_status fail_unknown_tool(algal_error *err, const char *message, algal_str name);
