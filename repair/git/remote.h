/* Where a repository's branches go, and fetching a commit without writing to that repository. */
#pragma once

#include "repair/git/repo.h"

/* The URL of each remote: `upstream`, `github` and `origin` first, as those are where pull requests are opened. */
str_list repo_remotes(algal_arena *arena, repo *source);

typedef struct branch_links {
    algal_str name;
    algal_str pushed_as;
    algal_str push_url;     /* absent when there is no such remote */
    algal_str upstream_url; /* these two are absent when it follows nothing */
    algal_str upstream_ref;
    str_list remotes;
} branch_links;

/* Of the branch that is checked out. There must be one. */
[[nodiscard]] algal_status repo_branch_links(branch_links *out, algal_arena *arena, repo *source, algal_error *err);

typedef struct fetch_request {
    const char *folder; /* a repository of our own, made if need be */
    str_list urls;      /* tried in turn, with the passwords of Git's helpers and the keys of the SSH agent */
    const char *ref;
    object_name commit; /* what the ref must lead to, or have in its history */
    repo *clone;        /* its objects are borrowed and not fetched; may be nullptr */
    const algal_cancel *cancel;
} fetch_request;

[[nodiscard]] algal_status repo_fetch(const fetch_request *request, algal_error *err);
/* Lets `source` read another folder of objects while it is open. Nothing on disk changes. */
[[nodiscard]] algal_status repo_borrow(repo *source, const char *objects, algal_error *err);
