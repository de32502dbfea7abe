/* Reading an organism from a file. */
#include "cli/host.h"
#include "kernel/os/file.h"

algal_status cli_load_manifest(const algal_manifest **out, cli *app, algal_host *, const char *path, algal_error *err)
{
    const algal_json *document;
    TRY(json_read_config(&document, app->arena, path, MANIFEST_MAX_BYTES, err));
    TRY_AT(algal_manifest_parse(out, app->arena, document, err), err, "%s", file_label(path));
    return ALGAL_OK;
}
