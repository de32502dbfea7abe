#include "cli/habitat/goals.h"
#include "cli/output.h"

static algal_status find_population(const algal_json **out, const workshop *shop, algal_error *err)
{
    cli *app = shop->app;
    const algal_json *file;
    if (!cli_operand(app, 0)) {
        TRY(civilization_head(out, &shop->lab, err));
        return *out ? ALGAL_OK
                    : FAIL_HINT(err, ALGAL_STORE_MISS, "`algal civ` makes one", "the store has no population");
    }
    TRY(json_read_file(&file, app->arena, cli_operand(app, 0), JSON_MAX_BYTES, err));
    *out = JSON_GET(file, "population") ? JSON_GET(file, "population") : file;
    const algal_json *head = JSON_GET(file, "head");
    if (head && !json_is_str(head, digest_str(app->arena, algal_json_digest(*out))))
        return FAIL(err, ALGAL_RECEIPT_MISMATCH, "head is not the digest of the population");
    return ALGAL_OK;
}

static algal_status civ_verify(cli *app, algal_error *err)
{
    workshop *shop;
    civilization world;
    const algal_json *population;
    TRY(workshop_open(&shop, app, false, err));
    TRY(workshop_read_goals(&world, shop, err));
    TRY(find_population(&population, shop, err));
    TRY(civilization_verify(&shop->lab, &world, population, err));
    if (!app->for_people)
        return cli_print(app, population_verification(app->arena, population), err);
    cli_say(stdout, STYLE_GOOD, "verified");
    cli_say(stdout, STYLE_DIM, "  epoch %.0f, and the evidence of each member\n",
            number_or_zero(population, STR("epoch")));
    return ALGAL_OK;
}

const cli_command cli_command_civ_verify = {
    .name = "civ-verify",
    .operands = "[FILE]",
    .summary = "Replay an epoch, and check every member's evidence",
    .details = "FILE is a population or what `algal civ` printed; without it, the store's latest is checked.",
    .example = "algal civ-verify --goals goals.json",
    .options = CLI_OPTIONS(cli_goals_options),
    .run = civ_verify,
    .topic = CLI_LEARNING,
};
