#include "cli/host.h"
#include "cli/output.h"
#include "cli/source.h"
#include "kernel/os/file.h"

/* The bounds are the inferred ones, not the declared. */
static const algal_json *describe_source(algal_arena *arena, const source_project *project)
{
    const source_unit *unit = project->entry->unit;
    return JSON_OBJECT(arena, MEMBER("entry", project->entry->key), MEMBER("files", project->files.count),
                       MEMBER("maxAgentCalls", unit->attempts), MEMBER("requiredDepth", unit->depth));
}

static algal_status check(cli *app, algal_error *err)
{
    algal_host host;
    const algal_manifest *manifest;
    const source_project *project;
    const program *graph;
    const char *path = cli_operand(app, 0);
    TRY(cli_host_for_replay(&host, app, err));
    TRY(cli_load_organism(&manifest, &project, app, &host, path, err));
    TRY_AT(program_compile(&graph, app->arena, &host, manifest, 0, err), err, "%s", file_label(path));

    algal_digest digest = algal_manifest_digest(manifest);
    if (app->for_people) {
        cli_say(stdout, STYLE_GOOD, "ok");
        cli_say(stdout, STYLE_PLAIN, "  %.*s: %zu cells, %zu edges\n%s\n", STR_ARG(manifest->key),
                manifest->cells.count, manifest->edges.count, DIGEST_ARG(digest));
        if (project)
            cli_say(stdout, STYLE_DIM, "agent calls: at most %lu of the %lu in its budget\n",
                    project->entry->unit->attempts, manifest->budgets.max_agent_calls);
        return ALGAL_OK;
    }
    json_items cells = {};
    EACH (each, manifest->cells)
        PUSH(app->arena, &cells,
             JSON_OBJECT(app->arena, MEMBER("id", each->id), MEMBER("kind", cell_kind_name(each->kind))));
    return cli_print(app,
                     JSON_OBJECT(app->arena, MEMBER("ok", true), MEMBER("key", manifest->key), MEMBER("digest", digest),
                                 MEMBER("cells", json_array_of(app->arena, cells)),
                                 MEMBER("edges", manifest->edges.count),
                                 MEMBER_IF(project, "source", describe_source(app->arena, project))),
                     err);
}

const cli_command cli_command_check = {
    .name = "check",
    .operands = "MANIFEST",
    .summary = "Check an organism's shape, types and graph, without running it",
    .example = "algal check organisms/panel.algal",
    .options = CLI_OPTIONS(cli_load_options),
    .run = check,
};
