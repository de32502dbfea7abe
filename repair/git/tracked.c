/* What a repository tracks, in a commit or in its index. Submodules are listed as the ordinary folders they look like.
 */
#include "repair/git/internal.h"

typedef struct collector {
    listing *files;
    algal_arena *arena;
    repo *source;
    vault *store;
    bool from_index;
} collector;

static algal_status add_repository(const collector *list, repo *part, algal_str prefix, const git_oid *commit,
                                   algal_error *err);

static algal_status share_objects(const collector *list, const repo *part, algal_error *err)
{
    repo *source = list->source;
    algal_str folder = str_of(part->object_folders.items[0]);
    EACH (known, source->object_folders)
        if (str_is(folder, *known))
            return ALGAL_OK;
    PUSH(source->arena, &source->object_folders, str_cstr(source->arena, folder));
    return vault_borrow(list->store, folder.ptr, err);
}

/* One that was never checked out stays a bare commit id, as it does for Git. */
static algal_status add_submodule(const collector *list, listed link, algal_error *err)
{
    SCOPED_ARENA(scratch);
    const char *root = path_join(&scratch, list->source->root, link.path.ptr);
    if (!file_exists(path_join(&scratch, root, ".git"))) {
        PUSH(list->arena, list->files, link);
        return ALGAL_OK;
    }
    repo *part;
    TRY(repo_open(&part, &scratch, root, err));
    if (strcmp(part->root, root) != 0)
        return FAIL(err, ALGAL_IO_FAILED, "the submodule %s has a damaged repository", link.path.ptr);
    TRY(share_objects(list, part, err));
    TRY_AT(add_repository(list, part, STR_JOIN(&scratch, link.path, STR("/")), &link.id, err), err, "submodule %s",
           link.path.ptr);
    return ALGAL_OK;
}

static algal_status add_commit(listing *files, algal_arena *arena, const repo *part, algal_str prefix,
                               const git_oid *id, algal_error *err)
{
    if (libgit2.oid_is_zero(id))
        return ALGAL_OK;
    SCOPED_GIT(commit, commit);
    TRY_GIT(libgit2.commit_lookup(&commit, part->git, id), err, "cannot read a commit");
    return listing_add_tree(files, arena, part->git, libgit2.commit_tree_id(commit), prefix, err);
}

static int64_t index_time(git_index_time time)
{
    return (int64_t)(uint32_t)time.seconds * 1'000'000'000 + time.nanoseconds;
}

/* libgit2 cannot read a sparse or split index, or one without a checksum. HEAD then says what is tracked. */
static algal_status add_head(listing *files, algal_arena *arena, repo *part, algal_str prefix, algal_error *err)
{
    SCOPED_ARENA(scratch);
    object_name head;
    TRY(repo_resolve(&head, part, nullptr, err));
    git_oid commit = id_of(head);
    TRY(add_commit(files, arena, part, prefix, &commit, err));
    if (!file_exists(path_join(&scratch, part->git_directory, "info/sparse-checkout")))
        return ALGAL_OK;
    /* A sparse index leaves out whole folders. */
    EACH (file, *files) {
        SCOPED_ARENA(paths);
        file->sparse = !file_exists(path_parent(&paths, path_join(&paths, part->root, file->path.ptr + prefix.len)));
    }
    return ALGAL_OK;
}

static algal_status add_index(listing *files, algal_arena *arena, repo *part, algal_str prefix, algal_error *err)
{
    const char *path = path_join(arena, part->git_directory, "index");
    struct stat info = {};
    stat(path, &info);
    SCOPED_GIT(index, index);
    if (libgit2.index_open(&index, path) < 0)
        return add_head(files, arena, part, prefix, err);

    for (size_t i = 0, count = libgit2.index_entrycount(index); i < count; i++) {
        const git_index_entry *entry = libgit2.index_get_byindex(index, i);
        listed file = {STR_JOIN(arena, prefix, str_of(entry->path)), entry->id, (file_mode)entry->mode,
                       .sparse = entry->flags_extended & GIT_INDEX_ENTRY_SKIP_WORKTREE};
        bool unmerged = libgit2.index_entry_is_conflict(entry);
        if (unmerged && files->count && str_equal(files->items[files->count - 1].path, file.path))
            continue;
        if (!unmerged && !(entry->flags_extended & GIT_INDEX_ENTRY_INTENT_TO_ADD))
            file.stamp = (file_stamp){index_time(entry->ctime), index_time(entry->mtime), entry->ino, entry->file_size};
        stamp_settle(&file.stamp, stamp_of(&info).modified_ns);
        PUSH(arena, files, file);
    }
    return ALGAL_OK;
}

static algal_status add_repository(const collector *list, repo *part, algal_str prefix, const git_oid *commit,
                                   algal_error *err)
{
    listing *files = list->files;
    listing own = {};
    TRY(list->from_index ? add_index(&own, list->arena, part, prefix, err)
                         : add_commit(&own, list->arena, part, prefix, commit, err));
    EACH (file, own)
        if (file->mode == MODE_SUBMODULE)
            TRY(add_submodule(list, *file, err));
        else
            PUSH(list->arena, files, *file);
    return ALGAL_OK;
}

algal_status tracked_at(listing *out, algal_arena *arena, repo *source, vault *store, const git_oid *commit,
                        algal_error *err)
{
    *out = (listing){};
    TRY(add_repository(&(collector){out, arena, source, store, false}, source, STR(""), commit, err));
    listing_sort(out);
    return ALGAL_OK;
}

algal_status tracked_now(listing *out, algal_arena *arena, repo *source, vault *store, algal_error *err)
{
    *out = (listing){};
    TRY(add_repository(&(collector){out, arena, source, store, true}, source, STR(""), nullptr, err));
    listing_sort(out);
    return ALGAL_OK;
}
