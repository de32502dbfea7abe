#include "adapters/models/decide.h"

#include "kernel/json/reader.h"

const char decide_instructions[] =
    "Answer every entry of `questions`. For a `noul` question, `noul` is the probability that the answer is yes. For "
    "a `choice`, `choice` is one of the labels in `criteria`. For a `score`, `score` is a position in the list "
    "`criteria`, counted from 0. `probabilities` has one for each label or position, and they sum to 1. `confidence` "
    "says how sure you are. Probabilities and confidence are from 0 to 1.";

const algal_json *schema_closed_object(algal_arena *arena, const algal_json *properties)
{
    json_items names = {};
    EACH_MEMBER (property, properties)
        PUSH(arena, &names, JSON(arena, property->key));
    return JSON_OBJECT(arena, MEMBER("type", "object"), MEMBER("properties", properties),
                       MEMBER("required", json_array_of(arena, names)), MEMBER("additionalProperties", (bool)false));
}

static bool is_type(const algal_json *question, const char *type)
{
    return str_is(json_str(JSON_GET(question, "type")), type);
}

static const algal_json *question_schema(algal_arena *arena, const algal_json *question)
{
    const algal_json *number = JSON_OBJECT(arena, MEMBER("type", "number"));
    if (is_type(question, "noul"))
        return schema_closed_object(arena, JSON_OBJECT(arena, MEMBER("noul", number)));

    bool is_choice = is_type(question, "choice");
    const algal_json *criteria = JSON_GET(question, "criteria");
    json_members outcomes = {};
    for (size_t i = 0; i < json_count(criteria); i++)
        PUSH(arena, &outcomes,
             (algal_member){is_choice ? criteria->members[i].key : str_format(arena, "%zu", i), number});
    const algal_json *odds = schema_closed_object(arena, json_object_of(arena, outcomes));
    const algal_json *label = JSON_OBJECT(arena, MEMBER("type", "string"), MEMBER("enum", JSON_GET(odds, "required")));
    return schema_closed_object(arena, JSON_OBJECT(arena, MEMBER_IF(is_choice, "choice", label),
                                                   MEMBER_IF(!is_choice, "score", number), MEMBER("confidence", number),
                                                   MEMBER("probabilities", odds)));
}

const algal_json *decide_schema(algal_arena *arena, const algal_json *questions)
{
    json_members answers = {};
    EACH_MEMBER (question, questions)
        PUSH(arena, &answers, (algal_member){question->key, question_schema(arena, question->value)});
    const algal_json *schema = schema_closed_object(arena, json_object_of(arena, answers));
    return schema_closed_object(arena, JSON_OBJECT(arena, MEMBER("answers", schema)));
}

static const algal_json *read_up_to(json_cursor at, size_t max)
{
    double number = read_number(at);
    READ_CHECK(at, number >= 0 && number <= (double)max, "expected a number from 0 to %zu", max);
    return at.value;
}

static const algal_json *read_answer(algal_arena *arena, const algal_json *question, json_cursor at)
{
    read_object(at);
    const algal_json *answer = JSON_OBJECT(arena, MEMBER("type", JSON_GET(question, "type")));
    if (is_type(question, "noul"))
        return JSON_WITH(arena, answer, MEMBER("noul", read_up_to(AT(at, "noul"), 1)));

    json_cursor odds = AT(at, "probabilities");
    read_object(odds);
    READ_EACH (one, odds)
        read_up_to(one, 1);
    answer = JSON_WITH(arena, answer, MEMBER("probabilities", odds.value),
                       MEMBER("confidence", read_up_to(AT(at, "confidence"), 1)));

    const algal_json *criteria = JSON_GET(question, "criteria");
    if (is_type(question, "score"))
        return JSON_WITH(arena, answer, MEMBER("score", read_up_to(AT(at, "score"), json_count(criteria))));
    json_cursor choice = AT(at, "choice");
    READ_CHECK(choice, algal_json_get(criteria, read_text(choice, SIZE_MAX)), "expected one of the question's labels");
    return JSON_WITH(arena, answer, MEMBER("choice", choice.value));
}

algal_status decide_read(const algal_json **out, algal_arena *arena, const algal_json *questions,
                         const algal_json *reply, algal_error *err)
{
    SCOPED_ERROR(cause);
    json_reader reader = {.err = &cause};
    json_cursor given = AT(read_root(&reader, reply), "answers");
    json_members answers = {};
    EACH_MEMBER (question, questions)
        PUSH(arena, &answers,
             (algal_member){question->key, read_answer(arena, question->value, read_member(given, question->key))});
    if (reader.status != ALGAL_OK)
        return FAIL_HINT(err, ALGAL_EFFECT_UNPARSEABLE, algal_error_describe(arena, &cause).ptr,
                         "an answer is missing or invalid");
    *out = JSON_OBJECT(arena, MEMBER("answers", json_object_of(arena, answers)));
    return ALGAL_OK;
}
