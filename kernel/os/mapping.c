#include "kernel/os/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

static void unmap(void *resource)
{
    const algal_str *mapped = resource;
    munmap((void *)mapped->ptr, mapped->len);
}

algal_status file_map(algal_str *out, algal_arena *arena, const char *path, algal_error *err)
{
    *out = (algal_str){};
    SCOPED_FD fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return errno == ENOENT ? ALGAL_OK : FAIL_ERRNO(err, "cannot open %s", path);
    *out = STR("");
    if (status.st_size == 0)
        return ALGAL_OK;
    const void *bytes = mmap(nullptr, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return FAIL_ERRNO(err, "cannot read %s", path);
    *out = (algal_str){bytes, (size_t)status.st_size};
    arena_defer(arena, unmap, arena_copy(arena, out, sizeof *out));
    return ALGAL_OK;
}
