#include "acp/assistant/conversation.h"

#include "kernel/base/text.h"

/* With this, what a turn costs does not depend on how long the session has been. */
constexpr size_t MAX_MESSAGES = 96;
/* The window starts at a multiple of this, so that its start holds still and providers' prompt caches are hit. */
constexpr size_t STRIDE = 16;
/* What is kept of each text of a tool call that is no longer fresh. */
constexpr size_t STALE_TEXT_BYTES = 600;
constexpr size_t LEAST_TEXT_BYTES = 64;

static bool has_role(const algal_json *message, const char *role)
{
    return json_is_str(JSON_GET(message, "role"), str_of(role));
}

/* `value`, with the middle taken out of each text that is longer than `max_bytes`. */
static const algal_json *cut_texts(algal_arena *arena, const algal_json *value, size_t max_bytes, algal_str gap)
{
    if (value->longest_string <= max_bytes + gap.len)
        return value;
    if (value->kind == ALGAL_JSON_STRING) {
        algal_str text = value->string;
        return JSON(arena, STR_JOIN(arena, text_head(text, max_bytes / 2), gap, text_tail(text, max_bytes / 2)));
    }
    json_items items = {};
    json_members members = {};
    EACH_ITEM (item, value)
        PUSH(arena, &items, cut_texts(arena, *item, max_bytes, gap));
    EACH_MEMBER (member, value)
        PUSH(arena, &members, (algal_member){member->key, cut_texts(arena, member->value, max_bytes, gap)});
    return value->kind == ALGAL_JSON_ARRAY ? json_array_of(arena, items) : json_object_of(arena, members);
}

static const algal_json *abridge(algal_arena *arena, const algal_json *message, size_t index, size_t text_bytes,
                                 size_t max_bytes)
{
    if (message->size <= max_bytes && message->longest_string <= text_bytes)
        return message;
    algal_str gap = str_format(arena, "\n[... cut; the history tool has all of message %zu ...]\n", index + 1);
    const algal_json *shorter = cut_texts(arena, message, text_bytes, gap);
    while (shorter->size > max_bytes && text_bytes > LEAST_TEXT_BYTES) {
        text_bytes = text_bytes / 4 * 3;
        shorter = cut_texts(arena, message, text_bytes, gap);
    }
    /* What is left can only be a call whose inputs are very many small values. */
    if (shorter->size > max_bytes && has_role(message, "tool"))
        return JSON_WITH(arena, shorter, MEMBER("inputs", json_empty_object()));
    return shorter;
}

algal_status conversation_latest_prompt(const algal_json **out, size_t *index, algal_arena *arena,
                                        const conversation *all, algal_error *err)
{
    for (*index = all->count; *index > 0;) {
        TRY(all->get(out, all->context, arena, --*index, err));
        if (has_role(*out, "user"))
            return ALGAL_OK;
    }
    *out = nullptr;
    return ALGAL_OK;
}

/* What a model says before a call is stored apart, as it streams first. Chat templates want the two as one message. */
static const algal_json *join_calls(algal_arena *arena, const algal_json *const *start, const algal_json *const *end)
{
    json_items joined = {};
    for (const algal_json *const *at = start; at < end; at++) {
        const algal_json *message = *at;
        if (at + 1 < end && has_role(message, "assistant") && has_role(at[1], "tool"))
            message = JSON_WITH(arena, *++at, MEMBER("text", JSON_GET(message, "text")));
        PUSH(arena, &joined, message);
    }
    return json_array_of(arena, joined);
}

algal_status conversation_recent(conversation_window *out, algal_arena *arena, const conversation *all,
                                 size_t max_bytes, algal_error *err)
{
    *out = (conversation_window){json_empty_array(), all->count};
    const algal_json *prompt;
    size_t prompt_index;
    TRY(conversation_latest_prompt(&prompt, &prompt_index, arena, all, err));
    if (!prompt)
        return ALGAL_OK;
    prompt = abridge(arena, prompt, prompt_index, max_bytes, max_bytes / 3 * 2);

    /* Filled from the end, with a place to spare for the prompt. */
    const algal_json *kept[MAX_MESSAGES + 1];
    const algal_json **end = kept + COUNT_OF(kept);
    const algal_json **start = end;
    size_t first = all->count;
    for (size_t used = prompt->size; first > 0 && start > kept + 1; first--) {
        const algal_json *message = prompt;
        if (first - 1 != prompt_index) {
            TRY(all->get(&message, all->context, arena, first - 1, err));
            bool stale = has_role(message, "tool") && first < all->count && used > max_bytes / 2;
            message = abridge(arena, message, first - 1, stale ? STALE_TEXT_BYTES : max_bytes, max_bytes / 3);
            used += message->size;
            if (used > max_bytes && first < all->count)
                break;
        }
        *--start = message;
    }

    if (first > prompt_index) {
        *--start = prompt;
    } else {
        size_t aligned = (first + STRIDE - 1) / STRIDE * STRIDE;
        size_t wanted = aligned + STRIDE <= prompt_index ? aligned : first;
        /* Some chat templates refuse a conversation that the user does not open. */
        for (; start < end && (first < wanted || !has_role(*start, "user")); first++)
            start++;
    }
    *out = (conversation_window){join_calls(arena, start, end), first};
    return ALGAL_OK;
}

bool conversation_has_images(const algal_json *items)
{
    EACH_ITEM (item, items) {
        if (JSON_GET(*item, "images") || JSON_GET(JSON_GET(*item, "output"), "images"))
            return true;
    }
    return false;
}

const algal_json *conversation_without_images(algal_arena *arena, const algal_json *message)
{
    const algal_json *output = JSON_GET(message, "output");
    if (output)
        return JSON_WITH(arena, message, MEMBER("output", conversation_without_images(arena, output)));
    if (!JSON_GET(message, "images"))
        return message;
    algal_str text =
        STR_JOIN(arena, json_str(JSON_GET(message, "text")), STR("\n[An image is left out: you cannot take it.]"));
    return JSON_WITH(arena, json_without(arena, message, STR("images")), MEMBER("text", text));
}

algal_str conversation_show(algal_arena *arena, const algal_json *message)
{
    algal_str text = json_str(JSON_GET(message, "text"));
    if (!has_role(message, "tool"))
        return STR_JOIN(arena, json_str(JSON_GET(message, "role")), STR(": "), text);
    const algal_json *output = JSON_GET(message, "output");
    algal_str result = json_str(JSON_GET(output, "text"));
    return STR_JOIN(arena, STR("assistant: "), text, STR("\ncalled "), json_str(JSON_GET(message, "tool")), STR(" "),
                    algal_json_text(arena, JSON_GET(message, "inputs")),
                    json_is_true(JSON_GET(output, "error")) ? STR(", which failed:\n") : STR(":\n"),
                    result.ptr || !output ? result : algal_json_text(arena, output));
}
