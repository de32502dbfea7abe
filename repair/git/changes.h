/*
 * What changed between two states of a tree, with both contents of every file. A change set needs no repository, so
 * it can be shown, applied and reversed whatever has since happened to the history that it came from.
 */
#pragma once

#include "repair/git/repo.h"

constexpr size_t CHANGES_MAX_BYTES = 512UL * 1024 * 1024;

/* Git's own numbers. */
typedef enum file_mode : uint32_t {
    MODE_ABSENT = 0,
    MODE_FILE = 0100644,
    MODE_EXECUTABLE = 0100755,
    MODE_LINK = 0120000,
    MODE_SUBMODULE = 0160000,
} file_mode;

typedef struct file_state {
    file_mode mode;
    algal_str bytes; /* of a link, its target */
} file_state;

typedef struct change {
    algal_str path; /* from the root; any bytes, then a NUL */
    file_state before;
    file_state after;
} change;

typedef struct change_set {
    LIST(change) files; /* by path */
    bool raw;           /* contents are as they were on disk, and not as Git stores them after converting line ends */
} change_set;

/* "added", "deleted" or "modified". */
const char *change_verb(const change *file);
/* Whether the state can be shown as text: absent, or a file in UTF-8 with no NUL. */
bool file_state_is_text(file_state state);
bool file_state_equal(file_state a, file_state b);

change_set changes_reversed(algal_arena *arena, const change_set *changes);

/* The stored form. A decoded set points into `bytes`. */
algal_str changes_encode(algal_arena *arena, const change_set *changes);
[[nodiscard]] algal_status changes_decode(change_set *out, algal_arena *arena, algal_str bytes, algal_error *err);

typedef enum patch_encoding : uint8_t {
    PATCH_BYTES, /* text in any encoding appears as it is */
    PATCH_UTF8,  /* text that is not UTF-8 appears as binary, so that the patch can be a JSON string */
} patch_encoding;

/* One patch that `git apply` accepts. */
[[nodiscard]] algal_status changes_patch(algal_str *out, algal_arena *arena, const change_set *changes,
                                         patch_encoding encoding, algal_error *err);

/*
 * Makes the changes in the working tree, merging them with edits made since; the index is left alone. On a conflict
 * nothing changes, and the error names the files. What is already in place is skipped, so this is safe to do twice.
 */
[[nodiscard]] algal_status changes_apply(repo *target, const change_set *changes, algal_error *err);
