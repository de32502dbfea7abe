#include "cli/failure.h"
#include "cli/options.h"
#include "cli/output.h"
#include "cli/store.h"
#include "kernel/os/file.h"

#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { EXIT_NEGATIVE = 1, EXIT_ERROR = 2 };

static const char *find_home(algal_arena *arena)
{
    const char *home = getenv("ALGAL_HOME");
    if (home && *home)
        return home;
    home = getenv("HOME");
    const struct passwd *user = home && *home ? nullptr : getpwuid(getuid());
    if (user)
        home = user->pw_dir;
    /* Never the current folder: a workspace must not be able to admit anything. */
    return path_join(arena, home && *home ? home : "/", ".algal");
}

static algal_status dispatch(cli *app, str_list arguments, algal_error *err)
{
    if (arguments.count && str_is(arguments.items[0], "--version")) {
        puts("algal " ALGAL_VERSION);
        return ALGAL_OK;
    }
    if (arguments.count && str_is(arguments.items[0], "help"))
        arguments.items[0] = STR("--help");

    cli_path path = {};
    TRY(cli_parse(&path, app, arguments, err));
    app->for_people = isatty(STDOUT_FILENO) && !cli_flag(app, "json");
    if (cli_flag(app, "help") || !app->command) {
        cli_print_help(app, path);
        return ALGAL_OK;
    }
    if (!app->command->run) {
        const char *name = cli_path_name(app->arena, path);
        return FAIL(err, ALGAL_PARSE_FAILED, "%s needs a command; `%s --help` lists them", name, name);
    }
    TRY(cli_check_operands(app, path, err));

    app->home = find_home(app->arena);
    app->dir = CLI_DEFAULT_STORE;
    EACH (command, path)
        if ((*command)->home_store)
            app->dir = app->home;
    if (cli_value(app, "dir"))
        app->dir = cli_store_label(app->arena, cli_value(app, "dir"));
    if (!*app->dir)
        return FAIL(err, ALGAL_PARSE_FAILED, "--dir is empty");
    return app->command->run(app, err);
}

int main(int argc, char **argv)
{
    /* A closed pipe is an error like any other, and must not end a run in the middle of an effect. */
    (void)signal(SIGPIPE, SIG_IGN);
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    cli app = {.arena = &arena};
    str_list arguments = {};
    for (int i = 1; i < argc; i++)
        PUSH(&arena, &arguments, str_of(argv[i]));

    algal_status status = dispatch(&app, arguments, &err);
    if (fflush(stdout) != 0 && status == ALGAL_OK)
        status = FAIL_ERRNO(&err, "cannot write the output");
    if (status == ALGAL_OK)
        return app.negative ? EXIT_NEGATIVE : EXIT_SUCCESS;
    cli_hide_passwords(&err, arguments);
    cli_report_error(&app, &err);
    return EXIT_ERROR;
}
