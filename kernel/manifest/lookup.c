/* Finding on a host what a manifest names: children, tools and functions. */
#include "kernel/manifest/bundle.h"
#include "kernel/manifest/compiler.h"
#include "kernel/run/functions.h"
#include "kernel/store/store.h"

const algal_tool *host_find_tool(const algal_host *host, algal_str name)
{
    for (size_t i = 0; i < host->tool_count; i++)
        if (str_equal(host->tools[i].name, name))
            return &host->tools[i];
    return nullptr;
}

const algal_function *host_find_function(const algal_host *host, algal_str name)
{
    const algal_function *found = builtin_function(name);
    for (size_t i = 0; !found && i < host->function_count; i++)
        if (str_equal(host->functions[i].name, name))
            found = &host->functions[i];
    return found;
}

algal_status host_find_manifest(const algal_manifest **out, algal_arena *arena, const algal_host *host,
                                algal_digest digest, algal_error *err)
{
    for (size_t i = 0; i < host->module_count; i++) {
        *out = host->modules[i];
        if (digest_equal(algal_manifest_digest(*out), digest))
            return ALGAL_OK;
    }
    *out = nullptr;
    const algal_json *document;
    TRY(store_get(&document, arena, host->store, STORE_MANIFESTS, digest, err));
    if (!document)
        return ALGAL_OK;
    TRY_AT(algal_manifest_parse(out, arena, document, err), err, "stored manifest %s", DIGEST_ARG(digest));
    if (!digest_equal(algal_manifest_digest(*out), digest))
        return FAIL(err, ALGAL_DIGEST_MISMATCH, "store content does not match its digest");
    return ALGAL_OK;
}

static algal_status fetch_child(const algal_manifest **out, algal_arena *arena, const algal_host *host,
                                const child_cell *child, algal_error *err)
{
    const algal_transport *transport = nullptr;
    for (size_t i = 0; !transport && i < host->transport_count; i++)
        if (str_equal(host->transports[i].name, child->via))
            transport = &host->transports[i];
    if (!transport)
        return FAIL(err, ALGAL_STORE_MISS, "transport is not configured");

    const algal_json *document = nullptr;
    TRY(transport->fetch(&document, transport->context, arena, child->manifest, host->cancel, err));
    if (!document)
        return FAIL(err, ALGAL_STORE_MISS, "transport bundle is missing");
    if (!json_is_str(JSON_GET(document, "root"), digest_str(arena, child->manifest)))
        return FAIL(err, ALGAL_DIGEST_MISMATCH, "transport bundle root");
    bundle contents;
    TRY(bundle_read(&contents, arena, document, err));
    *out = contents.root;
    return bundle_install(host->store, &contents, err);
}

algal_status resolve_child(const algal_manifest **out, algal_str *via, algal_arena *arena, const algal_host *host,
                           const child_cell *child, algal_error *err)
{
    TRY(host_find_manifest(out, arena, host, child->manifest, err));
    if (*out)
        return ALGAL_OK;
    if (!child->via.ptr)
        return FAIL_HINT(err, ALGAL_STORE_MISS, "put the child's file among the modules, or unpack its bundle",
                         "manifest %s not in store", DIGEST_ARG(child->manifest));
    TRY_AT(fetch_child(out, arena, host, child, err), err, "via %.*s", STR_ARG(child->via));
    *via = child->via;
    return ALGAL_OK;
}
