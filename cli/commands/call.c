#include "cli/host.h"
#include "cli/output.h"
#include "cli/result.h"
#include "kernel/run/callable.h"
#include "kernel/run/run.h"

/* Everything is checked before anything is installed. */
static algal_status prepare(const program **out, run_options *options, cli *app, algal_host *host, algal_error *err)
{
    bundle contents;
    TRY(cli_load_bundle(&contents, app, cli_operand(app, 0), err));
    EACH (manifest, contents.manifests)
        cli_add_module(app, host, *manifest);
    TRY(program_compile(out, app->arena, host, contents.root, 0, err));

    callable target = callable_of(app->arena, *out);
    TRY_AT(callable_arguments(&options->args, app->arena, &target, options->args, err), err, "--args");
    return bundle_install(host->store, &contents, err);
}

static algal_status call(cli *app, algal_error *err)
{
    algal_host host;
    const program *graph;
    run_options options = {};
    algal_receipt receipt;
    TRY(cli_load_args(&options.args, app, err));
    TRY(cli_host_for_running(&host, app, err));
    TRY(prepare(&graph, &options, app, &host, err));
    TRY(run_program(&receipt, app->arena, &host, graph, &options, err));
    TRY(algal_receipt_save(&(algal_digest){}, &host, graph->manifest, &receipt, err));
    app->negative = receipt.outcome != ALGAL_COMPLETE;
    return cli_print(app, callable_result(app->arena, graph->manifest, &receipt), err);
}

static const cli_option options[] = {
    {.name = "args", .value = "FILE", .help = "the inputs, as `algal tool-def` describes them; - reads stdin"},
    {},
};

const cli_command cli_command_call = {
    .name = "call",
    .operands = "BUNDLE",
    .summary = "Run a bundle as a tool: inputs in, outputs and a stored receipt out",
    .details = "The exit status is 1 unless the run completes.",
    .example = "echo '{\"ticket\":\"The export button hangs\"}' | algal call triage.bundle.json --args -",
    .options = CLI_OPTIONS(options, cli_load_options, cli_executor_options),
    .run = call,
    .topic = CLI_AUTHORING,
};
