/* Keys at the command line, where they are never arguments and never echoed. */
#pragma once

#include "adapters/credentials/credentials.h"
#include "cli/cli.h"

/* Asks for a key and stores it. */
[[nodiscard]] algal_status cli_ask_key(credential *out, cli *app, const provider *owner, algal_error *err);
/* `{provider,configured,source?,location?,hint?}`. */
const algal_json *cli_key_status(algal_arena *arena, const provider *owner, const credential *found);
