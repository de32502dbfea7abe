/* Why a check failed: its annotations, and its log or, from an App other than Actions, its own summary. */
#include "adapters/github/evidence.h"

#include "adapters/github/log.h"
#include "adapters/http/url.h"
#include "kernel/os/system.h"

#include <inttypes.h>

constexpr size_t MAX_LOG_BYTES = 128UL * 1024 * 1024;
constexpr int64_t LOG_TIMEOUT_MS = 60'000;
constexpr unsigned MAX_REDIRECTS = 3;
constexpr size_t MAX_ANNOTATIONS = 10;

static const github_resource annotations_resource = {
    FIELDS(SAME("path"), FIELD("line", "start_line"), FIELD("level", "annotation_level"),
           {.name = "message", .max_bytes = 1024}),
    "",
    .first_page = true,
};
static const github_resource output_resource = {
    .fields =
        FIELDS(FIELD("title", "output.title"), {"summary", "output.summary", 2048}, {"text", "output.text", 2048})};

/* The API redirects to a signed link on another host, which gets no token and is never kept. */
static algal_status open_log(http_response *out, algal_arena *arena, github *client, algal_str url, algal_error *err)
{
    for (unsigned redirects = 0; url.ptr && redirects <= MAX_REDIRECTS; redirects++) {
        if (url_is_loopback(url) && !url_is_loopback(client->login->rest))
            return FAIL(err, ALGAL_CAPABILITY_DENIED, "its link leads to this machine");
        http_request elsewhere = {.url = url,
                                  .max_bytes = MAX_LOG_BYTES,
                                  .deadline = os_deadline_in(LOG_TIMEOUT_MS),
                                  .cancel = client->cancel};
        TRY(github_owns(client, url)
                ? github_exchange(out, arena, client, (github_request){url, .max_bytes = MAX_LOG_BYTES}, err)
                : http_open(out, arena, &elsewhere, err));
        url = github_redirect(arena, client, out);
    }
    return out->status == 200 ? ALGAL_OK : FAIL(err, ALGAL_IO_FAILED, "the answer had status %u", out->status);
}

static algal_status read_log(const algal_json **out, pull_look *look, uint64_t id, algal_error *err)
{
    github *client = look->client;
    algal_str url = STR_JOIN(client->arena, client->login->rest,
                             github_path(client, look->address, "/actions/jobs/%" PRIu64 "/logs", id));
    /* A job that has ended writes no more. */
    *out = algal_json_get(client->cache, url);
    if (!*out) {
        SCOPED_ARENA(scratch);
        http_response response = {};
        TRY(open_log(&response, &scratch, client, url, err));
        log_sieve sieve = log_sieve_start(&scratch);
        for (algal_str piece = STR(""); piece.ptr && !sieve.finished; log_sieve_add(&sieve, piece))
            TRY(http_read(&piece, &response, err));
        *out = JSON(client->arena, github_redact(&scratch, client, log_sieve_finish(&sieve)));
    }
    PUSH(client->arena, &client->kept, {url, *out});
    return ALGAL_OK;
}

static algal_status read_output(const algal_json **out, pull_look *look, uint64_t id, algal_error *err)
{
    github *client = look->client;
    github_reply reply;
    TRY(github_get(&reply, client, github_path(client, look->address, "/check-runs/%" PRIu64, id), &output_resource,
                   err));
    if (!reply.value)
        return FAIL(err, ALGAL_CAPABILITY_DENIED, "%.*s", STR_ARG(reply.refusal));
    str_list parts = {};
    for (const github_field *field = output_resource.fields; field->name; field++)
        if (json_str(github_member(reply.value, field->name)).len)
            PUSH(client->arena, &parts, json_str(github_member(reply.value, field->name)));
    *out = JSON(client->arena, str_join(client->arena, parts.items, parts.count, STR("\n")));
    return ALGAL_OK;
}

/* Failures come first, so that warnings cannot crowd them out. */
static algal_status read_annotations(json_items *out, pull_look *look, uint64_t id, algal_error *err)
{
    github *client = look->client;
    github_reply reply;
    TRY(github_get(&reply, client, github_path(client, look->address, "/check-runs/%" PRIu64 "/annotations", id),
                   &annotations_resource, err));
    for (int failures = 1; failures >= 0; failures--)
        EACH_ITEM (note, reply.value)
            if (json_is_str(JSON_GET(*note, "level"), STR("failure")) == failures && out->count < MAX_ANNOTATIONS)
                PUSH(client->arena, out, *note);
    return ALGAL_OK;
}

algal_status look_at_failure(pull_look *look, const algal_json *check, algal_error *err)
{
    algal_arena *arena = look->client->arena;
    uint64_t id;
    if (!json_is_str(JSON_GET(check, "kind"), STR("check")) || !json_to_count(&id, JSON_GET(check, "id")))
        return ALGAL_OK;
    json_items annotations = {};
    TRY(read_annotations(&annotations, look, id, err));

    /* Logs expire, and their host can be down. The job has failed all the same. */
    SCOPED_ERROR(missing);
    const algal_json *log = nullptr;
    bool is_job = json_is_str(JSON_GET(check, "app"), STR("github-actions"));
    algal_status status = is_job ? read_log(&log, look, id, &missing) : read_output(&log, look, id, &missing);
    if (status == ALGAL_CANCELLED || look->client->limited)
        return error_move(err, &missing);
    PUSH(arena, &look->details,
         {str_format(arena, "%" PRIu64, id),
          JSON_OBJECT(arena, MEMBER("annotations", json_array_of(arena, annotations)), MEMBER("log", log),
                      MEMBER_IF(!log, "logMissing", missing.message))});
    return ALGAL_OK;
}
