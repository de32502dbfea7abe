#include "repair/git/internal.h"

#include "kernel/base/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

constexpr int FIRST_PRIORITY = 1000;
constexpr int FASTEST_COMPRESSION = 1;
constexpr size_t MAX_SMALL_FILE_BYTES = 16UL * 1024 * 1024;
/* In bytes: about 30 ms of work. */
constexpr off_t COPY_BUDGET = 32L * 1024 * 1024;
constexpr off_t COPY_COST_PER_FILE = 64L * 1024;
/* As in Git. */
constexpr unsigned MAX_ALTERNATE_DEPTH = 5;

algal_status object_write(git_oid *out, git_odb *objects, git_object_t type, algal_str bytes, algal_error *err)
{
    /* Writing an object that exists would touch the file that holds it, which may be the person's. */
    TRY_GIT(libgit2.odb_hash(out, str_chars(bytes), bytes.len, type), err, "cannot hash an object");
    if (!libgit2.odb_exists_ext(objects, out, GIT_ODB_LOOKUP_NO_REFRESH))
        TRY_GIT(libgit2.odb_write(out, objects, str_chars(bytes), bytes.len, type), err, "cannot store an object");
    return ALGAL_OK;
}

algal_status object_read(git_odb_object **out, git_odb *objects, const listed *file, algal_error *err)
{
    int code = libgit2.odb_read(out, objects, &file->id);
    if (code == GIT_ENOTFOUND)
        return FAIL_HINT(err, ALGAL_STORE_MISS, "fetch it first, by checking out that revision in full",
                         "the repository lacks the content of %s, as a partial clone can", file->path.ptr);
    return code < 0 ? FAIL_GIT(err, "cannot read %s", file->path.ptr) : ALGAL_OK;
}

algal_str object_bytes(git_odb_object *object)
{
    return (algal_str){libgit2.odb_object_data(object), libgit2.odb_object_size(object)};
}

static void close_vault(void *resource)
{
    vault *store = resource;
    libgit2.odb_free(store->objects);
    libgit2.repository_free(store->git);
}

static vault *new_vault(algal_arena *arena, const char *root)
{
    vault *store = NEW(arena, vault);
    store->root = root;
    arena_defer(arena, close_vault, store);
    return store;
}

/* With an empty index, what Git ignores or converts depends on the files alone. */
static algal_status forget_index(vault *store, algal_error *err)
{
    SCOPED_GIT(index, empty);
    TRY_GIT(libgit2.index_new(&empty), err, "cannot make an index");
    TRY_GIT(libgit2.repository_set_index(store->git, empty), err, "cannot make an index");
    return ALGAL_OK;
}

algal_status vault_borrow(vault *store, const char *objects, algal_error *err)
{
    TRY_GIT(libgit2.odb_add_disk_alternate(store->objects, objects), err, "cannot read %s", objects);
    return ALGAL_OK;
}

algal_status vault_over(vault **out, algal_arena *arena, repo *source, const char *folder, algal_error *err)
{
    vault *store = *out = new_vault(arena, source->root);
    TRY_GIT(libgit2.repository_open(&store->git, source->root), err, "cannot open %s", source->root);
    TRY_GIT(libgit2.odb_new(&store->objects), err, "cannot open %s", source->root);

    git_odb_backend *own;
    const char *objects = folder ? path_join(arena, folder, "objects") : nullptr;
    if (objects)
        TRY(durable_make_folder(objects, err));
    TRY_GIT(objects ? libgit2.odb_backend_loose(&own, objects, FASTEST_COMPRESSION, false, 0, 0)
                    : libgit2.mempack_new(&own),
            err, "cannot make a place for objects");
    TRY_GIT(libgit2.odb_add_backend(store->objects, own, FIRST_PRIORITY), err, "cannot make a place for objects");
    EACH (borrowed, source->object_folders)
        TRY(vault_borrow(store, *borrowed, err));
    TRY_GIT(libgit2.repository_set_odb(store->git, store->objects), err, "cannot open %s", source->root);
    return forget_index(store, err);
}

algal_status vault_open(vault **out, algal_arena *arena, const char *folder, const char *root, algal_error *err)
{
    TRY(library_start(err));
    vault *store = *out = new_vault(arena, root);
    TRY_GIT(libgit2.repository_open_bare(&store->git, folder), err, "cannot open %s", folder);
    TRY_GIT(libgit2.repository_set_workdir(store->git, root, false), err, "cannot open %s", root);
    TRY_GIT(libgit2.repository_odb(&store->objects, store->git), err, "cannot open %s", folder);
    return forget_index(store, err);
}

/* ---- Detaching ---- */

typedef struct keeper {
    int from;
    int to;
    bool packs; /* which of the two passes this is */
    off_t copy_budget;
    bool refused; /* a link could not be made */
} keeper;

/*
 * Git never changes an object file in place, so a hard link keeps one at no cost, as in `git clone --local`. A copy is
 * better where it is cheap: the agent's Git renews the time of an object that it would have written, even through a
 * link.
 */
static bool keep_file(keeper *state, const char *path)
{
    SCOPED_ERROR(failure);
    struct stat info;
    if (fstatat(state->to, path, &info, 0) == 0 || fstatat(state->from, path, &info, 0) != 0)
        return true;
    off_t cost = info.st_size + COPY_COST_PER_FILE;
    if (cost > state->copy_budget)
        return linkat(state->from, path, state->to, path, AT_SYMLINK_FOLLOW) == 0 || errno == ENOENT;
    state->copy_budget -= cost;
    if (disk_copy(state->from, state->to, path, &failure) == ALGAL_OK)
        return true;
    unlinkat(state->to, path, 0);
    return false;
}

static visit_choice keep_object(void *context, algal_str path, bool is_folder)
{
    keeper *state = context;
    bool wanted = state->packs ? str_starts_with(path, STR("pack/")) : path.len > 2 && path.ptr[2] == '/';
    if (!wanted || state->refused)
        return VISIT_SKIP;
    if (is_folder) {
        mkdirat(state->to, path.ptr, S_IRWXU);
        return VISIT_ENTER;
    }
    if (!state->packs || str_ends_with(path, STR(".pack")) || str_ends_with(path, STR(".idx")))
        state->refused = !keep_file(state, path.ptr);
    return VISIT_SKIP;
}

static algal_str read_small_file(algal_arena *arena, const char *folder, const char *name)
{
    SCOPED_ERROR(missing);
    algal_str text;
    bool found = file_read(&text, arena, path_join(arena, folder, name), MAX_SMALL_FILE_BYTES, &missing) == ALGAL_OK;
    return found ? text : STR("");
}

static algal_status keep_objects(keeper *state, const char *folder, unsigned depth, algal_error *err)
{
    SCOPED_ARENA(scratch);
    SCOPED_FD from = -1;
    TRY(path_resolve(&folder, &scratch, folder, err));
    TRY(disk_open_folder(&from, folder, err));
    /* Loose objects go first: a `git gc` that runs meanwhile packs them before it removes them. */
    state->from = from;
    state->packs = false;
    TRY(disk_walk(folder, keep_object, state, err));
    state->packs = true;
    TRY(disk_walk(folder, keep_object, state, err));

    algal_str alternates = read_small_file(&scratch, folder, "info/alternates");
    for (algal_str line; depth < MAX_ALTERNATE_DEPTH && str_split(&line, &alternates, STR("\n"));) {
        const char *alternate = path_join(&scratch, folder, str_cstr(&scratch, line));
        if (line.len && file_is_folder(alternate))
            TRY(keep_objects(state, alternate, depth + 1, err));
    }
    return ALGAL_OK;
}

/* On another file system, the pinned tree is copied and the history is not. */
static algal_status pack_tree(const vault *from, const char *folder, const git_oid *tree, const git_oid *commit,
                              algal_error *err)
{
    SCOPED_GIT(packbuilder, pack);
    TRY_GIT(libgit2.packbuilder_new(&pack, from->git), err, "cannot copy the pinned objects");
    libgit2.packbuilder_set_threads(pack, 0);
    TRY_GIT(libgit2.packbuilder_insert_tree(pack, tree), err, "cannot copy the pinned objects");
    if (!libgit2.oid_is_zero(commit))
        TRY_GIT(libgit2.packbuilder_insert_commit(pack, commit), err, "cannot copy the pinned objects");
    TRY_GIT(libgit2.packbuilder_write(pack, folder, 0, nullptr, nullptr), err, "cannot copy the pinned objects");
    return ALGAL_OK;
}

/* Only the settings that decide what a file looks like on disk, and whether it is ignored. */
static algal_str vault_settings(algal_arena *arena, git_repository *git)
{
    buffer text = {.arena = arena};
    buffer_add_cstr(&text, "[core]\n\trepositoryformatversion = 0\n");
    SCOPED_GIT(config, settings);
    const char *const names[] = {"core.autocrlf", "core.eol", "core.excludesfile", "core.attributesfile"};
    for (size_t i = 0; i < COUNT_OF(names) && (settings || libgit2.repository_config(&settings, git) == 0); i++) {
        SCOPED_GIT_BUFFER(value);
        if (libgit2.config_get_string_buf(&value, settings, names[i]) == 0 && !strpbrk(value.ptr, "\n\"\\"))
            buffer_printf(&text, "\t%s = \"%s\"\n", names[i] + strlen("core."), value.ptr);
    }
    return buffer_str(&text);
}

/* As packed-refs, for checks that run `git describe` or compare with origin/main. Branches would invite a checkout. */
static algal_str landmarks(algal_arena *arena, git_repository *git)
{
    buffer text = {.arena = arena};
    SCOPED_GIT(reference_iterator, references);
    if (libgit2.reference_iterator_new(&references, git) < 0)
        return STR("");
    for (git_reference *next; libgit2.reference_next(&next, references) == 0; libgit2.reference_free(next)) {
        algal_str name = str_of(libgit2.reference_name(next));
        const git_oid *target = libgit2.reference_target(next);
        if (target && (str_starts_with(name, STR("refs/tags/")) || str_starts_with(name, STR("refs/remotes/"))))
            buffer_printf(&text, "%s %s\n", name_of(target).hex, name.ptr);
    }
    return buffer_str(&text);
}

algal_status vault_detach(const vault *from, const repo *source, const char *folder, const git_oid *tree,
                          const git_oid *commit, algal_error *err)
{
    SCOPED_ARENA(scratch);
    const char *const parts[] = {"objects/pack", "refs", "info"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        TRY(durable_make_folder(path_join(&scratch, folder, parts[i]), err));

    /* These are read first, so that none names an object that came too late to be kept. */
    algal_str references = landmarks(&scratch, source->git);
    SCOPED_FD objects = -1;
    TRY(disk_open_folder(&objects, path_join(&scratch, folder, "objects"), err));
    keeper kept = {.to = objects, .copy_budget = COPY_BUDGET};
    EACH (borrowed, source->object_folders)
        TRY(keep_objects(&kept, *borrowed, 0, err));
    if (kept.refused)
        TRY(pack_tree(from, path_join(&scratch, folder, "objects/pack"), tree, commit, err));

    const char *common = source->common_directory;
    bool cut_history = kept.refused && !libgit2.oid_is_zero(commit);
    const struct {
        const char *name;
        algal_str text;
    } files[] = {
        {"HEAD", STR("ref: refs/heads/none\n")},
        {"config", vault_settings(&scratch, source->git)},
        {"shallow", cut_history ? str_format(&scratch, "%s\n", name_of(commit).hex)
                                : read_small_file(&scratch, common, "shallow")},
        {"packed-refs", kept.refused ? STR("") : references},
        {"info/exclude", read_small_file(&scratch, common, "info/exclude")},
        {"info/attributes", read_small_file(&scratch, common, "info/attributes")},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (files[i].text.len)
            TRY(disk_create(AT_FDCWD, path_join(&scratch, folder, files[i].name),
                            (file_state){MODE_FILE, files[i].text}, err));
    return ALGAL_OK;
}
