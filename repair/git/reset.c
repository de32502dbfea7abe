/* Scrubbing: whatever is not known to be exactly as we wrote it is removed, and written again from the vault. */
#include "repair/git/checkout_state.h"

#include <errno.h>
#include <fcntl.h>

/* As in Git, a NUL this near the start makes a file binary. */
constexpr size_t BINARY_PROBE_BYTES = 8000;

typedef struct scrubber {
    checkout *work;
    listing *files;
    size_t next;
    int root;
    int origin;
    time_t before_pin;
    bool converts;
    bool recheck; /* the sweep may have removed files that were intact */
} scrubber;

static visit_choice sweep(void *context, algal_str path, bool is_folder)
{
    scrubber *state = context;
    const listing *files = state->files;
    while (state->next < files->count && str_compare(files->items[state->next].path, path) < 0)
        state->next++;
    algal_str expected = state->next < files->count ? files->items[state->next].path : STR("");
    if (!is_folder)
        return str_equal(expected, path) ? VISIT_SKIP : VISIT_REMOVE;
    if (!str_starts_with(expected, path))
        return VISIT_REMOVE;
    struct stat info;
    bool usable = fstatat(state->root, path.ptr, &info, 0) == 0 && (info.st_mode & S_IRWXU) == S_IRWXU;
    state->recheck |= !usable;
    return usable ? VISIT_ENTER : VISIT_REMOVE;
}

/* Tools look upwards too, for a node_modules, a conftest.py or a sibling project. */
static visit_choice sweep_beside(void *, algal_str path, bool)
{
    return str_is(path, "work/") || str_is(path, "vault/") ? VISIT_SKIP : VISIT_REMOVE;
}

/* Every folder is made before any link is, so that no path can lead through one. */
static algal_status make_folders(const scrubber *state, algal_error *err)
{
    SCOPED_ARENA(scratch);
    algal_str made = STR("");
    EACH (file, *state->files)
        for (const char *slash = file->path.ptr; (slash = strchr(slash, '/')); slash++) {
            algal_str folder = {file->path.ptr, (size_t)(slash - file->path.ptr) + 1};
            if (str_starts_with(made, folder))
                continue;
            made = folder;
            if (listing_find(state->files, str_take(folder, folder.len - 1)))
                return FAIL(err, ALGAL_CAPABILITY_DENIED, "%.*s is both a file and a folder", STR_ARG(folder));
            if (mkdirat(state->root, str_cstr(&scratch, folder), ACCESSPERMS) != 0 && errno != EEXIST)
                return FAIL_ERRNO(err, "cannot create %.*s", STR_ARG(folder));
        }
    return ALGAL_OK;
}

/* A link into the person's tree must lead into ours, or a write through it would reach their files. */
static algal_status write_carried(const scrubber *state, const listed *file, algal_error *err)
{
    if (file->mode != MODE_LINK)
        return disk_copy(state->origin, state->root, file->path.ptr, err);
    SCOPED_ARENA(scratch);
    file_state link = {.mode = MODE_LINK};
    TRY(disk_read(&link.bytes, &scratch, state->origin, file->path.ptr, MODE_LINK, err));
    algal_str rest = link.bytes;
    if (str_strip_prefix(&rest, str_of(state->work->origin)) && (!rest.len || rest.ptr[0] == '/'))
        link.bytes = STR_JOIN(&scratch, str_of(state->work->store->root), rest);
    return disk_create(state->root, file->path.ptr, link, err);
}

/* A binary may be a stale product of a build that nobody ignored. Older than every source, it is built again. */
static algal_status age_if_binary(const scrubber *state, const char *path, algal_str bytes, algal_error *err)
{
    struct timespec old = {.tv_sec = state->before_pin};
    if (memchr(str_chars(bytes), '\0', str_take(bytes, BINARY_PROBE_BYTES).len) &&
        utimensat(state->root, path, (struct timespec[]){old, old}, AT_SYMLINK_NOFOLLOW) != 0)
        return FAIL_ERRNO(err, "cannot create %s", path);
    return ALGAL_OK;
}

static algal_status write_content(const scrubber *state, const listed *file, algal_error *err)
{
    const char *path = file->path.ptr;
    if (file->carried)
        return write_carried(state, file, err);
    if (file->mode == MODE_SUBMODULE)
        return mkdirat(state->root, path, ACCESSPERMS) == 0 ? ALGAL_OK : FAIL_ERRNO(err, "cannot create %s", path);

    vault *store = state->work->store;
    SCOPED_GIT(odb_object, blob);
    SCOPED_GIT_BUFFER(converted);
    TRY(object_read(&blob, store->objects, file, err));
    file_state content = {file->mode, object_bytes(blob)};
    if (state->converts && file->mode != MODE_LINK) {
        SCOPED_LOCK(&store->lock);
        TRY(convert(&content.bytes, &converted, store->git, path, GIT_FILTER_TO_WORKTREE, err));
    }
    TRY(disk_create(state->root, path, content, err));
    return age_if_binary(state, path, content.bytes, err);
}

static algal_status restore(const scrubber *state, listed *file, algal_error *err)
{
    bool intact = file->intact && file->stamp.changed_ns && !state->recheck;
    file->intact = false;
    if (intact)
        return ALGAL_OK;
    struct stat info;
    if (fstatat(state->root, file->path.ptr, &info, AT_SYMLINK_NOFOLLOW) == 0) {
        if (stamp_vouches(file->stamp, &info))
            return ALGAL_OK;
        TRY(disk_remove(state->root, file->path.ptr, err));
    }
    TRY(write_content(state, file, err));
    if (fstatat(state->root, file->path.ptr, &info, AT_SYMLINK_NOFOLLOW) != 0)
        return FAIL_ERRNO(err, "cannot create %s", file->path.ptr);
    file->stamp = stamp_of(&info);
    return ALGAL_OK;
}

static bool is_attributes(const listed *file)
{
    return str_ends_with(file->path, STR(".gitattributes"));
}

static algal_status restore_nth(void *context, size_t index, algal_error *err)
{
    const scrubber *state = context;
    listed *file = &state->files->items[index];
    return is_attributes(file) ? ALGAL_OK : restore(state, file, err);
}

/* These decide how the other files are written, so they go first, and a change to one voids every stamp. */
static algal_status restore_attributes(scrubber *state, algal_error *err)
{
    bool changed = false;
    for (listing_pair pair = {.left_files = state->files, .right_files = &state->work->written};
         listing_pair_next(&pair);)
        changed |= is_attributes(pair.left ? pair.left : pair.right) && !listed_equal(pair.left, pair.right);
    EACH (file, *state->files) {
        if (changed)
            file->stamp = (file_stamp){};
        if (is_attributes(file))
            TRY(restore(state, file, err));
    }
    libgit2.attr_cache_flush(state->work->store->git);
    state->converts = conversions_of(state->work->store, state->files).on_checkout;
    return ALGAL_OK;
}

/* Nothing else writes here during a reset, so once the clock has moved on, any write will change a stamp. */
static void settle(listing *files)
{
    for (int64_t finished = stamp_clock(); stamp_clock() == finished;)
        os_sleep_until(os_deadline_in(1), nullptr);
    int64_t now = stamp_clock();
    EACH (file, *files)
        stamp_settle(&file->stamp, now);
}

algal_status checkout_reset(checkout *work, object_name tree, const algal_cancel *cancel, algal_error *err)
{
    SCOPED_ARENA(memory);
    SCOPED_FD root = -1;
    SCOPED_FD origin = -1;
    listing files;
    TRY(checkout_expected(&files, &memory, work, tree, err));
    TRY(disk_walk(path_parent(&memory, work->vault_path), sweep_beside, nullptr, err));
    TRY(durable_make_folder(work->store->root, err));
    TRY(disk_open_folder(&root, work->store->root, err));
    if (work->origin)
        TRY(disk_open_folder(&origin, work->origin, err));

    struct stat pinned_at;
    if (stat(path_join(&memory, work->vault_path, "HEAD"), &pinned_at) != 0)
        return FAIL_ERRNO(err, "cannot read %s", work->vault_path);
    scrubber state = {work, &files, .root = root, .origin = origin, .before_pin = pinned_at.st_mtime - 1};
    TRY(disk_walk(work->store->root, sweep, &state, err));
    TRY(make_folders(&state, err));
    TRY(restore_attributes(&state, err));
    TRY(parallel_each(files.count, restore_nth, &state, cancel, err));
    settle(&files);

    algal_arena_free(&work->written_memory);
    arena_adopt(&work->written_memory, &memory);
    work->written = files;
    work->written_tree = id_of(tree);
    return checkout_make_dot_git(work, root, err);
}
