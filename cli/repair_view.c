#include "cli/repair_view.h"

#include "cli/output.h"
#include "kernel/base/text.h"
#include "repair/check.h"

constexpr size_t SHOWN_OUTPUT_BYTES = 2000;

algal_str cli_repair_word(const repair_status *status)
{
    if (status->result)
        return json_str(JSON_GET(status->result, "action"));
    return status->attempt_open ? STR("unknown") : STR("unfinished");
}

void cli_show_changes(const cli *app, const change_set *changes)
{
    EACH (file, changes->files)
        cli_say(stdout, STYLE_PLAIN, "  %-8s  %s\n", change_verb(file), text_repair(app->arena, file->path).ptr);
}

static algal_status show_check(const cli *app, const algal_json *record, algal_error *err)
{
    bool passed = check_passed(record);
    algal_str ending = check_describe(app->arena, record);
    cli_say(stdout, passed ? STYLE_GOOD : STYLE_BAD, "%s ", passed ? "✓" : "✗");
    cli_say(stdout, STYLE_PLAIN, "%.*s: %.*s\n", STR_ARG(json_str(JSON_GET(record, "name"))), STR_ARG(ending));
    algal_str output = {};
    if (!passed)
        TRY(repair_read_blob(&output, app->arena, app->store, JSON_GET(record, "outputRef"), err));
    output = str_trim(text_tail(output, SHOWN_OUTPUT_BYTES));
    if (output.len)
        cli_say(stdout, STYLE_DIM, "%.*s\n", STR_ARG(output));
    return ALGAL_OK;
}

static algal_status show_result(const cli *app, const repair_status *status, algal_error *err)
{
    const algal_json *result = status->result;
    if (json_is(JSON_GET(result, "setup"), ALGAL_JSON_OBJECT))
        TRY(show_check(app, JSON_GET(result, "setup"), err));
    EACH_ITEM (record, JSON_GET(result, "checks"))
        TRY(show_check(app, *record, err));
    algal_str reason = json_str(JSON_GET(result, "reason"));
    algal_str advice = json_str(JSON_GET(result, "advice"));
    if (reason.ptr)
        cli_say(stdout, STYLE_BAD, "%.*s\n", STR_ARG(reason));
    if (advice.ptr)
        cli_say(stdout, STYLE_WARN, "%.*s\n", STR_ARG(advice));

    bool passed = repair_action_is(status, "review");
    if (passed) {
        change_set changes;
        TRY(repair_changes(&changes, app->arena, app->store, status, err));
        cli_show_changes(app, &changes);
    }
    if (json_count(JSON_GET(result, "attempts")))
        cli_say(stdout, STYLE_PLAIN, "\nRead it:   algal repair patch %.*s\n", STR_ARG(status->name));
    if (passed)
        cli_say(stdout, STYLE_PLAIN, "Apply it:  algal repair apply %.*s\n", STR_ARG(status->name));
    else if (json_count(JSON_GET(result, "attempts")))
        cli_say(stdout, STYLE_PLAIN, "To try afresh, run the command again with a new NAME.\n");
    return ALGAL_OK;
}

algal_status cli_print_repair(cli *app, const repair_status *status, algal_error *err)
{
    const algal_json *json = repair_status_json(app->arena, status);
    if (!app->for_people)
        return cli_print(app, json, err);
    const algal_json *source = JSON_GET(status->config, "source");
    algal_str word = cli_repair_word(status);
    algal_str commit = json_str(JSON_GET(source, "commit"));
    cli_style bad = status->result ? STYLE_BAD : STYLE_WARN;
    cli_say(stdout, STYLE_BOLD, "%.*s: ", STR_ARG(status->name));
    cli_say(stdout, status->result && !str_is(word, "rejected") ? STYLE_GOOD : bad, "%.*s", STR_ARG(word));
    cli_say(stdout, STYLE_DIM, " (on %.*s%s)\n", STR_ARG(commit.ptr ? str_take(commit, 12) : STR("no commit")),
            json_is_true(JSON_GET(source, "uncommitted")) ? ", with uncommitted changes" : "");
    if (status->result)
        return show_result(app, status, err);

    const algal_json *unknown = JSON_GET(json, "unknown");
    if (unknown)
        cli_say(stdout, STYLE_PLAIN, "%.*s\nIts work is in %.*s\n", STR_ARG(json_str(JSON_GET(unknown, "advice"))),
                STR_ARG(json_str(JSON_GET(unknown, "workspace"))));
    else
        cli_say(stdout, STYLE_PLAIN, "Carry on with: algal repair run %.*s\n", STR_ARG(status->name));
    return ALGAL_OK;
}
