#include "cli/failure.h"

#include "cli/output.h"
#include "cli/source.h"

static cli_style source_line_style(algal_str line)
{
    if (str_starts_with(line, STR("help: ")))
        return STYLE_GOOD;
    return str_starts_with(str_trim(line), STR("|")) ? STYLE_BAD : STYLE_PLAIN;
}

static void show_source_error(algal_arena *arena, const algal_error *err)
{
    algal_str line;
    algal_str rest = source_error_text(arena, err);
    for (bool first = true; str_split(&line, &rest, STR("\n")) && rest.ptr; first = false)
        cli_say(stderr, first ? STYLE_BAD : source_line_style(line), "%.*s\n", STR_ARG(line));
}

void cli_report_error(const cli *app, const algal_error *err)
{
    algal_arena *arena = app->arena;
    const char *format = err->diagnostic ? cli_value(app, "diagnostic-format") : nullptr;
    bool for_people = format ? strcmp(format, "text") == 0 : cli_notes_for_people(app);
    if (for_people && err->diagnostic) {
        show_source_error(arena, err);
        return;
    }
    if (for_people) {
        cli_say(stderr, STYLE_BAD, "error: ");
        cli_say(stderr, STYLE_PLAIN, "%.*s%s%.*s\n", STR_ARG(err->place), err->place.len ? ": " : "",
                STR_ARG(err->message));
        if (err->hint.len)
            cli_say(stderr, STYLE_DIM, "       %.*s\n", STR_ARG(err->hint));
        return;
    }
    const algal_json *error =
        JSON_OBJECT(arena, MEMBER("code", algal_status_name(err->code)),
                    MEMBER("message", algal_error_describe(arena, err)), MEMBER("diagnostic", err->diagnostic));
    fprintf(stderr, "%s\n",
            algal_json_text(arena, JSON_OBJECT(arena, MEMBER("error", error), MEMBER("ok", false))).ptr);
}

void cli_explain_failure(cli *app, const algal_manifest *, const algal_receipt *receipt)
{
    const algal_failure *failure = &receipt->failure;
    cli_say(stdout, STYLE_BAD, "%s", algal_status_name(failure->code));
    cli_say(stdout, STYLE_PLAIN, " at %.*s: %.*s\n", STR_ARG(failure->path), STR_ARG(failure->message));
    /* Whichever operand is the source that made the run will say where. */
    EACH (operand, app->operands) {
        algal_str place =
            cli_locate_failure(app->arena, (source_request){*operand, .root = cli_value(app, "source-root")}, receipt);
        cli_say(stdout, STYLE_PLAIN, "%.*s", STR_ARG(place));
    }
}
