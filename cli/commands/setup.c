#include "cli/setup/setup.h"

#include "cli/output.h"
#include "kernel/os/child.h"
#include "kernel/os/file.h"
#include "kernel/os/system.h"

#include <stdlib.h>

static const cli_option options[] = {
    {"base-url", "URL", .help = "add --model at an OpenAI-compatible endpoint"},
    {"model", "ID", .help = "the model at --base-url"},
    {"credential-env", "VAR", .help = "the variable that holds the key for --base-url"},
    {"response-format", "MODE", .help = "how --base-url is held to a schema: json_schema, json_object or prompt"},
    {"gateway-model", "PROVIDER/MODEL", .help = "add a model on Vercel AI Gateway"},
    {"openrouter-model", "PROVIDER/MODEL", .help = "add a model on OpenRouter"},
    {"decide", .help = "let the chat model answer decide cells, with self-reported probabilities"},
    {"jev", "[MODEL]", .help = "add Jev, for classifier and decide cells"},
    {"apple", .help = "add Apple's on-device model"},
    {"apple-bridge", "PATH", .help = "the bridge program for --apple"},
    {"agent", "NAME", .help = "add a coding agent: claude, codex, devin, gemini, opencode or xcb"},
    {"install", .help = "install the agent's ACP adapter with npm, if it is missing"},
    {"agent-cmd", "SHELL", .help = "add any agent that speaks ACP"},
    {"executor-cmd", "SHELL", .help = "add a command that reads a request and prints JSON"},
    {"name", "NAME", .help = "what routes call the first executor added"},
    {"keep-default", .help = "leave the default executor as it is"},
    {},
};

/* An editor starts us in another folder, and with another PATH. */
static algal_status pin_bridge(const algal_json **entry, cli *app, algal_error *err)
{
    algal_str bridge = json_str(JSON_GET(*entry, "bridge"));
    if (!bridge.ptr)
        return ALGAL_OK;
    const char *path = child_find_program(app->arena, str_cstr(app->arena, bridge));
    if (!path)
        return FAIL(err, ALGAL_IO_FAILED, "there is no program %.*s", STR_ARG(bridge));
    *entry = JSON_WITH(app->arena, *entry, MEMBER("bridge", path));
    return ALGAL_OK;
}

static algal_status add_flag(setup_plan *plan, cli *app, const cli_given *given, algal_error *err)
{
    algal_arena *arena = app->arena;
    flag_entry made;
    TRY(cli_flag_entry(&made, app, given, err));
    if (!made.entry)
        return ALGAL_OK;
    if (strcmp(given->option->name, "agent") == 0)
        return setup_add_agent(plan, app, coding_preset_named(str_of(given->value)), cli_flag(app, "install"), err);
    if (strcmp(given->option->name, "agent-cmd") == 0) {
        const algal_json *agent = json_without(arena, made.entry, STR("cwd"));
        PUSH(arena, plan, (algal_member){STR("agent"), agent});
        PUSH(arena, plan,
             (algal_member){STR("agent-judge"), JSON_WITH(arena, agent, MEMBER("answersOnly", (bool)true))});
        return ALGAL_OK;
    }
    TRY(pin_bridge(&made.entry, app, err));
    setup_add(plan, arena, made.entry);
    return ALGAL_OK;
}

/* Zed reads this from its settings; JetBrains reads the same from ~/.jetbrains/acp.json. */
static algal_status editor_settings(const algal_json **out, cli *app, algal_error *err)
{
    algal_arena *arena = app->arena;
    const char *program, *home;
    TRY(os_own_program(&program, arena, err));
    TRY(path_resolve(&home, arena, app->home, err));
    const algal_json *server =
        JSON_OBJECT(arena, MEMBER("type", "custom"), MEMBER("command", program),
                    MEMBER("args", JSON_ARRAY(arena, JSON(arena, "acp"))),
                    MEMBER("env", JSON_OBJECT(arena, MEMBER_IF(getenv("ALGAL_HOME"), "ALGAL_HOME", home))));
    *out = JSON_OBJECT(arena, MEMBER("agent_servers", JSON_OBJECT(arena, MEMBER("ALGAL", server))));
    return ALGAL_OK;
}

static algal_status report(cli *app, const algal_json *host, setup_plan plan, algal_error *err)
{
    algal_arena *arena = app->arena;
    const algal_json *settings;
    TRY(editor_settings(&settings, app, err));
    str_list names = {};
    EACH (member, plan)
        PUSH(arena, &names, member->key);
    const algal_json *chosen = JSON_GET(host, "defaultExecutor");
    if (!app->for_people)
        return cli_print(app,
                         JSON_OBJECT(arena, MEMBER("ok", (bool)!app->negative), MEMBER("path", cli_host_path(app)),
                                     MEMBER("added", json_array_of_strings(arena, names.items, names.count)),
                                     MEMBER("defaultExecutor", chosen), MEMBER("editorSettings", settings)),
                         err);
    cli_say(stdout, STYLE_GOOD, "Saved %s in %s. The default is %.*s.\n",
            str_join(arena, names.items, names.count, STR(" and ")).ptr, cli_host_path(app), STR_ARG(json_str(chosen)));
    cli_say(stdout, STYLE_PLAIN,
            "\nTo use ALGAL in Zed, add this to settings.json (for JetBrains, ~/.jetbrains/acp.json):\n\n%s\n\n",
            json_pretty(arena, settings).ptr);
    cli_say(stdout, STYLE_PLAIN,
            "`algal chat` starts a session in this terminal, and `algal doctor` checks the set-up.\n");
    return ALGAL_OK;
}

/* A person who has just answered questions should learn of a wrong key now, and not in the editor. */
static algal_status try_out(cli *app, const algal_member *added, algal_error *err)
{
    host_entry_list entries = {};
    TRY(host_entry_add(&entries, app->arena, app->home, added->key, added->value, err));
    cli_say(stderr, STYLE_DIM, "Trying it... ");
    SCOPED_ERROR(problem);
    algal_str found;
    algal_call call = host_probe_call(app->arena, app->cancel);
    app->negative = host_entry_check(&found, entries.items, &call, &problem) != ALGAL_OK;
    cli_say(stderr, app->negative ? STYLE_BAD : STYLE_GOOD, "%.*s\n",
            STR_ARG(app->negative ? algal_error_describe(app->arena, &problem) : found));
    return ALGAL_OK;
}

static algal_status run(cli *app, algal_error *err)
{
    const algal_json *before, *after;
    TRY(setup_read_host(&before, app, err));
    TRY(cli_cancel_on_signal(app, err));

    setup_plan plan = {};
    EACH (given, app->options)
        TRY(add_flag(&plan, app, given, err));
    bool asks = !plan.count;
    if (asks)
        TRY(setup_ask(&plan, app, err));
    if (plan.items && cli_value(app, "name"))
        plan.items[0].key = str_of(cli_value(app, "name"));

    TRY(setup_write_host(&after, app, before, plan, err));
    if (asks && plan.items)
        TRY(try_out(app, plan.items, err));
    return report(app, after, plan, err);
}

const cli_command cli_command_setup = {
    .name = "setup",
    .summary = "Choose a model or coding agent, and get your editor's settings",
    .details = "With no flags, setup offers the keys in your environment and the coding agents on PATH, asks a few "
               "questions, and tries the result. It adds to $ALGAL_HOME/host.json, replacing only an executor of the "
               "same name. Run it again to add another.",
    .example = "algal setup\nalgal setup --agent claude --install\n"
               "algal setup --base-url http://localhost:11434/v1 --model qwen3",
    .options = CLI_OPTIONS(options),
    .run = run,
    .topic = CLI_SETUP,
    .no_store = true,
};
