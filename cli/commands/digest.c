#include "cli/host.h"
#include "cli/output.h"
#include "cli/source.h"

static algal_status print_digest(cli *app, algal_error *err)
{
    const algal_manifest *manifest;
    TRY(cli_load_manifest(&manifest, app, &(algal_host){}, cli_operand(app, 0), err));
    algal_digest digest = algal_manifest_digest(manifest);
    if (!app->for_people)
        return cli_print(app, JSON_OBJECT(app->arena, MEMBER("digest", digest)), err);
    puts(DIGEST_ARG(digest));
    return ALGAL_OK;
}

const cli_command cli_command_digest = {
    .name = "digest",
    .operands = "MANIFEST",
    .summary = "Print the digest by which a parent names this organism",
    .details = "Only the manifest's shape is checked; `algal check` checks its graph too.",
    .example = "algal digest reviewer.algal.json",
    .options = CLI_OPTIONS(cli_source_options),
    .run = print_digest,
    .topic = CLI_AUTHORING,
};
