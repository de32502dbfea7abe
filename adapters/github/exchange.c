/* One request: the only place where the token is sent, and where limits and faults are told from refusals. */
#include "adapters/github/client.h"

#include "adapters/github/log.h"
#include "adapters/http/url.h"
#include "kernel/base/text.h"
#include "kernel/os/system.h"

#include <stdlib.h>

constexpr int64_t REQUEST_TIMEOUT_MS = 30'000;
constexpr size_t MAX_ANSWER_BYTES = 16UL * 1024 * 1024;
constexpr size_t MAX_MESSAGE_BYTES = 300;
/* Anything shorter is no real token, and might be part of any word. */
constexpr size_t MIN_SECRET_BYTES = 12;
constexpr int64_t MAX_HEADER_NUMBER = INT64_C(1) << 40;

static int64_t header_number(const http_response *response, const char *name, int64_t fallback)
{
    algal_str text = http_response_header(response, name);
    int64_t number = text.len ? strtoll(text.ptr, nullptr, 10) : -1;
    return number >= 0 && number < MAX_HEADER_NUMBER ? number : fallback;
}

static void note_quota(github_quota *quota, const http_response *response)
{
    quota->spent += response->status != 304;
    quota->limit = header_number(response, "x-ratelimit-limit", quota->limit);
    quota->remaining = header_number(response, "x-ratelimit-remaining", quota->limit);
    quota->reset_ms = header_number(response, "x-ratelimit-reset", 0) * 1000;
}

static bool is_exhausted(const http_response *response)
{
    return header_number(response, "x-ratelimit-remaining", 1) == 0;
}

algal_status github_fail_limited(github *client, const http_response *response, algal_error *err)
{
    int64_t wait_ms = http_retry_after_ms(response);
    if (wait_ms < 0 && is_exhausted(response))
        wait_ms = (header_number(response, "x-ratelimit-reset", 0) * 1000) - os_wall_ms();
    client->limited = true;
    client->asked_ms = wait_ms > 0 ? wait_ms : 0;
    return FAIL(err, ALGAL_IO_FAILED, "GitHub's rate limit was reached");
}

static bool shows_limit(const http_response *response)
{
    const char *body = str_chars(response->body);
    return response->status == 429 ||
           (response->status == 403 && (http_retry_after_ms(response) >= 0 || is_exhausted(response) ||
                                        strcasestr(body, "rate limit") || strcasestr(body, "abuse detection")));
}

algal_status github_exchange(http_response *out, algal_arena *arena, github *client, github_request request,
                             algal_error *err)
{
    /* Later versions drop `merge_commit_sha`. */
    http_request sent = {
        .url = request.url,
        HTTP_HEADERS({"Authorization", STR_JOIN(arena, STR("Bearer "), client->login->token)},
                     {"Accept", STR("application/vnd.github+json")}, {"X-GitHub-Api-Version", STR("2022-11-28")},
                     {"If-None-Match", request.etag},
                     {"Content-Type", request.query.ptr ? STR("application/json") : (algal_str){}}),
        .body = request.query,
        .max_bytes = request.max_bytes ? request.max_bytes : MAX_ANSWER_BYTES,
        .deadline = os_deadline_in(REQUEST_TIMEOUT_MS),
        .cancel = client->cancel,
    };
    TRY(http_open(out, arena, &sent, err));
    note_quota(request.query.ptr ? &client->graphql : &client->rest, out);
    if (out->status == 200)
        return ALGAL_OK;
    TRY(http_read_rest(out, MAX_ANSWER_BYTES, err));
    if (shows_limit(out))
        return github_fail_limited(client, out, err);
    if (out->status >= 300 && out->status < 500 && out->status != 408)
        return ALGAL_OK;
    client->asked_ms = http_retry_after_ms(out) > 0 ? http_retry_after_ms(out) : 0;
    return FAIL(err, ALGAL_IO_FAILED, "GitHub answered with status %u", out->status);
}

algal_str github_redact(algal_arena *arena, const github *client, algal_str text)
{
    algal_str token = client->login->token;
    bool leaks = token.len >= MIN_SECRET_BYTES && str_contains(text, token);
    return leaks ? str_replace(arena, text, token, STR("***")) : text;
}

algal_status github_read_json(const algal_json **out, algal_arena *arena, const github *client, http_response *response,
                              algal_error *err)
{
    TRY(http_read_rest(response, MAX_ANSWER_BYTES, err));
    algal_str text = text_repair(arena, github_redact(arena, client, response->body));
    TRY_AT(json_parse_in_place(out, arena, text, JSON_MAX_VALUES, err), err, "GitHub's answer");
    return ALGAL_OK;
}

github_reply github_refusal(const github *client, const http_response *response)
{
    SCOPED_ARENA(scratch);
    SCOPED_ERROR(not_json);
    const algal_json *body;
    algal_str message = STR("refused");
    if (algal_json_parse(&body, &scratch, response->body, &not_json) == ALGAL_OK && JSON_GET(body, "message"))
        message = github_redact(&scratch, client, json_str(JSON_GET(body, "message")));
    message = log_clean_line(&scratch, message, MAX_MESSAGE_BYTES);
    return (github_reply){nullptr, response->status,
                          str_format(client->arena, "%u %.*s", response->status, STR_ARG(message))};
}

algal_str github_redirect(algal_arena *arena, const github *client, const http_response *response)
{
    algal_str location = http_response_header(response, "location");
    if (response->status / 100 != 3 || response->status == 304 || !location.len)
        return (algal_str){};
    return STR_JOIN(arena, location.ptr[0] == '/' ? url_origin(client->login->rest) : STR(""), location);
}

bool github_owns(const github *client, algal_str url)
{
    return str_equal(url_origin(url), url_origin(client->login->rest));
}
