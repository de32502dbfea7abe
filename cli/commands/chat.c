#include "acp/agent/archive.h"
#include "cli/chat/link.h"
#include "cli/chat/prompt.h"
#include "cli/editor.h"
#include "cli/host.h"
#include "kernel/os/file.h"

/* Gives whether the turn ended well. */
static bool take_turn(chat_link *link, algal_arena *arena, algal_str text)
{
    SCOPED_ERROR(err);
    const algal_json *result = nullptr;
    algal_status status =
        link_call(&result, arena, link, "session/prompt",
                  JSON_OBJECT(arena, MEMBER("prompt", chat_prompt_blocks(arena, link->folder, text))), &err);
    view_end_turn(link->view);
    if (status != ALGAL_OK)
        cli_say(stderr, STYLE_BAD, "%.*s\n", STR_ARG(err.message));
    algal_str reason = json_str(JSON_GET(result, "stopReason"));
    if (str_is(reason, "cancelled"))
        cli_say(stderr, STYLE_WARN, "Cancelled.\n");

    const algal_json *run = JSON_GET(JSON_GET(result, "_meta"), "algal");
    algal_digest receipt;
    if (input_is_terminal(link->input) && algal_digest_parse(&receipt, json_str(JSON_GET(run, "receiptRef"))))
        cli_say(stdout, STYLE_DIM, "receipt %s\n", cli_short_digest(arena, receipt));
    const algal_json *outcome = JSON_GET(run, "outcome");
    return str_is(reason, "end_turn") && (!outcome || json_is_str(outcome, STR("complete")));
}

/* ---- Settings ---- */

static const algal_json *find_setting(const chat_link *link, const char *id)
{
    EACH_ITEM (option, link->options) {
        if (json_is_str(JSON_GET(*option, "id"), str_of(id)))
            return *option;
    }
    return nullptr;
}

static algal_status change_setting(chat_link *link, const char *id, algal_str value, algal_error *err)
{
    SCOPED_ARENA(arena);
    const algal_json *result;
    return link_call(&result, &arena, link, "session/set_config_option",
                     JSON_OBJECT(&arena, MEMBER("configId", id), MEMBER("value", value)), err);
}

/* Changes the setting if a value is given, and lists the choices. */
static void review_setting(chat_link *link, const char *id, algal_str value)
{
    SCOPED_ERROR(err);
    if (value.len > 0 && change_setting(link, id, value, &err) != ALGAL_OK)
        cli_say(stderr, STYLE_BAD, "%.*s\n", STR_ARG(err.message));
    const algal_json *setting = find_setting(link, id);
    if (!setting)
        cli_say(stdout, STYLE_PLAIN, "There is no model yet. `algal setup` adds one.\n");
    EACH_ITEM (choice, JSON_GET(setting, "options")) {
        algal_str name = json_str(JSON_GET(*choice, "value"));
        bool current = json_is_str(JSON_GET(setting, "currentValue"), name);
        cli_say(stdout, current ? STYLE_BOLD : STYLE_PLAIN, "%s %-14.*s", current ? "●" : " ", STR_ARG(name));
        cli_say(stdout, STYLE_DIM, "%.*s\n", STR_ARG(json_str(JSON_GET(*choice, "description"))));
    }
}

/* ---- The session ---- */

/* A stored session stays in its own folders, wherever the chat is started. A new one has no id yet. */
static algal_status choose_session(session_card *out, const chat_link *link, cli *app, algal_error *err)
{
    algal_store *store = link->agent->store;
    if (cli_value(app, "session"))
        return archive_find(out, link->arena, store, str_of(cli_value(app, "session")), err);
    const char *here;
    TRY(path_resolve(&here, link->arena, ".", err));
    *out = (session_card){.cwd = str_of(here)};
    if (!cli_flag(app, "continue"))
        return ALGAL_OK;

    card_list cards;
    TRY(archive_list(&cards, link->arena, store, err));
    EACH (card, cards) {
        /* Editors open a session for each new thread, whether or not it is used. */
        if (card->turns > 0 && str_equal(card->cwd, out->cwd)) {
            *out = *card;
            return ALGAL_OK;
        }
    }
    return FAIL(err, ALGAL_STORE_MISS, "this folder has no session to continue");
}

static algal_status open_session(chat_link *link, cli *app, algal_error *err)
{
    algal_arena *arena = link->arena;
    const algal_json *result;
    const algal_json *forms = JSON_OBJECT(arena, MEMBER("form", json_empty_object()));
    const algal_json *capabilities =
        JSON_OBJECT(arena, MEMBER("session", JSON_OBJECT(arena, MEMBER("notices", json_empty_object()))),
                    MEMBER_IF(input_is_terminal(link->input), "elicitation", forms));
    TRY(link_call(&result, arena, link, "initialize",
                  JSON_OBJECT(arena, MEMBER("protocolVersion", 1U), MEMBER("clientCapabilities", capabilities)), err));

    session_card card = {};
    TRY(choose_session(&card, link, app, err));
    link->session_id = card.id;
    link->folder = str_cstr(arena, card.cwd);
    const algal_json *place =
        JSON_OBJECT(arena, MEMBER("cwd", card.cwd), MEMBER("additionalDirectories", card.folders));
    /* Only a person who is going to read it is shown the conversation so far. */
    const char *again = input_is_terminal(link->input) && app->operands.count == 0 ? "session/load" : "session/resume";
    TRY(link_call(&result, arena, link, link->session_id.ptr ? again : "session/new",
                  JSON_WITH(arena, place, MEMBER("mcpServers", json_empty_array())), err));
    view_end_turn(link->view);
    if (!link->session_id.ptr)
        link->session_id = json_str(JSON_GET(result, "sessionId"));
    const char *mode = cli_value(app, "mode");
    return mode ? change_setting(link, "mode", str_of(mode), err) : ALGAL_OK;
}

static void greet(const chat_link *link)
{
    algal_str executor = json_str(JSON_GET(find_setting(link, "executor"), "currentValue"));
    algal_str mode = json_str(JSON_GET(find_setting(link, "mode"), "currentValue"));
    cli_say(stdout, STYLE_BOLD, "ALGAL");
    cli_say(stdout, STYLE_DIM, " in %s\n/model %.*s · /mode %.*s · /help · Ctrl-D quits\n", link->folder,
            STR_ARG(executor.ptr ? executor : STR("(none)")), STR_ARG(mode));
}

/* Gives whether every turn ended well. */
static bool converse(chat_link *link)
{
    bool all_well = true;
    while (true) {
        SCOPED_ARENA(arena);
        if (input_is_terminal(link->input))
            putchar('\n');
        algal_str line = {};
        input_event event = input_read_prompt(&line, &arena, link->input);
        algal_str word = {};
        algal_str rest = line = event == INPUT_LINE ? str_trim(line) : STR("");
        str_split(&word, &rest, STR(" "));
        if (event == INPUT_END || str_is(word, "/quit") || str_is(word, "/exit"))
            return all_well;
        if (str_is(word, "/mode") || str_is(word, "/model"))
            review_setting(link, str_is(word, "/mode") ? "mode" : "executor", str_trim(rest));
        else if (line.len > 0)
            all_well &= take_turn(link, &arena, line);
    }
}

static algal_status chat(cli *app, algal_error *err)
{
    agent_table agent;
    TRY(cli_agent_table(&agent, app, err));
    /* Building the host would otherwise do this later, and take Ctrl-C away from the chat. */
    TRY(cli_cancel_on_signal(app, err));
    SCOPED_ARENA(arena);
    chat_link *link;
    TRY(link_open(&link, &arena, &agent, err));
    TRY(open_session(link, app, err));

    str_list words = {};
    EACH (operand, app->operands)
        PUSH(&arena, &words, str_of(*operand));
    if (words.count > 0) {
        app->negative = !take_turn(link, &arena, str_join(&arena, words.items, words.count, STR(" ")));
    } else if (input_is_terminal(link->input)) {
        greet(link);
        converse(link);
        cli_say(stdout, STYLE_DIM, "To come back: algal chat --session %.*s\n", STR_ARG(link->session_id));
    } else {
        app->negative = !converse(link);
    }
    return ALGAL_OK;
}

static const cli_option options[] = {
    {.name = "continue", .help = "go on with this folder's latest session", .letter = 'c'},
    {.name = "session", .value = "ID", .help = "go on with that session"},
    {.name = "mode", .value = "MODE", .help = "ask (default), accept-edits, read-only or allow-all"},
    {},
};

const cli_command cli_command_chat = {
    .name = "chat",
    .operands = "[PROMPT...]",
    .summary = "Talk to the editor agent in the terminal",
    .details = "With a PROMPT it takes one turn and exits, and from a pipe it takes a turn a line. @FILE mentions a "
               "file. /help lists the agent's commands; /mode, /model and /quit are the chat's own. Ctrl-C cancels a "
               "turn.",
    .example = "algal chat\nalgal chat --continue\nalgal chat --mode read-only 'Where are sessions stored?'",
    .options = CLI_OPTIONS(options, cli_agent_options, cli_load_options, cli_executor_options),
    .run = chat,
    .topic = CLI_AGENTS,
    .home_store = true,
};
