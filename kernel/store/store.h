/* The storage seam: what a run, a process or a command keeps, wherever it is kept. */
#pragma once

#include "kernel/json/json.h"

/* Objects are filed under their own digest, which every read checks. */
typedef enum store_space : uint8_t { STORE_MANIFESTS, STORE_VALUES, STORE_RUNS } store_space;

/* Every `get` gives nullptr for what is not there. */
[[nodiscard]] algal_status store_get(const algal_json **out, algal_arena *arena, algal_store *store, store_space space,
                                     algal_digest digest, algal_error *err);
[[nodiscard]] algal_status store_put(algal_store *store, store_space space, const algal_json *object, algal_error *err);

typedef LIST(algal_digest) digest_list;

/* In ascending order. */
[[nodiscard]] algal_status store_list(digest_list *out, algal_arena *arena, algal_store *store, store_space space,
                                      algal_error *err);

[[nodiscard]] algal_status store_get_slot(const algal_json **out, algal_arena *arena, algal_store *store,
                                          algal_str name, algal_error *err);
[[nodiscard]] algal_status store_set_slot(algal_store *store, algal_str name, const algal_json *value,
                                          algal_error *err);
/* By name. */
[[nodiscard]] algal_status store_list_slots(str_list *out, algal_arena *arena, algal_store *store, algal_error *err);

/* Cached answers. The first entry under a key stays. */
[[nodiscard]] algal_status store_get_memo(const algal_json **out, algal_arena *arena, algal_store *store,
                                          algal_digest key, algal_error *err);
[[nodiscard]] algal_status store_put_memo(algal_store *store, algal_digest key, const algal_json *entry,
                                          algal_error *err);

/* Reads fall through to `base`; writes stay in memory. */
algal_store *store_open_overlay(algal_arena *arena, algal_store *base);
