/*
 * A bench puts one workload to several systems (an organism with its own executors), says who was paid for what, and
 * finds the systems that no other beats on every axis.
 */
#pragma once

#include "kernel/habitat/foundry.h"

constexpr size_t BENCH_MAX_SYSTEMS = 8;

typedef struct bench_system {
    algal_str id;
    const program *graph;
    LIST(algal_executor) executors;
} bench_system;

typedef struct bench {
    const algal_json *workload; /* the cases as configured */
    case_list cases;
    LIST(bench_system) systems;
    const algal_json *prices; /* each of these three may be nullptr */
    const algal_json *scorer;
    const algal_json *axes;
} bench;

/* Makes the executor that a spec such as `scripted:FILE` names. It gets the program loader's context. */
typedef algal_status executor_loader(algal_executor *out, void *context, algal_str name, algal_str spec,
                                     algal_error *err);

/* Reads an `algal.bench.config.v1`, and finds every fault that can be found without a call. */
[[nodiscard]] algal_status bench_read(bench *out, algal_arena *arena, const algal_json *config, program_loader loader,
                                      executor_loader *load_executor, algal_error *err);
/* Gives an `algal.bench.v1`. */
[[nodiscard]] algal_status bench_run(const algal_json **out, lab *self, const bench *plan, algal_error *err);
/* For lab_verify. */
lab_derive bench_derive;
/* The report without its cases. Nothing is verified. */
[[nodiscard]] algal_status bench_inspect(const algal_json **out, algal_arena *arena, const algal_json *report,
                                         algal_error *err);

typedef struct bench_axis {
    algal_str name;
    bool more_is_better;
    double values[BENCH_MAX_SYSTEMS];
} bench_axis;

typedef LIST(bench_axis) axis_list;

/* Where a report's systems stand on its axes, or on the default ones. */
axis_list bench_axes(algal_arena *arena, const algal_json *report);
/* The ids of the systems that no other dominates, best first. */
const algal_json *bench_pareto(algal_arena *arena, const algal_json *report);
