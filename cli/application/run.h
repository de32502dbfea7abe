/* The bodies of the subcommands of `application`. */
#pragma once

#include "cli/cli.h"

typedef algal_status application_run(cli *app, algal_error *err);

application_run application_create, application_observe, application_propose, application_migrate, application_start,
    application_investigate, application_status;
application_run application_dispatch, application_reconcile, application_put, application_query;
/* For the subcommands that hand their one operand, a name or a file, to the operation of the same name. */
application_run application_operation;
