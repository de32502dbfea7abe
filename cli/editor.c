#include "cli/editor.h"

#include "adapters/agents/coding.h"
#include "cli/assistant.h"
#include "cli/executors.h"
#include "cli/host.h"
#include "cli/source.h"
#include "kernel/os/file.h"
#include "repair/editor/extension.h"
#include "repair/shepherd/editor.h"

const cli_option cli_agent_options[] = {
    {.name = "organisms", .value = "DIR", .help = "a further folder of organisms to offer as commands"},
    {},
};

/* Several threads use the invocation, so each works on a copy of it with an arena of its own. */
static cli invocation_in(algal_arena *arena, const cli *app)
{
    cli copy = *app;
    copy.arena = arena;
    return copy;
}

static algal_status load_organism(const algal_manifest **out, void *app, algal_arena *arena, algal_host *host,
                                  const char *path, algal_error *err)
{
    cli own = invocation_in(arena, app);
    return cli_load_manifest(out, &own, host, path, err);
}

organism_loader cli_organism_loader(cli *app)
{
    return (organism_loader){load_organism, app};
}

/* The host, as of the last change to the person's files. */
typedef struct host_source {
    const cli *app;
    algal_arena arena; /* holds every host so far: a turn may still be using an old one */
    algal_digest stamp;
    algal_host host;
} host_source;

static void release_arena(void *arena)
{
    algal_arena_free(arena);
}

static algal_status load_host(algal_host *out, void *context, algal_error *err)
{
    host_source *source = context;
    SCOPED_ARENA(fresh);
    cli own = invocation_in(&fresh, source->app);
    algal_digest stamp = digest_of(STR_JOIN(&fresh, file_version(&fresh, cli_host_path(&own)),
                                            file_version(&fresh, path_join(&fresh, own.home, "tools.json"))));
    if (!digest_equal(stamp, source->stamp)) {
        /* An executor may keep a pointer to its arena, so that has to stay where it is. */
        own.arena = NEW(&source->arena, algal_arena);
        algal_host host;
        cli *kept = arena_copy(own.arena, &own, sizeof own);
        algal_status status = cli_host_for_running(&host, kept, err);
        if (status != ALGAL_OK) {
            algal_arena_free(own.arena);
            return status;
        }
        arena_defer(&source->arena, release_arena, own.arena);
        source->host = host;
        source->stamp = stamp;
    }
    *out = source->host;
    return ALGAL_OK;
}

/* A mistake in the flags ends the program. One in the person's files is for the editor to show, and can be mended
 * while it runs. */
static algal_status check_host_flags(host_source *source, algal_error *err)
{
    EACH (given, source->app->options) {
        algal_host host;
        if (given->option != cli_agent_options && strcmp(given->option->name, "dir") != 0)
            return load_host(&host, source, err);
    }
    return ALGAL_OK;
}

static algal_status add_extensions(agent_table *table, cli *app, algal_error *err)
{
    PUSH(app->arena, &table->extensions, coding_agent_extension());
    agent_extension assistant;
    TRY(cli_assistant(&assistant, app, err));
    PUSH(app->arena, &table->extensions, assistant);
    PUSH(app->arena, &table->extensions, repair_extension(app->home));
    PUSH(app->arena, &table->extensions, shepherd_extension());
    return ALGAL_OK;
}

static algal_str locate_failure(void *context, algal_arena *arena, const char *path, const algal_receipt *receipt)
{
    const host_source *source = context;
    return cli_locate_failure(arena, (source_request){path, .root = cli_value(source->app, "source-root")}, receipt);
}

algal_status cli_agent_table(agent_table *out, cli *app, algal_error *err)
{
    algal_store *store;
    TRY(cli_store(&store, app, err));
    TRY(cli_cancel_on_signal(app, err));
    /* The agent's threads read a copy, so that the command is free to go on changing its own. */
    app = arena_copy(app->arena, app, sizeof *app);

    host_source *source = NEW(app->arena, host_source);
    *out = (agent_table){
        .store = store,
        .home_organisms = str_of(path_join(app->arena, app->home, "organisms")),
        .loader = cli_organism_loader(app),
        .load_host = load_host,
        .locate_failure = locate_failure,
        .context = source,
    };
    TRY(os_own_program(&out->program, app->arena, err));
    PUSH(app->arena, &out->own_folders, str_of(app->home));
    PUSH(app->arena, &out->own_folders, str_of(app->dir));
    source->app = app;
    arena_defer(app->arena, release_arena, &source->arena);

    out->organism_folders = cli_values(app, "organisms");
    EACH (folder, out->organism_folders) {
        if (!file_is_folder(folder->ptr))
            return FAIL(err, ALGAL_IO_FAILED, "--organisms: %s is not a folder", folder->ptr);
    }
    TRY(check_host_flags(source, err));
    return add_extensions(out, app, err);
}
