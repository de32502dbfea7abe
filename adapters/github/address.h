/* The ways that people and Git name a repository or a pull request. What passes here is safe within a URL. */
#pragma once

#include "kernel/base/error.h"

constexpr uint64_t PULL_MAX_NUMBER = INT32_MAX;

typedef struct pull_address {
    algal_str host;       /* in lower case, perhaps with a port */
    algal_str repository; /* OWNER/NAME */
    uint64_t number;      /* 0 for a repository alone */
} pull_address;

/* GH_HOST, else the host that GITHUB_API_URL belongs to, else github.com. */
algal_str address_default_host(algal_arena *arena);
/* Whether GitHub itself runs the host, as opposed to the owner of an Enterprise Server. */
bool address_is_cloud(algal_str host);
bool address_is_valid(pull_address address);
bool address_same_repository(pull_address a, pull_address b);

/* A pull request's URL, or `[HOST/]OWNER/NAME#NUMBER`. */
[[nodiscard]] algal_status address_parse_pull(pull_address *out, algal_arena *arena, algal_str text, algal_error *err);
/* `[HOST/]OWNER/NAME`, or the URL of a repository in any of Git's forms. */
[[nodiscard]] bool address_parse_repository(pull_address *out, algal_arena *arena, algal_str text);

algal_str address_url(algal_arena *arena, pull_address address);
/* `text` as part of a path or query. */
algal_str address_escape(algal_arena *arena, algal_str text);
