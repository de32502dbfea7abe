/* A store that passes everything to another, and tells its owner what happened. */
#include "kernel/store/backend.h"

typedef struct view_store {
    algal_store store;
    store_view view;
} view_store;

static const store_view *view_of(algal_store *store)
{
    return &((view_store *)store)->view;
}

static algal_status noted(const store_view *view, algal_status status, const algal_error *err)
{
    if (status != ALGAL_OK && view->on_failure)
        view->on_failure(view->context, err);
    return status;
}

static algal_status view_read(algal_str *out, algal_store *store, algal_arena *arena, store_key key, algal_error *err)
{
    const store_view *view = view_of(store);
    TRY(noted(view, view->base->backend->read(out, view->base, arena, key, err), err));
    if (view->on_read)
        view->on_read(view->context, key, *out);
    return ALGAL_OK;
}

static algal_status view_read_log(str_list *out, algal_store *store, algal_arena *arena, store_key key,
                                  uint64_t *position, algal_error *err)
{
    const store_view *view = view_of(store);
    return noted(view, view->base->backend->read_log(out, view->base, arena, key, position, err), err);
}

static algal_status view_list(store_keys *out, algal_store *store, algal_arena *arena, algal_str shelf,
                              algal_error *err)
{
    const store_view *view = view_of(store);
    return noted(view, view->base->backend->list(out, view->base, arena, shelf, err), err);
}

static algal_status view_commit(algal_store *store, const store_batch *batch, algal_error *err)
{
    const store_view *view = view_of(store);
    SCOPED_ARENA(scratch);
    store_batch fenced = {&scratch, batch->lease ? batch->lease : view->lease, .lazy = batch->lazy};
    EACH (change, batch->changes) {
        PUSH(&scratch, &fenced.changes, *change);
        algal_digest digest;
        if (view->incidental && change->action == STORE_ADD && str_is(change->key.shelf, "values") &&
            digest_parse_hex(&digest, change->key.name))
            batch_mark_incidental(&fenced, digest);
    }
    return noted(view, view->base->backend->commit(view->base, &fenced, err), err);
}

static algal_status view_lease(store_lease **out, algal_store *store, algal_arena *arena, algal_str name,
                               algal_error *err)
{
    algal_store *base = view_of(store)->base;
    return base->backend->lease(out, base, arena, name, err);
}

static algal_status view_claim(store_lease **out, algal_store *store, algal_arena *arena, store_claims *claims,
                               algal_error *err)
{
    return store_claim(out, arena, view_of(store)->base, claims, err);
}

static algal_status view_watch(store_watch **out, algal_store *store, algal_arena *arena, const algal_str *shelves,
                               size_t count, algal_error *err)
{
    return store_watch_open(out, arena, view_of(store)->base, shelves, count, err);
}

algal_store *store_open_view(algal_arena *arena, store_view view)
{
    static const store_backend backend = {
        .read = view_read,
        .read_log = view_read_log,
        .list = view_list,
        .commit = view_commit,
        .lease = view_lease,
        .claim = view_claim,
        .watch = view_watch,
    };
    view_store *opened = NEW(arena, view_store);
    *opened = (view_store){{&backend, view.base->location}, view};
    return &opened->store;
}
