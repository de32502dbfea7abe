#include "repair/shepherd/verdict.h"

static void find(verdict *judged, weight kind, const char *code, algal_str subject, const char *who, algal_str what)
{
    algal_str reason = STR_JOIN(judged->arena, str_of(code), subject.len ? STR(":") : STR(""), subject);
    PUSH(judged->arena, &judged->findings, {kind, reason, who, what});
    judged->weight = kind > judged->weight ? kind : judged->weight;
}

static void find_plain(verdict *judged, weight kind, const char *code, const char *who, const char *what)
{
    find(judged, kind, code, STR(""), who, str_of(what));
}

/* GitHub cannot say whether this will come by itself. It is waited for until it is overdue, and then it is somebody's.
 */
static void expect(verdict *judged, const char *code, algal_str subject, const char *who, algal_str what)
{
    find(judged, judged->overdue ? WEIGHT_LATER : WEIGHT_EXPECTED, code, subject, who, what);
}

static void judge_results(verdict *judged)
{
    static const struct {
        weight weight;
        const char *code, *who, *before, *after;
    } meanings[] = {
        [STANDING_FAILED] = {WEIGHT_FAILED, "check-failed", "author", "fix `", "`, which failed"},
        [STANDING_UNAPPROVED] = {WEIGHT_NOW, "workflow-approval-required", "maintainer", "approve the run of `",
                                 "`, which cannot start without that"},
        [STANDING_ATTENTION] = {WEIGHT_LATER, "check-needs-action", "author", "open `", "` and do what it asks"},
        [STANDING_CANCELLED] = {WEIGHT_LATER, "check-cancelled", "maintainer", "run `",
                                "` again, as it was stopped before it had a result"},
        [STANDING_HELD] = {WEIGHT_EXPECTED, "check-waiting", "reviewer", "approve the deployment that holds `", "`"},
        [STANDING_RUNNING] = {WEIGHT_UNFINISHED, "check-pending", "ci", "finish `", "`"},
    };
    EACH (result, judged->results.counted) {
        if (result->standing == STANDING_PASSED)
            continue;
        auto meaning = meanings[result->standing];
        algal_str what = STR_JOIN(judged->arena, str_of(meaning.before), result->name, str_of(meaning.after));
        if (meaning.weight == WEIGHT_EXPECTED)
            expect(judged, meaning.code, result->name, meaning.who, what);
        else
            find(judged, meaning.weight, meaning.code, result->name, meaning.who, what);
    }
}

static bool merge_state_is(const verdict *judged, const char *state)
{
    return json_is_str(JSON_GET(JSON_GET(judged->evidence, "review"), "mergeState"), str_of(state));
}

/* A status does not say which App set it, so only GitHub's own opinion can vouch for one. */
static bool meets(const verdict *judged, const check_result *result, const algal_json *required)
{
    uint64_t app_id;
    if (str_is(result->kind, "workflow") || !json_is_str(JSON_GET(required, "name"), result->name))
        return false;
    if (!json_to_count(&app_id, JSON_GET(required, "appId")) || app_id == result->app_id)
        return true;
    return str_is(result->kind, "status") && !merge_state_is(judged, "BLOCKED");
}

static void judge_required(verdict *judged)
{
    const algal_json *all = JSON_GET(judged->evidence, "requiredChecks");
    EACH_ITEM (required, all) {
        bool reported = false;
        EACH (result, judged->results.counted)
            reported = reported || meets(judged, result, *required);
        algal_str name = json_str(JSON_GET(*required, "name"));
        if (!reported)
            expect(judged, "required-check-missing", name, "maintainer",
                   str_format(judged->arena,
                              "get the required check `%.*s` to report%s; a path or branch filter may have skipped it",
                              STR_ARG(name), JSON_GET(*required, "appId") ? " from the App that it is tied to" : ""));
    }
    if (!json_count(all) && !judged->results.counted.count)
        expect(judged, "checks-missing", STR(""), "maintainer",
               STR("start the checks or review without them, as none has reported on this commit"));
}

static void judge_unreadable(verdict *judged)
{
    EACH_ITEM (gap, JSON_GET(judged->evidence, "unreadable")) {
        algal_str what = json_str(JSON_GET(*gap, "what"));
        find(judged, WEIGHT_LATER, "unreadable", str_replace(judged->arena, what, STR(" "), STR("-")), "you",
             str_format(judged->arena, "use a token that can read the %.*s (permission: %.*s); the answer was: %.*s",
                        STR_ARG(what), STR_ARG(json_str(JSON_GET(*gap, "permission"))),
                        STR_ARG(json_str(JSON_GET(*gap, "answer")))));
    }
}

static void judge_people(verdict *judged, const algal_json *pull, const algal_json *review)
{
    algal_str decision = json_str(JSON_GET(review, "decision"));
    uint64_t threads;
    if (json_is_true(JSON_GET(pull, "draft")))
        find_plain(judged, WEIGHT_LATER, "draft", "author", "mark the draft as ready for review");
    if (str_is(decision, "CHANGES_REQUESTED"))
        find_plain(judged, WEIGHT_LATER, "changes-requested", "author", "make the changes that a reviewer asked for");
    else if (str_is(decision, "REVIEW_REQUIRED"))
        find_plain(judged, WEIGHT_LATER, "review-required", "reviewer", "approve the pull request");
    else if (decision.len && !str_is(decision, "APPROVED"))
        find(judged, WEIGHT_LATER, "unknown-review-state", decision, "you", STR("look at the reviews on GitHub"));
    if (json_to_count(&threads, JSON_GET(review, "unresolvedThreads")) && threads)
        find(judged, WEIGHT_LATER, "unresolved-review-threads", STR(""), "author",
             str_format(judged->arena, "resolve %zu review thread%s", (size_t)threads, threads == 1 ? "" : "s"));
}

/* The types of rule that can hold a merge back in ways that nothing here reads. */
static algal_str unread_rules(const verdict *judged)
{
    static const char understood[] =
        " required_status_checks pull_request merge_queue non_fast_forward creation deletion ";
    str_list types = {};
    EACH_ITEM (type, JSON_GET(judged->evidence, "ruleTypes"))
        if (!strstr(understood, STR_JOIN(judged->arena, STR(" "), json_str(*type), STR(" ")).ptr))
            PUSH(judged->arena, &types, json_str(*type));
    return str_join(judged->arena, types.items, types.count, STR(", "));
}

/* GitHub's own opinion has the last word where nothing else explains it. It lags, so it is given time to catch up. */
static void judge_objection(verdict *judged, const algal_json *review)
{
    algal_str state = json_str(JSON_GET(review, "mergeState"));
    algal_str rules = unread_rules(judged);
    bool only_needs_the_queue = json_is_true(JSON_GET(review, "hasMergeQueue")) && !rules.len;
    if (str_is(state, "CLEAN") || str_is(state, "HAS_HOOKS") ||
        (str_is(state, "UNSTABLE") && judged->results.some_superseded) ||
        ((str_is(state, "BLOCKED") || str_is(state, "BEHIND")) && only_needs_the_queue))
        return;
    expect(judged, "github-merge-state", state, "maintainer",
           str_format(judged->arena, "see on the pull request's page why GitHub calls it %.*s%s%.*s", STR_ARG(state),
                      rules.len ? "; the branch has rules of the types " : "", STR_ARG(rules)));
}

static void judge_merge(verdict *judged, const algal_json *pull, const algal_json *review)
{
    const algal_json *mergeable = JSON_GET(pull, "mergeable");
    algal_str base = json_str(JSON_GET(pull, "baseRef"));
    if ((mergeable && !json_is_true(mergeable)) || merge_state_is(judged, "DIRTY"))
        find(judged, WEIGHT_NOW, "merge-conflict", STR(""), "author",
             STR_JOIN(judged->arena, STR("resolve the conflicts with `"), base, STR("`")));
    else if (json_is_true(JSON_GET(review, "inMergeQueue")))
        find_plain(judged, WEIGHT_UNFINISHED, "in-merge-queue", "github", "finish with it in the merge queue");
    else if (!mergeable || merge_state_is(judged, "UNKNOWN"))
        find_plain(judged, WEIGHT_UNFINISHED, "mergeability-unknown", "github", "work out whether it can be merged");
    else if (merge_state_is(judged, "BEHIND") && !json_is_true(JSON_GET(review, "hasMergeQueue")))
        find(judged, WEIGHT_LATER, "github-merge-state", STR("BEHIND"), "author",
             STR_JOIN(judged->arena, STR("bring the branch up to date with `"), base, STR("`")));
    else if (judged->weight == WEIGHT_NONE)
        judge_objection(judged, review);
}

verdict verdict_of(algal_arena *arena, const algal_json *evidence, bool overdue)
{
    verdict judged = {arena, evidence, overdue, .results = results_of(arena, evidence)};
    const algal_json *pull = JSON_GET(evidence, "pull");
    const algal_json *review = JSON_GET(evidence, "review");
    algal_str state = json_str(JSON_GET(pull, "state"));
    judge_unreadable(&judged);
    if (!pull && !judged.findings.count) {
        find_plain(&judged, WEIGHT_UNFINISHED, "not-read-yet", "algal", "read the pull request");
    } else if (str_is(state, "merged")) {
        find_plain(&judged, WEIGHT_NOW, "pull-request-merged", "nobody", "do anything more, as it has been merged");
    } else if (pull && !str_is(state, "open")) {
        find_plain(&judged, WEIGHT_NOW, "pull-request-closed", "author", "reopen the pull request");
    } else if (pull) {
        bool is_whole = !judged.findings.count;
        judge_results(&judged);
        /* A check that is not seen may be one that could not be read. */
        if (is_whole)
            judge_required(&judged);
        judge_people(&judged, pull, review);
        judge_merge(&judged, pull, review);
    }
    return judged;
}

const char *verdict_action(const verdict *judged)
{
    static const char *const actions[] = {[WEIGHT_NONE] = "review",   [WEIGHT_LATER] = "blocked",
                                          [WEIGHT_EXPECTED] = "wait", [WEIGHT_UNFINISHED] = "wait",
                                          [WEIGHT_NOW] = "blocked",   [WEIGHT_FAILED] = "repair"};
    return actions[judged->weight];
}
