/* The file of --tools: signatures, each bound to a shell command or to a table of scripted results. */
#pragma once

#include "kernel/base/error.h"

/* A tool with no `exec` can be replayed but not called. */
[[nodiscard]] algal_status tools_file_read(const algal_tool **out, size_t *count, algal_arena *arena, const char *path,
                                           algal_error *err);
