#include "cli/editor.h"
#include "cli/host.h"
#include "cli/output.h"
#include "kernel/os/file.h"

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

/* An editor signs a person in by running its agent's own command again, with `setup` added. */
static algal_status run_setup(const cli *app, algal_error *err)
{
    if (strcmp(cli_operand(app, 0), "setup") != 0)
        return FAIL(err, ALGAL_PARSE_FAILED, "algal acp takes no operand but `setup`");
    const char *program;
    TRY(os_own_program(&program, app->arena, err));
    execl(program, "algal", "setup", nullptr);
    return FAIL_ERRNO(err, "cannot start `algal setup`");
}

static algal_status serve(cli *app, algal_error *err)
{
    if (cli_operand(app, 0))
        return run_setup(app, err);
    if (isatty(STDIN_FILENO))
        cli_say(stderr, STYLE_DIM, "This command is for an editor to start. `algal chat` is for a terminal.\n");

    /* The protocol gets descriptors of its own, so that no library or child can read from it or print into it. */
    SCOPED_FD input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    SCOPED_FD output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    SCOPED_FD nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (input < 0 || output < 0 || nothing < 0 || dup2(nothing, STDIN_FILENO) < 0 ||
        dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return FAIL_ERRNO(err, "cannot take over standard input and output");

    /* Each turn has new threads, and with a heap for each the memory of a long session creeps up. */
    mallopt(M_ARENA_MAX, 1);
    /* Left to itself, malloc raises this after one huge turn, and then never gives such memory back. */
    mallopt(M_MMAP_THRESHOLD, 128 * 1024);

    agent_table setup;
    TRY(cli_agent_table(&setup, app, err));
    return agent_serve(&setup, input, output, app->cancel, err);
}

const cli_command cli_command_acp = {
    .name = "acp",
    .operands = "[setup]",
    .summary = "Be an editor's agent, over the Agent Client Protocol",
    .details = "An editor starts this command and talks to it on standard input and output. Each organism in "
               "--organisms, the project's `organisms` folder or $ALGAL_HOME/organisms is a slash command, and any "
               "other prompt goes to the model or coding agent. Every turn is a durable run with a receipt.",
    .example = "algal acp\nalgal acp --organisms examples --responses examples/triage.responses.json",
    .options = CLI_OPTIONS(cli_agent_options, cli_executor_options, cli_load_options),
    .run = serve,
    .topic = CLI_AGENTS,
    .home_store = true,
};
