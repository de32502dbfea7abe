#include "kernel/run/run.h"
#include "cli/host.h"
#include "cli/result.h"

static algal_status run(cli *app, algal_error *err)
{
    algal_host host;
    const program *graph;
    run_options options = {};
    algal_receipt receipt;
    /* Arguments may be typed, so they come first: once there is a host, Ctrl-C only cancels the run. */
    TRY(cli_load_args(&options.args, app, err));
    TRY(cli_host_for_running(&host, app, err));
    TRY(cli_load_program(&graph, app, &host, cli_operand(app, 0), err));
    TRY(run_program(&receipt, app->arena, &host, graph, &options, err));
    return cli_finish_run(app, &host, graph->manifest, &receipt, err);
}

const cli_command cli_command_run = {
    .name = "run",
    .operands = "MANIFEST",
    .summary = "Run an organism and print its receipt",
    .details = "MANIFEST is a .algal program or a JSON manifest. The exit status is 1 unless the run completes.",
    .example = "algal run triage.algal --args ticket.json --write",
    .options = CLI_OPTIONS(cli_args_options, cli_write_options, cli_load_options, cli_executor_options),
    .run = run,
};
