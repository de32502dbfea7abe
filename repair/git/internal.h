/*
 * What the files of this folder share. libgit2 stores objects and knows Git's rules; walking, hashing and writing a
 * working tree are done here, on every core, because its own versions of those are single-threaded and slower than Git.
 */
#pragma once

#include "kernel/base/buffer.h"
#include "kernel/os/durable.h"
#include "kernel/os/system.h"
#include "repair/git/changes.h"
#include "repair/git/libgit2.h"

#include <sys/stat.h>

/* ---- library.c ---- */

/* Costs some milliseconds the first time, so it is called by each way in and not when the program starts. */
[[nodiscard]] algal_status library_start(algal_error *err);

#define FAIL_GIT(err, ...) (library_set_error((err), __VA_ARGS__), ALGAL_IO_FAILED)
#define TRY_GIT(call, err, ...)                                                                                        \
    do {                                                                                                               \
        if ((call) < 0)                                                                                                \
            return FAIL_GIT((err), __VA_ARGS__);                                                                       \
    } while (false)

[[gnu::format(printf, 2, 3)]] void library_set_error(algal_error *err, const char *format, ...);

/* Declares a libgit2 handle that is freed at the end of the enclosing block: SCOPED_GIT(tree, root). */
#define SCOPED_GIT(type, name) [[gnu::cleanup(release_##type)]] git_##type *name = nullptr
#define SCOPED_GIT_BUFFER(name) [[gnu::cleanup(release_buffer)]] git_buf name = {}

// clang-format off
#define GIT_HANDLES(X)                                                                                                 \
    X(commit) X(config) X(filter_list) X(index) X(object) X(odb) X(odb_object) X(packbuilder) X(patch) X(reference)    \
    X(reference_iterator) X(remote) X(repository) X(tree)
// clang-format on
#define DEFINE_RELEASE(type)                                                                                           \
    static inline void release_##type(git_##type **handle)                                                             \
    {                                                                                                                  \
        libgit2.type##_free(*handle);                                                                                  \
    }
GIT_HANDLES(DEFINE_RELEASE)
#undef DEFINE_RELEASE

static inline void release_buffer(git_buf *storage)
{
    libgit2.buf_dispose(storage);
}

object_name name_of(const git_oid *id);
/* An empty name gives the zero id. */
git_oid id_of(object_name name);
git_oid id_of_blob(algal_str bytes);

/* ---- parallel.c ---- */

typedef algal_status parallel_task(void *context, size_t index, algal_error *err);

/* Runs the task for each index below `count`, until one fails. */
[[nodiscard]] algal_status parallel_each(size_t count, parallel_task *task, void *context, const algal_cancel *cancel,
                                         algal_error *err);

/* ---- listing.c ---- */

/* What lstat said of a file when its content was known, in the widths of Git's index. All zero vouches for nothing. */
typedef struct file_stamp {
    int64_t changed_ns;
    int64_t modified_ns;
    uint32_t inode;
    uint32_t size;
} file_stamp;

typedef struct listed {
    algal_str path; /* from the root, ending in NUL */
    git_oid id;
    file_mode mode;
    file_stamp stamp;
    bool sparse;  /* absent from disk without having been deleted */
    bool carried; /* copied from elsewhere, and in no tree */
    bool intact;  /* its stamp has just been seen to hold, and nothing has run since */
} listed;

/* Files in the byte order of their paths, which is also the order of Git's trees and index. */
typedef LIST(listed) listing;

file_stamp stamp_of(const struct stat *info);
bool stamp_vouches(file_stamp known, const struct stat *info);
/* The file system's clock. */
int64_t stamp_clock(void);
/* Clears a stamp from so near `now` that a later write could leave it the same. */
void stamp_settle(file_stamp *stamp, int64_t now);

bool listed_equal(const listed *a, const listed *b);
const listed *listing_find(const listing *files, algal_str path);
/* `folder` ends in a slash. */
bool listing_has_folder(const listing *files, algal_str folder);
void listing_sort(listing *files);
/* Adds the files of a tree, with `prefix` before each path. */
[[nodiscard]] algal_status listing_add_tree(listing *files, algal_arena *arena, git_repository *git,
                                            const git_oid *tree, algal_str prefix, algal_error *err);
[[nodiscard]] algal_status listing_write_tree(git_oid *out, git_odb *objects, const listing *files, algal_error *err);

/* Steps through two listings together. Either side is nullptr where it lacks the path. */
typedef struct listing_pair {
    const listing *left_files;
    const listing *right_files;
    size_t left_next;
    size_t right_next;
    const listed *left;
    const listed *right;
} listing_pair;

bool listing_pair_next(listing_pair *pair);

/* ---- vault.c ---- */

/* Where trees are read and written: objects of ours in front of a repository's, and Git's rules for one folder. */
typedef struct vault {
    git_repository *git;
    git_odb *objects;
    const char *root;     /* the working tree */
    pthread_mutex_t lock; /* for `git`, and for writing objects */
} vault;

/* Reads through to `source`. New objects go under `folder`, or with nullptr stay in memory. */
[[nodiscard]] algal_status vault_over(vault **out, algal_arena *arena, repo *source, const char *folder,
                                      algal_error *err);
/* Makes the bare repository `folder`, which will hold `tree` even after `from` has lost it. */
[[nodiscard]] algal_status vault_detach(const vault *from, const repo *source, const char *folder, const git_oid *tree,
                                        const git_oid *commit, algal_error *err);
/* Opens a detached vault, with `root` as its working tree. */
[[nodiscard]] algal_status vault_open(vault **out, algal_arena *arena, const char *folder, const char *root,
                                      algal_error *err);
/* Lets `objects` read another folder of objects. */
[[nodiscard]] algal_status vault_borrow(vault *store, const char *objects, algal_error *err);

[[nodiscard]] algal_status object_write(git_oid *out, git_odb *objects, git_object_t type, algal_str bytes,
                                        algal_error *err);
[[nodiscard]] algal_status object_read(git_odb_object **out, git_odb *objects, const listed *file, algal_error *err);
algal_str object_bytes(git_odb_object *object);

/* ---- repo.c and tracked.c ---- */

struct repo {
    algal_arena *arena;
    git_repository *git;
    const char *root;
    const char *git_directory;
    const char *common_directory;
    LIST(const char *) object_folders; /* its own, then those of the submodules met so far */
};

/* A boolean setting. */
bool repo_setting(git_repository *git, const char *name, bool fallback);

/* The files of a commit (none for the zero id), with those of each submodule that is there. */
[[nodiscard]] algal_status tracked_at(listing *out, algal_arena *arena, repo *source, vault *store,
                                      const git_oid *commit, algal_error *err);
/* The same from the index, with its stamps. */
[[nodiscard]] algal_status tracked_now(listing *out, algal_arena *arena, repo *source, vault *store, algal_error *err);

/* ---- convert.c ---- */

/* Which of Git's conversions could apply anywhere in a tree. Asking file by file is slow, and mostly needless. */
typedef struct conversions {
    bool on_checkout; /* CRLF or `ident` */
    bool filters;     /* `filter` or `working-tree-encoding`, which libgit2 does not run */
    bool any;
} conversions;

conversions conversions_of(vault *store, const listing *files);
bool convert_is_filtered(git_repository *git, const char *path);
/* Converts `*bytes` in either direction; the result may live in `storage`. */
[[nodiscard]] algal_status convert(algal_str *bytes, git_buf *storage, git_repository *git, const char *path,
                                   git_filter_mode_t direction, algal_error *err);

/* ---- disk.c ---- */

typedef enum visit_choice : uint8_t { VISIT_SKIP, VISIT_ENTER, VISIT_REMOVE } visit_choice;

/* `path` is from the root and ends in NUL; a folder's ends in a slash before that. It is valid during the call. */
typedef visit_choice disk_visitor(void *context, algal_str path, bool is_folder);

/* Visits in path order, and follows no link. */
[[nodiscard]] algal_status disk_walk(const char *root, disk_visitor *visit, void *context, algal_error *err);
[[nodiscard]] algal_status disk_remove(int folder, const char *name, algal_error *err);
[[nodiscard]] algal_status disk_open_folder(int *out, const char *path, algal_error *err);

/* MODE_ABSENT for what Git cannot hold, such as a folder or a socket. */
file_mode disk_mode(const struct stat *info);
[[nodiscard]] algal_status disk_read(algal_str *out, algal_arena *arena, int folder, const char *path, file_mode mode,
                                     algal_error *err);
/* The path must be free. */
[[nodiscard]] algal_status disk_create(int folder, const char *path, file_state state, algal_error *err);
/* Copies a file or link with its permissions and times. The path must be free. */
[[nodiscard]] algal_status disk_copy(int from, int to, const char *path, algal_error *err);

bool path_is_git(algal_str path);
/* Whether a path stays within a working tree and out of its .git. */
bool path_is_safe(algal_str path);

/* ---- scan.c ---- */

constexpr size_t FILE_MAX_BYTES = 256UL * 1024 * 1024;

typedef struct scan_options {
    const listing *known; /* these count even if ignored, and are not read while their stamps hold */
    bool raw;             /* keep bytes as they are, and of a very large file only a note */
    bool trust_modes;     /* the executable bit on disk means something */
    buffer *ignored;      /* gets each ignored file and folder that is met, and a NUL; may be nullptr */
} scan_options;

/* Lists the vault's working tree, and stores each content that is new. */
[[nodiscard]] algal_status scan(listing *out, algal_arena *arena, vault *store, const scan_options *options,
                                algal_error *err);
/* What a raw scan keeps of a file: its bytes, or the note. */
[[nodiscard]] algal_status scan_read_raw(algal_str *out, algal_arena *arena, int folder, const char *path,
                                         const struct stat *info, algal_error *err);
bool scan_is_note(algal_str bytes);

/* ---- changes.c ---- */

[[nodiscard]] algal_status changes_between(change_set *out, algal_arena *arena, git_odb *objects, const listing *before,
                                           const listing *after, algal_error *err);
