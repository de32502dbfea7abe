/* What the files of the shepherd share. */
#pragma once

#include "kernel/process/mailbox.h"
#include "repair/shepherd/shepherd.h"
#include "repair/shepherd/verdict.h"

/* A shepherd is active while it has a record here, `{dueAtMs}`. */
#define SCHEDULE_SHELF "ext/shepherd-schedule"

/* ---- records.c ---- */

/* `algal.shepherd-state.v1`: what one poll leaves for the next. Only the holder of the shepherd's lease changes it. */
typedef struct shepherd_state {
    unsigned episode;  /* from 1 */
    uint64_t sequence; /* how often the evidence has changed */
    algal_digest evidence;
    bool posted;             /* the mailbox has had it */
    bool confirmed;          /* the last poll read GitHub, and its verdict is the episode's */
    const algal_json *timer; /* or nullptr */
    int64_t overdue_at_ms;   /* 0 unless the evidence leaves something expected */
    algal_str trouble;       /* why the last poll learnt nothing */
    uint64_t failures;       /* in a row */
    int64_t paid_ms[2];      /* when the REST and GraphQL quota spent so far will have been earned */
} shepherd_state;

typedef struct shepherd {
    algal_arena *arena;
    algal_store *store;
    const store_lease *lease; /* once it is held */
    shepherd_config config;
    shepherd_state state;
    const algal_json *saved; /* the state as the store has it, or nullptr */
} shepherd;

[[nodiscard]] algal_status shepherd_load(shepherd *out, algal_arena *arena, algal_store *store, algal_str name,
                                         algal_error *err);
/* The same, once its lease has been had. That lasts as long as the arena. */
[[nodiscard]] algal_status shepherd_hold(shepherd *out, algal_arena *arena, algal_store *store, algal_str name,
                                         const algal_cancel *cancel, algal_error *err);
/* Commits the batch, which may be nullptr, and then the state if that has changed. */
[[nodiscard]] algal_status shepherd_save(shepherd *self, store_batch *batch, algal_error *err);
[[nodiscard]] algal_status shepherd_mailbox(mailbox_config *out, const shepherd *self, algal_error *err);

/* The record, or nullptr, and its time. */
[[nodiscard]] algal_status schedule_read(const algal_json **out, int64_t *due_ms, algal_arena *arena,
                                         algal_store *store, algal_str name, algal_error *err);
/* Sets the next poll, or with a negative time none; unless a wake or a stop has replaced the record `seen`. */
[[nodiscard]] algal_status schedule_move(const shepherd *self, const algal_json *seen, int64_t due_ms,
                                         algal_error *err);

/* ---- episode.c ---- */

algal_str episode_name(const shepherd *self, unsigned number);
/* Creates the newest episode's process, unless it exists. */
[[nodiscard]] algal_status episode_open(process_state *out, const shepherd *self, algal_error *err);
/* Has all that waits in the mailbox judged, in as many episodes as that takes. */
[[nodiscard]] algal_status episode_advance(shepherd *self, algal_error *err);
/* The newest episode, and the last packet of any, or nullptr. */
[[nodiscard]] algal_status episode_latest(process_state *out, const algal_json **packet, const shepherd *self,
                                          algal_error *err);
[[nodiscard]] algal_status evidence_load(const algal_json **out, algal_arena *arena, algal_store *store,
                                         const algal_json *ref, algal_error *err);
