/*
 * The store that many machines share: one more back end of kernel/store/backend.h, in a PostgreSQL database.
 *
 * A batch is a transaction and a lease is an advisory lock. Both go through one connection, so whoever has lost a
 * lease has also lost the means to write, with no token to compare and no clock to trust.
 */
#pragma once

#include "kernel/store/store.h"

bool postgres_is_url(algal_str text);
/* A URL as it may be shown: with no password and no parameters, or with nothing at all if it can be read two ways. */
algal_str postgres_label(algal_arena *arena, algal_str url);

/*
 * Connects now, and again whenever it has to. The tables are made by the first write. The server takes the leases
 * from a holder that has been silent for `lease_ms`.
 */
[[nodiscard]] algal_status postgres_open(algal_store **out, algal_arena *arena, const char *url, int64_t lease_ms,
                                         algal_error *err);
