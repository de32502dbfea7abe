/* The part of JSON Schema that ports enforce: `type`, `required` and `properties`. No `type` means an object. */
#include "kernel/manifest/ports.h"

#include <math.h>

constexpr size_t SCHEMA_MAX_DEPTH = 4;

static const char *const kind_names[] = {
    [ALGAL_JSON_NULL] = "null",     [ALGAL_JSON_BOOL] = "boolean", [ALGAL_JSON_NUMBER] = "number",
    [ALGAL_JSON_STRING] = "string", [ALGAL_JSON_ARRAY] = "array",  [ALGAL_JSON_OBJECT] = "object",
};

static void read_type_name(json_cursor at)
{
    algal_str name = read_text(at, 16);
    bool known = str_is(name, "integer");
    for (size_t i = 0; i < COUNT_OF(kind_names); i++)
        known |= str_is(name, kind_names[i]);
    READ_CHECK(at, known && !read_repeats_item(at), "schema type must name supported unique JSON types");
}

static void read_keywords(json_cursor at)
{
    json_cursor type = AT(at, "type");
    if (json_is(type.value, ALGAL_JSON_ARRAY)) {
        READ_CHECK(type, type.value->count >= 1 && type.value->count <= 7, "schema type union bound");
        READ_EACH (name, type)
            read_type_name(name);
    } else if (type.value) {
        read_type_name(type);
    }

    json_cursor required = AT(at, "required");
    READ_CHECK(required, !required.value || required.value->kind == ALGAL_JSON_ARRAY,
               "schema required must be an array");
    READ_EACH (name, required)
        read_text(name, 64);

    json_cursor properties = AT(at, "properties");
    if (properties.value)
        read_object(properties);
    READ_EACH (property, properties)
        if (read_object(property))
            read_keywords(property);
}

const algal_json *read_schema(json_cursor at)
{
    if (read_object(at) && READ_CHECK(at, at.value->height <= SCHEMA_MAX_DEPTH, "schema depth exceeds 4"))
        read_keywords(at);
    return at.value;
}

static bool has_type(const algal_json *value, algal_str name)
{
    if (str_is(name, "integer"))
        return value->kind == ALGAL_JSON_NUMBER && trunc(value->number) == value->number;
    return str_is(name, kind_names[value->kind]);
}

static algal_status check_type(const algal_json *type, const algal_json *value, algal_status code, algal_error *err)
{
    bool is_union = json_is(type, ALGAL_JSON_ARRAY);
    algal_str names[7] = {type ? json_str(type) : STR("object")};
    size_t count = is_union && json_count(type) <= COUNT_OF(names) ? json_count(type) : 1;
    for (size_t i = 0; i < count; i++) {
        if (is_union)
            names[i] = json_str(json_item(type, i));
        if (has_type(value, names[i]))
            return ALGAL_OK;
    }
    SCOPED_ARENA(scratch);
    algal_error_set(err, code, "expected %s", str_join(&scratch, names, count, STR("|")).ptr);
    error_hint(err, "found %s", kind_names[value->kind]);
    return code;
}

algal_status schema_check(const algal_json *schema, const algal_json *value, algal_status code, algal_error *err)
{
    TRY(check_type(JSON_GET(schema, "type"), value, code, err));
    const algal_json *required = JSON_GET(schema, "required");
    EACH_ITEM (name, required) {
        if (!algal_json_get(value, json_str(*name))) {
            algal_error_set(err, code, "missing required field");
            error_hint(err, "there is no \"%.*s\"", STR_ARG(json_str(*name)));
            return code;
        }
    }

    /* The first property that fails in byte order, which for index keys is not the order of the members. */
    const algal_json *properties = JSON_GET(schema, "properties");
    algal_str failed = {};
    EACH_MEMBER (property, properties) {
        const algal_json *member = algal_json_get(value, property->key);
        if (member && (!failed.ptr || str_compare(property->key, failed) < 0) &&
            schema_check(property->value, member, code, err) != ALGAL_OK)
            failed = property->key;
    }
    if (!failed.ptr)
        return ALGAL_OK;
    error_at(err, "%.*s", STR_ARG(failed));
    return code;
}

const algal_json *schema_with_types(algal_arena *arena, const algal_json *schema)
{
    const algal_json *properties = JSON_GET(schema, "properties");
    json_members typed = {};
    EACH_MEMBER (property, properties)
        PUSH(arena, &typed, {property->key, schema_with_types(arena, property->value)});
    return JSON_WITH(arena, schema, MEMBER_IF(!JSON_GET(schema, "type"), "type", "object"),
                     MEMBER_IF(properties, "properties", json_object_of(arena, typed)));
}
