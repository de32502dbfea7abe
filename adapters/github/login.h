/* Where a host's API is, and the token for it. Both come from the person's environment, and never from a store. */
#pragma once

#include "adapters/github/address.h"

typedef struct github_login {
    algal_str host;
    algal_str rest;
    algal_str graphql;
    algal_str token;
} github_login;

/* Tokens are looked for in the order that `gh` uses, ending with its own login. There must be one. */
[[nodiscard]] algal_status github_log_in(github_login *out, algal_arena *arena, algal_str host,
                                         const algal_cancel *cancel, algal_error *err);

/* The variables that may hold a token. It ends with nullptr. */
extern const char *const github_token_variables[];
