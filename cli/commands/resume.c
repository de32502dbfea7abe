#include "cli/host.h"
#include "cli/result.h"

static algal_status resume(cli *app, algal_error *err)
{
    algal_host host;
    algal_receipt checkpoint;
    const algal_manifest *manifest;
    algal_receipt receipt;
    TRY(cli_host_for_running(&host, app, err));
    TRY(cli_load_receipt(&checkpoint, app, cli_operand(app, 0), err));
    TRY(cli_load_manifest_of(&manifest, app, &host, &checkpoint, cli_operand(app, 1), err));
    TRY(algal_resume(&receipt, app->arena, &host, manifest, &checkpoint, err));
    return cli_finish_run(app, &host, manifest, &receipt, err);
}

const cli_command cli_command_resume = {
    .name = "resume",
    .operands = "RECEIPT [MANIFEST]",
    .summary = "Go on with a suspended run, without repeating its finished effects",
    .details =
        "RECEIPT is a file, or the start of a stored receipt's digest. It is verified before anything is called.",
    .example = "algal resume 3f9a1c --write",
    .options = CLI_OPTIONS(cli_write_options, cli_load_options, cli_executor_options),
    .run = resume,
};
