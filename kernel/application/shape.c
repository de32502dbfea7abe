#include "kernel/application/shape.h"

constexpr size_t RECORD_MAX_BYTES = 262'144;
constexpr size_t RECORD_MAX_DEPTH = 24;
constexpr size_t RECORD_MAX_NODES = 16'384;
constexpr size_t NAME_MAX_BYTES = 64;
constexpr size_t ATOM_MAX_BYTES = 1024;
constexpr size_t MAX_KEYS = 16;

static void check(const algal_json *shapes, const algal_json *rule, json_cursor at);

static uint64_t bound(const algal_json *rule, const char *keyword, uint64_t fallback)
{
    uint64_t number = 0;
    return json_to_count(&number, algal_json_get(rule, str_of(keyword))) ? number : fallback;
}

static void check_name(json_cursor at, algal_str name)
{
    bool valid = name.len > 0 && name.len <= NAME_MAX_BYTES;
    for (size_t i = 0; valid && i < name.len; i++) {
        char c = name.ptr[i];
        valid = (c >= 'a' && c <= 'z') || (i > 0 && ((c >= '0' && c <= '9') || c == '.' || c == '_' || c == '-'));
    }
    READ_CHECK(at, valid, "expected a name: a lower-case letter, then up to 63 letters, digits and ._-");
}

static void check_kind(const algal_json *shapes, algal_str kind, json_cursor at)
{
    if (str_is(kind, "digest"))
        read_digest(at);
    else if (str_is(kind, "name"))
        check_name(at, json_str(at.value));
    else if (str_is(kind, "atom"))
        READ_CHECK(at, at.value->kind < ALGAL_JSON_ARRAY && at.value->size <= ATOM_MAX_BYTES,
                   "expected text, a number, a boolean or null, of at most %zu bytes", ATOM_MAX_BYTES);
    else
        check(shapes, algal_json_get(shapes, kind), at);
}

/* The reader wants C strings. No list in the schema is longer than MAX_KEYS. */
static size_t choose(json_cursor at, const algal_str *choices, size_t count)
{
    SCOPED_ARENA(scratch);
    const char *names[MAX_KEYS + 1] = {};
    for (size_t i = 0; i < count; i++) {
        if (json_is_str(at.value, choices[i]))
            return i;
        names[i] = str_cstr(&scratch, choices[i]);
    }
    return read_choice(at, names);
}

static void check_enum(const algal_json *values, json_cursor at)
{
    algal_str choices[MAX_KEYS] = {};
    for (size_t i = 0; i < values->count; i++)
        choices[i] = values->items[i]->string;
    choose(at, choices, values->count);
}

/* The first required member of the variants tells them apart. */
static void check_variant(const algal_json *shapes, const algal_json *variants, json_cursor at)
{
    algal_str tag = json_str(json_item(JSON_GET(variants->items[0], "required"), 0));
    algal_str choices[MAX_KEYS] = {};
    for (size_t i = 0; i < variants->count; i++)
        choices[i] = json_str(JSON_GET(algal_json_get(JSON_GET(variants->items[i], "properties"), tag), "const"));
    if (read_object(at))
        check(shapes, variants->items[choose(read_member(at, tag), choices, variants->count)], at);
}

static void refuse_key(const algal_json *properties, json_cursor at)
{
    SCOPED_ARENA(scratch);
    const char *names[MAX_KEYS + 1] = {};
    for (size_t i = 0; i < properties->count; i++)
        names[i] = str_cstr(&scratch, properties->members[i].key);
    read_keys(at, names);
}

static void check_record(const algal_json *shapes, const algal_json *rule, json_cursor at)
{
    const algal_json *properties = JSON_GET(rule, "properties");
    if (read_object(at) && JSON_GET(properties, "contract"))
        check(shapes, JSON_GET(properties, "contract"), AT(at, "contract"));
    READ_EACH (member, at) {
        const algal_json *property = algal_json_get(properties, member.key);
        if (property)
            check(shapes, property, member);
        else
            refuse_key(properties, at);
    }
    EACH_ITEM (key, JSON_GET(rule, "required"))
        read_value(read_member(at, (*key)->string));
}

static void check_map(const algal_json *shapes, const algal_json *rule, json_cursor at)
{
    const algal_json *each = JSON_GET(rule, "additionalProperties");
    if (!read_map(at, bound(rule, "maxProperties", SIZE_MAX), "too many entries") || !each)
        return;
    READ_CHECK(at, at.value->count >= bound(rule, "minProperties", 0), "expected at least one entry");
    READ_EACH (member, at) {
        check_name(member, member.key);
        check(shapes, each, member);
    }
}

static void check_list(const algal_json *shapes, const algal_json *rule, json_cursor at)
{
    if (read_list(at, bound(rule, "maxItems", SIZE_MAX)))
        READ_CHECK(at, at.value->count >= bound(rule, "minItems", 0), "expected at least one item");
    READ_EACH (item, at) {
        check(shapes, JSON_GET(rule, "items"), item);
        if (item.index && JSON_GET(rule, "uniqueItems"))
            READ_CHECK(item,
                       str_compare(shape_sort_key(json_item(at.value, item.index - 1)), shape_sort_key(item.value)) < 0,
                       "expected ascending order, with no repeats");
    }
}

static void check_type(const algal_json *shapes, const algal_json *rule, json_cursor at)
{
    algal_str type = json_str(JSON_GET(rule, "type"));
    if (str_is(type, "object"))
        (JSON_GET(rule, "properties") ? check_record : check_map)(shapes, rule, at);
    else if (str_is(type, "array"))
        check_list(shapes, rule, at);
    else if (str_is(type, "integer"))
        read_int(at, bound(rule, "minimum", 0), bound(rule, "maximum", UINT64_MAX));
    else if (str_is(type, "string"))
        read_text(at, bound(rule, "maxLength", SIZE_MAX));
    else if (str_is(type, "boolean"))
        read_bool(at);
}

static void check_constant(const algal_json *constant, json_cursor at)
{
    SCOPED_ARENA(scratch);
    READ_CHECK(at, algal_json_equal(constant, at.value), "expected %.*s", STR_ARG(json_show(&scratch, constant)));
}

static void check(const algal_json *shapes, const algal_json *rule, json_cursor at)
{
    read_value(at);
    if (!at.value || !read_ok(at))
        return;
    algal_str kind = json_str(JSON_GET(rule, "$ref"));
    if (str_strip_prefix(&kind, STR("#/$defs/")))
        check_kind(shapes, kind, at);
    else if (JSON_GET(rule, "const"))
        check_constant(JSON_GET(rule, "const"), at);
    else if (JSON_GET(rule, "enum"))
        check_enum(JSON_GET(rule, "enum"), at);
    else if (JSON_GET(rule, "oneOf"))
        check_variant(shapes, JSON_GET(rule, "oneOf"), at);
    else if (!JSON_GET(rule, "anyOf"))
        check_type(shapes, rule, at);
    else if (at.value->kind != ALGAL_JSON_NULL) /* `anyOf` is always a shape and null */
        check(shapes, json_item(JSON_GET(rule, "anyOf"), 0), at);
}

algal_status shapes_load(const algal_json **out, algal_arena *arena, algal_error *err)
{
    static const char text[] = {
#embed "schemas/application-records.schema.json"
    };
    TRY(json_parse_in_place(out, arena, (algal_str){text, sizeof text}, JSON_MAX_VALUES, err));
    *out = JSON_GET(*out, "$defs");
    return ALGAL_OK;
}

algal_status shape_check(const algal_json *shapes, const char *kind, const algal_json *value, algal_error *err)
{
    if (value->size > RECORD_MAX_BYTES || value->height > RECORD_MAX_DEPTH || value->nodes > RECORD_MAX_NODES)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "a record is limited to %zu bytes, %zu levels and %zu values",
                    RECORD_MAX_BYTES, RECORD_MAX_DEPTH, RECORD_MAX_NODES);
    json_reader reader = {.err = err};
    check_kind(shapes, str_of(kind), read_root(&reader, value));
    return reader.status;
}

const algal_json *shape_contract(const algal_json *shapes, const char *kind)
{
    return JSON_GET(JSON_GET(JSON_GET(algal_json_get(shapes, str_of(kind)), "properties"), "contract"), "const");
}

algal_str shape_sort_key(const algal_json *item)
{
    static const algal_str keys[] = {STR_INIT("name"), STR_INIT("key"), STR_INIT("route"), STR_INIT("decoder")};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (algal_json_get(item, keys[i]))
            return json_str(algal_json_get(item, keys[i]));
    return json_str(item);
}
