#include "cli/host.h"
#include "cli/out_file.h"
#include "cli/output.h"
#include "cli/report/habitat_page.h"
#include "cli/report/run_page.h"
#include "kernel/os/file.h"
#include "kernel/process/evidence.h"

/* A page is wanted most when something is wrong, so a receipt that cannot be replayed still gets one, which says so. */
static void add_verdict(buffer *page, cli *app, const algal_host *host, const algal_manifest *manifest,
                        const algal_receipt *receipt)
{
    SCOPED_ERROR(cause);
    algal_verdict verdict;
    if (!json_seal_is_intact(receipt->json)) {
        app->negative = true;
        page_notice(page, STR("failed"), STR("Not verified."), STR("The receipt does not match its own digest."));
    } else if (!manifest) {
        page_notice(page, STR("waiting"), STR("Not replayed."),
                    STR("The manifest is not in the store; name its file after the receipt."));
    } else if (algal_verify(&verdict, app->arena, host, manifest, receipt, &cause) != ALGAL_OK) {
        page_notice(page, STR("waiting"), STR("Not replayed."), algal_error_describe(app->arena, &cause));
    } else if (verdict.ok) {
        page_notice(page, STR("ok"), STR("Verified."),
                    STR("Replayed offline from its recorded effects, the run gave this same receipt."));
    } else {
        app->negative = true;
        page_notice(page, STR("failed"), STR("Not verified."), json_str(json_item(verdict.mismatches, 0)));
    }
}

static algal_status receipt_page(buffer *page, cli *app, algal_host *host, const algal_json *document, algal_error *err)
{
    algal_receipt receipt;
    const algal_manifest *manifest;
    TRY(algal_receipt_read(&receipt, document, err));
    if (cli_operand(app, 1))
        TRY(cli_load_manifest(&manifest, app, host, cli_operand(app, 1), err));
    else
        TRY(host_find_manifest(&manifest, app->arena, host, receipt.manifest_digest, err));
    if (manifest && !digest_equal(algal_manifest_digest(manifest), receipt.manifest_digest))
        return FAIL(err, ALGAL_DIGEST_MISMATCH, "the receipt is of another manifest, %s",
                    DIGEST_ARG(receipt.manifest_digest));

    html_begin(page, manifest ? manifest->name : receipt.manifest_key,
               STR_JOIN(app->arena, STR("A run of "), receipt.manifest_key),
               str_of(algal_outcome_name(receipt.outcome)));
    add_verdict(page, app, host, manifest, &receipt);
    page_run(page, manifest, &receipt);
    return ALGAL_OK;
}

static algal_status evidence_page(buffer *page, cli *app, algal_host *, const algal_json *document, algal_error *err)
{
    evidence_report report;
    TRY(evidence_verify(&report, app->arena, document, err));
    const process_state *head = &report.process.head;
    html_begin(page, head->name,
               STR_JOIN(app->arena, STR("A process of "), report.manifest->key, STR(": "), report.manifest->name),
               str_of(process_status_name(head->status)));
    page_notice(page, STR("ok"), STR("Verified."),
                STR("The history is unbroken, and every receipt replays from this one file."));
    page_history(page, report.chain);
    if (head->has_receipt) {
        html_heading(page, "The latest run");
        page_run(page, report.manifest, &head->receipt);
    }
    return ALGAL_OK;
}

/* Anything else is taken for a receipt. */
static const struct {
    const char *contract;
    algal_status (*draw)(buffer *page, cli *app, algal_host *host, const algal_json *document, algal_error *err);
} pages[] = {
    {"algal.process-evidence.v1", evidence_page},
    {"algal.foundry.v1", foundry_page},
    {"algal.search.v1", search_page},
    {"algal.bench.v1", bench_page},
    {"algal.population.v1", population_page},
};

static algal_status report(cli *app, algal_error *err)
{
    algal_host host;
    const algal_json *document;
    TRY(cli_host_for_replay(&host, app, err));
    TRY(cli_load_document(&document, app, cli_operand(app, 0), err));
    typeof(&receipt_page) draw = receipt_page;
    for (size_t i = 0; i < COUNT_OF(pages); i++)
        if (json_is_str(JSON_GET(document, "contract"), str_of(pages[i].contract)))
            draw = pages[i].draw;
    buffer page = {.arena = app->arena};
    TRY_AT(draw(&page, app, &host, document, err), err, "%s", file_label(cli_operand(app, 0)));

    TRY(cli_check_outputs(app, nullptr, (const char *const[]){"out", nullptr}, (const char *const[]){"tools", nullptr},
                          err));
    const char *path = cli_value(app, "out");
    if (!path && !app->for_people && !cli_flag(app, "json"))
        return cli_print_raw(html_end(&page), err);
    if (!path)
        path = str_format(app->arena, "report-%s.html", cli_short_digest(app->arena, algal_json_digest(document))).ptr;
    TRY(file_save(path, html_end(&page), err));
    if (!app->for_people)
        return cli_print(app, JSON_OBJECT(app->arena, MEMBER("ok", (bool)!app->negative), MEMBER("report", path)), err);
    cli_say(stdout, STYLE_PLAIN, "wrote %s\n", path);
    return ALGAL_OK;
}

static const cli_option options[] = {
    {.name = "out",
     .value = "FILE",
     .help = "where to write the page (default: stdout, or report-DIGEST.html on a terminal)"},
    {},
};

const cli_command cli_command_report = {
    .name = "report",
    .operands = "RECEIPT_OR_EVIDENCE [MANIFEST]",
    .summary = "Write a self-contained web page about a run",
    .details =
        "The run is verified first, and the page says with what result. The exit status is 1 if it does not verify.",
    .example = "algal report 3f9a1c --out run.html",
    .options = CLI_OPTIONS(options, cli_load_options),
    .run = report,
};
