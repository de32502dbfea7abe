#include "cli/habitat/summary.h"

#include "kernel/base/excerpt.h"
#include "kernel/habitat/bench.h"

constexpr size_t MAX_MISSES = 20;
constexpr size_t VALUE_CHARACTERS = 48;

/* The table is valid until the next is added. */
static cli_table *add_table(summary *shown, algal_arena *arena, const char *heading)
{
    PUSH(arena, &shown->tables, {heading, {.arena = arena}});
    return &shown->tables.items[shown->tables.count - 1].table;
}

static algal_str text(algal_arena *arena, const algal_json *record, const char *key)
{
    const algal_json *value = algal_json_get(record, str_of(key));
    algal_digest digest;
    if (algal_digest_parse(&digest, json_str(value)))
        return str_of(cli_short_digest(arena, digest));
    if (!value || value->kind == ALGAL_JSON_NULL)
        return STR("-");
    return text_on_one_line(arena, text_clip(arena, json_show(arena, value), VALUE_CHARACTERS));
}

static algal_str score(algal_arena *arena, const algal_json *record)
{
    return STR_JOIN(arena, text(arena, record, "passed"), STR("/"), text(arena, record, "total"));
}

static algal_str tokens(algal_arena *arena, const algal_json *usage)
{
    return str_format(arena, "%.0f", number_or_zero(usage, STR("tokensIn")) + number_or_zero(usage, STR("tokensOut")));
}

static algal_str dollars(algal_arena *arena, const algal_json *usage)
{
    return str_format(arena, "$%.4g", number_or_zero(usage, STR("cost")));
}

/* Adds the first few cases that `who` failed. */
static void add_misses(cli_table *table, algal_str who, const algal_json *cases)
{
    algal_arena *arena = table->arena;
    if (table->cells.count == 0)
        CLI_ROW(table, STR("BY"), STR("CASE"), STR("OUTCOME"), STR("EXPECTED"), STR("GOT"), STR("RECEIPT"));
    size_t shown = 0;
    EACH_ITEM (each, cases)
        if (!json_is_true(JSON_GET(*each, "passed")) && shown++ < MAX_MISSES)
            CLI_ROW(table, who, text(arena, *each, "id"), text(arena, *each, "outcome"), text(arena, *each, "expect"),
                    text(arena, *each, "outputs"), text(arena, *each, "receiptDigest"));
}

/* ---- Foundries and searches ---- */

static const algal_json *winner_of(const algal_json *report)
{
    EACH_ITEM (candidate, JSON_GET(report, "candidates"))
        if (json_is_str(JSON_GET(*candidate, "manifestDigest"), json_str(JSON_GET(report, "promoted"))))
            return *candidate;
    return nullptr;
}

static void add_foundry(summary *shown, algal_arena *arena, const algal_json *report)
{
    const algal_json *winner = winner_of(report);
    const algal_json *holdout = JSON_GET(report, "holdout");
    algal_str name = text(arena, winner, "manifestKey");
    bool passed = number_or_zero(holdout, STR("passed")) == number_or_zero(holdout, STR("total"));
    shown->status = passed ? STR("passed") : STR("failed");
    shown->conclusion =
        STR_JOIN(arena, name, STR(" is promoted, and passed "), score(arena, holdout), STR(" holdout cases"));

    cli_table *table = add_table(shown, arena, "Candidates");
    CLI_ROW(table, STR("CANDIDATE"), STR("DIGEST"), STR("TRAIN"), STR("VALIDATION"), STR("CALLS"), STR("TOKENS"),
            STR("WORK"), STR("HOLDOUT"));
    EACH_ITEM (each, JSON_GET(report, "candidates"))
        CLI_ROW(table, text(arena, *each, "manifestKey"), text(arena, *each, "manifestDigest"),
                score(arena, JSON_GET(*each, "train")), score(arena, JSON_GET(*each, "validation")),
                text(arena, JSON_GET(*each, "work"), "agentCalls"), tokens(arena, JSON_GET(*each, "usage")),
                text(arena, JSON_GET(*each, "work"), "units"), *each == winner ? score(arena, holdout) : STR("sealed"));
    table = add_table(shown, arena, "What the winner got wrong");
    add_misses(table, name, JSON_GET(holdout, "cases"));
    add_misses(table, name, JSON_GET(winner, "cases"));
}

static void add_search(summary *shown, algal_arena *arena, const algal_json *report)
{
    cli_table *table = add_table(shown, arena, "Generations");
    CLI_ROW(table, STR("GENERATION"), STR("CANDIDATES"), STR("WINNER"), STR("TRAIN"), STR("VALIDATION"));
    EACH_ITEM (each, JSON_GET(report, "generations")) {
        const algal_json *winner = winner_of(*each);
        CLI_ROW(table, text(arena, *each, "generation"),
                str_format(arena, "%zu", json_count(JSON_GET(*each, "candidates"))), text(arena, winner, "manifestKey"),
                score(arena, JSON_GET(winner, "train")), score(arena, JSON_GET(winner, "validation")));
    }
    add_foundry(shown, arena, JSON_GET(report, "result"));
}

/* ---- Benches ---- */

static void add_axes(summary *shown, algal_arena *arena, const algal_json *report)
{
    cli_table *table = add_table(shown, arena, "Axes");
    CLI_ROW(table, STR("AXIS"), STR("BETTER"), STR("SYSTEM"), STR("VALUE"));
    axis_list axes = bench_axes(arena, report);
    const algal_json *systems = JSON_GET(report, "systems");
    EACH (axis, axes)
        for (size_t i = 0; i < systems->count; i++)
            CLI_ROW(table, text_on_one_line(arena, axis->name), axis->more_is_better ? STR("more") : STR("less"),
                    text(arena, systems->items[i], "id"), str_format(arena, "%g", axis->values[i]));
}

static void add_bench(summary *shown, algal_arena *arena, const algal_json *report)
{
    const algal_json *systems = JSON_GET(report, "systems");
    const algal_json *pareto = JSON_GET(report, "pareto");
    str_list front = {};
    EACH_ITEM (id, pareto)
        PUSH(arena, &front, json_str(*id));
    shown->conclusion =
        STR_JOIN(arena, STR("The Pareto set is "), str_join(arena, front.items, front.count, STR(", ")));

    cli_table *table = add_table(shown, arena, "Systems");
    CLI_ROW(table, STR("SYSTEM"), STR("PASSED"), STR("CALLS"), STR("TOKENS"), STR("COST"), STR("PARETO"));
    EACH_ITEM (each, systems)
        CLI_ROW(table, text(arena, *each, "id"), score(arena, *each), text(arena, *each, "effectCalls"),
                tokens(arena, JSON_GET(*each, "usage")), dollars(arena, JSON_GET(*each, "usage")),
                json_has_string(pareto, json_str(JSON_GET(*each, "id"))) ? STR("yes") : STR("no"));
    if (JSON_GET(report, "axes"))
        add_axes(shown, arena, report);

    table = add_table(shown, arena, "Who answered");
    CLI_ROW(table, STR("SYSTEM"), STR("MODEL OR TOOL"), STR("CALLS"), STR("TOKENS"), STR("COST"));
    EACH_ITEM (each, systems)
        EACH_MEMBER (payee, JSON_GET(*each, "attribution"))
            CLI_ROW(table, text(arena, *each, "id"), text_on_one_line(arena, payee->key),
                    text(arena, payee->value, "calls"), tokens(arena, payee->value), dollars(arena, payee->value));
    table = add_table(shown, arena, "Wrong answers");
    EACH_ITEM (each, systems)
        add_misses(table, text(arena, *each, "id"), JSON_GET(*each, "cases"));
}

/* ---- Populations ---- */

static algal_str passes(algal_arena *arena, const algal_json *cases)
{
    size_t passed = 0;
    EACH_ITEM (each, cases)
        passed += json_is_true(JSON_GET(*each, "passed"));
    return json_count(cases) ? str_format(arena, "%zu/%zu", passed, json_count(cases)) : STR("-");
}

static void add_population(summary *shown, algal_arena *arena, const algal_json *population)
{
    const algal_json *members = JSON_GET(population, "members");
    const algal_json *reports = JSON_GET(population, "reports");
    shown->status = members->count ? STR("passed") : STR("failed");
    shown->conclusion = str_format(arena, "Epoch %.0f has %zu member%s", number_or_zero(population, STR("epoch")),
                                   members->count, members->count == 1 ? "" : "s");
    cli_table *table = add_table(shown, arena, "Goals");
    CLI_ROW(table, STR("GOAL"), STR("CANDIDATES"), STR("BEST"), STR("HOLDOUT"), STR("MEMBER"));
    EACH_ITEM (each, reports)
        CLI_ROW(table, text(arena, *each, "goal"), str_format(arena, "%zu", json_count(JSON_GET(*each, "candidates"))),
                passes(arena, JSON_GET(json_item(JSON_GET(*each, "candidates"), 0), "cases")),
                passes(arena, JSON_GET(*each, "holdout")),
                text(arena, algal_json_get(members, json_str(JSON_GET(*each, "goal"))), "manifest"));
    table = add_table(shown, arena, "Proposals that failed");
    CLI_ROW(table, STR("GOAL"), STR("RECEIPT"), STR("WHY"));
    EACH_ITEM (each, reports)
        EACH_ITEM (rejection, JSON_GET(*each, "rejected"))
            if (JSON_GET(*rejection, "error"))
                CLI_ROW(table, text(arena, *each, "goal"), text(arena, JSON_GET(*rejection, "proposal"), "receipt"),
                        text(arena, JSON_GET(*rejection, "error"), "message"));
}

summary summary_of(algal_arena *arena, const algal_json *report)
{
    static const struct {
        const char *contract;
        const char *title;
        void (*add)(summary *shown, algal_arena *arena, const algal_json *report);
    } kinds[] = {
        {"algal.foundry.v1", "Foundry", add_foundry},
        {"algal.search.v1", "Search", add_search},
        {"algal.bench.v1", "Bench", add_bench},
        {"algal.population.v1", "Civilization", add_population},
    };
    summary all = {};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (json_is_str(JSON_GET(report, "contract"), str_of(kinds[i].contract))) {
            all.title = str_of(kinds[i].title);
            kinds[i].add(&all, arena, report);
        }
    }
    summary shown = {all.title, all.conclusion, .status = all.status};
    EACH (each, all.tables)
        if (each->table.cells.count > each->table.columns)
            PUSH(arena, &shown.tables, *each);
    return shown;
}

void summary_print(summary shown)
{
    EACH (each, shown.tables) {
        cli_say(stdout, STYLE_BOLD, "%s\n", each->heading);
        cli_table_print(&each->table);
        putchar('\n');
    }
    cli_say(stdout, cli_status_style(shown.status), "%.*s\n", STR_ARG(shown.conclusion));
}
