#include "cli/host.h"
#include "cli/output.h"
#include "cli/result.h"
#include "kernel/run/run.h"

static algal_status diff(cli *app, algal_error *err)
{
    algal_receipt a;
    algal_receipt b;
    TRY(cli_load_receipt(&a, app, cli_operand(app, 0), err));
    TRY(cli_load_receipt(&b, app, cli_operand(app, 1), err));
    const algal_json *mismatches = receipt_diff(app->arena, &a, &b);
    bool same = mismatches->count == 0;
    app->negative = !same;
    if (!app->for_people)
        return cli_print(app,
                         JSON_OBJECT(app->arena, MEMBER("same", same), MEMBER("a", a.digest), MEMBER("b", b.digest),
                                     MEMBER("mismatches", mismatches)),
                         err);
    cli_say(stdout, same ? STYLE_GOOD : STYLE_BAD, "the receipts %s\n", same ? "are the same" : "differ:");
    cli_show_mismatches(mismatches);
    return ALGAL_OK;
}

const cli_command cli_command_diff = {
    .name = "diff",
    .operands = "RECEIPT RECEIPT",
    .summary = "Say how two receipts differ",
    .details = "The exit status is 1 if they do.",
    .example = "algal diff before.json after.json",
    .run = diff,
};
