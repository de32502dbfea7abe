/* Reaching the messages that the model's window leaves out or abridges. They are numbered from 1. */
#include "acp/agent/tools/use.h"
#include "acp/assistant/conversation.h"
#include "kernel/base/text.h"

constexpr size_t AROUND_BYTES = 200;

static algal_status show_message(algal_str *out, algal_arena *arena, const tool_use *use, size_t number,
                                 algal_error *err)
{
    if (algal_cancel_requested(use->turn->cancel))
        return FAIL(err, ALGAL_CANCELLED, "cancelled");
    const algal_json *message;
    TRY(session_message(&message, arena, use->turn->session, number - 1, err));
    /* Earlier look-ups would only repeat what they found. */
    bool is_look_up = json_is_str(JSON_GET(message, "tool"), STR("history.read.v1"));
    *out = is_look_up ? STR("assistant: looked back in the conversation") : conversation_show(arena, message);
    return ALGAL_OK;
}

static algal_status find_messages(tool_use *use, algal_str query, size_t count, algal_error *err)
{
    for (size_t number = count; number > 0 && !use->truncated; number--) {
        SCOPED_ARENA(arena);
        algal_str text;
        TRY(show_message(&text, &arena, use, number, err));
        size_t at = find_ignoring_case(&arena, text, query);
        if (at == STR_NOT_FOUND)
            continue;
        algal_str lead = text_tail(str_take(text, at), AROUND_BYTES);
        algal_str rest = text_head(str_drop(text, at), 2 * AROUND_BYTES);
        use_add_line(use, str_format(&arena, "[message %zu, offset %zu] %.*s%.*s", number, at - lead.len, STR_ARG(lead),
                                     STR_ARG(rest)));
    }
    if (use->text.len == 0)
        buffer_add_cstr(&use->text, "No message contains that text.");
    if (use->truncated)
        buffer_add_cstr(&use->text, "[Truncated: older messages match too.]");
    return ALGAL_OK;
}

static algal_status read_messages(tool_use *use, size_t from, size_t offset, size_t count, algal_error *err)
{
    if (from > count)
        return FAIL(err, ALGAL_TOOL_FAILED, "there is no message %zu: the conversation has %zu", from, count);
    for (size_t number = from; number <= count && !use->truncated; number++, offset = 0) {
        SCOPED_ARENA(arena);
        algal_str text;
        TRY(show_message(&text, &arena, use, number, err));
        algal_str rest = str_drop(text, offset);
        algal_str part = text_head(rest, use->text.len < TOOL_TEXT_BYTES ? TOOL_TEXT_BYTES - use->text.len : 0);
        buffer_printf(&use->text, "[message %zu] ", number);
        buffer_add(&use->text, part);
        buffer_add_char(&use->text, '\n');
        use->truncated = part.len < rest.len;
        if (use->truncated)
            buffer_printf(&use->text, "[Truncated. Go on with from %zu and offset %zu.]", number, offset + part.len);
    }
    return ALGAL_OK;
}

algal_status tool_history(tool_use *use, algal_error *err)
{
    size_t count = session_message_count(use->turn->session);
    algal_str query = json_str(JSON_GET(use->inputs, "query"));
    if (query.len > 0)
        return find_messages(use, query, count, err);
    size_t from = use_count(use, "from", 0);
    return read_messages(use, from ? from : 1, use_count(use, "offset", 0), count, err);
}
