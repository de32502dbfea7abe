#include "kernel/base/arena.h"

#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>

struct algal_arena_block {
    struct algal_arena_block *older;
    bool shared; /* false when one allocation has the block to itself, and so can be resized */
    max_align_t data[];
};

struct algal_arena_cleanup {
    struct algal_arena_cleanup *older;
    void (*release)(void *);
    void *resource;
};

constexpr size_t ALIGNMENT = 8;
constexpr size_t FIRST_CHUNK = 2048;
constexpr size_t LARGEST_CHUNK = 65536;

/* AddressSanitizer sees only the edges of a malloc, so under it every allocation gets its own. */
#ifdef __SANITIZE_ADDRESS__
constexpr size_t OWN_BLOCK_FROM = 1;
#else
constexpr size_t OWN_BLOCK_FROM = 2048;
#endif

static size_t bytes_for(size_t count, size_t size)
{
    size_t bytes;
    if (ckd_mul(&bytes, count, size))
        abort();
    return bytes;
}

static struct algal_arena_block *resize_block(struct algal_arena_block *block, size_t size)
{
    size_t total;
    if (ckd_add(&total, size, sizeof *block))
        abort();
    struct algal_arena_block *resized = realloc(block, total);
    if (!resized)
        abort();
    return resized;
}

static void *add_block(algal_arena *arena, size_t size, bool shared)
{
    struct algal_arena_block *block = resize_block(nullptr, size);
    block->older = arena->blocks;
    block->shared = shared;
    arena->blocks = block;
    return block->data;
}

void *arena_alloc(algal_arena *arena, size_t size)
{
    if (size == 0)
        size = 1;
    if (size >= OWN_BLOCK_FROM)
        return add_block(arena, size, false);

    size = (size + ALIGNMENT - 1) & ~(ALIGNMENT - 1);
    if (size > arena->left) {
        if (arena->chunk_size < LARGEST_CHUNK)
            arena->chunk_size = arena->chunk_size ? arena->chunk_size * 2 : FIRST_CHUNK;
        arena->next = add_block(arena, arena->chunk_size, true);
        arena->left = arena->chunk_size;
    }
    void *memory = arena->next;
    arena->next += size;
    arena->left -= size;
    return memory;
}

void *arena_zeroed(algal_arena *arena, size_t count, size_t size)
{
    size_t bytes = bytes_for(count, size);
    return memset(arena_alloc(arena, bytes), 0, bytes);
}

void *arena_copy(algal_arena *arena, const void *source, size_t size)
{
    void *copy = arena_alloc(arena, size);
    return size ? memcpy(copy, source, size) : copy;
}

void *arena_make_room(algal_arena *arena, void *items, size_t *capacity, size_t needed, size_t size)
{
    if (items && needed <= *capacity)
        return items;

    size_t old_bytes = *capacity * size;
    size_t doubled = bytes_for(*capacity ? *capacity : 4, 2);
    *capacity = needed > doubled ? needed : doubled;
    size_t bytes = bytes_for(*capacity, size);

    if (items && arena->blocks && !arena->blocks->shared && items == arena->blocks->data) {
        arena->blocks = resize_block(arena->blocks, bytes);
        return arena->blocks->data;
    }
    void *moved = arena_alloc(arena, bytes);
    return items ? memcpy(moved, items, old_bytes) : moved;
}

void arena_defer(algal_arena *arena, void (*release)(void *), void *resource)
{
    struct algal_arena_cleanup *cleanup = NEW(arena, struct algal_arena_cleanup);
    *cleanup = (struct algal_arena_cleanup){arena->cleanups, release, resource};
    arena->cleanups = cleanup;
}

static void release_adopted(void *adopted)
{
    algal_arena_free(adopted);
}

void arena_adopt(algal_arena *arena, algal_arena *from)
{
    arena_defer(arena, release_adopted, arena_copy(arena, from, sizeof *from));
    *from = (algal_arena){};
}

void algal_arena_free(algal_arena *arena)
{
    for (struct algal_arena_cleanup *cleanup = arena->cleanups; cleanup; cleanup = cleanup->older)
        cleanup->release(cleanup->resource);
    while (arena->blocks) {
        struct algal_arena_block *block = arena->blocks;
        arena->blocks = block->older;
        free(block);
    }
    *arena = (algal_arena){};
}
