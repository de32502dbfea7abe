/*
 * An evaluation is a foundry of two: an entrypoint's current program, and the candidate's. It is verified by making
 * the record again from its request and its report, once the foundry has verified the report.
 */
#include "kernel/application/session.h"

typedef struct match {
    const algal_json *request;
    const algal_json *policy;
    const algal_json *compatibility; /* a ref */
    const algal_json *reasons;       /* why it is incompatible */
    const algal_json *manifests[2];  /* refs: the current one, then the candidate */
    foundry plan;
} match;

static match prepare(application *self, const algal_json *request_ref)
{
    const algal_json *request = app_get(self, request_ref, "evaluation-request");
    const algal_json *current = GET(app_select_by(self, GET(request, "parentState"), "state"), "revision");
    const algal_json *candidate = GET(request, "candidateRevision");
    app_check_revision(self, candidate);
    const algal_json *revision = app_get(self, candidate, "revision");
    AGREE(self, same(GET(revision, "parent"), current), "the candidate is not a child of the state's revision");
    AGREE(self, same(GET(revision, "evaluationPolicy"), GET(request, "policy")), "the policy is not the candidate's");

    match game = {request, app_get(self, GET(request, "policy"), "evaluation-policy"),
                  .compatibility = app_compare(self, current, candidate)};
    game.reasons = GET(app_get(self, game.compatibility, nullptr), "reasons");
    game.manifests[0] = GET(app_entrypoint(self, current, GET(request, "entrypoint")), "manifest");
    game.manifests[1] = GET(app_entrypoint(self, candidate, GET(request, "entrypoint")), "manifest");

    const algal_json *cases = app_get(self, GET(request, "cases"), "evaluation-cases");
    const algal_json *scorer = app_get(self, GET(request, "scorer"), "evaluation-scorer");
    if (!app_ok(self))
        return game;
    json_reader reader = {.err = self->err};
    game.plan.cases = read_cases(self->arena, AT(read_root(&reader, cases), "cases"), true);
    if (is_some(GET(scorer, "scorer")))
        game.plan.scorer = read_scorer(self->arena, AT(read_root(&reader, scorer), "scorer"));
    app_note(self, reader.status);
    REQUIRE(self, game.plan.cases.count <= count_in(GET(game.policy, "maxCases")), ALGAL_BUDGET_EXHAUSTED,
            "there are more cases than the policy's maxCases");
    return game;
}

/* ---- The verdict ---- */

typedef struct tally {
    uint64_t units;
    uint64_t model_calls;
    size_t failed;
    size_t incomplete;
} tally;

static tally tally_of(const algal_json *results)
{
    tally sum = {};
    EACH_ITEM (result, GET(results, "cases")) {
        sum.units += count_in(GET(GET(*result, "work"), "units"));
        sum.model_calls += count_in(GET(GET(*result, "work"), "agentCalls"));
        sum.failed += !json_is_true(GET(*result, "passed"));
        sum.incomplete += !IS(GET(*result, "outcome"), "complete");
    }
    return sum;
}

static bool has_regression(const algal_json *old, const algal_json *new)
{
    EACH_ITEM (was, GET(old, "cases"))
        if (IS(GET(*was, "split"), "validation") && json_is_true(GET(*was, "passed")) &&
            !json_is_true(GET(list_find(GET(new, "cases"), "id", GET(*was, "id")), "passed")))
            return true;
    return false;
}

static json_items objections(application *self, const match *game, const algal_json *report)
{
    json_items reasons = {};
    if (json_count(game->reasons)) {
        PUSH(self->arena, &reasons, JSON(self->arena, "incompatible"));
        EACH_ITEM (reason, game->reasons)
            PUSH(self->arena, &reasons, *reason);
        return reasons;
    }
    if (!same(GET(report, "promoted"), game->manifests[1])) {
        PUSH(self->arena, &reasons, JSON(self->arena, "selected-candidate-mismatch"));
        return reasons;
    }
    const algal_json *old = json_item(GET(report, "candidates"), 0);
    const algal_json *new = json_item(GET(report, "candidates"), 1);
    uint64_t passed = count_in(GET(GET(new, "validation"), "passed"));
    tally before = tally_of(old);
    tally after = tally_of(new);
    tally holdout = tally_of(GET(report, "holdout"));
    const struct {
        const char *reason;
        bool holds;
    } checks[] = {
        {"no-improvement", passed <= count_in(GET(GET(old, "validation"), "passed"))},
        {"regression", has_regression(old, new)},
        {"holdout-failed", holdout.failed > 0},
        {"incomplete-evaluation", after.incomplete + holdout.incomplete > 0},
        {"budget-exhausted", before.units + after.units + holdout.units > count_in(GET(game->policy, "maxWork")) ||
                                 before.model_calls + after.model_calls + holdout.model_calls >
                                     count_in(GET(game->policy, "maxModelCalls"))},
        {"insufficient-quality", passed == 0},
    };
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        if (checks[i].holds)
            PUSH(self->arena, &reasons, JSON(self->arena, checks[i].reason));
    return reasons;
}

/* An incompatible candidate is never run, and so has no report. */
static const algal_json *evaluation_of(application *self, const match *game, const algal_json *report)
{
    json_items reasons = objections(self, game, report);
    const algal_json *verdict =
        reasons.count
            ? OBJECT(self, MEMBER("status", "rejected"), MEMBER("reasons", json_array_of(self->arena, reasons)))
            : OBJECT(self, MEMBER("status", "accepted"), MEMBER("selectedManifest", game->manifests[1]));
    const algal_json *request = game->request;
    return app_record(self, "evaluation",
                      OBJECT(self, MEMBER("request", ref_of(self, request)), COPY(request, "parentState"),
                             COPY(request, "candidateRevision"), COPY(request, "cases"), COPY(request, "scorer"),
                             COPY(request, "policy"), MEMBER("compatibility", game->compatibility),
                             MEMBER("foundryReport", is_some(report) ? ref_of(self, report) : JSON_NULL),
                             MEMBER("verdict", verdict)));
}

const algal_json *app_evaluate(application *self, const algal_json *input)
{
    match game = prepare(self, app_put(self, "evaluation-request", input));
    const algal_json *report = JSON_NULL;
    if (!json_count(game.reasons)) {
        for (size_t i = 0; i < COUNT_OF(game.manifests); i++)
            PUSH(self->arena, &game.plan.candidates, app_pure_program(self, game.manifests[i]));
        ATTEMPT(self, foundry_run(&report, &(lab){self->arena, .host = self->host}, &game.plan, self->err));
        app_put(self, nullptr, report);
    }
    if (!app_ok(self))
        return JSON_NULL;
    const algal_json *evaluation = evaluation_of(self, &game, report);
    return OBJECT(self, MEMBER("evaluation", app_put(self, nullptr, evaluation)), COPY(evaluation, "verdict"));
}

/* ---- Verifying ---- */

static bool ran_frozen_cases(const match *game, const algal_json *report)
{
    const algal_json *selection = GET(json_item(GET(report, "candidates"), 0), "cases");
    const algal_json *holdout = GET(GET(report, "holdout"), "cases");
    size_t taken[2] = {};
    EACH (asked, game->plan.cases) {
        bool is_holdout = asked->split == SPLIT_HOLDOUT;
        const algal_json *ran = json_item(is_holdout ? holdout : selection, taken[is_holdout]++);
        if (!json_is_str(GET(ran, "id"), asked->id) ||
            !json_is_str(GET(ran, "split"), str_of(split_names[asked->split])) ||
            !same(GET(ran, "args"), asked->args) || !same(GET(ran, "expect"), asked->expect))
            return false;
    }
    return taken[0] == json_count(selection) && taken[1] == json_count(holdout);
}

static void check_report(application *self, const match *game, const algal_json *report)
{
    const algal_json *candidates = GET(report, "candidates");
    for (size_t i = 0; i < COUNT_OF(game->manifests); i++) {
        app_pure_program(self, game->manifests[i]);
        AGREE(self,
              json_count(candidates) == 2 && same(GET(json_item(candidates, i), "manifestDigest"), game->manifests[i]),
              "the foundry report compares other programs");
    }
    AGREE(self, same(GET(report, "scorer"), or_null(game->plan.scorer)) && ran_frozen_cases(game, report),
          "the foundry report has other cases or another scorer than the request");
    lab_verdict verdict = {};
    ATTEMPT(self, lab_verify(&verdict, &(lab){self->arena, .host = self->host}, report, foundry_derive, self->err));
    AGREE(self, verdict.ok, "the foundry report does not verify: %.*s",
          TEXT(json_item(GET(verdict.json, "mismatches"), 0)));
}

static const algal_json *verify(application *self, const algal_json *ref, const algal_json *expected_state)
{
    const algal_json *claimed = app_get(self, ref, "evaluation");
    AGREE(self, same(GET(claimed, "parentState"), expected_state),
          "the evaluation is stale: it was made at another state");
    match game = prepare(self, GET(claimed, "request"));
    const algal_json *report = JSON_NULL;
    if (!json_count(game.reasons)) {
        report = app_get(self, GET(claimed, "foundryReport"), nullptr);
        check_report(self, &game, report);
    }
    AGREE(self, same(claimed, evaluation_of(self, &game, report)), "the evaluation is not what its evidence gives");
    return claimed;
}

const algal_json *app_verify_evaluation(application *self, const algal_json *input)
{
    app_check(self, input, "verify-input");
    const algal_json *evaluation = verify(self, GET(input, "evaluation"), GET(input, "expectedState"));
    return OBJECT(self, MEMBER("ok", true), COPY(evaluation, "verdict"));
}

/* Gives the name of the entrypoint that the evaluation clears. */
static const algal_json *admit(application *self, const algal_json *ref, const algal_json *state,
                               const algal_json *revision)
{
    const algal_json *evaluation = verify(self, ref, state);
    const algal_json *verdict = GET(evaluation, "verdict");
    AGREE(self, same(GET(evaluation, "candidateRevision"), revision), "the evaluation is of another revision");
    AGREE(self, IS(GET(verdict, "status"), "accepted"), "the evaluation was rejected: %.*s",
          STR_ARG(json_show(self->arena, GET(verdict, "reasons"))));
    return GET(app_get(self, GET(evaluation, "request"), nullptr), "entrypoint");
}

const algal_json *app_admit_activation(application *self, const algal_json *input)
{
    app_check(self, input, "activation-input");
    admit(self, GET(input, "evaluation"), GET(input, "expectedState"), GET(input, "revision"));
    return OBJECT(self, MEMBER("ok", true), COPY(input, "revision"), MEMBER("state", GET(input, "expectedState")));
}

void app_check_activation(application *self, const algal_json *command)
{
    const algal_json *head = GET(command, "expectedHead");
    json_items names = {};
    EACH_ITEM (ref, GET(command, "evidence"))
        if (IS(GET(app_get(self, *ref, nullptr), "contract"), "algal.application-evaluation.v1"))
            PUSH(self->arena, &names, admit(self, *ref, head, GET(command, "revision")));
    AGREE(self, names.count, "activation needs an accepted evaluation in its evidence");

    const algal_json *cleared = json_array_of(self->arena, names);
    const algal_json *current = GET(app_get(self, head, "state"), "revision");
    const algal_json *candidate = app_get(self, GET(command, "revision"), "revision");
    EACH_ITEM (entry, GET(candidate, "entrypoints")) {
        const algal_json *name = GET(*entry, "name");
        AGREE(self, list_has(cleared, name) || same_member(*entry, app_entrypoint(self, current, name), "manifest"),
              "entrypoint %.*s changes with no accepted evaluation", TEXT(name));
    }
}
