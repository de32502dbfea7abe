#include "repair/git/checkout_state.h"

#include "acp/agent/tools/pattern.h"

#include <fcntl.h>

static void forget(void *memory)
{
    algal_arena_free(memory);
}

algal_status checkout_open(checkout **out, algal_arena *arena, const char *folder, const pinned *pin, algal_error *err)
{
    checkout *work = *out = NEW(arena, checkout);
    TRY(path_resolve(&folder, arena, folder, err));
    *work = (checkout){arena, path_join(arena, folder, "vault"), .pin = *pin};
    arena_defer(arena, forget, &work->written_memory);
    const char *root = path_join(arena, folder, "work");
    TRY(durable_make_folder(root, err));
    TRY(vault_open(&work->store, arena, work->vault_path, root, err));
    git_oid tree = id_of(pin->tree);
    return listing_add_tree(&work->pinned_files, arena, work->store->git, &tree, STR(""), err);
}

const char *checkout_path(const checkout *work)
{
    return work->store->root;
}

bool checkout_pins(const checkout *work, algal_str path)
{
    SCOPED_ARENA(scratch);
    return listing_find(&work->pinned_files, path) ||
           listing_has_folder(&work->pinned_files, STR_JOIN(&scratch, path, STR("/")));
}

typedef struct carrier {
    checkout *work;
    pattern *wanted;
    int origin;
    algal_str matched_folder; /* the latest one */
    listing found;
} carrier;

static visit_choice collect_carried(void *context, algal_str path, bool is_folder)
{
    carrier *state = context;
    checkout *work = state->work;
    algal_str bare = str_take(path, path.len - is_folder);
    /* Our own folder may lie within the person's tree. */
    if (path_is_git(path) || str_is(bare, ".algal") || listing_find(&work->pinned_files, bare))
        return VISIT_SKIP;
    bool inside = state->matched_folder.len && str_starts_with(path, state->matched_folder);
    bool matches = inside || pattern_matches(state->wanted, bare);
    if (is_folder) {
        if (matches && !inside)
            state->matched_folder = str_copy(work->arena, path);
        return VISIT_ENTER;
    }
    struct stat info;
    if (matches && !listing_find(&work->carried, path) &&
        fstatat(state->origin, path.ptr, &info, AT_SYMLINK_NOFOLLOW) == 0 && disk_mode(&info))
        PUSH(work->arena, &state->found, {str_copy(work->arena, path), .mode = disk_mode(&info), .carried = true});
    return VISIT_SKIP;
}

algal_status checkout_carry(checkout *work, const char *origin, algal_str glob, algal_error *err)
{
    SCOPED_FD folder = -1;
    TRY(disk_open_folder(&folder, origin, err));
    carrier state = {work, .origin = folder};
    TRY(pattern_of_glob(&state.wanted, work->arena, glob, true, err));
    TRY(disk_walk(origin, collect_carried, &state, err));
    EACH (file, state.found)
        PUSH(work->arena, &work->carried, *file);
    listing_sort(&work->carried);
    work->origin = origin;
    return ALGAL_OK;
}

static algal_status list_tree(listing *out, algal_arena *arena, checkout *work, object_name name, algal_error *err)
{
    bool is_pinned = strcmp(name.hex, work->pin.tree.hex) == 0;
    git_oid tree = id_of(name);
    *out = is_pinned ? work->pinned_files : (listing){};
    return is_pinned ? ALGAL_OK : listing_add_tree(out, arena, work->store->git, &tree, STR(""), err);
}

algal_status checkout_expected(listing *out, algal_arena *arena, checkout *work, object_name tree, algal_error *err)
{
    listing files;
    TRY(list_tree(&files, arena, work, tree, err));
    size_t most = files.count + work->carried.count;
    *out = (listing){NEW_ARRAY(arena, listed, most), 0, most};
    for (listing_pair pair = {.left_files = &files, .right_files = &work->carried}; listing_pair_next(&pair);)
        out->items[out->count++] = pair.left ? *pair.left : *pair.right;
    for (listing_pair pair = {.left_files = out, .right_files = &work->written}; listing_pair_next(&pair);)
        if (listed_equal(pair.left, pair.right)) {
            out->items[pair.left_next - 1].stamp = pair.right->stamp;
            out->items[pair.left_next - 1].intact = pair.right->intact;
        }
    return ALGAL_OK;
}

static algal_status scan_work(listing *out, algal_arena *arena, checkout *work, object_name base, algal_error *err)
{
    git_oid tree = id_of(base);
    listing known = work->written;
    if (!libgit2.oid_equal(&tree, &work->written_tree))
        TRY(checkout_expected(&known, arena, work, base, err));
    return scan(out, arena, work->store, &(scan_options){&known, .trust_modes = true}, err);
}

static algal_status keep(object_name *out, checkout *work, const listing *files, algal_error *err)
{
    git_oid tree;
    TRY(listing_write_tree(&tree, work->store->objects, files, err));
    *out = name_of(&tree);
    return ALGAL_OK;
}

algal_status checkout_scan(object_name *out, checkout *work, object_name base, algal_error *err)
{
    SCOPED_ARENA(scratch);
    listing files;
    TRY(scan_work(&files, &scratch, work, base, err));
    return keep(out, work, &files, err);
}

/* Takes back from `now` what was already different when the agent started. */
static listing without_leftovers(algal_arena *arena, const listing *now, const listing *base, const listing *start)
{
    listing kept = {};
    for (listing_pair pair = {.left_files = now, .right_files = base}; listing_pair_next(&pair);) {
        const listed *file = pair.left;
        if (!listed_equal(file, pair.right)) {
            const listed *at_start = listing_find(start, (file ? file : pair.right)->path);
            bool is_product = at_start && !pair.right;
            if (is_product || listed_equal(file, at_start))
                file = pair.right;
        }
        if (file)
            PUSH(arena, &kept, *file);
    }
    return kept;
}

algal_status checkout_capture(object_name *out, checkout *work, object_name base, object_name start, algal_error *err)
{
    SCOPED_ARENA(scratch);
    listing files;
    TRY(scan_work(&files, &scratch, work, base, err));
    /* The reset that follows need not look at these files again. */
    for (listing_pair pair = {.left_files = &work->written, .right_files = &files}; listing_pair_next(&pair);)
        if (pair.left && pair.right)
            work->written.items[pair.left_next - 1].intact =
                pair.left->stamp.changed_ns && memcmp(&pair.left->stamp, &pair.right->stamp, sizeof(file_stamp)) == 0;
    if (strcmp(base.hex, start.hex) != 0) {
        listing base_files;
        listing start_files;
        TRY(list_tree(&base_files, &scratch, work, base, err));
        TRY(list_tree(&start_files, &scratch, work, start, err));
        files = without_leftovers(&scratch, &files, &base_files, &start_files);
    }
    return keep(out, work, &files, err);
}

/* Whether a file at `path` would stand where `files` has a folder, or within one of them. */
static bool is_in_the_way(const listing *files, algal_arena *arena, algal_str path)
{
    for (size_t end = 1; end < path.len; end++)
        if (path.ptr[end] == '/' && listing_find(files, str_take(path, end)))
            return true;
    return listing_has_folder(files, STR_JOIN(arena, path, STR("/")));
}

algal_status checkout_restore(object_name *out, checkout *work, object_name tree, str_list paths, algal_error *err)
{
    SCOPED_ARENA(scratch);
    listing files;
    listing restored = {};
    listing named = {};
    TRY(list_tree(&files, &scratch, work, tree, err));
    EACH (path, paths) {
        const listed *original = listing_find(&work->pinned_files, *path);
        PUSH(&scratch, &named, {.path = *path});
        if (original)
            PUSH(&scratch, &restored, *original);
    }
    listing kept = {};
    EACH (file, files)
        if (!listing_find(&named, file->path) && !is_in_the_way(&restored, &scratch, file->path))
            PUSH(&scratch, &kept, *file);
    EACH (file, restored)
        PUSH(&scratch, &kept, *file);
    listing_sort(&kept);
    return keep(out, work, &kept, err);
}

algal_status checkout_changes(change_set *out, algal_arena *arena, checkout *work, object_name tree, algal_error *err)
{
    SCOPED_ARENA(scratch);
    listing files;
    TRY(list_tree(&files, &scratch, work, tree, err));
    return changes_between(out, arena, work->store->objects, &work->pinned_files, &files, err);
}

bool checkout_is_filtered(checkout *work, const char *path)
{
    return convert_is_filtered(work->store->git, path);
}
