/* Looking into values, and comparing them. */
#include "kernel/json/internal.h"

const algal_json *algal_json_get(const algal_json *object, algal_str key)
{
    json_member_span members = json_member_view(object);
    while (members.count > 8) {
        size_t half = members.count / 2;
        if (json_key_compare(key, members.items[half].key) < 0)
            members.count = half;
        else
            members = (json_member_span){members.items + half, members.count - half};
    }
    EACH (member, members)
        if (str_equal(member->key, key))
            return member->value;
    return nullptr;
}

bool algal_json_equal(const algal_json *a, const algal_json *b)
{
    if (a == b)
        return true;
    if (!a || !b || a->kind != b->kind || a->size != b->size || json_count(a) != json_count(b))
        return false;
    /* Comparing two texts is far quicker than chasing two trees through memory. */
    if (a->memo && b->memo && a->memo->text && b->memo->text)
        return memcmp(a->memo->text, b->memo->text, a->size) == 0;

    switch (a->kind) {
    case ALGAL_JSON_NULL:
    case ALGAL_JSON_BOOL:
        return a->boolean == b->boolean;
    case ALGAL_JSON_NUMBER:
        return a->number == b->number;
    case ALGAL_JSON_STRING:
        return str_equal(a->string, b->string);
    case ALGAL_JSON_ARRAY:
        for (size_t i = 0; i < a->count; i++)
            if (!algal_json_equal(a->items[i], b->items[i]))
                return false;
        break;
    case ALGAL_JSON_OBJECT:
        for (size_t i = 0; i < a->count; i++)
            if (!str_equal(a->members[i].key, b->members[i].key) ||
                !algal_json_equal(a->members[i].value, b->members[i].value))
                return false;
        break;
    }
    return true;
}

bool json_to_count(uint64_t *out, const algal_json *value)
{
    if (!json_is(value, ALGAL_JSON_NUMBER) || value->number < 0 || value->number >= 0x1p64)
        return false;
    *out = (uint64_t)value->number;
    return (double)*out == value->number;
}

bool json_has_string(const algal_json *array, algal_str text)
{
    EACH_ITEM (item, array)
        if (json_is_str(*item, text))
            return true;
    return false;
}
