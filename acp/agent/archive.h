/*
 * Sessions as the store keeps them: a small card, which is all that a listing reads, and a log of what happened.
 * schemas/session.schema.json describes both.
 */
#pragma once

#include "kernel/store/store.h"

typedef struct session_card {
    algal_str id;
    algal_str cwd;
    const algal_json *folders; /* the additional directories: an array */
    algal_str title;           /* or absent */
    uint64_t turns;
    uint64_t updated_ms;
} session_card;

typedef LIST(session_card) card_list;

/* Stores a new session, and gives `card` its id and time. */
[[nodiscard]] algal_status archive_create(session_card *card, algal_arena *arena, algal_store *store, algal_error *err);

/* What is left out stays as it is. */
typedef struct card_change {
    algal_str cwd;
    const algal_json *folders;
    algal_str title;
    algal_str first_title; /* for a session that has none */
    uint64_t turns;        /* and with it the time */
    uint64_t updated_ms;
} card_change;

[[nodiscard]] algal_status archive_amend(session_card *out, algal_arena *arena, algal_store *store, algal_str id,
                                         card_change change, algal_error *err);
/* STORE_MISS when there is no such session. */
[[nodiscard]] algal_status archive_get_card(session_card *out, algal_arena *arena, algal_store *store, algal_str id,
                                            algal_error *err);
/* The same, by an id or the start of exactly one. */
[[nodiscard]] algal_status archive_find(session_card *out, algal_arena *arena, algal_store *store, algal_str start,
                                        algal_error *err);
/* The latest first. A damaged card hides no other. */
[[nodiscard]] algal_status archive_list(card_list *out, algal_arena *arena, algal_store *store, algal_error *err);
/* Negative when `a` is listed before `b`. */
int archive_order(const session_card *a, const session_card *b);
/* ACP's `SessionInfo`. */
const algal_json *archive_describe(algal_arena *arena, const session_card *card);
/* Removes the card, the log and the session's processes. Their receipts stay until nothing refers to them. */
[[nodiscard]] algal_status archive_delete(algal_store *store, algal_str id, algal_error *err);

/* Takes the right to run a turn in the session, until the arena is freed. Gives false if another editor has it. */
[[nodiscard]] algal_status archive_claim(bool *out, algal_arena *arena, algal_store *store, algal_str id,
                                         algal_error *err);

/* One entry of a log. Each member is absent, null or zero unless the entry says it. */
typedef struct log_entry {
    const algal_json *prompt;  /* a turn begins with these content blocks, */
    algal_str editor;          /* in the connection that has this token */
    uint64_t resumes;          /* the turn goes on with the unfinished one of this number */
    algal_str run;             /* the next link of its chain is this process */
    const algal_json *tools;   /* the digest of a value with the signatures of the tools that it was given */
    uint64_t shown;            /* this many of the link's effects are in the log */
    const algal_json *asking;  /* whether a tool is waiting for permission: a boolean */
    const algal_json *update;  /* as `session/update` has it */
    const algal_json *message; /* what a model remembers */
    algal_str note;
    const algal_json *value; /* of the note */
    algal_str ended;         /* the turn's outcome */
    bool resumable;
    bool cancelled;
} log_entry;

[[nodiscard]] algal_status archive_append(algal_store *store, algal_str id, const log_entry *entry, bool sync,
                                          algal_error *err);

typedef LIST(log_entry) entry_list;

/* The entries from `*position` on, which starts at 0 and is left at the end of the log. nullptr reads them all. */
[[nodiscard]] algal_status archive_read(entry_list *out, algal_arena *arena, algal_store *store, algal_str id,
                                        uint64_t *position, algal_error *err);
