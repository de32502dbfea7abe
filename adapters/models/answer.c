#include "adapters/models/answer.h"

#include "adapters/models/decide.h"
#include "adapters/models/thinking.h"
#include "kernel/manifest/ports.h"

constexpr unsigned MAX_STRICT_DEPTH = 10;

answer_kind answer_kind_of(const algal_request *request)
{
    algal_str kind = json_str(JSON_GET(request->output, "kind"));
    if (str_is(kind, "text"))
        return ANSWER_TEXT;
    return str_is(kind, "choice") ? ANSWER_CHOICE : ANSWER_JSON;
}

const algal_json *answer_schema(algal_arena *arena, const algal_request *request)
{
    if (request->questions)
        return decide_schema(arena, request->questions);
    if (answer_kind_of(request) != ANSWER_JSON)
        return JSON_OBJECT(arena, MEMBER("type", "string"), MEMBER("enum", JSON_GET(request->output, "labels")));
    const algal_json *schema = JSON_GET(request->output, "schema");
    return schema ? schema : json_empty_object();
}

const algal_json *answer_wrapped_schema(algal_arena *arena, const algal_request *request)
{
    return schema_closed_object(arena, JSON_OBJECT(arena, MEMBER("value", answer_schema(arena, request))));
}

/* ---- Reading ---- */

static const algal_json *parse_or_none(algal_arena *arena, algal_str text)
{
    SCOPED_ERROR(ignored);
    const algal_json *value;
    return algal_json_parse(&value, arena, text, &ignored) == ALGAL_OK ? value : nullptr;
}

/* From the first fence to the last, so that a reply with two blocks is not JSON, and neither is guessed at. */
static algal_str fenced_part(algal_str text)
{
    size_t start = str_find(text, STR("```"));
    if (start == STR_NOT_FOUND)
        return text;
    algal_str inner = str_drop(text, start + 3);
    while (inner.len && !str_strip_suffix(&inner, STR("```")))
        inner.len--;
    if (!str_strip_prefix(&inner, STR("json")))
        str_strip_prefix(&inner, STR("JSON"));
    return str_trim(inner);
}

static bool meets(const algal_json *schema, const algal_json *value)
{
    SCOPED_ERROR(ignored);
    return !schema || schema_check(schema, value, ALGAL_EFFECT_UNPARSEABLE, &ignored) == ALGAL_OK;
}

/* The cell's own schema may have a member called `value`, and the model may have left the wrapper out. */
static const algal_json *unwrap(const algal_request *request, const algal_json *reply)
{
    const algal_json *inner = json_count(reply) == 1 ? JSON_GET(reply, "value") : nullptr;
    const algal_json *schema = JSON_GET(request->output, "schema");
    bool is_own = JSON_GET(JSON_GET(schema, "properties"), "value") && !meets(schema, inner ? inner : reply);
    return inner && !is_own ? inner : reply;
}

algal_status answer_from_text(const algal_json **out, algal_arena *arena, const algal_request *request, algal_str text,
                              algal_error *err)
{
    algal_str answer = thinking_strip(text);
    if (answer_kind_of(request) == ANSWER_TEXT) {
        *out = algal_json_string(arena, answer);
        return ALGAL_OK;
    }
    answer = str_trim(answer);
    const algal_json *reply = json_has_string(JSON_GET(request->output, "labels"), answer)
                                  ? algal_json_string(arena, answer)
                                  : parse_or_none(arena, text);
    if (!reply)
        reply = parse_or_none(arena, answer);
    if (!reply)
        reply = parse_or_none(arena, fenced_part(answer));
    if (!reply && json_has_string(JSON_GET(request->output, "labels"), fenced_part(answer)))
        reply = algal_json_string(arena, fenced_part(answer));
    if (!reply)
        return FAIL_HINT(err, ALGAL_EFFECT_UNPARSEABLE, "give the cell a `retry`, or use a model that follows schemas",
                         "the model's answer is not JSON");

    *out = unwrap(request, reply);
    return request->questions ? decide_read(out, arena, request->questions, *out, err) : ALGAL_OK;
}

/* ---- Schemas ---- */

static bool is_type(const algal_json *schema, const char *type)
{
    return str_is(json_str(JSON_GET(schema, "type")), type);
}

static bool has_only_strict_keywords(const algal_json *schema)
{
    static const char *const keywords[] = {"type",  "properties", "required",    "additionalProperties",
                                           "items", "enum",       "description", "title"};
    size_t known = 0;
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        known += algal_json_get(schema, str_of(keywords[i])) != nullptr;
    return known == json_count(schema);
}

static bool is_strict_within(const algal_json *schema, unsigned depth)
{
    if (!depth || !json_str(JSON_GET(schema, "type")).ptr || !has_only_strict_keywords(schema))
        return false;
    if (is_type(schema, "array"))
        return is_strict_within(JSON_GET(schema, "items"), depth - 1);
    if (!is_type(schema, "object"))
        return true;

    const algal_json *extra = JSON_GET(schema, "additionalProperties");
    const algal_json *properties = JSON_GET(schema, "properties");
    const algal_json *required = JSON_GET(schema, "required");
    if (!json_is(extra, ALGAL_JSON_BOOL) || extra->boolean || !properties ||
        json_count(required) != json_count(properties))
        return false;
    EACH_MEMBER (property, properties)
        if (!json_has_string(required, property->key) || !is_strict_within(property->value, depth - 1))
            return false;
    return true;
}

bool schema_is_strict(const algal_json *schema)
{
    return is_strict_within(schema, MAX_STRICT_DEPTH);
}

const algal_json *schema_with_items(algal_arena *arena, const algal_json *schema)
{
    if (is_type(schema, "array")) {
        const algal_json *items = JSON_GET(schema, "items");
        return JSON_WITH(arena, schema, MEMBER("items", items ? schema_with_items(arena, items) : json_empty_object()));
    }
    json_members properties = {};
    EACH_MEMBER (property, JSON_GET(schema, "properties"))
        PUSH(arena, &properties, (algal_member){property->key, schema_with_items(arena, property->value)});
    return properties.count ? JSON_WITH(arena, schema, MEMBER("properties", json_object_of(arena, properties)))
                            : schema;
}
