#include "kernel/memory/context.h"

#include "cli/host.h"
#include "cli/output.h"
#include "kernel/os/file.h"

/* A source of 1 MiB may be written with indentation. */
constexpr size_t MAX_FILE_BYTES = 8'388'608;

static algal_status read_source(const algal_json **out, context_items *items, cli *app, algal_error *err)
{
    TRY(json_read_config(out, app->arena, cli_operand(app, 0), MAX_FILE_BYTES, err));
    TRY_AT(context_read(items, app->arena, *out, err), err, "%s", file_label(cli_operand(app, 0)));
    return ALGAL_OK;
}

static algal_status compact(cli *app, algal_error *err)
{
    const algal_json *source;
    const algal_json *view;
    context_items items;
    uint64_t max_bytes = 0;
    uint64_t keep_recent = 4;
    TRY(cli_required(&(const char *){}, app, "max-bytes", err));
    TRY(cli_number(&max_bytes, app, "max-bytes", 128, VALUE_MAX_BYTES, err));
    TRY(cli_number(&keep_recent, app, "keep-recent", 0, 64, err));
    TRY(read_source(&source, &items, app, err));
    TRY(context_compact(&view, app->arena, source,
                        JSON_OBJECT(app->arena, MEMBER("maxBytes", max_bytes), MEMBER("keepRecent", keep_recent)),
                        err));

    algal_store *store;
    store_batch batch = {.arena = app->arena};
    batch_add_object(&batch, STORE_VALUES, source);
    EACH (item, items)
        batch_add_object(&batch, STORE_VALUES, item->json);
    batch_add_object(&batch, STORE_VALUES, view);
    TRY(cli_store(&store, app, err));
    TRY(store_commit(store, &batch, err));
    return cli_print(app, view, err);
}

static algal_status recall(cli *app, algal_error *err)
{
    const algal_json *source;
    context_items items;
    algal_digest wanted;
    if (!algal_digest_parse(&wanted, str_of(cli_operand(app, 1))))
        return FAIL(err, ALGAL_PARSE_FAILED, "\"%s\" is not a digest: give a stub's ref", cli_operand(app, 1));
    TRY(read_source(&source, &items, app, err));
    EACH (item, items)
        if (digest_equal(algal_json_digest(item->json), wanted))
            return cli_print(app, item->json, err);
    return FAIL(err, ALGAL_STORE_MISS, "no item of the source is %s", DIGEST_ARG(wanted));
}

static algal_status verify(cli *app, algal_error *err)
{
    const algal_json *source;
    const algal_json *view;
    const algal_json *again;
    TRY(read_source(&source, &(context_items){}, app, err));
    TRY(json_read_file(&view, app->arena, cli_operand(app, 1), MAX_FILE_BYTES, err));
    if (!JSON_GET(view, "policy"))
        return FAIL(err, ALGAL_PARSE_FAILED, "%s is not a view: it has no policy", file_label(cli_operand(app, 1)));
    TRY(context_compact(&again, app->arena, source, JSON_GET(view, "policy"), err));
    app->negative = !algal_json_equal(again, view);
    return cli_print(app, JSON_OBJECT(app->arena, MEMBER("ok", (bool)!app->negative)), err);
}

static const cli_option compact_options[] = {
    {.name = "max-bytes", .value = "N", .help = "the size that the items must fit in"},
    {.name = "keep-recent", .value = "N", .help = "how many of the last items stay whole (default: 4)"},
    {},
};

static const cli_command subcommands[] = {
    {.name = "compact",
     .operands = "SOURCE",
     .summary = "Fit a context to a size by linking its old items, which are stored",
     .example = "algal context compact context.json --max-bytes 4096",
     .options = CLI_OPTIONS(compact_options),
     .run = compact},
    {.name = "recall",
     .operands = "SOURCE REF",
     .summary = "Print the item that a link stands for",
     .example = "algal context recall context.json sha256:...",
     .run = recall},
    {.name = "verify",
     .operands = "SOURCE VIEW",
     .summary = "Check that a view is what its policy makes of the source",
     .example = "algal context verify context.json view.json",
     .run = verify},
    {},
};

const cli_command cli_command_context = {
    .name = "context",
    .summary = "Shorten a conversation without losing any of it",
    .subcommands = subcommands,
    .topic = CLI_LEARNING,
};
