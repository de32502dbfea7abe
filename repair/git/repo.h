/*
 * A person's Git repository, which ALGAL only ever reads. This folder is the only one that knows libgit2, and none of
 * its headers but internal.h shows that.
 */
#pragma once

#include "kernel/base/error.h"

/* It closes with its arena, and belongs to one thread at a time. */
typedef struct repo repo;

/* A commit's or tree's id: 40 hex digits, or empty for none. */
typedef struct object_name {
    char hex[41];
} object_name;

[[nodiscard]] bool object_name_parse(object_name *out, algal_str text);

/* The repository whose working tree holds `path`, or nullptr outside any. One that we cannot read is refused by name.
 */
[[nodiscard]] algal_status repo_find(repo **out, algal_arena *arena, const char *path, algal_error *err);
/* The same, but there must be one. */
[[nodiscard]] algal_status repo_open(repo **out, algal_arena *arena, const char *path, algal_error *err);

/* The top of the working tree, and its Git directory: absolute, with no symbolic link and no final slash. */
const char *repo_root(const repo *source);
const char *repo_git_directory(const repo *source);

/* The user's file of ignore rules and then the clone's `info/exclude`, if they exist, with no symbolic link. */
str_list repo_ignore_files(algal_arena *arena, const repo *source);

/* The commit that `revision` names. With nullptr it is HEAD, which is empty before the first commit. */
[[nodiscard]] algal_status repo_resolve(object_name *out, repo *source, const char *revision, algal_error *err);

/* Makes a folder that Git ignores, since a folder of ours may lie within a working tree and must not be read with it.
 */
[[nodiscard]] algal_status folder_make_ignored(const char *path, algal_error *err);
