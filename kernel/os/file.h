/* Files and folders that people name, read within a stated size. Writes that must survive a crash are in durable.h. */
#pragma once

#include "kernel/base/error.h"

/* Declares a descriptor that is closed at the end of the enclosing block, unless it is negative. */
#define SCOPED_FD [[gnu::cleanup(fd_close)]] int

void fd_close(int *fd);

/* Reads to the end. More than `limit` bytes is BUDGET_EXHAUSTED. The result ends in NUL. */
[[nodiscard]] algal_status fd_read_all(algal_str *out, algal_arena *arena, int fd, size_t limit, algal_error *err);
[[nodiscard]] algal_status fd_write_all(int fd, algal_str bytes, algal_error *err);

/* Reads a file or pipe; `-` is standard input. */
[[nodiscard]] algal_status file_read(algal_str *out, algal_arena *arena, const char *path, size_t limit,
                                     algal_error *err);
/* Reads a file that a person wrote: it must be UTF-8, and a byte order mark is dropped. */
[[nodiscard]] algal_status file_read_text(algal_str *out, algal_arena *arena, const char *path, size_t limit,
                                          algal_error *err);
/* Writes a file for a person to keep or share, with the usual permissions. It appears whole, and folders are made. */
[[nodiscard]] algal_status file_save(const char *path, algal_str bytes, algal_error *err);
/* How messages name a path: `-` is "standard input". */
const char *file_label(const char *path);
bool file_exists(const char *path);
bool file_is_folder(const char *path);

/* The names in a folder that do not start with a dot, sorted. A missing folder has none. */
[[nodiscard]] algal_status folder_list(str_list *out, algal_arena *arena, const char *path, algal_error *err);

/* `name` within `folder`; an absolute `name` stands alone. */
const char *path_join(algal_arena *arena, const char *folder, const char *name);
/* The folder that holds `path`. */
const char *path_parent(algal_arena *arena, const char *path);
/* The absolute path of something that exists, with every symbolic link resolved. */
[[nodiscard]] algal_status path_resolve(const char **out, algal_arena *arena, const char *path, algal_error *err);
