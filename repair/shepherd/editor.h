/* `/shepherd`: the turn ends at once, and the verdict is posted to the session when it comes. */
#pragma once

#include "acp/agent/extension.h"

agent_extension shepherd_extension(void);
