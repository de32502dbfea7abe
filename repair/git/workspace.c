#include "repair/git/workspace.h"

#include "repair/git/internal.h"

static algal_status list_commit(listing *out, object_name *out_tree, algal_arena *arena, repo *source, object_name name,
                                algal_error *err)
{
    git_oid id = id_of(name);
    SCOPED_GIT(commit, commit);
    TRY_GIT(libgit2.commit_lookup(&commit, source->git, &id), err, "cannot read the commit %s", name.hex);
    *out = (listing){};
    *out_tree = name_of(libgit2.commit_tree_id(commit));
    return listing_add_tree(out, arena, source->git, libgit2.commit_tree_id(commit), STR(""), err);
}

static const char *objection(const git_index_entry *entry, const listing *committed)
{
    if (libgit2.index_entry_is_conflict(entry))
        return "is unmerged";
    if (entry->mode == MODE_SUBMODULE)
        return "is a submodule";
    if (entry->flags_extended & GIT_INDEX_ENTRY_SKIP_WORKTREE)
        return "is marked skip-worktree";
    if (entry->flags & GIT_INDEX_ENTRY_VALID)
        return "is marked assume-unchanged";
    listed staged = {.id = entry->id, .mode = (file_mode)entry->mode};
    return listed_equal(&staged, listing_find(committed, str_of(entry->path))) ? nullptr : "has a staged change";
}

algal_status workspace_read(workspace_state *out, repo *source, algal_error *err)
{
    SCOPED_ARENA(scratch);
    listing committed;
    TRY(repo_resolve(&out->head, source, "HEAD", err));
    TRY(list_commit(&committed, &out->tree, &scratch, source, out->head, err));
    SCOPED_GIT(index, index);
    TRY_GIT(libgit2.index_open(&index, path_join(&scratch, source->git_directory, "index")), err,
            "cannot read the index, which may be sparse or split");
    size_t count = libgit2.index_entrycount(index);
    for (size_t i = 0; i < count; i++) {
        const git_index_entry *entry = libgit2.index_get_byindex(index, i);
        const char *problem = objection(entry, &committed);
        if (problem)
            return FAIL(err, ALGAL_CAPABILITY_DENIED, "%s %s", entry->path, problem);
    }
    return count == committed.count ? ALGAL_OK : FAIL(err, ALGAL_CAPABILITY_DENIED, "the index has a staged deletion");
}

algal_status workspace_changes(change_set *out, algal_arena *arena, repo *source, object_name commit, algal_error *err)
{
    SCOPED_ARENA(scratch);
    listing committed;
    listing files;
    object_name tree;
    vault *store;
    TRY(list_commit(&committed, &tree, &scratch, source, commit, err));
    TRY(vault_over(&store, &scratch, source, nullptr, err));
    TRY(scan(&files, &scratch, store, &(scan_options){&committed, .trust_modes = true}, err));
    return changes_between(out, arena, store->objects, &committed, &files, err);
}

algal_status workspace_paths(str_list *out, algal_arena *arena, repo *source, object_name commit, algal_error *err)
{
    listing committed;
    object_name tree;
    TRY(list_commit(&committed, &tree, arena, source, commit, err));
    *out = (str_list){};
    EACH (file, committed)
        PUSH(arena, out, file->path);
    return ALGAL_OK;
}
