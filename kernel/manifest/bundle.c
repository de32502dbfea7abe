#include "kernel/manifest/bundle.h"

#include "kernel/base/table.h"
#include "kernel/manifest/compiler.h"
#include "kernel/store/store.h"

typedef struct packer {
    algal_arena *arena;
    const algal_host *host;
    bundle *contents;
    table seen_manifests;
    table seen_values;
} packer;

/* Marks the digest as seen. Gives whether it is new, and refuses one too many. */
static algal_status visit(bool *out, packer *state, table *seen, algal_digest digest, algal_error *err)
{
    void **mark = table_slot(seen, state->arena, digest_str(state->arena, digest));
    *out = !*mark;
    *mark = state;
    if (seen->count > BUNDLE_MAX_ENTRIES)
        return FAIL_HINT(err, ALGAL_BUDGET_EXHAUSTED, "the limit is 512", "bundle entry count");
    return ALGAL_OK;
}

static algal_status pack_constants(packer *state, const cell *constant, algal_error *err)
{
    EACH (port, constant->outputs) {
        if (port->type != ALGAL_PORT_REF)
            continue;
        json_reader reader = {.err = err};
        algal_digest digest = read_digest(read_root(&reader, algal_json_get(constant->value, port->name)));
        TRY(reader.status);
        bool is_new;
        TRY(visit(&is_new, state, &state->seen_values, digest, err));
        if (!is_new)
            continue;
        const algal_json *value;
        TRY(store_get(&value, state->arena, state->host->store, STORE_VALUES, digest, err));
        if (!value)
            return FAIL_HINT(err, ALGAL_STORE_MISS, "add the value with `algal store put`", "bundle reference missing");
        PUSH(state->arena, &state->contents->values, value);
    }
    return ALGAL_OK;
}

static algal_status pack_manifest(packer *state, const algal_manifest *manifest, algal_error *err)
{
    bool is_new;
    TRY(visit(&is_new, state, &state->seen_manifests, algal_manifest_digest(manifest), err));
    if (!is_new)
        return ALGAL_OK;
    EACH (each, manifest->cells) {
        if (each->kind == CELL_CONST)
            TRY_AT(pack_constants(state, each, err), err, "cell %.*s", STR_ARG(each->id));
        if (each->child) {
            const algal_manifest *child;
            TRY_AT(resolve_child(&child, &(algal_str){}, state->arena, state->host, each->child, err), err, "cell %.*s",
                   STR_ARG(each->id));
            TRY(pack_manifest(state, child, err));
        }
    }
    PUSH(state->arena, &state->contents->manifests, manifest);
    return ALGAL_OK;
}

algal_status bundle_pack(bundle *out, algal_arena *arena, const algal_host *host, const algal_manifest *root,
                         algal_error *err)
{
    *out = (bundle){.root = root};
    packer state = {.arena = arena, .host = host, .contents = out};
    return pack_manifest(&state, root, err);
}

static algal_member by_digest(algal_arena *arena, const algal_json *value)
{
    return (algal_member){digest_str(arena, algal_json_digest(value)), value};
}

const algal_json *bundle_to_json(algal_arena *arena, const bundle *contents)
{
    json_members manifests = {};
    json_members values = {};
    EACH (manifest, contents->manifests)
        PUSH(arena, &manifests, by_digest(arena, (*manifest)->json));
    EACH (value, contents->values)
        PUSH(arena, &values, by_digest(arena, *value));
    return JSON_OBJECT(
        arena, MEMBER("contract", "algal.bundle.v1"), MEMBER("root", algal_manifest_digest(contents->root)),
        MEMBER("manifests", json_object_of(arena, manifests)), MEMBER("values", json_object_of(arena, values)));
}

static void check_entry(json_cursor entry, algal_digest claimed, const algal_json *content)
{
    if (!digest_equal(claimed, algal_json_digest(content)))
        read_fail(entry, ALGAL_DIGEST_MISMATCH, "bundle content does not match digest");
}

static void read_manifests(bundle *out, algal_arena *arena, json_cursor at, algal_digest root)
{
    read_map(at, BUNDLE_MAX_ENTRIES, "bundle entry count");
    READ_EACH (entry, at) {
        algal_digest claimed = read_key_digest(entry);
        SCOPED_ERROR(cause);
        const algal_manifest *manifest;
        if (algal_manifest_parse(&manifest, arena, entry.value, &cause) != ALGAL_OK) {
            read_fail_with(entry, &cause);
            return;
        }
        check_entry(entry, claimed, manifest->json);
        PUSH(arena, &out->manifests, manifest);
        if (digest_equal(claimed, root))
            out->root = manifest;
    }
}

algal_status bundle_read(bundle *out, algal_arena *arena, const algal_json *document, algal_error *err)
{
    *out = (bundle){};
    json_reader reader = {.err = err};
    json_cursor at = read_root(&reader, document);
    READ_KEYS(at, "contract", "root", "manifests", "values");
    READ_CHECK(at, json_is_str(JSON_GET(document, "contract"), STR("algal.bundle.v1")), "bundle contract");
    read_hint_contract(at, "algal.bundle.v1");
    READ_CHECK(at, json_is(JSON_GET(document, "root"), ALGAL_JSON_STRING), "bundle root");
    algal_digest root = read_digest(AT(at, "root"));
    read_manifests(out, arena, AT(at, "manifests"), root);

    json_cursor values = AT(at, "values");
    if (values.value)
        read_map(values, BUNDLE_MAX_ENTRIES, "bundle entry count");
    READ_EACH (entry, values) {
        check_entry(entry, read_key_digest(entry), entry.value);
        PUSH(arena, &out->values, entry.value);
    }
    READ_CHECK(at, out->root, "bundle root missing");
    return reader.status;
}

/* The root goes last, so that whoever finds it finds the rest too. */
algal_status bundle_install(algal_store *store, const bundle *contents, algal_error *err)
{
    EACH (value, contents->values)
        TRY(store_put(store, STORE_VALUES, *value, err));
    EACH (manifest, contents->manifests)
        if (*manifest != contents->root)
            TRY(store_put(store, STORE_MANIFESTS, (*manifest)->json, err));
    return store_put(store, STORE_MANIFESTS, contents->root->json, err);
}
