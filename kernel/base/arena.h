/* Arenas are the one way to own memory: allocate freely, release all at once. */
#pragma once

#include "kernel/algal.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Declares an arena that is released at the end of the enclosing block. */
#define SCOPED_ARENA(name) [[gnu::cleanup(algal_arena_free)]] algal_arena name = {}

/* Zeroed storage. */
#define NEW(arena, type) ((type *)arena_zeroed((arena), 1, sizeof(type)))
#define NEW_ARRAY(arena, type, count) ((type *)arena_zeroed((arena), (count), sizeof(type)))

/* A growing array: start with `LIST(T) list = {}` and add with PUSH, which may move the items. */
#define LIST(type)                                                                                                     \
    struct {                                                                                                           \
        type *items;                                                                                                   \
        size_t count;                                                                                                  \
        size_t capacity;                                                                                               \
    }

#define PUSH(arena, list, ...)                                                                                         \
    do {                                                                                                               \
        auto pushed_to = (list);                                                                                       \
        typeof(*pushed_to->items) pushed = __VA_ARGS__;                                                                \
        pushed_to->items = (typeof(pushed_to->items))arena_make_room(                                                  \
            (arena), (void *)pushed_to->items, &pushed_to->capacity, pushed_to->count + 1, sizeof(typeof(pushed)));    \
        pushed_to->items[pushed_to->count++] = pushed;                                                                 \
    } while (false)

/* Walks anything that has `items` and `count`; `item` points at each element in turn. `list` is evaluated twice or
 * more. */
#define EACH(item, list)                                                                                               \
    for (typeof(&*(list).items) item = (list).items, item##_end = item ? item + (list).count : item;                   \
         item != item##_end; item++)

/* Uninitialised storage, aligned for pointers and doubles. */
[[gnu::returns_nonnull]] void *arena_alloc(algal_arena *arena, size_t size);
[[gnu::returns_nonnull]] void *arena_zeroed(algal_arena *arena, size_t count, size_t size);
[[gnu::returns_nonnull]] void *arena_copy(algal_arena *arena, const void *source, size_t size);

/* Returns `items`, moved if need be, with room for `needed` elements. */
[[gnu::returns_nonnull]] void *arena_make_room(algal_arena *arena, void *items, size_t *capacity, size_t needed,
                                               size_t size);

/* Calls `release(resource)` when the arena is freed, newest first and before its memory goes. */
void arena_defer(algal_arena *arena, void (*release)(void *), void *resource);

/* Moves everything that `from` owns into `arena`, such as the results of another thread. */
void arena_adopt(algal_arena *arena, algal_arena *from);
