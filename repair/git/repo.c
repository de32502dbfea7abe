#include "repair/git/internal.h"

#include <stdlib.h>

static void close_repository(void *git)
{
    libgit2.repository_free(git);
}

/* libgit2's own words for these do not say what kind of repository it has met. */
static algal_status refuse(const char *path, int code, algal_error *err)
{
    algal_str cause = str_of(libgit2.error_last() ? libgit2.error_last()->message : "");
    if (str_contains(cause, STR("objectformat")))
        return FAIL_HINT(err, ALGAL_CAPABILITY_DENIED, "use a clone with SHA-1 object names",
                         "%s is in a SHA-256 repository, which ALGAL cannot read", path);
    if (str_contains(cause, STR("refstorage")))
        return FAIL_HINT(err, ALGAL_CAPABILITY_DENIED, "convert it with `git refs migrate --ref-format=files`",
                         "%s is in a reftable repository, which ALGAL cannot read", path);
    if (code == GIT_EOWNER || str_contains(cause, STR("safe.directory")))
        return FAIL_HINT(err, ALGAL_CAPABILITY_DENIED, "if you trust it, add its exact path to Git's safe.directory",
                         "%s is in a repository that another user owns", path);
    return code == GIT_ENOTFOUND ? ALGAL_OK : FAIL_GIT(err, "cannot open the repository at %s", path);
}

/* A cheap look, so that a folder which is plainly in none does not cost the loading of libgit2. */
static bool may_be_in_repository(algal_arena *arena, const char *folder)
{
    if (file_exists(path_join(arena, folder, ".git")) || file_exists(path_join(arena, folder, "HEAD")))
        return true;
    return strcmp(folder, "/") != 0 && may_be_in_repository(arena, path_parent(arena, folder));
}

algal_status repo_find(repo **out, algal_arena *arena, const char *path, algal_error *err)
{
    *out = nullptr;
    /* A session outside any repository asks again at every turn, so looking must leave nothing in its arena. */
    SCOPED_ARENA(scratch);
    TRY(path_resolve(&path, &scratch, path, err));
    if (!may_be_in_repository(&scratch, path))
        return ALGAL_OK;
    repo *source = NEW(arena, repo);
    source->arena = arena;
    TRY(library_start(err));
    int code = libgit2.repository_open_ext(&source->git, path, 0, nullptr);
    if (code < 0)
        return refuse(path, code, err);
    arena_defer(arena, close_repository, source->git);
    if (libgit2.repository_is_bare(source->git))
        return FAIL_HINT(err, ALGAL_CAPABILITY_DENIED, "use a clone or a linked worktree of it",
                         "%s is a bare repository, with no working tree", path);

    TRY(path_resolve(&source->root, arena, libgit2.repository_workdir(source->git), err));
    TRY(path_resolve(&source->git_directory, arena, libgit2.repository_path(source->git), err));
    TRY(path_resolve(&source->common_directory, arena, libgit2.repository_commondir(source->git), err));
    PUSH(arena, &source->object_folders, path_join(arena, source->common_directory, "objects"));
    *out = source;
    return ALGAL_OK;
}

algal_status repo_open(repo **out, algal_arena *arena, const char *path, algal_error *err)
{
    TRY(repo_find(out, arena, path, err));
    if (*out)
        return ALGAL_OK;
    TRY(path_resolve(&path, arena, path, err));
    return FAIL(err, ALGAL_INPUT_MISSING, "%s is not in a Git repository", path);
}

const char *repo_root(const repo *source)
{
    return source->root;
}

const char *repo_git_directory(const repo *source)
{
    return source->git_directory;
}

static const char *user_ignore_file(algal_arena *arena, const repo *source)
{
    SCOPED_GIT(config, settings);
    SCOPED_GIT_BUFFER(chosen);
    if (libgit2.repository_config(&settings, source->git) == 0 &&
        libgit2.config_get_path(&chosen, settings, "core.excludesfile") == 0)
        return path_join(arena, source->root, str_cstr(arena, str_of(chosen.ptr)));
    algal_str folder = str_of(getenv("XDG_CONFIG_HOME"));
    if (!folder.len)
        folder = STR_JOIN(arena, str_of(getenv("HOME")), STR("/.config"));
    return STR_JOIN(arena, folder, STR("/git/ignore")).ptr;
}

str_list repo_ignore_files(algal_arena *arena, const repo *source)
{
    const char *files[] = {user_ignore_file(arena, source), path_join(arena, source->common_directory, "info/exclude")};
    str_list found = {};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        SCOPED_ERROR(missing);
        const char *real;
        if (path_resolve(&real, arena, files[i], &missing) == ALGAL_OK)
            PUSH(arena, &found, str_of(real));
    }
    return found;
}

algal_status repo_resolve(object_name *out, repo *source, const char *revision, algal_error *err)
{
    *out = (object_name){};
    if (!revision && libgit2.repository_head_unborn(source->git) == 1)
        return ALGAL_OK;
    revision = revision ? revision : "HEAD";
    SCOPED_GIT(object, named);
    SCOPED_GIT(object, commit);
    if (libgit2.revparse_single(&named, source->git, revision) < 0 ||
        libgit2.object_peel(&commit, named, GIT_OBJECT_COMMIT) < 0)
        return FAIL_HINT(err, ALGAL_INPUT_MISSING, "check the name, and fetch the commit if this clone lacks it",
                         "%s names no commit in %s", revision, source->root);
    *out = name_of(libgit2.object_id(commit));
    return ALGAL_OK;
}

bool repo_setting(git_repository *git, const char *name, bool fallback)
{
    SCOPED_GIT(config, settings);
    int value;
    bool found = libgit2.repository_config(&settings, git) == 0 && libgit2.config_get_bool(&value, settings, name) == 0;
    return found ? value != 0 : fallback;
}

algal_status folder_make_ignored(const char *path, algal_error *err)
{
    SCOPED_ARENA(scratch);
    const char *rules = path_join(&scratch, path, ".gitignore");
    return file_exists(rules) ? ALGAL_OK : durable_replace(rules, STR("*\n"), err);
}
