/* What `application` shows on a terminal. */
#include "cli/application/desk.h"
#include "cli/output.h"

/* A member as text; nothing for a missing or null one. */
static algal_str shown(const cli *app, const algal_json *record, const char *key)
{
    const algal_json *value = algal_json_get(record, str_of(key));
    return value && value->kind != ALGAL_JSON_NULL ? json_show(app->arena, value) : STR("");
}

static algal_str short_digest(const cli *app, const algal_json *record, const char *key)
{
    algal_digest digest;
    return algal_digest_parse(&digest, shown(app, record, key)) ? str_of(cli_short_digest(app->arena, digest))
                                                                : STR("");
}

static void print_section(const cli_table *table)
{
    if (table->cells.count == table->columns)
        return;
    cli_say(stdout, STYLE_PLAIN, "\n");
    cli_table_print(table);
}

static void print_entrypoints(const cli *app, const algal_json *entrypoints)
{
    cli_table table = {.arena = app->arena};
    CLI_ROW(&table, STR("ENTRYPOINT"), STR("PROGRAM"), STR("WHEN"), STR("STATUS"), STR(""));
    EACH_ITEM (row, entrypoints)
        CLI_ROW(&table, shown(app, *row, "entrypoint"), short_digest(app, *row, "manifest"), shown(app, *row, "when"),
                shown(app, *row, "status"), shown(app, *row, "reason"));
    print_section(&table);
}

static void print_claims(const cli *app, const algal_json *claims)
{
    cli_table table = {.arena = app->arena};
    CLI_ROW(&table, STR("CLAIM"), STR("POLARITY"), STR("FROM"), STR("STATUS"));
    EACH_ITEM (row, claims)
        CLI_ROW(&table, STR_JOIN(app->arena, shown(app, *row, "relation"), STR(" "), shown(app, *row, "tuple")),
                shown(app, *row, "polarity"), shown(app, *row, "procedure"), shown(app, *row, "status"));
    print_section(&table);
}

static algal_str describe_intent(const cli *app, const algal_json *intent)
{
    bool has_ended = JSON_GET(intent, "outcome");
    bool has_reason = shown(app, intent, "reason").len > 0;
    return STR_JOIN(app->arena, shown(app, intent, "kind"), STR(" "), shown(app, intent, "target"), STR(": "),
                    shown(app, intent, has_ended ? "outcome" : "status"), STR(" "),
                    shown(app, intent, has_reason ? "reason" : "outputs"));
}

static void print_history(const cli *app, const algal_json *history)
{
    cli_table table = {.arena = app->arena};
    CLI_ROW(&table, STR("STATE"), STR("KIND"), STR("INTENTS"));
    EACH_ITEM (row, history) {
        str_list intents = {};
        EACH_ITEM (intent, JSON_GET(*row, "intents"))
            PUSH(app->arena, &intents, str_trim(describe_intent(app, *intent)));
        CLI_ROW(&table, shown(app, *row, "sequence"), shown(app, *row, "kind"),
                str_join(app->arena, intents.items, intents.count, STR("; ")));
    }
    print_section(&table);
}

void view_status(const cli *app, const algal_json *result)
{
    cli_say(stdout, STYLE_BOLD, "%.*s", STR_ARG(shown(app, result, "title")));
    cli_say(stdout, STYLE_DIM, "  state %.*s, epoch %.*s\n", STR_ARG(shown(app, result, "sequence")),
            STR_ARG(shown(app, result, "epoch")));
    print_entrypoints(app, JSON_GET(result, "entrypoints"));
    print_claims(app, JSON_GET(result, "claims"));
    print_history(app, JSON_GET(result, "history"));

    cli_table table = {.arena = app->arena};
    CLI_ROW(&table, STR("UNSETTLED INTENT"), STR(""));
    EACH_ITEM (row, JSON_GET(result, "pending"))
        CLI_ROW(&table, shown(app, *row, "intent"), describe_intent(app, *row));
    print_section(&table);
}

void view_commit(const cli *app, const algal_json *result)
{
    bool is_unchanged = json_is_str(JSON_GET(result, "outcome"), STR("unchanged"));
    cli_say(stdout, STYLE_GOOD, is_unchanged ? "unchanged" : "committed");
    cli_say(stdout, STYLE_PLAIN, " at state %.*s\n", STR_ARG(short_digest(app, result, "state")));
    if (JSON_GET(result, "carried"))
        cli_say(stdout, STYLE_PLAIN, "observations: %.*s carried over, %.*s left behind\n",
                STR_ARG(shown(app, result, "carried")), STR_ARG(shown(app, result, "left")));
}

static algal_str score(const cli *app, const algal_json *counts)
{
    if (!json_is(counts, ALGAL_JSON_OBJECT))
        return STR("-");
    return STR_JOIN(app->arena, shown(app, counts, "passed"), STR("/"), shown(app, counts, "total"));
}

void view_proposal(const cli *app, const algal_json *result)
{
    cli_say(stdout, app->negative ? STYLE_BAD : STYLE_GOOD, "%.*s\n", STR_ARG(shown(app, result, "outcome")));
    cli_table table = {.arena = app->arena};
    CLI_ROW(&table, STR("ENTRYPOINT"), STR("BEFORE"), STR("AFTER"), STR("STATUS"), STR(""));
    EACH_ITEM (row, JSON_GET(result, "evaluations"))
        CLI_ROW(&table, shown(app, *row, "entrypoint"), score(app, JSON_GET(*row, "before")),
                score(app, JSON_GET(*row, "after")), shown(app, JSON_GET(*row, "verdict"), "status"),
                shown(app, JSON_GET(*row, "verdict"), "reasons"));
    print_section(&table);
}

void view_dispatches(const cli *app, const algal_json *result)
{
    const algal_json *records = JSON_GET(result, "dispatches");
    if (!records)
        records = JSON_ARRAY(app->arena, result);
    if (!json_count(records))
        cli_say(stdout, STYLE_DIM, "nothing is queued\n");
    EACH_ITEM (row, records) {
        algal_str status = shown(app, *row, "status");
        algal_str reason = shown(app, *row, "reason");
        cli_say(stdout, cli_status_style(status), "%.*s", STR_ARG(status));
        cli_say(stdout, STYLE_PLAIN, " %.*s%s%.*s\n", STR_ARG(shown(app, *row, "intent")), reason.len ? "\n  " : "",
                STR_ARG(reason));
    }
}

void view_requests(const cli *app, const algal_json *result)
{
    cli_print_rows(app, JSON_GET(result, "derivations"), (const char *const[]){"entrypoint", "status", nullptr});
    cli_say(stdout, STYLE_PLAIN, "\nrequests: %zu\n", json_count(JSON_GET(result, "requests")));
}
