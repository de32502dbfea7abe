#include "adapters/github/evidence.h"

#include "adapters/http/url.h"

#include <inttypes.h>
#include <time.h>

/* GitHub returns no more for a search by commit. */
constexpr size_t MAX_RUNS = 1000;
constexpr size_t SHA_DIGITS = 40;

static const github_resource pull_resource = {
    .fields = FIELDS(SAME("state"), SAME("merged"), SAME("draft"), SAME("title"), SAME("mergeable"),
                     FIELD("headSha", "head.sha"), FIELD("headRepository", "head.repo.full_name"),
                     FIELD("baseSha", "base.sha"), FIELD("baseRef", "base.ref"),
                     FIELD("baseRepository", "base.repo.full_name"), FIELD("cloneUrl", "base.repo.clone_url"),
                     FIELD("mergeSha", "merge_commit_sha"), FIELD("updatedAt", "updated_at")),
};
static const github_resource runs_resource = {
    FIELDS(SAME("id"), SAME("name"), SAME("event"), SAME("status"), SAME("conclusion"),
           FIELD("workflowId", "workflow_id"), FIELD("suiteId", "check_suite_id"), FIELD("attempt", "run_attempt"),
           FIELD("startedAt", "run_started_at"), FIELD("url", "html_url")),
    "workflow_runs",
    .max_items = MAX_RUNS,
};
/* The jobs of a workflow run have the same members, less the App and the suite. */
static const github_field check_fields[] = {
    SAME("id"),
    SAME("name"),
    SAME("status"),
    SAME("conclusion"),
    FIELD("app", "app.slug"),
    FIELD("appId", "app.id"),
    FIELD("suiteId", "check_suite.id"),
    FIELD("completedAt", "completed_at"),
    FIELD("url", "html_url"),
    {},
};
static const github_resource checks_resource = {check_fields, .list = "check_runs"};
static const github_resource jobs_resource = {check_fields, .list = "jobs"};
static const github_resource statuses_resource = {
    FIELDS(SAME("id"), FIELD("name", "context"), FIELD("status", "state"), SAME("description"),
           FIELD("url", "target_url"), FIELD("completedAt", "updated_at")),
    .list = "statuses",
};
static const github_resource commit_resource = {.fields = FIELDS(SAME("parents"))};
static const github_resource repository_resource = {.fields = FIELDS(FIELD("parent", "parent.full_name"))};
static const github_resource pulls_resource = {FIELDS(SAME("number")), "", .first_page = true};

void look_refused(pull_look *look, const char *what, const char *permission, algal_str refusal)
{
    algal_arena *arena = look->client->arena;
    PUSH(arena, &look->unreadable,
         JSON_OBJECT(arena, MEMBER("what", what), MEMBER("permission", permission), MEMBER("answer", refusal)));
}

bool look_is_open(const pull_look *look)
{
    return json_is_str(JSON_GET(look->pull, "state"), STR("open"));
}

static const char *sha_of(const pull_look *look, const char *member)
{
    algal_str sha = json_str(github_member(look->pull, member));
    const char *text = str_cstr(look->client->arena, sha);
    return sha.len == SHA_DIGITS && strspn(text, "0123456789abcdef") == SHA_DIGITS ? text : nullptr;
}

static void note_activity(pull_look *look, const algal_json *time)
{
    SCOPED_ARENA(scratch);
    struct tm parts = {};
    if (!time || !strptime(str_cstr(&scratch, json_str(time)), "%Y-%m-%dT%H:%M:%S", &parts))
        return;
    int64_t ms = (int64_t)timegm(&parts) * 1000;
    look->active_ms = ms > look->active_ms ? ms : look->active_ms;
}

static void add_checks(pull_look *look, const algal_json *checks, const algal_json *common)
{
    algal_arena *arena = look->client->arena;
    EACH_ITEM (check, checks) {
        SCOPED_ARENA(scratch);
        json_members members = {};
        EACH_MEMBER (member, *check)
            PUSH(&scratch, &members, *member);
        EACH_MEMBER (member, common)
            PUSH(&scratch, &members, *member);
        PUSH(arena, &look->checks, json_object_of(arena, members));
        note_activity(look, JSON_GET(*check, "completedAt"));
    }
}

static algal_status read_runs(pull_look *look, const char *head, algal_error *err)
{
    github *client = look->client;
    github_reply reply;
    TRY(github_get(&reply, client, github_path(client, look->address, "/actions/runs?head_sha=%s", head),
                   &runs_resource, err));
    EACH_ITEM (run, reply.value)
        PUSH(client->arena, &look->runs, *run);
    bool has_no_actions = reply.status == 404 && !address_is_cloud(look->address.host);
    if (!reply.value && !has_no_actions)
        look_refused(look, "workflow runs", "Actions", reply.refusal);
    return ALGAL_OK;
}

/* A fine-grained token cannot read the checks of a private repository, but it can read a failed run's jobs. */
static algal_status read_failed_jobs(pull_look *look, algal_error *err)
{
    github *client = look->client;
    EACH (run, look->runs) {
        uint64_t id;
        github_reply reply;
        if (!json_is_str(JSON_GET(*run, "conclusion"), STR("failure")) || !json_to_count(&id, JSON_GET(*run, "id")))
            continue;
        TRY(github_get(&reply, client, github_path(client, look->address, "/actions/runs/%" PRIu64 "/jobs", id),
                       &jobs_resource, err));
        add_checks(look, reply.value,
                   JSON_OBJECT(client->arena, MEMBER("kind", "check"), MEMBER("app", "github-actions"),
                               MEMBER("suiteId", JSON_GET(*run, "suiteId"))));
    }
    return ALGAL_OK;
}

static algal_status read_results(pull_look *look, const char *sha, bool of_merge, algal_error *err)
{
    static const struct {
        const char *kind, *path, *what, *permission;
        const github_resource *resource;
    } systems[] = {{"check", "check-runs", "check runs", "Checks", &checks_resource},
                   {"status", "status", "commit statuses", "Commit statuses", &statuses_resource}};
    github *client = look->client;
    for (size_t i = 0; i < COUNT_OF(systems); i++) {
        github_reply reply;
        TRY(github_get(&reply, client, github_path(client, look->address, "/commits/%s/%s", sha, systems[i].path),
                       systems[i].resource, err));
        add_checks(look, reply.value,
                   JSON_OBJECT(client->arena, MEMBER("kind", systems[i].kind), MEMBER_IF(of_merge, "onMerge", true)));
        /* GitHub makes and drops test merges as it pleases. */
        if (reply.value || (of_merge && (reply.status == 404 || reply.status == 422)))
            continue;
        look_refused(look, systems[i].what, systems[i].permission, reply.refusal);
        if (!of_merge && systems[i].resource == &checks_resource)
            TRY(read_failed_jobs(look, err));
    }
    return ALGAL_OK;
}

/* A test merge may still be that of an earlier head. Its first parent does not matter, as the base moves freely. */
static algal_status read_test_merge(pull_look *look, algal_error *err)
{
    github *client = look->client;
    const char *sha = sha_of(look, "mergeSha");
    size_t before = look->checks.count;
    if (!sha || !json_is_true(JSON_GET(look->pull, "mergeable")))
        return ALGAL_OK;
    TRY(read_results(look, sha, true, err));
    if (look->checks.count == before)
        return ALGAL_OK;
    github_reply commit;
    TRY(github_get(&commit, client, github_path(client, look->address, "/git/commits/%s", sha), &commit_resource, err));
    const algal_json *merged = JSON_GET(json_item(JSON_GET(commit.value, "parents"), 1), "sha");
    if (!commit.value)
        look_refused(look, "test merge", "Contents", commit.refusal);
    else if (!json_is_str(merged, json_str(JSON_GET(look->pull, "headSha"))))
        return FAIL(err, ALGAL_IO_FAILED, "GitHub has not yet made a test merge of the newest commit");
    look->merge_sha = JSON(client->arena, sha);
    return ALGAL_OK;
}

/* An API can send a fetch only to its own site, or from this machine to this machine. */
static const algal_json *trusted_clone_url(const pull_look *look)
{
    const algal_json *value = JSON_GET(look->pull, "cloneUrl");
    algal_str url = json_str(value);
    if (url_is_loopback(look->client->login->rest))
        return url_is_loopback(url) || str_starts_with(url, STR("file://")) || str_starts_with(url, STR("/")) ? value
                                                                                                              : nullptr;
    return str_equal(url_origin(url), STR_JOIN(look->client->arena, STR("https://"), look->address.host)) ? value
                                                                                                          : nullptr;
}

algal_status look_at_checks(pull_look *look, algal_error *err)
{
    github *client = look->client;
    github_reply reply;
    TRY(github_get(&reply, client, github_path(client, look->address, "/pulls/%" PRIu64, look->address.number),
                   &pull_resource, err));
    look->pull = reply.value;
    if (!look->pull) {
        look_refused(look, "pull request", "Pull requests", reply.refusal);
        return ALGAL_OK;
    }
    const char *head = sha_of(look, "headSha");
    if (!head || !JSON_GET(look->pull, "state") || !json_str(JSON_GET(look->pull, "baseRef")).len)
        return FAIL(err, ALGAL_IO_FAILED, "GitHub's answer has an unexpected shape");
    if (!look_is_open(look))
        return ALGAL_OK;
    look->clone_url = trusted_clone_url(look);
    note_activity(look, JSON_GET(look->pull, "updatedAt"));
    /* Runs come before checks, so that every job of a run that is seen to have ended is seen too. */
    TRY(read_runs(look, head, err));
    TRY(read_results(look, head, false, err));
    TRY(read_test_merge(look, err));
    return look_at_policy(look, err);
}

/* What changes with each comment, or each commit on the base, is left out: it is no news. */
static const algal_json *pull_facts(const pull_look *look)
{
    algal_arena *arena = look->client->arena;
    const algal_json *pull = look->pull;
    algal_str head = json_str(JSON_GET(pull, "headRepository"));
    bool is_fork = !head.ptr || !json_is_str(JSON_GET(pull, "baseRepository"), head);
    const algal_json *revision =
        JSON_OBJECT(arena, MEMBER("headSha", sha_of(look, "headSha")), MEMBER("baseSha", sha_of(look, "baseSha")),
                    MEMBER("mergeSha", look->merge_sha));
    return JSON_OBJECT(
        arena,
        MEMBER("state", json_is_true(JSON_GET(pull, "merged")) ? STR("merged") : json_str(JSON_GET(pull, "state"))),
        MEMBER("title", JSON_GET(pull, "title")), MEMBER("draft", json_is_true(JSON_GET(pull, "draft"))),
        MEMBER("mergeable", JSON_GET(pull, "mergeable")), MEMBER("baseRef", JSON_GET(pull, "baseRef")),
        MEMBER("fork", is_fork), MEMBER("cloneUrl", look->clone_url), MEMBER("revision", revision));
}

const algal_json *look_evidence(const pull_look *look)
{
    algal_arena *arena = look->client->arena;
    return JSON_OBJECT(arena, MEMBER("contract", "algal.github-evidence.v1"), MEMBER("host", look->address.host),
                       MEMBER("repository", look->address.repository), MEMBER("pullNumber", look->address.number),
                       MEMBER_IF(look->pull, "pull", pull_facts(look)),
                       MEMBER("runs", json_array_of(arena, look->runs)),
                       MEMBER("checks", json_array_of(arena, look->checks)),
                       MEMBER("requiredChecks", json_array_of(arena, look->required)),
                       MEMBER("ruleTypes", json_array_of(arena, look->rule_types)),
                       MEMBER_IF(look->review, "review",
                                 JSON_WITH(arena, look->review, MEMBER("unresolvedThreads", look->unresolved_threads))),
                       MEMBER("details", json_object_of(arena, look->details)),
                       MEMBER("unreadable", json_array_of(arena, look->unreadable)));
}

static algal_status find_in(pull_address *repository, github *client, algal_str head, algal_error *err)
{
    github_reply reply;
    TRY(github_get(&reply, client, github_path(client, *repository, "/pulls?state=open&head=%s", head.ptr),
                   &pulls_resource, err));
    if (!reply.value)
        return FAIL(err, ALGAL_CAPABILITY_DENIED, "cannot list the pull requests of %.*s: %.*s",
                    STR_ARG(repository->repository), STR_ARG(reply.refusal));
    if (json_count(reply.value) > 1)
        return FAIL_HINT(err, ALGAL_INPUT_MISSING, "give the URL of the one to watch",
                         "this branch has %zu open pull requests", json_count(reply.value));
    if (!json_to_count(&repository->number, JSON_GET(json_item(reply.value, 0), "number")))
        repository->number = 0;
    return ALGAL_OK;
}

algal_status github_find_pull(pull_address *out, github *client, pull_address repository, algal_str owner,
                              algal_str branch, algal_error *err)
{
    algal_str head = address_escape(client->arena, STR_JOIN(client->arena, owner, STR(":"), branch));
    *out = repository;
    TRY(find_in(out, client, head, err));
    if (out->number)
        return ALGAL_OK;
    github_reply reply;
    TRY(github_get(&reply, client, github_path(client, repository, "%s", ""), &repository_resource, err));
    out->repository = json_str(JSON_GET(reply.value, "parent"));
    return address_is_valid(*out) ? find_in(out, client, head, err) : ALGAL_OK;
}
