/* `algal.host.v1`: the executors that a person has admitted, by name. */
#pragma once

#include "adapters/host/entry.h"

constexpr size_t HOST_MAX_EXECUTORS = 16;

typedef struct host_entry {
    const executor_kind *kind;
    const algal_json *configuration; /* with its defaults spelled out; nullptr for a scripted entry */
    algal_executor executor;
} host_entry;

typedef LIST(host_entry) host_entry_list;

/* Adds one entry. */
[[nodiscard]] algal_status host_entry_add(host_entry_list *entries, algal_arena *arena, const char *home,
                                          algal_str name, const algal_json *entry, algal_error *err);
/* Adds a host file's entries in routing order: by name, with the default swapped to the front. */
[[nodiscard]] algal_status host_file_add(host_entry_list *entries, algal_arena *arena, const char *home,
                                         const algal_json *document, algal_error *err);

/* What an executor's check is called with. */
algal_call host_probe_call(algal_arena *arena, const algal_cancel *cancel);
/* Tries the executor as its kind knows how, and says what was found. On failure the hint is the remedy. */
[[nodiscard]] algal_status host_entry_check(algal_str *out, const host_entry *entry, const algal_call *call,
                                            algal_error *err);
