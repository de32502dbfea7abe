/* Shorthands for making values from C data and from other values. */
#include "kernel/json/internal.h"

const algal_json *json_from(algal_arena *arena, json_datum datum)
{
    switch (datum.kind) {
    case DATUM_STRING:
        return algal_json_string(arena, datum.string);
    case DATUM_NUMBER:
        return algal_json_number(arena, datum.number);
    case DATUM_DIGEST:
        return json_adopt_string(arena, digest_str(arena, datum.digest), DIGEST_TEXT_LEN + 2);
    case DATUM_VALUE:
        break;
    }
    return datum.value;
}

const algal_json *json_with(algal_arena *arena, const algal_json *base, const json_field *fields, size_t count)
{
    algal_member *members = arena_alloc(arena, (json_count(base) + count) * sizeof *members);
    size_t kept = 0;
    EACH_MEMBER (member, base)
        members[kept++] = *member;
    for (size_t i = 0; i < count; i++) {
        const algal_json *value = json_from(arena, fields[i].datum);
        if (value)
            members[kept++] = (algal_member){fields[i].key, value};
    }
    return json_adopt_object(arena, members, kept);
}

const algal_json *json_without(algal_arena *arena, const algal_json *object, algal_str key)
{
    if (!algal_json_get(object, key))
        return object;
    algal_member *members = arena_alloc(arena, object->count * sizeof *members);
    size_t kept = 0;
    EACH_MEMBER (member, object)
        if (!str_equal(member->key, key))
            members[kept++] = *member;
    return json_adopt_object(arena, members, kept);
}

const algal_json *json_array_of(algal_arena *arena, json_items items)
{
    return algal_json_array(arena, items.items, items.count);
}

const algal_json *json_object_of(algal_arena *arena, json_members members)
{
    return algal_json_object(arena, members.items, members.count);
}

const algal_json *json_array_of_strings(algal_arena *arena, const algal_str *strings, size_t count)
{
    const algal_json **items = NEW_ARRAY(arena, const algal_json *, count);
    for (size_t i = 0; i < count; i++)
        items[i] = algal_json_string(arena, strings[i]);
    return json_adopt_array(arena, items, count);
}

const algal_json *json_copy(algal_arena *arena, const algal_json *value)
{
    if (!value || value->kind == ALGAL_JSON_NULL || value->kind == ALGAL_JSON_BOOL)
        return value;
    if (value->kind == ALGAL_JSON_NUMBER)
        return algal_json_number(arena, value->number);
    if (value->kind == ALGAL_JSON_STRING)
        return json_adopt_string(arena, str_copy(arena, value->string), value->size);
    if (value->kind == ALGAL_JSON_ARRAY) {
        const algal_json **items = NEW_ARRAY(arena, const algal_json *, value->count);
        for (size_t i = 0; i < value->count; i++)
            items[i] = json_copy(arena, value->items[i]);
        return json_adopt_array(arena, items, value->count);
    }
    algal_member *members = NEW_ARRAY(arena, algal_member, value->count);
    for (size_t i = 0; i < value->count; i++)
        members[i] = (algal_member){str_copy(arena, value->members[i].key), json_copy(arena, value->members[i].value)};
    return json_adopt_object(arena, members, value->count);
}

const algal_json *json_of_error(algal_arena *arena, const algal_error *err)
{
    return JSON_OBJECT(arena, MEMBER("code", algal_status_name(err->code)),
                       MEMBER("message", algal_json_string(arena, err->message)));
}
