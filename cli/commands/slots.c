#include "cli/listing.h"

static algal_status list_slots(cli *app, algal_error *err)
{
    algal_arena *arena = app->arena;
    algal_store *store;
    str_list names;
    TRY(cli_store(&store, app, err));
    TRY(store_list_slots(&names, arena, store, err));
    json_items rows = {};
    EACH (name, names) {
        SCOPED_ERROR(cause);
        const algal_json *value = nullptr;
        bool is_readable = store_get_slot(&value, arena, store, *name, &cause) == ALGAL_OK;
        PUSH(arena, &rows,
             JSON_OBJECT(arena, MEMBER("name", *name), MEMBER_IF(is_readable, "value", value),
                         MEMBER_IF(!is_readable, "error", algal_error_describe(arena, &cause))));
    }
    cli_listing listing = {"slots", (const char *const[]){"name", "value", nullptr}, "name"};
    return cli_print_listing(app, &listing, rows, err);
}

const cli_command cli_command_slots = {
    .name = "slots",
    .summary = "List the slots and their values",
    .example = "algal slots",
    .run = list_slots,
    .topic = CLI_STORE,
};
