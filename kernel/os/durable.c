#include "kernel/os/durable.h"

#include "kernel/base/digest.h"
#include "kernel/os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

int fd_take(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

static void close_deferred(void *fd)
{
    fd_close(fd);
}

void fd_close_with(algal_arena *arena, int fd)
{
    arena_defer(arena, close_deferred, arena_copy(arena, &fd, sizeof fd));
}

algal_status durable_stage(const char **out, algal_arena *arena, int folder, algal_str bytes, algal_error *err)
{
    const char *name = STR_JOIN(arena, STR(".tmp-"), os_random_hex(arena, 12)).ptr;
    SCOPED_FD fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return FAIL_ERRNO(err, "cannot write");
    algal_status status = fd_write_all(fd, bytes, err);
    if (status != ALGAL_OK) {
        unlinkat(folder, name, 0);
        return status;
    }
    /* With every file of a batch already on its way, the first sync commits them all and the rest find little to do. */
    (void)sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    *out = name;
    return ALGAL_OK;
}

algal_status durable_settle(int folder, const char *staged, algal_error *err)
{
    SCOPED_FD fd = openat(folder, staged, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && fdatasync(fd) == 0 ? ALGAL_OK : FAIL_ERRNO(err, "cannot sync");
}

algal_status durable_publish(int folder, const char *staged, const char *name, bool replace, algal_error *err)
{
    if (replace)
        return renameat(folder, staged, folder, name) == 0 ? ALGAL_OK : FAIL_ERRNO(err, "cannot replace");
    if (linkat(folder, staged, folder, name, 0) != 0 && errno != EEXIST)
        return FAIL_ERRNO(err, "cannot create");
    unlinkat(folder, staged, 0);
    return ALGAL_OK;
}

algal_status durable_sync_folder(int folder, algal_error *err)
{
    return fsync(folder) == 0 ? ALGAL_OK : FAIL_ERRNO(err, "cannot sync");
}

algal_status durable_make_folder(const char *path, algal_error *err)
{
    if (file_is_folder(path))
        return ALGAL_OK;
    SCOPED_ARENA(scratch);
    const char *parent = path_parent(&scratch, path);
    if (strcmp(parent, path) != 0)
        TRY(durable_make_folder(parent, err));
    SCOPED_FD above = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (above < 0 || (mkdir(path, 0700) != 0 && errno != EEXIST))
        return FAIL_ERRNO(err, "cannot create %s", path);
    TRY_AT(durable_sync_folder(above, err), err, "%s", parent);
    return ALGAL_OK;
}

static algal_status replace_in(int folder, const char *name, algal_str bytes, algal_error *err)
{
    SCOPED_ARENA(scratch);
    const char *staged;
    TRY(durable_stage(&staged, &scratch, folder, bytes, err));
    if (durable_settle(folder, staged, err) != ALGAL_OK ||
        durable_publish(folder, staged, name, true, err) != ALGAL_OK) {
        unlinkat(folder, staged, 0);
        return err->code;
    }
    return durable_sync_folder(folder, err);
}

algal_status durable_replace(const char *path, algal_str bytes, algal_error *err)
{
    SCOPED_ARENA(scratch);
    const char *parent = path_parent(&scratch, path);
    TRY(durable_make_folder(parent, err));
    SCOPED_FD folder = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return FAIL_ERRNO(err, "cannot open %s", parent);
    const char *slash = strrchr(path, '/');
    TRY_AT(replace_in(folder, slash ? slash + 1 : path, bytes, err), err, "%s", path);
    return ALGAL_OK;
}

/* Where the last whole line of a file of `size` bytes ends. */
static algal_status find_line_end(off_t *out, int fd, off_t size, algal_error *err)
{
    char block[512];
    for (*out = size; *out > 0;) {
        size_t len = *out < (off_t)sizeof block ? (size_t)*out : sizeof block;
        *out -= (off_t)len;
        if (TEMP_FAILURE_RETRY(pread(fd, block, len, *out)) != (ssize_t)len)
            return FAIL_ERRNO(err, "cannot read");
        const char *newline = memrchr(block, '\n', len);
        if (newline) {
            *out += newline - block + 1;
            break;
        }
    }
    return ALGAL_OK;
}

static algal_status append_alone(bool *out, int fd, algal_str lines, bool sync, algal_error *err)
{
    off_t size = lseek(fd, 0, SEEK_END);
    off_t end;
    if (size < 0)
        return FAIL_ERRNO(err, "cannot read");
    TRY(find_line_end(&end, fd, size, err));
    if (end != size && ftruncate(fd, end) != 0)
        return FAIL_ERRNO(err, "cannot drop a torn entry");
    *out = end == 0;

    algal_status status = fd_write_all(fd, lines, err);
    if (status == ALGAL_OK && sync && fdatasync(fd) != 0)
        status = FAIL_ERRNO(err, "cannot sync");
    /* After a failed sync the cache may show lines that the disk will never have. */
    if (status != ALGAL_OK && ftruncate(fd, end) != 0)
        error_hint(err, "the entry could not be taken back either");
    return status;
}

algal_status durable_append(bool *out, int fd, algal_str lines, bool sync, algal_error *err)
{
    struct flock whole = {.l_type = F_WRLCK};
    if (TEMP_FAILURE_RETRY(fcntl(fd, F_OFD_SETLKW, &whole)) != 0)
        return FAIL_ERRNO(err, "cannot lock");
    algal_status status = append_alone(out, fd, lines, sync, err);
    lock_release(fd);
    return status;
}

algal_status lock_try(bool *out, int fd, algal_str name, algal_error *err)
{
    /* Each name has one byte of the empty file, so there are no lock files to clean up. */
    algal_digest digest = digest_of(name);
    off_t place = 0;
    for (size_t i = 0; i < 7; i++)
        place = (place * 256) + digest.bytes[i];
    struct flock byte = {.l_type = F_WRLCK, .l_start = place, .l_len = 1};
    *out = fcntl(fd, F_OFD_SETLK, &byte) == 0;
    return *out || errno == EAGAIN || errno == EACCES ? ALGAL_OK : FAIL_ERRNO(err, "cannot lock");
}

void lock_release(int fd)
{
    struct flock whole = {.l_type = F_UNLCK};
    fcntl(fd, F_OFD_SETLK, &whole);
}
