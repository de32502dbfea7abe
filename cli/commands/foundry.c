#include "cli/habitat/workshop.h"
#include "cli/output.h"
#include "cli/result.h"
#include "kernel/os/file.h"

static algal_status run_config(cli *app, bool is_search, algal_error *err)
{
    workshop *shop;
    foundry plan;
    const algal_json *report;
    TRY(workshop_open_config(&shop, app, err));
    TRY_AT(foundry_read(&plan, app->arena, shop->config, is_search, workshop_loader(shop), err), err, "%s",
           file_label(shop->config_path));
    TRY(workshop_begin(shop, err));
    TRY(workshop_settle(shop, (is_search ? search_run : foundry_run)(&report, &shop->lab, &plan, err), err));
    return workshop_deliver(shop, report, err);
}

static algal_status pack_winner(cli *app, bool is_search, algal_error *err)
{
    const char *folder;
    workshop *shop;
    lab_verdict verdict;
    const algal_json *report;
    TRY(cli_required(&folder, app, "out", err));
    TRY(workshop_open(&shop, app, false, err));
    TRY(workshop_verify(&verdict, &report, shop, is_search ? search_derive : foundry_derive, err));
    if (!verdict.ok)
        return FAIL_JOIN(err, ALGAL_RECEIPT_MISMATCH, STR("the report does not verify: "),
                         json_str(json_item(JSON_GET(verdict.json, "mismatches"), 0)));

    json_reader reader = {.err = err};
    json_cursor root = read_root(&reader, is_search ? JSON_GET(report, "result") : report);
    const program *winner = lab_read_program(&shop->lab, AT(root, "promoted"));
    if (!winner)
        return reader.status;
    bundle contents;
    const char *path;
    TRY(bundle_pack(&contents, app->arena, &shop->host, winner->manifest, err));
    TRY(cli_write_bundle(&path, app, &contents, folder, err));
    return cli_print(app,
                     JSON_OBJECT(app->arena, MEMBER("bundle", path), MEMBER("root", AT(root, "promoted").value),
                                 MEMBER_AT(is_search ? STR("search") : STR("foundry"), JSON_GET(report, "digest"))),
                     err);
}

static algal_status run_foundry(cli *app, algal_error *err)
{
    return run_config(app, false, err);
}

static algal_status inspect(cli *app, algal_error *err)
{
    return cli_inspect_report(app, foundry_inspect, err);
}

static algal_status verify(cli *app, algal_error *err)
{
    return cli_verify_report(app, foundry_derive, err);
}

static algal_status pack(cli *app, algal_error *err)
{
    return pack_winner(app, false, err);
}

static algal_status run_search(cli *app, algal_error *err)
{
    return run_config(app, true, err);
}

static algal_status inspect_search(cli *app, algal_error *err)
{
    return cli_inspect_report(app, search_inspect, err);
}

static algal_status verify_search(cli *app, algal_error *err)
{
    return cli_verify_report(app, search_derive, err);
}

static algal_status pack_search(cli *app, algal_error *err)
{
    return pack_winner(app, true, err);
}

static const cli_option pack_options[] = {
    {.name = "out", .value = "DIR", .help = "the folder to write the bundle in"},
    {},
};

static const cli_command subcommands[] = {
    {.name = "inspect",
     .operands = "REPORT",
     .summary = "Show a foundry's scores, without verifying them",
     .example = "algal foundry inspect report.json",
     .run = inspect},
    {.name = "verify",
     .operands = "REPORT",
     .summary = "Replay every run of a foundry, and check every claim",
     .example = "algal foundry verify report.json",
     .options = CLI_OPTIONS(cli_verifier_options, cli_load_options),
     .run = verify},
    {.name = "pack",
     .operands = "REPORT",
     .summary = "Verify a foundry, and write its winner as a bundle",
     .example = "algal foundry pack report.json --out bundles",
     .options = CLI_OPTIONS(pack_options, cli_verifier_options, cli_load_options),
     .run = pack},
    {.name = "search",
     .operands = "CONFIG",
     .summary = "Select over generations, telling the generator how its proposals did",
     .example = "algal foundry search search.json --out report.json",
     .options = CLI_OPTIONS(cli_report_options, cli_load_options, cli_executor_options),
     .run = run_search},
    {.name = "search-inspect",
     .operands = "REPORT",
     .summary = "Show a search's generations, without verifying them",
     .example = "algal foundry search-inspect report.json",
     .run = inspect_search},
    {.name = "search-verify",
     .operands = "REPORT",
     .summary = "Replay every run of a search, and check every claim",
     .example = "algal foundry search-verify report.json",
     .options = CLI_OPTIONS(cli_verifier_options, cli_load_options),
     .run = verify_search},
    {.name = "search-pack",
     .operands = "REPORT",
     .summary = "Verify a search, and write its winner as a bundle",
     .example = "algal foundry search-pack report.json --out bundles",
     .options = CLI_OPTIONS(pack_options, cli_verifier_options, cli_load_options),
     .run = pack_search},
    {},
};

const cli_command cli_command_foundry = {
    .name = "foundry",
    .operands = "CONFIG",
    .summary = "Pick the best of several organisms, and test it on cases that were held out",
    .details = "Every candidate runs the train and validation cases, and only the winner runs the holdout.\n"
               "--jobs runs that many cases at once. After an interruption, the same command goes on\n"
               "without making finished calls again.",
    .example = "algal foundry foundry.json --jobs 8 --out report.json",
    .options = CLI_OPTIONS(cli_report_options, cli_load_options, cli_executor_options),
    .subcommands = subcommands,
    .run = run_foundry,
    .topic = CLI_LEARNING,
};
