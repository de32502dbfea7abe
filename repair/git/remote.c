#include "repair/git/remote.h"

#include "kernel/os/child.h"
#include "repair/git/internal.h"

constexpr int64_t HELPER_TIMEOUT_MS = 60'000;
constexpr size_t MAX_HELPER_BYTES = 65'536;

static algal_str setting(algal_arena *arena, repo *source, algal_str name)
{
    SCOPED_GIT(config, settings);
    SCOPED_GIT_BUFFER(value);
    bool found = libgit2.repository_config(&settings, source->git) == 0 &&
                 libgit2.config_get_string_buf(&value, settings, str_cstr(arena, name)) == 0;
    return found ? str_copy(arena, (algal_str){value.ptr, value.size}) : (algal_str){};
}

/* A branch may name its remote by URL. */
static algal_str url_of(algal_arena *arena, repo *source, algal_str name, bool for_push)
{
    SCOPED_GIT(remote, remote);
    if (!name.ptr || libgit2.remote_lookup(&remote, source->git, name.ptr) < 0)
        return str_contains(name, STR(":")) ? name : (algal_str){};
    const char *push_url = for_push ? libgit2.remote_pushurl(remote) : nullptr;
    return str_copy(arena, str_of(push_url ? push_url : libgit2.remote_url(remote)));
}

static void add_remote(str_list *urls, algal_arena *arena, repo *source, const char *name)
{
    algal_str url = url_of(arena, source, str_of(name), false);
    EACH (known, *urls)
        if (str_equal(*known, url))
            return;
    if (url.ptr)
        PUSH(arena, urls, url);
}

str_list repo_remotes(algal_arena *arena, repo *source)
{
    static const char *const usual[] = {"upstream", "github", "origin"};
    str_list urls = {};
    git_strarray names = {};
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        add_remote(&urls, arena, source, usual[i]);
    if (libgit2.remote_list(&names, source->git) == 0)
        for (size_t i = 0; i < names.count; i++)
            add_remote(&urls, arena, source, names.strings[i]);
    libgit2.strarray_dispose(&names);
    return urls;
}

algal_status repo_branch_links(branch_links *out, algal_arena *arena, repo *source, algal_error *err)
{
    SCOPED_GIT(reference, head);
    TRY_GIT(libgit2.reference_lookup(&head, source->git, "HEAD"), err, "cannot read HEAD in %s", source->root);
    algal_str name = str_copy(arena, str_of(libgit2.reference_symbolic_target(head)));
    if (!str_strip_prefix(&name, STR("refs/heads/")))
        return FAIL_HINT(err, ALGAL_INPUT_MISSING, "give the pull request's URL", "no branch is checked out in %s",
                         source->root);
    algal_str section = STR_JOIN(arena, STR("branch."), name);
    algal_str upstream = setting(arena, source, STR_JOIN(arena, section, STR(".remote")));
    *out = (branch_links){.name = name,
                          .pushed_as = name,
                          .upstream_url = url_of(arena, source, upstream, false),
                          .upstream_ref = setting(arena, source, STR_JOIN(arena, section, STR(".merge"))),
                          .remotes = repo_remotes(arena, source)};

    const algal_str choices[] = {setting(arena, source, STR_JOIN(arena, section, STR(".pushRemote"))),
                                 setting(arena, source, STR("remote.pushDefault")), upstream, STR("origin")};
    for (size_t i = 0; i < COUNT_OF(choices) && !out->push_url.ptr; i++)
        out->push_url = url_of(arena, source, choices[i], true);
    algal_str mode = setting(arena, source, STR("push.default"));
    algal_str followed = out->upstream_ref;
    if ((str_is(mode, "upstream") || str_is(mode, "tracking")) && str_strip_prefix(&followed, STR("refs/heads/")))
        out->pushed_as = followed;
    return ALGAL_OK;
}

algal_status repo_borrow(repo *source, const char *objects, algal_error *err)
{
    SCOPED_GIT(odb, database);
    TRY(path_resolve(&objects, source->arena, objects, err));
    TRY_GIT(libgit2.repository_odb(&database, source->git), err, "cannot read %s", source->root);
    TRY_GIT(libgit2.odb_add_disk_alternate(database, objects), err, "cannot read %s", objects);
    PUSH(source->arena, &source->object_folders, objects);
    return ALGAL_OK;
}

/* ---- Fetching ---- */

typedef struct transfer {
    const algal_cancel *cancel;
    bool has_asked; /* libgit2 would offer a rejected password for ever */
} transfer;

static const char *answer_to(algal_arena *arena, algal_str lines, algal_str key)
{
    for (algal_str line; str_split(&line, &lines, STR("\n"));)
        if (str_strip_prefix(&line, key))
            return str_cstr(arena, line);
    return "";
}

static int find_credential(git_credential **out, const char *url, const char *user, unsigned kinds, void *context)
{
    transfer *state = context;
    if (state->has_asked)
        return GIT_PASSTHROUGH;
    state->has_asked = true;
    if (kinds & GIT_CREDENTIAL_SSH_KEY)
        return libgit2.credential_ssh_key_from_agent(out, user ? user : "git");

    SCOPED_ARENA(scratch);
    SCOPED_ERROR(no_git);
    child_result result;
    child_command helper = {(const char *const[]){"git", "credential", "fill", nullptr}, "/",
                            .env = (const char *const[]){"GIT_TERMINAL_PROMPT=0", nullptr}};
    child_options options = {str_format(&scratch, "url=%s\n\n", url), HELPER_TIMEOUT_MS, state->cancel,
                             .out = {.head = MAX_HELPER_BYTES, .strict = true}};
    if (strchr(url, '\n') || child_run(&result, &scratch, &helper, &options, &no_git) != ALGAL_OK ||
        !child_succeeded(&result))
        return GIT_PASSTHROUGH;
    return libgit2.credential_userpass_plaintext_new(out, answer_to(&scratch, result.out.head, STR("username=")),
                                                     answer_to(&scratch, result.out.head, STR("password=")));
}

static int check_cancel(const git_indexer_progress *, void *context)
{
    return algal_cancel_requested(((transfer *)context)->cancel) ? GIT_EUSER : 0;
}

static bool has_commit(git_repository *git, object_name name)
{
    SCOPED_GIT(commit, commit);
    git_oid id = id_of(name);
    return libgit2.commit_lookup(&commit, git, &id) == 0;
}

static algal_status fetch_from(git_repository *git, const char *url, const fetch_request *request, algal_error *err)
{
    SCOPED_ARENA(scratch);
    SCOPED_GIT(remote, remote);
    transfer state = {.cancel = request->cancel};
    git_fetch_options options;
    libgit2.fetch_options_init(&options, GIT_FETCH_OPTIONS_VERSION);
    options.callbacks.credentials = find_credential;
    options.callbacks.transfer_progress = check_cancel;
    options.callbacks.payload = &state;
    options.download_tags = GIT_REMOTE_DOWNLOAD_TAGS_NONE;
    options.proxy_opts.type = str_starts_with(str_of(url), STR("https://")) ? GIT_PROXY_AUTO : GIT_PROXY_NONE;
    char *refspec = (char *)str_format(&scratch, "+%s:%s", request->ref, request->ref).ptr;
    TRY_GIT(libgit2.remote_create_anonymous(&remote, git, url), err, "cannot fetch %s", request->ref);
    TRY_GIT(libgit2.remote_fetch(remote, &(git_strarray){&refspec, 1}, &options, nullptr), err, "cannot fetch %s",
            request->ref);
    return has_commit(git, request->commit)
               ? ALGAL_OK
               : FAIL(err, ALGAL_STORE_MISS, "%s no longer leads to the commit %s", request->ref, request->commit.hex);
}

/* The server leaves out what a ref of ours leads to. A shallow or partial clone does not really have all of that. */
static algal_status borrow_history(const fetch_request *request, algal_error *err)
{
    SCOPED_ARENA(scratch);
    repo *clone = request->clone;
    object_name head;
    if (libgit2.repository_is_shallow(clone->git) || repo_setting(clone->git, "remote.origin.promisor", false))
        return ALGAL_OK;
    TRY(repo_resolve(&head, clone, nullptr, err));
    if (!head.hex[0])
        return ALGAL_OK;
    TRY(file_save(path_join(&scratch, request->folder, ".git/objects/info/alternates"),
                  str_format(&scratch, "%s/objects\n", clone->common_directory), err));
    return file_save(path_join(&scratch, request->folder, ".git/refs/heads/borrowed"),
                     str_format(&scratch, "%s\n", head.hex), err);
}

algal_status repo_fetch(const fetch_request *request, algal_error *err)
{
    TRY(library_start(err));
    SCOPED_ARENA(scratch);
    SCOPED_GIT(repository, made);
    SCOPED_GIT(repository, git);
    TRY(durable_make_folder(request->folder, err));
    TRY_GIT(libgit2.repository_init(&made, request->folder, false), err, "cannot make %s", request->folder);
    if (request->clone)
        TRY(borrow_history(request, err));
    TRY_GIT(libgit2.repository_open(&git, request->folder), err, "cannot open %s", request->folder);
    if (has_commit(git, request->commit))
        return ALGAL_OK;

    SCOPED_ERROR(failure);
    algal_error_set(&failure, ALGAL_INPUT_MISSING, "there is nowhere to fetch %s from", request->ref);
    EACH (url, request->urls) {
        if (fetch_from(git, str_cstr(&scratch, *url), request, &failure) == ALGAL_OK)
            return ALGAL_OK;
        if (algal_cancel_requested(request->cancel))
            return FAIL(err, ALGAL_CANCELLED, "cancelled");
    }
    error_hint(&failure, "run this in a clone after `git fetch origin %s`, or watch again if it has moved",
               request->ref);
    return error_move(err, &failure);
}
