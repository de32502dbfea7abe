#include "cli/failure.h"

#include "cli/output.h"

void cli_report_error(const cli *app, const algal_error *err)
{
    algal_arena *arena = app->arena;
    if (cli_notes_for_people(app)) {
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

void cli_explain_failure(cli *, const algal_manifest *, const algal_receipt *receipt)
{
    const algal_failure *failure = &receipt->failure;
    cli_say(stdout, STYLE_BAD, "%s", algal_status_name(failure->code));
    cli_say(stdout, STYLE_PLAIN, " at %.*s: %.*s\n", STR_ARG(failure->path), STR_ARG(failure->message));
}
