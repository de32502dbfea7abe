#include "repair/job/job.h"

#include "cli/output.h"
#include "kernel/os/file.h"

static algal_status print_job(cli *app, const job *work, algal_error *err)
{
    if (work->cause.len)
        cli_say(stderr, STYLE_WARN, "%.*s\n", STR_ARG(work->cause));
    if (!app->for_people)
        return cli_print(app, job_json(app->arena, work), err);
    const char *status = job_state_name(work->state);
    cli_say(stdout, STYLE_PLAIN, "%s\n", DIGEST_ARG(work->id));
    cli_say(stdout, cli_status_style(str_of(status)), "%s", status);
    cli_say(stdout, STYLE_PLAIN, " in %s%s%.*s\n", work->intent.workspace, work->reason.len ? ": " : "",
            STR_ARG(work->reason));
    return ALGAL_OK;
}

/* The real path that a folder has, or will have once it is made, with a final slash. */
static algal_str real_folder(algal_arena *arena, const char *path)
{
    SCOPED_ERROR(missing);
    const char *resolved;
    if (path_resolve(&resolved, arena, path, &missing) == ALGAL_OK)
        return str_of(path_join(arena, resolved, ""));
    const char *parent = path_parent(arena, path);
    const char *slash = strrchr(path, '/');
    if (strcmp(parent, path) == 0)
        return str_of(path);
    return STR_JOIN(arena, real_folder(arena, parent), str_of(slash ? slash + 1 : path), STR("/"));
}

/* An agent must not be able to change the records of its own work by editing its workspace. */
static algal_status check_apart(const cli *app, algal_str workspace, algal_error *err)
{
    if (!str_starts_with(workspace, STR("/")) || strstr(app->dir, "://"))
        return ALGAL_OK;
    algal_str store = real_folder(app->arena, app->dir);
    algal_str work = real_folder(app->arena, str_cstr(app->arena, workspace));
    if (str_starts_with(store, work) || str_starts_with(work, store))
        return FAIL_HINT(err, ALGAL_CAPABILITY_DENIED, "name a store elsewhere with --dir",
                         "the store and the workspace lie one within the other");
    return ALGAL_OK;
}

static algal_status prepare_file(cli *app, bool operation, algal_error *err)
{
    const char *path = cli_operand(app, 0);
    const algal_json *request;
    algal_store *store;
    job work;
    TRY(json_read_config(&request, app->arena, path, JOB_MAX_FILE_BYTES, err));
    TRY(check_apart(app, json_str(JSON_GET(request, "workspace")), err));
    TRY(cli_store(&store, app, err));
    TRY_AT(job_prepare(&work, app->arena, store, request, operation, err), err, "%s", file_label(path));
    return print_job(app, &work, err);
}

static algal_status prepare(cli *app, algal_error *err)
{
    return prepare_file(app, false, err);
}

static algal_status prepare_operation(cli *app, algal_error *err)
{
    return prepare_file(app, true, err);
}

/* `action` may be nullptr. */
static algal_status act(cli *app, job_action *action, bool must_complete, algal_error *err)
{
    algal_digest id;
    algal_store *store;
    job work;
    if (!algal_digest_parse(&id, str_of(cli_operand(app, 0))))
        return FAIL(err, ALGAL_PARSE_FAILED, "a job's ID is sha256: and 64 lower-case hex digits");
    TRY(cli_store(&store, app, err));
    TRY(job_inspect(&work, app->arena, store, id, err));
    TRY(cli_cancel_on_signal(app, err));
    if (action)
        TRY(action(&work, app->arena, store, app->cancel, err));
    app->negative = must_complete && work.state != JOB_COMPLETED;
    return print_job(app, &work, err);
}

static algal_status run(cli *app, algal_error *err)
{
    return act(app, job_run, true, err);
}

static algal_status inspect(cli *app, algal_error *err)
{
    return act(app, nullptr, false, err);
}

static algal_status reconcile(cli *app, algal_error *err)
{
    return act(app, job_reconcile, true, err);
}

static algal_status release(cli *app, algal_error *err)
{
    return act(app, job_release, false, err);
}

static const cli_command subcommands[] = {
    {.name = "prepare",
     .operands = "FILE",
     .summary = "Admit a job for xcb, on a clean checkout",
     .example = "algal job prepare job.json",
     .run = prepare},
    {.name = "prepare-operation",
     .operands = "FILE",
     .summary = "Admit a job for an operation adapter",
     .example = "algal job prepare-operation operation.json",
     .run = prepare_operation},
    {.name = "run",
     .operands = "ID",
     .summary = "Launch a job, once; exit 1 unless it has completed",
     .example = "algal job run \"$job\"",
     .run = run},
    {.name = "inspect",
     .operands = "ID",
     .summary = "Show a job as the store has it",
     .example = "algal job inspect \"$job\"",
     .run = inspect},
    {.name = "reconcile",
     .operands = "ID",
     .summary = "Ask an operation's adapter what became of it; exit 1 unless it has completed",
     .example = "algal job reconcile \"$job\"",
     .run = reconcile},
    {.name = "release",
     .operands = "ID",
     .summary = "Give up on an uncertain job that you know has stopped, and free its workspace",
     .example = "algal job release \"$job\"",
     .run = release},
    {},
};

const cli_command cli_command_job = {
    .name = "job",
    .summary = "Launch a coding task at most once, in a checkout that you supply",
    .details = "`algal repair run` does all of this for you, in a checkout of its own.",
    .subcommands = subcommands,
    .topic = CLI_AGENTS,
    .home_store = true,
};
