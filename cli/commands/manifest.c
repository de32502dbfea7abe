#include "cli/listing.h"

static algal_status print_manifest(cli *app, algal_error *err)
{
    return cli_print_object(app, STORE_MANIFESTS, cli_operand(app, 0), err);
}

const cli_command cli_command_manifest = {
    .name = "manifest",
    .operands = "DIGEST",
    .summary = "Print a stored manifest",
    .example = "algal manifest 0f0654",
    .run = print_manifest,
    .topic = CLI_STORE,
};
