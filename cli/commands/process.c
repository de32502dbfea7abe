#include "cli/host.h"
#include "cli/output.h"
#include "cli/process_view.h"
#include "cli/result.h"
#include "cli/shepherding.h"
#include "kernel/process/evidence.h"

constexpr uint64_t DEFAULT_PASS_TICKS = 16;
constexpr uint64_t MAX_PASS_TICKS = 1024;

static algal_str name_of(const cli *app)
{
    return str_of(cli_operand(app, 0));
}

static algal_status read_count(unsigned *out, const cli *app, const char *option, unsigned max, algal_error *err)
{
    uint64_t count = 0;
    TRY(cli_number(&count, app, option, 1, max, err));
    *out = (unsigned)count;
    return ALGAL_OK;
}

static algal_status read_intent(algal_digest *out, const cli *app, algal_error *err)
{
    if (algal_digest_parse(out, str_of(cli_value(app, "expected-intent"))))
        return ALGAL_OK;
    algal_error_set(err, ALGAL_PARSE_FAILED, "--expected-intent needs the sha256: digest of the uncertain record");
    error_hint(err, "`algal process inspect %s` shows it", cli_operand(app, 0));
    return ALGAL_PARSE_FAILED;
}

static algal_status create(cli *app, algal_error *err)
{
    algal_host host;
    process_state state;
    process_spec spec = {.name = name_of(app)};
    TRY(read_count(&spec.max_generations, app, "max-generations", PROCESS_MAX_GENERATIONS, err));
    TRY(cli_host_for_replay(&host, app, err));
    TRY(cli_load_manifest(&spec.manifest, app, &host, cli_operand(app, 1), err));
    TRY(cli_load_args(&spec.args, app, err));
    TRY(process_create(&state, app->arena, &host, &spec, err));
    cli_warn_of_missing_inputs(spec.manifest, spec.args);
    return cli_print_process(app, &state, err);
}

static algal_status print_outcome(cli *app, const process_state *state, algal_error *err)
{
    app->negative = state->status == PROCESS_FAILED || state->status == PROCESS_STUCK;
    return cli_print_process(app, state, err);
}

static algal_status tick(cli *app, algal_error *err)
{
    algal_host host;
    process_state state;
    process_options options = {};
    TRY(read_count(&options.max_recoveries, app, "max-recoveries", PROCESS_MAX_RECOVERIES, err));
    TRY(cli_host_for_running(&host, app, err));
    TRY(process_tick(&state, app->arena, &host, name_of(app), &options, err));
    return print_outcome(app, &state, err);
}

static algal_status recover(cli *app, algal_error *err)
{
    algal_host host;
    process_state state;
    algal_digest intent;
    TRY(read_intent(&intent, app, err));
    TRY(cli_host_for_running(&host, app, err));
    TRY(process_recover(&state, app->arena, &host, name_of(app), &(process_options){.expected_intent = &intent}, err));
    return print_outcome(app, &state, err);
}

static algal_status inspect(cli *app, algal_error *err)
{
    algal_store *store;
    process_state state;
    TRY(cli_store(&store, app, err));
    TRY(process_inspect(&state, app->arena, store, name_of(app), err));
    return cli_print_process(app, &state, err);
}

static algal_status settle(cli *app, algal_error *err)
{
    const char *result = cli_value(app, "result");
    if ((result != nullptr) + cli_flag(app, "failed") + cli_flag(app, "not-done") != 1)
        return FAIL(err, ALGAL_PARSE_FAILED, "give exactly one of --result FILE, --failed and --not-done");
    process_settlement settlement = {cli_flag(app, "failed") ? SETTLE_FAILED : SETTLE_NOT_DONE, nullptr};
    if (result) {
        settlement.verdict = SETTLE_DONE;
        TRY(cli_load_value(&settlement.result, app, result, err));
    }
    algal_digest intent;
    algal_store *store;
    TRY(read_intent(&intent, app, err));
    TRY(cli_store(&store, app, err));
    TRY(process_settle(store, name_of(app), intent, settlement, err));
    return inspect(app, err);
}

static algal_status answer(cli *app, algal_error *err)
{
    algal_store *store;
    TRY(cli_store(&store, app, err));
    TRY(process_answer(store, name_of(app), str_of(cli_operand(app, 1)), err));
    return inspect(app, err);
}

static algal_status list(cli *app, algal_error *err)
{
    algal_store *store;
    str_list names;
    json_items rows = {};
    TRY(cli_store(&store, app, err));
    TRY(process_names(&names, app->arena, store, err));
    EACH (name, names) {
        SCOPED_ERROR(damage);
        process_state state;
        if (process_peek(&state, app->arena, store, *name, &damage) != ALGAL_OK)
            PUSH(app->arena, &rows,
                 JSON_OBJECT(app->arena, MEMBER("error", algal_error_describe(app->arena, &damage)),
                             MEMBER("name", *name)));
        else if (state.json)
            PUSH(app->arena, &rows, process_state_json(app->arena, &state));
    }
    if (!app->for_people)
        return cli_print(app, JSON_OBJECT(app->arena, MEMBER("processes", json_array_of(app->arena, rows))), err);
    cli_show_processes(app, rows);
    return ALGAL_OK;
}

static algal_status show_journal(cli *app, algal_error *err)
{
    algal_store *store;
    const algal_json *journal;
    TRY(cli_store(&store, app, err));
    TRY(process_journal(&journal, app->arena, store, name_of(app), err));
    if (!app->for_people)
        return cli_print(app, journal, err);
    cli_show_journal(app, journal);
    return ALGAL_OK;
}

static algal_status verify(cli *app, algal_error *err)
{
    algal_host host;
    process_report report;
    TRY(cli_host_for_replay(&host, app, err));
    TRY(process_verify(&report, app->arena, &host, name_of(app), err));
    return cli_print_verified(app, &report, process_report_json(app->arena, &report), err);
}

static algal_status export_evidence(cli *app, algal_error *err)
{
    algal_host host;
    const algal_json *evidence;
    TRY(cli_host_for_replay(&host, app, err));
    TRY(evidence_export(&evidence, app->arena, &host, name_of(app), err));
    return cli_print_raw(algal_json_text(app->arena, evidence), err);
}

typedef struct progress {
    cli *app;
    size_t ticks;
    json_items advanced;
} progress;

static void keep_state(void *context, const process_state *state)
{
    progress *made = context;
    algal_arena *arena = made->app->arena;
    PUSH(arena, &made->advanced, json_copy(arena, process_state_json(arena, state)));
}

static void tell_state(void *context, const process_state *state)
{
    ((progress *)context)->ticks++;
    const char *status = process_status_name(state->status);
    cli_say(stderr, cli_status_style(str_of(status)), "%.*s: %s\n", STR_ARG(state->name), status);
}

static void tell_skip(void *, algal_str name, const algal_error *why)
{
    SCOPED_ARENA(scratch);
    cli_say(stderr, STYLE_WARN, "%.*s%s%.*s\n", STR_ARG(name), name.len ? ": passed over: " : "",
            STR_ARG(algal_error_describe(&scratch, why)));
}

static algal_status prepare_worker(process_worker *worker, algal_host *host, cli *app, uint64_t max_ticks,
                                   algal_error *err)
{
    uint64_t ticks = worker->max_ticks;
    TRY(cli_number(&ticks, app, "max-ticks", 1, max_ticks, err));
    worker->max_ticks = ticks;
    worker->skipped = tell_skip;
    TRY(read_count(&worker->max_recoveries, app, "max-recoveries", PROCESS_MAX_RECOVERIES, err));
    return cli_host_for_running(host, app, err);
}

static algal_status schedule(cli *app, algal_error *err)
{
    algal_host host;
    progress made = {.app = app};
    process_worker worker = {.max_ticks = DEFAULT_PASS_TICKS, .advanced = keep_state, .context = &made};
    TRY(prepare_worker(&worker, &host, app, MAX_PASS_TICKS, err));
    TRY(cli_poll_shepherds(&host, err));
    TRY(process_schedule(&host, &worker, err));
    if (!app->for_people)
        return cli_print(app,
                         JSON_OBJECT(app->arena, MEMBER("processes", json_array_of(app->arena, made.advanced)),
                                     MEMBER("ticks", made.advanced.count)),
                         err);
    if (made.advanced.count)
        cli_show_processes(app, made.advanced);
    else
        cli_say(stdout, STYLE_DIM, "No process was ticked.\n");
    return ALGAL_OK;
}

static algal_status work(cli *app, algal_error *err)
{
    algal_host host;
    progress made = {.app = app};
    process_worker worker = {.until_idle = cli_flag(app, "until-idle"), .advanced = tell_state, .context = &made};
    TRY(prepare_worker(&worker, &host, app, UINT32_MAX, err));
    if (cli_notes_for_people(app) && !worker.until_idle)
        cli_say(stderr, STYLE_DIM, "Working. Ctrl-C stops after the tick in hand, and a second Ctrl-C at once.\n");
    TRY(cli_work_and_poll(&host, &worker, err));
    return app->for_people ? ALGAL_OK : cli_print(app, JSON_OBJECT(app->arena, MEMBER("ticks", made.ticks)), err);
}

static const cli_option create_options[] = {
    {"max-generations", "N", .help = "how many ticks it may have, up to 64 (default: 16)"},
    {},
};

static const cli_option tick_options[] = {
    {"max-recoveries", "N", .help = "how often in a row a worker may recover it, up to 8 (default: 2)"},
    {"journal", .help = "changes nothing: every tick is journaled"},
    {},
};

static const cli_option schedule_options[] = {
    {"max-ticks", "N", .help = "stop after N ticks, up to 1024 (default: 16)"},
    {},
};

static const cli_option work_options[] = {
    {"max-ticks", "N", .help = "stop after N ticks"},
    {"until-idle", .help = "stop when nothing can be done and no timer is set"},
    {},
};

static const cli_option intent_options[] = {
    {"expected-intent", "DIGEST", .help = "the digest of the uncertain record, as `inspect` shows it"},
    {},
};

static const cli_option settle_options[] = {
    {"result", "FILE", .help = "it happened, and this is what the call would have returned"},
    {"failed", .help = "it failed"},
    {"not-done", .help = "it never happened, so make the call again"},
    {},
};

static const cli_command subcommands[] = {
    {.name = "create",
     .operands = "NAME MANIFEST",
     .summary = "Store an organism and its arguments under a name",
     .example = "algal process create release examples/approval.algal.json --args examples/approval.args.json",
     .options = CLI_OPTIONS(create_options, cli_args_options, cli_load_options),
     .run = create},
    {.name = "tick",
     .operands = "NAME",
     .summary = "Run a process until it ends or has to wait",
     .details = "Executors and tools are not remembered, so give them to each tick. A process that suspends exits 0.",
     .example = "algal process tick release",
     .options = CLI_OPTIONS(tick_options, cli_executor_options, cli_load_options),
     .run = tick},
    {.name = "answer",
     .operands = "NAME LABEL",
     .summary = "Answer the gate that a process waits at",
     .details = "The next tick, or a worker, goes on with the answer. An answer cannot be changed.",
     .example = "algal process answer release approve",
     .run = answer},
    {.name = "schedule",
     .summary = "Tick, once, each process that is ready, answered or has mail",
     .example = "algal process schedule --max-ticks 100",
     .options = CLI_OPTIONS(schedule_options, tick_options, cli_executor_options, cli_load_options),
     .run = schedule},
    {.name = "work",
     .summary = "Keep processes going, and recover those that were interrupted",
     .details = "It sleeps until a message, an answer or a timer is due. Any number of workers can share a store.",
     .example = "algal process work",
     .options = CLI_OPTIONS(work_options, tick_options, cli_executor_options, cli_load_options),
     .run = work},
    {.name = "recover",
     .operands = "NAME",
     .summary = "Go on with an interrupted tick, repeating nothing that finished",
     .example = "algal process recover release --expected-intent \"$intent\"",
     .options = CLI_OPTIONS(intent_options, cli_executor_options, cli_load_options),
     .run = recover},
    {.name = "settle",
     .operands = "NAME",
     .summary = "Say what became of a write that was interrupted",
     .details =
         "A write whose outcome is unknown is never repeated. Once it is settled, `recover` or a worker goes on.",
     .example = "algal process settle release --expected-intent \"$intent\" --not-done",
     .options = CLI_OPTIONS(intent_options, settle_options),
     .run = settle},
    {.name = "inspect",
     .operands = "NAME",
     .summary = "Show where a process stands",
     .example = "algal process inspect release",
     .run = inspect},
    {.name = "list", .summary = "List the processes", .example = "algal process list", .run = list},
    {.name = "journal",
     .operands = "NAME",
     .summary = "Show the calls of the latest tick",
     .example = "algal process journal release",
     .run = show_journal},
    {.name = "verify",
     .operands = "NAME",
     .summary = "Replay a process's whole history offline",
     .example = "algal process verify release",
     .options = CLI_OPTIONS(cli_load_options),
     .run = verify},
    {.name = "export",
     .operands = "NAME",
     .summary = "Print that history as one file that verifies anywhere",
     .details = "Nothing is redacted: the file holds every prompt, answer and capability handle of the process.",
     .example = "algal process export release > release.evidence.json",
     .options = CLI_OPTIONS(cli_load_options),
     .run = export_evidence},
    {.name = "verify-evidence",
     .operands = "FILE",
     .summary = "Verify such a file, with no store, model or tool",
     .example = "algal process verify-evidence release.evidence.json",
     .run = cli_verify_evidence,
     .no_store = true},
    {},
};

const cli_command cli_command_process = {
    .name = "process",
    .summary = "Run work that can wait for days and survive a kill",
    .subcommands = subcommands,
    .topic = CLI_DURABLE,
};
