#include "repair/git/checkout_state.h"

#include <errno.h>
#include <fcntl.h>

static git_index_time index_time(int64_t nanoseconds)
{
    return (git_index_time){(int32_t)(nanoseconds / 1'000'000'000), (uint32_t)(nanoseconds % 1'000'000'000)};
}

/* With our stamps in it, the agent's first `git status` reads no file. */
static algal_status write_index(const checkout *work, const char *path, int root, algal_error *err)
{
    struct stat owner = {};
    fstat(root, &owner);
    SCOPED_GIT(index, index);
    TRY_GIT(libgit2.index_open(&index, path), err, "cannot make an index");
    for (listing_pair pair = {.left_files = &work->pinned_files, .right_files = &work->written};
         listing_pair_next(&pair);) {
        if (!pair.left)
            continue;
        file_stamp stamp = listed_equal(pair.left, pair.right) ? pair.right->stamp : (file_stamp){};
        git_index_entry entry = {
            .ctime = index_time(stamp.changed_ns),
            .mtime = index_time(stamp.modified_ns),
            .ino = stamp.inode,
            .mode = pair.left->mode,
            .uid = owner.st_uid,
            .gid = owner.st_gid,
            .file_size = stamp.size,
            .id = pair.left->id,
            .path = pair.left->path.ptr,
        };
        TRY_GIT(libgit2.index_add(index, &entry), err, "cannot list %s", entry.path);
    }
    TRY_GIT(libgit2.index_write(index), err, "cannot write %s", path);
    return ALGAL_OK;
}

/* Uncommitted work becomes a commit of the checkout's own, which the agent's `git stash` or `git reset` leaves alone.
 */
static algal_status head_commit(object_name *out, const checkout *work, algal_error *err)
{
    SCOPED_ARENA(scratch);
    SCOPED_GIT(commit, pinned_commit);
    git_oid id = id_of(work->pin.commit);
    git_oid tree = id_of(work->pin.tree);
    const char *parent = "";
    git_time_t time = 0;
    if (!libgit2.oid_is_zero(&id)) {
        TRY_GIT(libgit2.commit_lookup(&pinned_commit, work->store->git, &id), err, "cannot read the pinned commit");
        parent = str_format(&scratch, "parent %s\n", work->pin.commit.hex).ptr;
        time = libgit2.commit_time(pinned_commit);
    }
    if (!pinned_commit || !libgit2.oid_equal(&tree, libgit2.commit_tree_id(pinned_commit))) {
        const char *author = str_format(&scratch, "ALGAL <algal@localhost> %ld +0000", time).ptr;
        algal_str text = str_format(&scratch, "tree %s\n%sauthor %s\ncommitter %s\n\nThe working tree, as pinned\n",
                                    work->pin.tree.hex, parent, author, author);
        TRY(object_write(&id, work->store->objects, GIT_OBJECT_COMMIT, text, err));
    }
    *out = name_of(&id);
    return ALGAL_OK;
}

algal_status checkout_make_dot_git(checkout *work, int root, algal_error *err)
{
    SCOPED_ARENA(scratch);
    const char *index = path_join(&scratch, work->vault_path, "index");
    if (!file_exists(index)) {
        TRY(disk_remove(AT_FDCWD, path_join(&scratch, work->vault_path, "index.lock"), err));
        TRY(write_index(work, index, root, err));
    }
    const char *const folders[] = {".git", ".git/objects", ".git/objects/info", ".git/refs", ".git/info"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (mkdirat(root, folders[i], ACCESSPERMS) != 0)
            return FAIL_ERRNO(err, "cannot create %s", folders[i]);

    SCOPED_FD from = -1;
    SCOPED_FD to = -1;
    TRY(disk_open_folder(&from, work->vault_path, err));
    TRY(disk_open_folder(&to, path_join(&scratch, work->store->root, ".git"), err));
    const char *const copied[] = {"index", "config", "shallow", "packed-refs", "info/exclude", "info/attributes"};
    for (size_t i = 0; i < COUNT_OF(copied); i++)
        if (file_exists(path_join(&scratch, work->vault_path, copied[i])))
            TRY(disk_copy(from, to, copied[i], err));

    object_name head;
    TRY(head_commit(&head, work, err));
    TRY(disk_create(to, "HEAD", (file_state){MODE_FILE, str_format(&scratch, "%s\n", head.hex)}, err));
    algal_str objects = str_format(&scratch, "%s/objects\n", work->vault_path);
    return disk_create(to, "objects/info/alternates", (file_state){MODE_FILE, objects}, err);
}
