/* Snapshots of a working tree as it is on disk, less what Git ignores. Nothing is written to its repository. */
#pragma once

#include "repair/git/changes.h"

/* It remembers what it last saw, so that a snapshot reads only the files that have changed since. */
typedef struct snapshotter snapshotter;

/* Contents that the repository lacks are kept under `folder`. */
[[nodiscard]] algal_status snapshotter_open(snapshotter **out, algal_arena *arena, repo *source, const char *folder,
                                            algal_error *err);
[[nodiscard]] algal_status snapshot_take(object_name *out, snapshotter *camera, algal_error *err);
/* `before_ms` is the time of the first, by os_wall_ms. The working tree is still as the second saw it. */
[[nodiscard]] algal_status snapshot_changes(change_set *out, algal_arena *arena, snapshotter *camera,
                                            object_name before, int64_t before_ms, object_name after, algal_error *err);
