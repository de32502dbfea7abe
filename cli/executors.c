#include "cli/executors.h"

#include "adapters/command/tools_file.h"
#include "adapters/credentials/providers.h"
#include "adapters/models/models.h"
#include "adapters/transports.h"
#include "cli/agents.h"
#include "cli/host.h"
#include "cli/recall.h"
#include "kernel/os/file.h"
#include "kernel/os/system.h"

#include <stdlib.h>

constexpr size_t MAX_COMMAND_BYTES = 8192;

const cli_option cli_executor_options[] = {
    {"responses", "FILE", .help = "answer from a script, keyed by cell id or request digest"},
    {"executor-cmd", "SHELL", .help = "answer with a command that reads a request and prints JSON"},
    {"base-url", "URL", .help = "answer with --model at an OpenAI-compatible endpoint"},
    {"model", "ID", .help = "the model at --base-url"},
    {"credential-env", "VAR", .help = "the variable that holds the key for --base-url"},
    {"response-format", "MODE", .help = "how --base-url is held to a schema: json_schema, json_object or prompt"},
    {"gateway-model", "PROVIDER/MODEL", .help = "answer with a model on Vercel AI Gateway"},
    {"openrouter-model", "PROVIDER/MODEL", .help = "answer with a model on OpenRouter"},
    {"decide", .help = "let the chat model answer decide cells, with self-reported probabilities"},
    {"jev", "[MODEL]", .help = "answer classifier and decide cells with Jev"},
    {"apple", .help = "answer with Apple's on-device model"},
    {"apple-bridge", "PATH", .help = "the bridge program for --apple"},
    {"recall", "[EMBEDDER]", .help = "answer recall cells from the store's index (see `algal index`)"},
    CLI_EMBEDDER_ENDPOINT_OPTIONS,
    {"agent", "NAME", .help = "delegate to a coding agent: claude, codex, gemini, opencode, devin or xcb"},
    {"agent-cmd", "SHELL", .help = "delegate to any other agent that speaks ACP"},
    {"workspace", "DIR", .help = "the folder that the coding agent works in"},
    {"allow", "KIND", .help = "let the coding agent use a kind of tool without asking, such as execute"},
    {"host", "FILE", .help = "admit the executors of a host file"},
    {"executors", "FILE", .help = "admit named commands: {\"name\":\"SHELL\"}"},
    {"cache-effects", .help = "reuse stored answers to identical requests"},
    {"jobs", "N", .help = "make up to N independent model calls at once"},
    {"timeout", "SECONDS", .help = "limit people, coding agents and commands that have no deadline"},
    {},
};

/* ---- One entry from one flag ---- */

static const algal_json *shell_entry(algal_arena *arena, algal_str script)
{
    return JSON_OBJECT(arena, MEMBER("kind", "command"),
                       MEMBER("argv", JSON_ARRAY(arena, JSON(arena, "sh"), JSON(arena, "-c"), JSON(arena, script))));
}

static algal_status scripted_entry(flag_entry *out, cli *app, const char *value, algal_error *err)
{
    const algal_json *responses;
    TRY(json_read_file(&responses, app->arena, value, CLI_MAX_CONFIG_BYTES, err));
    if (responses->kind != ALGAL_JSON_OBJECT)
        return FAIL(err, ALGAL_PARSE_FAILED, "%s must be an object, keyed by cell id", file_label(value));
    *out = (flag_entry){JSON_OBJECT(app->arena, MEMBER("kind", "scripted"), MEMBER("responses", responses)),
                        STR("scripted"), true};
    return ALGAL_OK;
}

static algal_status command_entry(flag_entry *out, cli *app, const char *value, algal_error *)
{
    algal_digest id =
        algal_json_digest(JSON_OBJECT(app->arena, MEMBER("command", value), MEMBER("options", json_empty_object())));
    *out = (flag_entry){shell_entry(app->arena, str_of(value)), str_format(app->arena, "cmd:%s", DIGEST_ARG(id)), true};
    return ALGAL_OK;
}

static const algal_json *chat_entry(const cli *app, const char *kind, const char *base_url, const char *model)
{
    const algal_json *entry = JSON_OBJECT(app->arena, MEMBER("kind", kind), MEMBER("model", model),
                                          MEMBER_IF(cli_flag(app, "decide"), "decide", (bool)true));
    if (!base_url)
        return entry;
    return JSON_WITH(app->arena, entry, MEMBER("baseUrl", base_url),
                     MEMBER("credentialEnv", cli_value(app, "credential-env")),
                     MEMBER("responseFormat", cli_value(app, "response-format")));
}

static algal_status endpoint_entry(flag_entry *out, cli *app, const char *value, algal_error *err)
{
    const char *model;
    if (cli_values(app, "base-url").count > 1)
        return FAIL(err, ALGAL_PARSE_FAILED, "several endpoints need a host file");
    TRY(cli_required(&model, app, "model", err));
    *out = (flag_entry){chat_entry(app, "openai", value, model), .name = STR("openai")};
    return ALGAL_OK;
}

static algal_status gateway_entry(flag_entry *out, cli *app, const char *value, algal_error *)
{
    *out = (flag_entry){chat_entry(app, "gateway", nullptr, value), .name = str_format(app->arena, "vercel:%s", value)};
    return ALGAL_OK;
}

static algal_status openrouter_entry(flag_entry *out, cli *app, const char *value, algal_error *)
{
    const algal_json *entry = chat_entry(app, "openai", nullptr, value);
    *out = (flag_entry){JSON_WITH(app->arena, entry, MEMBER("baseUrl", provider_openrouter.base_url)),
                        .name = str_format(app->arena, "openrouter:%s", value)};
    return ALGAL_OK;
}

static algal_status jev_entry(flag_entry *out, cli *app, const char *value, algal_error *)
{
    bool is_default = !value || str_is(str_of(value), JEV_DEFAULT_MODEL);
    *out = (flag_entry){JSON_OBJECT(app->arena, MEMBER("kind", "jev"), MEMBER("model", value)),
                        .name = is_default ? STR("jev") : str_format(app->arena, "jev:%s", value)};
    return ALGAL_OK;
}

static algal_status apple_entry(flag_entry *out, cli *app, const char *, algal_error *err)
{
    const char *bridge = cli_value(app, "apple-bridge");
    if (!bridge)
        bridge = getenv("ALGAL_APPLE_BRIDGE");
    if (!bridge || !*bridge) {
        TRY(os_own_program(&bridge, app->arena, err));
        bridge = path_join(app->arena, path_parent(app->arena, bridge), "algal-apple");
    }
    *out =
        (flag_entry){JSON_OBJECT(app->arena, MEMBER("kind", "apple"), MEMBER("bridge", bridge)), .name = STR("apple")};
    return ALGAL_OK;
}

/* ---- Several entries from a file ---- */

static algal_status add_host_file(host_entry_list *entries, cli *app, const char *path, algal_error *err)
{
    const algal_json *document;
    TRY(json_read_config(&document, app->arena, path, CLI_MAX_CONFIG_BYTES, err));
    TRY_AT(host_file_add(entries, app->arena, app->home, document, err), err, "%s", file_label(path));
    return ALGAL_OK;
}

/* Whether `text` is `word`, or `word:ARGUMENT`. */
static bool is_shorthand(algal_str *argument, algal_str text, algal_str word)
{
    algal_str head;
    *argument = text;
    return str_split(&head, argument, STR(":")) && str_equal(head, word);
}

static const algal_json *shorthand_entry(const cli *app, algal_str text)
{
    algal_str argument;
    if (is_shorthand(&argument, text, STR("jev")))
        return JSON_OBJECT(app->arena, MEMBER("kind", "jev"), MEMBER("model", argument));
    if (is_shorthand(&argument, text, STR("recall")))
        return JSON_OBJECT(app->arena, MEMBER("kind", "recall"), MEMBER("dir", app->dir), MEMBER("embedder", argument));
    return shell_entry(app->arena, text);
}

static algal_status add_executors_file(host_entry_list *entries, cli *app, const char *path, algal_error *err)
{
    const algal_json *document;
    TRY(json_read_config(&document, app->arena, path, CLI_MAX_CONFIG_BYTES, err));
    json_reader reader = {.err = err};
    json_cursor root = read_root(&reader, document);
    read_object(root);
    READ_EACH (at, root) {
        SCOPED_ERROR(cause);
        const algal_json *entry = shorthand_entry(app, read_text(at, MAX_COMMAND_BYTES));
        if (host_entry_add(entries, app->arena, app->home, at.key, entry, &cause) != ALGAL_OK)
            read_fail_with(at, &cause);
    }
    TRY_AT(reader.status, err, "%s", file_label(path));
    return ALGAL_OK;
}

/* ---- The flags together ---- */

typedef struct executor_flag {
    const char *option;
    flag_reader *entry;
    algal_status (*add_file)(host_entry_list *entries, cli *app, const char *path, algal_error *err);
    const char *modifiers[5]; /* the options that mean nothing without one of the flags that list them */
} executor_flag;

static const executor_flag flags[] = {
    {"responses", .entry = scripted_entry},
    {"executor-cmd", .entry = command_entry},
    {"base-url", endpoint_entry, .modifiers = {"model", "credential-env", "response-format", "decide"}},
    {"gateway-model", gateway_entry, .modifiers = {"decide"}},
    {"openrouter-model", openrouter_entry, .modifiers = {"decide"}},
    {"jev", .entry = jev_entry},
    {"apple", apple_entry, .modifiers = {"apple-bridge"}},
    {"recall", cli_recall_entry, .modifiers = {"embedder-url", "embedder-credential-env"}},
    {"agent", .entry = cli_agent_entry},
    {"agent-cmd", .entry = cli_agent_cmd_entry},
    {"host", .add_file = add_host_file},
    {"executors", .add_file = add_executors_file},
};

static const executor_flag *flag_of(const cli_given *given)
{
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (strcmp(flags[i].option, given->option->name) == 0)
            return &flags[i];
    return nullptr;
}

static bool takes_option(const cli *app, const char *name)
{
    for (const cli_option *const *options = app->command->options; options && *options; options++)
        for (const cli_option *option = *options; option->name; option++)
            if (strcmp(option->name, name) == 0)
                return true;
    return false;
}

/* Ignoring `--model` would send the work to some other model than the one that was asked for. */
static algal_status check_modifier(const cli *app, const char *option, algal_error *err)
{
    const char *needed = nullptr;
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        for (const char *const *modifier = flags[i].modifiers; *modifier; modifier++) {
            if (strcmp(*modifier, option) != 0)
                continue;
            if (cli_flag(app, flags[i].option) || !takes_option(app, flags[i].option))
                return ALGAL_OK;
            needed = needed ? needed : flags[i].option;
        }
    }
    return needed ? FAIL(err, ALGAL_PARSE_FAILED, "--%s goes with --%s", option, needed) : ALGAL_OK;
}

algal_status cli_flag_entry(flag_entry *out, cli *app, const cli_given *given, algal_error *err)
{
    const executor_flag *flag = flag_of(given);
    *out = (flag_entry){};
    TRY(check_modifier(app, given->option->name, err));
    return flag && flag->entry ? flag->entry(out, app, given->value, err) : ALGAL_OK;
}

static algal_status add_flag(host_entry_list *entries, cli *app, const cli_given *given, bool alone, algal_error *err)
{
    const executor_flag *flag = flag_of(given);
    flag_entry made;
    TRY(cli_flag_entry(&made, app, given, err));
    if (!flag)
        return ALGAL_OK;
    if (flag->add_file)
        return flag->add_file(entries, app, given->value, err);
    algal_str name = alone && !made.always_named ? STR("default") : made.name;
    TRY_AT(host_entry_add(entries, app->arena, app->home, name, made.entry, err), err, "--%s", flag->option);
    return ALGAL_OK;
}

const char *cli_host_path(const cli *app)
{
    return path_join(app->arena, app->home, "host.json");
}

algal_status cli_host_entries(host_entry_list *out, cli *app, algal_error *err)
{
    *out = (host_entry_list){};
    size_t count = 0;
    EACH (given, app->options)
        count += flag_of(given) != nullptr;
    EACH (given, app->options)
        TRY(add_flag(out, app, given, count == 1, err));
    if (!count && file_exists(cli_host_path(app)))
        TRY(add_host_file(out, app, cli_host_path(app), err));
    return cli_adjust_agents(out, app, err);
}

algal_status cli_add_executors(executor_list *executors, cli *app, algal_error *err)
{
    host_entry_list entries;
    TRY(cli_host_entries(&entries, app, err));
    EACH (entry, entries)
        PUSH(app->arena, executors, entry->executor);
    return ALGAL_OK;
}

algal_status cli_add_tools(tool_list *tools, cli *app, algal_error *err)
{
    const char *path = cli_value(app, "tools");
    if (!path && !file_exists(path = path_join(app->arena, app->home, "tools.json")))
        return ALGAL_OK;
    const algal_tool *added;
    size_t count;
    TRY(tools_file_read(&added, &count, app->arena, path, err));
    for (size_t i = 0; i < count; i++)
        PUSH(app->arena, tools, added[i]);
    return ALGAL_OK;
}

algal_status cli_add_transports(algal_host *host, cli *app, algal_error *err)
{
    const char *path = cli_value(app, "transports");
    return path ? transports_file_read(&host->transports, &host->transport_count, app->arena, path, err) : ALGAL_OK;
}
