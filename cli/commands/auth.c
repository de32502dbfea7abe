#include "cli/keys.h"
#include "cli/output.h"
#include "kernel/os/child.h"
#include "kernel/os/file.h"

#include <unistd.h>

constexpr size_t MAX_INPUT_BYTES = 2 * CREDENTIAL_MAX_BYTES;
constexpr int64_t CLIPBOARD_TIMEOUT_MS = 5000;

static const cli_option options[] = {
    {"status", .help = "say where the key is found, and show its last four characters"},
    {"forget", .help = "remove the stored key"},
    {"clipboard", .help = "take the key from the clipboard"},
    {},
};

static algal_status find_status(const algal_json **out, cli *app, const provider *owner, algal_error *err)
{
    credential found = {};
    TRY(credential_find(&found, app->arena, app->home, owner, nullptr, err));
    *out = cli_key_status(app->arena, owner, &found);
    return ALGAL_OK;
}

/* With no provider, of them all. */
static algal_status show_status(cli *app, const provider *owner, algal_error *err)
{
    json_items rows = {};
    for (const provider *const *next = owner ? (const provider *const[]){owner, nullptr} : providers; *next; next++) {
        const algal_json *status;
        TRY(find_status(&status, app, *next, err));
        PUSH(app->arena, &rows, status);
    }
    const algal_json *all = json_array_of(app->arena, rows);
    if (!app->for_people)
        return cli_print(app, owner ? json_item(all, 0) : JSON_OBJECT(app->arena, MEMBER("providers", all)), err);
    cli_print_rows(app, all, (const char *const[]){"provider", "configured", "hint", "location", nullptr});
    return ALGAL_OK;
}

/* What is stored or removed has no effect while the environment has a key. */
static void mention_environment(const cli *app, const provider *owner)
{
    for (const char *const *variable = owner->variables; app->for_people && *variable; variable++) {
        SCOPED_ERROR(ignored);
        credential found;
        if (credential_from_variable(&found, *variable, &ignored) == ALGAL_OK && found.key.ptr)
            cli_say(stdout, STYLE_WARN, "%s is set, and is used before any stored key.\n", *variable);
    }
}

static algal_status forget(cli *app, const provider *owner, algal_error *err)
{
    str_list removed;
    TRY(credential_forget(&removed, app->arena, app->home, owner, err));
    app->negative = !removed.count;
    if (!app->for_people)
        return cli_print(
            app,
            JSON_OBJECT(app->arena, MEMBER("provider", owner->name),
                        MEMBER("removed", json_array_of_strings(app->arena, removed.items, removed.count))),
            err);
    cli_say(stdout, STYLE_PLAIN, removed.count ? "Removed the key for %s.\n" : "No key for %s was stored.\n",
            owner->title);
    mention_environment(app, owner);
    return ALGAL_OK;
}

static algal_status read_clipboard(algal_str *out, algal_arena *arena, algal_error *err)
{
    static const char *const readers[][5] = {{"wl-paste", "--no-newline"},
                                             {"xclip", "-selection", "clipboard", "-out"},
                                             {"xsel", "--clipboard", "--output"}};
    child_options limits = {.timeout_ms = CLIPBOARD_TIMEOUT_MS, .out = {.head = MAX_INPUT_BYTES, .strict = true}};
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        SCOPED_ERROR(ignored);
        child_result result;
        if (child_run(&result, arena, &(child_command){.argv = readers[i]}, &limits, &ignored) == ALGAL_OK &&
            child_succeeded(&result)) {
            *out = result.out.head;
            return ALGAL_OK;
        }
    }
    return FAIL_HINT(err, ALGAL_IO_FAILED, "install wl-clipboard or xclip, or paste the key without --clipboard",
                     "cannot read the clipboard");
}

static algal_status take_key(credential *out, cli *app, const provider *owner, algal_error *err)
{
    algal_str key;
    if (cli_flag(app, "clipboard"))
        TRY(read_clipboard(&key, app->arena, err));
    else if (isatty(STDIN_FILENO))
        return cli_ask_key(out, app, owner, err);
    else
        TRY(file_read_text(&key, app->arena, "-", MAX_INPUT_BYTES, err));
    return credential_store(out, app->arena, app->home, owner, str_trim(key), err);
}

static algal_status store(cli *app, const provider *owner, algal_error *err)
{
    credential stored;
    TRY(take_key(&stored, app, owner, err));
    algal_str hint = credential_hint(app->arena, stored.key);
    if (!app->for_people)
        return cli_print(app,
                         JSON_OBJECT(app->arena, MEMBER("ok", (bool)true), MEMBER("provider", owner->name),
                                     MEMBER("stored", stored.source), MEMBER("location", stored.location),
                                     MEMBER("hint", hint)),
                         err);
    cli_say(stdout, STYLE_PLAIN, "Stored the key %s for %s in the %s %s.\n", hint.ptr, owner->title, stored.source,
            stored.location);
    mention_environment(app, owner);
    return ALGAL_OK;
}

static algal_status run(cli *app, algal_error *err)
{
    bool changes = cli_flag(app, "forget") || cli_flag(app, "clipboard");
    if (cli_flag(app, "status") + cli_flag(app, "forget") + cli_flag(app, "clipboard") > 1)
        return FAIL(err, ALGAL_PARSE_FAILED, "give only one of --status, --forget and --clipboard");
    /* The second operand is taken only to be refused here, where it is not quoted. */
    if (cli_operand(app, 1))
        return FAIL_HINT(err, ALGAL_PARSE_FAILED, "leave it out, and paste or pipe it in",
                         "a key cannot be an argument, since other users and the shell's history see those");
    if (!cli_operand(app, 0) && !changes)
        return show_status(app, nullptr, err);

    const provider *owner;
    TRY(provider_find(&owner, app->arena, str_of(cli_operand(app, 0)), err));
    if (cli_flag(app, "status"))
        return show_status(app, owner, err);
    return cli_flag(app, "forget") ? forget(app, owner, err) : store(app, owner, err);
}

const cli_command cli_command_auth = {
    .name = "auth",
    .operands = "[PROVIDER...]",
    .summary = "Store, show or forget a provider's key",
    .details = "PROVIDER is one of openai, openrouter, gateway and jev, or the URL of any other endpoint. With none, "
               "the named providers' keys are listed.\n\n"
               "The key is read from standard input. It is kept in the desktop's vault if there is one, and otherwise "
               "in a private file under $ALGAL_HOME/credentials. A key in the environment is used before either.",
    .example = "algal auth openrouter\nalgal auth jev --status",
    .options = CLI_OPTIONS(options),
    .run = run,
    .topic = CLI_SETUP,
    .no_store = true,
};
