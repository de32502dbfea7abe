#include "cli/listing.h"
#include "cli/output.h"
#include "cli/shepherd_view.h"
#include "kernel/os/system.h"
#include "repair/shepherd/verdict.h"

constexpr uint64_t DEFAULT_DURATION_MS = UINT64_C(12) * 60 * 60 * 1000;
constexpr uint64_t MAX_DURATION_MS = UINT64_C(30) * 24 * 60 * 60 * 1000;

static const cli_option config_options[] = {
    {"repo", "OWNER/NAME", .help = "with --pr: the repository, after HOST/ if it is not on github.com or GH_HOST"},
    {"pr", "N", .help = "with --repo: the pull request's number"},
    {"required-check", "NAME",
     .help = "a check that must report, beyond those that the branch requires; may be repeated"},
    {"interval-ms", "N", .help = "poll this often (default: every 15 s, or as 5% of the token's quota allows)"},
    {"patience-ms", "N", .help = "how long to wait for a check that shows no sign of coming (default: 5 minutes)"},
    {},
};

static algal_str name_of(const cli *app)
{
    return str_of(cli_operand(app, 0));
}

static algal_status site_of(shepherd_site **out, cli *app, algal_error *err)
{
    algal_store *store;
    TRY(cli_store(&store, app, err));
    TRY(cli_cancel_on_signal(app, err));
    *out = shepherd_site_new(app->arena, store, app->cancel);
    return ALGAL_OK;
}

static algal_status read_pull(pull_address *out, cli *app, shepherd_site *site, algal_str text, algal_error *err)
{
    const char *repository = cli_value(app, "repo");
    if (!repository != !cli_flag(app, "pr") || (repository && text.ptr))
        return FAIL(err, ALGAL_PARSE_FAILED, "give either the pull request's URL, or both --repo and --pr");
    if (text.ptr)
        return address_parse_pull(out, app->arena, text, err);
    if (!repository)
        return shepherd_locate(out, app->arena, site, ".", err);
    if (!address_parse_repository(out, app->arena, str_of(repository)))
        return FAIL(err, ALGAL_PARSE_FAILED, "--repo must be OWNER/NAME or HOST/OWNER/NAME");
    return cli_number(&out->number, app, "pr", 1, PULL_MAX_NUMBER, err);
}

/* The operands are a name, a pull request, both or neither. */
static algal_status read_config(shepherd_config *out, cli *app, shepherd_site *site, algal_error *err)
{
    algal_str first = name_of(app);
    bool is_named = cli_operand(app, 1) || str_is_id(first) || cli_flag(app, "repo");
    is_named = is_named && !(first.ptr && strpbrk(first.ptr, "/#"));
    *out = (shepherd_config){.name = is_named ? first : (algal_str){},
                             .required = cli_values(app, "required-check"),
                             .patience_ms = SHEPHERD_DEFAULT_PATIENCE_MS};
    if (!is_named && cli_operand(app, 1))
        return FAIL_HINT(err, ALGAL_PARSE_FAILED, "`start` each of them, and `algal process work` watches them all",
                         "give one pull request, after the name if there is one");
    TRY(cli_number(&out->interval_ms, app, "interval-ms", SHEPHERD_MIN_INTERVAL_MS, SHEPHERD_MAX_INTERVAL_MS, err));
    TRY(cli_number(&out->patience_ms, app, "patience-ms", 0, SHEPHERD_MAX_PATIENCE_MS, err));
    return read_pull(&out->pull, app, site, is_named ? str_of(cli_operand(app, 1)) : first, err);
}

static algal_status inspect_named(cli *app, algal_str name, algal_error *err)
{
    algal_store *store;
    shepherd_report report;
    TRY(cli_store(&store, app, err));
    TRY(shepherd_inspect(&report, app->arena, store, name, err));
    return cli_print_shepherd(app, &report, err);
}

static algal_status inspect(cli *app, algal_error *err)
{
    return inspect_named(app, name_of(app), err);
}

static algal_status start(cli *app, algal_error *err)
{
    shepherd_site *site;
    shepherd_config config;
    shepherd_report report;
    TRY(site_of(&site, app, err));
    TRY(read_config(&config, app, site, err));
    TRY(shepherd_start(&report, app->arena, site->store, config, err));
    if (!report.active)
        TRY(shepherd_wake(site->store, report.config.name, (algal_str){}, err));
    return inspect_named(app, report.config.name, err);
}

static algal_status tick(cli *app, algal_error *err)
{
    shepherd_site *site;
    TRY(site_of(&site, app, err));
    TRY(shepherd_poll(site, name_of(app), os_wall_ms(), err));
    return inspect(app, err);
}

/* A lone name is a shepherd that exists, and anything else describes one. */
static algal_status find_or_start(algal_str *out, cli *app, shepherd_site *site, algal_error *err)
{
    *out = name_of(app);
    if (str_is_id(*out) && !cli_operand(app, 1) && !cli_flag(app, "repo")) {
        for (const cli_option *option = config_options; option->name; option++)
            if (cli_flag(app, option->name))
                return FAIL_HINT(err, ALGAL_PARSE_FAILED, "give the pull request too, under a new name",
                                 "--%s cannot change a shepherd that has started", option->name);
        return ALGAL_OK;
    }
    shepherd_config config;
    shepherd_report report;
    TRY(read_config(&config, app, site, err));
    TRY(shepherd_log_in(site, config.pull.host, err));
    TRY(shepherd_start(&report, app->arena, site->store, config, err));
    *out = report.config.name;
    return ALGAL_OK;
}

static algal_status watch(cli *app, algal_error *err)
{
    shepherd_site *site;
    algal_str name;
    shepherd_report report;
    live_table table = {};
    uint64_t duration_ms = DEFAULT_DURATION_MS;
    shepherd_vigil vigil = {.polled = app->for_people ? live_table_draw : nullptr, .context = &table};
    TRY(cli_number(&duration_ms, app, "max-duration-ms", 1, MAX_DURATION_MS, err));
    TRY(cli_number(&vigil.max_passes, app, "max-passes", 1, UINT32_MAX, err));
    vigil.deadline = os_deadline_in((int64_t)duration_ms);
    TRY(site_of(&site, app, err));
    TRY(find_or_start(&name, app, site, err));
    TRY(shepherd_watch(&report, app->arena, site, name, &vigil, err));

    app->negative = !packet_says(report.result, "review");
    live_table_erase(&table);
    if (app->for_people)
        return cli_print_shepherd(app, &report, err);
    const algal_json *whole = shepherd_report_json(app->arena, &report);
    return cli_print(app,
                     JSON_OBJECT(app->arena, MEMBER("result", JSON_GET(whole, "result")), MEMBER("report", whole),
                                 MEMBER("reason", vigil.ending), MEMBER("passes", vigil.passes)),
                     err);
}

static algal_status wake(cli *app, algal_error *err)
{
    algal_store *store;
    TRY(cli_store(&store, app, err));
    TRY(shepherd_wake(store, name_of(app), str_of(cli_value(app, "delivery")), err));
    return inspect(app, err);
}

static algal_status stop(cli *app, algal_error *err)
{
    algal_store *store;
    TRY(cli_store(&store, app, err));
    TRY(shepherd_stop(store, name_of(app), err));
    return inspect(app, err);
}

static algal_status verify(cli *app, algal_error *err)
{
    algal_store *store;
    const algal_json *report;
    TRY(cli_store(&store, app, err));
    TRY(shepherd_verify(&report, app->arena, store, name_of(app), err));
    return cli_print(app, report, err);
}

static algal_status recover(cli *app, algal_error *err)
{
    algal_store *store;
    algal_digest intent;
    algal_str expected = str_of(cli_value(app, "expected-intent"));
    if (expected.ptr && !algal_digest_parse(&intent, expected))
        return FAIL(err, ALGAL_PARSE_FAILED, "--expected-intent needs the sha256: digest of the uncertain record");
    TRY(cli_store(&store, app, err));
    TRY(shepherd_recover(store, name_of(app), expected.ptr ? &intent : nullptr, err));
    return inspect(app, err);
}

static const algal_json *row_of(cli *app, algal_store *store, algal_str name)
{
    SCOPED_ARENA(scratch);
    SCOPED_ERROR(damage);
    shepherd_report report;
    if (shepherd_inspect(&report, &scratch, store, name, &damage) != ALGAL_OK)
        return JSON_OBJECT(app->arena, MEMBER("name", name), MEMBER("error", algal_error_describe(&scratch, &damage)));
    algal_str idle = shepherd_has_verdict(&report) ? json_str(JSON_GET(report.result, "action")) : STR("stopped");
    return JSON_OBJECT(app->arena, MEMBER("name", name), MEMBER("status", report.active ? STR("wait") : idle),
                       MEMBER("url", address_url(&scratch, report.config.pull)),
                       MEMBER("reason", json_str(json_item(JSON_GET(report.result, "reasons"), 0))));
}

static algal_status list(cli *app, algal_error *err)
{
    static const char *const columns[] = {"name", "status", "url", "reason", nullptr};
    algal_store *store;
    str_list names;
    json_items rows = {};
    TRY(cli_store(&store, app, err));
    TRY(shepherd_names(&names, app->arena, store, err));
    EACH (name, names)
        PUSH(app->arena, &rows, row_of(app, store, *name));
    return cli_print_listing(app, &(cli_listing){"shepherds", columns, "name"}, rows, err);
}

static const cli_option watch_options[] = {
    {"max-duration-ms", "N", .help = "stop waiting after this long (default: 12 hours)"},
    {"max-passes", "N", .help = "stop waiting after N polls"},
    {},
};
static const cli_option wake_options[] = {{"delivery", "ID", .help = "a webhook's id; a repeat of it does nothing"},
                                          {}};
static const cli_option recover_options[] = {
    {"expected-intent", "DIGEST", .help = "refuse unless this is the interrupted record"},
    {},
};

static const cli_command subcommands[] = {
    {.name = "watch",
     .operands = "[NAME] [PR]",
     .summary = "Wait until a pull request needs something; exit 0 if that is a review",
     .details = "PR is a URL or OWNER/REPO#NUMBER; with none, it is the current branch's. The verdict is `review`, "
                "`repair` or `blocked`. GitHub is only read, and no model is called.",
     .example = "algal shepherd watch https://github.com/OWNER/REPO/pull/12",
     .options = CLI_OPTIONS(config_options, watch_options),
     .run = watch},
    {.name = "start",
     .operands = "[NAME] [PR]",
     .summary = "Register a pull request, for `tick`, `watch` or `algal process work` to poll",
     .example = "algal shepherd start parser OWNER/REPO#12 --required-check 'test (linux, 3.12)'",
     .options = CLI_OPTIONS(config_options),
     .run = start},
    {.name = "tick",
     .operands = "NAME",
     .summary = "Poll once, now; exit 0 whatever the verdict",
     .example = "algal shepherd tick parser",
     .run = tick},
    {.name = "wake",
     .operands = "NAME",
     .summary = "Have whoever watches poll at once, as after a webhook",
     .example = "algal shepherd wake parser --delivery \"$id\"",
     .options = CLI_OPTIONS(wake_options),
     .run = wake},
    {.name = "stop",
     .operands = "NAME",
     .summary = "Stop polling, and keep the history",
     .example = "algal shepherd stop parser",
     .run = stop},
    {.name = "inspect",
     .operands = "NAME",
     .summary = "Show the last verdict, with no request",
     .example = "algal shepherd inspect parser",
     .run = inspect},
    {.name = "list", .summary = "List the shepherds", .example = "algal shepherd list", .run = list},
    {.name = "verify",
     .operands = "NAME",
     .summary = "Replay the history offline, and work out each verdict again from its evidence",
     .example = "algal shepherd verify parser",
     .run = verify},
    {.name = "recover",
     .operands = "NAME",
     .summary = "Finish an interrupted tick, with no request",
     .example = "algal shepherd recover parser",
     .options = CLI_OPTIONS(recover_options),
     .run = recover},
    {},
};

const cli_command cli_command_shepherd = {
    .name = "shepherd",
    .summary = "Wait until a pull request needs something, and say what",
    .subcommands = subcommands,
    .topic = CLI_AGENTS,
    .home_store = true,
};
