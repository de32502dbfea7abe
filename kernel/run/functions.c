#include "kernel/run/functions.h"

#include "kernel/base/text.h"
#include "kernel/memory/context.h"
#include "kernel/memory/datalog.h"

#include <math.h>

#define FUNCTION(name)                                                                                                 \
    static algal_status name(algal_function_result *out, algal_arena *arena, const algal_json *inputs,                 \
                             [[maybe_unused]] algal_error *err)
#define INPUT(port) JSON_GET(inputs, port)
#define RESULT(...) (out->outputs = JSON_OBJECT(arena, __VA_ARGS__), ALGAL_OK)

FUNCTION(echo)
{
    return RESULT(MEMBER("value", INPUT("value")));
}

FUNCTION(coalesce)
{
    EACH_MEMBER (input, inputs)
        if (input->value->kind != ALGAL_JSON_NULL)
            return RESULT(MEMBER("value", input->value));
    return FAIL(err, ALGAL_FN_FAILED, "coalesce.v1: all inputs empty");
}

FUNCTION(format)
{
    return RESULT(MEMBER("value", STR_JOIN(arena, json_str(INPUT("prefix")), json_show(arena, INPUT("value")))));
}

FUNCTION(tag)
{
    algal_str name = json_str(INPUT("tag"));
    buffer text = {.arena = arena};
    for (size_t i = 0; i < name.len; i++)
        buffer_add_char(&text,
                        name.ptr[i] >= 'a' && name.ptr[i] <= 'z' ? (char)(name.ptr[i] - 'a' + 'A') : name.ptr[i]);
    return RESULT(MEMBER("value", STR_JOIN(arena, buffer_str(&text), STR(": "), json_show(arena, INPUT("value")))));
}

FUNCTION(pick)
{
    if (!json_is(INPUT("record"), ALGAL_JSON_OBJECT))
        return FAIL(err, ALGAL_FN_FAILED, "pick.v1: record must be an object");
    const algal_json *member = algal_json_get(INPUT("record"), json_str(INPUT("field")));
    return RESULT(MEMBER("value", member ? member : JSON_NULL));
}

FUNCTION(join)
{
    const algal_json *items = INPUT("items");
    algal_str separator = INPUT("sep") ? json_str(INPUT("sep")) : STR("\n");
    /* A long separator between many items could make a gigabyte, only for the port to refuse it. */
    if (items->count > 1 && (items->count - 1) * separator.len > JSON_MAX_BYTES)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "canonical document bytes");
    str_list parts = {};
    EACH_ITEM (item, items)
        PUSH(arena, &parts, json_str(*item));
    return RESULT(MEMBER("value", str_join(arena, parts.items, parts.count, separator)));
}

FUNCTION(assert_equal)
{
    constexpr size_t shown = 200;
    if (algal_json_equal(INPUT("value"), INPUT("expect")))
        return RESULT(MEMBER("value", INPUT("value")));
    return FAIL(err, ALGAL_FN_FAILED, "assert.v1: value %.*s != expect %.*s",
                STR_ARG(text_first_characters(algal_json_text(arena, INPUT("value")), shown)),
                STR_ARG(text_first_characters(algal_json_text(arena, INPUT("expect")), shown)));
}

FUNCTION(increment)
{
    const algal_json *value = INPUT("value");
    if (value->kind != ALGAL_JSON_NUMBER)
        return FAIL(err, ALGAL_FN_FAILED, "inc.v1: value must be a finite number");
    return RESULT(MEMBER("value", value->number + 1));
}

FUNCTION(twice)
{
    const algal_json *value = INPUT("value");
    if (value->kind != ALGAL_JSON_NUMBER)
        return FAIL(err, ALGAL_FN_FAILED, "double.v1 requires a number");
    if (!isfinite(value->number * 2))
        return FAIL(err, ALGAL_FN_FAILED, "double.v1 overflow");
    return RESULT(MEMBER("value", value->number * 2));
}

FUNCTION(negate)
{
    const algal_json *value = INPUT("value");
    if (value->kind != ALGAL_JSON_BOOL)
        return FAIL(err, ALGAL_FN_FAILED, "not.v1 requires a boolean");
    return RESULT(MEMBER("value", (bool)!value->boolean));
}

FUNCTION(uppercase)
{
    return RESULT(MEMBER("value", text_uppercase(arena, json_str(INPUT("value")))));
}

FUNCTION(label)
{
    return RESULT(MEMBER("value", json_is_str(INPUT("value"), STR("a")) ? "a" : "b"));
}

FUNCTION(push)
{
    const algal_json *list = INPUT("list");
    if (list->kind != ALGAL_JSON_ARRAY)
        return FAIL(err, ALGAL_FN_FAILED, "push.v1: list must be an array");
    json_items items = {};
    EACH_ITEM (item, list)
        PUSH(arena, &items, *item);
    PUSH(arena, &items, INPUT("item"));
    return RESULT(MEMBER("value", json_array_of(arena, items)));
}

FUNCTION(compile_plan)
{
    const algal_json *manifest;
    TRY(plan_compile(&manifest, arena, INPUT("plan"), err));
    return RESULT(MEMBER("manifest", manifest));
}

FUNCTION(compact_context)
{
    const algal_json *view;
    TRY(context_compact(&view, arena, INPUT("source"), INPUT("policy"), err));
    return RESULT(MEMBER("view", view), MEMBER("archive", INPUT("source")));
}

FUNCTION(query_memory)
{
    const algal_json *result;
    TRY(datalog_query(&result, arena, INPUT("snapshot"), INPUT("program"), err));
    out->extra_cost = (uint64_t)JSON_GET(result, "work")->number;
    return RESULT(MEMBER("result", result));
}

static const algal_json label_a = {ALGAL_JSON_STRING, .nodes = 1, .size = 3, .string = STR_INIT("a"),
                                   .longest_string = 1};
static const algal_json label_b = {ALGAL_JSON_STRING, .nodes = 1, .size = 3, .string = STR_INIT("b"),
                                   .longest_string = 1};
static const algal_json labels_a_b = {ALGAL_JSON_ARRAY,    .height = 1,
                                      .nodes = 3,          .size = 9,
                                      .count = 2,          .items = (const algal_json *const[]){&label_a, &label_b},
                                      .longest_string = 1, .longest_array = 2};

#define JSON_VALUE PORTS(PORT("value", JSON))
#define TEXT_VALUE PORTS(PORT("value", TEXT))
#define BUILTIN(name, description, call, inputs, outputs, units)                                                       \
    {STR_INIT(name), STR_INIT(description), {inputs, outputs, .cost = units}, call}

static const algal_function builtins[] = {
    BUILTIN("assert.v1", "Passes value on if it equals expect, and fails otherwise.", assert_equal,
            PORTS(PORT("expect", JSON), PORT("value", JSON)), JSON_VALUE, 10),
    BUILTIN(
        "coalesce.v1", "Gives the first of a, b and c that is present and not null.", coalesce,
        PORTS(PORT("a", JSON, .optional = true), PORT("b", JSON, .optional = true), PORT("c", JSON, .optional = true)),
        JSON_VALUE, 10),
    BUILTIN("context.compact.v1", "Fits a context to a size by linking its old items.", compact_context,
            PORTS(PORT("policy", JSON), PORT("source", JSON)), PORTS(PORT("archive", JSON), PORT("view", JSON)), 10),
    BUILTIN("double.v1", "Doubles a number.", twice, JSON_VALUE, JSON_VALUE, 5),
    BUILTIN("echo.v1", "Gives the value back.", echo, JSON_VALUE, JSON_VALUE, 10),
    BUILTIN("format.v1", "Puts prefix before the text of value.", format,
            PORTS(PORT("prefix", TEXT), PORT("value", JSON)), TEXT_VALUE, 10),
    BUILTIN("inc.v1", "Adds one to a number.", increment, JSON_VALUE, JSON_VALUE, 5),
    BUILTIN("join.v1", "Joins texts with sep, or with newlines.", join,
            PORTS(PORT("items", TEXT, .many = true), PORT("sep", TEXT, .optional = true)), TEXT_VALUE, 10),
    BUILTIN("label.v1", "Gives the label a for the text a, and b for any other.", label, TEXT_VALUE,
            PORTS(PORT("value", CHOICE, .labels = &labels_a_b)), 10),
    BUILTIN("manifest.compile.v1", "Turns a plan of one to four steps into a manifest.", compile_plan,
            PORTS(PORT("plan", JSON)), PORTS(PORT("manifest", JSON)), 50),
    BUILTIN("memory.query.v1", "Answers a Datalog query over a snapshot, with proofs.", query_memory,
            PORTS(PORT("program", JSON), PORT("snapshot", JSON)), PORTS(PORT("result", JSON)), 10),
    BUILTIN("not.v1", "Negates a boolean.", negate, JSON_VALUE, JSON_VALUE, 5),
    BUILTIN("pick.v1", "Gives one field of a record, or null.", pick, PORTS(PORT("field", TEXT), PORT("record", JSON)),
            JSON_VALUE, 10),
    BUILTIN("push.v1", "Appends item to list.", push, PORTS(PORT("item", JSON), PORT("list", JSON)), JSON_VALUE, 5),
    BUILTIN("tag.v1", "Puts tag, in capitals, before the text of value.", tag,
            PORTS(PORT("tag", TEXT), PORT("value", JSON)), TEXT_VALUE, 10),
    BUILTIN("uppercase.v1", "Turns text to capitals.", uppercase, TEXT_VALUE, TEXT_VALUE, 5),
};

const algal_function *builtin_function(algal_str name)
{
    for (size_t i = 0; i < COUNT_OF(builtins); i++)
        if (str_equal(builtins[i].name, name))
            return &builtins[i];
    return nullptr;
}
