#include "kernel/upkeep/entry.h"

#include "kernel/process/process.h"

bool entry_digest(algal_digest *out, store_key key)
{
    bool is_object = key.kind == STORE_RECORD &&
                     (str_is(key.shelf, "values") || str_is(key.shelf, "runs") || str_is(key.shelf, "manifests"));
    bool is_blob = key.kind == STORE_BLOB && str_is(key.shelf, "ext/blobs");
    return (is_object || is_blob) && digest_parse_hex(out, key.name);
}

algal_status entry_read(str_list *out, algal_arena *arena, algal_store *store, store_key key, algal_error *err)
{
    *out = (str_list){};
    if (key.kind == STORE_LOG)
        return store->backend->read_log(out, store, arena, key, &(uint64_t){0}, err);
    algal_str bytes;
    TRY(store_read_bytes(&bytes, arena, store, key, err));
    if (bytes.ptr)
        PUSH(arena, out, bytes);
    return ALGAL_OK;
}

algal_status entry_blame(const algal_store *store, store_key key, algal_error *err)
{
    error_at(err, "%s: %.*s/%.*s", store->location, STR_ARG(key.shelf), STR_ARG(key.name));
    return err->code;
}

static algal_status check_piece(store_key key, algal_str bytes, algal_error *err)
{
    SCOPED_ARENA(scratch);
    const algal_json *value = nullptr;
    if (key.kind == STORE_RECORD || key.kind == STORE_LOG)
        TRY(json_parse_in_place(&value, &scratch, bytes, JSON_MAX_VALUES, err));
    algal_digest named;
    if (entry_digest(&named, key) && !digest_equal(named, value ? algal_json_digest(value) : digest_of(bytes)))
        return FAIL_HINT(err, ALGAL_DIGEST_MISMATCH, "restore it from a copy", "its content does not match its digest");
    return ALGAL_OK;
}

algal_status entry_check(const algal_store *store, store_key key, str_list pieces, algal_error *err)
{
    EACH (piece, pieces)
        if (check_piece(key, *piece, err) != ALGAL_OK)
            return entry_blame(store, key, err);
    return ALGAL_OK;
}

static algal_status check_kept(const algal_store *store, algal_error *err)
{
    return store->backend->upkeep ? ALGAL_OK : FAIL(err, ALGAL_INTERNAL, "%s is not a lasting store", store->location);
}

algal_status entry_survey(store_entries *out, algal_arena *arena, algal_store *store, algal_error *err)
{
    *out = (store_entries){};
    TRY(check_kept(store, err));
    return store->backend->upkeep->survey(out, store, arena, err);
}

algal_status entry_activity(store_activity *out, algal_store *store, algal_error *err)
{
    TRY(check_kept(store, err));
    return store->backend->upkeep->activity(out, store, err);
}

algal_status entry_check_chains(algal_store *store, algal_error *err)
{
    SCOPED_ARENA(arena);
    str_list names;
    TRY(process_names(&names, &arena, store, err));
    EACH (name, names) {
        SCOPED_ARENA(scratch);
        process_state head;
        if (str_is_id(*name))
            TRY(process_find(&head, &scratch, store, *name, err));
    }
    return ALGAL_OK;
}
