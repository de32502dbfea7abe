/* Turning a definition, in which everything has a name, into the records of a revision. */
#include "kernel/application/session.h"
#include "kernel/memory/datalog.h"
#include "kernel/process/process.h"

const algal_json *app_decoder(application *self, const char *raw_contract)
{
    return PUT(self, nullptr, MEMBER("contract", "algal.application-decoder.v1"), MEMBER("reads", raw_contract));
}

static const algal_json *build_schema(application *self, const algal_json *definition)
{
    json_items relations = {};
    EACH_MEMBER (relation, GET(definition, "relations")) {
        REQUIRE(self, str_is_id(relation->key), ALGAL_PARSE_FAILED,
                "relations.%.*s: a relation's name has only letters, digits and hyphens", STR_ARG(relation->key));
        PUSH(self->arena, &relations, OBJECT(self, MEMBER("name", relation->key), MEMBER("arity", relation->value)));
    }
    return PUT(self, "memory-schema", MEMBER("relations", set_of(self, relations)));
}

/* By name. */
static const algal_json *build_procedures(application *self, const algal_json *definition, const algal_json *schema)
{
    static const char text[] = {
#embed "kernel/application/report.algal.json"
    };
    const algal_json *manifest = app_put_builtin(self, (algal_str){text, sizeof text});
    json_members refs = {};
    EACH_MEMBER (each, GET(definition, "procedures")) {
        const algal_json *ref =
            PUT(self, "memory-procedure", MEMBER("id", each->key), MEMBER("schema", schema),
                MEMBER("manifest", manifest), MEMBER("decoder", app_decoder(self, REPORT_DECODER)),
                MEMBER("dependencies", set_union(self, GET(each->value, "dependencies"), JSON_NULL)),
                MEMBER("prerequisite", JSON_NULL));
        PUSH(self->arena, &refs, {each->key, ref});
    }
    return json_object_of(self->arena, refs);
}

static const algal_json *look_up(application *self, const algal_json *refs, const algal_json *name, const char *what)
{
    const algal_json *ref = or_null(algal_json_get(refs, json_str(name)));
    REQUIRE(self, is_some(ref), ALGAL_PARSE_FAILED, "there is no %s %.*s", what, TEXT(name));
    return ref;
}

/* Datalog would take a misspelt relation for an empty one, and the query would be unknown for ever. */
static void check_literal(application *self, const algal_json *literal, const algal_json *rules,
                          const algal_json *relations, bool in_rule)
{
    const algal_json *name = GET(literal, "relation");
    const algal_json *arity = algal_json_get(relations, json_str(name));
    bool is_derived = false;
    EACH_ITEM (rule, rules)
        is_derived |= same_member(GET(*rule, "head"), literal, "relation");
    REQUIRE(self, arity || is_derived, ALGAL_PARSE_FAILED, "there is no relation %.*s", TEXT(name));
    REQUIRE(self, !arity || json_count(GET(literal, "terms")) == count_in(arity) + 1, ALGAL_PARSE_FAILED,
            "%.*s takes %lu terms: its values, then the polarity", TEXT(name), count_in(arity) + 1);

    /* A query that fixed the polarity would never see the evidence against it. A rule may choose one. */
    const algal_json *polarity = json_item(GET(literal, "terms"), json_count(GET(literal, "terms")) - 1);
    bool is_chosen = in_rule && (json_is_str(polarity, STR("supported")) || json_is_str(polarity, STR("opposed")));
    REQUIRE(self, !arity || is_chosen || json_is(polarity, ALGAL_JSON_OBJECT), ALGAL_PARSE_FAILED,
            "the last term of %.*s is its polarity: write {\"var\":\"polarity\"}", TEXT(name));
}

static const algal_json *build_rules(application *self, const algal_json *query, const algal_json *relations)
{
    const algal_json *rules = or_else(GET(query, "rules"), json_empty_array());
    const algal_json *limits =
        OBJECT(self, MEMBER("maxWork", 50'000U), MEMBER("maxRounds", 32U), MEMBER("maxDerived", 128U),
               MEMBER("maxBindings", 128U), MEMBER("maxRows", 16U), MEMBER("maxOutputBytes", MEMORY_MAX_BYTES));
    const algal_json *ref =
        PUT(self, "query-program", MEMBER("rules", rules), COPY(query, "query"), MEMBER("limits", limits));
    const algal_json *stored = app_get(self, ref, nullptr);
    ATTEMPT(self, datalog_check_program(stored, self->err));
    check_literal(self, GET(query, "query"), rules, relations, false);
    EACH_ITEM (rule, rules) {
        check_literal(self, GET(*rule, "head"), rules, relations, true);
        EACH_ITEM (literal, GET(*rule, "body"))
            check_literal(self, *literal, rules, relations, true);
    }
    return ref;
}

/* By name. */
static const algal_json *build_queries(application *self, const algal_json *definition, const algal_json *schema)
{
    const algal_json *procedures = build_procedures(self, definition, schema);
    json_members refs = {};
    EACH_MEMBER (each, GET(definition, "queries")) {
        if (!app_ok(self))
            break;
        json_items used = {};
        EACH_ITEM (name, GET(each->value, "procedures"))
            PUSH(self->arena, &used, look_up(self, procedures, *name, "procedure"));
        const algal_json *rules = build_rules(self, each->value, GET(definition, "relations"));
        size_t columns = json_count(GET(GET(each->value, "query"), "terms"));
        const algal_json *last = JSON(self->arena, columns ? columns - 1 : 0);
        const algal_json *ref =
            PUT(self, "memory-query", MEMBER("id", each->key), MEMBER("schema", schema), MEMBER("program", rules),
                MEMBER("procedures", set_of(self, used)),
                MEMBER("polarityColumn", or_else(GET(each->value, "polarityColumn"), last)),
                MEMBER("conflict", or_else(GET(each->value, "conflict"), JSON(self->arena, "set-of-values"))));
        PUSH(self->arena, &refs, {each->key, ref});
        if (!app_ok(self))
            error_at(self->err, "queries.%.*s", STR_ARG(each->key));
    }
    return json_object_of(self->arena, refs);
}

static const algal_json *build_entrypoint(application *self, const algal_member *written, const algal_json *queries)
{
    if (!app_ok(self))
        return JSON_NULL;
    const algal_json *entry = written->value;
    const program *graph = nullptr;
    ATTEMPT(self, self->loader.load(&graph, self->loader.context, json_str(GET(entry, "program")), self->err));
    const algal_json *query = look_up(self, queries, GET(entry, "when"), "query");
    if (!app_ok(self))
        error_at(self->err, "entrypoints.%.*s", STR_ARG(written->key));
    const algal_json *generations = JSON(self->arena, PROCESS_DEFAULT_GENERATIONS);
    return OBJECT(self, MEMBER("name", written->key), MEMBER("manifest", app_put_program(self, graph)),
                  MEMBER("applicability", query), MEMBER("queries", JSON_ARRAY(self->arena, query)),
                  MEMBER("maxGenerations", or_else(GET(entry, "maxGenerations"), generations)),
                  MEMBER("capabilities", set_union(self, GET(entry, "capabilities"), JSON_NULL)));
}

const algal_json *app_build_revision(application *self, const algal_json *definition, const algal_json *parent)
{
    if (!app_ok(self))
        return JSON_NULL;
    const algal_json *schema = build_schema(self, definition);
    const algal_json *queries = build_queries(self, definition, schema);
    json_items query_refs = {};
    EACH_MEMBER (query, queries)
        PUSH(self->arena, &query_refs, query->value);
    json_items entrypoints = {};
    const algal_json *capabilities = json_empty_array();
    EACH_MEMBER (written, GET(definition, "entrypoints")) {
        PUSH(self->arena, &entrypoints, build_entrypoint(self, written, queries));
        capabilities = set_union(self, capabilities, GET(written->value, "capabilities"));
    }
    const algal_json *views = PUT(self, "view-spec", MEMBER("title", or_else(GET(definition, "title"), self->name)),
                                  MEMBER("widgets", json_empty_array()));
    const algal_json *profile = PUT(self, "runtime-profile", MEMBER("runtime", "bun-native-memory"),
                                    MEMBER("policy", "pure-case-evaluation.v1"));
    const algal_json *policy = PUT(self, "evaluation-policy", MEMBER("maxCases", 32U), MEMBER("maxWork", 1'000'000U),
                                   MEMBER("maxModelCalls", 0U), MEMBER("requireHoldoutPass", true),
                                   MEMBER("strictValidationImprovement", true));
    const algal_json *query_set = PUT(self, "memory-queries", MEMBER("queries", set_of(self, query_refs)));
    const algal_json *ref =
        PUT(self, "revision", MEMBER("application", self->name), MEMBER("parent", parent), MEMBER("schema", schema),
            MEMBER("queries", query_set), MEMBER("views", views), MEMBER("runtimeProfile", profile),
            MEMBER("evaluationPolicy", policy), MEMBER("capabilityRequirements", capabilities),
            MEMBER("entrypoints", set_of(self, entrypoints)));
    app_check_revision(self, ref);
    return ref;
}

const algal_json *app_procedures(application *self, const algal_json *revision_ref)
{
    const algal_json *queries =
        app_get(self, GET(app_get(self, revision_ref, "revision"), "queries"), "memory-queries");
    json_members refs = {};
    EACH_ITEM (cited, GET(queries, "queries")) {
        const algal_json *query = app_get(self, *cited, "memory-query");
        EACH_ITEM (ref, GET(query, "procedures"))
            PUSH(self->arena, &refs, {str_drop(json_str(GET(app_get(self, *ref, "memory-procedure"), "id")), 0), *ref});
    }
    return json_object_of(self->arena, refs);
}

const algal_json *app_build_scope(application *self, const algal_json *revision_ref, const algal_json *bindings)
{
    const algal_json *procedures = app_procedures(self, revision_ref);
    json_items complete = {};
    EACH_MEMBER (each, procedures) {
        const algal_json *procedure = app_get(self, each->value, nullptr);
        bool is_bound = true;
        EACH_ITEM (key, GET(procedure, "dependencies"))
            is_bound &= is_some(list_find(bindings, "key", *key));
        if (is_bound)
            PUSH(self->arena, &complete, each->value);
    }
    return PUT(self, "memory-scope", MEMBER("application", self->name), MEMBER("environment", "default"),
               MEMBER("task", self->name), COPY(app_policy(self), "frontier"), MEMBER("bindings", bindings),
               MEMBER("completeFor", set_of(self, complete)),
               MEMBER("attestation", app_put(self, nullptr, json_empty_object())));
}
