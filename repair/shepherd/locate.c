/* From the branch that is checked out to its pull request. */
#include "repair/shepherd/shepherd.h"

#include "adapters/github/evidence.h"
#include "kernel/os/system.h"
#include "repair/git/remote.h"

/* A clone may name any host, so it cannot be what decides that an Enterprise token is sent to one. */
static bool read_remote(pull_address *out, algal_arena *arena, algal_str url)
{
    return str_contains(url, STR(":")) && address_parse_repository(out, arena, url) &&
           (address_is_cloud(out->host) || str_equal(out->host, address_default_host(arena)));
}

static algal_status search(pull_address *out, algal_arena *arena, shepherd_site *site, pull_address head,
                           const branch_links *branch, algal_error *err)
{
    TRY(shepherd_log_in(site, head.host, err));
    github client = {arena, &site->login, site->cancel, .now_ms = os_wall_ms()};
    algal_str owner = str_take(head.repository, str_find(head.repository, STR("/")));
    *out = (pull_address){};
    EACH (url, branch->remotes) {
        pull_address base;
        if (!out->number && read_remote(&base, arena, *url) && str_equal(base.host, head.host))
            TRY(github_find_pull(out, &client, base, owner, branch->pushed_as, err));
    }
    return ALGAL_OK;
}

algal_status shepherd_locate(pull_address *out, algal_arena *arena, shepherd_site *site, const char *folder,
                             algal_error *err)
{
    repo *source;
    branch_links branch;
    pull_address head;
    TRY(repo_find(&source, arena, folder, err));
    if (!source)
        return FAIL_HINT(err, ALGAL_INPUT_MISSING, "give the pull request's URL", "this is not a Git repository");
    TRY(repo_branch_links(&branch, arena, source, err));

    /* `gh pr checkout` leaves a branch that follows `refs/pull/NUMBER/head`. */
    algal_str number = branch.upstream_ref;
    if (str_strip_prefix(&number, STR("refs/pull/")) && str_strip_suffix(&number, STR("/head")) &&
        read_remote(&head, arena, branch.upstream_url))
        return address_parse_pull(out, arena, STR_JOIN(arena, head.host, STR("/"), head.repository, STR("#"), number),
                                  err);
    if (!read_remote(&head, arena, branch.push_url))
        return FAIL_HINT(err, ALGAL_INPUT_MISSING,
                         "give the pull request's URL, or set GH_HOST for an Enterprise Server",
                         "the branch %s is not pushed to a GitHub remote", branch.name.ptr);
    TRY(search(out, arena, site, head, &branch, err));
    if (!out->number)
        return FAIL_HINT(err, ALGAL_INPUT_MISSING, "open one, or give its URL",
                         "the branch %s has no open pull request", branch.name.ptr);
    return ALGAL_OK;
}
