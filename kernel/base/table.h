/* A hash table from text to pointers, in an arena. Start with `table index = {}`. Keys are borrowed. */
#pragma once

#include "kernel/base/str.h"

typedef struct table_entry {
    algal_str key; /* absent in an unused entry */
    void *value;
} table_entry;

typedef struct table {
    table_entry *entries;
    size_t count;
    size_t capacity;
} table;

/* nullptr when the key is not there. */
void *table_get(const table *index, algal_str key);
/* Where the key's value is kept, null at first. The address holds until the next call that adds a key. */
void **table_slot(table *index, algal_arena *arena, algal_str key);
void table_put(table *index, algal_arena *arena, algal_str key, void *value);
