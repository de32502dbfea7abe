/* The file of --transports: named folders and web addresses that hold bundles as `HEX.bundle.json`. */
#pragma once

#include "kernel/base/error.h"

[[nodiscard]] algal_status transports_file_read(const algal_transport **out, size_t *count, algal_arena *arena,
                                                const char *path, algal_error *err);
/* The same from a parsed file, whose relative folders start from `folder`. */
[[nodiscard]] algal_status transports_read(const algal_transport **out, size_t *count, algal_arena *arena,
                                           const algal_json *document, const char *folder, algal_error *err);
