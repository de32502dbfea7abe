#include "acp/mcp/server.h"
#include "cli/editor.h"
#include "cli/host.h"
#include "cli/output.h"
#include "kernel/os/file.h"

#include <unistd.h>

static algal_status find_folders(str_list *out, cli *app, algal_error *err)
{
    *out = cli_values(app, "organisms");
    EACH (folder, *out) {
        if (!file_is_folder(folder->ptr))
            return FAIL(err, ALGAL_IO_FAILED, "--organisms: %s is not a folder", folder->ptr);
    }
    if (out->count == 0) {
        PUSH(app->arena, out, STR("organisms"));
        PUSH(app->arena, out, str_of(path_join(app->arena, app->home, "organisms")));
    }
    return ALGAL_OK;
}

/* MCP clients keep a server's stderr as its log, which is where a person looks for a missing tool. */
static void log_problems(const mcp_menu *menu)
{
    SCOPED_ARENA(arena);
    catalog organisms = catalog_load(&arena, menu->folders, menu->loader, menu->host);
    EACH (entry, organisms.entries) {
        if (!entry->manifest)
            cli_say(stderr, STYLE_WARN, "%.*s\n", STR_ARG(entry->problem));
    }
    if (organisms.entries.count == 0)
        cli_say(stderr, STYLE_WARN, "there are no organisms to serve yet; name their folder with --organisms\n");
}

static algal_status serve(cli *app, algal_error *err)
{
    algal_host host;
    mcp_menu menu = {.host = &host, .loader = cli_organism_loader(app)};
    TRY(find_folders(&menu.folders, app, err));
    TRY(cli_host_for_running(&host, app, err));
    log_problems(&menu);
    return mcp_serve(&menu, STDIN_FILENO, STDOUT_FILENO, app->cancel, err);
}

static const cli_option options[] = {
    {.name = "organisms",
     .value = "DIR",
     .help = "a folder of organisms to serve (default: ./organisms and $ALGAL_HOME/organisms)"},
    {},
};

const cli_command cli_command_mcp = {
    .name = "mcp",
    .summary = "Serve organisms to coding agents, as MCP tools that return a receipt",
    .details = "It speaks MCP on standard input and output. Each NAME.algal or NAME.algal.json is the tool NAME.",
    .example = "algal mcp --organisms examples",
    .options = CLI_OPTIONS(options, cli_load_options, cli_executor_options),
    .run = serve,
    .topic = CLI_AGENTS,
};
