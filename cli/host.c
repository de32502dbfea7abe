/* Putting a host together. */
#include "cli/host.h"

#include "acp/agent/tools/tools.h"
#include "cli/executors.h"
#include "cli/observer.h"
#include "cli/source.h"
#include "kernel/process/mailbox.h"
#include "repair/shepherd/shepherd.h"

const cli_option cli_load_options[] = {
    {.name = "modules", .value = "DIR", .help = "a folder of organisms that may be children"},
    {.name = "transports", .value = "FILE", .help = "where `via` cells fetch their children"},
    {.name = "tools", .value = "FILE", .help = "the host's tools (default: $ALGAL_HOME/tools.json)"},
    CLI_SOURCE_OPTIONS,
    {},
};

algal_status cli_host_for_replay(algal_host *out, cli *app, algal_error *err)
{
    *out = (algal_host){};
    TRY(cli_store(&out->store, app, err));
    str_list folders = cli_values(app, "modules");
    EACH (folder, folders)
        TRY(cli_load_folder(&(str_list){}, &(manifest_list){}, app, out, folder->ptr, err));
    TRY(cli_add_transports(out, app, err));

    tool_list tools = {};
    PUSH(app->arena, &tools, mailbox_send_tool());
    PUSH(app->arena, &tools, mailbox_receive_tool());
    PUSH(app->arena, &tools, shepherd_judge_tool());
    TRY(cli_add_tools(&tools, app, err));
    const algal_tool *session_tools;
    size_t count;
    TRY(tools_define(&session_tools, &count, app->arena, nullptr, err));
    for (size_t i = 0; i < count; i++)
        PUSH(app->arena, &tools, session_tools[i]);
    out->tools = tools.items;
    out->tool_count = tools.count;
    return ALGAL_OK;
}

algal_status cli_host_for_running(algal_host *out, cli *app, algal_error *err)
{
    executor_list executors = {};
    TRY(cli_add_executors(&executors, app, err));
    return cli_host_with(out, app, executors, err);
}

algal_status cli_host_with(algal_host *out, cli *app, executor_list executors, algal_error *err)
{
    TRY(cli_host_for_replay(out, app, err));
    PUSH(app->arena, &executors, algal_executor_person());
    out->executors = executors.items;
    out->executor_count = executors.count;

    uint64_t jobs = 1;
    uint64_t seconds = 0;
    TRY(cli_number(&jobs, app, "jobs", 1, 64, err));
    TRY(cli_number(&seconds, app, "timeout", 1, 2'592'000, err));
    out->jobs = (unsigned)jobs;
    out->timeout_ms = (int64_t)seconds * 1000;
    out->cache_effects = cli_flag(app, "cache-effects");

    TRY(cli_cancel_on_signal(app, err));
    out->cancel = app->cancel;
    out->observer = cli_observer(app);
    return ALGAL_OK;
}

const char *cli_same_host(const cli *app)
{
    return cli_same_options(app, CLI_OPTIONS(cli_load_options, cli_executor_options));
}
