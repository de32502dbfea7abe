#include "repair/git/snapshot.h"

#include "repair/git/internal.h"

/* A snapshot's tree also lists what was ignored, under a name that sorts first and that no real file has. */
static const algal_str ignored_list = STR_INIT("\1ignored");

/* A file system's clock runs a little behind. */
constexpr int64_t CLOCK_SLACK_MS = 50;

struct snapshotter {
    repo *source;
    vault *store;
    algal_arena memory; /* of `last` */
    listing last;
    git_oid last_tree; /* zero before the first snapshot */
};

static void forget(void *memory)
{
    algal_arena_free(memory);
}

algal_status snapshotter_open(snapshotter **out, algal_arena *arena, repo *source, const char *folder, algal_error *err)
{
    snapshotter *camera = *out = NEW(arena, snapshotter);
    camera->source = source;
    arena_defer(arena, forget, &camera->memory);
    return vault_over(&camera->store, arena, source, folder, err);
}

static bool is_stored_as_is(vault *store, conversions possible, const listed *file)
{
    size_t size;
    git_object_t type;
    return libgit2.odb_read_header(&size, &type, store->objects, &file->id) == 0 && size == file->stamp.size &&
           !(possible.filters && convert_is_filtered(store->git, file->path.ptr));
}

/* The index spares us reading most files. An undo must give back exact bytes, so not those that Git converts. */
static algal_status start_from_index(snapshotter *camera, algal_error *err)
{
    TRY(tracked_now(&camera->last, &camera->memory, camera->source, camera->store, err));
    conversions possible = conversions_of(camera->store, &camera->last);
    EACH (file, camera->last) {
        if (possible.any && file->stamp.changed_ns && !is_stored_as_is(camera->store, possible, file))
            file->stamp = (file_stamp){};
        file->sparse = false;
    }
    return ALGAL_OK;
}

static algal_status write_snapshot(git_oid *out, git_odb *objects, const listing *files, algal_str ignored,
                                   algal_error *err)
{
    if (!ignored.len)
        return listing_write_tree(out, objects, files, err);
    SCOPED_ARENA(scratch);
    listing all = {NEW_ARRAY(&scratch, listed, files->count + 1), files->count + 1, files->count + 1};
    all.items[0] = (listed){ignored_list, .mode = MODE_FILE};
    memcpy(all.items + 1, files->items, files->count * sizeof(listed));
    TRY(object_write(&all.items[0].id, objects, GIT_OBJECT_BLOB, ignored, err));
    return listing_write_tree(out, objects, &all, err);
}

algal_status snapshot_take(object_name *out, snapshotter *camera, algal_error *err)
{
    if (libgit2.oid_is_zero(&camera->last_tree))
        TRY(start_from_index(camera, err));
    SCOPED_ARENA(memory);
    listing files;
    git_oid tree;
    buffer ignored = {.arena = &memory};
    scan_options options = {&camera->last, .raw = true, .ignored = &ignored,
                            .trust_modes = repo_setting(camera->source->git, "core.filemode", true)};
    TRY(scan(&files, &memory, camera->store, &options, err));
    TRY(write_snapshot(&tree, camera->store->objects, &files, buffer_str(&ignored), err));

    algal_arena_free(&camera->memory);
    arena_adopt(&camera->memory, &memory);
    camera->last = files;
    camera->last_tree = tree;
    *out = name_of(&tree);
    return ALGAL_OK;
}

/* With `ignored` null, the files are enough. */
static algal_status list_snapshot(listing *out, listing *ignored, algal_arena *arena, snapshotter *camera,
                                  object_name name, algal_error *err)
{
    git_oid tree = id_of(name);
    bool is_at_hand = !ignored && libgit2.oid_equal(&tree, &camera->last_tree);
    *out = is_at_hand ? camera->last : (listing){};
    if (!is_at_hand)
        TRY(listing_add_tree(out, arena, camera->store->git, &tree, STR(""), err));
    if (!out->count || !str_equal(out->items[0].path, ignored_list))
        return ALGAL_OK;

    SCOPED_GIT(odb_object, blob);
    TRY(object_read(&blob, camera->store->objects, out->items, err));
    for (algal_str rest = str_copy(arena, object_bytes(blob)), path;
         ignored && rest.len && str_split(&path, &rest, STR("\0"));)
        PUSH(arena, ignored, {.path = path});
    *out = (listing){out->items + 1, out->count - 1, out->count - 1};
    return ALGAL_OK;
}

static bool is_covered(const listing *ignored, algal_str path)
{
    for (size_t end = 1; end <= path.len; end++)
        if ((end == path.len || path.ptr[end - 1] == '/') && listing_find(ignored, str_take(path, end)))
            return true;
    return false;
}

static bool any_is_gone(const listing *files, const char *root)
{
    EACH (file, *files) {
        SCOPED_ARENA(scratch);
        if (!file_exists(path_join(&scratch, root, str_cstr(&scratch, file->path))))
            return true;
    }
    return false;
}

/* Whether a file was written before the first snapshot, which nevertheless has no copy of it under any name. */
static bool was_unseen(const listed *file, const listing *old, const char *root, int64_t before_ms)
{
    SCOPED_ARENA(scratch);
    struct stat info;
    if (lstat(path_join(&scratch, root, file->path.ptr), &info) != 0 ||
        stamp_of(&info).modified_ns / 1'000'000 >= before_ms - CLOCK_SLACK_MS)
        return false;
    EACH (known, *old)
        if (libgit2.oid_equal(&known->id, &file->id))
            return false;
    return true;
}

algal_status snapshot_changes(change_set *out, algal_arena *arena, snapshotter *camera, object_name before,
                              int64_t before_ms, object_name after, algal_error *err)
{
    SCOPED_ARENA(scratch);
    listing old;
    listing ignored = {};
    listing new;
    TRY(list_snapshot(&old, &ignored, &scratch, camera, before, err));
    TRY(list_snapshot(&new, nullptr, &scratch, camera, after, err));
    /* A file that has merely stopped being ignored, in place or by a move, is not new. An undo must not delete it. */
    const char *root = camera->store->root;
    bool may_have_moved = any_is_gone(&ignored, root);
    listing covered = {};
    for (listing_pair pair = {.left_files = &old, .right_files = &new}; listing_pair_next(&pair);) {
        bool predates = !pair.left && (is_covered(&ignored, pair.right->path) ||
                                       (may_have_moved && was_unseen(pair.right, &old, root, before_ms)));
        if (pair.right && !predates)
            PUSH(&scratch, &covered, *pair.right);
    }
    TRY(changes_between(out, arena, camera->store->objects, &old, &covered, err));
    out->raw = true;
    return ALGAL_OK;
}
