/* Reading a working tree into a listing. No index, setting or flag of the tree's own can hide an edit from it. */
#include "repair/git/internal.h"

#include <errno.h>
#include <fcntl.h>

/* Past this, a snapshot would cost each turn seconds, and the disk a copy. */
constexpr off_t RAW_MAX_BYTES = 64L * 1024 * 1024;
static const algal_str note_prefix = STR_INIT("algal: a file too large to keep, of ");

typedef struct scanner {
    vault *store;
    const scan_options *options;
    algal_arena *arena;
    listing *found; /* each starts as it was known, or with only a path */
    size_t next_known;
    int root;
    int64_t started;
} scanner;

bool scan_is_note(algal_str bytes)
{
    return str_starts_with(bytes, note_prefix);
}

algal_status scan_read_raw(algal_str *out, algal_arena *arena, int folder, const char *path, const struct stat *info,
                           algal_error *err)
{
    if (info->st_size <= RAW_MAX_BYTES)
        return disk_read(out, arena, folder, path, disk_mode(info), err);
    *out =
        str_format(arena, "%s%ld bytes, written at %ld\n", note_prefix.ptr, info->st_size, stamp_of(info).modified_ns);
    return ALGAL_OK;
}

/* Moves through the known files up to `path`, keeping those that need not be on disk. Gives the next one, if any. */
static const listed *known_from(scanner *state, algal_str path)
{
    const listing *known = state->options->known;
    for (; state->next_known < known->count; state->next_known++) {
        listed file = known->items[state->next_known];
        if (path.ptr && str_compare(file.path, path) >= 0)
            return &known->items[state->next_known];
        if (file.sparse || file.mode == MODE_SUBMODULE) {
            file.path = str_copy(state->arena, file.path);
            PUSH(state->arena, state->found, file);
        }
    }
    return nullptr;
}

static bool is_ignored(const scanner *state, algal_str path)
{
    int ignored = 0;
    if (libgit2.ignore_path_is_ignored(&ignored, state->store->git, path.ptr) == 0 && ignored &&
        state->options->ignored)
        buffer_add(state->options->ignored, (algal_str){path.ptr, path.len + 1});
    return ignored;
}

static visit_choice collect(void *context, algal_str path, bool is_folder)
{
    scanner *state = context;
    if (path_is_git(path))
        return VISIT_SKIP;
    const listed *known = known_from(state, path);
    if (is_folder) {
        const listed *link = listing_find(state->options->known, str_take(path, path.len - 1));
        if (link && link->mode == MODE_SUBMODULE)
            return VISIT_SKIP;
        return (known && str_starts_with(known->path, path)) || !is_ignored(state, path) ? VISIT_ENTER : VISIT_SKIP;
    }
    bool tracked = known && str_equal(known->path, path);
    state->next_known += tracked;
    if (tracked ? !known->carried : path_is_safe(path) && !is_ignored(state, path)) {
        listed file = tracked && known->mode != MODE_SUBMODULE ? *known : (listed){};
        file.path = str_copy(state->arena, path);
        file.sparse = false;
        PUSH(state->arena, state->found, file);
    }
    return VISIT_SKIP;
}

static bool has_carriage_return(algal_str bytes)
{
    return memchr(str_chars(bytes), '\r', bytes.len) != nullptr;
}

/* As in Git, a file that was stored with CRLF keeps it. */
static bool was_stored_with_crlf(const scanner *state, const listed *file)
{
    SCOPED_GIT(odb_object, blob);
    return file->mode != MODE_ABSENT && libgit2.odb_read(&blob, state->store->objects, &file->id) == 0 &&
           has_carriage_return(object_bytes(blob));
}

static algal_status store_content(const scanner *state, listed *file, file_state content, algal_error *err)
{
    git_oid id = id_of_blob(content.bytes);
    if (libgit2.oid_equal(&id, &file->id))
        return ALGAL_OK;
    bool convertible = !state->options->raw && content.mode != MODE_LINK &&
                       (has_carriage_return(content.bytes) || str_contains(content.bytes, STR("$Id:")));
    SCOPED_GIT_BUFFER(converted);
    SCOPED_LOCK(&state->store->lock);
    if (convertible && !was_stored_with_crlf(state, file))
        TRY(convert(&content.bytes, &converted, state->store->git, file->path.ptr, GIT_FILTER_TO_ODB, err));
    return object_write(&file->id, state->store->objects, GIT_OBJECT_BLOB, content.bytes, err);
}

static algal_status examine(void *context, size_t index, algal_error *err)
{
    const scanner *state = context;
    listed *file = &state->found->items[index];
    if (file->sparse || file->mode == MODE_SUBMODULE)
        return ALGAL_OK;
    struct stat info = {};
    if (fstatat(state->root, file->path.ptr, &info, AT_SYMLINK_NOFOLLOW) != 0 && errno != ENOENT)
        return FAIL_ERRNO(err, "cannot read %s", file->path.ptr);

    file_state content = {.mode = disk_mode(&info)};
    if (!state->options->trust_modes && S_ISREG(info.st_mode))
        content.mode = file->mode == MODE_EXECUTABLE ? MODE_EXECUTABLE : MODE_FILE;
    if (content.mode != MODE_ABSENT && !stamp_vouches(file->stamp, &info)) {
        SCOPED_ARENA(scratch);
        TRY(state->options->raw ? scan_read_raw(&content.bytes, &scratch, state->root, file->path.ptr, &info, err)
                                : disk_read(&content.bytes, &scratch, state->root, file->path.ptr, content.mode, err));
        TRY(store_content(state, file, content, err));
        file->stamp = stamp_of(&info);
        stamp_settle(&file->stamp, state->started);
    }
    file->mode = content.mode;
    return ALGAL_OK;
}

algal_status scan(listing *out, algal_arena *arena, vault *store, const scan_options *options, algal_error *err)
{
    SCOPED_FD root = -1;
    TRY(disk_open_folder(&root, store->root, err));
    libgit2.attr_cache_flush(store->git);
    *out = (listing){};
    out->items = arena_make_room(arena, nullptr, &out->capacity, options->known->count + 256, sizeof(listed));
    scanner state = {store, options, arena, out, .root = root, .started = stamp_clock()};
    TRY(disk_walk(store->root, collect, &state, err));
    known_from(&state, (algal_str){});
    TRY(parallel_each(out->count, examine, &state, nullptr, err));

    size_t kept = 0;
    EACH (file, *out)
        if (file->mode != MODE_ABSENT)
            out->items[kept++] = *file;
    out->count = kept;
    return ALGAL_OK;
}
