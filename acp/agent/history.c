/* Reading a session's log back: into what the agent knows of the past, and into updates for the editor. */
#include "acp/agent/prompt.h"
#include "acp/agent/transcript.h"

/* ---- Unfinished turns ---- */

/* Number 0 finds the latest. */
static unfinished_turn *find_unfinished(history *past, uint64_t number)
{
    for (size_t i = past->unfinished_count; i-- > 0;) {
        if (number == 0 || past->unfinished[i].number == number)
            return &past->unfinished[i];
    }
    return nullptr;
}

static void drop_unfinished(history *past, unfinished_turn *turn)
{
    size_t later = (size_t)(past->unfinished + --past->unfinished_count - turn);
    memmove(turn, turn + 1, later * sizeof *turn);
}

/* A conversation has moved on from its unfinished turn, while a command can wait through any number of others. */
static void drop_conversation(history *past)
{
    for (size_t i = past->unfinished_count; i-- > 0;) {
        if (!past->unfinished[i].is_command)
            drop_unfinished(past, &past->unfinished[i]);
    }
}

static void begin_turn(history *past, const log_entry *entry)
{
    SCOPED_ARENA(scratch);
    past->current = (unfinished_turn){
        .number = ++past->turns,
        .first_message = past->messages.count,
        .is_command = prompt_read(&scratch, entry->prompt).command.ptr,
        .was_cut_off = true,
    };
    if (!past->current.is_command)
        drop_conversation(past);
}

static void follow_turn(history *past, const log_entry *entry)
{
    unfinished_turn *turn = &past->current;
    const unfinished_turn *resumed = entry->resumes ? find_unfinished(past, entry->resumes) : nullptr;
    if (resumed)
        *turn = *resumed;
    if (entry->run.ptr) {
        turn->links++;
        turn->shown = 0;
    }
    if (entry->shown) {
        turn->shown = entry->shown;
        turn->was_asking = false;
    }
    if (entry->asking)
        turn->was_asking = json_is_true(entry->asking);
    turn->last_prompt = past->turns;
    turn->was_cut_off = !entry->ended.ptr;
    turn->was_left_waiting = entry->ended.ptr && !entry->cancelled;

    unfinished_turn *listed = turn->number ? find_unfinished(past, turn->number) : nullptr;
    if (listed)
        drop_unfinished(past, listed);
    /* A conversation can be resumed from its prompt alone. */
    bool has_begun = turn->number && (turn->links > 0 || !turn->is_command);
    if (has_begun && (!entry->ended.ptr || entry->resumable)) {
        if (past->unfinished_count == MAX_UNFINISHED)
            drop_unfinished(past, &past->unfinished[0]);
        past->unfinished[past->unfinished_count++] = *turn;
    }
    if (entry->ended.ptr)
        *turn = (unfinished_turn){};
}

/* ---- Notes ---- */

static transcript_note *find_note(history *past, algal_str key)
{
    EACH (note, past->notes) {
        if (str_equal(note->key, key))
            return note;
    }
    return nullptr;
}

void keep_json(kept_json *kept, const algal_json *value)
{
    algal_arena_free(&kept->arena);
    kept->value = value ? json_copy(&kept->arena, value) : nullptr;
}

static void keep_note(history *past, algal_str key, const algal_json *value)
{
    if (!find_note(past, key))
        PUSH(&past->arena, &past->notes, (transcript_note){.key = str_copy(&past->arena, key)});
    keep_json(&find_note(past, key)->kept, value);
}

void history_free(history *past)
{
    EACH (note, past->notes)
        keep_json(&note->kept, nullptr);
    messages_free(&past->messages);
    algal_arena_free(&past->arena);
}

/* ---- Replay ---- */

/* A terminal dies with the editor that made it, so its place is taken by the output that the tool kept. */
static const algal_json *without_terminals(algal_arena *arena, const algal_json *update)
{
    const algal_json *content = JSON_GET(update, "content");
    const algal_json *output = JSON_GET(JSON_GET(update, "rawOutput"), "text");
    if (!content && json_is(output, ALGAL_JSON_STRING))
        return JSON_WITH(arena, update, MEMBER("content", text_content(arena, markdown_excerpt(arena, output))));
    json_items kept = {};
    EACH_ITEM (item, content) {
        if (!json_is_str(JSON_GET(*item, "type"), STR("terminal")))
            PUSH(arena, &kept, *item);
    }
    return json_is(content, ALGAL_JSON_ARRAY) ? JSON_WITH(arena, update, MEMBER("content", json_array_of(arena, kept)))
                                              : update;
}

static void replay_prompt(transcript *self, const algal_json *blocks)
{
    SCOPED_ARENA(scratch);
    transcript_fail_open_calls(self, false);
    self->after_text = false;
    algal_str id = str_format(&scratch, "prompt-%lu", self->past.turns);
    EACH_ITEM (block, blocks)
        transcript_send(self, JSON_OBJECT(&scratch, MEMBER("sessionUpdate", "user_message_chunk"),
                                          MEMBER("content", *block), MEMBER("messageId", id)));
}

static void replay_entry(transcript *self, const log_entry *entry)
{
    SCOPED_ARENA(scratch);
    if (entry->prompt)
        replay_prompt(self, entry->prompt);
    if (entry->update)
        transcript_send(self, without_terminals(&scratch, entry->update));
}

static void read_entry(transcript *self, const log_entry *entry, bool replay)
{
    history *past = &self->past;
    if (entry->prompt) {
        begin_turn(past, entry);
        past->elsewhere = !str_equal(entry->editor, self->token);
    }
    if (entry->message)
        messages_add(&past->messages, entry->message);
    if (entry->note.ptr)
        keep_note(past, entry->note, entry->value);
    follow_turn(past, entry);

    if (replay || (past->elsewhere && self->follows_others))
        replay_entry(self, entry);
    if (entry->ended.ptr)
        past->elsewhere = false;
}

static algal_status read_on(transcript *self, bool replay, algal_error *err)
{
    SCOPED_ARENA(scratch);
    entry_list entries;
    uint64_t position = self->past.position;
    self->has_unread = false;
    TRY(archive_read(&entries, &scratch, self->session->store, self->session->id, &position, err));
    self->past.position = position;
    EACH (entry, entries)
        read_entry(self, entry, replay);
    return ALGAL_OK;
}

algal_status transcript_read(transcript *self, bool replay, algal_error *err)
{
    SCOPED_LOCK(&self->lock);
    TRY(read_on(self, replay, err));
    transcript_fail_open_calls(self, false);
    self->follows_others = true;
    return ALGAL_OK;
}

/* For those who have no way to fail: the error ends the turn at its next commit. */
void history_refresh(transcript *self)
{
    SCOPED_ERROR(err);
    self->unread_bytes = 0;
    if (self->has_unread && read_on(self, false, &err) != ALGAL_OK && self->failure.code == ALGAL_OK)
        error_move(&self->failure, &err);
}

uint64_t transcript_turns(transcript *self)
{
    SCOPED_LOCK(&self->lock);
    return self->past.turns;
}

bool transcript_unfinished(unfinished_turn *out, transcript *self)
{
    SCOPED_LOCK(&self->lock);
    history_refresh(self);
    const unfinished_turn *found = find_unfinished(&self->past, 0);
    if (found)
        *out = *found;
    return found;
}

const algal_json *transcript_note_value(algal_arena *arena, transcript *self, algal_str key)
{
    SCOPED_LOCK(&self->lock);
    history_refresh(self);
    const transcript_note *note = find_note(&self->past, key);
    return note && note->kept.value ? json_copy(arena, note->kept.value) : nullptr;
}

size_t transcript_message_count(transcript *self)
{
    SCOPED_LOCK(&self->lock);
    history_refresh(self);
    return self->past.messages.count;
}

algal_status transcript_message(const algal_json **out, algal_arena *arena, transcript *self, size_t index,
                                algal_error *err)
{
    SCOPED_LOCK(&self->lock);
    return messages_get(out, arena, &self->past.messages, self->session, index, err);
}
