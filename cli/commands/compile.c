#include "cli/out_file.h"
#include "cli/source.h"
#include "kernel/manifest/bundle.h"

static algal_status compile(cli *app, algal_error *err)
{
    const source_project *project;
    const program *admitted;
    TRY(cli_load_source(&project, app, cli_operand(app, 0), err));
    TRY(source_admit(&admitted, app->arena, project, err));
    TRY(cli_check_outputs(app, project, (const char *const[]){"out", "source-map", "bundle-out", nullptr},
                          (const char *const[]){nullptr}, err));

    if (cli_value(app, "source-map"))
        TRY(cli_write_json(app, "source-map", source_map(app->arena, project), err));
    if (cli_value(app, "bundle-out")) {
        bundle whole = {admitted->manifest, .manifests = program_closure(app->arena, admitted)};
        TRY(cli_write_json(app, "bundle-out", bundle_to_json(app->arena, &whole), err));
    }
    return cli_write_json(app, "out", admitted->manifest->json, err);
}

static const cli_option options[] = {
    {.name = "out", .value = "FILE", .help = "write the manifest here instead of printing it"},
    {.name = "source-map", .value = "FILE", .help = "write where in the source each cell came from"},
    {.name = "bundle-out", .value = "FILE", .help = "write the manifest together with all its children"},
    {},
};

const cli_command cli_command_compile = {
    .name = "compile",
    .operands = "PROGRAM",
    .summary = "Turn a .algal program into a manifest that any ALGAL runtime can run",
    .details = "Every command takes source as it is, so this is for handing a program to something else.",
    .example = "algal compile review.algal --bundle-out review.bundle.json",
    .options = CLI_OPTIONS(options, cli_source_options),
    .run = compile,
    .topic = CLI_AUTHORING,
};
