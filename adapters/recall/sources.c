#include "adapters/recall/sources.h"

#include "acp/agent/tools/walk.h"
#include "kernel/base/table.h"
#include "kernel/base/text.h"
#include "kernel/memory/words.h"
#include "kernel/os/file.h"
#include "kernel/os/system.h"
#include "kernel/store/store.h"

#include <fcntl.h>
#include <sys/stat.h>

constexpr size_t DOCUMENT_MAX_BYTES = 1'048'576;
constexpr size_t LABEL_MAX_UNITS = 512;
/* An object never changes, so one stamp serves for all. */
constexpr uint64_t OBJECT_STAMP = 1;
/* A file changed this lately could change again within the same tick of the file system's clock. */
constexpr int64_t UNSETTLED_SECONDS = 2;

static const char *const kinds[] = {[STORE_MANIFESTS] = "manifest", [STORE_VALUES] = "value", [STORE_RUNS] = "run"};

static algal_status index_object(index_update *update, algal_store *store, store_space space, algal_digest digest,
                                 algal_error *err)
{
    SCOPED_ARENA(scratch);
    algal_str label = str_format(&scratch, "%s:%s", kinds[space], DIGEST_HEX(digest));
    algal_str text = {};
    if (!index_is_current(update, label, OBJECT_STAMP)) {
        TRY(store_read_bytes(&text, &scratch, store, store_object_key(&scratch, space, digest), err));
        if (!text.ptr || !text_is_utf8(text))
            return ALGAL_OK;
    }
    return index_put(update, label, OBJECT_STAMP, text, err);
}

algal_status index_store(index_update *update, algal_store *store, algal_error *err)
{
    static const store_space spaces[] = {STORE_MANIFESTS, STORE_RUNS, STORE_VALUES};
    for (size_t i = 0; i < COUNT_OF(spaces); i++) {
        SCOPED_ARENA(scratch);
        digest_list digests;
        TRY(store_list(&digests, &scratch, store, spaces[i], err));
        EACH (digest, digests)
            TRY(index_object(update, store, spaces[i], *digest, err));
    }
    return ALGAL_OK;
}

/* Whether the index in `folder` has an object that the store no longer has. One that cannot be read may. */
static algal_status holds_removed(bool *out, algal_store *store, const char *folder, algal_error *err)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(unreadable);
    str_list labels = {};
    *out = index_labels(&labels, &arena, folder, &unreadable) != ALGAL_OK;
    for (store_space space = STORE_MANIFESTS; space <= STORE_RUNS; space++) {
        digest_list stored;
        table present = {};
        TRY(store_list(&stored, &arena, store, space, err));
        EACH (digest, stored)
            table_put(&present, &arena, store_name_of(&arena, *digest), digest);
        algal_str prefix = str_format(&arena, "%s:", kinds[space]);
        EACH (label, labels) {
            algal_str hex = *label;
            *out |= str_strip_prefix(&hex, prefix) && !table_get(&present, hex);
        }
    }
    return ALGAL_OK;
}

algal_status index_discard_outdated(size_t *out, algal_store *store, const char *root, algal_error *err)
{
    SCOPED_ARENA(arena);
    str_list embedders;
    store_lease *lease;
    *out = 0;
    TRY(folder_list(&embedders, &arena, root, err));
    if (embedders.count)
        TRY(store_lock(&lease, &arena, store, INDEX_LEASE, err));
    EACH (name, embedders) {
        const char *folder = path_join(&arena, root, name->ptr);
        bool is_outdated = false;
        if (file_is_folder(folder))
            TRY(holds_removed(&is_outdated, store, folder, err));
        if (is_outdated)
            TRY(index_discard(folder, err));
        *out += is_outdated;
    }
    return ALGAL_OK;
}

/* ---- Documents ---- */

typedef struct visitor {
    document_walk *walk;
    algal_str store_prefix; /* relative to the folder, with a final slash; or absent */
} visitor;

static uint64_t stamp_of(const struct stat *status)
{
    const int64_t parts[] = {status->st_size,         (int64_t)status->st_ino, status->st_mtim.tv_sec,
                             status->st_mtim.tv_nsec, status->st_ctim.tv_sec,  status->st_ctim.tv_nsec};
    bool is_settled = status->st_ctim.tv_sec + UNSETTLED_SECONDS <= os_wall_ms() / 1000;
    return is_settled ? hash_bytes((algal_str){(const char *)parts, sizeof parts}) : 0;
}

/* Passages reach embedding services, prompts and receipts, which is no place for a key. */
static bool is_private_key(algal_str text)
{
    return str_contains(text, STR("-----BEGIN ")) && str_contains(text, STR("PRIVATE KEY-----\n"));
}

/* Gives the absent view for a file that is not to be indexed. */
static algal_str read_document(algal_arena *arena, document_walk *walk, const walk_entry *entry)
{
    SCOPED_ERROR(unreadable);
    SCOPED_FD fd = openat(entry->folder, entry->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    algal_str text = {};
    if (fd < 0 || fd_read_all(&text, arena, fd, DOCUMENT_MAX_BYTES, &unreadable) != ALGAL_OK || !text_is_utf8(text) ||
        memchr(text.ptr, '\0', text.len)) {
        PUSH(walk->arena, &walk->skipped, str_copy(walk->arena, entry->path));
        return (algal_str){};
    }
    str_strip_prefix(&text, STR("\xEF\xBB\xBF"));
    if (memchr(text.ptr, '\r', text.len))
        text = str_replace(arena, text, STR("\r\n"), STR("\n"));
    return is_private_key(text) ? (algal_str){} : text;
}

static bool is_left_out(const visitor *self, const walk_entry *entry)
{
    return entry->kind != ENTRY_FILE || entry->path.ptr[0] == '.' || str_contains(entry->path, STR("/.")) ||
           (self->store_prefix.ptr && str_starts_with(entry->path, self->store_prefix));
}

static algal_status visit(bool *, void *context, const walk_entry *entry, algal_error *err)
{
    const visitor *self = context;
    struct stat status;
    if (is_left_out(self, entry) || fstatat(entry->folder, entry->name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return ALGAL_OK;
    SCOPED_ARENA(scratch);
    algal_str label = STR_JOIN(&scratch, STR("doc:"), entry->path);
    if (!text_is_utf8(label) || !text_fits(label, LABEL_MAX_UNITS) || (size_t)status.st_size > DOCUMENT_MAX_BYTES) {
        PUSH(self->walk->arena, &self->walk->skipped, str_copy(self->walk->arena, entry->path));
        return ALGAL_OK;
    }
    uint64_t stamp = stamp_of(&status);
    if (index_is_current(self->walk->update, label, stamp))
        return index_put(self->walk->update, label, stamp, (algal_str){}, err);
    algal_str text = read_document(&scratch, self->walk, entry);
    return text.ptr ? index_put(self->walk->update, label, stamp, text, err) : ALGAL_OK;
}

/* The .gitignore files above a folder count too, up to the top of its repository. */
static const char *repository_of(algal_arena *arena, const char *folder)
{
    for (const char *top = folder; strcmp(top, "/") != 0; top = path_parent(arena, top))
        if (file_exists(path_join(arena, top, ".git")))
            return top;
    return folder;
}

algal_status index_documents(document_walk *walk, const char *folder, algal_error *err)
{
    algal_arena *arena = walk->arena;
    const char *real;
    const char *store;
    if (!file_is_folder(folder))
        return FAIL(err, ALGAL_IO_FAILED, "%s is not a folder", folder);
    TRY(path_resolve(&real, arena, folder, err));

    SCOPED_ERROR(not_a_folder);
    visitor self = {.walk = walk};
    if (path_resolve(&store, arena, walk->store_folder, &not_a_folder) == ALGAL_OK) {
        algal_str inner = STR_JOIN(arena, str_of(store), STR("/"));
        if (str_strip_prefix(&inner, STR_JOIN(arena, str_of(real), STR("/"))) && inner.len)
            self.store_prefix = inner;
    }
    algal_str top = str_of(repository_of(arena, real));
    confined_path start;
    TRY(path_confine(&start, arena, (str_list){&top, 1, 1}, str_of(real), err));
    walker how = {.recursive = true, .visit = visit, .context = &self, .ignore_files = walk->ignore_files};
    return walk_folder(&how, &start, err);
}
