/* What goes into an index: a store's objects, and the text files of a folder. */
#pragma once

#include "kernel/memory/index.h"

/* Whoever changes a store's indexes holds this. */
#define INDEX_LEASE STR("semantic-index")

[[nodiscard]] algal_status index_store(index_update *update, algal_store *store, algal_error *err);
/* Discards each index under `root` that has the text of an object which the store no longer has, and counts them. */
[[nodiscard]] algal_status index_discard_outdated(size_t *out, algal_store *store, const char *root, algal_error *err);

typedef struct document_walk {
    algal_arena *arena;
    index_update *update;
    const char *store_folder; /* left out, if it is within the folder */
    str_list ignore_files;    /* Git's, other than .gitignore files */
    str_list skipped;         /* filled in: the files that are too large, unreadable or not UTF-8 */
} document_walk;

/* Leaves out what Git ignores, hidden files and folders, private keys, links and binary files. */
[[nodiscard]] algal_status index_documents(document_walk *walk, const char *folder, algal_error *err);
