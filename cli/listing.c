#include "cli/listing.h"

#include "cli/host.h"
#include "cli/output.h"
#include "kernel/os/file.h"

#include <stdlib.h>

static int compare_member(const algal_json *a, const algal_json *b, algal_str key)
{
    return str_compare(json_str(algal_json_get(a, key)), json_str(algal_json_get(b, key)));
}

static int compare_rows(const void *left, const void *right, void *sort_key)
{
    const algal_json *a = *(const algal_json *const *)left;
    const algal_json *b = *(const algal_json *const *)right;
    int order = compare_member(a, b, *(algal_str *)sort_key);
    return order ? order : compare_member(a, b, STR("digest"));
}

algal_status cli_print_listing(const cli *app, const cli_listing *listing, json_items rows, algal_error *err)
{
    algal_str sort_key = str_of(listing->sort_key);
    if (rows.count)
        qsort_r(rows.items, rows.count, sizeof(const algal_json *), compare_rows, &sort_key);
    const algal_json *sorted = json_array_of(app->arena, rows);
    if (!app->for_people)
        return cli_print(app,
                         JSON_OBJECT(app->arena, MEMBER("dir", path_join(app->arena, app->dir, listing->name)),
                                     MEMBER_AT(str_of(listing->name), sorted)),
                         err);
    cli_print_rows(app, sorted, listing->columns);
    EACH (row, rows)
        if (JSON_GET(*row, "error"))
            cli_say(stdout, STYLE_BAD, "%.*s\n", STR_ARG(json_str(JSON_GET(*row, "error"))));
    return ALGAL_OK;
}

static algal_status load_object(const algal_json **out, algal_arena *arena, algal_store *store, store_space space,
                                algal_digest digest, algal_error *err)
{
    TRY(store_get(out, arena, store, space, digest, err));
    return *out ? ALGAL_OK : FAIL(err, ALGAL_STORE_MISS, "%s is not in the store", DIGEST_ARG(digest));
}

algal_status cli_list_objects(cli *app, store_space space, const cli_listing *listing, cli_describe *describe,
                              algal_error *err)
{
    algal_store *store;
    digest_list digests;
    TRY(cli_store(&store, app, err));
    TRY(store_list(&digests, app->arena, store, space, err));
    json_items rows = {};
    EACH (digest, digests) {
        SCOPED_ARENA(scratch);
        SCOPED_ERROR(cause);
        const algal_json *object;
        const algal_json *row;
        if (load_object(&object, &scratch, store, space, *digest, &cause) != ALGAL_OK ||
            describe(&row, &scratch, object, &cause) != ALGAL_OK)
            row = JSON_OBJECT(&scratch, MEMBER("error", algal_error_describe(&scratch, &cause)));
        PUSH(app->arena, &rows, json_copy(app->arena, JSON_WITH(&scratch, row, MEMBER("digest", *digest))));
    }
    return cli_print_listing(app, listing, rows, err);
}

algal_status cli_print_object(cli *app, store_space space, const char *name, algal_error *err)
{
    algal_digest digest;
    algal_store *store;
    const algal_json *object;
    TRY(cli_find_digest(&digest, app, space, name, err));
    TRY(cli_store(&store, app, err));
    TRY(load_object(&object, app->arena, store, space, digest, err));
    return cli_print(app, object, err);
}
