#include "repair/git/snapshot.h"

#include "repair/git/internal.h"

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
    return git_odb_read_header(&size, &type, store->objects, &file->id) == 0 && size == file->stamp.size &&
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

algal_status snapshot_take(object_name *out, snapshotter *camera, algal_error *err)
{
    if (git_oid_is_zero(&camera->last_tree))
        TRY(start_from_index(camera, err));
    SCOPED_ARENA(memory);
    listing files;
    git_oid tree;
    scan_options options = {&camera->last, .raw = true,
                            .trust_modes = repo_setting(camera->source->git, "core.filemode", true)};
    TRY(scan(&files, &memory, camera->store, &options, err));
    TRY(listing_write_tree(&tree, camera->store->objects, &files, err));

    algal_arena_free(&camera->memory);
    arena_adopt(&camera->memory, &memory);
    camera->last = files;
    camera->last_tree = tree;
    *out = name_of(&tree);
    return ALGAL_OK;
}

static algal_status list_snapshot(listing *out, algal_arena *arena, snapshotter *camera, object_name name,
                                  algal_error *err)
{
    git_oid tree = id_of(name);
    bool is_last = git_oid_equal(&tree, &camera->last_tree);
    *out = is_last ? camera->last : (listing){};
    return is_last ? ALGAL_OK : listing_add_tree(out, arena, camera->store->git, &tree, STR(""), err);
}

algal_status snapshot_changes(change_set *out, algal_arena *arena, snapshotter *camera, object_name before,
                              object_name after, algal_error *err)
{
    SCOPED_ARENA(scratch);
    listing old;
    listing new;
    TRY(list_snapshot(&old, &scratch, camera, before, err));
    TRY(list_snapshot(&new, &scratch, camera, after, err));
    TRY(changes_between(out, arena, camera->store->objects, &old, &new, err));
    out->raw = true;
    return ALGAL_OK;
}
