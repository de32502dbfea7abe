/* Reading the questions of a decide cell, which has messages of its own in place of the reader's. */
#include "kernel/base/text.h"
#include "kernel/manifest/cell_reader.h"

/* Each of these gives the end of the message for what is wrong, or nullptr. */

static const char *entries_fault(const algal_json *criteria, bool is_choice)
{
    json_reader reader = {};
    READ_EACH (entry, read_root(&reader, criteria)) {
        if (is_choice && !text_fits(entry.key, 64))
            return ".criteria key invalid";
        if (!json_is_text(entry.value, 512) && !(is_choice && json_is(entry.value, ALGAL_JSON_NULL)))
            return ".criteria value invalid";
    }
    return nullptr;
}

static const char *criteria_fault(algal_str type, const algal_json *criteria)
{
    bool is_choice = str_is(type, "choice");
    if (str_is(type, "noul"))
        return criteria && !JSON_HAS_ONLY(criteria, "true", "false") ? ".criteria: unknown key"
                                                                     : entries_fault(criteria, false);
    if (!is_choice && !str_is(type, "score"))
        return ".type must be noul, choice, or score";
    if (is_choice && !json_is(criteria, ALGAL_JSON_OBJECT))
        return ".criteria must be an object";
    if (!is_choice && (!json_is(criteria, ALGAL_JSON_ARRAY) || criteria->count > 32))
        return ".criteria must be a list";
    if (criteria->count < 1 || criteria->count > 32)
        return ".criteria requires 1..32 entries";
    return entries_fault(criteria, is_choice);
}

static const char *question_fault(const algal_json *question)
{
    const algal_json *type = JSON_GET(question, "type");
    const algal_json *instructions = JSON_GET(question, "instructions");
    if (!JSON_HAS_ONLY(question, "type", "instructions", "criteria"))
        return ": unknown key";
    if (!json_is_text(type, 16))
        return ".type invalid";
    if (!json_is_text(instructions, 4096))
        return ".instructions exceeds bounds";
    if (json_str(instructions).len == 0)
        return ".instructions must not be empty";
    return criteria_fault(json_str(type), JSON_GET(question, "criteria"));
}

void read_questions(json_cursor at)
{
    size_t count = json_count(at.value);
    READ_CHECK(at, at.value, "decide cell requires questions");
    READ_CHECK(at, json_is(at.value, ALGAL_JSON_OBJECT), "decide.questions must be an object");
    READ_CHECK(at, count >= 1 && count <= 64, "decide.questions requires 1..64 questions");
    READ_EACH (question, at) {
        READ_CHECK(question, text_fits(question.key, 64), "decide.questions question name exceeds 64 bytes");
        const char *fault = question_fault(question.value);
        if (fault)
            READ_FAIL_JOIN(question, STR("decide.questions["), question.key, STR("]"), str_of(fault));
    }
}
