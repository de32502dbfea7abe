#include "adapters/credentials/providers.h"

#include "adapters/http/url.h"
#include "kernel/base/digest.h"

const provider provider_gateway = {
    .name = "gateway",
    .title = "Vercel AI Gateway",
    .item = "gateway",
    .account = "vercel",
    .variables = {"AI_GATEWAY_API_KEY", "VERCEL_OIDC_TOKEN"},
    .base_url = "https://ai-gateway.vercel.sh/v1",
    .url_variable = "ALGAL_GATEWAY_URL",
};

const provider provider_jev = {
    .name = "jev",
    .title = "Jev",
    .item = "jev",
    .account = "typesafe",
    .variables = {"TYPESAFE_API_KEY"},
    .base_url = "https://api.typesafe.ai/v1",
    .url_variable = "ALGAL_JEV_URL",
};

const provider provider_openai = {
    .name = "openai",
    .title = "OpenAI",
    .item = "openai",
    .account = "openai",
    .variables = {"OPENAI_API_KEY"},
    .base_url = "https://api.openai.com/v1",
    .url_variable = "ALGAL_OPENAI_URL",
};

const provider provider_openrouter = {
    .name = "openrouter",
    .title = "OpenRouter",
    .item = "openrouter",
    .account = "openrouter",
    .variables = {"OPENROUTER_API_KEY"},
    .base_url = "https://openrouter.ai/api/v1",
    .url_variable = "ALGAL_OPENROUTER_URL",
};

const provider *const providers[] = {&provider_openai, &provider_openrouter, &provider_gateway, &provider_jev, nullptr};

const provider *provider_at(algal_str url)
{
    for (const provider *const *known = providers; *known; known++)
        if (str_equal(url_origin(url), url_origin(str_of((*known)->base_url))))
            return *known;
    return nullptr;
}

const provider *provider_of_endpoint(algal_arena *arena, algal_str url)
{
    const provider *known = provider_at(url);
    if (known)
        return known;
    const char *origin = str_cstr(arena, url_origin(url));
    provider *endpoint = NEW(arena, provider);
    *endpoint = (provider){.name = origin,
                           .title = origin,
                           .item = str_format(arena, "endpoint-%.32s", DIGEST_HEX(digest_of(str_of(origin)))).ptr,
                           .account = origin};
    return endpoint;
}

algal_status provider_find(const provider **out, algal_arena *arena, algal_str name, algal_error *err)
{
    if (str_contains(name, STR("://"))) {
        TRY(url_check_base(name, err));
        *out = provider_of_endpoint(arena, name);
        return ALGAL_OK;
    }
    for (const provider *const *known = providers; *known; known++) {
        if (str_is(name, (*known)->name)) {
            *out = *known;
            return ALGAL_OK;
        }
    }
    /* The name is not quoted, since it may be a key that was pasted in the wrong place. */
    return FAIL_HINT(err, ALGAL_PARSE_FAILED, "name openai, openrouter, gateway, jev or the base URL of an endpoint",
                     "unknown provider");
}
