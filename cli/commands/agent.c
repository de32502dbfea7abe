#include "cli/failure.h"
#include "cli/host.h"
#include "cli/output.h"
#include "cli/result.h"
#include "kernel/base/text.h"
#include "kernel/os/file.h"

#include <unistd.h>

constexpr size_t MAX_TASK_BYTES = 65'536;

static const char organism[] = {
#embed "cli/commands/agent.algal.json"
};

static algal_status read_task(algal_str *out, cli *app, algal_error *err)
{
    *out = str_of(cli_value(app, "prompt"));
    if (!out->ptr && !isatty(STDIN_FILENO))
        TRY(file_read_text(out, app->arena, "-", MAX_TASK_BYTES, err));
    if (str_trim(*out).len == 0)
        return FAIL_HINT(err, ALGAL_PARSE_FAILED, "give it with -p TEXT, or on standard input", "there is no task");
    if (out->len > MAX_TASK_BYTES)
        return FAIL_HINT(err, ALGAL_BUDGET_EXHAUSTED, "put the details in a file, and name that",
                         "the task is over the limit of %zu bytes", MAX_TASK_BYTES);
    return text_is_utf8(*out) ? ALGAL_OK : FAIL(err, ALGAL_PARSE_FAILED, "the task is not UTF-8");
}

static algal_status show(cli *app, const algal_manifest *manifest, const algal_receipt *receipt, algal_error *err)
{
    algal_arena *arena = app->arena;
    algal_digest stored = algal_json_digest(receipt->json);
    const algal_json *outputs = algal_receipt_outputs(arena, manifest, receipt);
    if (!app->for_people) {
        const algal_json *failure = JSON_GET(receipt->json, "failure");
        return cli_print(app,
                         JSON_OBJECT(arena, MEMBER("ok", (bool)!app->negative), MEMBER("outputs", outputs),
                                     MEMBER("receiptDigest", stored), MEMBER("error", failure ? failure : JSON_NULL)),
                         err);
    }
    cli_show_outputs(app, outputs);
    if (receipt->outcome == ALGAL_FAILED)
        cli_explain_failure(app, manifest, receipt);
    cli_show_outcome(receipt);
    cli_say(stdout, STYLE_DIM, "receipt kept: algal verify %s%s\n", cli_short_digest(arena, stored),
            cli_same_options(app, nullptr));
    return ALGAL_OK;
}

static algal_status agent(cli *app, algal_error *err)
{
    algal_arena *arena = app->arena;
    algal_str task;
    algal_host host;
    const algal_json *document;
    const algal_manifest *manifest;
    TRY(read_task(&task, app, err));
    TRY(cli_host_for_running(&host, app, err));
    TRY(algal_json_parse(&document, arena, (algal_str){organism, sizeof organism}, err));
    TRY(algal_manifest_parse(&manifest, arena, document, err));

    algal_receipt receipt;
    const algal_json *args = JSON_OBJECT(arena, MEMBER("task", JSON_OBJECT(arena, MEMBER("text", task))));
    TRY(algal_run(&receipt, arena, &host, manifest, args, err));
    app->negative = receipt.outcome != ALGAL_COMPLETE;
    /* The agent has done its work by now, so its answer is shown even if the store cannot be written. */
    SCOPED_ERROR(unsaved);
    algal_status saved = algal_receipt_save(&(algal_digest){}, &host, manifest, &receipt, &unsaved);
    TRY(show(app, manifest, &receipt, err));
    return saved == ALGAL_OK ? saved : error_move(err, &unsaved);
}

static const cli_option options[] = {
    {"prompt", "TEXT", "the task; without this it is read from standard input", 'p'},
    {},
};

const cli_command cli_command_agent = {
    .name = "agent",
    .summary = "Give one task to a coding agent, and keep a receipt",
    .details = "The agent's requests for permission come to you. With nobody at the terminal, it may read and edit "
               "inside its workspace, and all else is refused unless --allow names it. The exit status is 1 unless the "
               "agent finishes.",
    .example = "algal agent --agent claude -p 'Make the parser accept trailing commas'\n"
               "algal agent --agent codex --allow execute --timeout 900 < task.md",
    .options = CLI_OPTIONS(options, cli_executor_options),
    .run = agent,
    .topic = CLI_AGENTS,
};
