/* One contract, held by every back end. @tsan */
#include "kernel/store/store.h"

#include "adapters/postgres/postgres.h"
#include "kernel/os/file.h"
#include "kernel/os/system.h"
#include "tests/unit/test.h"

#include <stdlib.h>

#define OK(call) ck_assert_msg((call) == ALGAL_OK, "%s: %.*s", #call, STR_ARG(err.message))

/* Runs the body once on each kind of store. */
#define STORE_TEST(behaviour)                                                                                          \
    static void check_##behaviour(algal_arena *arena, algal_store *store, algal_error err);                            \
    TEST(behaviour)                                                                                                    \
    {                                                                                                                  \
        on_every_store(check_##behaviour);                                                                             \
    }                                                                                                                  \
    static void check_##behaviour([[maybe_unused]] algal_arena *arena, algal_store *store, algal_error err)

static algal_store *open_folder(algal_arena *arena, const char *name)
{
    SCOPED_ERROR(err);
    algal_store *store;
    OK(algal_store_open_folder(&store, arena, path_join(arena, test_directory(), name), &err));
    return store;
}

/* Gives the store without what the last test left in it. */
static algal_store *open_postgres(algal_arena *arena, const char *url)
{
    SCOPED_ERROR(err);
    algal_store *store;
    store_keys keys;
    store_batch batch = {.arena = arena};
    OK(postgres_open(&store, arena, url, 60'000, &err));
    OK(store_walk(&keys, arena, store, &err));
    EACH (key, keys)
        batch_delete(&batch, *key);
    OK(store_commit(store, &batch, &err));
    return store;
}

static void on_every_store(void (*check)(algal_arena *, algal_store *, algal_error))
{
    SCOPED_ARENA(arena);
    /* tests/e2e/postgres/server.test.mjs has a server, and runs this file again with its URL. */
    const char *url = getenv("ALGAL_TEST_POSTGRES");
    if (url) {
        check(&arena, open_postgres(&arena, url), (algal_error){});
        return;
    }
    algal_store *stores[] = {
        algal_store_open_memory(&arena),
        open_folder(&arena, "plain"),
        store_open_overlay(&arena, open_folder(&arena, "below")),
        store_open_view(&arena, (store_view){.base = open_folder(&arena, "viewed")}),
    };
    for (size_t i = 0; i < COUNT_OF(stores); i++) {
        SCOPED_ARENA(scratch);
        check(&scratch, stores[i], (algal_error){});
    }
}

static void change(algal_store *store, store_action action, store_key key, const char *text)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    store_batch batch = {.arena = &arena};
    batch_change(&batch, action, key, str_of(text));
    OK(store_commit(store, &batch, &err));
}

static const char *text_at(algal_arena *arena, algal_store *store, store_key key)
{
    SCOPED_ERROR(err);
    algal_str bytes;
    OK(store_read_bytes(&bytes, arena, store, key, &err));
    return bytes.ptr ? str_cstr(arena, bytes) : "(absent)";
}

static const char *log_at(algal_arena *arena, algal_store *store, store_key key, uint64_t *position)
{
    SCOPED_ERROR(err);
    json_items entries;
    OK(store_read_log(&entries, arena, store, key, position, &err));
    return algal_json_text(arena, json_array_of(arena, entries)).ptr;
}

static const char *names_on(algal_arena *arena, algal_store *store, const char *shelf, store_kind kind)
{
    SCOPED_ERROR(err);
    str_list names;
    OK(store_names(&names, arena, store, str_of(shelf), kind, &err));
    return str_join(arena, names.items, names.count, STR(" ")).ptr;
}

STORE_TEST(objects_and_blobs_come_back_by_digest)
{
    const algal_json *value = JSON_OBJECT(arena, MEMBER("n", 1U));
    store_batch batch = {.arena = arena};
    algal_digest digest = batch_add_object(&batch, STORE_VALUES, value);
    batch_add_object(&batch, STORE_VALUES, value);
    algal_digest blob = batch_add_blob(&batch, STR("a\0\xff\n"));
    algal_digest empty = batch_add_blob(&batch, STR(""));
    OK(store_commit(store, &batch, &err));

    const algal_json *found;
    algal_str bytes;
    OK(store_get(&found, arena, store, STORE_VALUES, digest, &err));
    ck_assert(algal_json_equal(found, value));
    OK(store_get(&found, arena, store, STORE_RUNS, digest, &err));
    ck_assert_ptr_null(found);
    OK(store_get_blob(&bytes, arena, store, blob, &err));
    ck_assert(str_equal(bytes, STR("a\0\xff\n")));
    OK(store_get_blob(&bytes, arena, store, empty, &err));
    ck_assert(bytes.ptr && bytes.len == 0);
}

STORE_TEST(a_damaged_object_is_refused_until_it_is_stored_again)
{
    const algal_json *value = JSON(arena, "right");
    const algal_json *found;
    change(store, STORE_REPLACE, store_object_key(arena, STORE_VALUES, algal_json_digest(value)), "\"wrong\"");
    SCOPED_ERROR(damage);
    ck_assert_int_eq(store_get(&found, arena, store, STORE_VALUES, algal_json_digest(value), &damage),
                     ALGAL_DIGEST_MISMATCH);
    OK(store_put(store, STORE_VALUES, value, &err));
    OK(store_get(&found, arena, store, STORE_VALUES, algal_json_digest(value), &err));
}

STORE_TEST(create_keeps_the_first_and_replace_the_last)
{
    store_key key = RECORD_KEY("ext/a/b", STR("c"));
    change(store, STORE_CREATE, key, "1");
    change(store, STORE_CREATE, key, "2");
    ck_assert_str_eq(text_at(arena, store, key), "1");
    change(store, STORE_REPLACE, key, "3");
    change(store, STORE_DELETE, (store_key){STORE_SHELF, STR("ext/a"), STR("b")}, "");
    ck_assert_str_eq(text_at(arena, store, key), "3");
    ck_assert_str_eq(names_on(arena, store, "ext/a", STORE_SHELF), "b");

    store_keys keys;
    OK(store_walk(&keys, arena, store, &err));
    ck_assert(keys.count == 3 && str_is(keys.items[2].name, "c"));
    change(store, STORE_DELETE, key, "");
    ck_assert_str_eq(text_at(arena, store, key), "(absent)");
    ck_assert_str_eq(names_on(arena, store, "ext/a/b", STORE_RECORD), "");
}

STORE_TEST(a_name_cannot_leave_its_shelf)
{
    const store_key keys[] = {RECORD_KEY("ext", STR("../x")), RECORD_KEY("ext/..", STR("x")),
                              RECORD_KEY("/ext", STR("x")),   RECORD_KEY("ext", STR("")),
                              RECORD_KEY("ext", STR("a\0b")), RECORD_KEY("", STR("x"))};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        store_batch batch = {.arena = arena};
        batch_put(&batch, keys[i], JSON_NULL);
        ck_assert_int_eq(store_commit(store, &batch, &err), ALGAL_PARSE_FAILED);
    }
    algal_error_free(&err);
}

STORE_TEST(a_log_is_read_on_from_a_position)
{
    store_key key = LOG_KEY("ext/logs", STR("one"));
    store_batch batch = {.arena = arena, .lazy = true};
    batch_append(&batch, key, JSON(arena, "two\nlines"));
    batch_append(&batch, LOG_KEY("ext/logs", STR("other")), JSON_NULL);
    batch_append(&batch, key, JSON(arena, 2U));
    OK(store_commit(store, &batch, &err));
    uint64_t position = 0;
    ck_assert_str_eq(log_at(arena, store, key, &position), "[\"two\\nlines\",2]");
    change(store, STORE_APPEND, key, "3");
    ck_assert_str_eq(log_at(arena, store, key, &position), "[3]");
    ck_assert_str_eq(log_at(arena, store, key, &position), "[]");
    ck_assert_str_eq(names_on(arena, store, "ext/logs", STORE_LOG), "one other");
}

STORE_TEST(claims_pass_over_what_another_holds)
{
    change(store, STORE_CREATE, MARK_KEY("ext/jobs", STR("a")), "");
    change(store, STORE_CREATE, MARK_KEY("ext/jobs", STR("b")), "");
    SCOPED_ARENA(holder);
    store_lease *lease;
    OK(store_lock(&lease, &holder, store, STR("ext/jobs/a"), &err));
    store_claims claims = {.arena = arena, .shelf = STR("ext/jobs")};
    OK(store_claim(&lease, arena, store, &claims, &err));
    ck_assert(lease && str_is(claims.name, "b") && claims.passed_over);
    OK(store_claim(&lease, arena, store, &claims, &err));
    ck_assert_ptr_null(lease);

    algal_arena_free(&holder);
    OK(store_try_lease(&lease, arena, store, STR("ext/jobs/a"), 0, &err));
    ck_assert_ptr_nonnull(lease);
}

STORE_TEST(a_watch_tells_which_shelf_changed)
{
    store_watch *watch;
    unsigned changed;
    OK(store_watch_open(&watch, arena, store, (algal_str[]){STR("ext/a"), STR("ext/b")}, 2, &err));
    change(store, STORE_CREATE, MARK_KEY("ext/b", STR("x")), "");
    OK(store_wait(&changed, watch, OS_NO_DEADLINE, nullptr, &err));
    ck_assert_uint_eq(changed, 2);
    change(store, STORE_CREATE, MARK_KEY("ext/c", STR("x")), "");
    OK(store_wait(&changed, watch, os_deadline_in(0), nullptr, &err));
    ck_assert_uint_eq(changed, 0);
}

static void *count_to_five(void *store)
{
    store_key key = RECORD_KEY("ext", STR("count"));
    for (unsigned added = 0; added < 5;) {
        SCOPED_ARENA(arena);
        SCOPED_ERROR(err);
        const algal_json *count;
        bool swapped;
        if (store_read(&count, &arena, store, key, &err) != ALGAL_OK ||
            store_swap(&swapped, store, key, count, JSON(&arena, count ? count->number + 1 : 1.0), nullptr, &err) !=
                ALGAL_OK)
            break;
        added += swapped;
    }
    return nullptr;
}

STORE_TEST(racing_swaps_lose_no_update)
{
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], nullptr, count_to_five, store), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], nullptr);
    const algal_json *count;
    OK(store_read(&count, arena, store, RECORD_KEY("ext", STR("count")), &err));
    ck_assert_double_eq(count->number, 20);
}

TEST(an_overlay_shows_its_base_and_never_changes_it)
{
    SCOPED_ARENA(arena);
    algal_store *base = open_folder(&arena, "base");
    algal_store *overlay = store_open_overlay(&arena, base);
    store_key kept = RECORD_KEY("ext", STR("kept"));
    store_key hidden = RECORD_KEY("ext", STR("hidden"));
    store_key log = LOG_KEY("ext", STR("log"));
    change(base, STORE_CREATE, kept, "1");
    change(base, STORE_CREATE, hidden, "1");
    change(base, STORE_APPEND, log, "1");
    change(overlay, STORE_CREATE, kept, "2");
    change(overlay, STORE_DELETE, hidden, "");
    change(overlay, STORE_APPEND, log, "2");
    ck_assert_str_eq(text_at(&arena, overlay, kept), "1");
    ck_assert_str_eq(names_on(&arena, overlay, "ext", STORE_RECORD), "kept");
    ck_assert_str_eq(log_at(&arena, overlay, log, nullptr), "[1,2]");
    ck_assert_str_eq(names_on(&arena, base, "ext", STORE_RECORD), "hidden kept");
    ck_assert_str_eq(log_at(&arena, base, log, nullptr), "[1]");
}

TEST(a_log_cut_at_any_byte_keeps_its_whole_entries_and_takes_more)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    algal_store *store = open_folder(&arena, "store");
    store_key key = LOG_KEY("ext", STR("log"));
    const char *path = path_join(&arena, test_directory(), "store/ext/log.log");
    change(store, STORE_APPEND, key, "1");
    change(store, STORE_APPEND, key, "2");
    algal_str whole;
    OK(file_read(&whole, &arena, path, 100, &err));
    for (size_t len = 0; len < whole.len; len++) {
        OK(file_save(path, str_take(whole, len), &err));
        ck_assert_str_eq(log_at(&arena, store, key, nullptr), len < whole.len / 2 ? "[]" : "[1]");
        change(store, STORE_APPEND, key, "3");
        ck_assert_str_eq(log_at(&arena, store, key, nullptr), len < whole.len / 2 ? "[3]" : "[1,3]");
    }
}
