/* What runs keep: objects and blobs under their digests, slots and cached answers. */
#include "kernel/store/backend.h"

static const algal_str space_shelves[] = {
    [STORE_MANIFESTS] = STR_INIT("manifests"),
    [STORE_VALUES] = STR_INIT("values"),
    [STORE_RUNS] = STR_INIT("runs"),
};

algal_str store_name_of(algal_arena *arena, algal_digest digest)
{
    return str_drop(digest_str(arena, digest), DIGEST_PREFIX_LEN);
}

store_key store_object_key(algal_arena *arena, store_space space, algal_digest digest)
{
    return (store_key){STORE_RECORD, space_shelves[space], store_name_of(arena, digest)};
}

static store_key blob_key(algal_arena *arena, algal_digest digest)
{
    return (store_key){STORE_BLOB, STR("ext/blobs"), store_name_of(arena, digest)};
}

static algal_status fail_damaged(const algal_store *store, store_key key, algal_error *err)
{
    algal_error_set(err, ALGAL_DIGEST_MISMATCH, "store content does not match its digest");
    error_at(err, "%s: %.*s/%.*s", store->location, STR_ARG(key.shelf), STR_ARG(key.name));
    error_hint(err, "it was changed after it was stored; restore it from a copy");
    return ALGAL_DIGEST_MISMATCH;
}

algal_status store_get(const algal_json **out, algal_arena *arena, algal_store *store, store_space space,
                       algal_digest digest, algal_error *err)
{
    store_key key = store_object_key(arena, space, digest);
    TRY(store_read(out, arena, store, key, err));
    return !*out || digest_equal(algal_json_digest(*out), digest) ? ALGAL_OK : fail_damaged(store, key, err);
}

algal_digest batch_add_object(store_batch *batch, store_space space, const algal_json *object)
{
    algal_digest digest = algal_json_digest(object);
    batch_change(batch, STORE_ADD, store_object_key(batch->arena, space, digest),
                 algal_json_text(batch->arena, object));
    return digest;
}

void batch_mark_incidental(store_batch *batch, algal_digest digest)
{
    batch_mark(batch, MARK_KEY(INCIDENTAL_SHELF, store_name_of(batch->arena, digest)));
}

algal_status store_put(algal_store *store, store_space space, const algal_json *object, algal_error *err)
{
    TRY(json_check_bounds(object, err));
    SCOPED_ARENA(scratch);
    store_batch batch = {.arena = &scratch};
    batch_add_object(&batch, space, object);
    return store_commit(store, &batch, err);
}

algal_status store_list(digest_list *out, algal_arena *arena, algal_store *store, store_space space, algal_error *err)
{
    SCOPED_ARENA(scratch);
    str_list names;
    TRY(store_names(&names, &scratch, store, space_shelves[space], STORE_RECORD, err));
    *out = (digest_list){};
    EACH (name, names) {
        algal_digest digest;
        if (digest_parse_hex(&digest, *name))
            PUSH(arena, out, digest);
    }
    return ALGAL_OK;
}

algal_status store_get_blob(algal_str *out, algal_arena *arena, algal_store *store, algal_digest digest,
                            algal_error *err)
{
    store_key key = blob_key(arena, digest);
    TRY(store_read_bytes(out, arena, store, key, err));
    return !out->ptr || digest_equal(digest_of(*out), digest) ? ALGAL_OK : fail_damaged(store, key, err);
}

algal_digest batch_add_blob(store_batch *batch, algal_str bytes)
{
    algal_digest digest = digest_of(bytes);
    batch_change(batch, STORE_ADD, blob_key(batch->arena, digest), bytes);
    return digest;
}

algal_status store_put_blob(algal_digest *out, algal_store *store, algal_str bytes, algal_error *err)
{
    SCOPED_ARENA(scratch);
    store_batch batch = {.arena = &scratch};
    *out = batch_add_blob(&batch, bytes);
    return store_commit(store, &batch, err);
}

static algal_status write_record(algal_store *store, store_action action, store_key key, const algal_json *record,
                                 algal_error *err)
{
    TRY(json_check_bounds(record, err));
    SCOPED_ARENA(scratch);
    store_batch batch = {.arena = &scratch};
    batch_change(&batch, action, key, algal_json_text(&scratch, record));
    return store_commit(store, &batch, err);
}

static algal_status check_slot_name(algal_str name, algal_error *err)
{
    if (str_is_id(name))
        return ALGAL_OK;
    return FAIL_HINT(err, ALGAL_PARSE_FAILED, "use up to 64 lower-case letters, digits and hyphens, a letter first",
                     "\"%.*s\" is not a slot name", STR_ARG(name));
}

algal_status store_get_slot(const algal_json **out, algal_arena *arena, algal_store *store, algal_str name,
                            algal_error *err)
{
    TRY(check_slot_name(name, err));
    return store_read(out, arena, store, RECORD_KEY("slots", name), err);
}

algal_status store_set_slot(algal_store *store, algal_str name, const algal_json *value, algal_error *err)
{
    TRY(check_slot_name(name, err));
    return write_record(store, STORE_REPLACE, RECORD_KEY("slots", name), value, err);
}

algal_status store_list_slots(str_list *out, algal_arena *arena, algal_store *store, algal_error *err)
{
    return store_names(out, arena, store, STR("slots"), STORE_RECORD, err);
}

algal_status store_get_memo(const algal_json **out, algal_arena *arena, algal_store *store, algal_digest key,
                            algal_error *err)
{
    return store_read(out, arena, store, RECORD_KEY("effects", store_name_of(arena, key)), err);
}

algal_status store_put_memo(algal_store *store, algal_digest key, const algal_json *entry, algal_error *err)
{
    SCOPED_ARENA(scratch);
    return write_record(store, STORE_CREATE, RECORD_KEY("effects", store_name_of(&scratch, key)), entry, err);
}
