/* Generations of a foundry. The holdout is opened once, after the last. */
#include "kernel/habitat/selection.h"

/* What one generation hands to the next. */
typedef struct lineage {
    program_list survivors;
    proposal proposed;
    const algal_json *feedback;
    json_items generations;
} lineage;

static algal_status check_feedback(const lineage *line, algal_error *err)
{
    EACH_MEMBER (input, line->proposed.run.inputs)
        if (algal_json_equal(input->value, line->feedback))
            return ALGAL_OK;
    return FAIL(err, ALGAL_RECEIPT_MISMATCH, "the generator was not given the scores of the generation before");
}

static algal_status get_proposals(lineage *line, lab *self, const foundry *plan, const algal_json *claim,
                                  algal_error *err)
{
    const generator *proposer = &plan->proposer;
    if (!self->is_checking)
        return propose(&line->proposed, self, plan,
                       JSON_WITH(self->arena, proposer->args, MEMBER_AT(plan->feedback_input, line->feedback)), err);
    TRY(recover_proposal(&line->proposed, self, proposer->graph, JSON_GET(claim, "receiptDigest"),
                         JSON_GET(claim, "candidates"), err));
    return check_feedback(line, err);
}

static program_list population_of(algal_arena *arena, const lineage *line)
{
    program_list population = {};
    EACH (graph, line->survivors)
        population_add(&population, arena, *graph);
    EACH (graph, line->proposed.programs)
        population_add(&population, arena, *graph);
    return population;
}

static algal_status breed(lineage *line, lab *self, const foundry *plan, const algal_json *claim, algal_error *err)
{
    algal_arena *arena = self->arena;
    size_t number = line->generations.count;
    selection chosen;
    TRY(get_proposals(line, self, plan, claim, err));
    TRY(select_winner(&chosen, self, plan, population_of(arena, line), str_format(arena, "generation %zu", number).ptr,
                      JSON_GET(claim, "candidates"), err));

    json_items proposed = {};
    EACH (graph, line->proposed.programs)
        PUSH(arena, &proposed, JSON(arena, algal_manifest_digest((*graph)->manifest)));
    algal_digest promoted = algal_manifest_digest(chosen.winner->manifest);
    PUSH(arena, &line->generations,
         JSON_OBJECT(arena, MEMBER("generation", number),
                     MEMBER("generatorDigest", algal_manifest_digest(plan->proposer.graph->manifest)),
                     MEMBER("receiptDigest", line->proposed.run.receipt),
                     MEMBER("proposed", json_array_of(arena, proposed)), MEMBER("candidates", chosen.candidates),
                     MEMBER("promoted", promoted)));
    line->feedback = JSON_OBJECT(arena, MEMBER("generation", number + 1), MEMBER("promoted", promoted),
                                 MEMBER("candidates", candidates_without_cases(arena, chosen.candidates)));
    line->survivors = (program_list){};
    PUSH(arena, &line->survivors, chosen.winner);
    return ALGAL_OK;
}

static algal_status search(const algal_json **out, lab *self, const foundry *plan, const algal_json *claim,
                           algal_error *err)
{
    algal_arena *arena = self->arena;
    lineage line = {.survivors = plan->candidates, .feedback = JSON_NULL};
    for (size_t i = 0; i < plan->generations; i++)
        TRY_AT(breed(&line, self, plan, json_item(JSON_GET(claim, "generations"), i), err), err, "generation %zu", i);

    const algal_json *result;
    TRY(conclude(&result, self, plan, population_of(arena, &line), &line.proposed.run, JSON_GET(claim, "result"), err));
    return lab_seal(out, self,
                    JSON_OBJECT(arena, MEMBER("contract", "algal.search.v1"),
                                MEMBER("generatorDigest", algal_manifest_digest(plan->proposer.graph->manifest)),
                                MEMBER("generations", json_array_of(arena, line.generations)),
                                MEMBER("result", result)),
                    err);
}

algal_status search_run(const algal_json **out, lab *self, const foundry *plan, algal_error *err)
{
    return search(out, self, plan, nullptr, err);
}

static void read_search_report(json_cursor at)
{
    json_cursor generations = AT(at, "generations");
    read_contract(at, "algal.search.v1");
    READ_KEYS(at, "contract", "generatorDigest", "generations", "result", "digest");
    read_digest(AT(at, "generatorDigest"));
    read_digest(AT(at, "digest"));
    read_list(generations, SEARCH_MAX_GENERATIONS);
    READ_CHECK(generations, json_count(generations.value), "expected at least one generation");
    READ_EACH (each, generations) {
        READ_KEYS(each, "generation", "generatorDigest", "receiptDigest", "proposed", "candidates", "promoted");
        read_candidate_records(AT(each, "candidates"));
    }
    read_foundry_report(AT(at, "result"));
}

algal_status search_derive(const algal_json **out, lab *self, const algal_json *report, algal_error *err)
{
    json_reader reader = {.err = err};
    json_cursor root = read_root(&reader, report);
    read_search_report(root);
    foundry plan = read_reported_plan(self->arena, AT(root, "result"));
    plan.generations = json_count(JSON_GET(report, "generations"));
    plan.candidates = read_reported_population(self, AT(read_nth(AT(root, "generations"), 0), "candidates"));
    plan.proposer.graph = lab_read_program(self, AT(root, "generatorDigest"));
    return plan.proposer.graph ? search(out, self, &plan, report, err) : reader.status;
}

algal_status search_inspect(const algal_json **out, algal_arena *arena, const algal_json *report, algal_error *err)
{
    json_reader reader = {.err = err};
    read_search_report(read_root(&reader, report));
    TRY(reader.status);
    json_items generations = {};
    EACH_ITEM (each, JSON_GET(report, "generations"))
        PUSH(arena, &generations,
             JSON_OBJECT(arena, MEMBER("generation", JSON_GET(*each, "generation")),
                         MEMBER("proposed", json_count(JSON_GET(*each, "proposed"))),
                         MEMBER("population", json_count(JSON_GET(*each, "candidates"))),
                         MEMBER("promoted", JSON_GET(*each, "promoted"))));
    const algal_json *result = JSON_GET(report, "result");
    *out = JSON_WITH(arena, json_without(arena, report, STR("result")),
                     MEMBER("generations", json_array_of(arena, generations)),
                     MEMBER("promoted", JSON_GET(result, "promoted")),
                     MEMBER("holdout", json_without(arena, JSON_GET(result, "holdout"), STR("cases"))));
    return ALGAL_OK;
}
