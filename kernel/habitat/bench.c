#include "kernel/habitat/bench.h"

#include "kernel/expr/expr.h"
#include "kernel/run/run.h"

#include <math.h>

constexpr size_t MAX_AXES = 8;
constexpr size_t MAX_EXECUTORS = 16;
constexpr size_t MAX_SPEC_UNITS = 8192;

/* ---- What a config and a report have in common ---- */

static void read_prices(json_cursor at)
{
    read_object(at);
    READ_EACH (price, at) {
        READ_CHECK(price, price.key.len >= 1 && price.key.len <= 256, "a name has 1 to 256 bytes");
        READ_KEYS(price, "input", "output");
        READ_CHECK(AT(price, "input"), read_number(AT(price, "input")) >= 0, "a price cannot be negative");
        READ_CHECK(AT(price, "output"), read_number(AT(price, "output")) >= 0, "a price cannot be negative");
    }
}

static void read_axes(algal_arena *arena, json_cursor at)
{
    static const char *const names[] = {"id",          "manifestKey", "manifestDigest", "passed",      "total",
                                        "effectCalls", "work",        "usage",          "attribution", nullptr};
    read_list(at, MAX_AXES);
    READ_CHECK(at, json_count(at.value), "expected at least one axis");
    READ_EACH (axis, at) {
        READ_KEYS(axis, "name", "dir", "expr");
        algal_str name = read_text(AT(axis, "name"), 64);
        READ_CHECK(AT(axis, "name"), name.len, "expected a name");
        for (size_t i = 0; i < axis.index; i++)
            READ_CHECK(AT(axis, "name"), !json_is_str(JSON_GET(json_item(at.value, i), "name"), name),
                       "this name is used twice");
        READ_CHOICE(AT(axis, "dir"), "up", "down");
        read_formula(arena, AT(axis, "expr"), names, ALGAL_AXIS_INVALID);
    }
}

/* All but the systems' programs and executors. */
static bench read_outline(algal_arena *arena, json_cursor root)
{
    json_cursor systems = AT(root, "systems");
    bench plan = {AT(root, "cases").value, read_cases(arena, AT(root, "cases"), false),
                  .prices = AT(root, "prices").value, .axes = AT(root, "axes").value};
    plan.scorer = read_scorer(arena, AT(root, "scorer"));
    if (plan.prices)
        read_prices(AT(root, "prices"));
    if (plan.axes)
        read_axes(arena, AT(root, "axes"));
    read_list(systems, BENCH_MAX_SYSTEMS);
    READ_CHECK(systems, json_count(systems.value), "expected at least one system");
    READ_EACH (each, systems) {
        read_object(each);
        PUSH(arena, &plan.systems, {.id = read_unique_id(systems, each.index)});
    }
    return plan;
}

static void read_executors(bench_system *system, algal_arena *arena, json_cursor at, executor_loader *load,
                           void *context)
{
    read_map(at, MAX_EXECUTORS, "too many executors");
    READ_CHECK(at, json_count(at.value), "expected at least one executor");
    READ_EACH (each, at) {
        SCOPED_ERROR(cause);
        algal_executor executor = {};
        algal_str spec = read_text(each, MAX_SPEC_UNITS);
        if (READ_CHECK(each, each.key.len >= 1 && each.key.len <= 64, "a name has 1 to 64 bytes") &&
            load(&executor, context, each.key, spec, &cause) != ALGAL_OK)
            read_fail_with(each, &cause);
        PUSH(arena, &system->executors, executor);
    }
}

algal_status bench_read(bench *out, algal_arena *arena, const algal_json *config, program_loader loader,
                        executor_loader *load_executor, algal_error *err)
{
    json_reader reader = {.err = err};
    json_cursor root = read_root(&reader, config);
    read_contract(root, "algal.bench.config.v1");
    READ_KEYS(root, "contract", "cases", "systems", "prices", "scorer", "axes");
    *out = read_outline(arena, root);
    EACH (system, out->systems) {
        SCOPED_ERROR(cause);
        json_cursor at = read_nth(AT(root, "systems"), (size_t)(system - out->systems.items));
        READ_KEYS(at, "id", "manifest", "executors");
        system->graph = read_program_path(AT(at, "manifest"), loader);
        if (system->graph && cases_fit(out->cases, system->graph, &cause) != ALGAL_OK)
            read_fail_with(AT(at, "manifest"), &cause);
        read_executors(system, arena, AT(at, "executors"), load_executor, loader.context);
    }
    return reader.status;
}

/* ---- Who was paid for what. Costs are added in effect order and then case order, as doubles must be. ---- */

typedef struct tally {
    algal_str payee;
    double calls;
    double tokens_in;
    double tokens_out;
    double cost;
} tally;

typedef struct account {
    tally total;
    LIST(tally) payees;
} account;

static void tally_add(tally *sum, tally more)
{
    sum->calls += more.calls;
    sum->tokens_in += more.tokens_in;
    sum->tokens_out += more.tokens_out;
    sum->cost += more.cost;
}

static void attribute(account *books, algal_arena *arena, tally more)
{
    EACH (known, books->payees) {
        if (str_equal(known->payee, more.payee)) {
            tally_add(known, more);
            return;
        }
    }
    PUSH(arena, &books->payees, more);
}

static account account_of(algal_arena *arena, const trial *run, const algal_json *prices)
{
    account books = {};
    EACH_ITEM (charge, run->charges) {
        tally call = {json_str(JSON_GET(*charge, "to")), 1, number_or_zero(*charge, STR("tokensIn")),
                      number_or_zero(*charge, STR("tokensOut")), 0};
        const algal_json *price = algal_json_get(prices, call.payee);
        call.cost = ((call.tokens_in * number_or_zero(price, STR("input"))) +
                     (call.tokens_out * number_or_zero(price, STR("output")))) /
                    1e6;
        tally_add(&books.total, call);
        attribute(&books, arena, call);
    }
    return books;
}

static const algal_json *usage_record(algal_arena *arena, tally sum)
{
    return JSON_OBJECT(arena, MEMBER("tokensIn", sum.tokens_in), MEMBER("tokensOut", sum.tokens_out),
                       MEMBER("cost", sum.cost));
}

static const algal_json *with_account(algal_arena *arena, const algal_json *record, const account *books)
{
    json_members payees = {};
    EACH (each, books->payees)
        PUSH(arena, &payees, {each->payee, JSON_WITH(arena, usage_record(arena, *each), MEMBER("calls", each->calls))});
    return JSON_WITH(arena, record, MEMBER("effectCalls", books->total.calls),
                     MEMBER("usage", usage_record(arena, books->total)),
                     MEMBER("attribution", json_object_of(arena, payees)));
}

/* ---- Running ---- */

static algal_status measure_axes(const algal_json **out, algal_arena *arena, const algal_json *axes,
                                 const algal_json *aggregate, algal_error *err)
{
    json_members values = {};
    EACH_ITEM (axis, axes) {
        algal_str name = json_str(JSON_GET(*axis, "name"));
        expr_result got = expr_evaluate(arena, JSON_GET(JSON_GET(*axis, "expr"), "program"), aggregate, EXPR_CELL_FUEL);
        if (!json_is(got.value, ALGAL_JSON_NUMBER))
            return FAIL(err, ALGAL_AXIS_INVALID, "axis %.*s must give a number, and gave %s", STR_ARG(name),
                        algal_json_text(arena, got.error ? got.error : got.value).ptr);
        PUSH(arena, &values, {name, got.value});
    }
    *out = axes ? json_object_of(arena, values) : nullptr;
    return ALGAL_OK;
}

static algal_status try_system(const algal_json **out, lab *self, const bench *plan, const bench_system *system,
                               const algal_json *claim, algal_error *err)
{
    algal_arena *arena = self->arena;
    algal_host host = *self->host;
    host.executors = system->executors.items;
    host.executor_count = system->executors.count;
    contender entrant = {system->graph, .claims = JSON_GET(claim, "cases")};
    TRY(contest_run(self, (contest){str_cstr(arena, system->id), &host, plan->cases, plan->scorer}, &entrant, 1, err));

    account books = {};
    json_items cases = {};
    size_t passed = 0;
    EACH (result, entrant.results) {
        account spent = account_of(arena, result->run, plan->prices);
        tally_add(&books.total, spent.total);
        if (!isfinite(books.total.cost))
            return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "the prices give a cost that is too large for a number");
        EACH (each, spent.payees)
            attribute(&books, arena, *each);
        passed += result->passed;
        PUSH(arena, &cases, with_account(arena, case_record(arena, result), &spent));
    }
    const algal_manifest *manifest = system->graph->manifest;
    const algal_json *aggregate =
        with_account(arena,
                     JSON_OBJECT(arena, MEMBER("id", system->id), MEMBER("manifestKey", manifest->key),
                                 MEMBER("manifestDigest", algal_manifest_digest(manifest)), MEMBER("passed", passed),
                                 MEMBER("total", cases.count), MEMBER("work", work_to_json(arena, entrant.work))),
                     &books);
    const algal_json *values;
    TRY(measure_axes(&values, arena, plan->axes, aggregate, err));
    *out = JSON_WITH(arena, aggregate, MEMBER("cases", json_array_of(arena, cases)), MEMBER("axisValues", values));
    return ALGAL_OK;
}

static algal_status compare_systems(const algal_json **out, lab *self, const bench *plan, const algal_json *claim,
                                    algal_error *err)
{
    algal_arena *arena = self->arena;
    json_items systems = {};
    EACH (system, plan->systems) {
        const algal_json *record;
        TRY_AT(try_system(&record, self, plan, system, json_item(JSON_GET(claim, "systems"), systems.count), err), err,
               "system %.*s", STR_ARG(system->id));
        PUSH(arena, &systems, record);
    }
    const algal_json *body =
        JSON_OBJECT(arena, MEMBER("contract", "algal.bench.v1"), MEMBER("workload", algal_json_digest(plan->workload)),
                    MEMBER("cases", plan->workload), MEMBER("systems", json_array_of(arena, systems)),
                    MEMBER("prices", plan->prices), MEMBER("scorer", plan->scorer), MEMBER("axes", plan->axes));
    return lab_seal(out, self, JSON_WITH(arena, body, MEMBER("pareto", bench_pareto(arena, body))), err);
}

algal_status bench_run(const algal_json **out, lab *self, const bench *plan, algal_error *err)
{
    return compare_systems(out, self, plan, nullptr, err);
}

/* ---- Reports ---- */

static bench read_report(algal_arena *arena, json_cursor root)
{
    read_contract(root, "algal.bench.v1");
    READ_KEYS(root, "contract", "workload", "cases", "systems", "pareto", "prices", "scorer", "axes", "digest");
    read_digest(AT(root, "digest"));
    read_digest(AT(root, "workload"));
    read_list(AT(root, "pareto"), BENCH_MAX_SYSTEMS);
    return read_outline(arena, root);
}

algal_status bench_derive(const algal_json **out, lab *self, const algal_json *report, algal_error *err)
{
    json_reader reader = {.err = err};
    json_cursor root = read_root(&reader, report);
    bench plan = read_report(self->arena, root);
    for (size_t i = 0; i < plan.systems.count; i++)
        plan.systems.items[i].graph = lab_read_program(self, AT(read_nth(AT(root, "systems"), i), "manifestDigest"));
    TRY(reader.status);
    return compare_systems(out, self, &plan, report, err);
}

algal_status bench_inspect(const algal_json **out, algal_arena *arena, const algal_json *report, algal_error *err)
{
    json_reader reader = {.err = err};
    read_report(arena, read_root(&reader, report));
    TRY(reader.status);
    const algal_json *pareto = JSON_GET(report, "pareto");
    json_items systems = {};
    EACH_ITEM (system, JSON_GET(report, "systems"))
        PUSH(arena, &systems,
             JSON_WITH(arena, json_without(arena, *system, STR("cases")),
                       MEMBER("pareto", json_has_string(pareto, json_str(JSON_GET(*system, "id"))))));
    *out = JSON_OBJECT(arena, MEMBER("contract", "algal.bench.v1"), MEMBER("digest", JSON_GET(report, "digest")),
                       MEMBER("workload", JSON_GET(report, "workload")), MEMBER("pareto", pareto),
                       MEMBER("systems", json_array_of(arena, systems)));
    return ALGAL_OK;
}
