/* Lists and maps. */
#include "kernel/base/text.h"
#include "kernel/expr/machine.h"

#include <inttypes.h>
#include <stdlib.h>

static uint64_t index_operand(const expr_call *call)
{
    uint64_t index;
    (void)expr_to_index(&index, call->values[1]);
    return index;
}

const algal_json *expr_list(expr_machine *machine, const expr_call *call)
{
    return expr_new_list(machine, call->values, call->count);
}

const algal_json *expr_len(expr_machine *machine, const expr_call *call)
{
    return expr_new_number(machine, (double)call->values[0]->count);
}

const algal_json *expr_nth(expr_machine *machine, const expr_call *call)
{
    const algal_json *list = call->values[0];
    uint64_t index = index_operand(call);
    if (index < list->count)
        return list->items[index];
    return expr_fail(machine, "EXPR_PATH", call->op->name,
                     str_format(machine->caller, "index %" PRIu64 " out of range %zu", index, list->count));
}

const algal_json *expr_take(expr_machine *machine, const expr_call *call)
{
    const algal_json *list = call->values[0];
    uint64_t count = index_operand(call);
    return count < list->count ? expr_new_list(machine, list->items, count) : list;
}

const algal_json *expr_drop(expr_machine *machine, const expr_call *call)
{
    const algal_json *list = call->values[0];
    uint64_t count = index_operand(call);
    return count < list->count ? expr_new_list(machine, list->items + count, list->count - count) : json_empty_array();
}

const algal_json *expr_reverse(expr_machine *machine, const expr_call *call)
{
    const algal_json *list = call->values[0];
    const algal_json **items = expr_new_items(machine, list->count);
    for (size_t i = 0; i < list->count; i++)
        items[i] = list->items[list->count - 1 - i];
    return expr_new_list(machine, items, list->count);
}

static const algal_json *concatenate(expr_machine *machine, json_item_span lists)
{
    size_t total = 0;
    EACH (list, lists)
        total += (*list)->count;
    if (!expr_charge(machine, total) || !WITHIN(machine, LIST_LEN, total))
        return nullptr;

    const algal_json **items = expr_new_items(machine, total);
    size_t count = 0;
    EACH (list, lists)
        EACH_ITEM (item, *list)
            items[count++] = *item;
    return expr_new_list(machine, items, count);
}

const algal_json *expr_concat(expr_machine *machine, const expr_call *call)
{
    return concatenate(machine, (json_item_span){call->values, call->count});
}

const algal_json *expr_flat(expr_machine *machine, const expr_call *call)
{
    json_item_span lists = json_item_view(call->values[0]);
    for (size_t i = 0; i < lists.count; i++)
        if (!expr_check_type(machine, call, i, lists.items[i], EXPR_LIST))
            return nullptr;
    return concatenate(machine, lists);
}

/* Whether `wanted` is among the items, at one fuel a comparison. */
static const algal_json *search(expr_machine *machine, json_item_span items, const algal_json *wanted)
{
    EACH (item, items) {
        if (!expr_charge(machine, 1))
            return nullptr;
        if (algal_json_equal(*item, wanted))
            return algal_json_bool(true);
    }
    return algal_json_bool(false);
}

const algal_json *expr_contains(expr_machine *machine, const expr_call *call)
{
    return search(machine, json_item_view(call->values[0]), call->values[1]);
}

const algal_json *expr_unique(expr_machine *machine, const expr_call *call)
{
    const algal_json **kept = expr_new_items(machine, call->values[0]->count);
    size_t count = 0;
    EACH_ITEM (item, call->values[0]) {
        const algal_json *seen = search(machine, (json_item_span){kept, count}, *item);
        if (!seen)
            return nullptr;
        if (!seen->boolean)
            kept[count++] = *item;
    }
    return expr_new_list(machine, kept, count);
}

static int compare_maps(const algal_json *a, const algal_json *b)
{
    SCOPED_ARENA(scratch);
    return str_compare(algal_json_text(&scratch, a), algal_json_text(&scratch, b));
}

static int compare_values(const algal_json *a, const algal_json *b)
{
    if (a->kind != b->kind)
        return a->kind - b->kind;
    switch (a->kind) {
    case ALGAL_JSON_NUMBER:
        return (a->number > b->number) - (a->number < b->number);
    case ALGAL_JSON_STRING:
        return text_utf16_compare(a->string, b->string);
    case ALGAL_JSON_ARRAY:
        for (size_t i = 0; i < a->count && i < b->count; i++) {
            int order = compare_values(a->items[i], b->items[i]);
            if (order)
                return order;
        }
        return (a->count > b->count) - (a->count < b->count);
    case ALGAL_JSON_OBJECT:
        return compare_maps(a, b);
    default:
        return a->boolean - b->boolean;
    }
}

static int compare_items(const void *a, const void *b)
{
    return compare_values(*(const algal_json *const *)a, *(const algal_json *const *)b);
}

/* Only equal values tie, so nothing can tell that qsort is not stable. */
const algal_json *expr_sort(expr_machine *machine, const expr_call *call)
{
    const algal_json *list = call->values[0];
    if (!expr_charge(machine, list->count))
        return nullptr;
    const algal_json **items = expr_new_items(machine, list->count);
    for (size_t i = 0; i < list->count; i++)
        items[i] = list->items[i];
    qsort((void *)items, list->count, sizeof *items, compare_items);
    return expr_new_list(machine, items, list->count);
}

const algal_json *expr_has([[maybe_unused]] expr_machine *machine, const expr_call *call)
{
    return algal_json_bool(algal_json_get(call->values[0], call->values[1]->string));
}

const algal_json *expr_keys(expr_machine *machine, const expr_call *call)
{
    const algal_json *map = call->values[0];
    const algal_json **items = expr_new_items(machine, map->count);
    for (size_t i = 0; i < map->count; i++)
        items[i] = expr_new_string(machine, map->members[i].key);
    return expr_new_list(machine, items, map->count);
}

const algal_json *expr_values(expr_machine *machine, const expr_call *call)
{
    const algal_json *map = call->values[0];
    const algal_json **items = expr_new_items(machine, map->count);
    for (size_t i = 0; i < map->count; i++)
        items[i] = map->members[i].value;
    return expr_new_list(machine, items, map->count);
}

static const algal_json *merge_pair(expr_machine *machine, const algal_json *earlier, const algal_json *later)
{
    if (earlier->count == 0 || later->count == 0)
        return earlier->count ? earlier : later;
    size_t bytes = (earlier->count + later->count) * sizeof(algal_member);
    algal_member *members = arena_alloc(expr_room(machine, bytes), bytes);
    memcpy(members, earlier->members, earlier->count * sizeof *members);
    memcpy(members + earlier->count, later->members, later->count * sizeof *members);
    return expr_new_map(machine, members, earlier->count + later->count);
}

const algal_json *expr_merge(expr_machine *machine, const expr_call *call)
{
    const algal_json *merged = json_empty_object();
    for (size_t i = 0; i < call->count; i++) {
        const algal_json *map = call->values[i];
        if (!expr_check_type(machine, call, i, map, EXPR_MAP) || !expr_charge(machine, map->count))
            return nullptr;
        merged = merge_pair(machine, merged, map);
        if (!WITHIN(machine, OBJECT_KEYS, merged->count))
            return nullptr;
    }
    return merged;
}
