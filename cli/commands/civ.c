#include "cli/habitat/goals.h"
#include "cli/habitat/summary.h"

static const cli_option default_model = {.name = "gateway-model"};

/* A designer only writes plans, so it gets nothing that could act. */
static algal_status check_executors(const algal_host *host, algal_error *err)
{
    for (size_t i = 0; i < host->executor_count; i++)
        if (host->executors[i].side_effects)
            return FAIL_HINT(err, ALGAL_MANIFEST_INVALID, "name a model, such as with --gateway-model",
                             "the designer may not use a command or a coding agent, such as %.*s",
                             STR_ARG(host->executors[i].name));
    return ALGAL_OK;
}

static algal_status choose_designer(cli *app, algal_error *err)
{
    host_entry_list entries;
    TRY(cli_host_entries(&entries, app, err));
    if (cli_flag(app, "live")) {
        if (entries.count == 0)
            PUSH(app->arena, &app->options, {&default_model, "alibaba/qwen3.7-flash"});
        return ALGAL_OK;
    }
    for (const cli_option *option = cli_executor_options; option->name; option++)
        if (strcmp(option->name, "jobs") != 0 && cli_flag(app, option->name))
            return FAIL(err, ALGAL_PARSE_FAILED, "--%s goes with --live", option->name);
    return ALGAL_OK;
}

static algal_status civ(cli *app, algal_error *err)
{
    workshop *shop;
    civilization world;
    store_lease *lease;
    const algal_json *previous;
    const algal_json *population;
    TRY(choose_designer(app, err));
    TRY(workshop_open(&shop, app, true, err));
    TRY(workshop_read_goals(&world, shop, err));
    world.is_live = cli_flag(app, "live");
    if (world.is_live)
        TRY(check_executors(&shop->host, err));
    TRY(store_try_lease(&lease, app->arena, shop->host.store, STR("civilization"), 0, err));
    if (!lease)
        return FAIL(err, ALGAL_IO_FAILED, "another epoch is running in this store");

    TRY(civilization_head(&previous, &shop->lab, err));
    if (previous)
        PUSH(app->arena, &shop->programs, JSON(app->arena, algal_json_digest(previous)));
    TRY(workshop_begin(shop, err));
    TRY(workshop_settle(shop, civilization_advance(&population, &shop->lab, &world, previous, err), err));
    TRY(lab_finish(&shop->lab, err));
    app->negative = json_count(JSON_GET(population, "members")) == 0;
    if (app->for_people) {
        summary_print(summary_of(app->arena, population));
        return ALGAL_OK;
    }
    return cli_print(app,
                     JSON_OBJECT(app->arena, MEMBER("head", algal_json_digest(population)),
                                 MEMBER("population", population),
                                 MEMBER("verification", population_verification(app->arena, population))),
                     err);
}

static const cli_option options[] = {
    {.name = "live", .help = "let a model propose the programs, in place of the goals' scripts"},
    {},
};

const cli_command cli_command_civ = {
    .name = "civ",
    .summary = "Run one epoch: propose a small program for each goal, test it and promote it",
    .details = "The population is kept in the store, and the slot `civilization` points at the latest.\n"
               "The exit status is 1 if it has no members.",
    .example = "algal civ\nalgal civ --goals goals.json --live --dir .algal-live",
    .options = CLI_OPTIONS(cli_goals_options, options, cli_executor_options),
    .run = civ,
    .topic = CLI_LEARNING,
};
