#include "cli/host.h"
#include "cli/output.h"

static algal_status slot_name(algal_str *out, const cli *app, algal_error *err)
{
    *out = str_of(cli_operand(app, 0));
    if (str_is_id(*out))
        return ALGAL_OK;
    return FAIL_HINT(err, ALGAL_PARSE_FAILED, "use up to 64 lower-case letters, digits and hyphens, a letter first",
                     "\"%s\" is not a slot name", out->ptr);
}

static algal_status get(cli *app, algal_error *err)
{
    algal_str name;
    algal_store *store;
    const algal_json *value;
    TRY(slot_name(&name, app, err));
    TRY(cli_store(&store, app, err));
    TRY(store_get_slot(&value, app->arena, store, name, err));
    return value ? cli_print(app, value, err) : FAIL(err, ALGAL_STORE_MISS, "slot \"%s\" is empty", name.ptr);
}

static algal_status set(cli *app, algal_error *err)
{
    algal_str name;
    const algal_json *value;
    algal_store *store;
    TRY(slot_name(&name, app, err));
    TRY(cli_load_value(&value, app, cli_operand(app, 1), err));
    TRY(cli_store(&store, app, err));
    TRY(store_set_slot(store, name, value, err));
    return cli_print(app, JSON_OBJECT(app->arena, MEMBER("name", name), MEMBER("set", true)), err);
}

static const cli_command subcommands[] = {
    {.name = "get",
     .operands = "NAME",
     .summary = "Print a slot's value",
     .example = "algal slot get visits",
     .run = get},
    {.name = "set",
     .operands = "NAME FILE",
     .summary = "Replace a slot's value",
     .example = "echo 0 | algal slot set visits -",
     .run = set},
    {},
};

const cli_command cli_command_slot = {
    .name = "slot",
    .summary = "Read or write a value that lasts between runs",
    .subcommands = subcommands,
    .topic = CLI_STORE,
};
