#include "cli/host.h"
#include "cli/output.h"
#include "cli/result.h"

static algal_status verify(cli *app, algal_error *err)
{
    algal_host host;
    algal_receipt receipt;
    const algal_manifest *manifest;
    algal_verdict verdict;
    TRY(cli_host_for_replay(&host, app, err));
    TRY(cli_load_receipt(&receipt, app, cli_operand(app, 0), err));
    TRY(cli_load_manifest_of(&manifest, app, &host, &receipt, cli_operand(app, 1), err));
    TRY(algal_verify(&verdict, app->arena, &host, manifest, &receipt, err));

    app->negative = !verdict.ok;
    const char *outcome = algal_outcome_name(verdict.outcome);
    if (!app->for_people)
        return cli_print(app,
                         JSON_OBJECT(app->arena, MEMBER("ok", verdict.ok), MEMBER("digest", verdict.digest),
                                     MEMBER("outcome", outcome), MEMBER("mismatches", verdict.mismatches)),
                         err);
    if (verdict.ok)
        cli_say(stdout, STYLE_GOOD, "verified: the replay of %.*s gives the same receipt (%s)\n",
                STR_ARG(receipt.manifest_key), outcome);
    else
        cli_say(stdout, STYLE_BAD, "not verified (receipt vs replay):\n");
    cli_show_mismatches(verdict.mismatches);
    return ALGAL_OK;
}

const cli_command cli_command_verify = {
    .name = "verify",
    .operands = "RECEIPT [MANIFEST]",
    .summary = "Replay a receipt offline and compare the result",
    .details = "No model or tool is called, but a receipt that used your own tools needs their signatures (--tools).\n"
               "Without MANIFEST, the manifest comes from the store. The exit status is 1 if the replay differs.",
    .example = "algal verify receipt.json triage.algal",
    .options = CLI_OPTIONS(cli_load_options),
    .run = verify,
};
