/* The services whose keys ALGAL can find. A key is only ever sent to the service that it belongs to. */
#pragma once

#include "kernel/base/error.h"

typedef struct provider {
    const char *name;         /* as `algal auth` takes it */
    const char *title;        /* for people */
    const char *item;         /* names the key in the vault and on disk */
    const char *account;      /* in the vault */
    const char *variables[3]; /* that may hold the key, in order; ends with nullptr */
    const char *base_url;
    const char *url_variable; /* points the service at loopback */
} provider;

extern const provider provider_gateway, provider_jev, provider_openai, provider_openrouter;
/* Ends with nullptr. */
extern const provider *const providers[];

/* `name` is a provider's, or the base URL of any endpoint. */
[[nodiscard]] algal_status provider_find(const provider **out, algal_arena *arena, algal_str name, algal_error *err);
/* The provider that serves this URL, or nullptr. */
const provider *provider_at(algal_str url);
/* The same, but an endpoint of no known provider stands for itself, with a key that is bound to its origin. */
const provider *provider_of_endpoint(algal_arena *arena, algal_str url);
