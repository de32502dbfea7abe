/*
 * Everything that is said in a session goes both to the editor and to the session's log. What the agent knows of the
 * past it reads back from that log, so a reload, and a second editor on the same store, see just what this one does.
 */
#pragma once

#include "acp/agent/archive.h"
#include "acp/agent/extension.h"
#include "acp/agent/messages.h"

/* A turn that `/resume` can go on with. */
typedef struct unfinished_turn {
    uint64_t number;
    uint64_t last_prompt; /* its own, or the `/resume` that last took it up */
    size_t first_message;
    size_t links;
    uint64_t shown; /* effects of the last link */
    bool is_command;
    bool was_asking;
    bool was_cut_off;      /* the agent died in it */
    bool was_left_waiting; /* and the person was told so */
} unfinished_turn;

constexpr size_t MAX_UNFINISHED = 32;

/* A value that is replaced now and then, in a session that may live for days. */
typedef struct kept_json {
    algal_arena arena;
    const algal_json *value;
} kept_json;

void keep_json(kept_json *kept, const algal_json *value);

typedef struct transcript_note {
    algal_str key;
    kept_json kept;
} transcript_note;

/* What reading the log so far has shown. It does not grow with the log. */
typedef struct history {
    algal_arena arena;
    uint64_t position;
    uint64_t turns;
    recent_messages messages;
    LIST(transcript_note) notes;
    unfinished_turn unfinished[MAX_UNFINISHED]; /* oldest first */
    size_t unfinished_count;
    unfinished_turn current; /* the turn that entries belong to */
    bool elsewhere;          /* that turn is another editor's */
} history;

/* A message or thought whose end has not come. */
typedef struct speech {
    algal_arena arena;
    algal_str kind;
    algal_str message_id;
    rpc_template frame; /* of its chunks */
    buffer text;
    size_t logged;
    int64_t logged_at;
    bool memorable;
} speech;

typedef struct transcript {
    pthread_mutex_t lock;
    agent_session *session;
    algal_str token;
    history past;
    _Atomic bool has_unread; /* we have added to the log since `past` was brought up to date */
    size_t unread_bytes;     /* of updates */
    speech speech;
    algal_arena calls_arena;
    str_list open_calls; /* tool calls that the editor shows as running */
    bool after_text;     /* the last thing shown was a message */
    unsigned muted;      /* by this many turns */
    size_t spoken;       /* bytes of message text */
    bool follows_others; /* the editor is up to date, so it is shown what other editors add */
    algal_error failure; /* the first write to the log that failed */
} transcript;

void transcript_free(transcript *self);

/* Reads what the log has gained. With `replay`, shows all of it to the editor; otherwise only other editors' turns. */
[[nodiscard]] algal_status transcript_read(transcript *self, bool replay, algal_error *err);
uint64_t transcript_turns(transcript *self);
/* The latest turn that is unfinished, if there is one. */
[[nodiscard]] bool transcript_unfinished(unfinished_turn *out, transcript *self);

/* Adds an entry. A failure is kept for the next transcript_commit. */
void transcript_record(transcript *self, log_entry entry);
/* Adds an entry that is no part of what is being said, and syncs. */
[[nodiscard]] algal_status transcript_append_durably(transcript *self, log_entry entry, algal_error *err);
/* Ends the message, adds an entry, and makes the log so far durable. */
[[nodiscard]] algal_status transcript_commit(transcript *self, log_entry entry, algal_error *err);

/* Sends an update, and keeps it if it is of a kind that a reload shows. */
void transcript_update(transcript *self, const algal_json *update);
/* Sends an update that is no part of the history. */
void transcript_show(transcript *self, const algal_json *update);
/* The next piece of a message or thought; `kind` is that of the update. */
void transcript_stream(transcript *self, algal_str kind, algal_str text);
/* A whole message, which a model is told of only if it is `memorable`. */
void transcript_say(transcript *self, algal_str markdown, bool memorable);
/* Gives how much has been said so far, so that a caller can tell whether more has been since. */
size_t transcript_end_message(transcript *self);
/* Ends the message, and fails the tool calls that were left running. With `mute`, the editor then gets nothing until
 * transcript_unmute: a turn that was answered early may still be on its way out. */
void transcript_wrap_up(transcript *self, bool mute);
void transcript_unmute(transcript *self);

/* The latest value of a note, or nullptr. */
const algal_json *transcript_note_value(algal_arena *arena, transcript *self, algal_str key);
size_t transcript_message_count(transcript *self);
[[nodiscard]] algal_status transcript_message(const algal_json **out, algal_arena *arena, transcript *self,
                                              size_t index, algal_error *err);

/* Between history.c and transcript.c, with the lock held. */
void history_free(history *past);
void history_refresh(transcript *self);
void transcript_send(transcript *self, const algal_json *update);
void transcript_fail_open_calls(transcript *self, bool record);

const algal_json *text_block(algal_arena *arena, algal_str text);
/* The `content` of a tool call that is just this text. */
const algal_json *text_content(algal_arena *arena, algal_str text);
