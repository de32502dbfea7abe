#include "cli/host.h"
#include "cli/output.h"

static algal_status unpack(cli *app, algal_error *err)
{
    bundle contents;
    algal_store *store;
    TRY(cli_load_bundle(&contents, app, cli_operand(app, 0), err));
    TRY(cli_store(&store, app, err));
    TRY(bundle_install(store, &contents, err));
    return cli_print(
        app, JSON_OBJECT(app->arena, MEMBER("ok", true), MEMBER("root", algal_manifest_digest(contents.root))), err);
}

const cli_command cli_command_unpack = {
    .name = "unpack",
    .operands = "BUNDLE",
    .summary = "Install a bundle in the store",
    .details = "Nothing is written until every entry has been checked against its digest.",
    .example = "algal unpack panel.bundle.json",
    .run = unpack,
    .topic = CLI_AUTHORING,
};
