/* What the editor commands share. The context of each is the home folder. */
#pragma once

#include "repair/editor/extension.h"
#include "repair/git/changes.h"

/* ---- diffs.c ---- */

/* The `kind`, `content` and `locations` of a tool call that shows the changes, after the items of `content`. */
const algal_json *diffs_fields(algal_arena *arena, const agent_session *session, const repo *source,
                               const change_set *changes, json_items content);
const algal_json *diffs_text_item(algal_arena *arena, algal_str markdown);
/* Shows the changes as a finished tool call. */
void diffs_show(agent_turn *turn, const repo *source, const change_set *changes, const char *verb);
/* Such as "3 files". */
const char *diffs_count(algal_arena *arena, const change_set *changes);

/* ---- undo.c ---- */

agent_action undo_before_turn;
agent_action undo_after_turn;
agent_action undo_command;
agent_action diff_command;
void undo_opened(void *context, agent_session *session);
/* Keeps changes that a command has made by itself, for `/diff` and `/undo`. */
[[nodiscard]] algal_status undo_remember(agent_turn *turn, const change_set *changes, algal_error *err);

/* ---- repair.c ---- */

agent_action repair_command;

/* Writes changes to the person's tree, unless the session is read-only. */
[[nodiscard]] algal_status apply_in_session(agent_turn *turn, repo *target, const change_set *changes,
                                            algal_error *err);
