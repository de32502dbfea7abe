/* Reading parts of a large file without copying the rest. */
#pragma once

#include "kernel/os/file.h"

/* Maps a file that nobody changes in place, until the arena is freed. A missing one gives the absent view. */
[[nodiscard]] algal_status file_map(algal_str *out, algal_arena *arena, const char *path, algal_error *err);
