#include "repair/git/internal.h"

#include "kernel/base/buffer.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <strings.h>
#include <sys/sendfile.h>
#include <unistd.h>

constexpr int OPEN_FOLDER = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
constexpr int CREATE_FILE = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;

bool path_is_git(algal_str path)
{
    str_strip_suffix(&path, STR("/"));
    return str_equal(path, STR(".git")) || str_ends_with(path, STR("/.git"));
}

bool path_is_safe(algal_str path)
{
    if (memchr(str_chars(path), '\0', path.len))
        return false;
    for (algal_str name; str_split(&name, &path, STR("/"));)
        if (!name.len || (name.ptr[0] == '.' && (name.len == 1 || str_is(name, "..") ||
                                                 (name.len == 4 && strncasecmp(name.ptr, ".git", 4) == 0))))
            return false;
    return true;
}

static bool is_folder(int folder, const struct dirent *entry)
{
    struct stat info;
    if (entry->d_type != DT_UNKNOWN)
        return entry->d_type == DT_DIR;
    return fstatat(folder, entry->d_name, &info, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(info.st_mode);
}

/* A folder's name ends in a slash, so that sorting the names sorts whole paths. */
static bool read_names(str_list *out, algal_arena *arena, int folder)
{
    DIR *stream = fdopendir(fcntl(folder, F_DUPFD_CLOEXEC, 0));
    if (!stream)
        return false;
    const struct dirent *entry;
    while (errno = 0, entry = readdir(stream)) {
        algal_str name = str_of(entry->d_name);
        if (!str_is(name, ".") && !str_is(name, ".."))
            PUSH(arena, out, STR_JOIN(arena, name, is_folder(folder, entry) ? STR("/") : STR("")));
    }
    bool whole = errno == 0;
    closedir(stream);
    str_sort(out->items, out->count);
    return whole;
}

typedef struct walk {
    disk_visitor *visit;
    void *context;
    buffer path;
} walk;

static algal_status walk_folder(walk *state, int parent, const char *folder_name, algal_error *err)
{
    SCOPED_ARENA(scratch);
    SCOPED_FD folder = openat(parent, folder_name, OPEN_FOLDER);
    /* As for Git, a folder that has gone or that we may not read holds nothing. */
    if (folder < 0 && parent != AT_FDCWD && (errno == ENOENT || errno == EACCES))
        return ALGAL_OK;
    str_list names = {};
    if (folder < 0 || !read_names(&names, &scratch, folder))
        return FAIL_ERRNO(err, "cannot list %s", state->path.len ? buffer_str(&state->path).ptr : folder_name);

    size_t start = state->path.len;
    EACH (name, names) {
        state->path.len = start;
        buffer_add(&state->path, *name);
        algal_str bare = *name;
        bool has_slash = str_strip_suffix(&bare, STR("/"));
        visit_choice choice = state->visit(state->context, buffer_str(&state->path), has_slash);
        if (choice == VISIT_ENTER)
            TRY(walk_folder(state, folder, str_cstr(&scratch, bare), err));
        else if (choice == VISIT_REMOVE)
            TRY(disk_remove(folder, str_cstr(&scratch, bare), err));
    }
    return ALGAL_OK;
}

algal_status disk_walk(const char *root, disk_visitor *visit, void *context, algal_error *err)
{
    SCOPED_ARENA(scratch);
    return walk_folder(&(walk){visit, context, {.arena = &scratch}}, AT_FDCWD, root, err);
}

static visit_choice remove_all(void *, algal_str, bool)
{
    return VISIT_REMOVE;
}

algal_status disk_remove(int folder, const char *name, algal_error *err)
{
    if (unlinkat(folder, name, 0) == 0 || errno == ENOENT)
        return ALGAL_OK;
    if (errno == EISDIR) {
        SCOPED_ARENA(scratch);
        /* Some tools, such as Go's, leave their folders read-only. */
        if (fchmodat(folder, name, S_IRWXU, 0) != 0)
            return FAIL_ERRNO(err, "cannot remove %s", name);
        TRY(walk_folder(&(walk){remove_all, .path = {.arena = &scratch}}, folder, name, err));
        if (unlinkat(folder, name, AT_REMOVEDIR) == 0)
            return ALGAL_OK;
    }
    return FAIL_ERRNO(err, "cannot remove %s", name);
}

algal_status disk_open_folder(int *out, const char *path, algal_error *err)
{
    *out = open(path, OPEN_FOLDER);
    return *out < 0 ? FAIL_ERRNO(err, "cannot open %s", path) : ALGAL_OK;
}

file_mode disk_mode(const struct stat *info)
{
    if (S_ISREG(info->st_mode))
        return info->st_mode & S_IXUSR ? MODE_EXECUTABLE : MODE_FILE;
    return S_ISLNK(info->st_mode) ? MODE_LINK : MODE_ABSENT;
}

algal_status disk_read(algal_str *out, algal_arena *arena, int folder, const char *path, file_mode mode,
                       algal_error *err)
{
    if (mode == MODE_LINK) {
        char target[PATH_MAX];
        ssize_t length = readlinkat(folder, path, target, sizeof target);
        if (length < 0)
            return FAIL_ERRNO(err, "cannot read %s", path);
        *out = str_copy(arena, (algal_str){target, (size_t)length});
        return ALGAL_OK;
    }
    SCOPED_FD fd = openat(folder, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return FAIL_ERRNO(err, "cannot read %s", path);
    TRY_AT(fd_read_all(out, arena, fd, FILE_MAX_BYTES, err), err, "%s", path);
    return ALGAL_OK;
}

algal_status disk_create(int folder, const char *path, file_state state, algal_error *err)
{
    if (state.mode == MODE_LINK) {
        SCOPED_ARENA(scratch);
        bool linked = symlinkat(str_cstr(&scratch, state.bytes), folder, path) == 0;
        return linked ? ALGAL_OK : FAIL_ERRNO(err, "cannot create %s", path);
    }
    SCOPED_FD fd = openat(folder, path, CREATE_FILE, state.mode == MODE_EXECUTABLE ? 0777 : 0666);
    if (fd < 0)
        return FAIL_ERRNO(err, "cannot create %s", path);
    TRY_AT(fd_write_all(fd, state.bytes, err), err, "%s", path);
    return ALGAL_OK;
}

algal_status disk_copy(int from, int to, const char *path, algal_error *err)
{
    struct stat info;
    if (fstatat(from, path, &info, AT_SYMLINK_NOFOLLOW) != 0)
        return FAIL_ERRNO(err, "cannot copy %s", path);
    if (S_ISLNK(info.st_mode)) {
        SCOPED_ARENA(scratch);
        file_state link = {.mode = MODE_LINK};
        TRY(disk_read(&link.bytes, &scratch, from, path, MODE_LINK, err));
        return disk_create(to, path, link, err);
    }
    SCOPED_FD source = openat(from, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    SCOPED_FD copy = source < 0 ? -1 : openat(to, path, CREATE_FILE, info.st_mode & ACCESSPERMS);
    ssize_t sent = copy < 0 ? -1 : 1;
    while (sent > 0)
        sent = TEMP_FAILURE_RETRY(sendfile(copy, source, nullptr, INT_MAX));
    /* With its old time, a carried build product is older than every pinned source, and so is built again. */
    bool copied = sent == 0 && futimens(copy, (struct timespec[]){info.st_atim, info.st_mtim}) == 0;
    return copied ? ALGAL_OK : FAIL_ERRNO(err, "cannot copy %s", path);
}
