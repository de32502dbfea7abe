/* Context views: a conversation made to fit a size by swapping old, bulky items for links. Nothing is summarised. */
#pragma once

#include "kernel/json/reader.h"

typedef struct context_item {
    const algal_json *json; /* what a stub's `ref` is the digest of */
    algal_str id;
    algal_str role;
    bool is_protected; /* pinned, or from the system or the user */
} context_item;

typedef LIST(context_item) context_items;

typedef struct context_policy {
    size_t max_bytes;
    size_t keep_recent;
} context_policy;

typedef struct context_window {
    const algal_json *items;  /* the same items, some of them `{id,role,ref}` stubs */
    const algal_json *elided; /* `{id,ref}` for each stub */
    size_t before_bytes;
} context_window;

/* Elides unprotected items, oldest first, until the array fits or no more can go. The caller checks `items->size`. */
context_window context_elide(algal_arena *arena, context_items items, context_policy policy);

/* The items of an `algal.context.v1` document. */
[[nodiscard]] algal_status context_read(context_items *out, algal_arena *arena, const algal_json *source,
                                        algal_error *err);
/* The `algal.context-view.v1` of `source` under a `{maxBytes,keepRecent}` policy. */
[[nodiscard]] algal_status context_compact(const algal_json **out, algal_arena *arena, const algal_json *source,
                                           const algal_json *policy, algal_error *err);
