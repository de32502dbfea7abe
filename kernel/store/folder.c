/* The file back end: a shelf is a folder and an entry is a file. Writing is in folder_commit.c. */
#include "kernel/store/folder.h"

#include "kernel/os/watch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr int FOLDER_FLAGS = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;

static const algal_str suffixes[] = {
    [STORE_RECORD] = STR_INIT(".json"), [STORE_BLOB] = STR_INIT(".blob"), [STORE_LOG] = STR_INIT(".log"),
    [STORE_MARK] = STR_INIT(".mark"),   [STORE_SHELF] = STR_INIT(""),
};

const char *folder_file_name(algal_arena *arena, store_key key)
{
    return STR_JOIN(arena, key.name, suffixes[key.kind]).ptr;
}

algal_status folder_blame(const algal_store *store, store_key key, algal_error *err)
{
    error_at(err, "%s/%.*s/%.*s%s", store->location, STR_ARG(key.shelf), STR_ARG(key.name), suffixes[key.kind].ptr);
    return err->code;
}

_Atomic uint64_t *folder_durable_note(uint64_t *out, algal_store *store, algal_str path)
{
    folder_store *folder = (folder_store *)store;
    memcpy(out, digest_of(path).bytes, sizeof *out);
    return &folder->durable[*out % COUNT_OF(folder->durable)];
}

/* The message may reach a receipt, so the path goes in the place. */
static algal_status fail_to_open(const algal_store *store, algal_str shelf, algal_error *err)
{
    bool wrong_kind = errno == ELOOP || errno == ENOTDIR;
    error_set_errno(err, "cannot open the store");
    error_at(err, "%s%s%.*s", store->location, shelf.len ? "/" : "", STR_ARG(shelf));
    if (wrong_kind)
        error_hint(err, "a store is made of real folders, and follows no symbolic link");
    return ALGAL_IO_FAILED;
}

static algal_status ignore_in_git(algal_store *store, algal_error *err)
{
    SCOPED_ARENA(scratch);
    str_list names;
    TRY(folder_list(&names, &scratch, store->location, err));
    const char *path = path_join(&scratch, store->location, ".gitignore");
    if (names.count || file_exists(path) || file_exists(path_join(&scratch, store->location, ".git")))
        return ALGAL_OK;
    return durable_replace(path, STR("*\n"), err);
}

/* Makes the last folder of `shelf`, within `parent`. Its name is synced when something in it has to be. */
static algal_status make_shelf(algal_store *store, int parent, algal_str shelf, const char *name, algal_error *err)
{
    if (!str_contains(shelf, STR("/")))
        TRY(ignore_in_git(store, err));
    uint64_t unused;
    *folder_durable_note(&unused, store, shelf) = 0;
    return mkdirat(parent, name, 0700) == 0 || errno == EEXIST ? ALGAL_OK : fail_to_open(store, shelf, err);
}

algal_status folder_open_shelf(int *out, algal_store *store, algal_str shelf, bool create, algal_error *err)
{
    *out = -1;
    SCOPED_FD folder = open(store->location, FOLDER_FLAGS);
    if (folder < 0 && errno == ENOENT && create) {
        TRY(durable_make_folder(store->location, err));
        folder = open(store->location, FOLDER_FLAGS);
    }
    SCOPED_ARENA(scratch);
    algal_str reached = {};
    for (algal_str part, rest = shelf; folder >= 0 && rest.len && str_split(&part, &rest, STR("/"));) {
        reached = str_take(shelf, (size_t)(part.ptr - shelf.ptr) + part.len);
        const char *name = str_cstr(&scratch, part);
        SCOPED_FD parent = folder;
        folder = openat(parent, name, FOLDER_FLAGS);
        if (folder < 0 && errno == ENOENT && create) {
            TRY(make_shelf(store, parent, reached, name, err));
            folder = openat(parent, name, FOLDER_FLAGS);
        }
    }
    if (folder < 0)
        return errno == ENOENT && !create ? ALGAL_OK : fail_to_open(store, reached, err);
    *out = fd_take(&folder);
    return ALGAL_OK;
}

algal_status folder_open_file(int *out, algal_store *store, store_key key, int flags, algal_error *err)
{
    *out = -1;
    SCOPED_FD shelf = -1;
    TRY(folder_open_shelf(&shelf, store, key.shelf, flags & O_CREAT, err));
    if (shelf < 0)
        return ALGAL_OK;

    SCOPED_ARENA(scratch);
    /* Without O_NONBLOCK, opening a pipe that was put here would never return. */
    SCOPED_FD fd = openat(shelf, folder_file_name(&scratch, key), flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    struct stat info;
    if (fd < 0 && errno == ENOENT && !(flags & O_CREAT))
        return ALGAL_OK;
    if (fd < 0 && errno != ELOOP) {
        error_set_errno(err, "cannot open");
        return folder_blame(store, key, err);
    }
    if (fd < 0 || fstat(fd, &info) != 0 || !S_ISREG(info.st_mode)) {
        algal_error_set(err, ALGAL_IO_FAILED, "store entry is not a regular file");
        return folder_blame(store, key, err);
    }
    *out = fd_take(&fd);
    return ALGAL_OK;
}

static algal_status read_from(algal_str *out, algal_store *store, algal_arena *arena, store_key key, uint64_t offset,
                              algal_error *err)
{
    *out = (algal_str){};
    SCOPED_FD fd = -1;
    TRY(folder_open_file(&fd, store, key, O_RDONLY, err));
    if (fd < 0 || (offset && lseek(fd, (off_t)offset, SEEK_SET) < 0))
        return ALGAL_OK;
    size_t limit = key.kind == STORE_RECORD ? JSON_MAX_BYTES : PTRDIFF_MAX;
    return fd_read_all(out, arena, fd, limit, err) == ALGAL_OK ? ALGAL_OK : folder_blame(store, key, err);
}

static algal_status folder_read(algal_str *out, algal_store *store, algal_arena *arena, store_key key, algal_error *err)
{
    return read_from(out, store, arena, key, 0, err);
}

static algal_status folder_read_log(str_list *out, algal_store *store, algal_arena *arena, store_key key,
                                    uint64_t *position, algal_error *err)
{
    algal_str rest;
    TRY(read_from(&rest, store, arena, key, *position, err));
    /* Whatever follows the last newline is an entry that was being written. */
    for (algal_str line; str_split(&line, &rest, STR("\n")) && rest.ptr; *position += line.len + 1) {
        algal_str entry = str_drop(line, LOG_CHECKSUM_LEN + 1);
        if (!entry.len || memcmp(line.ptr, DIGEST_HEX(digest_of(entry)), LOG_CHECKSUM_LEN) != 0) {
            algal_error_set(err, ALGAL_PARSE_FAILED, "the log is damaged at byte %zu", (size_t)*position);
            error_hint(err, "restore it from a copy");
            return folder_blame(store, key, err);
        }
        PUSH(arena, out, entry);
    }
    return ALGAL_OK;
}

static algal_status folder_list_shelf(store_keys *out, algal_store *store, algal_arena *arena, algal_str shelf,
                                      algal_error *err)
{
    SCOPED_FD fd = -1;
    TRY(folder_open_shelf(&fd, store, shelf, false, err));
    if (fd < 0)
        return ALGAL_OK;
    DIR *folder = fdopendir(fd);
    if (!folder)
        return fail_to_open(store, shelf, err);
    fd_take(&fd);

    const struct dirent *found;
    while (errno = 0, found = readdir(folder)) {
        store_key key = {STORE_RECORD, shelf, str_copy(arena, str_of(found->d_name))};
        while (!str_strip_suffix(&key.name, suffixes[key.kind]))
            key.kind++;
        if (found->d_name[0] != '.' && (key.kind != STORE_SHELF || found->d_type != DT_REG))
            PUSH(arena, out, key);
    }
    algal_status status = errno ? fail_to_open(store, shelf, err) : ALGAL_OK;
    closedir(folder);
    return status;
}

typedef struct folder_lease {
    store_lease lease;
    int fd;
} folder_lease;

static void release_lease(void *released)
{
    folder_lease *lease = released;
    lock_release(lease->fd);
    fd_close(&lease->fd);
}

/* A lock is lost only with its holder, so a commit has no lease to check. */
static algal_status folder_take_lease(store_lease **out, algal_store *store, algal_arena *arena, algal_str name,
                                      algal_error *err)
{
    *out = nullptr;
    SCOPED_FD shelf = -1;
    TRY(folder_open_shelf(&shelf, store, STR("ext"), true, err));
    SCOPED_FD fd = openat(shelf, FOLDER_LOCKS, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail_to_open(store, STR("ext/" FOLDER_LOCKS), err);
    bool taken;
    TRY_AT(lock_try(&taken, fd, name, err), err, "%s", store->location);
    if (taken) {
        folder_lease *lease = NEW(arena, folder_lease);
        *lease = (folder_lease){{store}, fd_take(&fd)};
        arena_defer(arena, release_lease, lease);
        *out = &lease->lease;
    }
    return ALGAL_OK;
}

typedef struct shelf_watch {
    store_watch watch;
    folder_watch folders;
} shelf_watch;

static algal_status take_changes(unsigned *out, store_watch *watch, algal_error *err)
{
    return watch_take(out, &((shelf_watch *)watch)->folders, err);
}

static algal_status folder_open_watch(store_watch **out, algal_store *store, algal_arena *arena,
                                      const algal_str *shelves, size_t count, algal_error *err)
{
    str_list paths = {};
    for (size_t i = 0; i < count; i++) {
        SCOPED_FD made = -1;
        TRY(folder_open_shelf(&made, store, shelves[i], true, err));
        PUSH(arena, &paths, STR_JOIN(arena, str_of(store->location), STR("/"), shelves[i]));
    }
    shelf_watch *watch = NEW(arena, shelf_watch);
    TRY(watch_open_folders(&watch->folders, arena, paths, err));
    watch->watch = (store_watch){watch->folders.fd, take_changes};
    *out = &watch->watch;
    return ALGAL_OK;
}

algal_status algal_store_open_folder(algal_store **out, algal_arena *arena, const char *path, algal_error *err)
{
    static const store_backend backend = {
        .read = folder_read,
        .read_log = folder_read_log,
        .list = folder_list_shelf,
        .commit = folder_commit,
        .lease = folder_take_lease,
        .claim = store_claim_by_listing,
        .watch = folder_open_watch,
        .upkeep = &folder_upkeep,
    };
    /* With a final slash, the system would follow a link. */
    algal_str location = str_of(path);
    while (location.len > 1 && str_ends_with(location, STR("/")))
        location.len--;
    if (!location.len)
        return FAIL(err, ALGAL_PARSE_FAILED, "the path of the store is empty");

    folder_store *folder = NEW(arena, folder_store);
    folder->store = (algal_store){&backend, str_cstr(arena, location)};
    SCOPED_FD root = -1;
    TRY(folder_open_shelf(&root, &folder->store, STR(""), false, err));
    *out = &folder->store;
    return ALGAL_OK;
}
