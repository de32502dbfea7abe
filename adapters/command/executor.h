/* Any program as an executor: it reads one request on standard input and prints the output as one JSON value. */
#pragma once

#include "adapters/host/entry.h"
#include "kernel/os/child.h"

extern const executor_kind command_kind;

/* Runs the program once on `input`, within the shorter of `timeout_ms` and the call's own. Tools work the same way. */
[[nodiscard]] algal_status command_exchange(algal_answer *out, const child_command *command, int64_t timeout_ms,
                                            const algal_json *input, const algal_call *call, algal_error *err);
