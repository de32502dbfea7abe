#include "acp/agent/archive.h"
#include "acp/agent/evidence.h"
#include "acp/agent/prompt.h"
#include "cli/output.h"
#include "kernel/os/file.h"
#include "kernel/process/process.h"

static const algal_json *describe_card(algal_arena *arena, const session_card *card)
{
    return JSON_WITH(arena, archive_describe(arena, card), MEMBER("turns", card->turns));
}

static algal_status list_sessions(cli *app, algal_error *err)
{
    algal_store *store;
    card_list cards;
    TRY(cli_store(&store, app, err));
    TRY(archive_list(&cards, app->arena, store, err));
    json_items rows = {};
    EACH (card, cards)
        PUSH(app->arena, &rows, describe_card(app->arena, card));
    const algal_json *sessions = json_array_of(app->arena, rows);
    if (!app->for_people)
        return cli_print(app, JSON_OBJECT(app->arena, MEMBER("sessions", sessions)), err);
    if (rows.count == 0)
        cli_say(stdout, STYLE_DIM, "There are no sessions in %s.\n", app->dir);
    else
        cli_print_rows(app, sessions,
                       (const char *const[]){"sessionId", "updatedAt", "turns", "title", "cwd", nullptr});
    return ALGAL_OK;
}

static algal_status find_session(session_card *out, cli *app, algal_error *err)
{
    algal_store *store;
    TRY(cli_store(&store, app, err));
    return archive_find(out, app->arena, store, str_of(cli_operand(app, 0)), err);
}

typedef struct shown_turn {
    algal_str prompt;
    buffer reply;
    json_items calls;
    json_items runs;
    algal_str outcome;
} shown_turn;

typedef LIST(shown_turn) turn_list;

static void add_update(shown_turn *turn, algal_arena *arena, const algal_json *update)
{
    algal_str kind = json_str(JSON_GET(update, "sessionUpdate"));
    if (str_is(kind, "agent_message_chunk"))
        buffer_add(&turn->reply, json_str(JSON_GET(JSON_GET(update, "content"), "text")));
    if (str_is(kind, "tool_call")) {
        PUSH(arena, &turn->calls, JSON_OBJECT(arena, MEMBER("toolCallId", JSON_GET(update, "toolCallId"))));
        if (turn->reply.len > 0 && turn->reply.ptr[turn->reply.len - 1] != '\n')
            buffer_add_cstr(&turn->reply, "\n\n");
    }
    algal_str id = json_str(JSON_GET(update, "toolCallId"));
    for (size_t i = turn->calls.count; id.ptr && i-- > 0;) {
        if (json_is_str(JSON_GET(turn->calls.items[i], "toolCallId"), id)) {
            turn->calls.items[i] =
                JSON_WITH(arena, turn->calls.items[i], MEMBER("title", json_str(JSON_GET(update, "title"))),
                          MEMBER("status", json_str(JSON_GET(update, "status"))));
            break;
        }
    }
}

static algal_status read_turns(turn_list *out, cli *app, algal_str id, algal_error *err)
{
    algal_arena *arena = app->arena;
    entry_list entries;
    TRY(archive_read(&entries, arena, app->store, id, nullptr, err));
    EACH (entry, entries) {
        if (entry->prompt)
            PUSH(arena, out,
                 (shown_turn){
                     prompt_read_plain(arena, entry->prompt).text, {.arena = arena}, .outcome = STR("unfinished")});
        if (out->count == 0)
            continue;
        shown_turn *turn = &out->items[out->count - 1];
        add_update(turn, arena, entry->update);
        if (entry->ended.ptr)
            turn->outcome = entry->ended;
        process_state state = {};
        if (entry->run.ptr)
            TRY(process_peek(&state, arena, app->store, entry->run, err));
        if (state.json)
            PUSH(arena, &turn->runs,
                 JSON_OBJECT(arena, MEMBER("process", entry->run), MEMBER("status", process_status_name(state.status)),
                             MEMBER_IF(state.has_receipt, "receiptRef", state.receipt_ref)));
    }
    return ALGAL_OK;
}

static void print_turn(shown_turn *turn)
{
    cli_say(stdout, STYLE_BOLD, "\n> %.*s\n", STR_ARG(turn->prompt));
    EACH (call, turn->calls) {
        algal_str status = json_str(JSON_GET(*call, "status"));
        cli_say(stdout, STYLE_DIM, "  %.*s: %.*s\n", STR_ARG(json_str(JSON_GET(*call, "title"))), STR_ARG(status));
    }
    if (turn->reply.len > 0)
        cli_say(stdout, STYLE_PLAIN, "%.*s\n", STR_ARG(str_trim(buffer_str(&turn->reply))));
    EACH (run, turn->runs) {
        algal_str status = json_str(JSON_GET(*run, "status"));
        cli_say(stdout, cli_status_style(status), "  run %.*s: %.*s\n", STR_ARG(json_str(JSON_GET(*run, "process"))),
                STR_ARG(status));
    }
}

static algal_status show_session(cli *app, algal_error *err)
{
    algal_arena *arena = app->arena;
    session_card card;
    turn_list turns = {};
    TRY(find_session(&card, app, err));
    TRY(read_turns(&turns, app, card.id, err));
    if (app->for_people) {
        cli_say(stdout, STYLE_BOLD, "%.*s\n", STR_ARG(card.title.ptr ? card.title : STR("Untitled")));
        cli_say(stdout, STYLE_DIM, "%.*s in %.*s\n", STR_ARG(card.id), STR_ARG(card.cwd));
        EACH (turn, turns)
            print_turn(turn);
        return ALGAL_OK;
    }
    json_items rows = {};
    EACH (turn, turns)
        PUSH(arena, &rows,
             JSON_OBJECT(arena, MEMBER("prompt", turn->prompt), MEMBER("reply", str_trim(buffer_str(&turn->reply))),
                         MEMBER("toolCalls", json_array_of(arena, turn->calls)),
                         MEMBER("runs", json_array_of(arena, turn->runs)), MEMBER("outcome", turn->outcome)));
    return cli_print(app, JSON_WITH(arena, archive_describe(arena, &card), MEMBER("turns", json_array_of(arena, rows))),
                     err);
}

static algal_status export_session(cli *app, algal_error *err)
{
    session_card card;
    uint64_t first = 1;
    uint64_t last = UINT32_MAX;
    TRY(cli_number(&first, app, "from", 1, UINT32_MAX, err));
    TRY(cli_number(&last, app, "to", first, UINT32_MAX, err));
    TRY(find_session(&card, app, err));
    const algal_json *evidence;
    TRY(session_export(&evidence, app->arena, &(algal_host){.store = app->store}, card.id, first, last, err));
    algal_str text = STR_JOIN(app->arena, algal_json_text(app->arena, evidence), STR("\n"));
    const char *path = cli_value(app, "out");
    if (!path)
        return cli_print_raw(text, err);
    TRY(file_save(path, text, err));
    return cli_print(
        app, JSON_OBJECT(app->arena, MEMBER("out", path), MEMBER("runs", json_count(JSON_GET(evidence, "runs")))), err);
}

static const cli_option export_options[] = {
    {.name = "out", .value = "FILE", .help = "write the evidence here, and not to standard output"},
    {.name = "from", .value = "TURN", .help = "the first turn to export, from 1"},
    {.name = "to", .value = "TURN", .help = "the last turn to export"},
    {},
};

const cli_command cli_command_session = {
    .name = "session",
    .summary = "List, read and export editor sessions",
    .example = "algal session list",
    .subcommands =
        (const cli_command[]){
            {.name = "list",
             .summary = "List the sessions, latest first",
             .example = "algal session list",
             .run = list_sessions},
            {.name = "show",
             .operands = "SESSION",
             .summary = "Print a session's turns and their runs",
             .example = "algal session show s4f2",
             .run = show_session},
            {.name = "export",
             .operands = "SESSION",
             .summary = "Write the evidence of a session's runs as one file",
             .details =
                 "`algal process verify-evidence` checks the file anywhere, with no store and no model. It holds "
                 "every prompt, answer and tool result of those runs, with nothing redacted.",
             .example = "algal session export s4f2 --out session.json\nalgal process verify-evidence session.json",
             .options = CLI_OPTIONS(export_options),
             .run = export_session},
            {},
        },
    .topic = CLI_AGENTS,
    .home_store = true,
};
