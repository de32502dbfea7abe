/* The limits on values. A walk is only needed to tell which limit breaks first. */
#include "kernel/expr/machine.h"

static bool walk_members(expr_machine *machine, const algal_json *object, size_t level)
{
    size_t size = object->count + 1;
    EACH_MEMBER (member, object) {
        if (!WITHIN(machine, STRING_BYTES, member->key.len))
            return false;
        size += expr_new_string(machine, member->key)->size + 1;
        if (!WITHIN(machine, VALUE_BYTES, size) || !expr_check_value(machine, member->value, level + 1))
            return false;
        size += member->value->size;
        if (!WITHIN(machine, VALUE_BYTES, size))
            return false;
    }
    return true;
}

static bool walk_items(expr_machine *machine, const algal_json *list, size_t level)
{
    size_t size = list->count + 1;
    EACH_ITEM (item, list) {
        size += (*item)->size;
        if (!expr_check_value(machine, *item, level + 1) || !WITHIN(machine, VALUE_BYTES, size))
            return false;
    }
    return true;
}

bool expr_walk_value(expr_machine *machine, const algal_json *value, size_t level)
{
    if (!WITHIN(machine, VALUE_DEPTH, level))
        return false;
    switch (value->kind) {
    case ALGAL_JSON_STRING:
        return WITHIN(machine, STRING_BYTES, value->string.len) && WITHIN(machine, VALUE_BYTES, value->size);
    case ALGAL_JSON_ARRAY:
        return WITHIN(machine, LIST_LEN, value->count) && walk_items(machine, value, level);
    case ALGAL_JSON_OBJECT:
        return WITHIN(machine, OBJECT_KEYS, value->count) && walk_members(machine, value, level);
    default:
        return true;
    }
}

/* Whether more than `limit` containers nest. An empty one counts here, though it adds nothing to a value's height. */
static bool nests_beyond(const algal_json *value, size_t limit)
{
    if (value->height != limit)
        return value->height > limit;
    if (limit == 0)
        return value->kind == ALGAL_JSON_ARRAY || value->kind == ALGAL_JSON_OBJECT;
    EACH_ITEM (item, value)
        if (nests_beyond(*item, limit - 1))
            return true;
    EACH_MEMBER (member, value)
        if (nests_beyond(member->value, limit - 1))
            return true;
    return false;
}

static bool check_nesting(expr_machine *machine, const algal_json *value)
{
    return !nests_beyond(value, EXPR_MAX_VALUE_DEPTH) || expr_fail_bound(machine, EXPR_LIMIT_VALUE_DEPTH);
}

bool expr_check_environment(expr_machine *machine)
{
    const algal_json *environment = machine->environment;
    if (expr_value_fits(environment, 1))
        return true;
    if (!WITHIN(machine, OBJECT_KEYS, environment->count) || !WITHIN(machine, ENV_BYTES, environment->size) ||
        !check_nesting(machine, environment))
        return false;

    /* The first bad name in byte order decides, and members are not kept in that order. */
    const algal_member *first_bad = nullptr;
    EACH_MEMBER (member, environment)
        if ((!first_bad || str_compare(member->key, first_bad->key) < 0) &&
            !expr_check_value(machine, member->value, 1))
            first_bad = member;
    return !first_bad;
}

bool expr_check_output(expr_machine *machine, const algal_json *value)
{
    return WITHIN(machine, OUTPUT_BYTES, value->size) && check_nesting(machine, value);
}
