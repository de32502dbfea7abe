/* What only GraphQL knows. It reports its failures within a 200, perhaps beside half an answer. */
#include "adapters/github/client.h"

#include "adapters/github/log.h"

constexpr size_t MAX_MESSAGE_BYTES = 300;

static const char review_query[] = {
#embed "adapters/github/review.graphql"
};

static bool is_lasting(const algal_json *error)
{
    algal_str type = json_str(JSON_GET(error, "type"));
    return str_is(type, "NOT_FOUND") || str_is(type, "FORBIDDEN") || str_is(type, "INSUFFICIENT_SCOPES") ||
           json_is_str(github_member(error, "extensions.code"), STR("undefinedField"));
}

/* REST has the same rule, so a token that may not read it here still gets an answer. */
static bool concerns_only_the_rule(const algal_json *error)
{
    return is_lasting(error) && json_has_string(JSON_GET(error, "path"), STR("baseRef"));
}

static algal_status check_errors(github_reply *out, github *client, const http_response *response,
                                 const algal_json *errors, algal_error *err)
{
    EACH_ITEM (error, errors) {
        algal_str message = log_clean_line(client->arena, json_str(JSON_GET(*error, "message")), MAX_MESSAGE_BYTES);
        if (str_starts_with(json_str(JSON_GET(*error, "type")), STR("RATE_LIMIT")) ||
            strcasestr(message.ptr, "rate limit"))
            return github_fail_limited(client, response, err);
        if (!is_lasting(*error))
            return FAIL(err, ALGAL_IO_FAILED, "GitHub's GraphQL API failed: %s", message.ptr);
        if (!concerns_only_the_rule(*error))
            out->refusal = message;
    }
    return ALGAL_OK;
}

algal_status github_query_review(github_reply *out, github *client, pull_address pull, const algal_json *after,
                                 algal_error *err)
{
    algal_arena *arena = client->arena;
    size_t slash = str_find(pull.repository, STR("/"));
    const algal_json *variables = JSON_OBJECT(arena, MEMBER("owner", str_take(pull.repository, slash)),
                                              MEMBER("name", str_drop(pull.repository, slash + 1)),
                                              MEMBER("number", pull.number), MEMBER("after", after));
    algal_str query = {review_query, sizeof review_query};
    query = algal_json_text(arena, JSON_OBJECT(arena, MEMBER("query", query), MEMBER("variables", variables)));

    *out = (github_reply){};
    http_response response;
    const algal_json *body;
    TRY(github_exchange(&response, arena, client, (github_request){client->login->graphql, .query = query}, err));
    if (response.status != 200) {
        *out = github_refusal(client, &response);
        return ALGAL_OK;
    }
    TRY(github_read_json(&body, arena, client, &response, err));
    TRY(check_errors(out, client, &response, JSON_GET(body, "errors"), err));
    if (out->refusal.ptr)
        return ALGAL_OK;
    out->value = github_member(body, "data.repository.pullRequest");
    if (!json_is(github_member(out->value, "reviewThreads.nodes"), ALGAL_JSON_ARRAY))
        return FAIL(err, ALGAL_IO_FAILED, "GitHub's answer has an unexpected shape");
    /* A rule that was withheld must not look like none. */
    if (json_count(JSON_GET(body, "errors")))
        out->value = json_without(arena, out->value, STR("baseRef"));
    return ALGAL_OK;
}
