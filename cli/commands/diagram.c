#include "kernel/diagram/diagram.h"

#include "cli/host.h"
#include "cli/out_file.h"
#include "cli/source.h"

/* A host is asked only when a flag names a part of one, so that anything can be drawn anywhere. */
static algal_status load_subject(diagram_request *out, cli *app, algal_error *err)
{
    bool has_host = cli_flag(app, "modules") || cli_flag(app, "tools") || cli_flag(app, "transports");
    algal_host host = {};
    if (has_host)
        TRY(cli_host_for_replay(&host, app, err));
    TRY(cli_load_organism(&out->manifest, &out->source, app, &host, cli_operand(app, 0), err));

    const char *source = cli_value(app, "source");
    if (source && out->source)
        return FAIL(err, ALGAL_PARSE_FAILED, "--source goes with a JSON manifest, and %s is source already",
                    cli_operand(app, 0));
    if (source) {
        TRY(cli_load_source(&out->source, app, source, err));
        source_add_modules(&host, app->arena, out->source);
    }
    if (has_host)
        return program_compile(&out->admitted, app->arena, &host, out->manifest, 0, err);
    return out->source ? source_admit(&out->admitted, app->arena, out->source, err) : ALGAL_OK;
}

/* Without --format, the name of the output file decides. */
static algal_str chosen_format(const cli *app)
{
    algal_str out = str_of(cli_value(app, "out"));
    if (cli_value(app, "format"))
        return str_of(cli_value(app, "format"));
    if (str_ends_with(out, STR(".svg")))
        return STR("svg");
    /* These are refused by name: Mermaid text in such a file would only look like a broken picture. */
    if (str_ends_with(out, STR(".png")) || str_ends_with(out, STR(".pdf")) || str_ends_with(out, STR(".jpg")))
        return str_drop(out, out.len - 3);
    return cli_flag(app, "json") || str_ends_with(out, STR(".json")) ? STR("json") : STR("mermaid");
}

static algal_status draw(cli *app, algal_error *err)
{
    algal_str format = chosen_format(app);
    if (!str_is(format, "mermaid") && !str_is(format, "svg") && !str_is(format, "json"))
        return FAIL(err, ALGAL_PARSE_FAILED, "--format is mermaid, svg or json, not \"%.*s\"", STR_ARG(format));

    diagram_request request = {.focus = str_of(cli_value(app, "focus"))};
    TRY(load_subject(&request, app, err));
    algal_receipt receipt;
    if (cli_value(app, "receipt")) {
        TRY(cli_load_receipt(&receipt, app, cli_value(app, "receipt"), err));
        request.receipt = &receipt;
    }
    TRY(cli_check_outputs(app, request.source, (const char *const[]){"out", nullptr},
                          (const char *const[]){"source", "receipt", "tools", "transports", nullptr}, err));

    diagram picture;
    TRY(diagram_build(&picture, app->arena, request, err));
    if (str_is(format, "json"))
        return cli_write_json(app, "out", diagram_json(app->arena, &picture), err);
    if (str_is(format, "mermaid"))
        return cli_write_text(app, "out", diagram_mermaid(app->arena, &picture), err);
    algal_str svg;
    TRY(diagram_svg(&svg, app->arena, &picture, nullptr, err));
    return cli_write_text(app, "out", svg, err);
}

static const cli_option options[] = {
    {.name = "format",
     .value = "mermaid|svg|json",
     .help = "the default is mermaid, or what --out ends in; svg needs Graphviz"},
    {.name = "receipt", .value = "RECEIPT", .help = "show what became of each cell in this run"},
    {.name = "focus", .value = "PATH", .help = "draw one call, item or round, such as b2-notes-each/i0"},
    {.name = "source", .value = "FILE", .help = "the .algal program that a JSON manifest was compiled from"},
    {.name = "out", .value = "FILE", .help = "write the diagram here"},
    {},
};

const cli_command cli_command_diagram = {
    .name = "diagram",
    .operands = "MANIFEST",
    .summary = "Draw an organism, or a run of it",
    .example = "algal diagram review.algal --receipt 3f2a9c --out review.svg",
    .options = CLI_OPTIONS(options, cli_load_options),
    .run = draw,
    .topic = CLI_AUTHORING,
};
