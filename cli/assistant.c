#include "cli/assistant.h"

#include "acp/assistant/assistant.h"
#include "adapters/credentials/providers.h"
#include "adapters/mcp/http.h"
#include "cli/executors.h"

static const char *const *key_variables(cli *app)
{
    LIST(const char *) names = {};
    for (const provider *const *known = providers; *known; known++) {
        for (const char *const *name = (*known)->variables; *name; name++)
            PUSH(app->arena, &names, *name);
    }
    /* The agent starts even with a host file that is broken, and reports that itself. */
    SCOPED_ERROR(broken);
    host_entry_list entries = {};
    (void)cli_host_entries(&entries, app, &broken);
    EACH (entry, entries) {
        algal_str name = json_str(JSON_GET(entry->configuration, "credentialEnv"));
        if (name.ptr)
            PUSH(app->arena, &names, str_cstr(app->arena, name));
    }
    PUSH(app->arena, &names, nullptr);
    return names.items;
}

algal_status cli_assistant(agent_extension *out, cli *app, algal_error *err)
{
    return assistant_extension(out, app->arena, (tools_setup){mcp_connect_http, key_variables(app)}, err);
}
