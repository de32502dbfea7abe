/* Creating, revising and migrating an application from its definition. */
#include "kernel/application/session.h"
#include "kernel/process/mailbox.h"

/* ---- The stored policy ---- */

static const algal_json *build_decoder(application *self, const char *raw, const char *receipt, const char *binding)
{
    return OBJECT(self, MEMBER("decoder", app_decoder(self, raw)), MEMBER("rawContract", raw),
                  MEMBER("receiptContract", receipt), MEMBER("receiptBinding", binding));
}

static const algal_json *build_routes(application *self, const algal_json *written, const algal_json *profile)
{
    json_items routes = {};
    EACH_MEMBER (route, written) {
        mailbox_config box = {};
        algal_str name = json_str(route->value);
        if (ATTEMPT(self, mailbox_find(&box, self->arena, self->host->store, name, self->err)) && !box.json)
            ATTEMPT(self, mailbox_create(&box, self->arena, self->host->store, name, 0, 0, self->err));
        PUSH(self->arena, &routes,
             OBJECT(self, MEMBER("route", route->key), MEMBER("recipient", box.send), MEMBER("hostProfile", profile)));
    }
    return set_of(self, routes);
}

static const algal_json *access_of(application *self, const algal_json *definition)
{
    return or_else(GET(definition, "access"), JSON(self->arena, "observe"));
}

static void stage_policy(application *self, const algal_json *body)
{
    self->stored_policy = app_record(self, "host", body);
    batch_barrier(&self->batch);
    batch_put(&self->batch, app_policy_key(self), self->stored_policy);
}

static const algal_json *build_frontier(application *self, uint64_t sequence, const algal_json *previous)
{
    const algal_json *mutation = sequence ? app_put(self, nullptr, JSON(self->arena, "declared")) : JSON_NULL;
    return PUT(self, "memory-frontier", MEMBER("application", self->name), MEMBER("sequence", sequence),
               MEMBER("previous", previous), MEMBER("mutation", mutation), MEMBER("status", "settled"));
}

static void create_policy(application *self, const algal_json *definition)
{
    const algal_json *profile = app_put(self, nullptr, json_empty_object());
    const algal_json *decoders =
        JSON_ARRAY(self->arena, build_decoder(self, REPORT_DECODER, "algal.application-report-receipt.v1", "names-raw"),
                   build_decoder(self, MIGRATION_DECODER, "algal.run.v1", "names-receipt"));
    stage_policy(self,
                 OBJECT(self, MEMBER("application", self->name), MEMBER("frontier", build_frontier(self, 0, JSON_NULL)),
                        MEMBER("hostProfile", profile), MEMBER("episodeAccess", access_of(self, definition)),
                        MEMBER("routes", build_routes(self, GET(definition, "routes"), profile)),
                        MEMBER("attestation", JSON_NULL), MEMBER("decoders", set_union(self, decoders, JSON_NULL))));
}

/* An edit that would have no effect is refused, so that nobody believes that it had one. */
static void check_policy_is_kept(application *self, const algal_json *definition)
{
    const algal_json *policy = app_policy(self);
    const algal_json *routes = GET(definition, "routes");
    bool is_kept = same(GET(policy, "episodeAccess"), access_of(self, definition)) &&
                   json_count(routes) == json_count(GET(policy, "routes"));
    EACH_MEMBER (route, routes) {
        mailbox_config box = {};
        ATTEMPT(self, mailbox_find(&box, self->arena, self->host->store, json_str(route->value), self->err));
        const algal_json *admitted = list_find(GET(policy, "routes"), "route", JSON(self->arena, route->key));
        is_kept &= json_is_str(GET(admitted, "recipient"), box.send);
    }
    REQUIRE(self, is_kept, ALGAL_CAPABILITY_DENIED, "access and routes are fixed when an application is created");
}

const algal_json *app_changed(application *self, const algal_json *input)
{
    REQUIRE(self, !self->policy, ALGAL_PARSE_FAILED, "with --policy, edit the frontier in that file");
    app_open(self, input, true);
    const algal_json *policy = app_policy(self);
    uint64_t sequence = count_in(GET(app_get(self, GET(policy, "frontier"), "memory-frontier"), "sequence")) + 1;
    const algal_json *frontier = build_frontier(self, sequence, GET(policy, "frontier"));
    stage_policy(self, JSON_WITH(self->arena, policy, MEMBER("frontier", frontier)));
    return OBJECT(self, MEMBER("frontier", frontier));
}

/* ---- Creating ---- */

static bool select_definition(application *self, const algal_json *definition)
{
    app_check(self, definition, "definition");
    EACH_MEMBER (route, GET(definition, "routes"))
        REQUIRE(self, str_is_id(json_str(route->value)), ALGAL_PARSE_FAILED,
                "routes.%.*s: a mailbox's name has only lower-case letters, digits and hyphens", STR_ARG(route->key));
    return app_select(self, GET(definition, "name"));
}

static bool describes_same(application *self, const algal_json *ref, const algal_json *other_ref)
{
    const algal_json *other = app_get(self, other_ref, "revision");
    return same(other, JSON_WITH(self->arena, app_get(self, ref, "revision"), COPY(other, "parent")));
}

const algal_json *app_define(application *self, const algal_json *input)
{
    select_definition(self, input);
    const algal_json *revision = app_build_revision(self, input, JSON_NULL);
    if (!app_lock(self))
        return JSON_NULL;
    const algal_json *head = app_head(self);
    if (is_some(head)) {
        bool is_repeat = describes_same(self, revision, GET(app_get(self, head, "state"), "revision"));
        AGREE(self, is_repeat, "%.*s exists already: change it with propose or migrate", TEXT(self->name));
        check_policy_is_kept(self, input);
        return app_confirm(self, head);
    }
    if (self->policy)
        check_policy_is_kept(self, input);
    else
        create_policy(self, input);
    const algal_json *scope = app_build_scope(self, revision, json_empty_array());
    const algal_json *memory =
        app_first_memory(self, GET(app_get(self, revision, nullptr), "schema"), scope, (json_items){});
    return app_advance(self, JSON_NULL,
                       OBJECT(self, MEMBER("kind", "create"), MEMBER("revision", revision), MEMBER("memory", memory)));
}

/* ---- Revising ---- */

typedef struct revising {
    const algal_json *head;
    const algal_json *state;
    const algal_json *current;
    const algal_json *candidate;
} revising;

static revising begin_revising(application *self, const algal_json *definition)
{
    select_definition(self, definition);
    revising step = {.head = app_open(self, self->name, true)};
    step.state = app_get(self, step.head, "state");
    step.current = GET(step.state, "revision");
    step.candidate = app_build_revision(self, definition, step.current);
    check_policy_is_kept(self, definition);
    app_check_successor(self, step.current, step.candidate);
    return step;
}

static const algal_json *validation_of(const algal_json *report, size_t contender_index)
{
    return GET(json_item(GET(report, "candidates"), contender_index), "validation");
}

static const algal_json *evaluate_entrypoint(application *self, const revising *step, const algal_member *written)
{
    REQUIRE(self, is_some(GET(written->value, "cases")), ALGAL_PARSE_FAILED,
            "entrypoints.%.*s: a new program needs cases to be judged by", STR_ARG(written->key));
    const algal_json *cases = PUT(self, "evaluation-cases", COPY(written->value, "cases"));
    const algal_json *scorer = PUT(self, "evaluation-scorer", COPY(written->value, "scorer"));
    const algal_json *result =
        app_evaluate(self, OBJECT(self, MEMBER("parentState", step->head), MEMBER("candidateRevision", step->candidate),
                                  MEMBER("entrypoint", written->key), MEMBER("cases", cases), MEMBER("scorer", scorer),
                                  MEMBER("policy", GET(app_get(self, step->candidate, nullptr), "evaluationPolicy"))));
    const algal_json *cited = GET(app_get(self, GET(result, "evaluation"), nullptr), "foundryReport");
    const algal_json *report = is_some(cited) ? app_get(self, cited, nullptr) : JSON_NULL;
    return JSON_WITH(self->arena, result, MEMBER("entrypoint", written->key),
                     MEMBER("before", validation_of(report, 0)), MEMBER("after", validation_of(report, 1)));
}

const algal_json *app_propose(application *self, const algal_json *definition, bool activate)
{
    revising step = begin_revising(self, definition);
    json_items results = {};
    json_items evidence = {};
    bool is_accepted = true;
    EACH_MEMBER (written, GET(definition, "entrypoints")) {
        const algal_json *name = JSON(self->arena, written->key);
        if (same_member(app_entrypoint(self, step.current, name), app_entrypoint(self, step.candidate, name),
                        "manifest"))
            continue;
        const algal_json *result = evaluate_entrypoint(self, &step, written);
        is_accepted &= IS(GET(GET(result, "verdict"), "status"), "accepted");
        PUSH(self->arena, &results, result);
        PUSH(self->arena, &evidence, GET(result, "evaluation"));
    }

    const char *outcome = is_accepted ? "accepted" : "rejected";
    const algal_json *state = step.head;
    if (!results.count) {
        bool is_repeat = describes_same(self, step.candidate, step.current);
        AGREE(self, is_repeat, "no program has changed; anything else changes with migrate");
        app_confirm(self, state);
        outcome = "unchanged";
    } else if (is_accepted && activate) {
        const algal_json *changes = OBJECT(self, MEMBER("kind", "activate"), MEMBER("revision", step.candidate),
                                           MEMBER("evidence", set_of(self, evidence)));
        state = GET(app_advance(self, step.head, changes), "state");
        outcome = "activated";
    }
    return OBJECT(self, MEMBER("outcome", outcome), MEMBER("state", state),
                  MEMBER("evaluations", json_array_of(self->arena, results)));
}

/* ---- Migrating ---- */

/* The new revision's procedure for an observation, if it is current and was made with all that this one depends on. */
static const algal_json *heir_of(application *self, const algal_json *observation, const algal_json *memory,
                                 const algal_json *procedures)
{
    const algal_json *old = app_get(self, GET(observation, "procedure"), "memory-procedure");
    const algal_json *heir = algal_json_get(procedures, json_str(GET(old, "id")));
    return heir && app_is_current(self, observation, memory) &&
                   list_is_within(GET(app_get(self, heir, nullptr), "dependencies"), GET(old, "dependencies"))
               ? heir
               : JSON_NULL;
}

/* Observations go through one by one, so that each keeps its procedure and no stale claim comes back as current. */
static const algal_json *migrate(application *self, const revising *step, const algal_json *converter)
{
    const algal_json *memory = app_get(self, GET(step->state, "memory"), "memory");
    const algal_json *procedures = app_procedures(self, step->candidate);
    const algal_json *scope =
        app_build_scope(self, step->candidate, GET(app_get(self, GET(memory, "scope"), "memory-scope"), "bindings"));
    const algal_json *input = OBJECT(
        self, MEMBER("application", self->name), MEMBER("from", GET(step->state, "memory")), MEMBER("scope", scope),
        MEMBER("program", converter), MEMBER("decoder", app_decoder(self, MIGRATION_DECODER)),
        MEMBER("previousRevision", step->current), MEMBER("candidateRevision", step->candidate));

    json_items standing = app_standing(self, memory);
    json_items observations = {};
    const algal_json *converted = JSON_NULL;
    EACH (ref, standing) {
        const algal_json *heir = heir_of(self, app_observation(self, *ref), memory, procedures);
        if (!is_some(heir))
            continue;
        converted = app_convert(self, JSON_WITH(self->arena, input, MEMBER("procedure", heir)),
                                app_claims_of(self, (json_items){ref, 1, 1}));
        PUSH(self->arena, &observations, GET(converted, "observation"));
    }
    size_t carried = observations.count;
    /* A commit must cite a run of the program, even with nothing to carry. */
    if (!carried && json_count(procedures)) {
        converted = app_convert(self, JSON_WITH(self->arena, input, MEMBER("procedure", procedures->members[0].value)),
                                (json_items){});
        PUSH(self->arena, &observations, GET(converted, "observation"));
    }
    const algal_json *next =
        app_first_memory(self, GET(app_get(self, step->candidate, nullptr), "schema"), scope, observations);
    const algal_json *changes =
        OBJECT(self, MEMBER("kind", "migrate"), MEMBER("revision", step->candidate), MEMBER("memory", next),
               MEMBER("evidence", JSON_ARRAY(self->arena, GET(converted, "migration"))));
    return JSON_WITH(self->arena, app_advance(self, step->head, changes), MEMBER("outcome", "migrated"),
                     MEMBER("carried", carried), MEMBER("left", standing.count - carried));
}

const algal_json *app_migrate(application *self, const algal_json *definition, const program *converter)
{
    revising step = begin_revising(self, definition);
    const algal_json *converter_ref = app_put_program(self, converter);
    if (!describes_same(self, step.candidate, step.current))
        return migrate(self, &step, converter_ref);
    /* To run the program again on what it has converted would damage the claims. */
    return JSON_WITH(self->arena, app_confirm(self, step.head), MEMBER("outcome", "unchanged"));
}

const algal_json *app_compact(application *self, const algal_json *input)
{
    static const char keep[] = {
#embed "kernel/application/keep.algal.json"
    };
    revising step = {.head = app_open(self, input, true)};
    step.state = app_get(self, step.head, "state");
    step.current = GET(step.state, "revision");
    const algal_json *memory = app_get(self, GET(step.state, "memory"), "memory");
    bool has_waste = json_count(GET(memory, "withdrawn")) > 0;
    EACH_ITEM (ref, GET(memory, "observations"))
        has_waste |= !app_is_current(self, app_get(self, *ref, "memory-observation"), memory);
    /* One observation is the least that a migration leaves. */
    if (!has_waste || json_count(GET(memory, "observations")) == 1)
        return JSON_WITH(self->arena, app_confirm(self, step.head), MEMBER("outcome", "unchanged"));
    const algal_json *revision = app_get(self, step.current, "revision");
    step.candidate = app_put(self, "revision", JSON_WITH(self->arena, revision, MEMBER("parent", step.current)));
    return migrate(self, &step, app_put_builtin(self, (algal_str){keep, sizeof keep}));
}
