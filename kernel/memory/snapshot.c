/* A snapshot never changes: remembering and forgetting each make another. */
#include "kernel/memory/database.h"

const algal_json *memory_snapshot(algal_arena *arena, json_items facts)
{
    return JSON_OBJECT(arena, MEMBER("contract", "algal.memory.v1"), MEMBER("facts", json_array_of(arena, facts)));
}

algal_status memory_check(const algal_json *snapshot, algal_error *err)
{
    SCOPED_ARENA(scratch);
    return database_read_snapshot(&(database){.arena = &scratch}, snapshot, err);
}

algal_status memory_remember(const algal_json **out, algal_arena *arena, const algal_json *snapshot,
                             const algal_json *fact, algal_error *err)
{
    TRY(memory_check(snapshot, err));
    json_items facts = {};
    bool is_known = false;
    EACH_ITEM (each, JSON_GET(snapshot, "facts")) {
        is_known |= algal_json_equal(*each, fact);
        PUSH(arena, &facts, *each);
    }
    if (!is_known)
        PUSH(arena, &facts, fact);
    *out = memory_snapshot(arena, facts);
    return memory_check(*out, err);
}

static bool matches(const algal_json *fact, memory_filter filter)
{
    return (!filter.relation.ptr || json_is_str(JSON_GET(fact, "relation"), filter.relation)) &&
           (!filter.tuple || algal_json_equal(JSON_GET(fact, "tuple"), filter.tuple)) &&
           (!filter.source.ptr || json_has_string(JSON_GET(fact, "sources"), filter.source));
}

algal_status memory_forget(const algal_json **out, algal_arena *arena, const algal_json *snapshot, memory_filter filter,
                           algal_error *err)
{
    TRY(memory_check(snapshot, err));
    json_items kept = {};
    EACH_ITEM (fact, JSON_GET(snapshot, "facts"))
        if (!matches(*fact, filter))
            PUSH(arena, &kept, *fact);
    *out = memory_snapshot(arena, kept);
    return ALGAL_OK;
}
