/* A session as extensions see it. */
#include "acp/agent/session.h"

bool capabilities_have(const algal_json *capabilities, const char *capability)
{
    const algal_json *found = capabilities;
    for (algal_str key, rest = str_of(capability); str_split(&key, &rest, STR("."));)
        found = algal_json_get(found, key);
    return json_is_true(found) || json_is(found, ALGAL_JSON_OBJECT);
}

bool session_can(const agent_session *session, const char *capability)
{
    return capabilities_have(session->capabilities, capability);
}

algal_status session_call(rpc_response *out, algal_arena *arena, agent_session *session, const char *method,
                          const algal_json *params, const algal_cancel *cancel, algal_error *err)
{
    *out = (rpc_response){};
    if (algal_cancel_requested(cancel))
        return FAIL(err, ALGAL_CANCELLED, "cancelled");
    SCOPED_REQUEST(request);
    algal_status status =
        rpc_send(&request, session->editor, method, JSON_WITH(arena, params, MEMBER("sessionId", session->id)), err);
    if (status == ALGAL_OK)
        status = rpc_await(out, arena, &request, cancel, OS_NO_DEADLINE, err);
    if (status == ALGAL_CANCELLED)
        rpc_notify(session->editor, "$/cancel_request", JSON_OBJECT(arena, MEMBER("requestId", request.id)));
    /* An editor that quits leaves its turn to be resumed, just as one that cancels does. */
    if (status == ALGAL_IO_FAILED && algal_cancel_requested(rpc_ended(session->editor)))
        return FAIL(err, ALGAL_CANCELLED, "the editor has gone");
    return status;
}

void session_update(agent_session *session, const algal_json *update)
{
    transcript_update(&session_of(session)->transcript, update);
}

void session_say(agent_session *session, algal_str markdown)
{
    transcript_say(&session_of(session)->transcript, markdown, true);
}

void *session_state(agent_session *session, const void *key, size_t size, void (*release)(void *state))
{
    open_session *open = session_of(session);
    SCOPED_LOCK(&open->lock);
    EACH (slot, open->slots) {
        if (slot->key == key)
            return slot->state;
    }
    void *state = arena_zeroed(&open->arena, 1, size);
    PUSH(&open->arena, &open->slots, (session_slot){key, state, release});
    return state;
}

const algal_json *session_note(algal_arena *arena, agent_session *session, const char *key)
{
    return transcript_note_value(arena, &session_of(session)->transcript, str_of(key));
}

algal_status session_set_note(agent_session *session, const char *key, const algal_json *value, algal_error *err)
{
    return transcript_append_durably(&session_of(session)->transcript, (log_entry){.note = str_of(key), .value = value},
                                     err);
}

algal_status session_background(agent_session *session, void (*work)(void *), void *argument, algal_error *err)
{
    return workers_start(&session_of(session)->users, work, argument, err);
}

const algal_json *session_offered(algal_arena *arena, open_session *session, const kept_json *offer)
{
    SCOPED_LOCK(&session->lock);
    return offer->value ? json_copy(arena, offer->value) : nullptr;
}

static void replace_offer(open_session *session, kept_json *offer, const algal_json *value)
{
    SCOPED_LOCK(&session->lock);
    keep_json(offer, value);
}

void session_offer_commands(agent_session *session, const algal_json *commands)
{
    open_session *open = session_of(session);
    replace_offer(open, &open->offered_commands, commands);
    session_announce_commands(open);
}

void session_offer_options(agent_session *session, const algal_json *options)
{
    open_session *open = session_of(session);
    replace_offer(open, &open->offered_options, options);
    session_announce_options(open);
}

size_t session_message_count(agent_session *session)
{
    return transcript_message_count(&session_of(session)->transcript);
}

algal_status session_message(const algal_json **out, algal_arena *arena, agent_session *session, size_t index,
                             algal_error *err)
{
    return transcript_message(out, arena, &session_of(session)->transcript, index, err);
}

void session_remember(agent_session *session, const algal_json *message)
{
    transcript_record(&session_of(session)->transcript, (log_entry){.message = message});
}
