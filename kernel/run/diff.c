/* How two receipts differ, in lines for people. */
#include "kernel/run/run.h"

/* A member to compare. With an `absent` word both values are shown; without, the line says only that they differ. */
typedef struct compared {
    const char *key;
    const char *absent;
    const char *differs;
} compared;

static const compared cell_members[] = {
    {"status", .absent = "undefined"},
    {"outputs", .differs = "differ"},
    {"work", .absent = "undefined"},
    {"rounds", .absent = "undefined"},
    {"items", .absent = "undefined"},
    {"failure", .differs = "differs"},
    {"toolCalls", .differs = "differ"},
    {"shadowOut", .differs = "differs"},
    {"via", .absent = "local"},
    {"slot", .differs = "differs"},
    {},
};

static const compared effect_members[] = {
    {"requestDigest", .differs = "differs"}, {"output", .differs = "differs"}, {"error", .differs = "differs"},
    {"executor", .absent = "undefined"},     {"usage", .differs = "differs"},  {},
};

typedef struct differences {
    algal_arena *arena;
    str_list lines;
} differences;

static void note(differences *found, algal_str line)
{
    PUSH(found->arena, &found->lines, line);
}

static void note_values(differences *found, algal_str label, const algal_json *a, const algal_json *b,
                        const char *absent)
{
    if (!algal_json_equal(a, b))
        note(found, STR_JOIN(found->arena, label, STR(" "), a ? json_show(found->arena, a) : str_of(absent),
                             STR(" vs "), b ? json_show(found->arena, b) : str_of(absent)));
}

static void compare_members(differences *found, algal_str subject, const algal_json *a, const algal_json *b,
                            const compared *members)
{
    for (const compared *member = members; member->key; member++) {
        const algal_json *left = algal_json_get(a, str_of(member->key));
        const algal_json *right = algal_json_get(b, str_of(member->key));
        algal_str label = STR_JOIN(found->arena, subject, STR(": "), str_of(member->key));
        if (member->absent)
            note_values(found, label, left, right, member->absent);
        else if (!algal_json_equal(left, right))
            note(found, STR_JOIN(found->arena, label, STR(" "), str_of(member->differs)));
    }
}

static const algal_json *joined_paths(algal_arena *arena, const algal_json *cells)
{
    str_list paths = {};
    EACH_MEMBER (record, cells)
        PUSH(arena, &paths, record->key);
    return JSON(arena, str_join(arena, paths.items, paths.count, STR(",")));
}

static void compare_cells(differences *found, const algal_json *a, const algal_json *b)
{
    note_values(found, STR("cells:"), joined_paths(found->arena, a), joined_paths(found->arena, b), "");
    EACH_MEMBER (record, a) {
        const algal_json *other = algal_json_get(b, record->key);
        if (other && !algal_json_equal(record->value, other))
            compare_members(found, STR_JOIN(found->arena, STR("cell "), record->key), record->value, other,
                            cell_members);
    }
}

static void compare_effects(differences *found, const algal_json *a, const algal_json *b)
{
    if (a->count != b->count) {
        note(found, str_format(found->arena, "effects: %zu vs %zu", a->count, b->count));
        return;
    }
    for (size_t i = 0; i < a->count; i++)
        compare_members(found, str_format(found->arena, "effect %zu", i), a->items[i], b->items[i], effect_members);
}

static void compare_totals(differences *found, const algal_receipt *a, const algal_receipt *b)
{
    static const char *const counters[] = {"steps", "agentCalls", "units"};
    if (!algal_json_equal(JSON_GET(a->json, "events"), JSON_GET(b->json, "events")))
        note(found, STR("events: event logs differ"));
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        note_values(found, str_format(found->arena, "work.%s:", counters[i]),
                    algal_json_get(JSON_GET(a->json, "work"), str_of(counters[i])),
                    algal_json_get(JSON_GET(b->json, "work"), str_of(counters[i])), "");
    if (!a->failure.code != !b->failure.code)
        note(found, STR("failure presence differs"));
    else if (a->failure.code != b->failure.code)
        note(found, str_format(found->arena, "failure.code: %s vs %s", algal_status_name(a->failure.code),
                               algal_status_name(b->failure.code)));
}

const algal_json *receipt_diff(algal_arena *arena, const algal_receipt *a, const algal_receipt *b)
{
    if (algal_json_equal(a->json, b->json))
        return json_empty_array();
    differences found = {.arena = arena};
    note_values(&found, STR("manifestDigest:"), JSON(arena, a->manifest_digest), JSON(arena, b->manifest_digest), "");
    note_values(&found, STR("outcome:"), JSON_GET(a->json, "outcome"), JSON_GET(b->json, "outcome"), "");
    compare_cells(&found, a->cells, b->cells);
    compare_effects(&found, a->effects, b->effects);
    compare_totals(&found, a, b);
    if (found.lines.count == 0)
        note(&found, STR("receipt records differ"));
    return json_array_of_strings(arena, found.lines.items, found.lines.count);
}
