#include "repair/git/checkout.h"

#include "repair/git/internal.h"

#include <fcntl.h>

/* The index holds only a pointer for a file that a filter such as LFS stores, so its content is read from disk. */
static algal_status list_working_tree(listing *out, algal_arena *arena, repo *source, vault *store, algal_error *err)
{
    listing tracked;
    TRY(tracked_now(&tracked, arena, source, store, err));
    if (conversions_of(store, &tracked).filters)
        EACH (file, tracked)
            if (convert_is_filtered(store->git, file->path.ptr))
                file->stamp = (file_stamp){};
    scan_options options = {&tracked, .trust_modes = repo_setting(source->git, "core.filemode", true)};
    return scan(out, arena, store, &options, err);
}

static algal_status refuse_filters(vault *store, const listing *files, algal_error *err)
{
    if (conversions_of(store, files).filters)
        EACH (file, *files)
            if (convert_is_filtered(store->git, file->path.ptr))
                return FAIL_HINT(err, ALGAL_CAPABILITY_DENIED, "check that revision out, and leave out --rev",
                                 "%s is stored through Git LFS or another filter, which only Git can run",
                                 file->path.ptr);
    return ALGAL_OK;
}

static bool same_files(const listing *a, const listing *b)
{
    for (listing_pair pair = {.left_files = a, .right_files = b}; listing_pair_next(&pair);)
        if (!listed_equal(pair.left, pair.right))
            return false;
    return true;
}

static algal_status pin_into(pinned *out, vault *store, repo *source, const char *revision, algal_error *err)
{
    SCOPED_ARENA(scratch);
    TRY(repo_resolve(&out->commit, source, revision, err));
    git_oid commit = id_of(out->commit);
    listing committed;
    TRY(tracked_at(&committed, &scratch, source, store, &commit, err));
    listing files = committed;
    TRY(revision ? refuse_filters(store, &files, err) : list_working_tree(&files, &scratch, source, store, err));

    git_oid tree;
    TRY(listing_write_tree(&tree, store->objects, &files, err));
    out->tree = name_of(&tree);
    out->uncommitted = !same_files(&committed, &files);
    return ALGAL_OK;
}

algal_status checkout_preview(pinned *out, repo *source, const char *revision, algal_error *err)
{
    SCOPED_ARENA(scratch);
    vault *store;
    TRY(vault_over(&store, &scratch, source, nullptr, err));
    return pin_into(out, store, source, revision, err);
}

algal_status checkout_pin(pinned *out, repo *source, const char *revision, const char *folder, algal_error *err)
{
    SCOPED_ARENA(scratch);
    const char *vault_folder = path_join(&scratch, folder, "vault");
    vault *store;
    TRY(checkout_remove(folder, err));
    TRY(vault_over(&store, &scratch, source, vault_folder, err));
    TRY(pin_into(out, store, source, revision, err));
    git_oid tree = id_of(out->tree);
    git_oid commit = id_of(out->commit);
    return vault_detach(store, source, vault_folder, &tree, &commit, err);
}

algal_status checkout_remove(const char *folder, algal_error *err)
{
    return disk_remove(AT_FDCWD, folder, err);
}
