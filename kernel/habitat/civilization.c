/* Populations: one epoch after another, each naming the last. */
#include "kernel/habitat/epoch.h"

#include "kernel/store/store.h"

constexpr size_t MAX_MEMBERS = 64;
constexpr uint64_t MAX_EPOCHS = 100'000;
constexpr size_t POPULATION_MAX_BYTES = 1'048'576;
constexpr uint64_t EPOCH_MAX_UNITS = 10'000'000;

#define HEAD_SLOT RECORD_KEY("slots", STR("civilization"))

static const char evidence_scope[] = "Each member passed its goal's listed cases. Nothing is claimed of other inputs.";

algal_status population_check(const algal_json *population, algal_error *err)
{
    json_reader reader = {.err = err};
    json_cursor root = read_root(&reader, population);
    read_contract(root, "algal.population.v1");
    READ_KEYS(root, "contract", "epoch", "previous", "policy", "members", "reports", "evidenceScope");
    read_int(AT(root, "epoch"), 1, MAX_EPOCHS);
    if (!json_is(AT(root, "previous").value, ALGAL_JSON_NULL))
        read_digest(AT(root, "previous"));
    read_text(AT(root, "policy"), 64);
    read_list(AT(root, "reports"), MAX_MEMBERS);
    read_map(AT(root, "members"), MAX_MEMBERS, "too many members");
    READ_EACH (member, AT(root, "members")) {
        READ_KEYS(member, "manifest", "bundle", "evidence", "proposal");
        read_digest(AT(member, "manifest"));
    }
    if (population->size > POPULATION_MAX_BYTES)
        read_fail(root, ALGAL_BUDGET_EXHAUSTED, "the population is larger than 1 MiB");
    return reader.status;
}

static algal_status load_population(const algal_json **out, const lab *self, const algal_json *digest, algal_error *err)
{
    TRY(epoch_load(out, self, digest, err));
    return population_check(*out, err);
}

algal_status civilization_head(const algal_json **out, const lab *self, algal_error *err)
{
    TRY(store_read(out, self->arena, self->host->store, HEAD_SLOT, err));
    if (*out)
        TRY_AT(load_population(out, self, JSON_GET(*out, "head"), err), err, "the slot civilization");
    return ALGAL_OK;
}

static algal_status check_policy(const civilization *world, const algal_json *population, algal_error *err)
{
    if (!population || json_is_str(JSON_GET(population, "policy"), str_of(world->policy)))
        return ALGAL_OK;
    return FAIL_HINT(err, ALGAL_RECEIPT_MISMATCH, "use --goals as its first epoch did, or start another with --dir",
                     "the population is not under the policy %s", world->policy);
}

static algal_status run_epoch(const algal_json **out, lab *self, const civilization *world, const algal_json *previous,
                              const algal_json *claim, algal_error *err)
{
    algal_arena *arena = self->arena;
    TRY(check_policy(world, previous, err));
    const algal_json *members = previous ? JSON_GET(previous, "members") : json_empty_object();
    json_items reports = {};
    uint64_t units = 0;
    EACH (aim, world->goals) {
        goal_outcome outcome;
        TRY_AT(epoch_try_goal(&outcome, self, world, aim, algal_json_get(members, aim->id),
                              json_item(JSON_GET(claim, "reports"), reports.count), err),
               err, "goal %.*s", STR_ARG(aim->id));
        members = JSON_WITH(arena, members, MEMBER_AT(aim->id, outcome.member));
        PUSH(arena, &reports, outcome.report);
        units += outcome.units;
        if (units > EPOCH_MAX_UNITS)
            return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "the epoch took more than 10,000,000 work units");
    }
    *out = JSON_OBJECT(arena, MEMBER("contract", "algal.population.v1"),
                       MEMBER("epoch", number_or_zero(previous, STR("epoch")) + 1),
                       MEMBER("previous", previous ? JSON(arena, algal_json_digest(previous)) : JSON_NULL),
                       MEMBER("policy", world->policy), MEMBER("members", members),
                       MEMBER("reports", json_array_of(arena, reports)), MEMBER("evidenceScope", evidence_scope));
    return population_check(*out, err);
}

algal_status civilization_verify(const lab *self, const civilization *world, const algal_json *population,
                                 algal_error *err)
{
    lab checker = {self->arena, self->host, .is_checking = true};
    const algal_json *previous = nullptr;
    const algal_json *derived;
    TRY(population_check(population, err));
    TRY(check_policy(world, population, err));
    if (!json_is(JSON_GET(population, "previous"), ALGAL_JSON_NULL))
        TRY_AT(load_population(&previous, self, JSON_GET(population, "previous"), err), err, "previous");
    EACH_MEMBER (member, JSON_GET(population, "members"))
        TRY_AT(epoch_check_member(&checker, world, member->key, member->value, err), err, "member %.*s",
               STR_ARG(member->key));
    TRY(run_epoch(&derived, &checker, world, previous, population, err));
    json_items mismatches = lab_compare(self->arena, population, derived);
    return mismatches.count ? FAIL_JOIN(err, ALGAL_RECEIPT_MISMATCH, mismatches.items[0]->string) : ALGAL_OK;
}

static const algal_json *head_record(algal_arena *arena, const algal_json *population)
{
    return population ? JSON_OBJECT(arena, MEMBER("head", algal_json_digest(population))) : nullptr;
}

algal_status civilization_advance(const algal_json **out, lab *self, const civilization *world,
                                  const algal_json *previous, algal_error *err)
{
    TRY(run_epoch(out, self, world, previous, nullptr, err));
    TRY(civilization_verify(self, world, *out, err));
    store_batch first = {.arena = self->arena};
    batch_add_object(&first, STORE_VALUES, *out);
    bool moved;
    TRY(store_swap(&moved, self->host->store, HEAD_SLOT, head_record(self->arena, previous),
                   head_record(self->arena, *out), &first, err));
    return moved ? ALGAL_OK : FAIL(err, ALGAL_IO_FAILED, "the slot civilization was changed during this epoch");
}
