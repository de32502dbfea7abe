#include "cli/listing.h"

static algal_status describe_run(const algal_json **out, algal_arena *arena, const algal_json *object, algal_error *err)
{
    algal_receipt receipt;
    TRY(algal_receipt_read(&receipt, object, err));
    *out =
        JSON_OBJECT(arena, MEMBER("manifestKey", receipt.manifest_key),
                    MEMBER("outcome", algal_outcome_name(receipt.outcome)), MEMBER("effects", receipt.effects->count));
    return ALGAL_OK;
}

static algal_status list_runs(cli *app, algal_error *err)
{
    cli_listing listing = {"runs", (const char *const[]){"digest", "manifestKey", "outcome", "effects", nullptr},
                           "manifestKey"};
    return cli_list_objects(app, STORE_RUNS, &listing, describe_run, err);
}

const cli_command cli_command_runs = {
    .name = "runs",
    .summary = "List the stored receipts",
    .example = "algal runs --dir ~/.algal",
    .run = list_runs,
    .topic = CLI_STORE,
};
