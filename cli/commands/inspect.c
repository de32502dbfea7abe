#include "cli/host.h"
#include "cli/output.h"
#include "cli/result.h"
#include "kernel/run/run.h"

static const algal_json *summarise_cell(algal_arena *arena, const algal_json *record)
{
    const algal_json *calls = JSON_GET(record, "toolCalls");
    record = json_without(arena, json_without(arena, record, STR("outputs")), STR("toolCalls"));
    if (JSON_GET(record, "work")->number == 0)
        record = json_without(arena, record, STR("work"));
    return JSON_WITH(arena, record, MEMBER_IF(json_count(calls), "toolCalls", json_count(calls)));
}

static algal_str describe_result(algal_arena *arena, const algal_json *record)
{
    const algal_json *outputs = JSON_GET(record, "outputs");
    if (!outputs)
        return json_str(JSON_GET(JSON_GET(record, "failure"), "message"));
    return algal_json_text(arena, outputs->count == 1 ? outputs->members[0].value : outputs);
}

static void show(const cli *app, const algal_receipt *receipt)
{
    cli_table table = {.arena = app->arena};
    CLI_ROW(&table, STR("CELL"), STR("STATUS"), STR("WORK"), STR("RESULT"));
    json_members cells = receipt_cells_in_order(app->arena, receipt);
    EACH (each, cells)
        CLI_ROW(&table, each->key, json_str(JSON_GET(each->value, "status")),
                json_show(app->arena, JSON_GET(each->value, "work")), describe_result(app->arena, each->value));
    cli_table_print(&table);
    if (receipt->failure.code)
        cli_say(stdout, STYLE_BAD, "%s at %.*s: %.*s\n", algal_status_name(receipt->failure.code),
                STR_ARG(receipt->failure.path), STR_ARG(receipt->failure.message));
    cli_show_outcome(receipt);
}

static algal_status inspect(cli *app, algal_error *err)
{
    algal_arena *arena = app->arena;
    algal_receipt receipt;
    TRY(cli_load_receipt(&receipt, app, cli_operand(app, 0), err));
    if (app->for_people) {
        show(app, &receipt);
        return ALGAL_OK;
    }
    json_members cells = {};
    EACH_MEMBER (record, receipt.cells)
        PUSH(arena, &cells, {record->key, summarise_cell(arena, record->value)});
    const algal_json *failure = JSON_GET(receipt.json, "failure");
    return cli_print(app,
                     JSON_OBJECT(arena, MEMBER("contract", "algal.run.v1"), MEMBER("manifestKey", receipt.manifest_key),
                                 MEMBER("outcome", algal_outcome_name(receipt.outcome)),
                                 MEMBER("work", JSON_GET(receipt.json, "work")),
                                 MEMBER("cells", json_object_of(arena, cells)),
                                 MEMBER("effects", receipt.effects->count),
                                 MEMBER("failure", failure ? failure : JSON_NULL), MEMBER("digest", receipt.digest)),
                     err);
}

const cli_command cli_command_inspect = {
    .name = "inspect",
    .operands = "RECEIPT",
    .summary = "Summarise a receipt, cell by cell",
    .example = "algal inspect 3f9a1c",
    .run = inspect,
};
