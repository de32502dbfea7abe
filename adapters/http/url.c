#include "adapters/http/url.h"

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

static algal_str authority_of(algal_str url)
{
    if (!str_strip_prefix(&url, STR("https://")) && !str_strip_prefix(&url, STR("http://")))
        return (algal_str){};
    size_t len = 0;
    while (len < url.len && !is_one_of(url.ptr[len], "/?#"))
        len++;
    return str_take(url, len);
}

static algal_str host_of(algal_str url)
{
    algal_str authority = authority_of(url);
    size_t len = authority.len;
    while (len && is_one_of(authority.ptr[len - 1], "0123456789"))
        len--;
    return len && authority.ptr[len - 1] == ':' ? str_take(authority, len - 1) : authority;
}

algal_str url_origin(algal_str url)
{
    algal_str authority = authority_of(url);
    return authority.ptr ? str_take(url, (size_t)(authority.ptr - url.ptr) + authority.len) : STR("");
}

bool url_is_loopback(algal_str url)
{
    algal_str host = host_of(url);
    return str_is(host, "localhost") || str_is(host, "127.0.0.1") || str_is(host, "[::1]");
}

algal_status url_check(algal_str url, algal_error *err)
{
    if (!host_of(url).len)
        return FAIL(err, ALGAL_PARSE_FAILED, "expected a URL that starts with https:// or http://");
    for (size_t i = 0; i < url.len; i++)
        if ((unsigned char)url.ptr[i] <= ' ' || is_one_of(url.ptr[i], "\\#\x7f"))
            return FAIL(err, ALGAL_PARSE_FAILED, "a URL cannot hold spaces, controls, backslashes or a fragment");
    if (str_contains(authority_of(url), STR("@")))
        return FAIL(err, ALGAL_PARSE_FAILED, "a URL cannot hold a user name or password");
    if (!str_starts_with(url, STR("https://")) && !url_is_loopback(url))
        return FAIL_HINT(err, ALGAL_PARSE_FAILED, "use https://, or reach the server through a tunnel on localhost",
                         "plain HTTP is allowed only to localhost, 127.0.0.1 and [::1]");
    return ALGAL_OK;
}

algal_status url_check_base(algal_str url, algal_error *err)
{
    TRY(url_check(url, err));
    if (str_contains(url, STR("?")))
        return FAIL(err, ALGAL_PARSE_FAILED, "a base URL cannot hold a query");
    return ALGAL_OK;
}

algal_str url_join(algal_arena *arena, algal_str base, algal_str path)
{
    while (str_strip_suffix(&base, STR("/")))
        ;
    return STR_JOIN(arena, base, path);
}
