#include "cli/store.h"
#include "adapters/recall/recall.h"
#include "adapters/recall/sources.h"
#include "cli/host.h"
#include "cli/listing.h"
#include "cli/output.h"
#include "kernel/upkeep/upkeep.h"

constexpr uint64_t MAX_AGE_SECONDS = 3'000'000'000;

static algal_status put(cli *app, algal_error *err)
{
    const algal_json *value;
    algal_store *store;
    TRY(cli_load_value(&value, app, cli_operand(app, 0), err));
    TRY(json_check_bounds(value, err));
    TRY(cli_store(&store, app, err));
    store_batch batch = {.arena = app->arena};
    batch_keep(&batch, batch_add_object(&batch, STORE_VALUES, value));
    TRY(store_commit(store, &batch, err));
    return cli_print(
        app, JSON_OBJECT(app->arena, MEMBER("ref", algal_json_digest(value)), MEMBER("bytes", value->size)), err);
}

static algal_status get(cli *app, algal_error *err)
{
    return cli_print_object(app, STORE_VALUES, cli_operand(app, 0), err);
}

static algal_status has(cli *app, algal_error *err)
{
    algal_digest digest;
    algal_store *store;
    const algal_json *value;
    TRY(cli_find_digest(&digest, app, STORE_VALUES, cli_operand(app, 0), err));
    TRY(cli_store(&store, app, err));
    TRY(store_get(&value, app->arena, store, STORE_VALUES, digest, err));
    return cli_print(app, JSON_OBJECT(app->arena, MEMBER("ref", digest), MEMBER("ok", (bool)value)), err);
}

static algal_status copy(cli *app, algal_error *err)
{
    const char *address;
    algal_store *from;
    algal_store *to;
    copy_report report;
    TRY(cli_required(&address, app, "to", err));
    TRY(cli_store(&from, app, err));
    TRY(cli_open_store(&to, app, address, err));
    TRY(upkeep_copy(&report, from, to, err));
    const char *target = cli_store_label(app->arena, address);
    if (!app->for_people)
        return cli_print(app,
                         JSON_OBJECT(app->arena, MEMBER("ok", (bool)true), MEMBER("from", app->dir),
                                     MEMBER("to", target), MEMBER("copied", report.copied),
                                     MEMBER("present", report.present)),
                         err);
    cli_say(stdout, STYLE_GOOD, "Copied %zu entries to %s, which had %zu already, and compared them all.\n",
            report.copied, target, report.present);
    cli_say(stdout, STYLE_DIM,
            "Use only one of the two from now on: a process that goes on in both repeats its writes.\n");
    return ALGAL_OK;
}

static algal_status check(cli *app, algal_error *err)
{
    algal_store *store;
    check_report report;
    TRY(cli_store(&store, app, err));
    TRY(upkeep_check(&report, app->arena, store, err));
    app->negative = report.problems.count > 0;
    if (!app->for_people)
        return cli_print(app,
                         JSON_OBJECT(app->arena, MEMBER("ok", (bool)!app->negative), MEMBER("entries", report.entries),
                                     MEMBER("processes", report.processes),
                                     MEMBER("problems", json_array_of_strings(app->arena, report.problems.items,
                                                                              report.problems.count))),
                         err);
    EACH (problem, report.problems)
        cli_say(stdout, STYLE_BAD, "%.*s\n", STR_ARG(*problem));
    cli_say(stdout, app->negative ? STYLE_PLAIN : STYLE_GOOD, "Entries: %zu. Processes: %zu. Problems: %zu.\n",
            report.entries, report.processes, report.problems.count);
    return ALGAL_OK;
}

static algal_status gc(cli *app, algal_error *err)
{
    uint64_t seconds = 0;
    algal_store *store;
    gc_report report;
    TRY(cli_number(&seconds, app, "older-than", 0, MAX_AGE_SECONDS, err));
    gc_options options = {cli_flag(app, "dry-run"), cli_flag(app, "all"), (int64_t)seconds * 1000};
    TRY(cli_store(&store, app, err));
    TRY(upkeep_gc(&report, store, options, err));
    size_t discarded = 0;
    if (!options.dry_run)
        TRY(index_discard_outdated(&discarded, store, recall_root(app->arena, app->home, str_of(app->dir)), err));
    if (discarded)
        cli_say(stderr, STYLE_WARN,
                "The search index held removed text, so it went too. `algal index` makes it again.\n");
    if (!app->for_people)
        return cli_print(app,
                         JSON_OBJECT(app->arena, MEMBER("dryRun", options.dry_run), MEMBER("removed", report.removed),
                                     MEMBER("bytes", report.bytes), MEMBER("deferred", report.deferred),
                                     MEMBER("kept", report.kept)),
                         err);
    cli_say(stdout, STYLE_PLAIN, "%s %zu entries (%zu bytes) from %s. %zu objects are kept.\n",
            options.dry_run ? "Would remove" : "Removed", report.removed, report.bytes, app->dir, report.kept);
    if (report.deferred)
        cli_say(stdout, STYLE_WARN,
                "%zu more are too new, or may belong to work that is under way. Run it again later.\n",
                report.deferred);
    return ALGAL_OK;
}

static const cli_option copy_options[] = {
    {"to", "STORE", .help = "the folder or postgres:// URL to copy to"},
    {},
};

static const cli_option gc_flags[] = {
    {"all",
     .help = "also receipts, manifests and values that were stored on purpose, if nothing in the store names them"},
    {"older-than", "SECONDS", .help = "only what was written at least this long ago"},
    {"dry-run", .help = "count, and remove nothing"},
    {},
};

static const cli_command subcommands[] = {
    {.name = "put",
     .operands = "FILE",
     .summary = "Store a JSON value of up to 256 KiB, and print its digest",
     .example = "echo '{\"limit\":3}' | algal store put -",
     .run = put},
    {.name = "get",
     .operands = "DIGEST",
     .summary = "Print a stored value",
     .example = "algal store get 44136f",
     .run = get},
    {.name = "has",
     .operands = "DIGEST",
     .summary = "Say whether a value is stored",
     .example = "algal store has sha256:44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a",
     .run = has},
    {.name = "copy",
     .summary = "Copy a store to a folder or to PostgreSQL, and compare the two",
     .details = "Nothing in the target is replaced. Settings, credentials and checkouts are not part of a store.",
     .example = "algal store copy --to postgres://algal@db.internal/algal",
     .options = CLI_OPTIONS(copy_options),
     .run = copy},
    {.name = "check",
     .summary = "Read everything in a store, and list what is damaged or missing",
     .example = "algal store check --dir ~/.algal",
     .run = check},
    {.name = "gc",
     .summary = "Remove what deleted sessions left, unless something refers to it",
     .details = "It is safe beside running workers and editors.",
     .example = "algal store gc --dir ~/.algal",
     .options = CLI_OPTIONS(gc_flags),
     .run = gc},
    {},
};

const cli_command cli_command_store = {
    .name = "store",
    .summary = "Keep and fetch values; copy, check and clean a store",
    .subcommands = subcommands,
    .topic = CLI_STORE,
};
