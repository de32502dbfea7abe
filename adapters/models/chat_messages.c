#include "adapters/models/chat.h"
#include "kernel/os/system.h"
#include "kernel/store/store.h"

constexpr size_t MAX_IMAGE_BYTES = 20'971'520;

/* ---- Remembering rounds ---- */

static void forget_rounds(void *resource)
{
    round_memory *memory = resource;
    for (size_t i = 0; i < ROUNDS_REMEMBERED; i++)
        algal_arena_free(&memory->slots[i].storage);
}

round_memory *round_memory_new(algal_arena *arena)
{
    round_memory *memory = NEW(arena, round_memory);
    pthread_mutex_init(&memory->lock, nullptr);
    arena_defer(arena, forget_rounds, memory);
    return memory;
}

static tool_round copy_round(algal_arena *arena, tool_round round)
{
    return (tool_round){json_copy(arena, round.message), json_copy(arena, round.calls)};
}

void round_remember(round_memory *memory, algal_digest after, tool_round round)
{
    SCOPED_LOCK(&memory->lock);
    struct remembered_round *slot = &memory->slots[memory->added++ % ROUNDS_REMEMBERED];
    algal_arena_free(&slot->storage);
    slot->after = after;
    slot->round = copy_round(&slot->storage, round);
}

/* Whether the items begin with the round's calls, as far as they go. */
static bool follows(const tool_round *round, const dialogue_item *items, size_t count)
{
    for (size_t i = 0; i < round->calls->count && i < count; i++) {
        const algal_json *made = round->calls->items[i];
        if (items[i].role != ROLE_TOOL || !json_is_str(JSON_GET(made, "tool"), items[i].tool) ||
            !algal_json_equal(JSON_GET(made, "inputs"), items[i].inputs))
            return false;
    }
    return true;
}

static tool_round recall_round(algal_arena *arena, round_memory *memory, algal_digest after, const dialogue_item *items,
                               size_t count)
{
    SCOPED_LOCK(&memory->lock);
    for (size_t age = 1; age <= memory->added && age <= ROUNDS_REMEMBERED; age++) {
        const struct remembered_round *slot = &memory->slots[(memory->added - age) % ROUNDS_REMEMBERED];
        if (digest_equal(slot->after, after) && follows(&slot->round, items, count))
            return copy_round(arena, slot->round);
    }
    return (tool_round){};
}

/* ---- Tool calls as services spell them ---- */

algal_str chat_function_name(algal_arena *arena, algal_str tool)
{
    char *name = arena_copy(arena, str_cstr(arena, tool), tool.len + 1);
    for (size_t i = 0; i < tool.len; i++)
        if (!strspn(name + i, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-"))
            name[i] = '_';
    return (algal_str){name, tool.len};
}

algal_str chat_call_id(algal_arena *arena, size_t position)
{
    /* Mistral's models take only nine letters and digits. */
    return str_format(arena, "call%05zu", position % 100'000);
}

const algal_json *chat_tool_call(algal_arena *arena, algal_str id, algal_str function, algal_str arguments)
{
    return JSON_OBJECT(
        arena, MEMBER("id", id), MEMBER("type", "function"),
        MEMBER("function", JSON_OBJECT(arena, MEMBER("name", function), MEMBER("arguments", arguments))));
}

/* ---- Messages ---- */

typedef struct writer {
    chat_messages *out;
    algal_arena *arena;
    const algal_call *call;
    bool is_conversation;
    hasher hash;
} writer;

static const algal_json *message_of(algal_arena *arena, const char *role, const algal_json *content)
{
    return JSON_OBJECT(arena, MEMBER("role", role), MEMBER("content", content));
}

static void hash_value(writer *to, const algal_json *value)
{
    if (to->call->offer_count) {
        algal_digest digest = algal_json_digest(value ? value : JSON_NULL);
        hasher_add(&to->hash, digest_key(&digest));
    }
}

static algal_status add_image(json_items *parts, writer *to, const algal_json *image, algal_error *err)
{
    algal_digest blob;
    algal_str bytes, type = json_str(JSON_GET(image, "mimeType"));
    if (!type.ptr || !algal_digest_parse(&blob, json_str(JSON_GET(image, "blob"))))
        return FAIL(err, ALGAL_TYPE_MISMATCH, "an image needs a mimeType and the digest of a blob");
    TRY(store_get_blob(&bytes, to->arena, to->call->host->store, blob, err));
    if (!bytes.ptr)
        return FAIL(err, ALGAL_STORE_MISS, "image %s is not in the store", DIGEST_ARG(blob));
    if (bytes.len > MAX_IMAGE_BYTES)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "an image exceeds %zu bytes", MAX_IMAGE_BYTES);

    algal_str url = STR_JOIN(to->arena, STR("data:"), type, STR(";base64,"), base64_encode(to->arena, bytes));
    PUSH(to->arena, parts,
         JSON_OBJECT(to->arena, MEMBER("type", "image_url"),
                     MEMBER("image_url", JSON_OBJECT(to->arena, MEMBER("url", url)))));
    to->out->has_images = true;
    return ALGAL_OK;
}

static algal_status add_speech(writer *to, const dialogue_item *item, algal_error *err)
{
    const algal_json *content = algal_json_string(to->arena, item->text);
    hash_value(to, content);
    hash_value(to, item->images);
    if (json_item(item->images, 0)) {
        json_items parts = {};
        if (item->text.len)
            PUSH(to->arena, &parts, JSON_OBJECT(to->arena, MEMBER("type", "text"), MEMBER("text", content)));
        EACH_ITEM (image, item->images)
            TRY(add_image(&parts, to, *image, err));
        content = json_array_of(to->arena, parts);
    }
    PUSH(to->arena, &to->out->messages, message_of(to->arena, item->role == ROLE_USER ? "user" : "assistant", content));
    return ALGAL_OK;
}

static bool is_plain_text(const algal_json *output)
{
    size_t known = 1U + json_is(JSON_GET(output, "error"), ALGAL_JSON_BOOL) +
                   json_is(JSON_GET(output, "truncated"), ALGAL_JSON_BOOL) +
                   json_is(JSON_GET(output, "images"), ALGAL_JSON_ARRAY);
    return json_str(JSON_GET(output, "text")).ptr && json_count(output) == known;
}

static algal_str result_text(algal_arena *arena, const algal_json *output)
{
    if (!is_plain_text(output))
        return algal_json_text(arena, output);
    return STR_JOIN(arena, json_is_true(JSON_GET(output, "error")) ? STR("Error: ") : STR(""),
                    json_str(JSON_GET(output, "text")));
}

static const algal_json *message_for_call(writer *to, const dialogue_item *item)
{
    algal_arena *arena = to->arena;
    const algal_json *call =
        chat_tool_call(arena, chat_call_id(arena, to->out->messages.count), chat_function_name(arena, item->tool),
                       algal_json_text(arena, item->inputs));
    return JSON_WITH(arena, message_of(arena, "assistant", item->text.len ? JSON(arena, item->text) : JSON_NULL),
                     MEMBER("tool_calls", JSON_ARRAY(arena, call)));
}

/* `items` are the results of the message's calls. A result cannot hold images, so they follow as the user's. */
static algal_status add_round(writer *to, const algal_json *message, const dialogue_item *items, algal_error *err)
{
    algal_arena *arena = to->arena;
    json_items images = {};
    PUSH(arena, &to->out->messages, message);
    EACH_ITEM (call, JSON_GET(message, "tool_calls")) {
        const dialogue_item *item = items++;
        /* Within a conversation, `data` repeats the text for programs. */
        const algal_json *brief = json_without(arena, item->output, STR("data"));
        const algal_json *output = to->is_conversation && is_plain_text(brief) ? brief : item->output;
        algal_str result = result_text(arena, output);
        hash_value(to, JSON_ARRAY(arena, JSON(arena, item->tool), item->inputs, JSON(arena, result)));
        PUSH(arena, &to->out->messages,
             JSON_WITH(arena, message_of(arena, "tool", JSON(arena, result)),
                       MEMBER("tool_call_id", JSON_GET(*call, "id"))));
        if (is_plain_text(output))
            EACH_ITEM (image, JSON_GET(output, "images"))
                if (JSON_GET(*image, "blob"))
                    PUSH(arena, &images, *image);
    }
    dialogue_item shown = {ROLE_USER, STR("The images from the tool:"), .images = json_array_of(arena, images)};
    return images.count ? add_speech(to, &shown, err) : ALGAL_OK;
}

algal_status chat_messages_of(chat_messages *out, algal_arena *arena, const dialogue *said, round_memory *memory,
                              const algal_call *call, algal_error *err)
{
    *out = (chat_messages){};
    writer to = {out, arena, call, said->is_conversation, hasher_start()};
    const algal_json *system = message_of(arena, "system", JSON(arena, said->system));
    hash_value(&to, system);
    PUSH(arena, &out->messages, system);

    for (size_t i = 0, taken; i < said->items.count; i += taken) {
        const dialogue_item *item = &said->items.items[i];
        size_t left = said->items.count - i;
        taken = 1;
        if (item->role != ROLE_TOOL) {
            TRY(add_speech(&to, item, err));
            continue;
        }
        tool_round round = recall_round(arena, memory, hasher_finish(to.hash), item, left);
        if (round.calls && (taken = round.calls->count) > left) {
            out->next_call = round.calls->items[left];
            return ALGAL_OK;
        }
        TRY(add_round(&to, round.message ? round.message : message_for_call(&to, item), item, err));
    }
    out->digest = hasher_finish(to.hash);
    return ALGAL_OK;
}
