/* Looking after a whole store, on any back end: moving it, checking it, and removing what is no longer wanted. */
#pragma once

#include "kernel/store/store.h"

typedef struct copy_report {
    size_t copied;
    size_t present; /* in the target already */
} copy_report;

/*
 * Adds every entry of `from` to `to`, and then reads both again to compare them. It refuses, before writing anything,
 * a source that is in use or damaged and a target that has something else under one of the same names. A copy that was
 * interrupted can be made again.
 */
[[nodiscard]] algal_status upkeep_copy(copy_report *out, algal_store *from, algal_store *to, algal_error *err);

typedef struct check_report {
    size_t entries;
    size_t processes;
    str_list problems;
} check_report;

/* Reads every entry, every process's chain and every mailbox. It writes nothing, and may run beside workers. */
[[nodiscard]] algal_status upkeep_check(check_report *out, algal_arena *arena, algal_store *store, algal_error *err);

typedef struct gc_options {
    bool dry_run;
    /*
     * Without this, only blobs and what removed processes left can go. A receipt, manifest or value that somebody
     * stored for its own sake may be named in a file that the store has never seen.
     */
    bool everything;
    int64_t older_than_ms;
} gc_options;

typedef struct gc_report {
    size_t removed;
    size_t bytes;
    size_t deferred; /* nothing refers to them, but they are too new */
    size_t kept;
} gc_report;

/* Removes objects, blobs and journals that nothing refers to. It may run beside workers. */
[[nodiscard]] algal_status upkeep_gc(gc_report *out, algal_store *store, gc_options options, algal_error *err);

/* Notes that a person stored this object, so that it stays even if a process that used it is removed. */
void batch_keep(store_batch *batch, algal_digest digest);
