/*
 * Committing a batch to files. Every new file is first written and synced under a temporary name, all together. The
 * names then go in, and at each barrier the folders that changed are synced, each once.
 */
#include "kernel/base/table.h"
#include "kernel/store/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* From this many changes on, one sync of the file system beats one for each file. */
constexpr size_t BULK_CHANGES = 256;

typedef struct staged_file {
    const char *name; /* nullptr when there is none, or it has been published */
    bool replaces;
} staged_file;

typedef struct commit {
    algal_store *store;
    const store_batch *batch;
    algal_arena *arena;
    staged_file *staged; /* one for each change */
    str_list unsynced;   /* shelves; the empty one is the store's own folder */
    str_list promised;   /* paths whose names are durable once those are synced */
    table seen;
} commit;

static bool is_bulk(const commit *work)
{
    return work->batch->changes.count >= BULK_CHANGES;
}

static bool is_first_sight(commit *work, algal_str tag, algal_str path)
{
    void **seen = table_slot(&work->seen, work->arena, STR_JOIN(work->arena, tag, path));
    bool first = !*seen;
    *seen = work;
    return first;
}

static algal_str path_of(commit *work, store_key key)
{
    return STR_JOIN(work->arena, key.shelf, STR("/"), str_of(folder_file_name(work->arena, key)));
}

static void need_sync(commit *work, algal_str shelf)
{
    if (is_first_sight(work, STR("sync "), shelf))
        PUSH(work->arena, &work->unsynced, shelf);
}

/* Finding a folder or log in place proves nothing: whoever made it may have been killed before syncing its name. */
static void need_name(commit *work, algal_str path)
{
    while (path.len && is_first_sight(work, STR("name "), path)) {
        const char *slash = memrchr(path.ptr, '/', path.len);
        algal_str parent = str_take(path, slash ? (size_t)(slash - path.ptr) : 0);
        uint64_t fingerprint;
        const _Atomic uint64_t *note = folder_durable_note(&fingerprint, work->store, path);
        if (*note != fingerprint) {
            need_sync(work, parent);
            PUSH(work->arena, &work->promised, path);
        }
        path = parent;
    }
}

static algal_status sync_folders(commit *work, algal_error *err)
{
    EACH (shelf, work->unsynced) {
        SCOPED_FD folder = -1;
        TRY(folder_open_shelf(&folder, work->store, *shelf, false, err));
        if (folder >= 0)
            TRY_AT(durable_sync_folder(folder, err), err, "%s/%.*s", work->store->location, STR_ARG(*shelf));
    }
    EACH (path, work->promised) {
        uint64_t fingerprint;
        _Atomic uint64_t *note = folder_durable_note(&fingerprint, work->store, *path);
        *note = fingerprint;
    }
    work->unsynced.count = work->promised.count = 0;
    work->seen = (table){};
    return ALGAL_OK;
}

static algal_status stage(commit *work, const store_change *change, staged_file *file, algal_error *err)
{
    bool has_content = change->key.kind == STORE_RECORD || change->key.kind == STORE_BLOB;
    if (!has_content || change->action == STORE_BARRIER || change->action == STORE_DELETE)
        return ALGAL_OK;
    if (change->action == STORE_ADD && !is_first_sight(work, STR("add "), path_of(work, change->key)))
        return ALGAL_OK;

    SCOPED_FD shelf = -1;
    TRY(folder_open_shelf(&shelf, work->store, change->key.shelf, true, err));
    /* Asked for now, the folders above all of the batch's files are synced once and not at each barrier. */
    need_name(work, change->key.shelf);
    file->replaces = change->action == STORE_REPLACE;
    if (!file->replaces) {
        SCOPED_ARENA(scratch);
        algal_str held;
        TRY(store_read_bytes(&held, &scratch, work->store, change->key, err));
        if (held.ptr && change->action == STORE_CREATE)
            return ALGAL_OK;
        if (held.ptr && str_equal(held, change->bytes) && durable_renew(shelf, folder_file_name(&scratch, change->key)))
            return ALGAL_OK;
        file->replaces = held.ptr != nullptr;
    }
    if (durable_stage(&file->name, work->arena, shelf, change->bytes, is_bulk(work), err) != ALGAL_OK)
        return folder_blame(work->store, change->key, err);
    return ALGAL_OK;
}

static algal_status settle(commit *work, store_key key, const staged_file *file, algal_error *err)
{
    if (is_bulk(work) && !is_first_sight(work, STR("settle "), key.shelf))
        return ALGAL_OK;
    SCOPED_FD shelf = -1;
    TRY(folder_open_shelf(&shelf, work->store, key.shelf, true, err));
    algal_status status = is_bulk(work) ? durable_settle_all(shelf, err) : durable_settle(shelf, file->name, err);
    return status == ALGAL_OK ? ALGAL_OK : folder_blame(work->store, key, err);
}

/* Takes the run of appends to one log that starts at `*index`, and leaves `*index` at its last. */
static algal_status append(commit *work, size_t *index, algal_error *err)
{
    const store_change *changes = work->batch->changes.items;
    store_key key = changes[*index].key;
    buffer lines = {.arena = work->arena};
    for (size_t i = *index; i < work->batch->changes.count; *index = i++) {
        if (changes[i].action != STORE_APPEND || !str_equal(changes[i].key.name, key.name) ||
            !str_equal(changes[i].key.shelf, key.shelf))
            break;
        buffer_add(&lines, (algal_str){DIGEST_HEX(digest_of(changes[i].bytes)), LOG_CHECKSUM_LEN});
        buffer_add_char(&lines, ' ');
        buffer_add(&lines, changes[i].bytes);
        buffer_add_char(&lines, '\n');
    }

    SCOPED_FD fd = -1;
    bool is_new;
    TRY(folder_open_file(&fd, work->store, key, O_RDWR | O_APPEND | O_CREAT, err));
    if (durable_append(&is_new, fd, buffer_str(&lines), !work->batch->lazy, err) != ALGAL_OK)
        return folder_blame(work->store, key, err);
    uint64_t unused;
    if (is_new)
        *folder_durable_note(&unused, work->store, path_of(work, key)) = 0;
    if (!work->batch->lazy)
        need_name(work, path_of(work, key));
    return ALGAL_OK;
}

static algal_status change_name(int shelf, const char *name, const store_change *change, staged_file *file,
                                algal_error *err)
{
    store_kind kind = change->key.kind;
    if (change->action == STORE_DELETE) {
        bool gone = unlinkat(shelf, name, kind == STORE_SHELF ? AT_REMOVEDIR : 0) == 0 || errno == ENOENT;
        return gone || errno == ENOTEMPTY ? ALGAL_OK : FAIL_ERRNO(err, "cannot remove");
    }
    if (kind == STORE_SHELF)
        return mkdirat(shelf, name, 0700) == 0 || errno == EEXIST ? ALGAL_OK : FAIL_ERRNO(err, "cannot create");
    if (kind == STORE_MARK) {
        SCOPED_FD fd = openat(shelf, name, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
        return fd >= 0 ? ALGAL_OK : FAIL_ERRNO(err, "cannot create");
    }
    if (file->name)
        TRY(durable_publish(shelf, file->name, name, file->replaces, err));
    file->name = nullptr;
    return ALGAL_OK;
}

static algal_status publish(commit *work, const store_change *change, staged_file *file, algal_error *err)
{
    SCOPED_FD shelf = -1;
    TRY(folder_open_shelf(&shelf, work->store, change->key.shelf, change->action != STORE_DELETE, err));
    if (shelf < 0)
        return ALGAL_OK;
    if (change_name(shelf, folder_file_name(work->arena, change->key), change, file, err) != ALGAL_OK)
        return folder_blame(work->store, change->key, err);
    if (change->key.kind != STORE_MARK) {
        need_sync(work, change->key.shelf);
        need_name(work, change->key.shelf);
    }
    return ALGAL_OK;
}

static algal_status apply(commit *work, algal_error *err)
{
    const store_change *changes = work->batch->changes.items;
    size_t count = work->batch->changes.count;
    for (size_t i = 0; i < count; i++)
        TRY(stage(work, &changes[i], &work->staged[i], err));
    for (size_t i = 0; i < count; i++)
        if (work->staged[i].name)
            TRY(settle(work, changes[i].key, &work->staged[i], err));
    for (size_t i = 0; i < count; i++) {
        if (changes[i].action == STORE_BARRIER)
            TRY(sync_folders(work, err));
        else if (changes[i].action == STORE_APPEND)
            TRY(append(work, &i, err));
        else
            TRY(publish(work, &changes[i], &work->staged[i], err));
    }
    return sync_folders(work, err);
}

static void discard(commit *work, store_key key, const staged_file *file)
{
    SCOPED_ERROR(ignored);
    SCOPED_FD shelf = -1;
    if (folder_open_shelf(&shelf, work->store, key.shelf, false, &ignored) == ALGAL_OK && shelf >= 0)
        unlinkat(shelf, file->name, 0);
}

algal_status folder_commit(algal_store *store, const store_batch *batch, algal_error *err)
{
    SCOPED_ARENA(scratch);
    commit work = {store, batch, &scratch, .staged = NEW_ARRAY(&scratch, staged_file, batch->changes.count)};
    algal_status status = apply(&work, err);
    for (size_t i = 0; i < batch->changes.count; i++)
        if (work.staged[i].name)
            discard(&work, batch->changes.items[i].key, &work.staged[i]);
    return status;
}
