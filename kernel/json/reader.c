#include "kernel/json/reader.h"

#include "kernel/base/text.h"

json_cursor read_root(json_reader *reader, const algal_json *document)
{
    reader->root = document;
    return (json_cursor){.reader = reader, .value = document};
}

json_cursor read_member(json_cursor object, algal_str key)
{
    /* Within something that is missing, that is the place to report. */
    if (!object.value)
        return object;
    return (json_cursor){object.reader, algal_json_get(object.value, key), object.value, key, 0};
}

json_cursor read_nth(json_cursor container, size_t index)
{
    json_cursor child = {container.reader, json_item(container.value, index), container.value, {}, index};
    if (json_is(container.value, ALGAL_JSON_OBJECT) && index < container.value->count) {
        child.key = container.value->members[index].key;
        child.value = container.value->members[index].value;
    }
    return child;
}

static void add_step(buffer *path, json_cursor at)
{
    if (at.key.ptr)
        buffer_printf(path, "%s%.*s", path->len ? "." : "", STR_ARG(text_head(at.key, 64)));
    else
        buffer_printf(path, "[%zu]", at.index);
}

/* Cursors carry no path, to stay cheap. When one fails, the way to its parent is searched for from the root. */
static bool add_path(buffer *path, json_cursor from, const algal_json *target)
{
    if (from.value == target)
        return true;
    for (size_t i = 0, len = path->len; i < json_count(from.value); i++, path->len = len) {
        json_cursor child = read_nth(from, i);
        if (child.value->size < target->size)
            continue;
        add_step(path, child);
        if (add_path(path, child, target))
            return true;
    }
    return false;
}

bool read_fail_with(json_cursor at, algal_error *cause)
{
    json_reader *reader = at.reader;
    if (!read_ok(at))
        return false;
    reader->status = error_move(reader->err, cause);
    if (at.parent) {
        buffer path = {.arena = &reader->err->storage};
        add_path(&path, (json_cursor){.reader = reader, .value = reader->root}, at.parent);
        add_step(&path, at);
        error_at(reader->err, "%s", buffer_str(&path).ptr);
    }
    return false;
}

bool read_fail(json_cursor at, algal_status code, const char *format, ...)
{
    SCOPED_ERROR(cause);
    buffer message = {.arena = &cause.storage};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&message, format, arguments);
    va_end(arguments);
    cause.code = code;
    cause.message = buffer_str(&message);
    return read_fail_with(at, &cause);
}

bool read_fail_joined(json_cursor at, const algal_str *parts, size_t count)
{
    SCOPED_ERROR(cause);
    error_set_joined(&cause, ALGAL_PARSE_FAILED, parts, count);
    return read_fail_with(at, &cause);
}

static bool fail_kind(json_cursor at, const char *message)
{
    static const char *const found[] = {"null", "a boolean", "a number", "text", "an array", "an object"};
    SCOPED_ERROR(cause);
    algal_error_set(&cause, ALGAL_PARSE_FAILED, "%s", message);
    if (at.value)
        error_hint(&cause, "found %s", found[at.value->kind]);
    else
        error_hint(&cause, "this member is required");
    return read_fail_with(at, &cause);
}

static bool fail_bound(json_cursor at, algal_status code, const char *message, uint64_t min, uint64_t max)
{
    SCOPED_ERROR(cause);
    algal_error_set(&cause, code, "%s", message);
    if (min)
        error_hint(&cause, "it must be from %lu to %lu", min, max);
    else
        error_hint(&cause, "the limit is %lu", max);
    return read_fail_with(at, &cause);
}

bool read_fail_unknown(json_cursor at, algal_str message, algal_str word, const char *const *known)
{
    SCOPED_ERROR(cause);
    (void)FAIL_JOIN(&cause, ALGAL_PARSE_FAILED, message, word);
    str_list names = {};
    for (; *known; known++)
        PUSH(&cause.storage, &names, str_of(*known));
    algal_str closest = text_closest(word, names.items, names.count);
    if (closest.ptr)
        error_hint(&cause, "did you mean %s?", closest.ptr);
    else
        error_hint(&cause, "allowed here: %s", str_join(&cause.storage, names.items, names.count, STR(", ")).ptr);
    return read_fail_with(at, &cause);
}

static size_t position_in(const char *const *names, algal_str name)
{
    for (size_t i = 0; names[i]; i++)
        if ((name.len == 0 || names[i][0] == name.ptr[0]) && str_is(name, names[i]))
            return i;
    return STR_NOT_FOUND;
}

static const algal_member *first_unknown_member(const algal_json *object, const char *const *allowed)
{
    EACH_MEMBER (member, object)
        if (position_in(allowed, member->key) == STR_NOT_FOUND)
            return member;
    return nullptr;
}

bool json_has_only(const algal_json *object, const char *const *allowed)
{
    return json_is(object, ALGAL_JSON_OBJECT) && !first_unknown_member(object, allowed);
}

bool json_is_text(const algal_json *value, size_t max_units)
{
    return json_is(value, ALGAL_JSON_STRING) && text_fits(value->string, max_units);
}

bool read_repeats_item(json_cursor at)
{
    for (size_t i = 0; !at.key.ptr && i < at.index; i++)
        if (algal_json_equal(json_item(at.parent, i), at.value))
            return true;
    return false;
}

bool read_object(json_cursor at)
{
    return json_is(at.value, ALGAL_JSON_OBJECT) ? read_ok(at) : fail_kind(at, "expected object");
}

bool read_keys(json_cursor at, const char *const *allowed)
{
    if (!read_object(at))
        return false;
    const algal_member *unknown = first_unknown_member(at.value, allowed);
    return !unknown || read_fail_unknown(at, STR("unknown key "), unknown->key, allowed);
}

bool read_list(json_cursor at, size_t max_items)
{
    if (!json_is(at.value, ALGAL_JSON_ARRAY))
        return fail_kind(at, "expected array");
    return at.value->count <= max_items ? read_ok(at)
                                        : fail_bound(at, ALGAL_BUDGET_EXHAUSTED, "array count", 0, max_items);
}

bool read_map(json_cursor at, size_t max_members, const char *message)
{
    if (!read_object(at))
        return false;
    return at.value->count <= max_members || fail_bound(at, ALGAL_BUDGET_EXHAUSTED, message, 0, max_members);
}

void read_hint_contract(json_cursor record, const char *name)
{
    algal_str found = json_str(JSON_GET(record.value, "contract"));
    if (!read_ok(record) && !record.parent && str_starts_with(found, STR("algal.")) && !str_is(found, name))
        error_hint(record.reader->err, "this is an %.*s document, not an %s one", STR_ARG(text_head(found, 64)), name);
}

bool read_contract(json_cursor record, const char *name)
{
    json_cursor contract = AT(record, "contract");
    READ_CHECK(contract, json_is_str(contract.value, str_of(name)), "expected %s", name);
    read_hint_contract(record, name);
    return read_ok(record);
}

const algal_json *read_value(json_cursor at)
{
    if (!at.value)
        fail_kind(at, "expected a value");
    return at.value && read_ok(at) ? at.value : JSON_NULL;
}

algal_str read_text(json_cursor at, size_t max_units)
{
    algal_str text = json_str(at.value);
    if (!text.ptr)
        fail_kind(at, "expected text");
    else if (!text_fits(text, max_units))
        fail_bound(at, ALGAL_PARSE_FAILED, "text exceeds bound", 0, max_units);
    return read_ok(at) ? text : STR("");
}

algal_str read_id(json_cursor at)
{
    algal_str id = read_text(at, 64);
    return READ_CHECK(at, str_is_id(id), "expected lowercase kebab-case id") ? id : STR("");
}

algal_str read_key_id(json_cursor at)
{
    algal_json key = {ALGAL_JSON_STRING, .string = at.key};
    at.value = &key;
    return read_id(at);
}

size_t read_choice(json_cursor at, const char *const *choices)
{
    algal_str text = read_text(at, 256);
    size_t position = position_in(choices, text);
    if (position != STR_NOT_FOUND)
        return position;
    read_fail_unknown(at, STR("unknown value "), text, choices);
    return 0;
}

algal_digest read_digest(json_cursor at)
{
    algal_digest digest;
    if (algal_digest_parse(&digest, read_text(at, DIGEST_TEXT_LEN)))
        return digest;
    read_fail(at, ALGAL_PARSE_FAILED, "expected sha256:<64 lowercase hex> digest");
    return (algal_digest){};
}

algal_digest read_key_digest(json_cursor at)
{
    algal_json key = {ALGAL_JSON_STRING, .string = at.key};
    at.value = &key;
    return read_digest(at);
}

uint64_t read_int(json_cursor at, uint64_t min, uint64_t max)
{
    uint64_t number = min;
    if (!json_to_count(&number, at.value))
        fail_kind(at, "expected non-negative integer");
    else if (number < min || number > max)
        fail_bound(at, ALGAL_PARSE_FAILED, "integer out of bounds", min, max);
    return read_ok(at) ? number : min;
}

double read_number(json_cursor at)
{
    if (json_is(at.value, ALGAL_JSON_NUMBER))
        return at.value->number;
    fail_kind(at, "expected number");
    return 0;
}

bool read_bool(json_cursor at)
{
    return json_is(at.value, ALGAL_JSON_BOOL) ? at.value->boolean : fail_kind(at, "expected true or false");
}

algal_str read_optional_text(json_cursor at, size_t max_units)
{
    return at.value ? read_text(at, max_units) : (algal_str){};
}

algal_str read_optional_id(json_cursor at)
{
    return at.value ? read_id(at) : (algal_str){};
}

uint64_t read_int_or(json_cursor at, uint64_t min, uint64_t max, uint64_t fallback)
{
    return at.value ? read_int(at, min, max) : fallback;
}

bool read_bool_or(json_cursor at, bool fallback)
{
    return at.value ? read_bool(at) : fallback;
}
