#include "cli/listing.h"
#include "kernel/manifest/manifest.h"

static algal_status describe_manifest(const algal_json **out, algal_arena *arena, const algal_json *object,
                                      algal_error *err)
{
    const algal_manifest *manifest;
    TRY(algal_manifest_parse(&manifest, arena, object, err));
    *out = JSON_OBJECT(arena, MEMBER("key", manifest->key), MEMBER("name", manifest->name),
                       MEMBER("cells", manifest->cells.count));
    return ALGAL_OK;
}

static algal_status list_manifests(cli *app, algal_error *err)
{
    cli_listing listing = {"manifests", (const char *const[]){"digest", "key", "cells", "name", nullptr}, "key"};
    return cli_list_objects(app, STORE_MANIFESTS, &listing, describe_manifest, err);
}

const cli_command cli_command_manifests = {
    .name = "manifests",
    .summary = "List the stored manifests",
    .example = "algal manifests",
    .run = list_manifests,
    .topic = CLI_STORE,
};
