#include "adapters/github/login.h"

#include "adapters/http/url.h"
#include "kernel/os/child.h"

#include <stdlib.h>

constexpr int64_t GH_TIMEOUT_MS = 30'000;
constexpr size_t MAX_TOKEN_BYTES = 4096;

const char *const github_token_variables[] = {"GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN",
                                              "GITHUB_ENTERPRISE_TOKEN", nullptr};

static algal_str variable(const char *name)
{
    return str_trim(str_of(getenv(name)));
}

/* A workflow sets these for its own host, which must not be sent the token of another. */
static algal_status override(algal_str *url, algal_str host, const char *name, algal_error *err)
{
    algal_str given = variable(name);
    if (!given.len)
        return ALGAL_OK;
    TRY_AT(url_check_base(given, err), err, "%s", name);
    if (!url_is_loopback(given) && !str_equal(url_origin(given), url_origin(*url)))
        return FAIL_HINT(err, ALGAL_CAPABILITY_DENIED, "unset it for this command", "%s is not the API of %.*s", name,
                         STR_ARG(host));
    *url = given;
    return ALGAL_OK;
}

static algal_status find_endpoints(github_login *login, algal_arena *arena, algal_error *err)
{
    login->rest =
        str_format(arena, address_is_cloud(login->host) ? "https://api.%s" : "https://%s/api/v3", login->host.ptr);
    TRY(override(&login->rest, login->host, "GITHUB_API_URL", err));
    algal_str root = login->rest = url_join(arena, login->rest, STR(""));
    str_strip_suffix(&root, STR("/v3"));
    login->graphql = STR_JOIN(arena, root, STR("/graphql"));
    return override(&login->graphql, login->host, "GITHUB_GRAPHQL_URL", err);
}

static algal_str ask_gh(algal_arena *arena, algal_str host, const algal_cancel *cancel)
{
    SCOPED_ERROR(not_installed);
    child_result result;
    child_command command = {(const char *const[]){"gh", "auth", "token", "--hostname", host.ptr, nullptr},
                             .env = github_token_variables};
    child_options options = {
        .timeout_ms = GH_TIMEOUT_MS, .cancel = cancel, .out = {.head = MAX_TOKEN_BYTES, .strict = true}};
    bool answered = child_run(&result, arena, &command, &options, &not_installed) == ALGAL_OK;
    return answered && child_succeeded(&result) ? str_trim(result.out.head) : STR("");
}

algal_status github_log_in(github_login *out, algal_arena *arena, algal_str host, const algal_cancel *cancel,
                           algal_error *err)
{
    *out = (github_login){.host = str_copy(arena, host)};
    TRY(find_endpoints(out, arena, err));

    bool is_cloud = address_is_cloud(host);
    const char *const *names = github_token_variables + (is_cloud ? 0 : 2);
    /* GH_HOST says which server the enterprise token is for. */
    algal_str chosen = address_default_host(arena);
    if (is_cloud || address_is_cloud(chosen) || str_equal(chosen, host))
        out->token = variable(names[0]).len ? variable(names[0]) : variable(names[1]);
    if (!out->token.len)
        out->token = ask_gh(arena, out->host, cancel);
    if (algal_cancel_requested(cancel))
        return FAIL(err, ALGAL_CANCELLED, "cancelled");
    for (size_t i = 0; i < out->token.len; i++)
        if (out->token.ptr[i] <= ' ' || out->token.ptr[i] > '~')
            return FAIL(err, ALGAL_PARSE_FAILED, "the token for %s holds a space or a character that no token has",
                        out->host.ptr);
    if (out->token.len)
        return ALGAL_OK;
    algal_error_set(err, ALGAL_CAPABILITY_DENIED, "there is no token for %s", out->host.ptr);
    error_hint(err, "set %s, or run `gh auth login --hostname %s`", names[0], out->host.ptr);
    return ALGAL_CAPABILITY_DENIED;
}
