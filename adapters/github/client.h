/*
 * Reading GitHub, and nothing else: there is GET, and there are the queries in this folder. An answer has one of three
 * meanings, which callers must not confuse:
 *
 *     a value       GitHub said so
 *     a refusal     this token may not know, which is not the same as "there is none"
 *     an error      nothing was learnt this time (a 502, a rate limit, a list that moved), so ask again later
 */
#pragma once

#include "adapters/github/login.h"
#include "adapters/http/http.h"
#include "kernel/json/json.h"

/* One of the two primary limits, as the last answer gave it. */
typedef struct github_quota {
    int64_t spent; /* by this client */
    int64_t limit; /* an hour; 0 where there is none */
    int64_t remaining;
    int64_t reset_ms; /* since the Unix epoch */
} github_quota;

/* One look at GitHub. Set the first group of members and leave the rest zero. */
typedef struct github {
    algal_arena *arena;
    const github_login *login;
    const algal_cancel *cancel;
    int64_t now_ms;
    const algal_json *cache; /* the last look's `kept`, as an object; or nullptr */
    bool retry_refusals;     /* do not trust those in the cache */

    json_members kept; /* the cache for the next look */
    bool changed;      /* some REST answer did not come from the cache */
    github_quota rest;
    github_quota graphql;
    bool limited;     /* the error was a rate limit */
    int64_t asked_ms; /* how long GitHub asked us to stay away, or 0 */
} github;

/* A member to keep of an object. Its text is cleaned and cut, and null is left out. A table ends with `{}`. */
typedef struct github_field {
    const char *name;
    const char *path; /* in GitHub's object, such as `head.sha`; nullptr if it is `name` */
    size_t max_bytes; /* 0 for the size of a name */
} github_field;

#define FIELDS(...) ((const github_field[]){__VA_ARGS__, {}})
#define FIELD(member, from) {.name = (member), .path = (from)}
#define SAME(member) {.name = (member)}

typedef struct github_resource {
    const github_field *fields;
    const char *list; /* the member that holds the items; "" if the answer is an array, nullptr for one object */
    size_t max_items; /* a longer list is refused; 0 for the default */
    bool first_page;  /* the rest is not wanted */
} github_resource;

typedef struct github_reply {
    const algal_json *value; /* nullptr after a refusal */
    unsigned status;         /* of a refusal */
    algal_str refusal;
} github_reply;

/* Reads `path`, and every page of it. What has not changed since the last look costs no quota. */
[[nodiscard]] algal_status github_get(github_reply *out, github *client, algal_str path,
                                      const github_resource *resource, algal_error *err);
/* The facts of review.graphql, for the page of threads after the cursor `after`, which may be nullptr. */
[[nodiscard]] algal_status github_query_review(github_reply *out, github *client, pull_address pull,
                                               const algal_json *after, algal_error *err);

/* `/repos/OWNER/NAME`, and then the rest. */
[[gnu::format(printf, 3, 4)]] algal_str github_path(const github *client, pull_address pull, const char *format, ...);
/* The value at a path such as `head.sha`, or nullptr. */
const algal_json *github_member(const algal_json *object, const char *path);
const algal_json *github_pick(algal_arena *arena, const algal_json *object, const github_field *fields);

/* ---- exchange.c ---- */

typedef struct github_request {
    algal_str url; /* on the API's origin */
    algal_str etag;
    algal_str query; /* the body of a GraphQL request */
    size_t max_bytes;
} github_request;

/* Opens a response. A rate limit or a fault of the server is an error, and a refusal has its body read. */
[[nodiscard]] algal_status github_exchange(http_response *out, algal_arena *arena, github *client,
                                           github_request request, algal_error *err);
/* Reads the rest of a response as JSON. */
[[nodiscard]] algal_status github_read_json(const algal_json **out, algal_arena *arena, const github *client,
                                            http_response *response, algal_error *err);
algal_status github_fail_limited(github *client, const http_response *response, algal_error *err);
github_reply github_refusal(const github *client, const http_response *response);
/* Where a response redirects to, or the absent view. */
algal_str github_redirect(algal_arena *arena, const github *client, const http_response *response);
bool github_owns(const github *client, algal_str url);
/* `text` without the token, should a server or a job have echoed it. */
algal_str github_redact(algal_arena *arena, const github *client, algal_str text);
