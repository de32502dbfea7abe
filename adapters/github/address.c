#include "adapters/github/address.h"

#include "adapters/http/url.h"
#include "kernel/base/buffer.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

constexpr size_t MAX_PART_BYTES = 200;

static bool is_word(algal_str text, const char *punctuation)
{
    for (size_t i = 0; i < text.len; i++)
        if (!isalnum((uint8_t)text.ptr[i]) && !(text.ptr[i] && strchr(punctuation, text.ptr[i])))
            return false;
    return text.len && text.len <= MAX_PART_BYTES && !str_is(text, ".") && !str_is(text, "..");
}

static algal_str host_named(algal_arena *arena, algal_str text)
{
    char *lower = (char *)str_cstr(arena, text);
    for (char *at = lower; *at; at++)
        *at = (char)tolower((uint8_t)*at);
    algal_str host = {lower, text.len};
    return str_is(host, "www.github.com") || str_is(host, "ssh.github.com") ? STR("github.com") : host;
}

static bool strip_scheme(algal_str *text)
{
    return str_strip_prefix(text, STR("https://")) || str_strip_prefix(text, STR("http://"));
}

bool address_is_cloud(algal_str host)
{
    return str_is(host, "github.com") || str_ends_with(host, STR(".ghe.com"));
}

algal_str address_default_host(algal_arena *arena)
{
    algal_str host = str_trim(str_of(getenv("GH_HOST")));
    algal_str api = url_origin(str_of(getenv("GITHUB_API_URL")));
    if (!host.len && api.len && !url_is_loopback(api))
        host = api;
    strip_scheme(&host);
    str_strip_suffix(&host, STR("/"));
    algal_str site = host;
    if (str_strip_prefix(&site, STR("api.")) && address_is_cloud(site))
        host = site;
    return host.len ? host_named(arena, host) : STR("github.com");
}

bool address_is_valid(pull_address address)
{
    size_t slash = str_find(address.repository, STR("/"));
    return is_word(address.host, "-.:") && slash != STR_NOT_FOUND &&
           is_word(str_take(address.repository, slash), "-_.") &&
           is_word(str_drop(address.repository, slash + 1), "-_.");
}

bool address_same_repository(pull_address a, pull_address b)
{
    return str_equal(a.host, b.host) && a.repository.len == b.repository.len &&
           strncasecmp(a.repository.ptr, b.repository.ptr, a.repository.len) == 0;
}

/* `ssh://git@HOST:PORT/PATH` and `git@HOST:PATH` as `HOST/PATH`. The port of SSH says nothing of the API's. */
static algal_str without_transport(algal_arena *arena, algal_str text)
{
    bool is_web = strip_scheme(&text);
    bool has_scheme = is_web || str_strip_prefix(&text, STR("ssh://")) || str_strip_prefix(&text, STR("git://"));
    size_t at = str_find(text, STR("@"));
    if (at < str_find(text, STR("/")))
        text = str_drop(text, at + 1);
    size_t colon = str_find(text, STR(":"));
    size_t slash = str_find(text, STR("/"));
    if (is_web || colon >= slash || slash == STR_NOT_FOUND)
        return text;
    return STR_JOIN(arena, str_take(text, colon), STR("/"), str_drop(text, (has_scheme ? slash : colon) + 1));
}

bool address_parse_repository(pull_address *out, algal_arena *arena, algal_str text)
{
    text = without_transport(arena, str_trim(text));
    str_strip_suffix(&text, STR("/"));
    str_strip_suffix(&text, STR(".git"));
    size_t slash = str_find(text, STR("/"));
    bool has_host = slash != STR_NOT_FOUND && str_contains(str_drop(text, slash + 1), STR("/"));
    *out = (pull_address){.host = has_host ? host_named(arena, str_take(text, slash)) : address_default_host(arena),
                          .repository = str_copy(arena, has_host ? str_drop(text, slash + 1) : text)};
    return address_is_valid(*out);
}

algal_status address_parse_pull(pull_address *out, algal_arena *arena, algal_str text, algal_error *err)
{
    text = str_trim(text);
    const char *whole = str_cstr(arena, text);
    /* The first that a number follows, since a repository may itself be called `pull`. */
    const char *digits = nullptr;
    for (const char *at = whole; (at = strstr(at, "/pull/")) && !(digits && isdigit((uint8_t)*digits)); at++)
        digits = at + strlen("/pull/");
    size_t end = digits ? (size_t)(digits - whole) - strlen("/pull/") : str_find(text, STR("#"));
    if (!digits && end != STR_NOT_FOUND)
        digits = whole + end + 1;

    char *rest = nullptr;
    uint64_t number = digits && isdigit((uint8_t)*digits) ? strtoull(digits, &rest, 10) : 0;
    if (!number || number > PULL_MAX_NUMBER || !strchr("/?#", *rest) ||
        !address_parse_repository(out, arena, str_take(text, end)))
        return FAIL_HINT(err, ALGAL_PARSE_FAILED, "give https://github.com/OWNER/REPO/pull/NUMBER or OWNER/REPO#NUMBER",
                         "`%s` does not name a pull request", whole);
    out->number = number;
    return ALGAL_OK;
}

algal_str address_url(algal_arena *arena, pull_address address)
{
    return str_format(arena, "https://%.*s/%.*s/pull/%" PRIu64, STR_ARG(address.host), STR_ARG(address.repository),
                      address.number);
}

algal_str address_escape(algal_arena *arena, algal_str text)
{
    buffer out = {.arena = arena};
    for (size_t i = 0; i < text.len; i++) {
        uint8_t byte = (uint8_t)text.ptr[i];
        buffer_printf(&out, isalnum(byte) || (byte && strchr("-._~", byte)) ? "%c" : "%%%02X", byte);
    }
    return buffer_str(&out);
}
