#include "adapters/models/models.h"
#include "cli/executors.h"
#include "cli/host.h"
#include "cli/keys.h"
#include "cli/output.h"

#include <sys/utsname.h>

constexpr int64_t JEV_TIMEOUT_MS = 15'000;

static const algal_json *about_program(algal_arena *arena)
{
    struct utsname system = {};
    uname(&system);
    const algal_json *build = JSON_OBJECT(arena, MEMBER("compiler", "gcc " __VERSION__),
                                          MEMBER("target", str_format(arena, "%s-linux", system.machine)));
    return JSON_OBJECT(arena, MEMBER("runtime", "algal"), MEMBER("version", ALGAL_VERSION),
                       MEMBER("native", (bool)true), MEMBER("platform", "linux"),
                       MEMBER("legacyWireContract", "algal.organism.v1"), MEMBER("build", build));
}

static algal_status check_jev(cli *app, const host_entry *entry, algal_call call, algal_error *err)
{
    algal_arena *arena = app->arena;
    SCOPED_ERROR(problem);
    credential found = {};
    algal_answer answer = {};
    call.timeout_ms = JEV_TIMEOUT_MS;
    app->negative = credential_find(&found, arena, app->home, &provider_jev, app->cancel, &problem) != ALGAL_OK ||
                    jev_probe(&answer, entry->executor.context, &call, &problem) != ALGAL_OK;
    return cli_print(
        app,
        JSON_OBJECT(arena, MEMBER("provider", "jev"), MEMBER("available", (bool)!app->negative),
                    MEMBER("credential", cli_key_status(arena, &provider_jev, &found)),
                    MEMBER("noul", JSON_GET(JSON_GET(JSON_GET(answer.output, "answers"), "probe"), "noul")),
                    MEMBER("usage", answer.usage),
                    MEMBER_IF(app->negative, "error", algal_error_describe(arena, &problem))),
        err);
}

static algal_status check_apple(cli *app, const host_entry *entry, const algal_call *call, algal_error *err)
{
    SCOPED_ERROR(problem);
    const algal_json *report;
    if (apple_availability(&report, entry->executor.context, call, &problem) != ALGAL_OK)
        report =
            JSON_OBJECT(app->arena, MEMBER("available", (bool)false), MEMBER("provider", "apple"),
                        MEMBER("reason", "unavailable"), MEMBER("error", algal_error_describe(app->arena, &problem)));
    app->negative = !json_is_true(JSON_GET(report, "available"));
    return cli_print(app, report, err);
}

static const algal_json *check_entry(cli *app, const host_entry *entry, const algal_call *call)
{
    SCOPED_ERROR(problem);
    algal_str found;
    bool ok = host_entry_check(&found, entry, call, &problem) == ALGAL_OK;
    app->negative |= !ok;
    if (app->for_people) {
        cli_say(stdout, ok ? STYLE_GOOD : STYLE_BAD, "%-8s", ok ? "ok" : "failed");
        cli_say(stdout, STYLE_PLAIN, "%.*s (%s): %.*s\n", STR_ARG(entry->executor.name), entry->kind->name,
                STR_ARG(ok ? found : problem.message));
        if (!ok && problem.hint.len)
            cli_say(stdout, STYLE_WARN, "%8s%.*s\n", "", STR_ARG(problem.hint));
        fflush(stdout);
    }
    return JSON_OBJECT(app->arena, MEMBER("name", entry->executor.name), MEMBER("kind", entry->kind->name),
                       MEMBER("ok", ok), MEMBER("detail", ok ? found : problem.message),
                       MEMBER_IF(!ok, "remedy", problem.hint));
}

static algal_status check_all(cli *app, host_entry_list entries, const algal_call *call, algal_error *err)
{
    static const char no_executor[] = "no model or coding agent is set up yet: run `algal setup`";
    if (app->for_people)
        cli_say(stdout, STYLE_BOLD, "algal %s, with its settings in %s\n", ALGAL_VERSION, app->home);
    json_items rows = {};
    EACH (entry, entries) {
        PUSH(app->arena, &rows, check_entry(app, entry, call));
        if (algal_cancel_requested(app->cancel))
            return FAIL(err, ALGAL_CANCELLED, "cancelled");
    }
    if (!app->for_people)
        return cli_print(app,
                         JSON_WITH(app->arena, about_program(app->arena), MEMBER("ok", (bool)!app->negative),
                                   MEMBER("executors", json_array_of(app->arena, rows)),
                                   MEMBER_IF(!rows.count, "note", no_executor)),
                         err);
    if (!rows.count)
        cli_say(stdout, STYLE_WARN, "%s\n", no_executor);
    return ALGAL_OK;
}

static algal_status run(cli *app, algal_error *err)
{
    host_entry_list entries;
    tool_list tools = {};
    TRY(cli_host_entries(&entries, app, err));
    TRY(cli_add_tools(&tools, app, err));
    TRY(cli_cancel_on_signal(app, err));
    algal_call call = host_probe_call(app->arena, app->cancel);
    if (entries.count == 1 && !app->for_people && cli_flag(app, "jev"))
        return check_jev(app, entries.items, call, err);
    if (entries.count == 1 && !app->for_people && cli_flag(app, "apple"))
        return check_apple(app, entries.items, &call, err);
    return check_all(app, entries, &call, err);
}

const cli_command cli_command_doctor = {
    .name = "doctor",
    .summary = "Check each executor, and say how to fix it",
    .details = "Checks the executors that the flags name, or else those of $ALGAL_HOME/host.json. Each model is asked "
               "one question of a few tokens; commands are looked for, and not run. Exits with 1 if any check fails.",
    .example = "algal doctor\nalgal doctor --jev",
    .options = CLI_OPTIONS(cli_executor_options),
    .run = run,
    .topic = CLI_SETUP,
};
