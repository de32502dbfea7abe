/*
 * Writes that survive a crash, and locks that do not. A file is written under a temporary name, synced, given its
 * real name, and then its folder is synced; the steps are apart so that many files can share the waiting.
 */
#pragma once

#include "kernel/os/file.h"

/* Replaces a file all at once, readable by its owner alone. Missing folders are made. */
[[nodiscard]] algal_status durable_replace(const char *path, algal_str bytes, algal_error *err);
/* Makes a folder and those above it, for their owner alone. */
[[nodiscard]] algal_status durable_make_folder(const char *path, algal_error *err);

/* Writes a new file in `folder` and gives its name, which begins with a dot. Unless it is `one_of_many`, which
 * durable_settle_all will write together, it starts on its way to the disk. */
[[nodiscard]] algal_status durable_stage(const char **out, algal_arena *arena, int folder, algal_str bytes,
                                         bool one_of_many, algal_error *err);
/* Waits until a staged file is on the disk. */
[[nodiscard]] algal_status durable_settle(int folder, const char *staged, algal_error *err);
/* Waits until all of the folder's file system is on the disk, which for hundreds of files is far quicker. */
[[nodiscard]] algal_status durable_settle_all(int folder, algal_error *err);
/* Gives a settled file its name. Without `replace`, a file that has the name already stays. */
[[nodiscard]] algal_status durable_publish(int folder, const char *staged, const char *name, bool replace,
                                           algal_error *err);
[[nodiscard]] algal_status durable_sync_folder(int folder, algal_error *err);

/* Adds whole lines to a file open for reading and appending, after cutting off a last line that was left unfinished.
 * `*out` says whether they are its first. */
[[nodiscard]] algal_status durable_append(bool *out, int fd, algal_str lines, bool sync, algal_error *err);

/* ---- Ages, in milliseconds since the Unix epoch ---- */

/* The time by the clock that stamps files, which runs a little behind the wall clock. */
int64_t durable_now_ms(void);
[[nodiscard]] bool durable_written_ms(int64_t *out, int folder, const char *name);
/* Makes a file count as written now. Gives false if that is too late for it, and it must be written again. */
[[nodiscard]] bool durable_renew(int folder, const char *name);
/* Removes a file that was last written, or renewed, before `before_ms`. `*out` says whether it did. */
[[nodiscard]] algal_status durable_expire(bool *out, int folder, const char *name, int64_t before_ms, algal_error *err);
/* The same for each staged file in the folder. */
[[nodiscard]] algal_status durable_expire_staged(int folder, int64_t before_ms, algal_error *err);

/* ---- Locks ---- */

/* Locks `name` within the lock file `fd`, unless another descriptor has. The system frees it when the holder dies. */
[[nodiscard]] algal_status lock_try(bool *out, int fd, algal_str name, algal_error *err);
/* When the oldest lock that anyone holds in the file was taken. `*out` stays as it is if there is none. */
[[nodiscard]] algal_status lock_oldest(int64_t *out, int fd, algal_error *err);
/* Frees the descriptor's locks, even if a child that has been forked still shares it. */
void lock_release(int fd);

/* Takes a descriptor out of a SCOPED_FD, which then leaves it open. */
int fd_take(int *fd);
/* Closes the descriptor when the arena is freed. */
void fd_close_with(algal_arena *arena, int fd);
