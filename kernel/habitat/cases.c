#include "kernel/habitat/cases.h"

#include "kernel/expr/expr.h"
#include "kernel/run/run.h"

const char *const split_names[] = {"train", "validation", "holdout", nullptr};

/* ---- Reading ---- */

static bool is_case_id(algal_str id)
{
    for (size_t i = 0; i < id.len; i++) {
        char c = id.ptr[i];
        bool joins_groups = c == '-' && i > 0 && i + 1 < id.len && id.ptr[i - 1] != '-';
        if (!joins_groups && !(c >= 'a' && c <= 'z') && !(c >= '0' && c <= '9'))
            return false;
    }
    return id.len > 0;
}

algal_str read_unique_id(json_cursor list, size_t index)
{
    json_cursor at = AT(read_nth(list, index), "id");
    algal_str id = read_text(at, 64);
    READ_CHECK(at, is_case_id(id), "expected lower-case letters and digits, in groups joined by hyphens");
    for (size_t i = 0; i < index; i++)
        READ_CHECK(at, !json_is_str(JSON_GET(json_item(list.value, i), "id"), id), "this id is used twice");
    return id;
}

void read_check_splits(json_cursor at, case_list cases)
{
    for (case_split split = 0; split < SPLIT_COUNT; split++) {
        bool occurs = false;
        EACH (each, cases)
            occurs |= each->split == split;
        READ_CHECK(at, occurs, "at least one case must have the split %s", split_names[split]);
    }
}

case_list read_cases(algal_arena *arena, json_cursor at, bool has_splits)
{
    case_list cases = {};
    if (read_list(at, MAX_CASES))
        READ_CHECK(at, at.value->count, "expected at least one case");
    READ_EACH (each, at) {
        READ_KEYS(each, "id", "args", "expect", has_splits ? "split" : nullptr);
        test_case read = {read_unique_id(at, each.index), .args = AT(each, "args").value,
                          .expect = AT(each, "expect").value};
        if (has_splits)
            read.split = (case_split)read_choice(AT(each, "split"), split_names);
        read_object(AT(each, "args"));
        read_object(AT(each, "expect"));
        PUSH(arena, &cases, read);
    }
    if (has_splits)
        read_check_splits(at, cases);
    return cases;
}

const algal_json *read_formula(algal_arena *arena, json_cursor at, const char *const *names, algal_status code)
{
    READ_KEYS(at, "contract", "program");
    read_contract(at, "algal.expr.v1");
    str_list scope = {};
    for (; *names; names++)
        PUSH(arena, &scope, str_of(*names));
    const algal_json *fault = expr_check(arena, read_value(AT(at, "program")), scope.items, scope.count);
    if (fault)
        read_fail(AT(at, "program"), code, "%s", algal_json_text(arena, fault).ptr);
    return at.value;
}

const algal_json *read_scorer(algal_arena *arena, json_cursor at)
{
    static const char *const names[] = {"args", "expect", "outputs", nullptr};
    return at.value ? read_formula(arena, at, names, ALGAL_SCORER_INVALID) : nullptr;
}

case_list cases_select(algal_arena *arena, case_list cases, bool holdout)
{
    case_list selected = {};
    EACH (each, cases)
        if ((each->split == SPLIT_HOLDOUT) == holdout)
            PUSH(arena, &selected, *each);
    return selected;
}

/* ---- Fitting a contender ---- */

static algal_status names_fit(const program *graph, algal_ports ports, const algal_json *values, const char *side,
                              algal_error *err)
{
    SCOPED_ARENA(scratch);
    algal_str key = graph->manifest->key;
    if (!graph->manifest->has_interface)
        return FAIL(err, ALGAL_PARSE_FAILED, "%.*s has no interface", STR_ARG(key));
    EACH_MEMBER (value, values) {
        if (ports_find(ports, value->key))
            continue;
        algal_error_set(err, ALGAL_PARSE_FAILED, "%.*s has no %s \"%.*s\"", STR_ARG(key), side, STR_ARG(value->key));
        error_hint(err, "it has: %.*s", STR_ARG(ports_names(&scratch, ports)));
        return ALGAL_PARSE_FAILED;
    }
    return ALGAL_OK;
}

algal_status inputs_fit(const program *graph, const algal_json *inputs, algal_error *err)
{
    return names_fit(graph, graph->inputs, inputs, "input", err);
}

static algal_status case_fits(const test_case *asked, const program *graph, algal_error *err)
{
    TRY(inputs_fit(graph, asked->args, err));
    TRY(names_fit(graph, graph->outputs, asked->expect, "output", err));
    EACH (output, graph->outputs)
        if (!algal_json_get(asked->expect, output->name))
            return FAIL(err, ALGAL_PARSE_FAILED, "expect lacks \"%.*s\", an output of %.*s", STR_ARG(output->name),
                        STR_ARG(graph->manifest->key));
    return ALGAL_OK;
}

algal_status cases_fit(case_list cases, const program *graph, algal_error *err)
{
    EACH (asked, cases)
        TRY_AT(case_fits(asked, graph, err), err, "case %.*s", STR_ARG(asked->id));
    return ALGAL_OK;
}

/* ---- Contests ---- */

static algal_status judge(bool *out, const algal_json *scorer, const test_case *asked, const trial *run,
                          algal_error *err)
{
    *out = run->outcome == ALGAL_COMPLETE && (scorer || algal_json_equal(run->outputs, asked->expect));
    if (!*out || !scorer)
        return ALGAL_OK;
    SCOPED_ARENA(scratch);
    const algal_json *scope = JSON_OBJECT(&scratch, MEMBER("args", asked->args), MEMBER("expect", asked->expect),
                                          MEMBER("outputs", run->outputs));
    expr_result score = expr_evaluate(&scratch, JSON_GET(scorer, "program"), scope, EXPR_CELL_FUEL);
    if (score.error)
        return FAIL(err, ALGAL_SCORER_INVALID, "the scorer failed: %s", algal_json_text(&scratch, score.error).ptr);
    *out = json_is_true(score.value);
    return json_is(score.value, ALGAL_JSON_BOOL) ? ALGAL_OK
                                                 : FAIL(err, ALGAL_SCORER_INVALID, "the scorer must give a boolean");
}

static algal_status score(contender *entrant, algal_arena *arena, contest rules, const trial *runs, algal_error *err)
{
    EACH (asked, rules.cases) {
        case_result result = {asked, runs++, false};
        TRY_AT(judge(&result.passed, rules.scorer, asked, result.run, err), err, "case %.*s", STR_ARG(asked->id));
        PUSH(arena, &entrant->results, result);
        entrant->passed[asked->split] += result.passed;
        entrant->total[asked->split]++;
        entrant->work.steps += result.run->work.steps;
        entrant->work.agent_calls += result.run->work.agent_calls;
        entrant->work.units += result.run->work.units;
    }
    return ALGAL_OK;
}

/* A civilization's records have a shorter name for it. */
static const algal_json *claimed_receipt(const algal_json *record)
{
    const algal_json *digest = JSON_GET(record, "receiptDigest");
    return digest ? digest : JSON_GET(record, "receipt");
}

algal_status contest_run(lab *self, contest rules, contender *contenders, size_t count, algal_error *err)
{
    size_t cases = rules.cases.count;
    trial *trials = NEW_ARRAY(self->arena, trial, count * cases);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < cases; j++)
            trials[(i * cases) + j] = (trial){contenders[i].graph, rules.cases.items[j].args,
                                              .claim = claimed_receipt(json_item(contenders[i].claims, j))};
    TRY(lab_try(self, rules.host ? rules.host : self->host, rules.stage, trials, count * cases, err));
    for (size_t i = 0; i < count; i++)
        TRY(score(&contenders[i], self->arena, rules, trials + (i * cases), err));
    return ALGAL_OK;
}

int contender_compare(const contender *a, const contender *b)
{
    const uint64_t lower_wins[][2] = {
        {b->passed[SPLIT_VALIDATION], a->passed[SPLIT_VALIDATION]},
        {b->passed[SPLIT_TRAIN], a->passed[SPLIT_TRAIN]},
        {a->work.agent_calls, b->work.agent_calls},
        {a->work.units, b->work.units},
    };
    for (size_t i = 0; i < COUNT_OF(lower_wins); i++)
        if (lower_wins[i][0] != lower_wins[i][1])
            return lower_wins[i][0] < lower_wins[i][1] ? -1 : 1;
    algal_digest first = algal_manifest_digest(a->graph->manifest);
    algal_digest second = algal_manifest_digest(b->graph->manifest);
    return memcmp(first.bytes, second.bytes, sizeof first.bytes);
}

const algal_json *case_record(algal_arena *arena, const case_result *result)
{
    const trial *run = result->run;
    return JSON_OBJECT(arena, MEMBER("expect", result->asked->expect), MEMBER("id", result->asked->id),
                       MEMBER("outcome", algal_outcome_name(run->outcome)), MEMBER("outputs", run->outputs),
                       MEMBER("passed", result->passed), MEMBER("receiptDigest", run->receipt),
                       MEMBER("work", work_to_json(arena, run->work)));
}

double number_or_zero(const algal_json *object, algal_str key)
{
    const algal_json *count = algal_json_get(object, key);
    return json_is(count, ALGAL_JSON_NUMBER) ? count->number : 0;
}
