/* Admitting scopes, observations and snapshots. Claims are never taken on trust: they are decoded at every use. */
#include "kernel/application/session.h"

void app_check_claims(application *self, const algal_json *claims, const algal_json *schema_ref)
{
    const algal_json *relations = GET(app_get(self, schema_ref, "memory-schema"), "relations");
    if (app_ok(self) && !app_check(self, claims, "claims"))
        error_at(self->err, "claims");
    EACH_ITEM (claim, claims) {
        const algal_json *name = GET(*claim, "relation");
        const algal_json *relation = list_find(relations, "name", name);
        size_t arity = count_in(GET(relation, "arity"));
        size_t given = json_count(GET(*claim, "tuple"));
        REQUIRE(self, is_some(relation), ALGAL_TYPE_MISMATCH, "the schema has no relation %.*s", TEXT(name));
        REQUIRE(self, given == arity, ALGAL_TYPE_MISMATCH, "relation %.*s takes %zu values, and a claim has %zu",
                TEXT(name), arity, given);
    }
}

static const algal_json *frontier_of(application *self, const algal_json *scope)
{
    const algal_json *frontier = app_get(self, GET(scope, "frontier"), "memory-frontier");
    bool is_later = count_in(GET(frontier, "sequence")) > 0;
    AGREE(self, is_some(GET(frontier, "previous")) == is_later && is_some(GET(frontier, "mutation")) == is_later,
          "a frontier's previous and mutation are null at sequence 0, and only there");
    return frontier;
}

static const algal_json *admit_scope(application *self, const algal_json *ref)
{
    const algal_json *scope = app_select_by(self, ref, "memory-scope");
    const algal_json *wanted = GET(app_policy(self), "attestation");
    const algal_json *attestation = app_get(self, GET(scope, "attestation"), nullptr);
    frontier_of(self, scope);
    REQUIRE(self, !is_some(wanted) || same(GET(attestation, "contract"), wanted), ALGAL_CAPABILITY_DENIED,
            "the policy wants a scope attested by %.*s", TEXT(wanted));
    EACH_ITEM (cited, GET(scope, "completeFor")) {
        const algal_json *procedure = app_get(self, *cited, "memory-procedure");
        EACH_ITEM (key, GET(procedure, "dependencies"))
            AGREE(self, is_some(list_find(GET(scope, "bindings"), "key", *key)),
                  "the scope does not bind %.*s, on which %.*s depends", TEXT(*key), TEXT(GET(procedure, "id")));
    }
    return scope;
}

const algal_json *app_scope(application *self, const algal_json *input)
{
    const algal_json *ref = app_put(self, "memory-scope", input);
    admit_scope(self, ref);
    return OBJECT(self, MEMBER("scope", ref));
}

/* The observation that the policy makes of what was supplied. */
static const algal_json *decode(application *self, const algal_json *supplied)
{
    const algal_json *scope = admit_scope(self, GET(supplied, "scope"));
    AGREE(self, IS(GET(frontier_of(self, scope), "status"), "settled"), "an observation needs a settled frontier");
    const algal_json *procedure = app_get(self, GET(supplied, "procedure"), "memory-procedure");
    const algal_json *raw = app_get(self, GET(supplied, "raw"), nullptr);
    const algal_json *receipt = app_get(self, GET(supplied, "receipt"), nullptr);
    const algal_json *decoder = list_find(GET(app_policy(self), "decoders"), "decoder", GET(supplied, "decoder"));
    REQUIRE(self, is_some(decoder), ALGAL_CAPABILITY_DENIED, "the policy has no decoder %.*s",
            TEXT(GET(supplied, "decoder")));
    AGREE(self, same_member(supplied, procedure, "decoder") || IS(GET(raw, "contract"), MIGRATION_DECODER),
          "procedure %.*s has another decoder", TEXT(GET(procedure, "id")));
    AGREE(self,
          same(GET(raw, "contract"), GET(decoder, "rawContract")) &&
              same(GET(receipt, "contract"), GET(decoder, "receiptContract")),
          "the decoder reads %.*s with a receipt of %.*s", TEXT(GET(decoder, "rawContract")),
          TEXT(GET(decoder, "receiptContract")));
    AGREE(self,
          IS(GET(decoder, "receiptBinding"), "names-raw") ? same_member(receipt, supplied, "raw")
                                                          : same_member(raw, supplied, "receipt"),
          "the receipt is not bound to the raw value");
    app_check_claims(self, GET(raw, "claims"), GET(procedure, "schema"));
    return app_ok(self)
               ? JSON_WITH(self->arena, supplied, MEMBER("admission", app_admission(self)), COPY(raw, "claims"))
               : JSON_NULL;
}

const algal_json *app_observe(application *self, const algal_json *input)
{
    app_check(self, input, "observation-input");
    app_select(self, GET(input, "application"));
    return OBJECT(self, MEMBER("observation", app_put(self, "memory-observation", decode(self, input))));
}

const algal_json *app_observation(application *self, const algal_json *ref)
{
    const algal_json *observation = app_get(self, ref, "memory-observation");
    const algal_json *admission = app_admission(self);
    REQUIRE(self, same(GET(observation, "admission"), admission), ALGAL_CAPABILITY_DENIED,
            "observation %.*s was admitted under another policy", TEXT(ref));
    const algal_json *decoded = decode(self, observation);
    AGREE(self, same(observation, decoded), "observation %.*s has claims that its source does not", TEXT(ref));
    return observation;
}

json_items app_standing(application *self, const algal_json *memory)
{
    json_items refs = {};
    EACH_ITEM (ref, GET(memory, "observations"))
        if (!list_has(GET(memory, "withdrawn"), *ref))
            PUSH(self->arena, &refs, *ref);
    return refs;
}

void app_check_memory(application *self, const algal_json *ref)
{
    const algal_json *memory = app_select_by(self, ref, "memory");
    const algal_json *before =
        is_some(GET(memory, "previous")) ? app_get(self, GET(memory, "previous"), "memory") : JSON_NULL;
    app_get(self, GET(memory, "schema"), "memory-schema");
    admit_scope(self, GET(memory, "scope"));
    AGREE(self, list_is_within(GET(memory, "withdrawn"), GET(memory, "observations")),
          "only a memory's own observations can be withdrawn");
    AGREE(self,
          !is_some(before) || (same_member(memory, before, "schema") &&
                               list_is_within(GET(before, "observations"), GET(memory, "observations")) &&
                               list_is_within(GET(before, "withdrawn"), GET(memory, "withdrawn"))),
          "a memory keeps the schema, observations and withdrawals of the one before it");
    EACH_ITEM (cited, GET(memory, "observations")) {
        if (list_has(GET(before, "observations"), *cited))
            continue;
        const algal_json *procedure = app_get(self, GET(app_observation(self, *cited), "procedure"), nullptr);
        AGREE(self, same_member(procedure, memory, "schema"), "observation %.*s has another schema", TEXT(*cited));
    }
    EACH_ITEM (cited, GET(memory, "hypotheses"))
        app_check_claims(self, JSON_ARRAY(self->arena, GET(app_get(self, *cited, "memory-hypothesis"), "claim")),
                         GET(memory, "schema"));
}

const algal_json *app_snapshot(application *self, const algal_json *input)
{
    const algal_json *ref = app_put(self, "memory", input);
    app_check_memory(self, ref);
    return OBJECT(self, MEMBER("memory", ref));
}

const algal_json *app_first_memory(application *self, const algal_json *schema, const algal_json *scope,
                                   json_items observations)
{
    return PUT(self, "memory", MEMBER("application", self->name), MEMBER("schema", schema), MEMBER("scope", scope),
               MEMBER("previous", JSON_NULL), MEMBER("observations", set_of(self, observations)),
               MEMBER("hypotheses", json_empty_array()), MEMBER("withdrawn", json_empty_array()));
}
