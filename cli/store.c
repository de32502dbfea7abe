/* Which back end `--dir` names. */
#include "cli/cli.h"

algal_status cli_store(algal_store **out, cli *app, algal_error *err)
{
    if (!app->store) {
        if (str_contains(str_of(app->dir), STR("://")))
            return FAIL_HINT(err, ALGAL_PARSE_FAILED, "give the path of a folder", "--dir does not take a URL");
        TRY(algal_store_open_folder(&app->store, app->arena, app->dir, err));
    }
    *out = app->store;
    return ALGAL_OK;
}
