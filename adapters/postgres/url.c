/* Keeping a URL's password out of sight. libpq cannot help, as it quotes whatever it fails to read. */
#include "adapters/postgres/connection.h"
#include "adapters/postgres/postgres.h"

bool postgres_is_url(algal_str text)
{
    return str_starts_with(text, STR("postgres://")) || str_starts_with(text, STR("postgresql://"));
}

static algal_str after_scheme(algal_str url)
{
    return str_drop(url, str_find(url, STR("://")) + 3);
}

static algal_str before(algal_str text, algal_str separator)
{
    return str_take(text, str_find(text, separator));
}

bool postgres_url_is_plain(algal_str url)
{
    algal_str rest = after_scheme(url);
    algal_str login = before(rest, STR("@"));
    if (str_contains(before(rest, STR("?")), STR("password=")))
        return false;
    return login.len == rest.len || !(str_contains(login, STR("/")) || str_contains(login, STR("?")) ||
                                      str_contains(str_drop(rest, login.len + 1), STR("@")));
}

algal_str postgres_label(algal_arena *arena, algal_str url)
{
    algal_str rest = after_scheme(url);
    algal_str scheme = str_take(url, url.len - rest.len);
    if (!postgres_url_is_plain(url))
        return STR_JOIN(arena, scheme, STR("..."));
    rest = before(rest, STR("?"));
    algal_str login = str_contains(rest, STR("@")) ? before(rest, STR("@")) : STR("");
    return STR_JOIN(arena, scheme, before(login, STR(":")), str_drop(rest, login.len));
}
