#include "kernel/base/table.h"

/* FNV-1a, with the high bits folded into the low ones that choose the entry. */
static size_t hash(algal_str key)
{
    uint64_t state = 0xcbf29ce484222325;
    for (size_t i = 0; i < key.len; i++)
        state = (state ^ (uint8_t)key.ptr[i]) * 0x100000001b3;
    return (size_t)(state ^ (state >> 32));
}

static table_entry *probe(const table *index, algal_str key)
{
    for (size_t at = hash(key);; at++) {
        table_entry *entry = &index->entries[at & (index->capacity - 1)];
        if (!entry->key.ptr || str_equal(entry->key, key))
            return entry;
    }
}

static void grow(table *index, algal_arena *arena)
{
    table old = *index;
    index->capacity = old.capacity ? old.capacity * 2 : 16;
    index->entries = NEW_ARRAY(arena, table_entry, index->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].key.ptr)
            *probe(index, old.entries[i].key) = old.entries[i];
}

void *table_get(const table *index, algal_str key)
{
    return index->count ? probe(index, key)->value : nullptr;
}

void **table_slot(table *index, algal_arena *arena, algal_str key)
{
    if (index->count * 2 >= index->capacity)
        grow(index, arena);
    table_entry *entry = probe(index, key);
    if (!entry->key.ptr) {
        entry->key = (algal_str){str_chars(key), key.len};
        index->count++;
    }
    return &entry->value;
}

void table_put(table *index, algal_arena *arena, algal_str key, void *value)
{
    *table_slot(index, arena, key) = value;
}
