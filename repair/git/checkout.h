/*
 * A checkout of our own, with the objects that it needs, in one folder:
 *
 *     vault/   a bare repository that only ALGAL writes: the pinned objects and every captured tree
 *     work/    where checks and agents run, with a .git of its own that nothing here trusts
 *
 * Writing the files is most of the cost of a repair, so there is one working tree, which is scrubbed back to a known
 * state in place of being made again.
 */
#pragma once

#include "repair/git/changes.h"

typedef struct checkout checkout;

/* An exact state of the source. Submodules are folded into it as ordinary folders. */
typedef struct pinned {
    object_name commit; /* the revision, or HEAD; empty before a repository's first commit */
    object_name tree;
    bool uncommitted; /* the working tree differed from `commit` */
} pinned;

/* What checkout_pin would give, with nothing written. A null `revision` means the working tree as it is. */
[[nodiscard]] algal_status checkout_preview(pinned *out, repo *source, const char *revision, algal_error *err);
/* Replaces `folder` with one that holds the state, and does not depend on the source keeping it. */
[[nodiscard]] algal_status checkout_pin(pinned *out, repo *source, const char *revision, const char *folder,
                                        algal_error *err);

[[nodiscard]] algal_status checkout_open(checkout **out, algal_arena *arena, const char *folder, const pinned *pin,
                                         algal_error *err);
/* The working tree. */
const char *checkout_path(const checkout *work);

/* Whether the pinned tree has a file or a folder at `path`. */
bool checkout_pins(const checkout *work, algal_str path);

/* Adds the files under `origin` that match `glob` and are not pinned. They are in every reset, and in no capture. */
[[nodiscard]] algal_status checkout_carry(checkout *work, const char *origin, algal_str glob, algal_error *err);

/* Leaves the working tree equal to `tree` and the carried files, with nothing else in it and a new .git. */
[[nodiscard]] algal_status checkout_reset(checkout *work, object_name tree, const algal_cancel *cancel,
                                          algal_error *err);

/* Keeps the working tree as it is, less what Git ignores. `base` is the tree of the last reset. */
[[nodiscard]] algal_status checkout_scan(object_name *out, checkout *work, object_name base, algal_error *err);
/*
 * Keeps `base` plus what has changed in the working tree since it was `start`. What differs between those two, such as
 * the products of a build, is left out. Nothing may run in the tree between this and the next reset.
 */
[[nodiscard]] algal_status checkout_capture(object_name *out, checkout *work, object_name base, object_name start,
                                            algal_error *err);

/* Keeps `tree` with the paths, which are sorted, as they were pinned. */
[[nodiscard]] algal_status checkout_restore(object_name *out, checkout *work, object_name tree, str_list paths,
                                            algal_error *err);

/* From the pinned tree to `tree`. */
[[nodiscard]] algal_status checkout_changes(change_set *out, algal_arena *arena, checkout *work, object_name tree,
                                            algal_error *err);
/* Whether Git stores the file through a program, as LFS does, or in another encoding. No patch can express it. */
bool checkout_is_filtered(checkout *work, const char *path);

/* Removes a folder of ours and all in it, whatever its permissions. A missing one is no error. */
[[nodiscard]] algal_status checkout_remove(const char *folder, algal_error *err);
