/* An organism as another agent's tool: what it advertises, the inputs that it accepts, and what a call returns. */
#pragma once

#include "kernel/manifest/program.h"

typedef struct callable {
    const program *graph;
    algal_str name; /* the key, without `organism:` */
    algal_str description;
    algal_ports inputs; /* those of the interface; without one, every port of an input cell whose name is its own */
    interface_side targets;
} callable;

callable callable_of(algal_arena *arena, const program *graph);

/* Checks flat inputs against what is advertised and turns them into arguments. Arguments keyed by cell pass too. */
[[nodiscard]] algal_status callable_arguments(const algal_json **out, algal_arena *arena, const callable *target,
                                              const algal_json *inputs, algal_error *err);

/* The interface outputs; without any, the ports of the cells that no edge leaves, as `cell.port`. */
const algal_json *final_outputs(algal_arena *arena, const algal_manifest *manifest, const algal_receipt *receipt);

/* `{ok,outputs,receiptDigest,manifestDigest,error?}`. */
const algal_json *callable_result(algal_arena *arena, const algal_manifest *manifest, const algal_receipt *receipt);
