#include "acp/client/briefing.h"

#include "acp/agent/transcript.h"
#include "acp/assistant/conversation.h"
#include "kernel/base/text.h"

constexpr size_t RECAP_BYTES = 49'152;
constexpr size_t RECAP_MESSAGE_BYTES = 8192;

bool briefing_is_plain_prompt(const algal_json *message)
{
    return json_is_str(JSON_GET(message, "role"), STR("user")) &&
           !str_starts_with(json_str(JSON_GET(message, "text")), STR("/"));
}

/* The latest of the missed messages. Commands alone are no conversation, and give the absent view. */
static algal_str recap(algal_arena *arena, const agent_turn *turn, size_t missed_from)
{
    algal_str text = STR("");
    bool is_conversation = false;
    for (size_t index = turn->first_message; index > missed_from && text.len < RECAP_BYTES; index--) {
        SCOPED_ARENA(scratch);
        SCOPED_ERROR(unreadable);
        const algal_json *message;
        if (session_message(&message, &scratch, turn->session, index - 1, &unreadable) != ALGAL_OK)
            break;
        is_conversation |= briefing_is_plain_prompt(message);
        text = STR_JOIN(arena, text_head(conversation_show(&scratch, message), RECAP_MESSAGE_BYTES), STR("\n\n"), text);
    }
    if (!is_conversation && text.len < RECAP_BYTES)
        return (algal_str){};
    return STR_JOIN(arena, STR("For context, this is what was said earlier in this conversation:\n<earlier>\n"), text,
                    STR("</earlier>\n\n"));
}

static const algal_json *adapt(algal_arena *arena, const agent_turn *turn, const delegate *agent,
                               const algal_json *block)
{
    algal_str type = json_str(JSON_GET(block, "type"));
    algal_str capability = str_is(type, "resource") ? STR("embeddedContext") : type;
    if (str_is(type, "text") ||
        (agent && (str_is(type, "resource_link") ||
                   delegate_can(agent, STR_JOIN(arena, STR("promptCapabilities."), capability).ptr))))
        return block;
    if (str_is(type, "resource_link"))
        return text_block(arena, json_str(JSON_GET(block, "uri")));

    const algal_json *resource = JSON_GET(block, "resource");
    algal_str content = json_str(JSON_GET(resource, "text"));
    if (content.ptr)
        return text_block(arena, STR_JOIN(arena, json_str(JSON_GET(resource, "uri")), STR("\n"),
                                          markdown_block(arena, "", content), STR("\n")));
    session_say(turn->session,
                str_format(arena, "This agent cannot take the attached %.*s, so it was left out.", STR_ARG(type)));
    return text_block(arena, str_format(arena, "[an attached %.*s was left out]", STR_ARG(type)));
}

const algal_json *briefing_blocks(algal_arena *arena, const agent_turn *turn, const delegate *agent, size_t missed_from)
{
    json_items blocks = {};
    algal_str earlier = recap(arena, turn, missed_from);
    if (earlier.ptr)
        PUSH(arena, &blocks, text_block(arena, earlier));
    EACH_ITEM (block, turn->blocks)
        PUSH(arena, &blocks, adapt(arena, turn, agent, *block));
    return json_array_of(arena, blocks);
}

algal_str briefing_text(algal_arena *arena, const agent_turn *turn)
{
    buffer text = {.arena = arena};
    const algal_json *blocks = briefing_blocks(arena, turn, nullptr, 0);
    EACH_ITEM (block, blocks)
        buffer_add(&text, json_str(JSON_GET(*block, "text")));
    return buffer_str(&text);
}
