#include "cli/host.h"
#include "cli/listing.h"
#include "cli/output.h"
#include "cli/repair_view.h"
#include "cli/shepherding.h"
#include "kernel/os/file.h"
#include "kernel/process/evidence.h"
#include "repair/job/validation.h"

#include <stdlib.h>

static algal_str name_of(const cli *app)
{
    return str_of(cli_operand(app, 0));
}

static algal_status ask_about_commands(bool *out, void *context, algal_error *err)
{
    cli *app = context;
    algal_str answer = cli_ask(app, "May the agent run commands in ALGAL's checkout? They are not sandboxed. [y/N] ");
    *out = str_is(answer, "y") || str_is(answer, "Y") || str_is(answer, "yes");
    return algal_cancel_requested(app->cancel) ? FAIL(err, ALGAL_CANCELLED, "cancelled") : ALGAL_OK;
}

static algal_status site_of(repair_site *out, cli *app, algal_error *err)
{
    /* In a Git hook these point at the person's repository, and a check or an agent would follow them there. */
    const char *const pointers[] = {"GIT_DIR",        "GIT_WORK_TREE", "GIT_INDEX_FILE",
                                    "GIT_COMMON_DIR", "GIT_PREFIX",    "GIT_OBJECT_DIRECTORY"};
    for (size_t i = 0; i < COUNT_OF(pointers); i++)
        unsetenv(pointers[i]);
    algal_host *host = NEW(app->arena, algal_host);
    *out = (repair_site){host, app->home, cli_can_ask() ? ask_about_commands : nullptr, app};
    return cli_host_for_running(host, app, err);
}

static algal_status finish(cli *app, const repair_status *status, algal_error *err)
{
    app->negative = !status->result || repair_action_is(status, "rejected");
    return cli_print_repair(app, status, err);
}

static algal_status run(cli *app, algal_error *err)
{
    repair_request request = {
        .name = name_of(app),
        .folder = cli_value(app, "repo") ? cli_value(app, "repo") : ".",
        .revision = cli_value(app, "rev"),
        .task = str_of(cli_value(app, "task")),
        .setup = str_of(cli_value(app, "setup")),
        .checks = cli_values(app, "check"),
        .carry = cli_values(app, "carry"),
        .protect = cli_values(app, "protect"),
        .allow_edit = cli_values(app, "allow-edit"),
        .attempts = REPAIR_DEFAULT_ATTEMPTS,
    };
    if (cli_values(app, "setup").count > 1)
        return FAIL_HINT(err, ALGAL_PARSE_FAILED, "join the commands with &&", "--setup is given more than once");
    repair_site site;
    repair_status status;
    TRY(cli_number(&request.attempts, app, "attempts", 1, REPAIR_MAX_ATTEMPTS, err));
    TRY(site_of(&site, app, err));
    TRY(cli_hand_off(&request, app, &site, err));
    TRY(repair_run(&status, app->arena, &site, &request, err));
    return finish(app, &status, err);
}

static algal_status resolve(cli *app, algal_error *err)
{
    if (cli_flag(app, "validate") == cli_flag(app, "discard"))
        return FAIL(err, ALGAL_PARSE_FAILED, "give either --validate or --discard");
    repair_site site;
    repair_status status;
    TRY(site_of(&site, app, err));
    TRY(repair_resolve(&status, app->arena, &site, name_of(app), cli_flag(app, "validate"), err));
    return finish(app, &status, err);
}

/* A name belongs to a repair of either kind: one that `run` made, or one that `start` did. */
typedef struct named_repair {
    algal_store *store;
    validation of_job;
    repair_status own; /* unless `of_job` has a config */
} named_repair;

static algal_status find(named_repair *out, cli *app, algal_str name, algal_error *err)
{
    *out = (named_repair){};
    TRY(cli_store(&out->store, app, err));
    TRY(validation_find(&out->of_job, app->arena, out->store, name, err));
    return out->of_job.config ? ALGAL_OK : repair_inspect(&out->own, app->arena, out->store, name, err);
}

static algal_status inspect(cli *app, algal_error *err)
{
    named_repair found;
    TRY(find(&found, app, name_of(app), err));
    return found.of_job.config ? cli_print(app, validation_json(app->arena, &found.of_job), err)
                               : cli_print_repair(app, &found.own, err);
}

static const algal_json *row_of(cli *app, algal_str name)
{
    SCOPED_ERROR(failure);
    named_repair found;
    const algal_json *row = JSON_OBJECT(app->arena, MEMBER("name", name));
    if (find(&found, app, name, &failure) != ALGAL_OK)
        return failure.code == ALGAL_STORE_MISS
                   ? JSON_WITH(app->arena, row, MEMBER("status", "unfinished"))
                   : JSON_WITH(app->arena, row, MEMBER("error", algal_error_describe(app->arena, &failure)));
    const algal_json *result = found.of_job.config ? found.of_job.packet : found.own.result;
    algal_str status = result ? json_str(JSON_GET(result, "action")) : cli_repair_word(&found.own);
    return JSON_WITH(app->arena, row, MEMBER("status", status), MEMBER("reason", json_str(JSON_GET(result, "reason"))),
                     MEMBER("repository", JSON_GET(found.own.config, "repository")));
}

static algal_status list(cli *app, algal_error *err)
{
    algal_store *store;
    str_list own;
    str_list of_jobs;
    json_items rows = {};
    TRY(cli_store(&store, app, err));
    TRY(repair_names(&own, app->arena, store, err));
    TRY(validation_names(&of_jobs, app->arena, store, err));
    EACH (name, own)
        PUSH(app->arena, &rows, row_of(app, *name));
    EACH (name, of_jobs)
        PUSH(app->arena, &rows, row_of(app, *name));
    static const char *const columns[] = {"name", "status", "repository", "reason", nullptr};
    return cli_print_listing(app, &(cli_listing){"repairs", columns, "name"}, rows, err);
}

static algal_status patch(cli *app, algal_error *err)
{
    uint64_t attempt = 0;
    named_repair found;
    algal_str text;
    TRY(cli_number(&attempt, app, "attempt", 1, REPAIR_MAX_ATTEMPTS, err));
    TRY(find(&found, app, name_of(app), err));
    TRY(found.of_job.config ? validation_patch(&text, app->arena, found.store, &found.of_job, err)
                            : repair_patch(&text, app->arena, found.store, &found.own, attempt, err));
    if (!app->for_people)
        return cli_print_raw(text, err);
    cli_say(stdout, STYLE_PLAIN, "%.*s", STR_ARG(text));
    return ALGAL_OK;
}

static algal_status apply(cli *app, algal_error *err)
{
    named_repair found;
    change_set changes;
    repo *target;
    TRY(find(&found, app, name_of(app), err));
    if (found.of_job.config)
        return FAIL(err, ALGAL_CAPABILITY_DENIED, "a job's patch is in its workspace already");
    TRY(repair_changes(&changes, app->arena, found.store, &found.own, err));
    const char *own = str_cstr(app->arena, json_str(JSON_GET(found.own.config, "repository")));
    TRY(repo_open(&target, app->arena, cli_value(app, "repo") ? cli_value(app, "repo") : own, err));
    /* From here an interrupt is only noted, so that it cannot come between two files. */
    TRY(cli_cancel_on_signal(app, err));
    TRY(changes_apply(target, &changes, err));
    if (app->for_people) {
        cli_say(stdout, STYLE_GOOD, "Applied to %s. Nothing is staged or committed.\n", repo_root(target));
        cli_show_changes(app, &changes);
        return ALGAL_OK;
    }
    json_items files = {};
    EACH (file, changes.files)
        PUSH(app->arena, &files, JSON(app->arena, file->path));
    return cli_print(app,
                     JSON_OBJECT(app->arena, MEMBER("ok", true), MEMBER("repository", repo_root(target)),
                                 MEMBER("files", json_array_of(app->arena, files))),
                     err);
}

static algal_status evidence_of(const algal_json **out, cli *app, algal_error *err)
{
    named_repair found;
    TRY(find(&found, app, name_of(app), err));
    return found.of_job.config ? validation_export(out, app->arena, found.store, &found.of_job, err)
                               : repair_export(out, app->arena, found.store, name_of(app), err);
}

static algal_status export(cli *app, algal_error *err)
{
    const algal_json *document;
    TRY(evidence_of(&document, app, err));
    algal_str text = STR_JOIN(app->arena, algal_json_text(app->arena, document), STR("\n"));
    return cli_value(app, "out") ? file_save(cli_value(app, "out"), text, err) : cli_print(app, document, err);
}

static algal_status verify(cli *app, algal_error *err)
{
    const algal_json *document;
    const algal_json *report;
    TRY(str_is_id(name_of(app)) ? evidence_of(&document, app, err)
                                : json_read_file(&document, app->arena, cli_operand(app, 0), JSON_MAX_BYTES, err));
    if (json_is_str(JSON_GET(document, "contract"), STR("algal.process-evidence.v1"))) {
        evidence_report process;
        TRY(evidence_verify(&process, app->arena, document, err));
        report = evidence_report_json(app->arena, &process);
    } else {
        TRY(repair_verify(&report, app->arena, document, err));
    }
    return cli_print(app, report, err);
}

static algal_status clean(cli *app, algal_error *err)
{
    algal_store *store;
    str_list names;
    str_list cleaned = {};
    TRY(cli_store(&store, app, err));
    TRY(repair_names(&names, app->arena, store, err));
    EACH (name, names) {
        repair_status status = {};
        if (!name_of(app).ptr)
            TRY(repair_find(&status, app->arena, store, *name, err));
        if (status.result || str_equal(*name, name_of(app))) {
            TRY(repair_clean(store, *name, err));
            PUSH(app->arena, &cleaned, *name);
        }
    }
    if (name_of(app).ptr && !cleaned.count)
        return FAIL(err, ALGAL_STORE_MISS, "no repair named %s has a checkout", cli_operand(app, 0));
    const algal_json *list = json_array_of_strings(app->arena, cleaned.items, cleaned.count);
    return cli_print(app, JSON_OBJECT(app->arena, MEMBER("cleaned", list)), err);
}

static algal_status start(cli *app, algal_error *err)
{
    const char *job_text;
    const char *checks_path;
    algal_digest id;
    const algal_json *checks;
    algal_store *store;
    validation state;
    TRY(cli_required(&job_text, app, "job", err));
    TRY(cli_required(&checks_path, app, "checks", err));
    if (!algal_digest_parse(&id, str_of(job_text)))
        return FAIL(err, ALGAL_PARSE_FAILED, "--job must be sha256: and 64 lower-case hex digits");
    TRY(json_read_file(&checks, app->arena, checks_path, VALIDATION_MAX_CHECKS_BYTES, err));
    TRY(cli_store(&store, app, err));
    TRY(validation_start(&state, app->arena, store, name_of(app), id, checks, cli_values(app, "allow-edit"), err));
    return cli_print(app, validation_json(app->arena, &state), err);
}

static algal_status tick(cli *app, algal_error *err)
{
    named_repair found;
    validation *state = &found.of_job;
    TRY(find(&found, app, name_of(app), err));
    if (!state->config)
        return FAIL_HINT(err, ALGAL_PARSE_FAILED, "`algal repair run NAME` carries it on", "this repair has no job");
    TRY(cli_cancel_on_signal(app, err));
    TRY(validation_tick(state, app->arena, found.store, app->cancel, err));
    bool waits = state->process.status == PROCESS_SUSPENDED && state->job != JOB_UNCERTAIN;
    app->negative = !waits && !json_is_str(JSON_GET(state->packet, "action"), STR("review"));
    return cli_print(app, validation_json(app->arena, state), err);
}

static const cli_option run_options[] = {
    {"check", "SHELL", .help = "a command that must pass; may be repeated"},
    {"task", "TEXT", .help = "what to do, beyond making the checks pass"},
    {"repo", "DIR", .help = "the repository, and the folder in it where checks run (default: this one)"},
    {"rev", "REV", .help = "the commit to repair (default: the working tree as it is)"},
    {"setup", "SHELL", .help = "run this in each fresh checkout, before the checks"},
    {"carry", "GLOB", .help = "copy in ignored files, such as node_modules or .env; may be repeated"},
    {"attempts", "N", .help = "how many times the agent may try (default: 3)"},
    {"protect", "GLOB", .help = "reject a patch that changes these files; may be repeated"},
    {},
};
static const cli_option allow_options[] = {
    {"allow-edit", "GLOB", .help = "accept changes to these files though they are protected; may be repeated"},
    {},
};
static const cli_option resolve_options[] = {
    {"validate", .help = "capture what the attempt left, and run the checks on it"},
    {"discard", .help = "throw away what the attempt left"},
    {"timeout", "SECONDS", .help = "limit each check"},
    {},
};
static const cli_option patch_options[] = {{"attempt", "N", .help = "the patch of an earlier attempt"}, {}};
static const cli_option apply_options[] = {{"repo", "DIR", .help = "apply it in another clone"}, {}};
static const cli_option export_options[] = {{"out", "FILE", .help = "write it to a file"}, {}};
static const cli_option start_options[] = {
    {"job", "ID", .help = "the job to wait for"},
    {"checks", "FILE", .help = "the checks, as JSON"},
    {},
};

static const cli_command subcommands[] = {
    {.name = "run",
     .operands = "[NAME]",
     .summary = "Have a coding agent fix failing checks; exit 0 if there is a patch to review, or no need of one",
     .details = "The work is done in a checkout of ALGAL's own, and your repository is only read. After an "
                "interruption, the same command carries on.",
     .example = "algal repair run --check 'make test' --agent claude --allow execute",
     .options = CLI_OPTIONS(run_options, allow_options, cli_handoff_options, cli_executor_options),
     .run = run},
    {.name = "resolve",
     .operands = "NAME",
     .summary = "Validate or discard what an interrupted attempt left",
     .example = "algal repair resolve fix-parser --validate",
     .options = CLI_OPTIONS(resolve_options),
     .run = resolve},
    {.name = "patch",
     .operands = "NAME",
     .summary = "Print the patch",
     .example = "algal repair patch fix-parser | git apply",
     .options = CLI_OPTIONS(patch_options),
     .run = patch},
    {.name = "apply",
     .operands = "NAME",
     .summary = "Apply all of a patch that passed its checks to your working tree, or none of it",
     .example = "algal repair apply fix-parser",
     .options = CLI_OPTIONS(apply_options),
     .run = apply},
    {.name = "list", .summary = "List repairs", .example = "algal repair list", .run = list},
    {.name = "inspect",
     .operands = "NAME",
     .summary = "Show a repair",
     .example = "algal repair inspect fix-parser",
     .run = inspect},
    {.name = "verify",
     .operands = "NAME|FILE",
     .summary = "Replay a repair or its export, running nothing",
     .example = "algal repair verify fix-parser.json",
     .run = verify},
    {.name = "export",
     .operands = "NAME",
     .summary = "Print one document with the revision, the patches, the checks' output and the receipts",
     .example = "algal repair export fix-parser --out fix-parser.json",
     .options = CLI_OPTIONS(export_options),
     .run = export},
    {.name = "clean",
     .operands = "[NAME]",
     .summary = "Remove the checkouts of repairs that have ended, keeping their patches",
     .details = "A repair that is named and has not ended is forgotten altogether.",
     .example = "algal repair clean",
     .run = clean},
    {.name = "start",
     .operands = "NAME",
     .summary = "Create a process that validates the patch of a coding job",
     .example = "algal repair start fix-parser --job \"$job\" --checks checks.json",
     .options = CLI_OPTIONS(start_options, allow_options),
     .run = start},
    {.name = "tick",
     .operands = "NAME",
     .summary = "Validate a job's patch if the job has ended",
     .example = "algal repair tick fix-parser",
     .run = tick},
    {},
};

const cli_command cli_command_repair = {
    .name = "repair",
    .summary = "Turn a failing check into a patch that has been shown to fix it",
    .subcommands = subcommands,
    .topic = CLI_AGENTS,
    .home_store = true,
};
