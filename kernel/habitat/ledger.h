/* The finished calls of a long piece of work, kept in a log so that an interruption costs only those in flight. */
#pragma once

#include "kernel/habitat/lab.h"

typedef struct ledger ledger;

/* The record of the call, if an earlier attempt finished it; else nullptr. */
const algal_json *ledger_find(const ledger *self, algal_digest call);
/* Safe from any thread. */
[[nodiscard]] algal_status ledger_add(ledger *self, algal_digest call, const algal_json *record, algal_error *err);
