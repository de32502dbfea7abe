/* Where keys are kept: the environment, then the desktop's vault, then a private file. No error here quotes a key. */
#pragma once

#include "adapters/credentials/providers.h"

constexpr size_t CREDENTIAL_MAX_BYTES = 8192;

typedef struct credential {
    algal_str key;        /* absent when there is none */
    const char *source;   /* "env", "keychain" or "file" */
    const char *location; /* the variable, vault item or path */
} credential;

[[nodiscard]] algal_status credential_find(credential *out, algal_arena *arena, const char *home, const provider *owner,
                                           const algal_cancel *cancel, algal_error *err);
/* From this variable alone. */
[[nodiscard]] algal_status credential_from_variable(credential *out, const char *variable, algal_error *err);

/* Keeps the key in the vault if there is one, and otherwise in `home`. It replaces any that was kept before. */
[[nodiscard]] algal_status credential_store(credential *out, algal_arena *arena, const char *home,
                                            const provider *owner, algal_str key, algal_error *err);
/* Gives the sources from which a key was removed. */
[[nodiscard]] algal_status credential_forget(str_list *out, algal_arena *arena, const char *home, const provider *owner,
                                             algal_error *err);

/* All of a key that may be shown: an ellipsis and its last four characters. */
algal_str credential_hint(algal_arena *arena, algal_str key);
