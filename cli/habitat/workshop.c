#include "cli/habitat/workshop.h"

#include "adapters/command/executor.h"
#include "cli/habitat/summary.h"
#include "cli/out_file.h"
#include "cli/result.h"
#include "kernel/os/file.h"
#include "kernel/os/system.h"

#include <unistd.h>

constexpr int64_t PROGRESS_EVERY_MS = 100;
constexpr uint64_t MAX_JOBS = 64;
constexpr long DEFAULT_VERIFIER_JOBS = 8;
static const char erase_line[] = "\r\033[K";

const cli_option cli_report_options[] = {
    {.name = "out", .value = "FILE", .help = "also save the report"},
    {},
};

const cli_option cli_verifier_options[] = {
    {.name = "jobs",
     .value = "N",
     .help = "replay up to N receipts at once (default: one for each processor, up to 8)"},
    {},
};

static void show_progress(void *context, const char *stage, size_t done, size_t total)
{
    workshop *self = context;
    if (done == total) {
        fputs(erase_line, stderr);
    } else if (os_monotonic_ms() >= self->shown_at_ms + PROGRESS_EVERY_MS) {
        self->shown_at_ms = os_monotonic_ms();
        fputs(erase_line, stderr);
        cli_say(stderr, STYLE_DIM, "%s: %zu of %zu runs", stage, done, total);
    }
}

/* Thousands of runs would bury the one line of progress, so only notices and failures get through. */
static void notify(void *context, const algal_event *event)
{
    const workshop *self = context;
    if (event->kind == ALGAL_EVENT_NOTICE || event->error)
        self->terminal.notify(self->terminal.context, event);
}

static algal_status ask(size_t *out, void *context, const algal_question *question, algal_error *err)
{
    const workshop *self = context;
    return self->terminal.ask(out, self->terminal.context, question, err);
}

algal_executor workshop_executor(const host_entry *entry)
{
    algal_executor executor = entry->executor;
    executor.concurrent |= entry->kind == &command_kind;
    return executor;
}

static algal_status open_for_running(workshop *self, algal_error *err)
{
    host_entry_list entries;
    executor_list executors = {};
    TRY(cli_host_entries(&entries, self->app, err));
    EACH (entry, entries)
        PUSH(self->app->arena, &executors, workshop_executor(entry));
    TRY(cli_host_with(&self->host, self->app, executors, err));
    self->terminal = self->host.observer;
    self->host.observer = (algal_observer){notify, self->terminal.ask ? ask : nullptr, self};
    return ALGAL_OK;
}

static algal_status open_for_checking(workshop *self, algal_error *err)
{
    long processors = sysconf(_SC_NPROCESSORS_ONLN);
    uint64_t jobs =
        (uint64_t)(processors > 0 && processors < DEFAULT_VERIFIER_JOBS ? processors : DEFAULT_VERIFIER_JOBS);
    TRY(cli_host_for_replay(&self->host, self->app, err));
    TRY(cli_number(&jobs, self->app, "jobs", 1, MAX_JOBS, err));
    self->host.jobs = (unsigned)jobs;
    return ALGAL_OK;
}

algal_status workshop_open(workshop **out, cli *app, bool runs, algal_error *err)
{
    workshop *self = *out = NEW(app->arena, workshop);
    self->app = app;
    self->lab = (lab){app->arena, &self->host, cli_notes_for_people(app) ? show_progress : nullptr, .context = self};
    return runs ? open_for_running(self, err) : open_for_checking(self, err);
}

algal_status workshop_open_config(workshop **out, cli *app, algal_error *err)
{
    TRY(cli_check_outputs(app, nullptr, (const char *const[]){"out", nullptr},
                          (const char *const[]){"responses", "tools", "host", nullptr}, err));
    TRY(workshop_open(out, app, true, err));
    (*out)->config_path = cli_operand(app, 0);
    return json_read_config(&(*out)->config, app->arena, (*out)->config_path, CLI_MAX_CONFIG_BYTES, err);
}

const char *workshop_path(const workshop *self, algal_str relative)
{
    algal_arena *arena = self->app->arena;
    return path_join(arena, path_parent(arena, self->config_path), str_cstr(arena, relative));
}

static algal_status load_program(const program **out, void *context, algal_str path, algal_error *err)
{
    workshop *self = context;
    TRY(cli_load_program(out, self->app, &self->host, workshop_path(self, path), err));
    PUSH(self->app->arena, &self->programs, JSON(self->app->arena, algal_manifest_digest((*out)->manifest)));
    return ALGAL_OK;
}

program_loader workshop_loader(workshop *self)
{
    return (program_loader){load_program, self};
}

algal_status workshop_begin(workshop *self, algal_error *err)
{
    algal_arena *arena = self->app->arena;
    json_items executors = {};
    for (size_t i = 0; i < self->host.executor_count; i++)
        if (self->host.executors[i].configuration)
            PUSH(arena, &executors, JSON(arena, self->host.executors[i].configuration));
    size_t kept;
    TRY(lab_keep_calls(
        &kept, &self->lab,
        JSON_ARRAY(arena, self->config, json_array_of(arena, self->programs), json_array_of(arena, executors)), err));
    if (kept && cli_notes_for_people(self->app))
        cli_say(stderr, STYLE_DIM, "going on: %zu finished calls are not made again\n", kept);
    return ALGAL_OK;
}

algal_status workshop_settle(const workshop *self, algal_status status, algal_error *err)
{
    if (self->lab.progress)
        fputs(erase_line, stderr);
    if (status == ALGAL_CANCELLED)
        error_hint(err, "run the same command again to go on; finished calls are kept");
    return status;
}

algal_status workshop_deliver(workshop *self, const algal_json *report, algal_error *err)
{
    cli *app = self->app;
    const char *path = cli_value(app, "out");
    if (app->for_people)
        summary_print(summary_of(app->arena, report));
    else
        TRY(cli_print(app, report, err));
    if (path && strcmp(path, "-") != 0) {
        TRY(cli_write_json(app, "out", report, err));
    } else if (app->for_people) {
        /* A person was shown only a table, and the report may have been dear. */
        TRY(store_put(self->host.store, STORE_VALUES, report, err));
        cli_say(stdout, STYLE_DIM, "report kept: algal store get %s\n",
                cli_short_digest(app->arena, algal_json_digest(report)));
    }
    return lab_finish(&self->lab, err);
}

static algal_status read_report(const algal_json **out, cli *app, algal_error *err)
{
    return json_read_file(out, app->arena, cli_operand(app, 0), JSON_MAX_BYTES + 1, err);
}

algal_status workshop_verify(lab_verdict *out, const algal_json **report, workshop *self, lab_derive *derive,
                             algal_error *err)
{
    TRY(read_report(report, self->app, err));
    TRY_AT(workshop_settle(self, lab_verify(out, &self->lab, *report, derive, err), err), err, "%s",
           file_label(cli_operand(self->app, 0)));
    return ALGAL_OK;
}

algal_status cli_verify_report(cli *app, lab_derive *derive, algal_error *err)
{
    workshop *shop;
    lab_verdict verdict;
    TRY(workshop_open(&shop, app, false, err));
    TRY(workshop_verify(&verdict, &(const algal_json *){}, shop, derive, err));
    app->negative = !verdict.ok;
    if (!app->for_people)
        return cli_print(app, verdict.json, err);
    cli_say(stdout, verdict.ok ? STYLE_GOOD : STYLE_BAD, "%s", verdict.ok ? "verified" : "not verified");
    cli_say(stdout, STYLE_DIM, "  %.0f receipts replayed\n", number_or_zero(verdict.json, STR("checkedReceipts")));
    cli_show_mismatches(JSON_GET(verdict.json, "mismatches"));
    return ALGAL_OK;
}

algal_status cli_inspect_report(cli *app, report_inspector *inspect, algal_error *err)
{
    const algal_json *report;
    const algal_json *outline;
    TRY(read_report(&report, app, err));
    TRY_AT(inspect(&outline, app->arena, report, err), err, "%s", file_label(cli_operand(app, 0)));
    if (!app->for_people)
        return cli_print(app, outline, err);
    summary_print(summary_of(app->arena, report));
    return ALGAL_OK;
}
