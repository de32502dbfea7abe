/* An entry of any kind, as upkeep sees it: some bytes, or several in a log, and perhaps a digest to match. */
#pragma once

#include "kernel/store/backend.h"

/* Whether the entry is an object or a blob, and so is filed under the digest of its content. */
bool entry_digest(algal_digest *out, store_key key);

/* The lines of a log, or the bytes of anything else as one piece. A missing entry has no piece. */
[[nodiscard]] algal_status entry_read(str_list *out, algal_arena *arena, algal_store *store, store_key key,
                                      algal_error *err);
/* Fails on a piece that should be JSON and is not, or that does not match its digest. */
[[nodiscard]] algal_status entry_check(const algal_store *store, store_key key, str_list pieces, algal_error *err);
/* Names the entry as the place of an error, and gives the error's code. */
algal_status entry_blame(const algal_store *store, store_key key, algal_error *err);

/* Both refuse a store that is only in memory. */
[[nodiscard]] algal_status entry_survey(store_entries *out, algal_arena *arena, algal_store *store, algal_error *err);
[[nodiscard]] algal_status entry_activity(store_activity *out, algal_store *store, algal_error *err);

/* Fails on the first process whose chain has a record or receipt missing or damaged. */
[[nodiscard]] algal_status entry_check_chains(algal_store *store, algal_error *err);
