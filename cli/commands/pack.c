#include "cli/host.h"
#include "cli/output.h"
#include "cli/result.h"

static algal_status pack(cli *app, algal_error *err)
{
    algal_host host;
    const algal_manifest *manifest;
    bundle contents;
    TRY(cli_host_for_replay(&host, app, err));
    TRY(cli_load_manifest(&manifest, app, &host, cli_operand(app, 0), err));
    TRY(bundle_pack(&contents, app->arena, &host, manifest, err));
    const char *folder = cli_value(app, "out");
    const char *path = nullptr;
    if (folder)
        TRY(cli_write_bundle(&path, app, &contents, folder, err));
    if (!path || !app->for_people)
        return cli_print(app, bundle_to_json(app->arena, &contents), err);
    cli_say(stdout, STYLE_PLAIN, "wrote %s\n", path);
    return ALGAL_OK;
}

static const cli_option options[] = {
    {.name = "out", .value = "DIR", .help = "also write DIR/HEX.bundle.json, as a transport serves it"},
    {},
};

const cli_command cli_command_pack = {
    .name = "pack",
    .operands = "MANIFEST",
    .summary = "Put an organism, its children and its stored values in one file",
    .example = "algal pack panel.algal.json --modules organisms > panel.bundle.json",
    .options = CLI_OPTIONS(options, cli_load_options),
    .run = pack,
    .topic = CLI_AUTHORING,
};
