/* What makes a revision whole, and what one may change of its parent. */
#include "kernel/application/session.h"
#include "kernel/memory/datalog.h"

static void check_query(application *self, const algal_json *ref, const algal_json *revision)
{
    const algal_json *query = app_get(self, ref, "memory-query");
    const algal_json *rules = app_get(self, GET(query, "program"), "query-program");
    ATTEMPT(self, datalog_check_program(rules, self->err));
    AGREE(self, same_member(query, revision, "schema"), "query %.*s has another schema", TEXT(GET(query, "id")));
    AGREE(self, count_in(GET(query, "polarityColumn")) < json_count(GET(GET(rules, "query"), "terms")),
          "query %.*s has no column for the polarity", TEXT(GET(query, "id")));
    EACH_ITEM (cited, GET(query, "procedures")) {
        const algal_json *procedure = app_get(self, *cited, "memory-procedure");
        AGREE(self, same_member(procedure, revision, "schema"), "procedure %.*s has another schema",
              TEXT(GET(procedure, "id")));
        app_manifest(self, GET(procedure, "manifest"));
        app_get(self, GET(procedure, "decoder"), nullptr);
    }
}

/* A handle reaches a program only through a port of its class. */
static void check_handles(application *self, const algal_json *entrypoint)
{
    const algal_manifest *manifest = app_manifest(self, GET(entrypoint, "manifest"));
    if (!manifest)
        return;
    EACH (each, manifest->cells)
        EACH (port, each->outputs)
            REQUIRE(self,
                    port->type != ALGAL_PORT_CAP || json_has_string(GET(entrypoint, "capabilities"), port->capability),
                    ALGAL_CAPABILITY_DENIED, "the program of %.*s takes the capability %.*s, which it does not declare",
                    TEXT(GET(entrypoint, "name")), STR_ARG(port->capability));
}

void app_check_revision(application *self, const algal_json *ref)
{
    const algal_json *revision = app_get(self, ref, "revision");
    const algal_json *queries = GET(app_get(self, GET(revision, "queries"), "memory-queries"), "queries");
    app_get(self, GET(revision, "schema"), "memory-schema");
    app_get(self, GET(revision, "views"), "view-spec");
    app_get(self, GET(revision, "runtimeProfile"), "runtime-profile");
    app_get(self, GET(revision, "evaluationPolicy"), "evaluation-policy");
    EACH_ITEM (query, queries)
        check_query(self, *query, revision);
    EACH_ITEM (entry, GET(revision, "entrypoints")) {
        const algal_json *name = GET(*entry, "name");
        REQUIRE(self, list_is_within(GET(*entry, "capabilities"), GET(revision, "capabilityRequirements")),
                ALGAL_CAPABILITY_DENIED, "%.*s has a capability that its revision lacks", TEXT(name));
        AGREE(self,
              list_is_within(GET(*entry, "queries"), queries) &&
                  list_has(GET(*entry, "queries"), GET(*entry, "applicability")),
              "the queries of %.*s must be the revision's, and include its applicability", TEXT(name));
        check_handles(self, *entry);
    }
}

const algal_json *app_entrypoint(application *self, const algal_json *revision_ref, const algal_json *name)
{
    const algal_json *entry = list_find(GET(app_get(self, revision_ref, "revision"), "entrypoints"), "name", name);
    REQUIRE(self, is_some(entry), ALGAL_PARSE_FAILED, "there is no entrypoint %.*s", TEXT(name));
    return entry;
}

static bool has_same_entrypoints(const algal_json *old, const algal_json *new)
{
    EACH_ITEM (entry, GET(old, "entrypoints"))
        if (!is_some(list_find(GET(new, "entrypoints"), "name", GET(*entry, "name"))))
            return false;
    return json_count(GET(old, "entrypoints")) == json_count(GET(new, "entrypoints"));
}

void app_check_successor(application *self, const algal_json *old_ref, const algal_json *new_ref)
{
    const algal_json *old = app_get(self, old_ref, "revision");
    const algal_json *new = app_get(self, new_ref, "revision");
    REQUIRE(self, list_is_within(GET(new, "capabilityRequirements"), GET(old, "capabilityRequirements")),
            ALGAL_CAPABILITY_DENIED, "a revision cannot gain a capability");
    AGREE(self, has_same_entrypoints(old, new), "a revision cannot add or drop an entrypoint");
    EACH_ITEM (entry, GET(new, "entrypoints")) {
        const algal_json *name = GET(*entry, "name");
        const algal_json *was = list_find(GET(old, "entrypoints"), "name", name);
        REQUIRE(self, list_is_within(GET(*entry, "capabilities"), GET(was, "capabilities")), ALGAL_CAPABILITY_DENIED,
                "entrypoint %.*s cannot gain a capability", TEXT(name));
        AGREE(self, same_member(*entry, was, "maxGenerations"), "maxGenerations of %.*s cannot change", TEXT(name));
    }
}

/* ---- Compatibility ---- */

static bool same_port_name(const algal_port *a, const algal_port *b)
{
    return str_equal(a->name, b->name);
}

static bool same_port_type(const algal_port *a, const algal_port *b)
{
    return a->type == b->type && a->optional == b->optional && a->many == b->many &&
           str_equal(a->capability, b->capability) && same(or_null(a->labels), or_null(b->labels)) &&
           same(or_null(a->schema), or_null(b->schema));
}

static bool ports_match(algal_ports a, algal_ports b, typeof(same_port_name) *match)
{
    bool equal = a.count == b.count;
    for (size_t i = 0; equal && i < a.count; i++)
        equal = match(&a.items[i], &b.items[i]);
    return equal;
}

static const char *interface_change(application *self, const algal_json *was, const algal_json *entry)
{
    if (same_member(was, entry, "manifest"))
        return nullptr;
    const program *old = app_pure_program(self, GET(was, "manifest"));
    const program *new = app_pure_program(self, GET(entry, "manifest"));
    if (!old || !new)
        return nullptr;
    if (!ports_match(old->inputs, new->inputs, same_port_name) ||
        !ports_match(old->outputs, new->outputs, same_port_name))
        return "interface";
    return ports_match(old->inputs, new->inputs, same_port_type) &&
                   ports_match(old->outputs, new->outputs, same_port_type)
               ? nullptr
               : "interface-types";
}

static void compare_entrypoint(str_list *reasons, application *self, const algal_json *was, const algal_json *entry)
{
    const char *changes[] = {
        same_member(was, entry, "maxGenerations") ? nullptr : "budget",
        list_is_within(GET(entry, "capabilities"), GET(was, "capabilities")) ? nullptr : "capabilities",
        same_member(was, entry, "queries") && same_member(was, entry, "applicability") ? nullptr : "memory-view",
        interface_change(self, was, entry),
    };
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        if (changes[i])
            PUSH(self->arena, reasons, str_format(self->arena, "changed-%.*s-%s", TEXT(GET(was, "name")), changes[i]));
}

const algal_json *app_compare(application *self, const algal_json *old_ref, const algal_json *new_ref)
{
    static const char *const fixed[] = {"schema", "queries", "views", "runtimeProfile", "evaluationPolicy"};
    const algal_json *old = app_get(self, old_ref, "revision");
    const algal_json *new = app_get(self, new_ref, "revision");
    str_list reasons = {};
    if (!same_member(old, new, "application"))
        PUSH(self->arena, &reasons, STR("application-identity"));
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        if (!same_member(old, new, fixed[i]))
            PUSH(self->arena, &reasons, str_format(self->arena, "changed-%s", fixed[i]));
    if (!list_is_within(GET(new, "capabilityRequirements"), GET(old, "capabilityRequirements")))
        PUSH(self->arena, &reasons, STR("capability-expansion"));
    if (!has_same_entrypoints(old, new))
        PUSH(self->arena, &reasons, STR("entrypoint-set"));
    EACH_ITEM (was, GET(old, "entrypoints")) {
        const algal_json *entry = list_find(GET(new, "entrypoints"), "name", GET(*was, "name"));
        if (is_some(entry))
            compare_entrypoint(&reasons, self, *was, entry);
    }
    return PUT(self, "compatibility", MEMBER("previousRevision", old_ref), MEMBER("candidateRevision", new_ref),
               MEMBER("status", reasons.count ? STR("incompatible") : STR("compatible")),
               MEMBER("reasons", json_array_of_strings(self->arena, reasons.items, reasons.count)));
}

const algal_json *app_compatible(application *self, const algal_json *input)
{
    app_check(self, input, "compatible-input");
    return app_get(self, app_compare(self, GET(input, "previous"), GET(input, "candidate")), nullptr);
}
