/*
 * Building and inspecting JSON values. Most records that ALGAL writes are one JSON_OBJECT:
 *
 *     JSON_OBJECT(arena, MEMBER("contract", "algal.mailbox.v1"), MEMBER("name", name), MEMBER("count", count))
 *
 * To read a record that came from outside, use reader.h.
 */
#pragma once

#include "kernel/base/buffer.h"
#include "kernel/base/digest.h"
#include "kernel/base/error.h"

constexpr size_t JSON_MAX_DEPTH = 64;
constexpr size_t JSON_MAX_BYTES = 67'108'864;
/* No document that ALGAL reads has more values, which bounds the memory that parsing can take. */
constexpr size_t JSON_MAX_VALUES = 1'000'000;

/* ---- Building ---- */

/* A C value on its way to becoming JSON. A null pointer and an absent algal_str become no value at all. */
typedef struct json_datum {
    enum { DATUM_VALUE, DATUM_STRING, DATUM_NUMBER, DATUM_DIGEST } kind;
    union {
        const algal_json *value;
        algal_str string;
        double number;
        algal_digest digest;
    };
} json_datum;

/* Plain `int` is left out on purpose: `a == b` has that type, and would become 1. Write `(bool)(a == b)` or `1U`. */
#define DATUM(x)                                                                                                       \
    _Generic((x),                                                                                                      \
        const algal_json *: datum_value,                                                                               \
        algal_str: datum_string,                                                                                       \
        char *: datum_cstr,                                                                                            \
        const char *: datum_cstr,                                                                                      \
        bool: datum_bool,                                                                                              \
        double: datum_double,                                                                                          \
        long: datum_signed,                                                                                            \
        unsigned: datum_unsigned,                                                                                      \
        unsigned long: datum_unsigned,                                                                                 \
        algal_digest: datum_digest,                                                                                    \
        algal_digest *: datum_optional_digest,                                                                         \
        const algal_digest *: datum_optional_digest)(x)

typedef struct json_field {
    algal_str key;
    json_datum datum;
} json_field;

#define JSON(arena, x) json_from((arena), DATUM(x))
#define JSON_NULL (algal_json_null())

/* `key` is a literal. A member with no value is left out; MEMBER_IF evaluates `x` only when the condition holds. */
#define MEMBER(key, x) ((json_field){STR(key), DATUM(x)})
#define MEMBER_IF(condition, key, x) ((condition) ? MEMBER(key, x) : (json_field){})
/* A member whose key is an algal_str, which must live as long as the object. */
#define MEMBER_AT(key, x) ((json_field){(key), DATUM(x)})

#define JSON_OBJECT(arena, ...) JSON_WITH((arena), nullptr, __VA_ARGS__)
/* A copy of `base` with members added or replaced. */
#define JSON_WITH(arena, base, ...)                                                                                    \
    json_with((arena), (base), (json_field[]){__VA_ARGS__}, JSON_FIELD_COUNT(__VA_ARGS__))
#define JSON_FIELD_COUNT(...) (sizeof((json_field[]){__VA_ARGS__}) / sizeof(json_field))

/* The items are `const algal_json *`. */
#define JSON_ARRAY(arena, ...)                                                                                         \
    algal_json_array((arena), (const algal_json *[]){__VA_ARGS__},                                                     \
                     sizeof((const algal_json *[]){__VA_ARGS__}) / sizeof(const algal_json *))

static inline json_datum datum_value(const algal_json *value)
{
    return (json_datum){DATUM_VALUE, .value = value};
}

static inline json_datum datum_string(algal_str text)
{
    return text.ptr ? (json_datum){DATUM_STRING, .string = text} : datum_value(nullptr);
}

static inline json_datum datum_cstr(const char *text)
{
    return datum_string(str_of(text));
}

static inline json_datum datum_bool(bool value)
{
    return datum_value(algal_json_bool(value));
}

static inline json_datum datum_double(double number)
{
    return (json_datum){DATUM_NUMBER, .number = number};
}

static inline json_datum datum_signed(long number)
{
    return datum_double((double)number);
}

static inline json_datum datum_unsigned(unsigned long number)
{
    return datum_double((double)number);
}

static inline json_datum datum_digest(algal_digest digest)
{
    return (json_datum){DATUM_DIGEST, .digest = digest};
}

static inline json_datum datum_optional_digest(const algal_digest *digest)
{
    return digest ? datum_digest(*digest) : datum_value(nullptr);
}

const algal_json *json_from(algal_arena *arena, json_datum datum);
const algal_json *json_with(algal_arena *arena, const algal_json *base, const json_field *fields, size_t count);
const algal_json *json_without(algal_arena *arena, const algal_json *object, algal_str key);
const algal_json *json_empty_array(void);
const algal_json *json_empty_object(void);

/* Arrays and objects of unknown length: PUSH onto a zeroed list, then turn it into a value. Keys are borrowed. */
typedef LIST(const algal_json *) json_items;
typedef LIST(algal_member) json_members;

const algal_json *json_array_of(algal_arena *arena, json_items items);
const algal_json *json_object_of(algal_arena *arena, json_members members);
const algal_json *json_array_of_strings(algal_arena *arena, const algal_str *strings, size_t count);

/* A copy that shares nothing with `value`. */
const algal_json *json_copy(algal_arena *arena, const algal_json *value);

/* `{code,message}`, with the message exactly as the error has it. */
const algal_json *json_of_error(algal_arena *arena, const algal_error *err);

/* ---- Inspecting. Each of these takes nullptr, and a value of the wrong kind. ---- */

#define JSON_GET(object, key) algal_json_get((object), STR(key))

/* `item` is each `const algal_json *const *` of an array; `member` is each `const algal_member *` of an object. */
#define EACH_ITEM(item, array) EACH (item, json_item_view(array))
#define EACH_MEMBER(member, object) EACH (member, json_member_view(object))

typedef struct json_item_span {
    const algal_json *const *items;
    size_t count;
} json_item_span;

typedef struct json_member_span {
    const algal_member *items;
    size_t count;
} json_member_span;

static inline bool json_is(const algal_json *value, algal_json_kind kind)
{
    return value && value->kind == kind;
}

static inline json_item_span json_item_view(const algal_json *array)
{
    return json_is(array, ALGAL_JSON_ARRAY) ? (json_item_span){array->items, array->count} : (json_item_span){};
}

static inline json_member_span json_member_view(const algal_json *object)
{
    return json_is(object, ALGAL_JSON_OBJECT) ? (json_member_span){object->members, object->count}
                                              : (json_member_span){};
}

/* The number of items or members. */
static inline size_t json_count(const algal_json *value)
{
    return json_is(value, ALGAL_JSON_ARRAY) || json_is(value, ALGAL_JSON_OBJECT) ? value->count : 0;
}

static inline const algal_json *json_item(const algal_json *array, size_t index)
{
    return json_is(array, ALGAL_JSON_ARRAY) && index < array->count ? array->items[index] : nullptr;
}

/* The string, or the absent view. */
static inline algal_str json_str(const algal_json *value)
{
    return json_is(value, ALGAL_JSON_STRING) ? value->string : (algal_str){};
}

static inline bool json_is_str(const algal_json *value, algal_str expected)
{
    return json_is(value, ALGAL_JSON_STRING) && str_equal(value->string, expected);
}

static inline bool json_is_true(const algal_json *value)
{
    return json_is(value, ALGAL_JSON_BOOL) && value->boolean;
}

/* Whether `value` is a whole number from 0 and below 2^64. */
[[nodiscard]] bool json_to_count(uint64_t *out, const algal_json *value);
bool json_has_string(const algal_json *array, algal_str text);

/* Canonical key order: array indices ascending, then UTF-16 code units. */
int json_key_compare(algal_str a, algal_str b);

/* ---- Text ---- */

/* Refuses a value that is too deep or too large to have canonical text. */
[[nodiscard]] algal_status json_check_bounds(const algal_json *value, algal_error *err);
void buffer_add_json(buffer *out, const algal_json *value);
/* The canonical text, with no copy if the value has it at hand. It lives no longer than the value, and has no NUL. */
algal_str json_text_view(algal_arena *arena, const algal_json *value);
/* A string as itself, and any other value as canonical text. */
algal_str json_show(algal_arena *arena, const algal_json *value);
/* Indented text for people, with no final newline. */
algal_str json_pretty(algal_arena *arena, const algal_json *value);

/* `body` with a `digest` member that holds the digest of the rest, as receipts and reports have. */
const algal_json *json_seal(algal_digest *out, algal_arena *arena, const algal_json *body);
bool json_seal_is_intact(const algal_json *sealed);

/* ---- Parsing ---- */

/* Parses without copying, so `text` must live as long as the result. More than `max_values` is BUDGET_EXHAUSTED. */
[[nodiscard]] algal_status json_parse_in_place(const algal_json **out, algal_arena *arena, algal_str text,
                                               size_t max_values, algal_error *err);

/* Reads the JSON file that a person names. Errors give the file, line and column. */
[[nodiscard]] algal_status json_read_file(const algal_json **out, algal_arena *arena, const char *path, size_t limit,
                                          algal_error *err);
/* The same for a manifest or configuration, whose top-level `$schema` is for editors and is dropped. */
[[nodiscard]] algal_status json_read_config(const algal_json **out, algal_arena *arena, const char *path, size_t limit,
                                            algal_error *err);
