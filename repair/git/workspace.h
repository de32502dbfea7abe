/* A checkout that the person supplies for a coding job. It is only read: the job's adapter does the writing. */
#pragma once

#include "repair/git/changes.h"

typedef struct workspace_state {
    object_name head;
    object_name tree;
} workspace_state;

/* Refuses a staged change, and what could hide one: an unmerged, skip-worktree or assume-unchanged entry, a submodule.
 */
[[nodiscard]] algal_status workspace_read(workspace_state *out, repo *source, algal_error *err);

/* From `commit` to the files on disk, whatever has been staged or committed since. */
[[nodiscard]] algal_status workspace_changes(change_set *out, algal_arena *arena, repo *source, object_name commit,
                                             algal_error *err);
/* The files of `commit`, by path. */
[[nodiscard]] algal_status workspace_paths(str_list *out, algal_arena *arena, repo *source, object_name commit,
                                           algal_error *err);
