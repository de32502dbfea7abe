/*
 * A disk that fails to order. The linker sends the kernel's writes, syncs, links and renames here, where they are
 * counted, and one of them goes wrong. A sync notes what has become durable, so that a power cut can undo the rest.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef enum fault : uint8_t {
    FAULT_NONE,
    FAULT_DEATH,       /* neither this call nor any later one has an effect */
    FAULT_TORN_WRITE,  /* the same, after half of a write */
    FAULT_SHORT_WRITE, /* half of a write succeeds, as it may */
    FAULT_ENOSPC,      /* this call fails; if it is a write, after half of it */
    FAULT_EIO,
} fault;

/* Starts again with `root`, an empty folder, as the whole disk. A disk that `lies` makes nothing durable. */
void disk_mount(const char *root, bool lies);
/* Makes call number `at` from now go wrong. The two kinds of bad write count writes only. */
void disk_arm(fault kind, size_t at);
/* Whether the armed fault has happened. */
bool disk_has_failed(void);
bool disk_is_dead(void);
/* A new process finds the disk as the last one left it, with nothing armed. */
void disk_revive(void);
/* Drops what was not synced: all of it with a zero seed, and otherwise a random part. */
void disk_cut_power(uint64_t seed);
