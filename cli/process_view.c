#include "cli/process_view.h"

#include "acp/agent/evidence.h"
#include "cli/failure.h"
#include "cli/host.h"
#include "cli/output.h"
#include "cli/result.h"
#include "kernel/base/text.h"
#include "kernel/manifest/program.h"
#include "kernel/os/file.h"
#include "kernel/process/evidence.h"
#include "kernel/process/mailbox.h"
#include "kernel/run/callable.h"

static void show_members(const cli *app, const algal_json *object)
{
    EACH_MEMBER (member, object) {
        algal_str text =
            json_is(member->value, ALGAL_JSON_STRING) ? member->value->string : json_pretty(app->arena, member->value);
        cli_say(stdout, STYLE_DIM, "  %.*s: ", STR_ARG(member->key));
        cli_say(stdout, STYLE_PLAIN, "%s\n", text_printable(app->arena, text).ptr);
    }
}

static void show_gate(const cli *app, const process_state *state, const process_gate *gate)
{
    cli_say(stdout, STYLE_PLAIN, "Gate %.*s asks: %.*s\n", STR_ARG(gate->question.path),
            STR_ARG(gate->question.prompt));
    show_members(app, gate->question.subject);
    if (gate->answer.ptr) {
        cli_say(stdout, STYLE_PLAIN, "It has been answered with %.*s.\n", STR_ARG(gate->answer));
        return;
    }
    EACH_ITEM (label, gate->question.labels)
        cli_say(stdout, STYLE_DIM, "  algal process answer %.*s %s%s\n", STR_ARG(state->name),
                str_shell_word(app->arena, json_str(*label)).ptr, cli_same_options(app, nullptr));
}

static algal_status show_interruption(const cli *app, const process_state *state, algal_error *err)
{
    process_step open;
    TRY(process_open_step(&open, app->arena, app->store, state, err));
    if (!open.path.ptr || open.repeatable) {
        cli_say(stdout, STYLE_PLAIN, "It is running, or was interrupted where it is safe to go on.\n");
        cli_say(stdout, STYLE_DIM, "  algal process recover %.*s --expected-intent %s%s\n", STR_ARG(state->name),
                DIGEST_ARG(state->digest), cli_same_host(app));
        return ALGAL_OK;
    }
    cli_say(stdout, STYLE_WARN, "Cell %.*s called %.*s, and no result has been recorded.\n", STR_ARG(open.path),
            STR_ARG(open.executor));
    show_members(app, JSON_GET(open.request, "inputs"));
    cli_say(stdout, STYLE_PLAIN, "If it is no longer running, find out whether the call had its effect:\n");
    cli_say(stdout, STYLE_DIM,
            "  algal process settle %.*s --expected-intent %s%s (--result FILE | --failed | --not-done)\n",
            STR_ARG(state->name), DIGEST_ARG(state->digest), cli_same_options(app, nullptr));
    return ALGAL_OK;
}

static void show_mail(const cli *app, const process_state *state)
{
    EACH_ITEM (handle, state->wake) {
        SCOPED_ERROR(refusal);
        mailbox_config box;
        if (mailbox_open(&box, app->arena, app->store, json_str(*handle), MAILBOX_RECEIVE, &refusal) == ALGAL_OK)
            cli_say(stdout, STYLE_PLAIN, "It waits for a message in mailbox %.*s.\n", STR_ARG(box.name));
        else
            cli_say(stdout, STYLE_WARN, "It waits on a handle that cannot wake it: %.*s.\n", STR_ARG(refusal.message));
    }
}

static algal_status show_ending(cli *app, const process_state *state, algal_error *err)
{
    const algal_manifest *manifest;
    TRY(host_find_manifest(&manifest, app->arena, &(algal_host){.store = app->store}, state->manifest_digest, err));
    if (manifest && state->status == PROCESS_COMPLETE)
        cli_show_outputs(app, final_outputs(app->arena, manifest, &state->receipt));
    else if (manifest)
        cli_explain_failure(app, manifest, &state->receipt);
    return ALGAL_OK;
}

algal_status cli_print_process(cli *app, const process_state *state, algal_error *err)
{
    if (!app->for_people)
        return cli_print(app, process_state_json(app->arena, state), err);

    const char *status = process_status_name(state->status);
    cli_say(stdout, STYLE_BOLD, "%.*s ", STR_ARG(state->name));
    cli_say(stdout, cli_status_style(str_of(status)), "%s", status);
    cli_say(stdout, STYLE_DIM, " · generation %u of %u%s%s\n", state->generation, state->max_generations,
            state->has_receipt ? " · receipt " : "",
            state->has_receipt ? cli_short_digest(app->arena, state->receipt_ref) : "");
    if (process_has_ended(state))
        return show_ending(app, state, err);

    process_gate gate;
    TRY(process_open_gate(&gate, app->arena, app->store, state, err));
    if (gate.question.path.ptr)
        show_gate(app, state, &gate);
    if (state->status == PROCESS_UNCERTAIN)
        return show_interruption(app, state, err);
    show_mail(app, state);
    if (state->generation == state->max_generations)
        cli_say(stdout, STYLE_WARN, "It has no generation left.\n");
    else if (gate.answer.ptr || (!gate.question.path.ptr && !state->wake->count))
        cli_say(stdout, STYLE_DIM, "  algal process tick %.*s%s\n", STR_ARG(state->name), cli_same_host(app));
    return ALGAL_OK;
}

void cli_show_processes(const cli *app, json_items rows)
{
    cli_table table = {.arena = app->arena};
    CLI_ROW(&table, STR("NAME"), STR("STATUS"), STR("GENERATION"), STR("RECEIPT"));
    EACH (row, rows) {
        const algal_json *record = JSON_GET(*row, "process");
        if (!record) {
            CLI_ROW(&table, json_str(JSON_GET(*row, "name")), STR("damaged"), STR(""),
                    json_str(JSON_GET(*row, "error")));
            continue;
        }
        algal_digest receipt;
        bool has_receipt = algal_digest_parse(&receipt, json_str(JSON_GET(record, "receipt")));
        CLI_ROW(&table, json_str(JSON_GET(record, "name")), json_str(JSON_GET(record, "status")),
                STR_JOIN(app->arena, json_show(app->arena, JSON_GET(record, "generation")), STR(" of "),
                         json_show(app->arena, JSON_GET(record, "maxGenerations"))),
                str_of(has_receipt ? cli_short_digest(app->arena, receipt) : ""));
    }
    cli_table_print(&table);
}

void cli_show_journal(const cli *app, const algal_json *journal)
{
    cli_table table = {.arena = app->arena};
    CLI_ROW(&table, STR("CELL"), STR("CALL"), STR("REPEATABLE"), STR("STATUS"));
    EACH_ITEM (effect, JSON_GET(journal, "effects")) {
        const algal_json *record = JSON_GET(*effect, "record");
        const algal_json *code = JSON_GET(JSON_GET(JSON_GET(record, "receipt"), "error"), "code");
        CLI_ROW(&table, json_str(JSON_GET(record, "path")), json_str(JSON_GET(record, "executor")),
                json_is_true(JSON_GET(record, "repeatable")) ? STR("yes") : STR("no"),
                json_str(code ? code : JSON_GET(record, "state")));
    }
    cli_table_print(&table);
}

algal_status cli_print_verified(const cli *app, const process_report *report, const algal_json *json, algal_error *err)
{
    if (!app->for_people)
        return cli_print(app, json, err);
    cli_say(stdout, STYLE_GOOD, "verified");
    cli_say(stdout, STYLE_PLAIN, " %.*s is %s at generation %u, and its %zu receipt%s\n", STR_ARG(report->head.name),
            process_status_name(report->head.status), report->head.generation, report->receipts,
            report->receipts == 1 ? " replays" : "s replay");
    return ALGAL_OK;
}

algal_status cli_verify_evidence(cli *app, algal_error *err)
{
    const char *path = cli_operand(app, 0);
    const algal_json *document;
    evidence_report report;
    TRY(json_read_file(&document, app->arena, path, JSON_MAX_BYTES, err));
    if (is_session_evidence(document)) {
        const algal_json *session;
        TRY_AT(session_evidence_verify(&session, app->arena, document, err), err, "%s", file_label(path));
        return cli_print(app, session, err);
    }
    TRY_AT(evidence_verify(&report, app->arena, document, err), err, "%s", file_label(path));
    return cli_print_verified(app, &report.process, evidence_report_json(app->arena, &report), err);
}
