/*
 * A server may repeat the variables or headers that it was given, as in "bad token abc123". What it says goes to a
 * model and into a receipt, so they are blanked out first.
 */
#pragma once

#include "acp/mcp/client.h"

/* For the text of a failure: hides every value. */
algal_str mcp_hide_settings(algal_arena *arena, const mcp_config *config, algal_str text);
/* For a result: hides the values that look like credentials. Others, such as a folder, may be part of the answer. */
const algal_json *mcp_hide_credentials(algal_arena *arena, const mcp_config *config, const algal_json *value);
