/* What `store gc` and `store copy` need of the file back end. An entry's time is its file's. */
#include "kernel/store/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* A write that holds no lease may still be using a temporary file, but not for this long. */
constexpr int64_t ABANDONED_MS = INT64_C(3'600'000);

static algal_status folder_activity(store_activity *out, algal_store *store, algal_error *err)
{
    *out = (store_activity){durable_now_ms(), STORE_NO_LEASE};
    SCOPED_FD shelf = -1;
    TRY(folder_open_shelf(&shelf, store, STR("ext"), false, err));
    if (shelf < 0)
        return ALGAL_OK;
    SCOPED_FD locks = openat(shelf, FOLDER_LOCKS, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (locks < 0)
        return errno == ENOENT ? ALGAL_OK : FAIL_ERRNO(err, "cannot open the locks of %s", store->location);
    return lock_oldest(&out->oldest_lease_ms, locks, err);
}

static algal_status folder_survey(store_entries *out, algal_store *store, algal_arena *arena, algal_error *err)
{
    store_keys keys;
    TRY(store_walk(&keys, arena, store, err));
    SCOPED_FD shelf = -1;
    algal_str opened = {};
    EACH (key, keys) {
        if (key->kind == STORE_SHELF)
            continue;
        if (!str_equal(key->shelf, opened)) {
            fd_close(&shelf);
            TRY(folder_open_shelf(&shelf, store, opened = key->shelf, false, err));
        }
        int64_t written_ms;
        if (shelf >= 0 && durable_written_ms(&written_ms, shelf, folder_file_name(arena, *key)))
            PUSH(arena, out, (store_entry){*key, written_ms});
        else if (shelf >= 0 && errno != ENOENT)
            return FAIL_ERRNO(err, "cannot look at %s/%.*s/%.*s", store->location, STR_ARG(key->shelf),
                              STR_ARG(key->name));
    }
    return ALGAL_OK;
}

static algal_status sync_shelf(algal_store *store, algal_str name, algal_error *err)
{
    SCOPED_FD shelf = -1;
    TRY(folder_open_shelf(&shelf, store, name, false, err));
    return shelf < 0 ? ALGAL_OK : durable_sync_folder(shelf, err);
}

static algal_status folder_discard(bool *out, algal_store *store, store_keys keys, int64_t before_ms, algal_error *err)
{
    for (size_t i = 0; i < keys.count; i++) {
        store_key key = keys.items[i];
        SCOPED_ARENA(scratch);
        SCOPED_FD shelf = -1;
        TRY(folder_open_shelf(&shelf, store, key.shelf, false, err));
        if (shelf >= 0 && durable_expire(&out[i], shelf, folder_file_name(&scratch, key), before_ms, err) != ALGAL_OK)
            return folder_blame(store, key, err);
        if (i + 1 == keys.count || !str_equal(keys.items[i + 1].shelf, key.shelf))
            TRY(sync_shelf(store, key.shelf, err));
    }
    return ALGAL_OK;
}

static algal_status tidy_shelf(algal_store *store, algal_str name, int64_t before_ms, algal_error *err)
{
    SCOPED_FD shelf = -1;
    TRY(folder_open_shelf(&shelf, store, name, false, err));
    if (shelf >= 0)
        TRY_AT(durable_expire_staged(shelf, before_ms, err), err, "%s/%.*s", store->location, STR_ARG(name));
    return ALGAL_OK;
}

static algal_status folder_tidy(algal_store *store, int64_t before_ms, algal_error *err)
{
    SCOPED_ARENA(scratch);
    store_keys keys;
    TRY(store_walk(&keys, &scratch, store, err));
    for (const algal_str *top = store_top_shelves; top->ptr; top++)
        TRY(tidy_shelf(store, *top, before_ms - ABANDONED_MS, err));
    EACH (key, keys)
        if (key->kind == STORE_SHELF)
            TRY(tidy_shelf(store, STR_JOIN(&scratch, key->shelf, STR("/"), key->name), before_ms - ABANDONED_MS, err));
    return ALGAL_OK;
}

const store_upkeep folder_upkeep = {folder_activity, folder_survey, folder_discard, folder_tidy};
