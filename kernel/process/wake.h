/*
 * The index that lets a worker find work without looking at every process. A process that may have something to do
 * has a mark in `ext/due`. One that waits for mail is parked instead: it has a mark under each handle that it waits
 * on, and whoever sends to that mailbox makes it due.
 *
 * A mark is made before the change that it announces, so there may be too many but never too few. Only a power cut
 * loses one, and then the worker has stopped too, and rebuilds the index as it starts.
 */
#pragma once

#include "kernel/process/process.h"

#define DUE_SHELF "ext/due"
#define DUE_KEY(name) MARK_KEY(DUE_SHELF, (name))

/* A process's lease is that of its mark, so that claiming the one takes the other. */
algal_str wake_lease_name(algal_arena *arena, algal_str name);

/* The cause that a ready or suspended process would be ticked for now, or the absent view. Nothing is written. */
[[nodiscard]] algal_status wake_cause(algal_str *out, algal_arena *arena, algal_store *store,
                                      const process_state *state, algal_error *err);
/* The same for the holder of its lease; and with no cause, the process is parked. */
[[nodiscard]] algal_status wake_or_park(algal_str *out, algal_arena *arena, algal_store *store,
                                        const store_lease *lease, const process_state *state, algal_error *err);
void wake_unpark(store_batch *batch, const process_state *state);
/* For a sender, who holds the mailbox: makes every process that is parked on the handle due. */
[[nodiscard]] algal_status wake_waiters(store_batch *batch, algal_store *store, algal_str handle, algal_error *err);
/* Makes a process due, unless it has ended or is rightly parked. */
[[nodiscard]] algal_status wake_reindex(algal_store *store, algal_str name, algal_error *err);
