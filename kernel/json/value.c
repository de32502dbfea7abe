/* The constructors. Each measures its value once, from the measures of its children. */
#include "kernel/base/text.h"
#include "kernel/json/internal.h"

#include <stdlib.h>

static const algal_json null_value = {ALGAL_JSON_NULL, .nodes = 1, .size = 4};
static const algal_json true_value = {ALGAL_JSON_BOOL, .boolean = true, .nodes = 1, .size = 4};
static const algal_json false_value = {ALGAL_JSON_BOOL, .nodes = 1, .size = 5};
static const algal_json empty_array = {ALGAL_JSON_ARRAY, .nodes = 1, .size = 2};
static const algal_json empty_object = {ALGAL_JSON_OBJECT, .nodes = 1, .size = 2};

const algal_json *algal_json_null(void)
{
    return &null_value;
}

const algal_json *algal_json_bool(bool value)
{
    return value ? &true_value : &false_value;
}

const algal_json *json_empty_array(void)
{
    return &empty_array;
}

const algal_json *json_empty_object(void)
{
    return &empty_object;
}

static algal_json *new_value(algal_arena *arena, algal_json_kind kind, size_t size)
{
    algal_json *value = arena_alloc(arena, sizeof *value);
    *value = (algal_json){kind, .nodes = 1, .size = size};
    return value;
}

static const algal_json *with_memo(algal_arena *arena, algal_json *value)
{
    if (value->size >= JSON_MEMO_FROM)
        value->memo = NEW(arena, struct algal_json_memo);
    return value;
}

/* Measures stop at the top of their type, which is beyond every limit that they are held to. */
static uint16_t capped16(size_t value)
{
    return value < UINT16_MAX ? (uint16_t)value : UINT16_MAX;
}

static uint32_t capped32(size_t value)
{
    return value < UINT32_MAX ? (uint32_t)value : UINT32_MAX;
}

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

static void measure_child(algal_json *parent, const algal_json *child)
{
    parent->size += child->size;
    parent->nodes = capped32((size_t)parent->nodes + child->nodes);
    parent->height = capped16(larger(parent->height, child->height + 1U));
    parent->longest_string = (uint32_t)larger(parent->longest_string, child->longest_string);
    parent->longest_array = (uint16_t)larger(parent->longest_array, child->longest_array);
    parent->longest_object = (uint16_t)larger(parent->longest_object, child->longest_object);
}

const algal_json *algal_json_number(algal_arena *arena, double value)
{
    char spelling[JSON_NUMBER_MAX];
    algal_json *number = new_value(arena, ALGAL_JSON_NUMBER, json_number_spell(spelling, value));
    number->number = value == 0 ? 0 : value; /* -0 is written as 0, so it must behave as 0 */
    number->spelling = arena_copy(arena, spelling, number->size);
    return number;
}

const algal_json *json_adopt_string(algal_arena *arena, algal_str text, size_t quoted_size)
{
    algal_json *string = new_value(arena, ALGAL_JSON_STRING, quoted_size);
    string->string = text;
    string->longest_string = capped32(text.len);
    return with_memo(arena, string);
}

const algal_json *algal_json_string(algal_arena *arena, algal_str text)
{
    text = text_repair(arena, (algal_str){arena_copy(arena, text.ptr, text.len), text.len});
    return json_adopt_string(arena, text, json_quoted_size(text));
}

const algal_json *json_adopt_array(algal_arena *arena, const algal_json *const *items, size_t count)
{
    if (count == 0)
        return &empty_array;
    algal_json *array = new_value(arena, ALGAL_JSON_ARRAY, count + 1);
    array->items = items;
    array->count = count;
    array->longest_array = capped16(count);
    for (size_t i = 0; i < count; i++)
        measure_child(array, items[i]);
    return with_memo(arena, array);
}

const algal_json *algal_json_array(algal_arena *arena, const algal_json *const *items, size_t count)
{
    void *copy = arena_copy(arena, (const void *)items, count * sizeof(const algal_json *));
    return json_adopt_array(arena, (const algal_json *const *)copy, count);
}

/* An array index, as ECMAScript has it: digits with no leading zero, below 2^32 - 1. */
static bool is_index(algal_str key)
{
    if (key.len == 0 || key.len > 10 || (key.ptr[0] == '0' && key.len > 1))
        return false;
    for (size_t i = 0; i < key.len; i++)
        if (key.ptr[i] < '0' || key.ptr[i] > '9')
            return false;
    return key.len < 10 || str_compare(key, STR("4294967295")) < 0;
}

int json_key_compare(algal_str a, algal_str b)
{
    bool a_is_index = is_index(a);
    if (a_is_index != is_index(b))
        return a_is_index ? -1 : 1;
    if (a_is_index && a.len != b.len)
        return a.len < b.len ? -1 : 1;
    return text_utf16_compare(a, b);
}

static void insertion_sort(algal_member *members, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        algal_member moving = members[i];
        size_t at = i;
        for (; at > 0 && json_key_compare(members[at - 1].key, moving.key) > 0; at--)
            members[at] = members[at - 1];
        members[at] = moving;
    }
}

/* A merge sort, since of equal keys the last must win and qsort is not stable. Sorted input takes one pass. */
static void sort_members(algal_member *members, size_t count, algal_member *spare)
{
    if (count <= 8) {
        insertion_sort(members, count);
        return;
    }
    size_t half = count / 2;
    sort_members(members, half, spare);
    sort_members(members + half, count - half, spare);
    if (json_key_compare(members[half - 1].key, members[half].key) <= 0)
        return;

    memcpy(spare, members, half * sizeof *members);
    for (size_t left = 0, right = half, to = 0; left < half; to++) {
        bool right_first = right < count && json_key_compare(members[right].key, spare[left].key) < 0;
        members[to] = right_first ? members[right++] : spare[left++];
    }
}

const algal_json *json_adopt_object(algal_arena *arena, algal_member *members, size_t count)
{
    if (count == 0)
        return &empty_object;
    if (count <= 16) {
        insertion_sort(members, count);
    } else {
        SCOPED_ARENA(scratch);
        sort_members(members, count, arena_alloc(&scratch, count / 2 * sizeof *members));
    }

    algal_json *object = new_value(arena, ALGAL_JSON_OBJECT, 1);
    for (size_t i = 0; i < count; i++) {
        algal_member member = members[i];
        if (i + 1 < count && str_equal(member.key, members[i + 1].key))
            continue;
        members[object->count++] = member;
        object->size += json_quoted_size(member.key) + 2;
        object->longest_string = capped32(larger(object->longest_string, member.key.len));
        measure_child(object, member.value);
    }
    object->members = members;
    object->longest_object = capped16(larger(object->longest_object, object->count));
    return with_memo(arena, object);
}

const algal_json *algal_json_object(algal_arena *arena, const algal_member *members, size_t count)
{
    algal_member *present = arena_alloc(arena, count * sizeof *present);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (members[i].value)
            present[kept++] = (algal_member){text_repair(arena, members[i].key), members[i].value};
    return json_adopt_object(arena, present, kept);
}
