/* Sleeping until something changes, without polling: a folder gains an entry, or another thread rings a bell. */
#pragma once

#include "kernel/base/error.h"

/* Sleeps until `fd` is readable. Returns false on a cancel, or at the deadline. */
bool watch_sleep(int fd, int64_t deadline, const algal_cancel *cancel);

/* A descriptor that is readable from a ring until the next hush. It closes with the arena. */
[[nodiscard]] algal_status watch_open_bell(int *out, algal_arena *arena, algal_error *err);
void watch_ring(int bell);
void watch_hush(int bell);

typedef struct folder_watch {
    int fd;
    LIST(int) folders;
} folder_watch;

/* The folders must exist. The watch ends with the arena. */
[[nodiscard]] algal_status watch_open_folders(folder_watch *out, algal_arena *arena, str_list paths, algal_error *err);
/* A bit for each folder that may have gained an entry since the last call. */
[[nodiscard]] algal_status watch_take(unsigned *out, const folder_watch *watch, algal_error *err);
