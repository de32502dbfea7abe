/* A run as seen from a terminal: progress and streamed text on stderr, and questions for the person there. */
#pragma once

#include "cli/cli.h"

algal_observer cli_observer(cli *app);
