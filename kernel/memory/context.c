#include "kernel/memory/context.h"

constexpr size_t CONTEXT_MAX_ITEMS = 64;
constexpr size_t CONTEXT_MAX_BYTES = 1'048'576;

context_window context_elide(algal_arena *arena, context_items items, context_policy policy)
{
    json_items shown = {};
    json_items elided = {};
    EACH (item, items)
        PUSH(arena, &shown, item->json);
    size_t before = json_array_of(arena, shown)->size;

    size_t size = before;
    for (size_t i = 0; i + policy.keep_recent < shown.count && size > policy.max_bytes; i++) {
        const context_item *item = &items.items[i];
        if (item->is_protected)
            continue;
        const algal_json *link =
            JSON_OBJECT(arena, MEMBER("id", item->id), MEMBER("ref", algal_json_digest(item->json)));
        const algal_json *stub = JSON_WITH(arena, link, MEMBER("role", item->role));
        if (stub->size >= item->json->size)
            continue;
        size -= item->json->size - stub->size;
        shown.items[i] = stub;
        PUSH(arena, &elided, link);
    }
    return (context_window){json_array_of(arena, shown), json_array_of(arena, elided), before};
}

static context_item read_item(json_cursor at, context_items earlier)
{
    READ_KEYS(at, "id", "role", "content", "pinned");
    context_item item = {.json = at.value, .id = read_id(AT(at, "id"))};
    EACH (other, earlier)
        READ_CHECK(at, !str_equal(other->id, item.id), "duplicate context item id");
    bool is_instruction = READ_CHOICE(AT(at, "role"), "system", "user", "assistant", "tool") < 2;
    item.role = json_str(JSON_GET(at.value, "role"));
    read_value(AT(at, "content"));
    item.is_protected = read_bool_or(AT(at, "pinned"), false) || is_instruction;
    return item;
}

algal_status context_read(context_items *out, algal_arena *arena, const algal_json *source, algal_error *err)
{
    *out = (context_items){};
    if (source->size > CONTEXT_MAX_BYTES)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "the context is larger than 1 MiB");
    json_reader reader = {.err = err};
    json_cursor at = read_root(&reader, source);
    READ_KEYS(at, "contract", "items");
    read_contract(at, "algal.context.v1");
    read_list(AT(at, "items"), CONTEXT_MAX_ITEMS);
    READ_EACH (item, AT(at, "items"))
        PUSH(arena, out, read_item(item, *out));
    return reader.status;
}

algal_status context_compact(const algal_json **out, algal_arena *arena, const algal_json *source,
                             const algal_json *policy, algal_error *err)
{
    context_items items;
    TRY(context_read(&items, arena, source, err));
    json_reader reader = {.err = err};
    json_cursor at = read_root(&reader, policy);
    READ_KEYS(at, "maxBytes", "keepRecent");
    context_policy limits = {.max_bytes = read_int(AT(at, "maxBytes"), 128, 262'144)};
    limits.keep_recent = read_int(AT(at, "keepRecent"), 0, CONTEXT_MAX_ITEMS);
    TRY_AT(reader.status, err, "policy");

    context_window window = context_elide(arena, items, limits);
    if (window.items->size > limits.max_bytes)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED,
                    "protected context cannot fit; request a larger budget or explicit new task boundary");
    *out = JSON_OBJECT(arena, MEMBER("contract", "algal.context-view.v1"), MEMBER("source", algal_json_digest(source)),
                       MEMBER("policy", policy), MEMBER("items", window.items), MEMBER("elided", window.elided),
                       MEMBER("beforeBytes", window.before_bytes), MEMBER("afterBytes", window.items->size),
                       MEMBER("semanticSummary", false));
    return ALGAL_OK;
}
