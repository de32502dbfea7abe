#include "adapters/recall/sources.h"
#include "cli/output.h"
#include "cli/recall.h"
#include "kernel/memory/words.h"
#include "kernel/os/file.h"
#include "kernel/store/store.h"
#include "repair/git/repo.h"

constexpr int64_t WAIT_MS = 600'000;

static void show(index_totals totals, str_list skipped)
{
    if (skipped.count)
        cli_say(stdout, STYLE_WARN, "skipped %zu that are not UTF-8 text of at most 1 MiB, such as %s\n", skipped.count,
                skipped.items[0].ptr);
    cli_say(stdout, STYLE_PLAIN, "%zu passages from %zu sources", totals.chunks, totals.sources);
    cli_say(stdout, STYLE_DIM, "  %zu embedded, %zu reused\n", totals.embedded, totals.chunks - totals.embedded);
}

static algal_status add_folder(document_walk *walk, cli *app, const char *folder, algal_error *err)
{
    SCOPED_ERROR(unreadable);
    repo *source = nullptr;
    if (file_is_folder(folder) && repo_find(&source, app->arena, folder, &unreadable) != ALGAL_OK)
        cli_say(stderr, STYLE_WARN, "only .gitignore files are followed: %.*s\n", STR_ARG(unreadable.message));
    if (source)
        walk->ignore_files = repo_ignore_files(app->arena, source);
    return index_documents(walk, folder, err);
}

static algal_status build_index(cli *app, algal_error *err)
{
    recall_index index;
    embedder model;
    algal_store *store;
    store_lease *lease;
    TRY(cli_index(&index, &model, app, err));
    TRY(cli_store(&store, app, err));
    TRY(store_try_lease(&lease, app->arena, store, INDEX_LEASE, WAIT_MS, err));
    if (!lease)
        return FAIL(err, ALGAL_IO_FAILED, "another process is still updating the index");

    document_walk walk = {app->arena, index_update_begin(app->arena, index.folder, model), .store_folder = app->dir};
    index_totals totals;
    if (cli_values(app, "docs").count > 1)
        return FAIL(err, ALGAL_PARSE_FAILED, "--docs takes one folder: name the one that holds them all");
    if (cli_value(app, "docs"))
        TRY(add_folder(&walk, app, cli_value(app, "docs"), err));
    TRY(index_store(walk.update, store, err));
    TRY(index_commit(&totals, walk.update, err));
    if (app->for_people) {
        show(totals, walk.skipped);
        return ALGAL_OK;
    }
    return cli_print(app,
                     JSON_OBJECT(app->arena, MEMBER("ok", (bool)true), MEMBER("model", model.model),
                                 MEMBER("dimension", model.embed ? 0 : LOCAL_DIMENSION),
                                 MEMBER("sources", totals.sources), MEMBER("chunks", totals.chunks),
                                 MEMBER("embedded", totals.embedded),
                                 MEMBER("reused", totals.chunks - totals.embedded)),
                     err);
}

static const cli_option options[] = {
    {.name = "docs", .value = "DIR", .help = "also index the text and source files under this folder"},
    {},
};

const cli_command cli_command_index = {
    .name = "index",
    .summary = "Index the store and a folder, for `search` and recall cells",
    .details = "Only what changed is embedded again. What Git ignores, hidden files and private keys are left out.\n"
               "The index holds what this command names: without --docs, an earlier folder is dropped.",
    .example = "algal index --docs .",
    .options = CLI_OPTIONS(options, cli_embedder_options),
    .run = build_index,
    .topic = CLI_LEARNING,
};
