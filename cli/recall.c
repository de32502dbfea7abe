#include "cli/recall.h"

const cli_option cli_embedder_options[] = {
    {"embedder", "SPEC", .help = "local (the default), gateway or gateway:MODEL"},
    CLI_EMBEDDER_ENDPOINT_OPTIONS,
    {},
};

algal_status cli_recall_entry(flag_entry *out, cli *app, const char *value, algal_error *)
{
    *out = (flag_entry){JSON_OBJECT(app->arena, MEMBER("kind", "recall"), MEMBER("dir", app->dir),
                                    MEMBER("embedder", value), MEMBER("baseUrl", cli_value(app, "embedder-url")),
                                    MEMBER("credentialEnv", cli_value(app, "embedder-credential-env"))),
                        str_format(app->arena, "recall:%s", value ? value : "local"), true};
    return ALGAL_OK;
}

algal_status cli_index(recall_index *out, embedder *model, cli *app, algal_error *err)
{
    flag_entry made;
    json_reader reader = {.err = err};
    TRY(cli_recall_entry(&made, app, cli_value(app, "embedder"), err));
    *out = recall_read(&(entry_source){app->arena, app->home, read_root(&reader, made.entry)});
    algal_call call = host_probe_call(app->arena, app->cancel);
    call.timeout_ms = ENTRY_DEFAULT_TIMEOUT_MS;
    *model = recall_embedder(out, &call);
    return reader.status;
}
