/* A verdict as people and programs receive it. Every list is cut to a stated length; the evidence has the rest. */
#include "repair/shepherd/verdict.h"

#include "adapters/github/address.h"
#include "kernel/base/table.h"

#include <inttypes.h>

/* The most items of a list, and the most bytes. Together they stay within PACKET_MAX_BYTES. */
typedef struct room {
    size_t items;
    size_t bytes;
    bool overflowed;
} room;

constexpr room FOR_STEPS = {.items = 20, .bytes = 12'000};
constexpr room FOR_FAILED = {.items = 100, .bytes = 40'000};
constexpr room FOR_DETAILS = {.items = PACKET_MAX_DETAILED, .bytes = 160'000};
constexpr room FOR_OPEN = {.items = 20, .bytes = 8000};
constexpr room FOR_REQUIRED = {.items = 64, .bytes = 8000};

static bool take(room *left, const algal_json *item)
{
    left->overflowed |= !left->items || item->size > left->bytes;
    if (left->overflowed)
        return false;
    left->items--;
    left->bytes -= item->size;
    return true;
}

static const algal_json *or_null(const algal_json *value)
{
    return value ? value : JSON_NULL;
}

/* Whoever sets a status chooses its link. */
static const algal_json *link_of(const algal_json *fact)
{
    algal_str url = json_str(JSON_GET(fact, "url"));
    bool is_web = str_starts_with(url, STR("https://")) || str_starts_with(url, STR("http://"));
    return is_web ? JSON_GET(fact, "url") : JSON_NULL;
}

static const algal_json *check_json(algal_arena *arena, const check_result *result)
{
    const algal_json *fact = result->fact;
    return JSON_OBJECT(arena, MEMBER("id", str_format(arena, "%.*s:%" PRIu64, STR_ARG(result->kind), result->id)),
                       MEMBER("kind", result->kind), MEMBER("name", result->name), MEMBER("workflow", result->workflow),
                       MEMBER("standing", standing_name(result->standing)), MEMBER("status", JSON_GET(fact, "status")),
                       MEMBER("conclusion", or_null(JSON_GET(fact, "conclusion"))),
                       MEMBER("description", JSON_GET(fact, "description")), MEMBER("url", link_of(fact)));
}

static const algal_json *with_details(const verdict *judged, const check_result *result, const algal_json *check,
                                      room *left)
{
    algal_arena *arena = judged->arena;
    const algal_json *details =
        algal_json_get(JSON_GET(judged->evidence, "details"), str_format(arena, "%" PRIu64, result->id));
    if (!str_is(result->kind, "check"))
        return check;
    if (!details || !take(left, details))
        return JSON_WITH(arena, check, MEMBER("logMissing", "too many checks failed"));
    EACH_MEMBER (member, details)
        check = JSON_WITH(arena, check, MEMBER_AT(member->key, member->value));
    return check;
}

static const algal_json *with_checks(const verdict *judged, const algal_json *packet)
{
    algal_arena *arena = judged->arena;
    room for_failed = FOR_FAILED;
    room for_details = FOR_DETAILS;
    room for_open = FOR_OPEN;
    json_items failed = {};
    json_items open = {};
    size_t count = 0;
    EACH (result, judged->results.counted) {
        count += !str_is(result->kind, "workflow");
        bool has_failed = result->standing == STANDING_FAILED;
        room *left = has_failed ? &for_failed : &for_open;
        const algal_json *check =
            result->standing == STANDING_PASSED || left->overflowed ? nullptr : check_json(arena, result);
        if (check && take(left, check))
            PUSH(arena, has_failed ? &failed : &open,
                 has_failed ? with_details(judged, result, check, &for_details) : check);
    }
    json_members tally = {};
    for (standing each = 0; each < STANDING_COUNT; each++)
        if (judged->results.tally[each])
            PUSH(arena, &tally, {str_of(standing_name(each)), JSON(arena, judged->results.tally[each])});
    return JSON_WITH(
        arena, packet, MEMBER("checks", count), MEMBER("tally", json_object_of(arena, tally)),
        MEMBER("failedChecks", json_array_of(arena, failed)), MEMBER("failedChecksTruncated", for_failed.overflowed),
        MEMBER("openChecks", json_array_of(arena, open)), MEMBER("openChecksTruncated", for_open.overflowed));
}

static const algal_json *with_required(const verdict *judged, const algal_json *packet)
{
    room left = FOR_REQUIRED;
    json_items required = {};
    EACH_ITEM (check, JSON_GET(judged->evidence, "requiredChecks"))
        if (take(&left, *check))
            PUSH(judged->arena, &required, *check);
    return JSON_WITH(judged->arena, packet, MEMBER("requiredChecks", json_array_of(judged->arena, required)),
                     MEMBER("requiredChecksTruncated", left.overflowed));
}

static const algal_json *step_json(algal_arena *arena, const finding *found)
{
    return JSON_OBJECT(arena, MEMBER("reason", found->reason), MEMBER("who", found->who), MEMBER("what", found->what));
}

/* What decided the verdict comes first. */
static const algal_json *with_steps(const verdict *judged, const algal_json *packet)
{
    algal_arena *arena = judged->arena;
    room left = FOR_STEPS;
    json_items steps = {};
    json_items reasons = {};
    table seen = {};
    for (weight kind = judged->weight; kind > WEIGHT_NONE; kind--)
        EACH (found, judged->findings) {
            if (found->weight != kind || left.overflowed || table_get(&seen, found->reason))
                continue;
            table_put(&seen, arena, found->reason, found);
            const algal_json *step = step_json(arena, found);
            if (take(&left, step)) {
                PUSH(arena, &steps, step);
                PUSH(arena, &reasons, JSON_GET(step, "reason"));
            }
        }
    return JSON_WITH(arena, packet, MEMBER("steps", json_array_of(arena, steps)),
                     MEMBER("reasons", json_array_of(arena, reasons)), MEMBER("reasonsTruncated", left.overflowed));
}

const algal_json *packet_of(const verdict *judged)
{
    algal_arena *arena = judged->arena;
    const algal_json *evidence = judged->evidence;
    const algal_json *pull = JSON_GET(evidence, "pull");
    const char *action = verdict_action(judged);
    const char *status = judged->weight == WEIGHT_NONE ? "ready" : "blocked";
    pull_address address = {.host = json_str(JSON_GET(evidence, "host")),
                            .repository = json_str(JSON_GET(evidence, "repository"))};
    bool has_number = json_to_count(&address.number, JSON_GET(evidence, "pullNumber"));
    const algal_json *packet = JSON_OBJECT(
        arena, MEMBER("contract", "algal.shepherd-packet.v1"), MEMBER("action", action),
        MEMBER("status", strcmp(action, "wait") == 0 ? "pending" : status), MEMBER("repository", address.repository),
        MEMBER_IF(has_number, "pullNumber", address.number), MEMBER("url", address_url(arena, address)),
        MEMBER("title", JSON_GET(pull, "title")), MEMBER("fork", JSON_GET(pull, "fork")),
        MEMBER("revision", or_null(JSON_GET(pull, "revision"))),
        MEMBER("review", or_null(JSON_GET(evidence, "review"))), MEMBER("evidenceRef", algal_json_digest(evidence)),
        MEMBER("overdue", judged->overdue), MEMBER("remoteWriteAuthorized", false));
    return with_steps(judged, with_required(judged, with_checks(judged, packet)));
}

const algal_json *packet_suspended(algal_arena *arena, const algal_json *packet, const char *reason, algal_str what)
{
    const algal_json *step = step_json(arena, &(finding){.reason = str_of(reason), .who = "algal", .what = what});
    return JSON_WITH(arena, packet, MEMBER("action", "wait"), MEMBER("status", "pending"),
                     MEMBER("steps", JSON_ARRAY(arena, step)),
                     MEMBER("reasons", JSON_ARRAY(arena, JSON_GET(step, "reason"))), MEMBER("reasonsTruncated", false));
}

bool packet_says(const algal_json *packet, const char *action)
{
    return json_is_str(JSON_GET(packet, "action"), str_of(action));
}
