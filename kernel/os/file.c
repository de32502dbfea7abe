#include "kernel/os/file.h"

#include "kernel/base/text.h"
#include "kernel/os/system.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

void fd_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* What a regular file has left to read; 0 for anything else. */
static size_t bytes_ahead(int fd)
{
    struct stat info;
    off_t at = lseek(fd, 0, SEEK_CUR);
    return at >= 0 && fstat(fd, &info) == 0 && S_ISREG(info.st_mode) && info.st_size > at ? (size_t)(info.st_size - at)
                                                                                          : 0;
}

algal_status fd_read_all(algal_str *out, algal_arena *arena, int fd, size_t limit, algal_error *err)
{
    size_t expected = bytes_ahead(fd);
    buffer bytes = {.arena = arena};
    while (expected <= limit && bytes.len <= limit) {
        /* One byte beyond the expected size lets the read that finds the end go without growing the buffer. */
        char *end = buffer_reserve(&bytes, bytes.len ? 1 : expected + 1);
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, end, bytes.capacity - bytes.len - 1));
        if (got < 0)
            return FAIL_ERRNO(err, "cannot read");
        if (got == 0) {
            *out = buffer_str(&bytes);
            return ALGAL_OK;
        }
        bytes.len += (size_t)got;
    }
    return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "larger than the limit of %zu bytes", limit);
}

algal_status fd_write_all(int fd, algal_str bytes, algal_error *err)
{
    while (bytes.len) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes.ptr, bytes.len));
        if (written < 0)
            return FAIL_ERRNO(err, "cannot write");
        bytes = str_drop(bytes, (size_t)written);
    }
    return ALGAL_OK;
}

static bool is_stdin(const char *path)
{
    return strcmp(path, "-") == 0;
}

const char *file_label(const char *path)
{
    return is_stdin(path) ? "standard input" : path;
}

algal_status file_read(algal_str *out, algal_arena *arena, const char *path, size_t limit, algal_error *err)
{
    SCOPED_FD fd = is_stdin(path) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return FAIL_ERRNO(err, "cannot open %s", file_label(path));
    TRY_AT(fd_read_all(out, arena, fd, limit, err), err, "%s", file_label(path));
    return ALGAL_OK;
}

algal_status file_read_text(algal_str *out, algal_arena *arena, const char *path, size_t limit, algal_error *err)
{
    TRY(file_read(out, arena, path, limit, err));
    str_strip_prefix(out, STR("\xEF\xBB\xBF"));
    size_t valid = text_valid_prefix(*out);
    if (valid == out->len)
        return ALGAL_OK;

    text_position at = text_locate(*out, valid);
    algal_error_set(err, ALGAL_PARSE_FAILED, "the file is not UTF-8");
    error_at(err, "%s: line %zu, column %zu", file_label(path), at.line, at.column);
    error_hint(err, "save it with the UTF-8 encoding, not UTF-16 or Latin-1");
    return ALGAL_PARSE_FAILED;
}

static algal_status make_parents(algal_arena *arena, const char *path, algal_error *err)
{
    const char *parent = path_parent(arena, path);
    if (file_exists(parent) || strcmp(parent, path) == 0)
        return ALGAL_OK;
    TRY(make_parents(arena, parent, err));
    return mkdir(parent, 0777) == 0 || errno == EEXIST ? ALGAL_OK : FAIL_ERRNO(err, "cannot create %s", parent);
}

static algal_status write_file(const char *path, int flags, mode_t mode, algal_str bytes, algal_error *err)
{
    SCOPED_FD fd = open(path, O_WRONLY | O_CLOEXEC | flags, mode);
    return fd < 0 ? FAIL_ERRNO(err, "cannot write") : fd_write_all(fd, bytes, err);
}

algal_status file_save(const char *path, algal_str bytes, algal_error *err)
{
    /* A rename would put a plain file in the place of a link, a pipe or /dev/stdout. */
    struct stat info;
    bool exists = lstat(path, &info) == 0;
    if (exists && !S_ISREG(info.st_mode)) {
        TRY_AT(write_file(path, O_CREAT | O_TRUNC, 0666, bytes, err), err, "%s", path);
        return ALGAL_OK;
    }
    SCOPED_ARENA(scratch);
    TRY(make_parents(&scratch, path, err));
    const char *staged =
        str_format(&scratch, "%s/.algal-%s", path_parent(&scratch, path), os_random_hex(&scratch, 8).ptr).ptr;
    /* A file that was private stays so. */
    algal_status status = write_file(staged, O_CREAT | O_EXCL, exists ? info.st_mode & 0777 : 0666, bytes, err);
    if (status == ALGAL_OK && rename(staged, path) != 0)
        status = FAIL_ERRNO(err, "cannot write");
    if (status != ALGAL_OK) {
        unlink(staged);
        error_at(err, "%s", path);
    }
    return status;
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool file_is_folder(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

algal_status folder_list(str_list *out, algal_arena *arena, const char *path, algal_error *err)
{
    *out = (str_list){};
    DIR *folder = opendir(path);
    if (!folder)
        return errno == ENOENT ? ALGAL_OK : FAIL_ERRNO(err, "cannot list %s", path);

    const struct dirent *entry;
    while (errno = 0, entry = readdir(folder))
        if (entry->d_name[0] != '.')
            PUSH(arena, out, str_copy(arena, str_of(entry->d_name)));
    algal_status status = errno ? FAIL_ERRNO(err, "cannot list %s", path) : ALGAL_OK;
    closedir(folder);
    str_sort(out->items, out->count);
    return status;
}

const char *path_join(algal_arena *arena, const char *folder, const char *name)
{
    if (name[0] == '/')
        return str_cstr(arena, str_of(name));
    algal_str base = str_of(folder);
    str_strip_suffix(&base, STR("/"));
    return STR_JOIN(arena, base, STR("/"), str_of(name)).ptr;
}

const char *path_parent(algal_arena *arena, const char *path)
{
    return dirname(arena_copy(arena, path, strlen(path) + 1));
}

algal_status path_resolve(const char **out, algal_arena *arena, const char *path, algal_error *err)
{
    char *resolved = realpath(path, nullptr);
    if (!resolved)
        return FAIL_ERRNO(err, "cannot find %s", path);
    arena_defer(arena, free, resolved);
    *out = resolved;
    return ALGAL_OK;
}
