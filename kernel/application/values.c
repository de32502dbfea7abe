/* Small questions about records whose shape has been checked. */
#include "kernel/application/session.h"
#include "kernel/application/shape.h"

bool same_member(const algal_json *a, const algal_json *b, const char *key)
{
    return same(or_null(algal_json_get(a, str_of(key))), or_null(algal_json_get(b, str_of(key))));
}

uint64_t count_in(const algal_json *number)
{
    uint64_t count = 0;
    return json_to_count(&count, number) ? count : 0;
}

algal_digest digest_in(const algal_json *ref)
{
    algal_digest digest;
    return algal_digest_parse(&digest, json_str(ref)) ? digest : (algal_digest){};
}

const algal_json *ref_of(application *self, const algal_json *value)
{
    return JSON(self->arena, algal_json_digest(value));
}

bool list_has(const algal_json *list, const algal_json *item)
{
    EACH_ITEM (each, list)
        if (same(*each, item))
            return true;
    return false;
}

bool list_is_within(const algal_json *list, const algal_json *whole)
{
    EACH_ITEM (item, list)
        if (!list_has(whole, *item))
            return false;
    return true;
}

const algal_json *list_find(const algal_json *list, const char *key, const algal_json *wanted)
{
    EACH_ITEM (entry, list)
        if (same(or_null(algal_json_get(*entry, str_of(key))), wanted))
            return *entry;
    return JSON_NULL;
}

/* An object sorts its keys and keeps the last of equal ones, which is just what a set needs. */
const algal_json *set_union(application *self, const algal_json *a, const algal_json *b)
{
    json_members members = {};
    EACH_ITEM (item, a)
        PUSH(self->arena, &members, {str_drop(shape_sort_key(*item), 0), *item});
    EACH_ITEM (item, b)
        PUSH(self->arena, &members, {str_drop(shape_sort_key(*item), 0), *item});
    const algal_json *sorted = json_object_of(self->arena, members);
    json_items items = {};
    EACH_MEMBER (member, sorted)
        PUSH(self->arena, &items, member->value);
    return json_array_of(self->arena, items);
}

const algal_json *set_of(application *self, json_items items)
{
    return set_union(self, json_array_of(self->arena, items), JSON_NULL);
}
