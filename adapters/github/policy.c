/* What a branch demands of a pull request. Rulesets and classic protection both apply, and no admin is needed. */
#include "adapters/github/evidence.h"

#include "adapters/github/log.h"

constexpr size_t MAX_NAME_BYTES = 512;
constexpr unsigned MAX_THREAD_PAGES = 100;

static const github_resource branch_resource = {
    .fields = FIELDS(SAME("protected"), FIELD("required", "protection.required_status_checks"))};
static const github_resource protection_resource = {.fields = FIELDS(FIELD("required", "required_status_checks"))};
static const github_resource rules_resource = {
    FIELDS(SAME("type"), FIELD("required", "parameters.required_status_checks")), .list = ""};
static const github_field review_fields[] = {
    FIELD("decision", "reviewDecision"),
    FIELD("mergeState", "mergeStateStatus"),
    FIELD("hasMergeQueue", "isMergeQueueEnabled"),
    FIELD("inMergeQueue", "isInMergeQueue"),
    {},
};

void look_require(pull_look *look, const algal_json *name, const algal_json *app_id)
{
    algal_arena *arena = look->client->arena;
    algal_str text = log_clean_line(arena, json_str(name), MAX_NAME_BYTES);
    uint64_t app;
    bool is_tied = json_to_count(&app, app_id);
    const algal_json *wanted = JSON_OBJECT(arena, MEMBER("name", text), MEMBER_IF(is_tied, "appId", app));
    EACH (known, look->required)
        if (is_tied ? algal_json_equal(*known, wanted) : json_is_str(JSON_GET(*known, "name"), text))
            return;
    if (text.len)
        PUSH(arena, &look->required, wanted);
}

static void require_classic(pull_look *look, const algal_json *required)
{
    EACH_ITEM (check, JSON_GET(required, "checks"))
        look_require(look, JSON_GET(*check, "context"), JSON_GET(*check, "app_id"));
    EACH_ITEM (context, JSON_GET(required, "contexts"))
        look_require(look, *context, nullptr);
}

/* A free private repository can have no policy at all. */
static bool plan_has_no_policy(github_reply reply)
{
    return reply.status == 403 && str_contains(reply.refusal, STR("Upgrade to GitHub"));
}

/* Anyone who can read a branch is shown a summary of its protection. The whole, which takes an admin, is a fallback. */
static algal_status read_classic(bool *unprotected, pull_look *look, const char *branch, algal_error *err)
{
    github *client = look->client;
    github_reply summary;
    github_reply whole;
    TRY(github_get(&summary, client, github_path(client, look->address, "/branches/%s", branch), &branch_resource,
                   err));
    const algal_json *is_protected = JSON_GET(summary.value, "protected");
    const algal_json *required = JSON_GET(summary.value, "required");
    *unprotected = is_protected && !json_is_true(is_protected);
    if (*unprotected)
        return ALGAL_OK;
    require_classic(look, required);
    if (look->required.count)
        return ALGAL_OK;

    TRY(github_get(&whole, client, github_path(client, look->address, "/branches/%s/protection", branch),
                   &protection_resource, err));
    require_classic(look, JSON_GET(whole.value, "required"));
    if (!required && !whole.value && !plan_has_no_policy(whole) &&
        !str_contains(whole.refusal, STR("Branch not protected")))
        look->classic_refusal = summary.value ? whole.refusal : summary.refusal;
    return ALGAL_OK;
}

algal_status look_at_policy(pull_look *look, algal_error *err)
{
    github *client = look->client;
    const char *branch = address_escape(client->arena, json_str(JSON_GET(look->pull, "baseRef"))).ptr;
    bool unprotected;
    github_reply rules;
    TRY(read_classic(&unprotected, look, branch, err));
    TRY(github_get(&rules, client, github_path(client, look->address, "/rules/branches/%s", branch), &rules_resource,
                   err));
    EACH_ITEM (rule, rules.value) {
        if (json_str(JSON_GET(*rule, "type")).len)
            PUSH(client->arena, &look->rule_types, JSON_GET(*rule, "type"));
        EACH_ITEM (check, JSON_GET(*rule, "required"))
            look_require(look, JSON_GET(*check, "context"), JSON_GET(*check, "integration_id"));
    }
    bool has_no_rulesets = rules.status == 404 && (unprotected || !address_is_cloud(look->address.host));
    if (!rules.value && !has_no_rulesets && !plan_has_no_policy(rules))
        look_refused(look, "branch rules", "Metadata", rules.refusal);
    EACH (name, look->also_required)
        look_require(look, JSON(client->arena, *name), nullptr);
    return ALGAL_OK;
}

static algal_status read_threads(const algal_json **out, pull_look *look, algal_error *err)
{
    github_reply reply;
    TRY(github_query_review(&reply, look->client, look->address, look->more_threads, err));
    *out = reply.value;
    look->more_threads = nullptr;
    if (!reply.value) {
        look_refused(look, "reviews", "Pull requests", reply.refusal);
        return ALGAL_OK;
    }
    if (!json_is_str(JSON_GET(reply.value, "headRefOid"), json_str(JSON_GET(look->pull, "headSha"))))
        return FAIL(err, ALGAL_IO_FAILED, "a commit was pushed while the pull request was being read");
    const algal_json *threads = JSON_GET(reply.value, "reviewThreads");
    EACH_ITEM (thread, JSON_GET(threads, "nodes"))
        look->unresolved_threads += !json_is_true(JSON_GET(*thread, "isResolved"));
    if (!json_is_true(github_member(threads, "pageInfo.hasNextPage")))
        return ALGAL_OK;
    look->more_threads = github_member(threads, "pageInfo.endCursor");
    return look->more_threads ? ALGAL_OK : FAIL(err, ALGAL_IO_FAILED, "GitHub's answer has an unexpected shape");
}

algal_status look_at_review(pull_look *look, algal_error *err)
{
    if (!look_is_open(look))
        return ALGAL_OK;
    const algal_json *facts;
    TRY(read_threads(&facts, look, err));
    look->review = facts ? github_pick(look->client->arena, facts, review_fields) : nullptr;
    const algal_json *rule = github_member(facts, "baseRef.refUpdateRule");
    EACH_ITEM (context, JSON_GET(rule, "requiredStatusCheckContexts"))
        look_require(look, *context, nullptr);
    /* No classic rule is believable only where rulesets explain why the branch is protected. */
    bool has_only_rulesets = github_member(facts, "baseRef") && look->rule_types.count;
    if (look->classic_refusal.ptr && !rule && !has_only_rulesets)
        look_refused(look, "branch protection", "Contents", look->classic_refusal);
    return ALGAL_OK;
}

algal_status look_at_all_threads(pull_look *look, algal_error *err)
{
    const algal_json *facts;
    for (unsigned page = 1; look->more_threads && page < MAX_THREAD_PAGES; page++)
        TRY(read_threads(&facts, look, err));
    if (look->more_threads)
        look_refused(look, "reviews", "Pull requests", STR("there are more than 10000 threads"));
    return ALGAL_OK;
}
