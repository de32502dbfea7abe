#include "repair/git/internal.h"

#include "kernel/base/buffer.h"

#include <stdlib.h>
#include <time.h>

constexpr int64_t SECOND_NS = 1'000'000'000;

static int64_t nanoseconds(struct timespec time)
{
    return (int64_t)(uint32_t)time.tv_sec * SECOND_NS + time.tv_nsec;
}

file_stamp stamp_of(const struct stat *info)
{
    return (file_stamp){nanoseconds(info->st_ctim), nanoseconds(info->st_mtim), (uint32_t)info->st_ino,
                        (uint32_t)info->st_size};
}

bool stamp_vouches(file_stamp known, const struct stat *info)
{
    /* Any program can set the modification time back. None can do that to the change time. */
    file_stamp now = stamp_of(info);
    return known.changed_ns && known.changed_ns == now.changed_ns && known.modified_ns == now.modified_ns &&
           known.inode == now.inode && known.size == now.size;
}

int64_t stamp_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return nanoseconds(now);
}

void stamp_settle(file_stamp *stamp, int64_t now)
{
    bool whole_seconds = stamp->changed_ns % SECOND_NS == 0;
    if (stamp->changed_ns + (whole_seconds ? 2 * SECOND_NS : 0) >= now)
        *stamp = (file_stamp){};
}

bool listed_equal(const listed *a, const listed *b)
{
    return a && b ? a->mode == b->mode && libgit2.oid_equal(&a->id, &b->id) : a == b;
}

static const listed *first_from(const listing *files, algal_str path)
{
    size_t low = 0;
    for (size_t high = files->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (str_compare(files->items[middle].path, path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < files->count ? &files->items[low] : nullptr;
}

const listed *listing_find(const listing *files, algal_str path)
{
    const listed *file = first_from(files, path);
    return file && str_equal(file->path, path) ? file : nullptr;
}

bool listing_has_folder(const listing *files, algal_str folder)
{
    const listed *file = first_from(files, folder);
    return file && str_starts_with(file->path, folder);
}

static int compare_paths(const void *a, const void *b)
{
    return str_compare(((const listed *)a)->path, ((const listed *)b)->path);
}

void listing_sort(listing *files)
{
    for (size_t i = 1; i < files->count; i++)
        if (compare_paths(&files->items[i - 1], &files->items[i]) > 0) {
            qsort(files->items, files->count, sizeof(listed), compare_paths);
            return;
        }
}

bool listing_pair_next(listing_pair *pair)
{
    pair->left = pair->left_next < pair->left_files->count ? &pair->left_files->items[pair->left_next] : nullptr;
    pair->right = pair->right_next < pair->right_files->count ? &pair->right_files->items[pair->right_next] : nullptr;
    int order = pair->left && pair->right ? compare_paths(pair->left, pair->right) : 0;
    if (order < 0)
        pair->right = nullptr;
    if (order > 0)
        pair->left = nullptr;
    pair->left_next += pair->left != nullptr;
    pair->right_next += pair->right != nullptr;
    return pair->left || pair->right;
}

algal_status listing_add_tree(listing *files, algal_arena *arena, git_repository *git, const git_oid *tree,
                              algal_str prefix, algal_error *err)
{
    SCOPED_GIT(tree, folder);
    TRY_GIT(libgit2.tree_lookup(&folder, git, tree), err, "cannot read the tree of ./%.*s", STR_ARG(prefix));
    for (size_t i = 0, count = libgit2.tree_entrycount(folder); i < count; i++) {
        const git_tree_entry *entry = libgit2.tree_entry_byindex(folder, i);
        algal_str name = str_of(libgit2.tree_entry_name(entry));
        if (!path_is_safe(name) || memchr(name.ptr, '/', name.len))
            return FAIL(err, ALGAL_CAPABILITY_DENIED, "the tree holds an unsafe path: %.*s%s", STR_ARG(prefix),
                        name.ptr);
        git_filemode_t mode = libgit2.tree_entry_filemode(entry);
        if (mode == GIT_FILEMODE_TREE)
            TRY(listing_add_tree(files, arena, git, libgit2.tree_entry_id(entry),
                                 STR_JOIN(arena, prefix, name, STR("/")), err));
        else
            PUSH(arena, files, {STR_JOIN(arena, prefix, name), *libgit2.tree_entry_id(entry), .mode = (file_mode)mode});
    }
    return ALGAL_OK;
}

typedef struct tree_writer {
    git_odb *objects;
    const listing *files;
    size_t next;
    buffer entries; /* of each folder that is open, outermost first */
} tree_writer;

static void add_entry(buffer *entries, algal_str mode, algal_str name, const git_oid *id)
{
    buffer_add(entries, mode);
    buffer_add(entries, name);
    buffer_add_char(entries, '\0');
    buffer_add(entries, (algal_str){(const char *)id->id, sizeof id->id});
}

static algal_str spell_mode(file_mode mode)
{
    if (mode == MODE_LINK || mode == MODE_SUBMODULE)
        return mode == MODE_LINK ? STR("120000 ") : STR("160000 ");
    return mode == MODE_EXECUTABLE ? STR("100755 ") : STR("100644 ");
}

static algal_status write_folder(git_oid *out, tree_writer *writer, algal_str folder, algal_error *err)
{
    size_t start = writer->entries.len;
    while (writer->next < writer->files->count) {
        const listed *file = &writer->files->items[writer->next];
        algal_str name = file->path;
        if (!str_strip_prefix(&name, folder))
            break;
        const char *slash = memchr(name.ptr, '/', name.len);
        if (slash) {
            git_oid id;
            name.len = (size_t)(slash - name.ptr);
            TRY(write_folder(&id, writer, str_take(file->path, folder.len + name.len + 1), err));
            add_entry(&writer->entries, STR("40000 "), name, &id);
        } else {
            add_entry(&writer->entries, spell_mode(file->mode), name, &file->id);
            writer->next++;
        }
    }
    TRY(object_write(out, writer->objects, GIT_OBJECT_TREE, str_drop(buffer_str(&writer->entries), start), err));
    writer->entries.len = start;
    return ALGAL_OK;
}

algal_status listing_write_tree(git_oid *out, git_odb *objects, const listing *files, algal_error *err)
{
    SCOPED_ARENA(scratch);
    tree_writer writer = {objects, files, .entries = {.arena = &scratch}};
    return write_folder(out, &writer, STR(""), err);
}
