/* Asking memory a question: current claims become Datalog facts, and the rows become one status. */
#include "kernel/application/session.h"
#include "kernel/memory/datalog.h"

constexpr size_t MAX_FACTS = 128;

static bool is_on_frontier(application *self, const algal_json *scope)
{
    return same_member(scope, app_policy(self), "frontier") &&
           IS(GET(app_get(self, GET(scope, "frontier"), "memory-frontier"), "status"), "settled");
}

bool app_is_current(application *self, const algal_json *observation, const algal_json *memory)
{
    const algal_json *then = app_get(self, GET(observation, "scope"), "memory-scope");
    const algal_json *now = app_get(self, GET(memory, "scope"), "memory-scope");
    const algal_json *cited = GET(observation, "procedure");
    const algal_json *procedure = app_get(self, cited, "memory-procedure");
    EACH_ITEM (key, GET(procedure, "dependencies"))
        if (!same(list_find(GET(then, "bindings"), "key", *key), list_find(GET(now, "bindings"), "key", *key)))
            return false;
    return is_on_frontier(self, then) && is_on_frontier(self, now) && same_member(then, now, "environment") &&
           list_has(GET(then, "completeFor"), cited) && list_has(GET(now, "completeFor"), cited);
}

typedef struct grounds {
    json_items facts;
    json_items sources;
    bool has_stale;
} grounds;

static void add_facts(grounds *known, application *self, const algal_json *claims, const algal_json *sources)
{
    EACH_ITEM (source, sources)
        PUSH(self->arena, &known->sources, *source);
    EACH_ITEM (claim, claims) {
        json_items tuple = {};
        EACH_ITEM (atom, GET(*claim, "tuple"))
            PUSH(self->arena, &tuple, *atom);
        PUSH(self->arena, &tuple, GET(*claim, "polarity"));
        PUSH(self->arena, &known->facts,
             OBJECT(self, COPY(*claim, "relation"), MEMBER("tuple", json_array_of(self->arena, tuple)),
                    MEMBER("sources", sources)));
    }
}

static grounds gather(application *self, const algal_json *memory, const algal_json *query)
{
    grounds known = {.has_stale = !is_on_frontier(self, app_get(self, GET(memory, "scope"), "memory-scope"))};
    json_items standing = app_standing(self, memory);
    EACH (ref, standing) {
        const algal_json *procedure = GET(app_get(self, *ref, "memory-observation"), "procedure");
        if (!list_has(GET(query, "procedures"), procedure))
            continue;
        const algal_json *observation = app_observation(self, *ref);
        if (app_is_current(self, observation, memory))
            add_facts(&known, self, GET(observation, "claims"),
                      JSON_ARRAY(self->arena, *ref, GET(memory, "scope"), procedure));
        else
            known.has_stale = true;
    }
    return known;
}

static const char *status_of(application *self, const algal_json *result, const algal_json *query, bool has_stale)
{
    size_t supported = 0;
    size_t opposed = 0;
    EACH_ITEM (row, GET(result, "rows")) {
        const algal_json *polarity = json_item(GET(*row, "tuple"), count_in(GET(query, "polarityColumn")));
        supported += IS(polarity, "supported");
        opposed += IS(polarity, "opposed");
    }
    REQUIRE(self, supported + opposed == json_count(GET(result, "rows")), ALGAL_TYPE_MISMATCH,
            "a row has neither supported nor opposed in its polarity column");
    if ((supported && opposed) || (supported > 1 && IS(GET(query, "conflict"), "single-value")))
        return "conflicted";
    if (supported || opposed)
        return supported ? "supported" : "opposed";
    return has_stale ? "stale" : "unknown";
}

/* The members of a derivation that tell how the query went. A query that fails is an answer, not an error. */
static const algal_json *answer(application *self, const grounds *known, const algal_json *query,
                                const algal_json *rules)
{
    const algal_json *snapshot = memory_snapshot(self->arena, known->facts);
    const algal_json *result = JSON_NULL;
    REQUIRE(self, known->facts.count <= MAX_FACTS, ALGAL_BUDGET_EXHAUSTED, "a query takes at most %zu facts",
            MAX_FACTS);
    ATTEMPT(self, datalog_query(&result, self->arena, snapshot, rules, self->err));
    const char *status = app_ok(self) ? status_of(self, result, query, known->has_stale) : nullptr;
    if (app_ok(self))
        return OBJECT(self, MEMBER("status", status), MEMBER("verified", true), COPY(result, "work"),
                      MEMBER("snapshot", app_put(self, nullptr, snapshot)),
                      MEMBER("result", app_put(self, nullptr, result)), MEMBER("reason", JSON_NULL));
    status = self->status == ALGAL_BUDGET_EXHAUSTED ? "exhausted" : "failed";
    return OBJECT(self, MEMBER("status", status), MEMBER("verified", false), MEMBER("work", JSON_NULL),
                  MEMBER("snapshot", JSON_NULL), MEMBER("result", JSON_NULL), MEMBER("reason", app_take_failure(self)));
}

const algal_json *app_derive(application *self, const algal_json *state_ref, const algal_json *query_ref)
{
    const algal_json *state = app_select_by(self, state_ref, "state");
    const algal_json *revision = app_get(self, GET(state, "revision"), "revision");
    const algal_json *queries = GET(app_get(self, GET(revision, "queries"), "memory-queries"), "queries");
    const algal_json *query = app_get(self, query_ref, "memory-query");
    AGREE(self, list_has(queries, query_ref), "query %.*s is not the revision's", TEXT(GET(query, "id")));
    const algal_json *rules = app_get(self, GET(query, "program"), "query-program");
    grounds known = gather(self, app_get(self, GET(state, "memory"), "memory"), query);
    if (!app_ok(self))
        return JSON_NULL;
    const algal_json *outcome = answer(self, &known, query, rules);
    return app_put(self, "memory-derivation",
                   JSON_WITH(self->arena, outcome, COPY(state, "application"), MEMBER("capturedState", state_ref),
                             COPY(state, "memory"), MEMBER("query", query_ref), COPY(query, "program"),
                             COPY(app_policy(self), "frontier"), MEMBER("admission", app_admission(self)),
                             MEMBER("engine", digest_of(STR("algal.query.v1"))), MEMBER("conditional", true),
                             MEMBER("sourceRefs", set_of(self, known.sources))));
}

const algal_json *app_query(application *self, const algal_json *state, const algal_json *query)
{
    const algal_json *ref = app_derive(self, state, query);
    return OBJECT(self, MEMBER("derivation", ref), COPY(app_get(self, ref, nullptr), "status"));
}

const algal_json *app_require_support(application *self, const algal_json *state_ref, const algal_json *entrypoint)
{
    const algal_json *answered = app_query(self, state_ref, GET(entrypoint, "applicability"));
    REQUIRE(self, IS(GET(answered, "status"), "supported"), ALGAL_CAPABILITY_DENIED,
            "%.*s does not apply: its query is %.*s", TEXT(GET(entrypoint, "name")), TEXT(GET(answered, "status")));
    return GET(answered, "derivation");
}
