/* Reading a civilization's goals. */
#include "kernel/habitat/civilization.h"

#include "kernel/run/functions.h"

constexpr size_t MAX_GOALS = 16;
constexpr size_t MAX_GOAL_CASES = 8;
constexpr size_t MAX_CASE_VALUE_BYTES = 4096;

static const unsigned char builtin_goals[] = {
#embed "kernel/habitat/goals.json"
};

static const unsigned char designer_text[] = {
#embed "kernel/habitat/designer.algal.json"
};

static const algal_json *read_case_value(json_cursor at)
{
    const algal_json *value = read_value(at);
    if (value->size > MAX_CASE_VALUE_BYTES)
        read_fail(at, ALGAL_BUDGET_EXHAUSTED, "the value is larger than %zu bytes", MAX_CASE_VALUE_BYTES);
    return value;
}

static test_case read_goal_case(algal_arena *arena, json_cursor at, algal_str goal_id)
{
    static const case_split by_position[] = {SPLIT_TRAIN, SPLIT_TRAIN, SPLIT_VALIDATION};
    READ_KEYS(at, "input", "expected", "split");
    test_case read = {str_format(arena, "%.*s-%zu", STR_ARG(goal_id), at.index),
                      .split = at.index < COUNT_OF(by_position) ? by_position[at.index] : SPLIT_HOLDOUT};
    if (AT(at, "split").value)
        read.split = (case_split)read_choice(AT(at, "split"), split_names);
    read.args = JSON_OBJECT(arena, MEMBER("value", read_case_value(AT(at, "input"))));
    read.expect = JSON_OBJECT(arena, MEMBER("out", read_case_value(AT(at, "expected"))));
    return read;
}

static goal read_goal(algal_arena *arena, json_cursor at)
{
    READ_KEYS(at, "id", "description", "scripted", "cases");
    goal read = {read_id(AT(at, "id")), .scripted = AT(at, "scripted").value};
    read.description = read_text(AT(at, "description"), 1024);
    READ_CHECK(AT(at, "description"), read.description.len, "expected a description");
    SCOPED_ERROR(cause);
    if (read.scripted && plan_compile(&(const algal_json *){}, arena, read.scripted, &cause) != ALGAL_OK)
        read_fail_with(AT(at, "scripted"), &cause);
    read_list(AT(at, "cases"), MAX_GOAL_CASES);
    READ_EACH (each, AT(at, "cases"))
        PUSH(arena, &read.cases, read_goal_case(arena, each, read.id));
    read_check_splits(AT(at, "cases"), read.cases);
    return read;
}

algal_status civilization_read(civilization *out, const lab *self, const algal_json *goals, algal_error *err)
{
    algal_arena *arena = self->arena;
    const algal_manifest *designer;
    *out = (civilization){.policy = goals ? "algal.goals-selection.v1" : "algal.demo-selection.v1"};
    TRY(manifest_parse_text(&designer, arena, (algal_str){(const char *)designer_text, sizeof designer_text}, err));
    TRY(program_compile(&out->designer, arena, self->host, designer, 0, err));
    if (!goals)
        TRY(algal_json_parse(&goals, arena, (algal_str){(const char *)builtin_goals, sizeof builtin_goals}, err));

    json_reader reader = {.err = err};
    json_cursor root = read_root(&reader, goals);
    json_cursor list = AT(root, "goals");
    read_contract(root, "algal.goals.v1");
    READ_KEYS(root, "contract", "goals");
    read_list(list, MAX_GOALS);
    READ_CHECK(list, json_count(list.value), "expected at least one goal");
    READ_EACH (at, list) {
        goal next = read_goal(arena, at);
        EACH (earlier, out->goals)
            READ_CHECK(AT(at, "id"), !str_equal(earlier->id, next.id), "this id is used twice");
        PUSH(arena, &out->goals, next);
    }
    return reader.status;
}
