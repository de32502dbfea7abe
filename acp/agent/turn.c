/* A turn from its prompt to its answer: what is recorded before it, and what the person is told after it. */
#include "acp/agent/turn.h"

#include "kernel/base/text.h"

constexpr size_t TITLE_CHARACTERS = 60;

void turn_remark(running_turn *turn, algal_str markdown)
{
    transcript_say(&turn->session->transcript, markdown, false);
}

void turn_set_prompt(running_turn *turn, const algal_json *blocks)
{
    turn->given = prompt_read(&turn->arena, blocks);
    turn->view.blocks = blocks;
    turn->view.command = turn->given.command;
    turn->view.text = turn->given.text;
}

/* ---- Before ---- */

static algal_str title_of(algal_arena *arena, const algal_json *blocks)
{
    algal_str line = text_first_line(prompt_read_plain(arena, blocks).text, SIZE_MAX);
    algal_str start = text_first_characters(line, TITLE_CHARACTERS);
    return start.len == 0 ? (algal_str){} : start.len < line.len ? STR_JOIN(arena, start, STR("…")) : start;
}

/* Only listings read the card, so its syncs happen beside the turn's own and not ahead of them. */
static void update_card(void *given)
{
    running_turn *turn = given;
    agent_session *session = turn->view.session;
    SCOPED_ARENA(scratch);
    session_card card;
    (void)archive_amend(&card, &scratch, session->store, session->id, turn->card_change, &turn->card_error);
}

static algal_status announce_activity(running_turn *turn, algal_error *err)
{
    algal_arena *arena = &turn->arena;
    agent_session *session = turn->view.session;
    session_card card;
    TRY(archive_get_card(&card, arena, session->store, session->id, err));
    card.updated_ms = (uint64_t)os_wall_ms();
    turn->card_change = (card_change){
        .first_title = card.title.ptr ? (algal_str){} : title_of(arena, turn->view.blocks),
        .turns = turn->serial,
        .updated_ms = card.updated_ms,
    };
    session_update(session, JSON_OBJECT(arena, MEMBER("sessionUpdate", "session_info_update"),
                                        MEMBER("title", turn->card_change.first_title),
                                        MEMBER("updatedAt", JSON_GET(archive_describe(arena, &card), "updatedAt"))));
    return workers_start(&turn->card_writer, update_card, turn, err);
}

/* The claim lasts as long as `claimed`. */
static algal_status begin(running_turn *turn, algal_arena *claimed, algal_error *err)
{
    agent_session *session = turn->view.session;
    transcript *record = &turn->session->transcript;
    bool is_ours;
    TRY(archive_claim(&is_ours, claimed, session->store, session->id, err));
    if (!is_ours)
        return FAIL(err, ALGAL_RECOVERY_BLOCKED, "another editor is running a turn in this session");
    TRY(transcript_read(record, false, err));
    turn->view.number = turn->serial = transcript_turns(record) + 1;
    turn_set_prompt(turn, turn->view.blocks);
    return announce_activity(turn, err);
}

/* Built-in commands are between the person and the agent, and a model is not told of them. */
static bool is_conversation(const running_turn *turn)
{
    for (const agent_command *command = builtin_commands; command->name; command++) {
        if (str_is(turn->view.command, command->name))
            return false;
    }
    return true;
}

/* Without this, a model would take the last prompt as still waiting for its answer. */
static void mark_unfinished_turn(running_turn *turn)
{
    unfinished_turn last;
    if (!transcript_unfinished(&last, &turn->session->transcript) || last.last_prompt + 1 != turn->serial ||
        (last.is_command && !last.was_cut_off))
        return;
    algal_str text = STR_JOIN(
        &turn->arena, last.was_cut_off || last.was_left_waiting ? STR("[Interrupted") : STR("[Cancelled by the user"),
        STR(" here. A call that was under way may or may not have taken effect.]"));
    session_remember(turn->view.session, JSON_OBJECT(&turn->arena, MEMBER("role", "assistant"), MEMBER("text", text)));
}

static algal_status run(running_turn *turn, algal_error *err)
{
    agent_session *session = turn->view.session;
    transcript *record = &turn->session->transcript;
    SCOPED_ERROR(host_error);
    algal_status host_status = session_host(&turn->host, &turn->arena, turn->session, &host_error);
    turn->host.observer = progress_observer(turn);
    turn->host.cancel = turn->cancel;
    turn->host.jobs = 1;
    turn->view.executor = host_conversant(&turn->host);

    if (is_conversation(turn))
        mark_unfinished_turn(turn);
    turn->view.first_message = session_message_count(session);
    const algal_json *message = nullptr;
    algal_status status = is_conversation(turn) ? prompt_message(&message, &turn->view, err) : ALGAL_OK;
    transcript_record(record, (log_entry){.prompt = turn->view.blocks, .editor = record->token, .message = message});
    TRY(status);
    if (host_status != ALGAL_OK)
        return error_move(err, &host_error);
    if (algal_cancel_requested(turn->cancel))
        return FAIL(err, ALGAL_CANCELLED, "cancelled");
    session_announce_options(turn->session);
    return turn_dispatch(turn, err);
}

/* ---- After ---- */

static void run_closing_hooks(running_turn *turn)
{
    EACH (extension, turn->session->agent->setup->extensions) {
        SCOPED_ERROR(err);
        if (extension->after_turn && extension->after_turn(extension->context, &turn->view, &err) != ALGAL_OK)
            turn_remark(turn, markdown_error(&turn->arena, &err));
    }
}

static const char *outcome_of(const running_turn *turn, algal_status status)
{
    if (turn->link_is_open)
        return turn->has_receipt ? algal_outcome_name(turn->outcome) : "uncertain";
    if (status == ALGAL_CANCELLED || status == ALGAL_EFFECT_SUSPENDED)
        return "suspended";
    return status != ALGAL_OK || turn->lacks_model ? "failed" : algal_outcome_name(turn->outcome);
}

/* Tells the person why the turn did not complete. Gives the same as an error's message when it is no fault of theirs
 * or their organism's, and otherwise the absent view. */
static algal_str explain(running_turn *turn, algal_status status, const algal_error *cause)
{
    algal_arena *arena = &turn->arena;
    if (status == ALGAL_CANCELLED || algal_cancel_requested(turn->cancel))
        return (algal_str){};
    if (status == ALGAL_EFFECT_SUSPENDED) {
        turn_remark(turn, STR_JOIN(arena, turn->failure.ptr ? turn->failure : STR("The run is waiting."),
                                   STR(" `/resume` carries it on, now or after a restart.")));
        return (algal_str){};
    }
    if (status != ALGAL_OK) {
        turn_remark(turn, markdown_error(arena, cause));
        if (turn->link_is_open)
            turn_remark(turn, STR("`/resume` tries again from where the run stopped, and `/resume drop` gives it up."));
        return turn->link_is_open ? algal_error_describe(arena, cause) : (algal_str){};
    }
    /* A command that names another reason to stop has explained it. */
    if (strcmp(turn->view.stop_reason, "end_turn") != 0)
        return (algal_str){};
    if (turn->failure.ptr)
        turn_remark(turn, turn->failure);
    if (turn->lacks_model)
        turn_remark(turn, str_of(SETUP_ADVICE));
    return turn->failure.ptr && !turn->lacks_model ? turn->provider_says : (algal_str){};
}

static algal_status conclude(running_turn *turn, algal_status status, const algal_error *cause, algal_error *err)
{
    algal_arena *arena = &turn->arena;
    transcript *record = &turn->session->transcript;
    algal_str fault = explain(turn, status, cause);
    if (turn->links > 0)
        run_closing_hooks(turn);
    transcript_wrap_up(record, false);

    const char *outcome = outcome_of(turn, status);
    const algal_json *meta =
        JSON_OBJECT(arena, MEMBER("algal", JSON_OBJECT(arena, MEMBER("outcome", outcome),
                                                       MEMBER_IF(turn->has_receipt, "receiptRef", turn->receipt_ref))));
    turn->reply = JSON_OBJECT(arena, MEMBER("stopReason", turn->view.stop_reason), MEMBER("_meta", meta));
    /* Only an editor that can run the set-up has anything to offer for this error. */
    if (turn->lacks_model && editor_can_run_setup(turn->session->agent))
        turn->fault = rpc_fault(arena, RPC_AUTH_REQUIRED, STR("No model is set up yet: run `algal setup`"), meta);
    else if (fault.ptr)
        turn->fault = rpc_fault(arena, RPC_INTERNAL_ERROR, fault, meta);

    bool resumable = turn->link_is_open || status == ALGAL_CANCELLED || status == ALGAL_EFFECT_SUSPENDED ||
                     (turn->view.resumed && turn->links < turn->past.links);
    return transcript_commit(record,
                             (log_entry){.ended = str_of(outcome),
                                         .resumable = resumable,
                                         .cancelled = algal_cancel_requested(turn->cancel)},
                             err);
}

static algal_status take(running_turn *turn, algal_error *err)
{
    SCOPED_ARENA(claimed);
    SCOPED_ERROR(cause);
    TRY(begin(turn, &claimed, err));
    algal_status status = run(turn, &cause);
    status = conclude(turn, status, &cause, err);
    workers_wait(&turn->card_writer);
    if (status == ALGAL_OK && turn->card_error.code != ALGAL_OK)
        status = error_move(err, &turn->card_error);
    algal_error_free(&turn->card_error);
    return status;
}

void turn_take(running_turn *turn)
{
    turn->view.session = &turn->session->view;
    turn->view.arena = &turn->arena;
    turn->view.host = &turn->host;
    turn->view.cancel = turn->cancel;
    turn->view.stop_reason = "end_turn";

    SCOPED_ERROR(err);
    if (take(turn, &err) != ALGAL_OK)
        turn->fault = fault_of_error(&turn->arena, &err, JSON(&turn->arena, turn->view.session->id));
}
