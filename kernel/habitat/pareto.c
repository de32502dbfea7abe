/* Comparing a bench's systems on several axes at once. */
#include "kernel/habitat/bench.h"

static double number_at(const algal_json *object, const char *key)
{
    return number_or_zero(object, str_of(key));
}

static axis_list default_axes(algal_arena *arena, const algal_json *systems, bool is_priced)
{
    bench_axis passed = {STR("passed"), .more_is_better = true};
    bench_axis spent = {.name = is_priced ? STR("cost") : STR("tokens")};
    bench_axis calls = {.name = STR("calls")};
    for (size_t i = 0; i < systems->count; i++) {
        const algal_json *usage = JSON_GET(systems->items[i], "usage");
        passed.values[i] = number_at(systems->items[i], "passed");
        spent.values[i] =
            is_priced ? number_at(usage, "cost") : number_at(usage, "tokensIn") + number_at(usage, "tokensOut");
        calls.values[i] = number_at(systems->items[i], "effectCalls");
    }
    axis_list axes = {};
    PUSH(arena, &axes, passed);
    PUSH(arena, &axes, spent);
    PUSH(arena, &axes, calls);
    return axes;
}

axis_list bench_axes(algal_arena *arena, const algal_json *report)
{
    const algal_json *systems = JSON_GET(report, "systems");
    if (!JSON_GET(report, "axes"))
        return default_axes(arena, systems, JSON_GET(report, "prices"));
    axis_list axes = {};
    EACH_ITEM (each, JSON_GET(report, "axes")) {
        bench_axis axis = {json_str(JSON_GET(*each, "name")),
                           .more_is_better = json_is_str(JSON_GET(*each, "dir"), STR("up"))};
        for (size_t i = 0; i < systems->count; i++)
            axis.values[i] = number_or_zero(JSON_GET(systems->items[i], "axisValues"), axis.name);
        PUSH(arena, &axes, axis);
    }
    return axes;
}

static bool is_better(const bench_axis *axis, size_t a, size_t b)
{
    return axis->more_is_better ? axis->values[a] > axis->values[b] : axis->values[a] < axis->values[b];
}

static bool dominates(axis_list axes, size_t a, size_t b)
{
    bool wins_one = false;
    EACH (axis, axes) {
        if (is_better(axis, b, a))
            return false;
        wins_one |= is_better(axis, a, b);
    }
    return wins_one;
}

static const algal_json *id_of(const algal_json *systems, size_t index)
{
    return JSON_GET(systems->items[index], "id");
}

static bool comes_before(axis_list axes, const algal_json *systems, size_t a, size_t b)
{
    EACH (axis, axes)
        if (axis->values[a] != axis->values[b])
            return is_better(axis, a, b);
    return str_compare(json_str(id_of(systems, a)), json_str(id_of(systems, b))) < 0;
}

const algal_json *bench_pareto(algal_arena *arena, const algal_json *report)
{
    const algal_json *systems = JSON_GET(report, "systems");
    axis_list axes = bench_axes(arena, report);
    const algal_json *ranked[BENCH_MAX_SYSTEMS] = {};
    for (size_t i = 0; i < systems->count; i++) {
        size_t place = 0;
        bool is_dominated = false;
        for (size_t other = 0; other < systems->count; other++) {
            place += comes_before(axes, systems, other, i);
            is_dominated |= dominates(axes, other, i);
        }
        ranked[place] = is_dominated ? nullptr : id_of(systems, i);
    }
    json_items front = {};
    for (size_t i = 0; i < systems->count; i++)
        if (ranked[i])
            PUSH(arena, &front, ranked[i]);
    return json_array_of(arena, front);
}
