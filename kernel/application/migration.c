/* Moving claims to another schema through a pure program, whose run is the source of the new observation. */
#include "kernel/application/session.h"

constexpr size_t MAX_MIGRATED_CLAIMS = 64;

json_items app_claims_of(application *self, json_items observations)
{
    json_items claims = {};
    EACH (ref, observations) {
        const algal_json *observation = app_observation(self, *ref);
        const algal_json *scope = app_get(self, GET(observation, "scope"), nullptr);
        EACH_ITEM (claim, GET(observation, "claims"))
            PUSH(self->arena, &claims, OBJECT(self, MEMBER("claim", *claim), COPY(scope, "frontier")));
    }
    return claims;
}

/* Stages the run's receipt and the migration record, and gives the record. `cited` has its other members. */
static const algal_json *run(application *self, const algal_json *cited, const algal_json *claims,
                             const algal_json *scope_ref)
{
    const program *graph = app_pure_program(self, GET(cited, "program"));
    const algal_json *frontier = GET(app_get(self, scope_ref, "memory-scope"), "frontier");
    const algal_json *args = OBJECT(self, MEMBER("claims", OBJECT(self, MEMBER("value", claims))),
                                    MEMBER("frontier", OBJECT(self, MEMBER("value", frontier))));
    algal_receipt receipt = {};
    REQUIRE(self, json_count(claims) <= MAX_MIGRATED_CLAIMS, ALGAL_BUDGET_EXHAUSTED,
            "one migration run takes at most %zu claims", MAX_MIGRATED_CLAIMS);
    if (!graph || !ATTEMPT(self, algal_run(&receipt, self->arena, self->host, graph->manifest, args, self->err)) ||
        !REQUIRE(self, receipt.outcome == ALGAL_COMPLETE, ALGAL_FN_FAILED, "the migration program ended %s: %.*s",
                 algal_outcome_name(receipt.outcome), STR_ARG(receipt.failure.message)))
        return JSON_NULL;
    const algal_json *migrated = GET(algal_receipt_outputs(self->arena, graph->manifest, &receipt), "migrated");
    REQUIRE(self, JSON_GET(migrated, "claims") && json_count(migrated) == 1, ALGAL_INTERFACE_MISMATCH,
            "a migration program must have the output migrated, which is {\"claims\": [...]}");
    return app_record(self, "migration",
                      OBJECT(self, COPY(cited, "application"), COPY(cited, "from"), COPY(cited, "previousRevision"),
                             COPY(cited, "candidateRevision"), COPY(cited, "program"),
                             MEMBER("receipt", app_put(self, nullptr, receipt.json)), COPY(migrated, "claims")));
}

const algal_json *app_convert(application *self, const algal_json *input, json_items claims)
{
    const algal_json *migration = run(self, input, json_array_of(self->arena, claims), GET(input, "scope"));
    const algal_json *ref = app_put(self, nullptr, migration);
    const algal_json *observed =
        app_observe(self, OBJECT(self, COPY(input, "application"), COPY(input, "scope"), COPY(input, "procedure"),
                                 COPY(input, "decoder"), MEMBER("raw", ref), COPY(migration, "receipt")));
    return JSON_WITH(self->arena, observed, MEMBER("migration", ref));
}

const algal_json *app_migrate_memory(application *self, const algal_json *input)
{
    app_check(self, input, "migrate-input");
    app_select(self, GET(input, "application"));
    const algal_json *old = app_get(self, GET(input, "from"), "memory");
    const algal_json *converted = app_convert(self, input, app_claims_of(self, app_standing(self, old)));
    json_items observations = {};
    PUSH(self->arena, &observations, GET(converted, "observation"));
    const algal_json *memory = app_first_memory(self, GET(input, "schema"), GET(input, "scope"), observations);
    app_check_memory(self, memory);
    return JSON_WITH(self->arena, converted, MEMBER("snapshot", memory));
}

static void check_converted(application *self, const algal_json *observation, const algal_json *command,
                            const algal_json *old_claims)
{
    const algal_json *before = app_get(self, GET(command, "expectedHead"), "state");
    const algal_json *migration = app_get(self, GET(observation, "raw"), "migration");
    AGREE(self,
          same(GET(migration, "from"), GET(before, "memory")) &&
              same(GET(migration, "previousRevision"), GET(before, "revision")) &&
              same(GET(migration, "candidateRevision"), GET(command, "revision")),
          "the migration is of another memory or other revisions");
    const algal_json *receipt = app_get(self, GET(migration, "receipt"), nullptr);
    const algal_json *claims = GET(GET(GET(receipt, "args"), "claims"), "value");
    AGREE(self, json_is(claims, ALGAL_JSON_ARRAY) && list_is_within(claims, old_claims),
          "the migration was given claims that the memory does not hold");
    const algal_json *again = run(self, migration, claims, GET(observation, "scope"));
    AGREE(self, same(again, migration), "the migration does not replay to its claims");
}

void app_check_migration(application *self, const algal_json *command)
{
    const algal_json *before = app_get(self, GET(command, "expectedHead"), "state");
    const algal_json *candidate = app_get(self, GET(command, "revision"), "revision");
    EACH_ITEM (entry, GET(candidate, "entrypoints"))
        AGREE(self, same_member(*entry, app_entrypoint(self, GET(before, "revision"), GET(*entry, "name")), "manifest"),
              "a migration cannot change the program of %.*s: propose that apart", TEXT(GET(*entry, "name")));

    const algal_json *memory = app_get(self, GET(command, "memory"), "memory");
    const algal_json *old = app_get(self, GET(before, "memory"), "memory");
    const algal_json *old_claims = json_array_of(self->arena, app_claims_of(self, app_standing(self, old)));
    AGREE(self, !is_some(GET(memory, "previous")), "a migrated memory has null as previous");
    bool is_cited = false;
    EACH_ITEM (ref, GET(memory, "observations")) {
        const algal_json *observation = app_get(self, *ref, "memory-observation");
        check_converted(self, observation, command, old_claims);
        is_cited |= list_has(GET(command, "evidence"), GET(observation, "raw"));
    }
    AGREE(self, is_cited, "the evidence must cite a migration that the new memory uses");
}
