/* What the scenarios of `demo prove` share: running this very program, as its user would. */
#pragma once

#include "cli/workbench/review.h"
#include "kernel/os/child.h"

typedef struct prover {
    algal_arena *arena;
    const char *program;
    const char *root;
} prover;

#define WORDS(...) ((const char *const[]){__VA_ARGS__, nullptr})
#define EXPECT(condition, what, err)                                                                                   \
    TRY((condition) ? ALGAL_OK : FAIL((err), ALGAL_VERIFY_FAILED, "the proof expected %s", (what)))

/* This program with those words, in `folder`, and with none of the user's executors or tools. */
child_command prover_command(const prover *self, const char *folder, const char *const *words);
/* Runs it, expects that exit status, and gives the JSON that it printed: on stderr, for status 2. */
[[nodiscard]] algal_status prover_run(const algal_json **out, const prover *self, const char *folder,
                                      const char *const *words, int status, algal_error *err);

/* Kills a process inside a read or a write, tries to recover it, and gives the `algal.demo-crash-report.v1`. */
[[nodiscard]] algal_status prove_crash(const algal_json **out, const prover *self, bool in_write, algal_error *err);
