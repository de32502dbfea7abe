#include "cli/host.h"
#include "cli/output.h"

static const algal_json *explain_edges(algal_arena *arena, const algal_manifest *manifest)
{
    json_items edges = {};
    EACH (link, manifest->edges)
        PUSH(arena, &edges,
             JSON_OBJECT(arena, MEMBER("from", endpoint_text(arena, link->from)),
                         MEMBER("to", endpoint_text(arena, link->to)), MEMBER("guard", link->guard),
                         MEMBER_IF(link->on_fail, "on", "fail")));
    return json_array_of(arena, edges);
}

static algal_str describe_ports(algal_arena *arena, algal_ports ports)
{
    buffer text = {.arena = arena};
    EACH (port, ports)
        buffer_printf(&text, "%s%.*s%s: %s%s", text.len ? ", " : "", STR_ARG(port->name), port->optional ? "?" : "",
                      port_type_name(port->type), port->many ? "[]" : "");
    return buffer_str(&text);
}

static void show(const cli *app, const program *graph)
{
    algal_arena *arena = app->arena;
    cli_say(stdout, STYLE_PLAIN, "%.*s  %.*s\n\n", STR_ARG(graph->manifest->key), STR_ARG(graph->manifest->name));
    cli_table table = {.arena = arena};
    CLI_ROW(&table, STR("CELL"), STR("KIND"), STR("INPUTS"), STR("OUTPUTS"));
    EACH (each, graph->order)
        CLI_ROW(&table, (*each)->cell->id, str_of(cell_kind_name((*each)->cell->kind)),
                describe_ports(arena, (*each)->inputs), describe_ports(arena, (*each)->outputs));
    cli_table_print(&table);
    putchar('\n');
    cli_print_rows(app, explain_edges(arena, graph->manifest),
                   (const char *const[]){"from", "to", "on", "guard", nullptr});
}

static algal_status explain(cli *app, algal_error *err)
{
    algal_arena *arena = app->arena;
    algal_host host;
    const program *graph;
    TRY(cli_host_for_replay(&host, app, err));
    TRY(cli_load_program(&graph, app, &host, cli_operand(app, 0), err));
    if (app->for_people) {
        show(app, graph);
        return ALGAL_OK;
    }
    json_members cells = {};
    EACH (each, graph->nodes) {
        const algal_json *signature = JSON_OBJECT(arena, MEMBER("kind", cell_kind_name(each->cell->kind)),
                                                  MEMBER("inputs", ports_to_json(arena, each->inputs)),
                                                  MEMBER("outputs", ports_to_json(arena, each->outputs)));
        PUSH(arena, &cells, {each->cell->id, signature});
    }
    return cli_print(app,
                     JSON_OBJECT(arena, MEMBER("key", graph->manifest->key),
                                 MEMBER("digest", algal_manifest_digest(graph->manifest)),
                                 MEMBER("cells", json_object_of(arena, cells)),
                                 MEMBER("edges", explain_edges(arena, graph->manifest))),
                     err);
}

const cli_command cli_command_explain = {
    .name = "explain",
    .operands = "MANIFEST",
    .summary = "Show each cell's ports, and the edges between them",
    .example = "algal explain triage.algal",
    .options = CLI_OPTIONS(cli_load_options),
    .run = explain,
};
