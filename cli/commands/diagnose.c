#include "cli/host.h"
#include "cli/out_file.h"
#include "cli/source.h"

static algal_status diagnose(cli *app, algal_error *err)
{
    const char *format = cli_value(app, "format");
    bool as_text = format ? strcmp(format, "text") == 0 : app->for_people && !cli_value(app, "out");
    if (format && !as_text && strcmp(format, "json") != 0)
        return FAIL(err, ALGAL_PARSE_FAILED, "--format is json or text, not \"%s\"", format);

    const char *path;
    const source_project *project;
    algal_receipt receipt;
    const algal_json *report;
    TRY(cli_required(&path, app, "source", err));
    TRY(cli_load_source(&project, app, path, err));
    TRY(cli_load_receipt(&receipt, app, cli_operand(app, 0), err));
    TRY(cli_check_outputs(app, project, (const char *const[]){"out", nullptr}, (const char *const[]){"source", nullptr},
                          err));
    TRY(source_diagnose(&report, app->arena, project, &receipt, err));
    return as_text ? cli_write_text(app, "out", source_diagnosis_text(app->arena, report), err)
                   : cli_write_json(app, "out", report, err);
}

static const cli_option options[] = {
    {.name = "source", .value = "FILE", .help = "the .algal program that made the run"},
    {.name = "format", .value = "json|text", .help = "the default is text on a terminal"},
    {.name = "out", .value = "FILE", .help = "write the diagnosis here"},
    {},
};

const cli_command cli_command_diagnose = {
    .name = "diagnose",
    .operands = "RECEIPT",
    .summary = "Show the line at which a run failed or waits, and the calls that led there",
    .details = "Nothing is replayed; `algal verify` does that. The exit status is 0 whatever the run's outcome.",
    .example = "algal diagnose 3f2a9c --source review.algal",
    .options = CLI_OPTIONS(options, cli_source_options),
    .run = diagnose,
    .topic = CLI_AUTHORING,
};
