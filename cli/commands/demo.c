#include "cli/host.h"
#include "cli/output.h"
#include "cli/process_view.h"
#include "cli/result.h"
#include "cli/workbench/review.h"
#include "kernel/process/evidence.h"

static void show_command(const cli *app, const algal_json *report, algal_str name)
{
    cli_say(stdout, STYLE_PLAIN, "  %s\n", review_command_line(app->arena, report, name).ptr);
}

static algal_status print_report(const cli *app, const review *opened, algal_error *err)
{
    const algal_json *report;
    TRY(review_report(&report, opened, err));
    if (!app->for_people)
        return cli_print(app, report, err);

    algal_str status = json_str(JSON_GET(report, "status"));
    bool is_waiting = str_is(status, "waiting");
    cli_say(stdout, cli_status_style(status), "%.*s", STR_ARG(status));
    cli_say(stdout, STYLE_PLAIN, "  %.*s\n\n", STR_ARG(json_str(JSON_GET(report, "scenario"))));
    cli_show_outputs(app, JSON_GET(JSON_GET(report, "proposal"), "value"));
    cli_say(stdout, STYLE_BOLD, "\n%s\n", is_waiting ? "Decide, now or any day later:" : "Check it anywhere:");
    show_command(app, report, is_waiting ? STR("approve") : STR("export"));
    show_command(app, report, is_waiting ? STR("deny") : STR("verify"));
    cli_say(stdout, STYLE_DIM, "\nThe page: %s/report.html\n", opened->root);
    return ALGAL_OK;
}

static algal_status start(cli *app, algal_error *err)
{
    const algal_json *evidence = nullptr;
    review started;
    if (cli_value(app, "evidence"))
        TRY(cli_load_value(&evidence, app, cli_value(app, "evidence"), err));
    TRY(review_start(&started, app->arena, cli_operand(app, 0), evidence, err));
    return print_report(app, &started, err);
}

static algal_status inspect(cli *app, algal_error *err)
{
    review opened;
    TRY(review_open(&opened, app->arena, cli_operand(app, 0), err));
    return print_report(app, &opened, err);
}

static algal_status decide(cli *app, algal_error *err)
{
    const char *proposal;
    const char *action;
    review opened;
    TRY(cli_required(&proposal, app, "proposal", err));
    TRY(cli_required(&action, app, "action", err));
    TRY(review_open(&opened, app->arena, cli_operand(app, 0), err));
    TRY(review_decide(&opened, strcmp(app->command->name, "approve") == 0, str_of(proposal), str_of(action), err));
    return print_report(app, &opened, err);
}

static algal_status export_review(cli *app, algal_error *err)
{
    review opened;
    const algal_json *evidence;
    TRY(review_open(&opened, app->arena, cli_operand(app, 0), err));
    TRY(evidence_export(&evidence, app->arena, &opened.host, REVIEW_PROCESS, err));
    TRY(workbench_save(opened.root, "evidence.algal.json", evidence, err));
    if (!app->for_people)
        return cli_print_raw(json_text_view(app->arena, evidence), err);
    cli_say(stdout, STYLE_PLAIN, "wrote %s/evidence.algal.json\n", opened.root);
    return ALGAL_OK;
}

static algal_status prove(cli *app, algal_error *err)
{
    const algal_json *proof;
    TRY(workbench_prove(&proof, app->arena, cli_operand(app, 0), err));
    if (!app->for_people)
        return cli_print(app, proof, err);
    cli_say(stdout, STYLE_GOOD, "proved, with a scripted agent and real processes:\n");
    cli_say(stdout, STYLE_PLAIN,
            "  an approval published once, though it was given twice\n"
            "  a denial published nothing\n"
            "  the evidence verified after its store had been moved away\n"
            "  after SIGKILL inside a read, recovery finished and sent nothing twice\n"
            "  after SIGKILL inside a write, recovery refused to repeat it\n");
    cli_say(stdout, STYLE_DIM, "The record: %.*s/proof.json\n", STR_ARG(json_str(JSON_GET(proof, "root"))));
    return ALGAL_OK;
}

static const cli_option start_options[] = {
    {.name = "evidence", .value = "FILE", .help = "JSON of your own to review, up to 8 KiB (default: a sample)"},
    {},
};

static const cli_option decision_options[] = {
    {.name = "proposal", .value = "DIGEST", .help = "the exact proposal that you are deciding"},
    {.name = "action", .value = "NAME", .help = "what it may do: " REVIEW_ACTION},
    {},
};

static const cli_command subcommands[] = {
    {.name = "start",
     .operands = "ROOT",
     .summary = "Start a review in a new folder, and leave it waiting for you",
     .example = "algal demo start review",
     .options = CLI_OPTIONS(start_options),
     .run = start},
    {.name = "inspect",
     .operands = "ROOT",
     .summary = "Verify a review and write its reports again",
     .example = "algal demo inspect review",
     .run = inspect},
    {.name = "approve",
     .operands = "ROOT",
     .summary = "Approve the proposal, which publishes it within the folder",
     .example = "algal demo approve review --proposal sha256:… --action " REVIEW_ACTION,
     .options = CLI_OPTIONS(decision_options),
     .run = decide},
    {.name = "deny",
     .operands = "ROOT",
     .summary = "Deny the proposal",
     .example = "algal demo deny review --proposal sha256:… --action " REVIEW_ACTION,
     .options = CLI_OPTIONS(decision_options),
     .run = decide},
    {.name = "export",
     .operands = "ROOT",
     .summary = "Save the review's whole history as one file",
     .example = "algal demo export review",
     .run = export_review},
    {.name = "verify",
     .operands = "FILE",
     .summary = "Verify an exported review, with nothing but the file",
     .example = "algal demo verify review/evidence.algal.json",
     .run = cli_verify_evidence},
    {.name = "prove",
     .operands = "ROOT",
     .summary = "Approve, deny, export, and kill a read and a write, checking each",
     .example = "algal demo prove proof",
     .run = prove},
    {},
};

const cli_command cli_command_demo = {
    .name = "demo",
    .summary = "Try a durable approval, with no model and no network",
    .subcommands = subcommands,
    .topic = CLI_DURABLE,
    .no_store = true,
};
