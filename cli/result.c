#include "cli/result.h"

#include "cli/failure.h"
#include "cli/host.h"
#include "cli/output.h"
#include "kernel/base/text.h"
#include "kernel/os/file.h"
#include "kernel/run/callable.h"

const cli_option cli_write_options[] = {
    {.name = "write", .help = "keep the manifest and the receipt in the store"},
    {},
};

void cli_show_outputs(const cli *app, const algal_json *outputs)
{
    EACH_MEMBER (output, outputs) {
        const algal_json *value = output->value;
        algal_str text = value->kind == ALGAL_JSON_STRING ? value->string : json_pretty(app->arena, value);
        if (outputs->count > 1)
            cli_say(stdout, STYLE_BOLD, "%.*s: ", STR_ARG(output->key));
        puts(text_printable(app->arena, text).ptr);
    }
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

void cli_show_outcome(const algal_receipt *receipt)
{
    const char *outcome = algal_outcome_name(receipt->outcome);
    const algal_work *work = &receipt->work;
    cli_say(stdout, cli_status_style(str_of(outcome)), "%s", outcome);
    cli_say(stdout, STYLE_DIM, "  %.*s: %lu step%s, %lu agent call%s, %lu work units\n", STR_ARG(receipt->manifest_key),
            work->steps, plural(work->steps), work->agent_calls, plural(work->agent_calls), work->units);
}

void cli_show_mismatches(const algal_json *mismatches)
{
    EACH_ITEM (line, mismatches)
        cli_say(stdout, STYLE_PLAIN, "  %.*s\n", STR_ARG(json_str(*line)));
}

void cli_warn_of_missing_inputs(const algal_manifest *manifest, const algal_json *args)
{
    EACH (each, manifest->cells)
        EACH (port, each->outputs)
            if (each->kind == CELL_INPUT && !port->optional &&
                !algal_json_get(algal_json_get(args, each->id), port->name))
                cli_say(stderr, STYLE_WARN, "no argument for {\"%.*s\":{\"%.*s\":…}}; give it with --args\n",
                        STR_ARG(each->id), STR_ARG(port->name));
}

/* The effect that suspended a run is its last. */
static void note_suspension(const algal_receipt *receipt)
{
    const algal_json *last = json_item(receipt->effects, json_count(receipt->effects) - 1);
    cli_say(stderr, STYLE_WARN, "suspended: %.*s\n", STR_ARG(json_str(JSON_GET(JSON_GET(last, "error"), "message"))));
}

static void show_run(cli *app, const algal_manifest *manifest, const algal_receipt *receipt)
{
    cli_show_outputs(app, final_outputs(app->arena, manifest, receipt));
    if (receipt->outcome == ALGAL_FAILED)
        cli_explain_failure(app, manifest, receipt);
    cli_show_outcome(receipt);
}

static algal_status keep_receipt(cli *app, const algal_host *host, const algal_manifest *manifest,
                                 const algal_receipt *receipt, algal_error *err)
{
    algal_digest stored;
    TRY(algal_receipt_save(&stored, host, manifest, receipt, err));
    const char *name = cli_short_digest(app->arena, stored);
    if (!app->for_people)
        fprintf(stderr, "receipt %s\n", DIGEST_ARG(stored));
    else if (receipt->outcome == ALGAL_SUSPENDED)
        cli_say(stdout, STYLE_DIM, "receipt kept: algal resume %s%s\n", name, cli_same_host(app));
    else
        cli_say(stdout, STYLE_DIM, "receipt kept: algal verify %s%s\n", name,
                cli_same_options(app, CLI_OPTIONS(cli_load_options)));
    return ALGAL_OK;
}

algal_status cli_finish_run(cli *app, const algal_host *host, const algal_manifest *manifest,
                            const algal_receipt *receipt, algal_error *err)
{
    bool is_suspended = receipt->outcome == ALGAL_SUSPENDED;
    app->negative = receipt->outcome != ALGAL_COMPLETE;
    cli_warn_of_missing_inputs(manifest, receipt->args);
    if (is_suspended && !app->for_people && cli_notes_for_people(app))
        note_suspension(receipt);

    /* Printing and storing are both tried, so that neither a closed pipe nor a bad store loses the result. */
    SCOPED_ERROR(unprinted);
    algal_status printed = ALGAL_OK;
    if (app->for_people)
        show_run(app, manifest, receipt);
    else
        printed = cli_print(app, receipt->json, &unprinted);

    /* People are shown no receipt, and without one a suspended run could never go on. */
    if (cli_flag(app, "write") || (app->for_people && is_suspended))
        TRY(keep_receipt(app, host, manifest, receipt, err));
    else if (app->for_people)
        cli_say(stdout, STYLE_DIM, "--write keeps the receipt, and --json prints it\n");
    return printed == ALGAL_OK ? ALGAL_OK : error_move(err, &unprinted);
}

algal_status cli_write_bundle(const char **out, const cli *app, const bundle *contents, const char *folder,
                              algal_error *err)
{
    algal_arena *arena = app->arena;
    *out = path_join(arena, folder,
                     str_format(arena, "%s.bundle.json", DIGEST_HEX(algal_manifest_digest(contents->root))).ptr);
    const algal_json *document = bundle_to_json(arena, contents);
    if (!file_exists(*out))
        return file_save(*out, algal_json_text(arena, document), err);
    const algal_json *present;
    TRY(json_read_file(&present, arena, *out, JSON_MAX_BYTES, err));
    return algal_json_equal(present, document)
               ? ALGAL_OK
               : FAIL(err, ALGAL_DIGEST_MISMATCH, "%s exists and holds another bundle", *out);
}
