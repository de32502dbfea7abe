#include "kernel/os/durable.h"

#include "kernel/base/digest.h"
#include "kernel/os/system.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define STAGED_PREFIX ".tmp-"

/* In a lock file, names have the bytes below this one, and each millisecond has one from here on. */
constexpr off_t FIRST_TIME_BYTE = (off_t)1 << 56;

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

algal_status durable_stage(const char **out, algal_arena *arena, int folder, algal_str bytes, bool one_of_many,
                           algal_error *err)
{
    const char *name = STR_JOIN(arena, STR(STAGED_PREFIX), os_random_hex(arena, 12)).ptr;
    SCOPED_FD fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return FAIL_ERRNO(err, "cannot write");
    algal_status status = fd_write_all(fd, bytes, err);
    if (status != ALGAL_OK) {
        unlinkat(folder, name, 0);
        return status;
    }
    /* With every file of a batch already on its way, the first sync commits them all and the rest find little to do. */
    if (!one_of_many)
        (void)sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    *out = name;
    return ALGAL_OK;
}

algal_status durable_settle(int folder, const char *staged, algal_error *err)
{
    SCOPED_FD fd = openat(folder, staged, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && fdatasync(fd) == 0 ? ALGAL_OK : FAIL_ERRNO(err, "cannot sync");
}

algal_status durable_settle_all(int folder, algal_error *err)
{
    return syncfs(folder) == 0 ? ALGAL_OK : FAIL_ERRNO(err, "cannot sync");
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
    TRY(durable_stage(&staged, &scratch, folder, bytes, false, err));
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

static int64_t milliseconds(struct timespec time)
{
    return (time.tv_sec * 1000) + (time.tv_nsec / 1'000'000);
}

int64_t durable_now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return milliseconds(now);
}

/* A file system that keeps whole seconds has rounded down, and a file must never seem older than it is. */
static int64_t latest_write_ms(const struct stat *info)
{
    return milliseconds(info->st_mtim) + (info->st_mtim.tv_nsec ? 0 : 999);
}

bool durable_written_ms(int64_t *out, int folder, const char *name)
{
    struct stat info;
    if (fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    *out = latest_write_ms(&info);
    return true;
}

static int open_entry(int folder, const char *name)
{
    return openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

/* The file's own lock puts a renewal wholly before an expiry or wholly after it. */
bool durable_renew(int folder, const char *name)
{
    SCOPED_FD fd = open_entry(folder, name);
    struct stat info;
    return fd >= 0 && flock(fd, LOCK_SH) == 0 && futimens(fd, nullptr) == 0 && fstat(fd, &info) == 0 &&
           info.st_nlink > 0;
}

algal_status durable_expire(bool *out, int folder, const char *name, int64_t before_ms, algal_error *err)
{
    *out = false;
    SCOPED_FD fd = open_entry(folder, name);
    struct stat info;
    if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) != 0 || fstat(fd, &info) != 0)
        return errno == ENOENT || errno == EWOULDBLOCK ? ALGAL_OK : FAIL_ERRNO(err, "cannot remove");
    if (info.st_nlink == 0 || latest_write_ms(&info) >= before_ms)
        return ALGAL_OK;
    *out = unlinkat(folder, name, 0) == 0;
    return *out || errno == ENOENT ? ALGAL_OK : FAIL_ERRNO(err, "cannot remove");
}

algal_status durable_expire_staged(int folder, int64_t before_ms, algal_error *err)
{
    SCOPED_FD fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = fd < 0 ? nullptr : fdopendir(fd);
    if (!listing)
        return FAIL_ERRNO(err, "cannot list");
    fd_take(&fd);
    algal_status status = ALGAL_OK;
    bool removed;
    for (const struct dirent *found; status == ALGAL_OK && (found = readdir(listing));)
        if (str_starts_with(str_of(found->d_name), STR(STAGED_PREFIX)))
            status = durable_expire(&removed, folder, found->d_name, before_ms, err);
    closedir(listing);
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
    struct flock since = {.l_type = F_RDLCK, .l_start = FIRST_TIME_BYTE + durable_now_ms(), .l_len = 1};
    *out = fcntl(fd, F_OFD_SETLK, &byte) == 0 && fcntl(fd, F_OFD_SETLK, &since) == 0;
    return *out || errno == EAGAIN || errno == EACCES ? ALGAL_OK : FAIL_ERRNO(err, "cannot lock");
}

algal_status lock_oldest(int64_t *out, int fd, algal_error *err)
{
    /* The system names any one lock in a range, so the range is narrowed until it has none. Length 0 has no end. */
    for (off_t length = 0;;) {
        struct flock found = {.l_type = F_WRLCK, .l_start = FIRST_TIME_BYTE, .l_len = length};
        if (fcntl(fd, F_OFD_GETLK, &found) != 0)
            return FAIL_ERRNO(err, "cannot look at the locks");
        if (found.l_type == F_UNLCK)
            return ALGAL_OK;
        *out = length = found.l_start - FIRST_TIME_BYTE;
        if (length <= 0)
            return ALGAL_OK;
    }
}

void lock_release(int fd)
{
    struct flock whole = {.l_type = F_UNLCK};
    fcntl(fd, F_OFD_SETLK, &whole);
}
