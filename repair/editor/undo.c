/*
 * A snapshot before and after each turn, and the difference kept in the store. The session's note is
 * `{open?:{turn,tree,atMs},turns:[{turn,changesRef,interrupted?,undone?}]}`, so that all of it survives a restart.
 */
#include "repair/editor/internal.h"

#include "adapters/agents/coding.h"
#include "kernel/base/text.h"
#include "kernel/os/file.h"
#include "kernel/os/system.h"
#include "kernel/store/store.h"
#include "repair/git/snapshot.h"

#include <stdlib.h>

constexpr size_t MAX_KEPT_TURNS = 100;
constexpr size_t MAX_SHOWN_PATCH_BYTES = 1024UL * 1024;

static const char NOTE[] = "algal.undo.v1";
static const char NO_UNDO[] = "This folder is not in a Git repository, so ALGAL keeps no patch and there is no undo.";

typedef struct undo_state {
    pthread_mutex_t lock;
    algal_arena arena;
    repo *source; /* nullptr outside a repository */
    snapshotter *camera;
    bool turn_is_open;   /* in this process */
    algal_str objection; /* why the last turn had no snapshot */
    bool has_objected;
} undo_state;

static void release_state(void *state)
{
    algal_arena_free(&((undo_state *)state)->arena);
}

static undo_state *state_of(agent_session *session)
{
    return session_state(session, NOTE, sizeof(undo_state), release_state);
}

static algal_status connect(undo_state *state, const char *home, const agent_session *session, algal_error *err)
{
    if (state->camera)
        return ALGAL_OK;
    TRY(repo_find(&state->source, &state->arena, session->cwd, err));
    if (!state->source)
        return FAIL(err, ALGAL_INPUT_MISSING, "%s", NO_UNDO);
    algal_digest place = digest_of(str_of(repo_root(state->source)));
    const char *folder = str_format(&state->arena, "%s/snapshots/%.16s", home, DIGEST_HEX(place)).ptr;
    snapshotter *camera;
    TRY(folder_make_ignored(path_parent(&state->arena, folder), err));
    TRY(snapshotter_open(&camera, &state->arena, state->source, folder, err));
    state->camera = camera;
    return ALGAL_OK;
}

static algal_status keep(agent_session *session, const algal_json *entry, const change_set *changes, algal_error *err)
{
    SCOPED_ARENA(scratch);
    const algal_json *kept = JSON_GET(session_note(&scratch, session, NOTE), "turns");
    json_items turns = {};
    for (size_t i = json_count(kept) >= MAX_KEPT_TURNS; i < json_count(kept); i++)
        PUSH(&scratch, &turns, json_item(kept, i));
    if (changes->files.count) {
        algal_digest ref;
        TRY(store_put_blob(&ref, session->store, changes_encode(&scratch, changes), err));
        PUSH(&scratch, &turns, JSON_WITH(&scratch, entry, MEMBER("changesRef", ref)));
    }
    return session_set_note(session, NOTE, JSON_OBJECT(&scratch, MEMBER("turns", json_array_of(&scratch, turns))), err);
}

algal_status undo_remember(agent_turn *turn, const change_set *changes, algal_error *err)
{
    SCOPED_LOCK(&state_of(turn->session)->lock);
    return keep(turn->session, JSON_OBJECT(turn->arena, MEMBER("turn", turn->number)), changes, err);
}

algal_status apply_in_session(agent_turn *turn, repo *target, const change_set *changes, algal_error *err)
{
    if (session_mode_verdict(turn->session, STR("edit")) == VERDICT_REFUSE)
        return FAIL(err, ALGAL_CAPABILITY_DENIED, "the session is in read-only mode");
    return changes_apply(target, changes, err);
}

/* Ends the turn that the note has open, whether it is this process's or one that a crash cut short. */
static algal_status close_turn(change_set *out, algal_arena *arena, undo_state *state, const char *home,
                               agent_session *session, algal_error *err)
{
    *out = (change_set){};
    bool interrupted = !state->turn_is_open;
    state->turn_is_open = false;
    const algal_json *open = JSON_GET(session_note(arena, session, NOTE), "open");
    object_name before;
    object_name after;
    uint64_t before_ms;
    if (!object_name_parse(&before, json_str(JSON_GET(open, "tree"))) ||
        !json_to_count(&before_ms, JSON_GET(open, "atMs")))
        return ALGAL_OK;
    algal_status status = connect(state, home, session, err);
    if (status == ALGAL_OK)
        status = snapshot_take(&after, state->camera, err);
    if (status == ALGAL_OK && strcmp(before.hex, after.hex) != 0)
        status = snapshot_changes(out, arena, state->camera, before, (int64_t)before_ms, after, err);
    if (status != ALGAL_OK) {
        *out = (change_set){};
        error_at(err, "this turn cannot be undone");
    }
    /* Even after a failure: left open, the turn would be blamed for whatever the person does next. */
    TRY(keep(session,
             JSON_OBJECT(arena, MEMBER("turn", JSON_GET(open, "turn")), MEMBER_IF(interrupted, "interrupted", true)),
             out, err));
    return status;
}

static void close_interrupted_turn(undo_state *state, const char *home, agent_session *session)
{
    SCOPED_ARENA(scratch);
    SCOPED_ERROR(lost);
    if (!state->turn_is_open)
        (void)close_turn(&(change_set){}, &scratch, state, home, session, &lost);
}

void undo_opened(void *context, agent_session *session)
{
    /* The open turn is running in another editor, which will close it. */
    if (session->opened_mid_turn)
        return;
    undo_state *state = state_of(session);
    SCOPED_LOCK(&state->lock);
    close_interrupted_turn(state, context, session);
}

static algal_status open_turn(undo_state *state, const char *home, agent_turn *turn, algal_error *err)
{
    algal_arena *arena = turn->arena;
    object_name tree;
    TRY(connect(state, home, turn->session, err));
    TRY(snapshot_take(&tree, state->camera, err));
    const algal_json *open =
        JSON_OBJECT(arena, MEMBER("turn", turn->number), MEMBER("tree", tree.hex), MEMBER("atMs", os_wall_ms()));
    TRY(session_set_note(turn->session, NOTE,
                         JSON_WITH(arena, session_note(arena, turn->session, NOTE), MEMBER("open", open)), err));
    state->turn_is_open = true;
    return ALGAL_OK;
}

algal_status undo_before_turn(void *context, agent_turn *turn, algal_error *)
{
    undo_state *state = state_of(turn->session);
    SCOPED_LOCK(&state->lock);
    SCOPED_ERROR(failure);
    close_interrupted_turn(state, context, turn->session);
    if (open_turn(state, context, turn, &failure) == ALGAL_OK) {
        state->has_objected = false;
    } else if (!state->has_objected) {
        algal_str cause = markdown_code(turn->arena, algal_error_describe(turn->arena, &failure));
        state->objection = failure.code == ALGAL_INPUT_MISSING
                               ? str_of(NO_UNDO)
                               : STR_JOIN(&state->arena, STR("There is no undo here: "), cause);
    }
    return ALGAL_OK;
}

/* A turn that only talked has no need to hear that it cannot be undone. */
static algal_status may_have_edited(bool *out, agent_turn *turn, algal_error *err)
{
    *out = !turn->command.ptr && turn->executor && executor_is_coding_agent(turn->executor);
    for (size_t i = turn->first_message; !*out && i < session_message_count(turn->session); i++) {
        SCOPED_ARENA(scratch);
        const algal_json *message;
        TRY(session_message(&message, &scratch, turn->session, i, err));
        algal_str tool = json_str(JSON_GET(message, "tool"));
        *out = str_is(tool, "fs.edit.v1") || str_is(tool, "fs.write.v1") || str_is(tool, "shell.run.v1");
    }
    return ALGAL_OK;
}

algal_status undo_after_turn(void *context, agent_turn *turn, algal_error *err)
{
    undo_state *state = state_of(turn->session);
    SCOPED_LOCK(&state->lock);
    if (!state->turn_is_open) {
        if (state->has_objected || !state->objection.ptr)
            return ALGAL_OK;
        TRY(may_have_edited(&state->has_objected, turn, err));
        if (state->has_objected)
            session_say(turn->session, state->objection);
        return ALGAL_OK;
    }
    SCOPED_ARENA(scratch);
    change_set changes;
    TRY(close_turn(&changes, &scratch, state, context, turn->session, err));
    if (changes.files.count)
        diffs_show(turn, state->source, &changes, str_format(&scratch, "Turn %zu changed", turn->number).ptr);
    return ALGAL_OK;
}

/* ---- Commands ---- */

typedef struct kept_turn {
    const algal_json *note;
    const algal_json *entry; /* nullptr when there is none */
    uint64_t number;
    change_set changes;
} kept_turn;

/* The latest that fits what was typed: a turn's number, or nothing. */
static algal_status find_turn(kept_turn *out, undo_state *state, const char *home, agent_turn *turn, bool skip_undone,
                              algal_error *err)
{
    algal_arena *arena = turn->arena;
    algal_str typed = str_trim(turn->text);
    char *end;
    uint64_t wanted = strtoul(str_cstr(arena, typed), &end, 10);
    if (*end || (typed.len && !wanted))
        return FAIL(err, ALGAL_PARSE_FAILED, "give a turn's number, or nothing for the last that changed files");
    TRY(connect(state, home, turn->session, err));
    close_interrupted_turn(state, home, turn->session);

    *out = (kept_turn){.note = session_note(arena, turn->session, NOTE)};
    EACH_ITEM (entry, JSON_GET(out->note, "turns")) {
        uint64_t number;
        if (json_to_count(&number, JSON_GET(*entry, "turn")) && (!wanted || number == wanted) &&
            !(skip_undone && JSON_GET(*entry, "undone")))
            *out = (kept_turn){out->note, *entry, .number = number};
    }
    algal_digest ref;
    algal_str bytes;
    if (!algal_digest_parse(&ref, json_str(JSON_GET(out->entry, "changesRef"))))
        return ALGAL_OK;
    TRY(store_get_blob(&bytes, arena, turn->session->store, ref, err));
    return bytes.ptr ? changes_decode(&out->changes, arena, bytes, err)
                     : FAIL(err, ALGAL_STORE_MISS, "the store has lost the patch of turn %lu", out->number);
}

static const char *caveat_of(const kept_turn *found)
{
    return JSON_GET(found->entry, "interrupted")
               ? " It was interrupted, so its patch holds all that changed until the session was opened again."
               : "";
}

static algal_status say_patch(agent_turn *turn, algal_str lead, const change_set *changes, algal_error *err)
{
    algal_arena *arena = turn->arena;
    algal_str patch;
    TRY(changes_patch(&patch, arena, changes, PATCH_UTF8, err));
    algal_str rest = patch.len > MAX_SHOWN_PATCH_BYTES
                         ? str_format(arena, "\n\n%zu more bytes are not shown.", patch.len - MAX_SHOWN_PATCH_BYTES)
                         : STR("");
    algal_str block = markdown_block(arena, "diff", text_head(patch, MAX_SHOWN_PATCH_BYTES));
    session_say(turn->session, STR_JOIN(arena, lead, STR("\n\n"), block, rest));
    return ALGAL_OK;
}

algal_status diff_command(void *context, agent_turn *turn, algal_error *err)
{
    undo_state *state = state_of(turn->session);
    SCOPED_LOCK(&state->lock);
    kept_turn found;
    TRY(find_turn(&found, state, context, turn, false, err));
    if (!found.entry) {
        session_say(turn->session,
                    str_trim(turn->text).len ? STR("That turn changed no file.") : STR("No turn has changed a file."));
        return ALGAL_OK;
    }
    algal_str lead =
        str_format(turn->arena, "Turn %lu changed %s%s.%s", found.number, diffs_count(turn->arena, &found.changes),
                   JSON_GET(found.entry, "undone") ? ", and has been undone" : "", caveat_of(&found));
    return say_patch(turn, lead, &found.changes, err);
}

algal_status undo_command(void *context, agent_turn *turn, algal_error *err)
{
    algal_arena *arena = turn->arena;
    undo_state *state = state_of(turn->session);
    SCOPED_LOCK(&state->lock);
    kept_turn found;
    TRY(find_turn(&found, state, context, turn, true, err));
    if (!found.entry) {
        session_say(turn->session, STR("There is nothing to undo."));
        return ALGAL_OK;
    }
    change_set reversed = changes_reversed(arena, &found.changes);
    TRY_AT(apply_in_session(turn, state->source, &reversed, err), err, "turn %lu was not undone", found.number);

    json_items turns = {};
    EACH_ITEM (entry, JSON_GET(found.note, "turns"))
        PUSH(arena, &turns, *entry == found.entry ? JSON_WITH(arena, *entry, MEMBER("undone", true)) : *entry);
    TRY(session_set_note(turn->session, NOTE, JSON_OBJECT(arena, MEMBER("turns", json_array_of(arena, turns))), err));
    diffs_show(turn, state->source, &reversed, "Restored");
    session_say(turn->session,
                str_format(arena, "Undid turn %lu, in %s.%s `/diff %lu` still shows its patch.", found.number,
                           diffs_count(arena, &reversed), caveat_of(&found), found.number));
    return ALGAL_OK;
}
