/*
 * The desktop's Secret Service, through libsecret's own program, which takes a key on standard input. A vault that is
 * missing or failing, as it is with no desktop session, is no error: it holds nothing and takes nothing.
 */
#pragma once

#include "adapters/credentials/providers.h"

/* What the vault calls the provider's key. */
const char *vault_item(algal_arena *arena, const provider *owner);
/* The key, or the absent view. */
algal_str vault_read(algal_arena *arena, const provider *owner, const algal_cancel *cancel);
/* Whether the vault now gives the key back. */
bool vault_write(algal_arena *arena, const provider *owner, algal_str key);
/* Whether there was a key to remove. */
bool vault_clear(algal_arena *arena, const provider *owner);
