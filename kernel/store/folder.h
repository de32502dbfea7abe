/* What the reading and writing halves of the file back end share. Nothing else includes this. */
#pragma once

#include "kernel/os/durable.h"
#include "kernel/store/backend.h"

#include <stdatomic.h>

/* Each line of a log is this many hex digits of the entry's SHA-256, a space and the entry. */
constexpr size_t LOG_CHECKSUM_LEN = 16;

#define FOLDER_LOCKS ".locks"

typedef struct folder_store {
    algal_store store; /* its location is the folder's path */
    /* Fingerprints of paths whose names this process has seen made durable. Forgetting one costs a sync. */
    _Atomic uint64_t durable[512];
} folder_store;

const char *folder_file_name(algal_arena *arena, store_key key);
/* Names the key's file as the place of an error, and gives the error's code. */
algal_status folder_blame(const algal_store *store, store_key key, algal_error *err);

/* Opens a shelf's folder, through no symbolic link. A missing one is made if `create`, and otherwise gives -1. */
[[nodiscard]] algal_status folder_open_shelf(int *out, algal_store *store, algal_str shelf, bool create,
                                             algal_error *err);
/* Opens the key's regular file. With O_CREAT its shelf is made too; without, a missing file gives -1. */
[[nodiscard]] algal_status folder_open_file(int *out, algal_store *store, store_key key, int flags, algal_error *err);
/* Where it is noted that the name of `path`, within the store, is durable, and the value that says so. */
_Atomic uint64_t *folder_durable_note(uint64_t *out, algal_store *store, algal_str path);

[[nodiscard]] algal_status folder_commit(algal_store *store, const store_batch *batch, algal_error *err);

extern const store_upkeep folder_upkeep;
