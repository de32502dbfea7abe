#include "acp/agent/transcript.h"

#include "kernel/base/text.h"

/* Some editors cannot take a line of over 64 KiB, and JSON may spell a byte in six. */
constexpr size_t CHUNK_BYTES = 8192;
/* Streamed text reaches the log in batches, so a crash loses at most the pieces that came this close together. */
constexpr int64_t LOG_EVERY_MS = 100;
/* Any answer of a model fits. A coding agent's may not, and is then remembered in parts. */
constexpr size_t MAX_HELD_BYTES = VALUE_MAX_BYTES;

/* What a delegate sends is read back from the log this often, and not all at once when its turn ends. */
constexpr size_t MAX_UNREAD_BYTES = 524'288;

static const algal_str MESSAGE = STR_INIT("agent_message_chunk");
static const algal_str THOUGHT = STR_INIT("agent_thought_chunk");

typedef struct update_rule {
    const char *kind;
    const char *capability; /* that the editor must have, or nullptr */
    bool is_history;
} update_rule;

/* The kinds that are not here are never sent: a delegate may be newer than the editor. */
static const update_rule update_rules[] = {
    {"agent_message_chunk", nullptr, true},
    {"agent_thought_chunk", nullptr, true},
    {"user_message_chunk", nullptr, true},
    {"tool_call", nullptr, true},
    {"tool_call_update", nullptr, true},
    {"plan", nullptr, true},
    {"plan_update", "plan", true},
    {"plan_removed", "plan", true},
    {"usage_update", nullptr, true},
    {"compaction_update", "session.compaction", true},
    {"compaction_summary_chunk", "session.compaction", true},
    {"notice", "session.notices", false},
    {"available_commands_update", nullptr, false},
    {"current_mode_update", nullptr, false},
    {"config_option_update", nullptr, false},
    {"session_info_update", nullptr, false},
};

static algal_str kind_of(const algal_json *update)
{
    return json_str(JSON_GET(update, "sessionUpdate"));
}

static const update_rule *rule_for(const algal_json *update)
{
    algal_str kind = kind_of(update);
    for (size_t i = 0; i < COUNT_OF(update_rules); i++) {
        if (str_is(kind, update_rules[i].kind))
            return &update_rules[i];
    }
    return nullptr;
}

const algal_json *text_block(algal_arena *arena, algal_str text)
{
    return JSON_OBJECT(arena, MEMBER("type", "text"), MEMBER("text", text));
}

const algal_json *text_content(algal_arena *arena, algal_str text)
{
    return JSON_ARRAY(arena, JSON_OBJECT(arena, MEMBER("type", "content"), MEMBER("content", text_block(arena, text))));
}

void transcript_free(transcript *self)
{
    history_free(&self->past);
    algal_arena_free(&self->speech.arena);
    algal_arena_free(&self->calls_arena);
    algal_error_free(&self->failure);
}

/* ---- To the editor ---- */

static void track_call(transcript *self, const algal_json *update)
{
    algal_str id = json_str(JSON_GET(update, "toolCallId"));
    algal_str status = json_str(JSON_GET(update, "status"));
    bool is_over = str_is(status, "completed") || str_is(status, "failed");
    if (!id.ptr)
        return;
    EACH (open, self->open_calls) {
        if (!str_equal(*open, id))
            continue;
        if (is_over)
            *open = self->open_calls.items[--self->open_calls.count];
        return;
    }
    if (!is_over && str_is(kind_of(update), "tool_call"))
        PUSH(&self->calls_arena, &self->open_calls, str_copy(&self->calls_arena, id));
}

static const algal_json *notification(algal_arena *arena, const transcript *self, const algal_json *update)
{
    return JSON_OBJECT(arena, MEMBER("sessionId", self->session->id), MEMBER("update", update));
}

static void notify(const transcript *self, const algal_json *update)
{
    SCOPED_ARENA(scratch);
    rpc_notify(self->session->editor, "session/update", notification(&scratch, self, update));
}

void transcript_send(transcript *self, const algal_json *update)
{
    const update_rule *rule = rule_for(update);
    if (!rule || (rule->capability && !session_can(self->session, rule->capability)) ||
        (self->muted && rule->is_history))
        return;
    track_call(self, update);
    if (str_equal(kind_of(update), MESSAGE) || str_is(kind_of(update), "tool_call"))
        self->after_text = str_equal(kind_of(update), MESSAGE);
    notify(self, update);
}

void transcript_show(transcript *self, const algal_json *update)
{
    SCOPED_LOCK(&self->lock);
    transcript_send(self, update);
}

/* ---- To the log ---- */

static void append(transcript *self, const log_entry *entry)
{
    SCOPED_ERROR(err);
    if (archive_append(self->session->store, self->session->id, entry, false, &err) != ALGAL_OK &&
        self->failure.code == ALGAL_OK)
        error_move(&self->failure, &err);
    self->has_unread = true;
}

/* Takes a chunk off the start of `text`. */
static const algal_json *next_chunk(algal_arena *arena, algal_str *text)
{
    algal_str piece = text->len > CHUNK_BYTES ? text_head(*text, CHUNK_BYTES) : *text;
    *text = str_drop(*text, piece.len);
    return JSON(arena, piece);
}

static const algal_json *chunk_update(algal_arena *arena, const speech *said, const algal_json *text)
{
    return JSON_OBJECT(arena, MEMBER("sessionUpdate", said->kind), MEMBER("messageId", said->message_id),
                       MEMBER("content", JSON_OBJECT(arena, MEMBER("type", "text"), MEMBER("text", text))));
}

static void log_speech(transcript *self)
{
    speech *said = &self->speech;
    for (algal_str rest = str_drop((algal_str){said->text.ptr, said->text.len}, said->logged); rest.len > 0;) {
        SCOPED_ARENA(scratch);
        append(self, &(log_entry){.update = chunk_update(&scratch, said, next_chunk(&scratch, &rest))});
    }
    said->logged = said->text.len;
}

static void remember_speech(transcript *self)
{
    SCOPED_ARENA(scratch);
    speech *said = &self->speech;
    log_speech(self);
    algal_str text = str_trim((algal_str){said->text.ptr, said->text.len});
    if (said->memorable && text.len > 0)
        append(self, &(log_entry){.message = JSON_OBJECT(&scratch, MEMBER("role", "assistant"), MEMBER("text", text))});
    said->text.len = said->logged = 0;
}

static void end_speech(transcript *self)
{
    remember_speech(self);
    algal_arena_free(&self->speech.arena);
    self->speech = (speech){};
}

/* Carries on with the speech in progress if it is of this kind and id. An absent id matches any. */
static void begin_speech(transcript *self, algal_str kind, algal_str message_id)
{
    speech *said = &self->speech;
    if (str_equal(said->kind, kind) && (!message_id.ptr || str_equal(said->message_id, message_id)))
        return;
    end_speech(self);
    said->kind = str_copy(&said->arena, kind);
    said->message_id = message_id.ptr ? str_copy(&said->arena, message_id) : os_random_hex(&said->arena, 6);
    said->text.arena = &said->arena;
    said->memorable = str_equal(kind, MESSAGE);
}

static void add_to_speech(transcript *self, algal_str text)
{
    speech *said = &self->speech;
    buffer_add(&said->text, text);
    if (str_equal(said->kind, MESSAGE))
        self->spoken += text.len;
    if (said->text.len > MAX_HELD_BYTES)
        remember_speech(self);
    int64_t now = os_monotonic_ms();
    if (now - said->logged_at >= LOG_EVERY_MS) {
        log_speech(self);
        said->logged_at = now;
    }
}

static void speak(transcript *self, algal_str text)
{
    speech *said = &self->speech;
    add_to_speech(self, text);
    if (!said->frame.before.ptr)
        said->frame = rpc_template_of(&said->arena, "session/update",
                                      notification(&said->arena, self, chunk_update(&said->arena, said, JSON_NULL)));
    while (text.len > 0 && !self->muted) {
        SCOPED_ARENA(scratch);
        rpc_notify_with(self->session->editor, said->frame, next_chunk(&scratch, &text));
        self->after_text |= str_equal(said->kind, MESSAGE);
    }
}

/* Most editors run one message into the next. */
static void begin_paragraph(transcript *self, algal_str kind)
{
    bool is_new = !str_equal(self->speech.kind, kind);
    begin_speech(self, kind, (algal_str){});
    if (is_new && self->after_text && str_equal(kind, MESSAGE))
        speak(self, STR("\n\n"));
}

void transcript_stream(transcript *self, algal_str kind, algal_str text)
{
    SCOPED_ARENA(scratch);
    SCOPED_LOCK(&self->lock);
    begin_paragraph(self, kind);
    speak(self, text_repair(&scratch, text));
}

void transcript_say(transcript *self, algal_str markdown, bool memorable)
{
    SCOPED_ARENA(scratch);
    SCOPED_LOCK(&self->lock);
    end_speech(self);
    begin_paragraph(self, MESSAGE);
    self->speech.memorable = memorable;
    speak(self, text_repair(&scratch, markdown));
    end_speech(self);
}

size_t transcript_end_message(transcript *self)
{
    SCOPED_LOCK(&self->lock);
    end_speech(self);
    return self->spoken;
}

void transcript_record(transcript *self, log_entry entry)
{
    SCOPED_LOCK(&self->lock);
    end_speech(self);
    append(self, &entry);
    if (entry.prompt)
        self->after_text = false;
}

algal_status transcript_commit(transcript *self, log_entry entry, algal_error *err)
{
    {
        SCOPED_LOCK(&self->lock);
        end_speech(self);
        if (self->failure.code != ALGAL_OK)
            return error_move(err, &self->failure);
    }
    return transcript_append_durably(self, entry, err);
}

algal_status transcript_append_durably(transcript *self, log_entry entry, algal_error *err)
{
    /* A sync can take long, and a cancel needs the lock. */
    algal_status status = archive_append(self->session->store, self->session->id, &entry, true, err);
    self->has_unread = true;
    return status;
}

void transcript_fail_open_calls(transcript *self, bool record)
{
    EACH (id, self->open_calls) {
        const algal_json *update = JSON_OBJECT(&self->calls_arena, MEMBER("sessionUpdate", "tool_call_update"),
                                               MEMBER("toolCallId", *id), MEMBER("status", "failed"));
        if (record)
            append(self, &(log_entry){.update = update});
        notify(self, update);
    }
    algal_arena_free(&self->calls_arena);
    self->open_calls = (str_list){};
}

void transcript_wrap_up(transcript *self, bool mute)
{
    SCOPED_LOCK(&self->lock);
    end_speech(self);
    transcript_fail_open_calls(self, true);
    self->muted += mute;
    messages_forget_older(&self->past.messages);
}

void transcript_unmute(transcript *self)
{
    SCOPED_LOCK(&self->lock);
    self->muted--;
}

void transcript_update(transcript *self, const algal_json *update)
{
    const update_rule *rule = rule_for(update);
    algal_str kind = kind_of(update);
    algal_str text = json_str(JSON_GET(JSON_GET(update, "content"), "text"));

    SCOPED_LOCK(&self->lock);
    if (text.ptr && (str_equal(kind, MESSAGE) || str_equal(kind, THOUGHT))) {
        begin_speech(self, kind, json_str(JSON_GET(update, "messageId")));
        add_to_speech(self, text);
    } else if (rule && rule->is_history) {
        if (str_is(kind, "tool_call"))
            end_speech(self);
        log_speech(self);
        append(self, &(log_entry){.update = update});
    }
    transcript_send(self, update);
    self->unread_bytes += update->size;
    if (self->unread_bytes > MAX_UNREAD_BYTES)
        history_refresh(self);
}
