/*
 * Keeps a session's tools inside its folders. A path is judged by where it leads once every symbolic link is resolved,
 * and is then opened in a way that follows no link, so one that is planted in between leads nowhere.
 */
#pragma once

#include "acp/agent/extension.h"
#include "kernel/os/file.h"

typedef struct confined_path {
    const char *real;   /* absolute, with no link in it; it need not exist */
    const char *editor; /* the same file under its folder's name as the editor gave it, which may pass through links */
    const char *label;  /* for people and models: relative to the working folder when it is inside that */
    const char *inner;  /* the end of `real`, after the session's folder that holds it */
} confined_path;

/* `given` is absolute, or relative to the first of `folders`. */
[[nodiscard]] algal_status path_confine(confined_path *out, algal_arena *arena, str_list folders, algal_str given,
                                        algal_error *err);

/* The session's `own_folders`, with no link in them. */
str_list path_own_folders(algal_arena *arena, const agent_session *session);

/* As path_confine, within a session's folders and outside ALGAL's own. */
[[nodiscard]] algal_status path_in_session(confined_path *out, algal_arena *arena, const agent_session *session,
                                           algal_str given, algal_error *err);

/* Hooks and settings, which other programs run, live in dotfiles and dot-folders. No blanket permission covers those.
 */
bool path_is_dotfile(const confined_path *path);

/* Reads a regular file. A missing one is STORE_MISS. */
[[nodiscard]] algal_status path_read(algal_str *out, algal_arena *arena, const confined_path *path, size_t limit,
                                     algal_error *err);
/* Gives a descriptor for the `*at` calls. */
[[nodiscard]] algal_status path_open_folder(int *out, algal_arena *arena, const confined_path *path, algal_error *err);
/* Makes the folders above the file. */
[[nodiscard]] algal_status path_make_parents(algal_arena *arena, const confined_path *path, algal_error *err);
/* Replaces or creates the file in one step, keeping its permissions. */
[[nodiscard]] algal_status path_write(algal_arena *arena, const confined_path *path, algal_str bytes, algal_error *err);
