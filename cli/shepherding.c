#include "cli/shepherding.h"

#include "cli/output.h"
#include "kernel/os/system.h"
#include "repair/shepherd/handoff.h"

#include <errno.h>
#include <stdlib.h>

const cli_option cli_handoff_options[] = {
    {"from-shepherd", "NAME", .help = "repair the commit that this shepherd saw fail, with its logs in the task"},
    {"trust-fork", .help = "run the code of a pull request from a fork without asking"},
    {},
};

static algal_status consent_to_fork(cli *app, const handoff *from, algal_error *err)
{
    if (cli_flag(app, "trust-fork"))
        return ALGAL_OK;
    algal_str answer = {};
    if (cli_can_ask())
        answer = cli_ask(app, STR_JOIN(app->arena, handoff_warning(app->arena, from), STR(" [y/N] ")).ptr);
    if (str_is(answer, "y") || str_is(answer, "Y") || str_is(answer, "yes"))
        return ALGAL_OK;
    return FAIL_HINT(err, ALGAL_CAPABILITY_DENIED, "read its changes, and pass --trust-fork if you trust them",
                     "the pull request comes from a fork, and its checks would run a stranger's code here");
}

algal_status cli_hand_off(repair_request *request, cli *app, const repair_site *site, algal_error *err)
{
    handoff from;
    algal_str name = str_of(cli_value(app, "from-shepherd"));
    if (!name.ptr)
        return ALGAL_OK;
    if (!request->checks.count)
        return FAIL_HINT(err, ALGAL_PARSE_FAILED, "give the command that must pass, as in --check 'make test'",
                         "a repair needs a check");
    TRY(handoff_find(&from, app->arena, site->host->store, name, err));
    if (from.from_fork)
        TRY(consent_to_fork(app, &from, err));
    return handoff_prepare(request, app->arena, site, &from, err);
}

static void tell(algal_str name, const shepherd_report *report, const algal_error *why)
{
    SCOPED_ARENA(scratch);
    algal_str text = why ? STR_JOIN(&scratch, STR("passed over: "), algal_error_describe(&scratch, why))
                         : json_str(JSON_GET(report->result, "action"));
    cli_say(stderr, why ? STYLE_WARN : cli_status_style(text), "shepherd %.*s: %.*s\n", STR_ARG(name), STR_ARG(text));
}

algal_status cli_poll_shepherds(const algal_host *host, algal_error *err)
{
    SCOPED_ARENA(scratch);
    return shepherd_work(shepherd_site_new(&scratch, host->store, host->cancel), (shepherd_crew){CREW_ONE_PASS, tell},
                         err);
}

typedef struct poller {
    shepherd_site *site;
    shepherd_crew crew;
} poller;

static void *poll_all(void *argument)
{
    poller *self = argument;
    SCOPED_ERROR(failure);
    if (shepherd_work(self->site, self->crew, &failure) != ALGAL_OK)
        tell(STR("polling"), nullptr, &failure);
    return nullptr;
}

algal_status cli_work_and_poll(const algal_host *host, const process_worker *worker, algal_error *err)
{
    SCOPED_ARENA(scratch);
    algal_cancel *stop = nullptr;
    bool ends_by_itself = worker->until_idle && !worker->max_ticks;
    if (!ends_by_itself)
        TRY(algal_cancel_new(&stop, &scratch, err));
    poller polls = {shepherd_site_new(&scratch, host->store, stop ? stop : host->cancel),
                    {worker->until_idle ? CREW_UNTIL_IDLE : CREW_FOR_EVER, tell}};
    pthread_t thread;
    errno = pthread_create(&thread, nullptr, poll_all, &polls);
    if (errno)
        return FAIL_ERRNO(err, "cannot start a thread");
    algal_status status = process_work(host, worker, err);
    if (stop)
        algal_cancel_request(stop);
    pthread_join(thread, nullptr);
    return status;
}
