#include "cli/store.h"

#include "adapters/postgres/postgres.h"

#include <stdlib.h>

constexpr long DEFAULT_LEASE_SECONDS = 30;
constexpr long MAX_LEASE_SECONDS = 86'400;

static algal_status read_lease_ms(int64_t *out, algal_error *err)
{
    const char *text = getenv("ALGAL_LEASE_SECONDS");
    char *end = nullptr;
    long seconds = text && *text ? strtol(text, &end, 10) : DEFAULT_LEASE_SECONDS;
    if ((end && *end) || seconds < 1 || seconds > MAX_LEASE_SECONDS)
        return FAIL(err, ALGAL_PARSE_FAILED, "ALGAL_LEASE_SECONDS takes a whole number from 1 to %ld",
                    MAX_LEASE_SECONDS);
    *out = seconds * 1000;
    return ALGAL_OK;
}

/* A folder of such a name would be a slip, and would put a password in every listing of its parent. */
static bool is_meant_for_a_server(algal_str address)
{
    algal_str first = str_take(address, str_find(address, STR("/")));
    return str_contains(address, STR("://")) || str_starts_with(address, STR("postgres:")) ||
           str_starts_with(address, STR("postgresql:")) || str_contains(address, STR("password=")) ||
           str_starts_with(address, STR("host=")) || str_starts_with(address, STR("dbname=")) ||
           str_contains(str_drop(first, str_find(first, STR(":"))), STR("@"));
}

algal_status cli_open_store(algal_store **out, cli *app, const char *address, algal_error *err)
{
    if (!is_meant_for_a_server(str_of(address)))
        return algal_store_open_folder(out, app->arena, address, err);
    if (!postgres_is_url(str_of(address)))
        return FAIL(err, ALGAL_PARSE_FAILED, "a store is a folder, or a URL that begins with postgres://");
    int64_t lease_ms;
    TRY(read_lease_ms(&lease_ms, err));
    return postgres_open(out, app->arena, address, lease_ms, err);
}

algal_status cli_store(algal_store **out, cli *app, algal_error *err)
{
    const char *given = cli_value(app, "dir");
    if (!app->store)
        TRY(cli_open_store(&app->store, app, given ? given : app->dir, err));
    *out = app->store;
    return ALGAL_OK;
}

const char *cli_store_label(algal_arena *arena, const char *address)
{
    if (postgres_is_url(str_of(address)))
        return postgres_label(arena, str_of(address)).ptr;
    return is_meant_for_a_server(str_of(address)) ? "unknown://..." : address;
}

void cli_hide_passwords(algal_error *err, str_list arguments)
{
    algal_str *texts[] = {&err->message, &err->place, &err->hint};
    EACH (argument, arguments) {
        algal_str url = str_drop(*argument, str_find(*argument, STR("postgres")));
        for (size_t i = 0; postgres_is_url(url) && i < COUNT_OF(texts); i++)
            if (str_contains(*texts[i], url))
                *texts[i] = str_replace(&err->storage, *texts[i], url, postgres_label(&err->storage, url));
    }
}
