/* The everyday commits: adding an observation, asking for an investigation and queueing an episode. */
#include "kernel/application/session.h"

constexpr size_t MAX_OBSERVATIONS = 128;

/* The state that an input expects. */
static const algal_json *expected_state(application *self, const algal_json *input, const char *kind)
{
    app_check(self, input, kind);
    app_select(self, GET(input, "application"));
    const algal_json *state = app_get(self, GET(input, "expectedHead"), "state");
    AGREE(self, same(GET(state, "memory"), GET(input, "expectedMemory")), "expectedMemory is not that state's memory");
    return state;
}

/* Stages the successor of a memory, with one more observation. */
static const algal_json *extend(application *self, const algal_json *memory_ref, const algal_json *supplied,
                                json_items withdrawn)
{
    const algal_json *memory = app_get(self, memory_ref, "memory");
    const algal_json *added = JSON_ARRAY(self->arena, GET(app_observe(self, supplied), "observation"));
    const algal_json *observations = set_union(self, GET(memory, "observations"), added);
    if (!REQUIRE(self, observations->count <= MAX_OBSERVATIONS, ALGAL_BUDGET_EXHAUSTED,
                 "a memory holds at most %zu observations; `application compact` drops the stale ones",
                 MAX_OBSERVATIONS))
        return JSON_NULL;
    const algal_json *gone = set_union(self, GET(memory, "withdrawn"), json_array_of(self->arena, withdrawn));
    return app_put(self, "memory",
                   JSON_WITH(self->arena, memory, MEMBER("previous", memory_ref), COPY(supplied, "scope"),
                             MEMBER("observations", observations), MEMBER("withdrawn", gone)));
}

const algal_json *app_publish(application *self, const algal_json *input)
{
    const algal_json *state = expected_state(self, input, "publish-input");
    const algal_json *memory = extend(self, GET(state, "memory"), GET(input, "observation"), (json_items){});
    return app_advance(self, GET(input, "expectedHead"),
                       OBJECT(self, MEMBER("kind", "memory"), MEMBER("memory", memory), COPY(input, "operation"),
                              COPY(input, "evidence"), COPY(input, "causedBy")));
}

const algal_json *app_schedule(application *self, const algal_json *input)
{
    const algal_json *state = expected_state(self, input, "schedule-input");
    const algal_json *head = GET(input, "expectedHead");
    const algal_json *chosen = GET(input, "entrypoints");
    const algal_json *revision = app_get(self, GET(state, "revision"), "revision");
    EACH_ITEM (name, chosen)
        app_entrypoint(self, GET(state, "revision"), *name);
    json_items derivations = {};
    json_items requests = {};
    json_items intents = {};
    EACH_ITEM (entry, GET(revision, "entrypoints")) {
        if (is_some(chosen) && !list_has(chosen, GET(*entry, "name")))
            continue;
        const algal_json *query = GET(*entry, "applicability");
        const algal_json *answered = app_query(self, head, query);
        PUSH(self->arena, &derivations, JSON_WITH(self->arena, answered, MEMBER("entrypoint", GET(*entry, "name"))));
        if (IS(GET(answered, "status"), "supported"))
            continue;
        const algal_json *request =
            PUT(self, "investigation-request", COPY(state, "application"), MEMBER("state", head), COPY(state, "memory"),
                MEMBER("entrypoint", GET(*entry, "name")), MEMBER("query", query),
                COPY(app_get(self, query, nullptr), "procedures"), COPY(answered, "derivation"));
        PUSH(self->arena, &requests, request);
        PUSH(self->arena, &intents,
             OBJECT(self, MEMBER("kind", "deliver"), COPY(input, "route"), MEMBER("message", request)));
    }
    const algal_json *changes = OBJECT(self, MEMBER("kind", "investigate"), COPY(input, "operation"),
                                       MEMBER("intents", json_array_of(self->arena, intents)), COPY(input, "causedBy"));
    return OBJECT(self, MEMBER("snapshot", intents.count ? GET(app_advance(self, head, changes), "state") : JSON_NULL),
                  MEMBER("derivations", json_array_of(self->arena, derivations)),
                  MEMBER("requests", json_array_of(self->arena, requests)));
}

const algal_json *app_execute(application *self, const algal_json *input)
{
    expected_state(self, input, "execute-input");
    const algal_json *intent =
        OBJECT(self, MEMBER("kind", "start-episode"), COPY(input, "entrypoint"), COPY(input, "input"));
    const algal_json *evidence =
        set_union(self, GET(input, "evidence"), JSON_ARRAY(self->arena, GET(input, "derivation")));
    const algal_json *changes =
        OBJECT(self, MEMBER("kind", "investigate"), COPY(input, "operation"), COPY(input, "causedBy"),
               MEMBER("intents", JSON_ARRAY(self->arena, intent)), MEMBER("evidence", evidence));
    return OBJECT(self, COPY(app_advance(self, GET(input, "expectedHead"), changes), "state"));
}

/* ---- The same, with the digests filled in ---- */

/*
 * The start of an input for doing `what` with the head's revision and memory. If that has been committed, the input
 * expects the state that it did then, so that repeating it adds nothing.
 */
static const algal_json *expectation(application *self, const algal_json *head, const algal_json *what)
{
    const algal_json *state = app_get(self, head, "state");
    const algal_json *operation = ref_of(self, JSON_WITH(self->arena, what, COPY(state, "revision"),
                                                         COPY(state, "memory"), COPY(app_policy(self), "frontier")));
    const algal_json *done = app_find_operation(self, operation, head);
    const algal_json *base = is_some(done) ? GET(app_get(self, GET(done, "state"), "state"), "previous") : head;
    return OBJECT(self, MEMBER("application", self->name), MEMBER("operation", operation), MEMBER("expectedHead", base),
                  MEMBER("expectedMemory", GET(state, "memory")));
}

const algal_json *app_investigate(application *self, const algal_json *name, const algal_json *route)
{
    const algal_json *head = app_open(self, name, true);
    const algal_json *routes = GET(app_policy(self), "routes");
    REQUIRE(self, is_some(list_find(routes, "route", route)), ALGAL_CAPABILITY_DENIED, "there is no route %.*s",
            TEXT(route));
    const algal_json *input = expectation(self, head, OBJECT(self, MEMBER("route", route)));
    return app_schedule(self, JSON_WITH(self->arena, input, MEMBER("route", route)));
}

static const algal_json *arguments_for(application *self, const algal_json *entrypoint, const algal_json *inputs)
{
    const algal_manifest *manifest = app_manifest(self, GET(entrypoint, "manifest"));
    const program *graph = nullptr;
    ATTEMPT(self, program_compile(&graph, self->arena, self->host, manifest, 0, self->err));
    REQUIRE(self, json_is(inputs, ALGAL_JSON_OBJECT), ALGAL_PARSE_FAILED, "the inputs must be an object");
    if (!graph || !ATTEMPT(self, inputs_fit(graph, inputs, self->err)))
        return JSON_NULL;
    EACH (port, graph->inputs)
        REQUIRE(self, port->optional || algal_json_get(inputs, port->name), ALGAL_INPUT_MISSING,
                "the input %.*s is missing", STR_ARG(port->name));
    return app_put(self, nullptr, manifest_arguments(self->arena, manifest, inputs));
}

const algal_json *app_start(application *self, const algal_json *name, const algal_json *entrypoint,
                            const algal_json *inputs, const algal_json *key)
{
    const algal_json *head = app_open(self, name, true);
    const algal_json *entry = app_entrypoint(self, GET(app_get(self, head, "state"), "revision"), entrypoint);
    const algal_json *what =
        OBJECT(self, MEMBER("entrypoint", entrypoint), MEMBER("input", arguments_for(self, entry, inputs)));
    const algal_json *input = expectation(self, head, JSON_WITH(self->arena, what, MEMBER("key", key)));
    const algal_json *derivation = app_require_support(self, GET(input, "expectedHead"), entry);
    return app_execute(self, JSON_WITH(self->arena, input, COPY(what, "entrypoint"), COPY(what, "input"),
                                       MEMBER("derivation", derivation)));
}

/* The bindings of a memory's scope, brought up to the versions that a report gives. */
static const algal_json *bindings_after(application *self, const algal_json *memory, const algal_json *procedure,
                                        const algal_json *versions)
{
    const algal_json *dependencies = GET(procedure, "dependencies");
    EACH_MEMBER (version, versions)
        REQUIRE(self, json_has_string(dependencies, version->key), ALGAL_PARSE_FAILED,
                "versions: %.*s does not depend on %.*s", TEXT(GET(procedure, "id")), STR_ARG(version->key));
    json_items bindings = {};
    EACH_ITEM (key, dependencies) {
        const algal_json *value = algal_json_get(versions, json_str(*key));
        REQUIRE(self, value, ALGAL_PARSE_FAILED, "versions: give the version of %.*s that was observed", TEXT(*key));
        const algal_json *version =
            OBJECT(self, MEMBER("kind", "token"), MEMBER("issuer", "report"), MEMBER("value", value));
        PUSH(self->arena, &bindings, OBJECT(self, MEMBER("key", *key), MEMBER("version", version)));
    }
    return set_union(self, GET(app_get(self, GET(memory, "scope"), "memory-scope"), "bindings"),
                     json_array_of(self->arena, bindings));
}

static const algal_json *stage_report(application *self, const algal_json *report)
{
    json_items claims = {};
    EACH_ITEM (claim, GET(report, "claims"))
        PUSH(self->arena, &claims,
             OBJECT(self, COPY(*claim, "relation"), COPY(*claim, "tuple"),
                    MEMBER("polarity", or_else(GET(*claim, "polarity"), JSON(self->arena, "supported")))));
    return PUT(self, "report", MEMBER("claims", json_array_of(self->arena, claims)), COPY(report, "source"));
}

const algal_json *app_report(application *self, const algal_json *name, const algal_json *report, bool replace)
{
    if (!app_check(self, report, "report-file"))
        return JSON_NULL;
    const algal_json *head = app_open(self, name, true);
    const algal_json *state = app_get(self, head, "state");
    const algal_json *memory = app_get(self, GET(state, "memory"), "memory");
    const algal_json *id = GET(report, "procedure");
    const algal_json *cited = or_null(algal_json_get(app_procedures(self, GET(state, "revision")), json_str(id)));
    REQUIRE(self, is_some(cited), ALGAL_PARSE_FAILED, "%.*s has no procedure %.*s", TEXT(name), TEXT(id));
    const algal_json *procedure = app_get(self, cited, "memory-procedure");
    const algal_json *scope =
        app_build_scope(self, GET(state, "revision"), bindings_after(self, memory, procedure, GET(report, "versions")));
    const algal_json *raw = stage_report(self, report);

    json_items standing = app_standing(self, memory);
    json_items withdrawn = {};
    bool is_known = false;
    EACH (ref, standing) {
        const algal_json *earlier = app_get(self, *ref, "memory-observation");
        if (!same(GET(earlier, "procedure"), cited))
            continue;
        is_known |= same(GET(earlier, "raw"), raw) && same(GET(earlier, "scope"), scope);
        if (replace)
            PUSH(self->arena, &withdrawn, *ref);
    }
    if (is_known && withdrawn.count <= 1 && same(GET(memory, "scope"), scope))
        return app_confirm(self, head);

    /* The receipt names the memory, so that a report that was withdrawn can be made again. */
    const algal_json *receipt = PUT(self, "report-receipt", MEMBER("raw", raw), COPY(state, "memory"));
    const algal_json *supplied =
        OBJECT(self, MEMBER("application", name), MEMBER("scope", scope), MEMBER("procedure", cited),
               MEMBER("raw", raw), MEMBER("receipt", receipt), COPY(procedure, "decoder"));
    const algal_json *next = extend(self, GET(state, "memory"), supplied, withdrawn);
    return app_advance(self, head, OBJECT(self, MEMBER("kind", "memory"), MEMBER("memory", next)));
}
