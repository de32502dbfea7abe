#include "cli/host.h"
#include "cli/listing.h"
#include "cli/output.h"

static algal_status put(cli *app, algal_error *err)
{
    const algal_json *value;
    algal_store *store;
    TRY(cli_load_value(&value, app, cli_operand(app, 0), err));
    TRY(cli_store(&store, app, err));
    TRY(store_put(store, STORE_VALUES, value, err));
    return cli_print(
        app, JSON_OBJECT(app->arena, MEMBER("ref", algal_json_digest(value)), MEMBER("bytes", value->size)), err);
}

static algal_status get(cli *app, algal_error *err)
{
    return cli_print_object(app, STORE_VALUES, cli_operand(app, 0), err);
}

static algal_status has(cli *app, algal_error *err)
{
    algal_digest digest;
    algal_store *store;
    const algal_json *value;
    TRY(cli_find_digest(&digest, app, STORE_VALUES, cli_operand(app, 0), err));
    TRY(cli_store(&store, app, err));
    TRY(store_get(&value, app->arena, store, STORE_VALUES, digest, err));
    return cli_print(app, JSON_OBJECT(app->arena, MEMBER("ref", digest), MEMBER("ok", (bool)value)), err);
}

static const cli_command subcommands[] = {
    {.name = "put",
     .operands = "FILE",
     .summary = "Store a JSON value of up to 256 KiB, and print its digest",
     .example = "echo '{\"limit\":3}' | algal store put -",
     .run = put},
    {.name = "get",
     .operands = "DIGEST",
     .summary = "Print a stored value",
     .example = "algal store get 44136f",
     .run = get},
    {.name = "has",
     .operands = "DIGEST",
     .summary = "Say whether a value is stored",
     .example = "algal store has sha256:44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a",
     .run = has},
    {},
};

const cli_command cli_command_store = {
    .name = "store",
    .summary = "Keep and fetch values by digest",
    .subcommands = subcommands,
    .topic = CLI_STORE,
};
