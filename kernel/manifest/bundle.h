/* `algal.bundle.v1`: an organism with everything that it needs from a store, as one document. */
#pragma once

#include "kernel/manifest/program.h"

constexpr size_t BUNDLE_MAX_ENTRIES = 512;

/* Every entry has been checked against its digest. */
typedef struct bundle {
    const algal_manifest *root;
    manifest_list manifests;
    json_items values;
} bundle;

/* Collects `root`, its descendants and the values that their constants refer to. No tool need be admitted. */
[[nodiscard]] algal_status bundle_pack(bundle *out, algal_arena *arena, const algal_host *host,
                                       const algal_manifest *root, algal_error *err);
const algal_json *bundle_to_json(algal_arena *arena, const bundle *contents);
[[nodiscard]] algal_status bundle_read(bundle *out, algal_arena *arena, const algal_json *document, algal_error *err);
[[nodiscard]] algal_status bundle_install(algal_store *store, const bundle *contents, algal_error *err);
