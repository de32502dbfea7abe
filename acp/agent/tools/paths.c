#include "acp/agent/tools/paths.h"

#include "kernel/os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Like realpath, for a path whose last parts need not exist yet. */
static algal_status resolve(const char **out, algal_arena *arena, const char *path, algal_error *err)
{
    char real[PATH_MAX];
    algal_str existing = str_of(path);
    while (!realpath(str_cstr(arena, existing), real)) {
        struct stat link;
        if (errno != ENOENT)
            return FAIL_ERRNO(err, "cannot resolve %s", path);
        if (lstat(str_cstr(arena, existing), &link) == 0)
            return FAIL(err, ALGAL_IO_FAILED, "%.*s is a link to something that does not exist", STR_ARG(existing));
        do
            existing.len--;
        while (existing.len > 1 && existing.ptr[existing.len] != '/');
    }

    *out = str_cstr(arena, str_of(real));
    algal_str missing = str_drop(str_of(path), existing.len);
    for (algal_str name; str_split(&name, &missing, STR("/"));) {
        if (str_is(name, ".."))
            return FAIL(err, ALGAL_IO_FAILED, "%s passes through a folder that does not exist", path);
        if (name.len > 0 && !str_is(name, "."))
            *out = path_join(arena, *out, str_cstr(arena, name));
    }
    return ALGAL_OK;
}

/* The rest of `path` after `folder`, or nullptr when it is not inside. */
static const char *within(const char *folder, const char *path)
{
    size_t len = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    if (strncmp(folder, path, len) != 0 || (path[len] != '/' && path[len] != '\0'))
        return nullptr;
    return path[len] == '/' ? path + len + 1 : path + len;
}

static algal_status refuse_private(algal_str given, algal_error *err)
{
    return FAIL(err, ALGAL_CAPABILITY_DENIED, "%.*s is private to ALGAL", STR_ARG(given));
}

algal_status path_confine(confined_path *out, algal_arena *arena, str_list folders, algal_str given, algal_error *err)
{
    if (given.len >= PATH_MAX || memchr(str_chars(given), '\0', given.len))
        return FAIL(err, ALGAL_IO_FAILED, "the path is too long, or holds a NUL");
    const char *real;
    TRY(resolve(&real, arena, path_join(arena, str_cstr(arena, folders.items[0]), str_cstr(arena, given)), err));

    EACH (folder, folders) {
        const char *named = str_cstr(arena, *folder);
        char root[PATH_MAX];
        const char *inner = realpath(named, root) ? within(root, real) : nullptr;
        if (!inner)
            continue;
        /* A session opened in the home folder holds ALGAL's own, where the keys are. */
        if (str_contains(STR_JOIN(arena, STR("/"), str_of(inner), STR("/")), STR("/.algal/")))
            return refuse_private(given, err);
        const char *editor = *inner ? path_join(arena, named, inner) : named;
        const char *relative = *inner ? inner : ".";
        *out = (confined_path){real, editor, folder == folders.items ? relative : editor, inner};
        return ALGAL_OK;
    }
    return FAIL(err, ALGAL_CAPABILITY_DENIED, "%.*s is outside this session's folders", STR_ARG(given));
}

str_list path_own_folders(algal_arena *arena, const agent_session *session)
{
    str_list resolved = {};
    EACH (folder, session->own_folders) {
        SCOPED_ERROR(not_made_yet);
        const char *real;
        if (path_resolve(&real, arena, str_cstr(arena, *folder), &not_made_yet) == ALGAL_OK)
            PUSH(arena, &resolved, str_of(real));
    }
    return resolved;
}

algal_status path_in_session(confined_path *out, algal_arena *arena, const agent_session *session, algal_str given,
                             algal_error *err)
{
    str_list folders = {};
    PUSH(arena, &folders, str_of(session->cwd));
    for (size_t i = 1; i < session->folders.count; i++)
        PUSH(arena, &folders, str_of(session->folders.items[i]));
    TRY(path_confine(out, arena, folders, given, err));

    str_list own = path_own_folders(arena, session);
    EACH (folder, own) {
        /* A person who opens one of them, or a folder within, means to work there. */
        bool lies_below = folder->len > (size_t)(out->inner - out->real);
        if (lies_below && within(folder->ptr, out->real))
            return refuse_private(given, err);
    }
    return ALGAL_OK;
}

bool path_is_dotfile(const confined_path *path)
{
    return path->inner[0] == '.' || strstr(path->inner, "/.");
}

static const char *last_name(const confined_path *path)
{
    return strrchr(path->real, '/') + 1;
}

/* Opens the folder that holds `path`, one name at a time, refusing links. Gives -1 and sets errno on failure. */
static int open_parent(algal_arena *arena, const confined_path *path, bool create)
{
    int folder = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    algal_str rest = {path->real, (size_t)(last_name(path) - path->real)};
    for (algal_str part; folder >= 0 && str_split(&part, &rest, STR("/"));) {
        if (part.len == 0)
            continue;
        const char *name = str_cstr(arena, part);
        constexpr int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
        int next = openat(folder, name, flags);
        if (next < 0 && errno == ENOENT && create && (mkdirat(folder, name, 0777) == 0 || errno == EEXIST))
            next = openat(folder, name, flags);
        int cause = errno;
        close(folder);
        errno = cause;
        folder = next;
    }
    return folder;
}

algal_status path_read(algal_str *out, algal_arena *arena, const confined_path *path, size_t limit, algal_error *err)
{
    SCOPED_FD folder = open_parent(arena, path, false);
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    SCOPED_FD file = folder < 0 ? -1 : openat(folder, last_name(path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0 && errno == ENOENT)
        return FAIL(err, ALGAL_STORE_MISS, "%s does not exist", path->label);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0)
        return FAIL_ERRNO(err, "cannot read %s", path->label);
    if (!S_ISREG(status.st_mode))
        return FAIL(err, ALGAL_IO_FAILED, "%s is %s", path->label,
                    S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
    if ((size_t)status.st_size > limit)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "%s is larger than %zu MiB", path->label, limit >> 20);
    return fd_read_all(out, arena, file, limit, err);
}

algal_status path_open_folder(int *out, algal_arena *arena, const confined_path *path, algal_error *err)
{
    *out = open_parent(arena, &(confined_path){.real = path_join(arena, path->real, ".")}, false);
    return *out < 0 ? FAIL_ERRNO(err, "cannot list %s", path->label) : ALGAL_OK;
}

algal_status path_make_parents(algal_arena *arena, const confined_path *path, algal_error *err)
{
    SCOPED_FD folder = open_parent(arena, path, true);
    return folder < 0 ? FAIL_ERRNO(err, "cannot make the folder of %s", path->label) : ALGAL_OK;
}

static algal_status fill_and_rename(int folder, int file, const char *temporary, const confined_path *path,
                                    algal_str bytes, algal_error *err)
{
    struct stat old;
    if (fstatat(folder, last_name(path), &old, AT_SYMLINK_NOFOLLOW) == 0) {
        /* A rename needs no right to the file that it replaces. */
        if (faccessat(folder, last_name(path), W_OK, 0) != 0 || fchmod(file, old.st_mode & 0777) != 0)
            return FAIL_ERRNO(err, "cannot write %s", path->label);
        /* Only root may give a file away, and for anyone else the new one is rightly their own. */
        if (fchown(file, old.st_uid, old.st_gid) != 0 && errno != EPERM)
            return FAIL_ERRNO(err, "cannot write %s", path->label);
    }
    TRY_AT(fd_write_all(file, bytes, err), err, "%s", path->label);
    if (fsync(file) != 0 || renameat(folder, temporary, folder, last_name(path)) != 0)
        return FAIL_ERRNO(err, "cannot write %s", path->label);
    /* The journal is about to say that this happened. */
    SCOPED_FD listing = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return listing < 0 || fsync(listing) != 0 ? FAIL_ERRNO(err, "cannot sync %s", path->label) : ALGAL_OK;
}

algal_status path_write(algal_arena *arena, const confined_path *path, algal_str bytes, algal_error *err)
{
    const char *temporary = STR_JOIN(arena, STR(".algal-"), os_random_hex(arena, 8)).ptr;
    SCOPED_FD folder = open_parent(arena, path, true);
    SCOPED_FD file = folder < 0 ? -1 : openat(folder, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0)
        return FAIL_ERRNO(err, "cannot write %s", path->label);
    algal_status status = fill_and_rename(folder, file, temporary, path, bytes, err);
    if (status != ALGAL_OK)
        unlinkat(folder, temporary, 0);
    return status;
}
