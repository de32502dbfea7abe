#include "cli/host.h"
#include "cli/output.h"
#include "kernel/run/callable.h"

static algal_status define_tool(cli *app, algal_error *err)
{
    algal_arena *arena = app->arena;
    const char *format = cli_value(app, "format");
    bool for_anthropic = format && strcmp(format, "anthropic") == 0;
    if (format && !for_anthropic && strcmp(format, "openai") != 0)
        return FAIL(err, ALGAL_PARSE_FAILED, "--format takes openai or anthropic, not \"%s\"", format);

    algal_host host;
    const program *graph;
    TRY(cli_host_for_replay(&host, app, err));
    TRY(cli_load_program(&graph, app, &host, cli_operand(app, 0), err));
    callable target = callable_of(arena, graph);
    const algal_json *tool = JSON_OBJECT(
        arena, MEMBER("name", target.name), MEMBER("description", target.description),
        MEMBER_AT(for_anthropic ? STR("input_schema") : STR("parameters"), ports_json_schema(arena, target.inputs)));
    return cli_print(
        app, for_anthropic ? tool : JSON_OBJECT(arena, MEMBER("type", "function"), MEMBER("function", tool)), err);
}

static const cli_option options[] = {
    {.name = "format", .value = "NAME", .help = "openai (the default) or anthropic"},
    {},
};

const cli_command cli_command_tool_def = {
    .name = "tool-def",
    .operands = "MANIFEST",
    .summary = "Describe an organism as a tool that a model can call",
    .details = "`algal call` accepts the inputs that this advertises.",
    .example = "algal tool-def triage.algal --format anthropic",
    .options = CLI_OPTIONS(options, cli_load_options),
    .run = define_tool,
    .topic = CLI_AUTHORING,
};
