#include "cli/host.h"
#include "cli/output.h"

static algal_status check(cli *app, algal_error *err)
{
    algal_host host;
    const program *graph;
    TRY(cli_host_for_replay(&host, app, err));
    TRY(cli_load_program(&graph, app, &host, cli_operand(app, 0), err));

    const algal_manifest *manifest = graph->manifest;
    algal_digest digest = algal_manifest_digest(manifest);
    if (app->for_people) {
        cli_say(stdout, STYLE_GOOD, "ok");
        cli_say(stdout, STYLE_PLAIN, "  %.*s: %zu cells, %zu edges\n%s\n", STR_ARG(manifest->key),
                manifest->cells.count, manifest->edges.count, DIGEST_ARG(digest));
        return ALGAL_OK;
    }
    json_items cells = {};
    EACH (each, manifest->cells)
        PUSH(app->arena, &cells,
             JSON_OBJECT(app->arena, MEMBER("id", each->id), MEMBER("kind", cell_kind_name(each->kind))));
    return cli_print(app,
                     JSON_OBJECT(app->arena, MEMBER("ok", true), MEMBER("key", manifest->key), MEMBER("digest", digest),
                                 MEMBER("cells", json_array_of(app->arena, cells)),
                                 MEMBER("edges", manifest->edges.count)),
                     err);
}

const cli_command cli_command_check = {
    .name = "check",
    .operands = "MANIFEST",
    .summary = "Check an organism's shape, types and graph, without running it",
    .example = "algal check panel.algal.json --modules organisms",
    .options = CLI_OPTIONS(cli_load_options),
    .run = check,
};
