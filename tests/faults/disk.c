#include "tests/faults/disk.h"

#include "kernel/base/table.h"
#include "kernel/os/durable.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct inode inode;

typedef struct name {
    const char *text;
    inode *target;
} name;

typedef LIST(name) names;

/* A file or folder, with what it held at its last sync. */
struct inode {
    int fd; /* open, so that its number is not used again and it can be read once unlinked */
    bool is_folder;
    algal_str bytes;
    names entries;
};

static struct {
    algal_arena arena;
    table inodes;
    inode *root;
    bool lies;
    fault kind;
    size_t countdown;
    bool failed;
    bool dead;
    bool fills_up;
    uint64_t random;
} disk;

/* `real_NAME` is the system's call, and `wrap_NAME` is what the linker gives the kernel in its place. */
#define WRAP(call)                                                                                                     \
    extern typeof(call) real_##call __asm__("__real_" #call);                                                          \
    extern typeof(call) wrap_##call __asm__("__wrap_" #call)

WRAP(write);
WRAP(fsync);
WRAP(fdatasync);
WRAP(sync_file_range);
WRAP(ftruncate);
WRAP(linkat);
WRAP(renameat);
WRAP(unlinkat);
WRAP(mkdir);
WRAP(mkdirat);
WRAP(openat);

static int must(int result)
{
    if (result < 0) {
        perror("the simulated disk");
        abort();
    }
    return result;
}

static inode *inode_at(int folder, const char *path)
{
    struct stat info = {};
    must(fstatat(folder, path, &info, AT_EMPTY_PATH));
    algal_str number = {(const char *)&info.st_ino, sizeof info.st_ino};
    inode *known = table_get(&disk.inodes, number);
    if (known)
        return known;
    known = NEW(&disk.arena, inode);
    known->is_folder = S_ISDIR(info.st_mode);
    known->fd = must(*path ? real_openat(folder, path, O_RDONLY) : dup(folder));
    fd_close_with(&disk.arena, known->fd);
    table_put(&disk.inodes, &disk.arena, str_copy(&disk.arena, number), known);
    return known;
}

static algal_str live_bytes(const inode *file)
{
    struct stat info = {};
    must(fstat(file->fd, &info));
    char *bytes = arena_alloc(&disk.arena, (size_t)info.st_size);
    return (algal_str){bytes, (size_t)must((int)pread(file->fd, bytes, (size_t)info.st_size, 0))};
}

static names live_entries(const inode *folder)
{
    names entries = {};
    struct dirent **found;
    int count = scandirat(folder->fd, ".", &found, nullptr, alphasort);
    for (int i = 0; i < count; i++) {
        const char *text = str_cstr(&disk.arena, str_of(found[i]->d_name));
        if (strcmp(text, ".") != 0 && strcmp(text, "..") != 0)
            PUSH(&disk.arena, &entries, {text, inode_at(folder->fd, text)});
        free(found[i]);
    }
    if (count >= 0)
        free((void *)found);
    return entries;
}

static void note_synced(inode *synced)
{
    if (synced->is_folder)
        synced->entries = live_entries(synced);
    else
        synced->bytes = live_bytes(synced);
}

static void empty_folder(const inode *folder)
{
    names entries = live_entries(folder);
    EACH (entry, entries) {
        if (entry->target->is_folder)
            empty_folder(entry->target);
        must(real_unlinkat(folder->fd, entry->text, entry->target->is_folder ? AT_REMOVEDIR : 0));
    }
}

void disk_mount(const char *root, bool lies)
{
    if (disk.root)
        empty_folder(disk.root);
    algal_arena_free(&disk.arena);
    disk = (typeof(disk)){.lies = lies};
    disk.root = inode_at(AT_FDCWD, root);
}

void disk_arm(fault kind, size_t at)
{
    disk.kind = kind;
    disk.countdown = at;
    disk.failed = false;
}

bool disk_has_failed(void)
{
    return disk.failed;
}

bool disk_is_dead(void)
{
    return disk.dead;
}

void disk_revive(void)
{
    disk.kind = FAULT_NONE;
    disk.dead = disk.failed = disk.fills_up = false;
}

/* Below `bound`; always 0 with a zero seed. */
static size_t chance(size_t bound)
{
    disk.random ^= disk.random << 13;
    disk.random ^= disk.random >> 7;
    disk.random ^= disk.random << 17;
    return (size_t)(disk.random >> 11) % bound;
}

static inode *entry_named(names entries, const char *text)
{
    EACH (entry, entries)
        if (strcmp(entry->text, text) == 0)
            return entry->target;
    return nullptr;
}

/* Each name is, on its own, as it was synced or as it is now; and a file keeps any part of what was added to it. */
static inode *survivor(const inode *before)
{
    inode *after = NEW(&disk.arena, inode);
    after->is_folder = before->is_folder;
    if (!before->is_folder) {
        algal_str now = live_bytes(before);
        bool has_grown = str_starts_with(now, before->bytes);
        after->bytes = has_grown ? str_take(now, before->bytes.len + chance(2 * (now.len - before->bytes.len + 1)))
                                 : before->bytes;
        return after;
    }
    names now = live_entries(before);
    EACH (entry, before->entries) {
        const inode *kept = chance(2) ? entry_named(now, entry->text) : entry->target;
        if (kept)
            PUSH(&disk.arena, &after->entries, {entry->text, survivor(kept)});
    }
    EACH (entry, now)
        if (!entry_named(before->entries, entry->text) && chance(2))
            PUSH(&disk.arena, &after->entries, {entry->text, survivor(entry->target)});
    return after;
}

static void restore(inode *folder, const inode *image)
{
    EACH (entry, image->entries) {
        if (entry->target->is_folder) {
            must(real_mkdirat(folder->fd, entry->text, 0700));
            restore(inode_at(folder->fd, entry->text), entry->target);
        } else {
            SCOPED_FD fd = must(real_openat(folder->fd, entry->text, O_WRONLY | O_CREAT | O_EXCL, 0600));
            must((int)real_write(fd, str_chars(entry->target->bytes), entry->target->bytes.len));
            note_synced(inode_at(folder->fd, entry->text));
        }
    }
    note_synced(folder);
}

void disk_cut_power(uint64_t seed)
{
    disk.random = seed * UINT64_C(0x9e3779b97f4a7c15);
    const inode *image = survivor(disk.root);
    empty_folder(disk.root);
    restore(disk.root, image);
}

/* Counts a call. Gives whether it fails, having set errno. */
static bool fails(bool is_write)
{
    errno = EIO;
    if (disk.dead)
        return true;
    if (disk.fills_up) {
        disk.fills_up = false;
        errno = ENOSPC;
        return true;
    }
    bool only_writes = disk.kind == FAULT_TORN_WRITE || disk.kind == FAULT_SHORT_WRITE;
    if (!disk.kind || disk.failed || (only_writes && !is_write) || disk.countdown-- > 0)
        return false;
    disk.failed = true;
    disk.dead = disk.kind == FAULT_DEATH || disk.kind == FAULT_TORN_WRITE;
    errno = disk.kind == FAULT_ENOSPC ? ENOSPC : EIO;
    return true;
}

ssize_t wrap_write(int fd, const void *bytes, size_t len)
{
    bool had_failed = disk.failed;
    if (!fails(true))
        return real_write(fd, bytes, len);
    if (had_failed || disk.kind == FAULT_DEATH || disk.kind == FAULT_EIO)
        return -1;
    disk.fills_up = disk.kind == FAULT_ENOSPC;
    return real_write(fd, bytes, len / 2);
}

int wrap_fsync(int fd)
{
    if (fails(false))
        return -1;
    if (!disk.lies)
        note_synced(inode_at(fd, ""));
    return 0;
}

int wrap_fdatasync(int fd)
{
    return wrap_fsync(fd);
}

/* It promises nothing. */
int wrap_sync_file_range(int, off_t, off_t, unsigned)
{
    return 0;
}

int wrap_ftruncate(int fd, off_t len)
{
    return fails(false) ? -1 : real_ftruncate(fd, len);
}

int wrap_linkat(int from_folder, const char *from, int to_folder, const char *to, int flags)
{
    return fails(false) ? -1 : real_linkat(from_folder, from, to_folder, to, flags);
}

int wrap_renameat(int from_folder, const char *from, int to_folder, const char *to)
{
    return fails(false) ? -1 : real_renameat(from_folder, from, to_folder, to);
}

int wrap_unlinkat(int folder, const char *path, int flags)
{
    return fails(false) ? -1 : real_unlinkat(folder, path, flags);
}

int wrap_mkdir(const char *path, mode_t mode)
{
    return fails(false) ? -1 : real_mkdir(path, mode);
}

int wrap_mkdirat(int folder, const char *path, mode_t mode)
{
    return fails(false) ? -1 : real_mkdirat(folder, path, mode);
}

/* The kernel creates files for their owner alone. Making an empty one is not counted: the write that follows is. */
int wrap_openat(int folder, const char *path, int flags, ...)
{
    errno = EIO;
    return disk.dead && (flags & O_CREAT) ? -1 : real_openat(folder, path, flags, 0600);
}
