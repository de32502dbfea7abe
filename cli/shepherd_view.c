#include "cli/shepherd_view.h"

#include "cli/output.h"
#include "repair/shepherd/handoff.h"
#include "repair/shepherd/verdict.h"

#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

constexpr size_t DEFAULT_ROWS = 24;
/* The heading, the tally, the footer, and a line for the cursor. */
constexpr size_t FRAME_LINES = 6;

#define TEXT_ARG(object, key) STR_ARG(json_str(JSON_GET((object), key)))

static void show_heading(algal_arena *arena, const shepherd_report *report)
{
    algal_str head = str_take(json_str(JSON_GET(JSON_GET(report->result, "revision"), "headSha")), 12);
    cli_say(stdout, STYLE_BOLD, "%s", address_url(arena, report->config.pull).ptr);
    cli_say(stdout, STYLE_DIM, "  %.*s  ", STR_ARG(head));
    cli_say(stdout, STYLE_PLAIN, "%.*s\n", TEXT_ARG(report->result, "title"));
}

static void show_tally(algal_arena *arena, const algal_json *packet)
{
    str_list parts = {};
    EACH_MEMBER (count, JSON_GET(packet, "tally"))
        PUSH(arena, &parts, STR_JOIN(arena, json_show(arena, count->value), STR(" "), count->key));
    cli_say(stdout, STYLE_DIM, "%s\n",
            parts.count ? str_join(arena, parts.items, parts.count, STR(", ")).ptr : "no checks");
}

/* Gives the number of lines. */
static size_t show_open_checks(algal_arena *arena, const algal_json *packet, size_t max_lines)
{
    cli_table table = {.arena = arena};
    size_t lines = 1;
    CLI_ROW(&table, STR("STATUS"), STR("CHECK"), STR("WORKFLOW"));
    EACH_ITEM (check, JSON_GET(packet, "openChecks")) {
        if (lines >= max_lines)
            break;
        bool is_run = json_is_str(JSON_GET(*check, "kind"), STR("workflow"));
        algal_str name = json_str(JSON_GET(*check, "name"));
        CLI_ROW(&table, json_str(JSON_GET(*check, "standing")), is_run ? STR("(whole run)") : name,
                is_run ? name : json_str(JSON_GET(*check, "workflow")));
        lines++;
    }
    if (lines > 1)
        cli_table_print(&table);
    return lines > 1 ? lines : 0;
}

/* The table has said what runs. Gives the number of lines. */
static size_t show_steps(const algal_json *packet, size_t max_lines)
{
    size_t lines = 0;
    EACH_ITEM (step, JSON_GET(packet, "steps")) {
        algal_str reason = json_str(JSON_GET(*step, "reason"));
        if (lines >= max_lines || str_starts_with(reason, STR("check-pending:")))
            continue;
        bool may_pass = packet_says(packet, "wait") && !str_is(reason, "github-unavailable");
        cli_say(stdout, may_pass ? STYLE_DIM : STYLE_PLAIN, "  %.*s: %.*s\n", TEXT_ARG(*step, "who"),
                TEXT_ARG(*step, "what"));
        lines++;
    }
    return lines;
}

static void show_failures(cli *app, const shepherd_report *report)
{
    EACH_ITEM (check, JSON_GET(report->result, "failedChecks")) {
        algal_str rest = handoff_describe_failure(app->arena, *check);
        algal_str line;
        str_split(&line, &rest, STR("\n"));
        cli_say(stdout, STYLE_BAD, "\n✗ %.*s\n", STR_ARG(line));
        while (str_split(&line, &rest, STR("\n")))
            cli_say(stdout, STYLE_PLAIN, "  │ %.*s\n", STR_ARG(line));
    }
    const char *dir = cli_value(app, "dir");
    cli_say(stdout, STYLE_DIM, "\nTo repair it: algal repair run --from-shepherd %.*s%s%s --check 'make test'\n\n",
            STR_ARG(report->config.name), dir ? " --dir " : "",
            dir && !strstr(dir, "://") ? str_shell_word(app->arena, str_of(dir)).ptr
            : dir                      ? "STORE"
                                       : "");
}

algal_status cli_print_shepherd(cli *app, const shepherd_report *report, algal_error *err)
{
    const algal_json *packet = report->result;
    if (!app->for_people)
        return cli_print(app, shepherd_report_json(app->arena, report), err);
    show_heading(app->arena, report);
    if (packet_says(packet, "repair"))
        show_failures(app, report);
    show_open_checks(app->arena, packet, SIZE_MAX);
    if (JSON_GET(JSON_GET(packet, "revision"), "headSha"))
        show_tally(app->arena, packet);
    algal_str action = packet ? json_str(JSON_GET(packet, "action")) : STR("wait");
    cli_say(stdout, cli_status_style(action), "%.*s", STR_ARG(action));
    if (!shepherd_has_verdict(report))
        cli_say(stdout, STYLE_DIM, ": `algal shepherd watch %.*s` goes on", STR_ARG(report->config.name));
    cli_say(stdout, STYLE_PLAIN,
            packet_says(packet, "review") ? ": every check has passed, and nothing holds it up\n" : "\n");
    show_steps(packet, SIZE_MAX);
    return ALGAL_OK;
}

void live_table_erase(live_table *table)
{
    if (table->lines)
        printf("\r\033[%zuA\033[J", table->lines);
    table->lines = 0;
}

void live_table_draw(void *table, const shepherd_report *report)
{
    SCOPED_ARENA(scratch);
    live_table *drawn = table;
    struct winsize size = {};
    size_t rows = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row ? size.ws_row : DEFAULT_ROWS;
    size_t room = rows > FRAME_LINES ? rows - FRAME_LINES : 0;
    char clock[sizeof "00:00:00"] = "";
    strftime(clock, sizeof clock, "%T", localtime_r(&(time_t){report->due_ms / 1000}, &(struct tm){}));

    live_table_erase(drawn);
    /* With wrapping off, a line takes one row however long it is. */
    fputs("\033[?7l", stdout);
    show_heading(&scratch, report);
    size_t lines = show_open_checks(&scratch, report->result, room - (room / 4));
    show_tally(&scratch, report->result);
    lines += show_steps(report->result, room - lines);
    cli_say(stdout, STYLE_DIM, "Waiting. The next look is at %s.\n", clock);
    fputs("\033[?7h", stdout);
    fflush(stdout);
    drawn->lines = lines + 3;
}
