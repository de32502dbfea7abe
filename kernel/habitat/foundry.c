#include "kernel/habitat/selection.h"

#include "kernel/run/run.h"

static algal_digest digest_of_program(const program *graph)
{
    return algal_manifest_digest(graph->manifest);
}

bool population_add(program_list *population, algal_arena *arena, const program *graph)
{
    EACH (member, *population)
        if (digest_equal(digest_of_program(*member), digest_of_program(graph)))
            return false;
    PUSH(arena, population, graph);
    return true;
}

/* ---- Records ---- */

typedef struct tokens {
    double in;
    double out;
} tokens;

static const algal_json *tokens_record(algal_arena *arena, tokens used)
{
    return JSON_OBJECT(arena, MEMBER("tokensIn", used.in), MEMBER("tokensOut", used.out));
}

static const algal_json *case_records(tokens *sum, algal_arena *arena, const contender *entrant)
{
    json_items records = {};
    EACH (result, entrant->results) {
        tokens used = {};
        EACH_ITEM (charge, result->run->charges) {
            used.in += number_or_zero(*charge, STR("tokensIn"));
            used.out += number_or_zero(*charge, STR("tokensOut"));
        }
        *sum = (tokens){sum->in + used.in, sum->out + used.out};
        PUSH(arena, &records,
             JSON_WITH(arena, case_record(arena, result), MEMBER("args", result->asked->args),
                       MEMBER("split", split_names[result->asked->split]),
                       MEMBER("usage", tokens_record(arena, used))));
    }
    return json_array_of(arena, records);
}

static const algal_json *score_record(algal_arena *arena, const contender *entrant, case_split split)
{
    return JSON_OBJECT(arena, MEMBER("passed", entrant->passed[split]), MEMBER("total", entrant->total[split]));
}

static const algal_json *candidate_record(algal_arena *arena, const contender *entrant)
{
    tokens used = {};
    const algal_json *cases = case_records(&used, arena, entrant);
    return JSON_OBJECT(arena, MEMBER("manifestDigest", digest_of_program(entrant->graph)),
                       MEMBER("manifestKey", entrant->graph->manifest->key),
                       MEMBER("train", score_record(arena, entrant, SPLIT_TRAIN)),
                       MEMBER("validation", score_record(arena, entrant, SPLIT_VALIDATION)),
                       MEMBER("work", work_to_json(arena, entrant->work)), MEMBER("usage", tokens_record(arena, used)),
                       MEMBER("cases", cases));
}

/* ---- Selection ---- */

algal_status select_winner(selection *out, lab *self, const foundry *plan, program_list population, const char *stage,
                           const algal_json *claim, algal_error *err)
{
    algal_arena *arena = self->arena;
    if (population.count == 0 || population.count > FOUNDRY_MAX_CANDIDATES)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "there are %zu candidates, and a foundry takes 1 to %zu",
                    population.count, FOUNDRY_MAX_CANDIDATES);
    contender *entrants = NEW_ARRAY(arena, contender, population.count);
    for (size_t i = 0; i < population.count; i++)
        entrants[i] = (contender){population.items[i], .claims = JSON_GET(json_item(claim, i), "cases")};
    contest rules = {stage, .cases = cases_select(arena, plan->cases, false), .scorer = plan->scorer};
    TRY(contest_run(self, rules, entrants, population.count, err));

    const contender *best = entrants;
    json_items records = {};
    for (size_t i = 0; i < population.count; i++) {
        PUSH(arena, &records, candidate_record(arena, &entrants[i]));
        if (contender_compare(&entrants[i], best) < 0)
            best = &entrants[i];
    }
    *out = (selection){best->graph, json_array_of(arena, records)};
    return ALGAL_OK;
}

algal_status conclude(const algal_json **out, lab *self, const foundry *plan, program_list population,
                      const trial *origin, const algal_json *claim, algal_error *err)
{
    algal_arena *arena = self->arena;
    selection chosen;
    TRY(select_winner(&chosen, self, plan, population, "selection", JSON_GET(claim, "candidates"), err));

    contender winner = {chosen.winner, .claims = JSON_GET(JSON_GET(claim, "holdout"), "cases")};
    contest rules = {"holdout", .cases = cases_select(arena, plan->cases, true), .scorer = plan->scorer};
    TRY(contest_run(self, rules, &winner, 1, err));
    const algal_json *holdout = JSON_WITH(arena, score_record(arena, &winner, SPLIT_HOLDOUT),
                                          MEMBER("cases", case_records(&(tokens){}, arena, &winner)));
    const algal_json *body =
        JSON_OBJECT(arena, MEMBER("contract", "algal.foundry.v1"), MEMBER("candidates", chosen.candidates),
                    MEMBER("promoted", digest_of_program(chosen.winner)), MEMBER("holdout", holdout),
                    MEMBER("scorer", plan->scorer),
                    MEMBER_IF(origin, "lineage",
                              JSON_OBJECT(arena, MEMBER("generatorDigest", digest_of_program(origin->graph)),
                                          MEMBER("receiptDigest", origin->receipt))));
    return lab_seal(out, self, body, err);
}

algal_status foundry_run(const algal_json **out, lab *self, const foundry *plan, algal_error *err)
{
    program_list population = {};
    EACH (candidate, plan->candidates) {
        TRY(cases_fit(plan->cases, *candidate, err));
        if (!population_add(&population, self->arena, *candidate))
            return FAIL(err, ALGAL_PARSE_FAILED, "two candidates are the same program");
    }
    proposal proposed = {};
    if (plan->proposer.graph)
        TRY(propose(&proposed, self, plan, plan->proposer.args, err));
    EACH (candidate, proposed.programs)
        if (!population_add(&population, self->arena, *candidate))
            return FAIL(err, ALGAL_PARSE_FAILED, "the generator repeated the candidate %.*s",
                        STR_ARG((*candidate)->manifest->key));
    return conclude(out, self, plan, population, plan->proposer.graph ? &proposed.run : nullptr, nullptr, err);
}

/* ---- Reports ---- */

static void read_score(json_cursor at)
{
    read_int(AT(at, "passed"), 0, UINT32_MAX);
    read_int(AT(at, "total"), 0, UINT32_MAX);
}

void read_candidate_records(json_cursor at)
{
    read_list(at, FOUNDRY_MAX_CANDIDATES);
    READ_CHECK(at, json_count(at.value), "expected at least one candidate");
    READ_EACH (candidate, at) {
        READ_KEYS(candidate, "manifestDigest", "manifestKey", "train", "validation", "work", "usage", "cases");
        read_digest(AT(candidate, "manifestDigest"));
        read_score(AT(candidate, "train"));
        read_score(AT(candidate, "validation"));
        read_work(AT(candidate, "work"));
        read_list(AT(candidate, "cases"), MAX_CASES);
    }
}

void read_foundry_report(json_cursor at)
{
    read_contract(at, "algal.foundry.v1");
    READ_KEYS(at, "contract", "candidates", "promoted", "holdout", "scorer", "lineage", "digest");
    read_candidate_records(AT(at, "candidates"));
    read_digest(AT(at, "promoted"));
    read_digest(AT(at, "digest"));
    read_score(AT(at, "holdout"));
    read_list(AT(AT(at, "holdout"), "cases"), MAX_CASES);
}

static void add_reported_cases(json_items *cases, algal_arena *arena, const algal_json *records)
{
    EACH_ITEM (record, records)
        PUSH(arena, cases,
             JSON_OBJECT(arena, MEMBER("id", JSON_GET(*record, "id")), MEMBER("split", JSON_GET(*record, "split")),
                         MEMBER("args", JSON_GET(*record, "args")), MEMBER("expect", JSON_GET(*record, "expect"))));
}

/* The first candidate's cases stand for all, which is how a report that gave others easier ones is found out. */
foundry read_reported_plan(algal_arena *arena, json_cursor report)
{
    json_items cases = {};
    add_reported_cases(&cases, arena, JSON_GET(json_item(JSON_GET(report.value, "candidates"), 0), "cases"));
    add_reported_cases(&cases, arena, JSON_GET(JSON_GET(report.value, "holdout"), "cases"));

    SCOPED_ERROR(cause);
    json_reader reader = {.err = &cause};
    const algal_json *config = JSON_OBJECT(arena, MEMBER("cases", json_array_of(arena, cases)));
    foundry plan = {.cases = read_cases(arena, AT(read_root(&reader, config), "cases"), true)};
    if (reader.status) {
        cause.code = ALGAL_RECEIPT_MISMATCH;
        read_fail_with(report, &cause);
    }
    plan.scorer = read_scorer(arena, AT(report, "scorer"));
    return plan;
}

program_list read_reported_population(const lab *self, json_cursor candidates)
{
    program_list population = {};
    READ_EACH (candidate, candidates) {
        const program *graph = lab_read_program(self, AT(candidate, "manifestDigest"));
        if (graph)
            population_add(&population, self->arena, graph);
    }
    return population;
}

algal_status foundry_derive(const algal_json **out, lab *self, const algal_json *report, algal_error *err)
{
    json_reader reader = {.err = err};
    json_cursor root = read_root(&reader, report);
    json_cursor lineage = AT(root, "lineage");
    read_foundry_report(root);
    foundry plan = read_reported_plan(self->arena, root);
    program_list population = read_reported_population(self, AT(root, "candidates"));
    const program *proposer = lineage.value ? lab_read_program(self, AT(lineage, "generatorDigest")) : nullptr;
    TRY(reader.status);

    proposal proposed = {};
    if (proposer)
        TRY(recover_proposal(&proposed, self, proposer, AT(lineage, "receiptDigest").value,
                             JSON_GET(report, "candidates"), err));
    return conclude(out, self, &plan, population, proposer ? &proposed.run : nullptr, report, err);
}

const algal_json *candidates_without_cases(algal_arena *arena, const algal_json *candidates)
{
    json_items summaries = {};
    EACH_ITEM (candidate, candidates)
        PUSH(arena, &summaries, json_without(arena, *candidate, STR("cases")));
    return json_array_of(arena, summaries);
}

algal_status foundry_inspect(const algal_json **out, algal_arena *arena, const algal_json *report, algal_error *err)
{
    json_reader reader = {.err = err};
    read_foundry_report(read_root(&reader, report));
    TRY(reader.status);
    const algal_json *lineage = JSON_GET(report, "lineage");
    *out =
        JSON_WITH(arena, json_without(arena, report, STR("scorer")), MEMBER("lineage", lineage ? lineage : JSON_NULL),
                  MEMBER("candidates", candidates_without_cases(arena, JSON_GET(report, "candidates"))),
                  MEMBER("holdout", json_without(arena, JSON_GET(report, "holdout"), STR("cases"))));
    return ALGAL_OK;
}
