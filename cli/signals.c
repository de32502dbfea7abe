/* Turning the first Ctrl-C into a cancel, so that a run can stop its children and leave a receipt. */
#include "cli/cli.h"

#include <signal.h>
#include <stdatomic.h>

static algal_cancel *_Atomic token;

static void on_signal(int number)
{
    algal_cancel *cancel = token;
    if (cancel && !algal_cancel_requested(cancel)) {
        algal_cancel_request(cancel);
        return;
    }
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

static void forget_token(void *)
{
    token = nullptr;
}

algal_status cli_cancel_on_signal(cli *app, algal_error *err)
{
    if (app->cancel)
        return ALGAL_OK;
    TRY(algal_cancel_new(&app->cancel, app->arena, err));
    token = app->cancel;
    arena_defer(app->arena, forget_token, nullptr);

    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        /* What the caller has chosen to ignore, as nohup does, stays ignored. */
        struct sigaction action;
        if (sigaction(numbers[i], nullptr, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaction(numbers[i], &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, nullptr);
    }
    return ALGAL_OK;
}
