/* Reading what commands name: folders of organisms, arguments, and receipts by file or digest. */
#include "cli/host.h"
#include "kernel/os/file.h"
#include "kernel/run/run.h"

constexpr size_t MAX_MODULES = 512;

const cli_option cli_args_options[] = {
    {.name = "args", .value = "FILE", .help = "the arguments, as {\"CELL\":{\"PORT\":VALUE}}; - reads stdin"},
    {},
};

void cli_add_module(cli *app, algal_host *host, const algal_manifest *module)
{
    manifest_list modules = {};
    for (size_t i = 0; i < host->module_count; i++)
        PUSH(app->arena, &modules, host->modules[i]);
    PUSH(app->arena, &modules, module);
    host->modules = modules.items;
    host->module_count = modules.count;
}

algal_status cli_load_folder(str_list *names, manifest_list *manifests, cli *app, algal_host *host, const char *folder,
                             algal_error *err)
{
    if (!file_is_folder(folder))
        return FAIL(err, ALGAL_IO_FAILED, "%s is not a folder", folder);
    str_list files;
    TRY(folder_list(&files, app->arena, folder, err));
    EACH (file, files) {
        algal_str name = *file;
        if (!str_strip_suffix(&name, STR(".algal.json")) && !str_strip_suffix(&name, STR(".algal")))
            continue;
        if (names->count == MAX_MODULES)
            return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "%s holds more than %zu organisms", folder, MAX_MODULES);
        const algal_manifest *manifest;
        TRY(cli_load_manifest(&manifest, app, host, path_join(app->arena, folder, file->ptr), err));
        cli_add_module(app, host, manifest);
        PUSH(app->arena, names, name);
        PUSH(app->arena, manifests, manifest);
    }
    return ALGAL_OK;
}

algal_status cli_load_program(const program **out, cli *app, algal_host *host, const char *path, algal_error *err)
{
    const algal_manifest *manifest;
    TRY(cli_load_manifest(&manifest, app, host, path, err));
    TRY_AT(program_compile(out, app->arena, host, manifest, 0, err), err, "%s", file_label(path));
    return ALGAL_OK;
}

algal_status cli_load_value(const algal_json **out, cli *app, const char *path, algal_error *err)
{
    TRY(json_read_file(out, app->arena, path, CLI_MAX_CONFIG_BYTES, err));
    if ((*out)->size > VALUE_MAX_BYTES)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "%s: the value has %zu bytes, and the limit is %zu", file_label(path),
                    (*out)->size, VALUE_MAX_BYTES);
    return ALGAL_OK;
}

algal_status cli_load_bundle(bundle *out, cli *app, const char *path, algal_error *err)
{
    const algal_json *document;
    TRY(json_read_config(&document, app->arena, path, JSON_MAX_BYTES + 1, err));
    TRY_AT(bundle_read(out, app->arena, document, err), err, "%s", file_label(path));
    return ALGAL_OK;
}

algal_status cli_load_args(const algal_json **out, cli *app, algal_error *err)
{
    const char *path = cli_value(app, "args");
    *out = json_empty_object();
    return path ? json_read_file(out, app->arena, path, RUN_MAX_ARGS_BYTES, err) : ALGAL_OK;
}

/* The hex digits of what may be the start of a digest; the absent view for anything else. */
static algal_str digest_start(const char *name)
{
    algal_str hex = str_of(name);
    str_strip_prefix(&hex, STR("sha256:"));
    return hex.len >= 4 && hex.len <= 64 && strspn(hex.ptr, "0123456789abcdef") == hex.len ? hex : (algal_str){};
}

static algal_status fail_ambiguous(algal_error *err, size_t matches, algal_str hex)
{
    return FAIL(err, ALGAL_PARSE_FAILED, "%zu digests start with %.*s; give more digits", matches, STR_ARG(hex));
}

algal_status cli_find_digest(algal_digest *out, cli *app, store_space space, const char *name, algal_error *err)
{
    algal_str hex = digest_start(name);
    if (!hex.ptr)
        return FAIL_HINT(err, ALGAL_PARSE_FAILED, "give sha256:HEX, or at least its first 4 hex digits",
                         "\"%s\" is not a digest", name);
    if (digest_parse_hex(out, hex))
        return ALGAL_OK;

    algal_store *store;
    digest_list stored;
    TRY(cli_store(&store, app, err));
    TRY(store_list(&stored, app->arena, store, space, err));
    size_t matches = 0;
    EACH (digest, stored) {
        if (str_starts_with(str_of(DIGEST_HEX(*digest)), hex)) {
            *out = *digest;
            matches++;
        }
    }
    if (matches > 1)
        return fail_ambiguous(err, matches, hex);
    return matches ? ALGAL_OK : FAIL(err, ALGAL_STORE_MISS, "no digest in the store starts with %s", name);
}

/* A receipt is filed under the digest of all of it, but people also paste the `digest` member that it shows. */
static algal_status find_by_own_digest(algal_digest *out, cli *app, algal_store *store, algal_str hex, algal_error *err)
{
    digest_list stored;
    TRY(store_list(&stored, app->arena, store, STORE_RUNS, err));
    size_t matches = 0;
    EACH (digest, stored) {
        SCOPED_ARENA(scratch);
        SCOPED_ERROR(unreadable);
        const algal_json *receipt;
        if (store_get(&receipt, &scratch, store, STORE_RUNS, *digest, &unreadable) == ALGAL_OK &&
            str_starts_with(str_drop(json_str(JSON_GET(receipt, "digest")), DIGEST_PREFIX_LEN), hex)) {
            *out = *digest;
            matches++;
        }
    }
    if (matches > 1)
        return fail_ambiguous(err, matches, hex);
    return matches ? ALGAL_OK
                   : FAIL_HINT(err, ALGAL_STORE_MISS, "`algal runs` lists the stored ones, and --dir chooses the store",
                               "the store has no receipt %.*s", STR_ARG(hex));
}

algal_status cli_load_document(const algal_json **out, cli *app, const char *name, algal_error *err)
{
    if (!digest_start(name).ptr || file_exists(name))
        return json_read_file(out, app->arena, name, JSON_MAX_BYTES + 1, err);
    algal_store *store;
    TRY(cli_store(&store, app, err));
    algal_digest digest;
    algal_status status = cli_find_digest(&digest, app, STORE_RUNS, name, err);
    if (status != ALGAL_STORE_MISS) {
        TRY(status);
        TRY(store_get(out, app->arena, store, STORE_RUNS, digest, err));
        if (*out)
            return ALGAL_OK;
    }
    TRY(find_by_own_digest(&digest, app, store, digest_start(name), err));
    return store_get(out, app->arena, store, STORE_RUNS, digest, err);
}

algal_status cli_load_receipt(algal_receipt *out, cli *app, const char *name, algal_error *err)
{
    const algal_json *document;
    TRY(cli_load_document(&document, app, name, err));
    TRY_AT(algal_receipt_read(out, document, err), err, "%s", file_label(name));
    return ALGAL_OK;
}

algal_status cli_load_manifest_of(const algal_manifest **out, cli *app, algal_host *host, const algal_receipt *receipt,
                                  const char *path, algal_error *err)
{
    if (path)
        return cli_load_manifest(out, app, host, path, err);
    TRY(host_find_manifest(out, app->arena, host, receipt->manifest_digest, err));
    if (!*out)
        return FAIL_HINT(err, ALGAL_STORE_MISS, "give the manifest's file too, as in `algal verify RECEIPT MANIFEST`",
                         "the store has no manifest %s (%.*s)", DIGEST_ARG(receipt->manifest_digest),
                         STR_ARG(receipt->manifest_key));
    return ALGAL_OK;
}
