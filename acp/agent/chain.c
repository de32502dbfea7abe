/* The links of a turn. Each is the durable process `SESSION-TURN-LINK`. */
#include "acp/agent/evidence.h"
#include "acp/agent/turn.h"
#include "kernel/manifest/program.h"
#include "kernel/process/process.h"

static algal_str link_name(algal_arena *arena, const running_turn *turn, size_t link)
{
    return str_format(arena, "%.*s-%zu-%zu", STR_ARG(turn->view.session->id), turn->view.number, link + 1);
}

/* The log names a link before its process is made, so a crash may have left only the name. */
static algal_status find_link(process_state *out, algal_arena *arena, running_turn *turn, size_t link, algal_error *err)
{
    *out = (process_state){};
    if (link >= turn->past.links)
        return ALGAL_OK;
    return process_peek(out, arena, turn->view.session->store, link_name(arena, turn, link), err);
}

algal_status chain_has_next(bool *out, running_turn *turn, algal_error *err)
{
    SCOPED_ARENA(scratch);
    process_state state;
    TRY(find_link(&state, &scratch, turn, turn->links, err));
    *out = state.json;
    return ALGAL_OK;
}

static void run_opening_hooks(running_turn *turn)
{
    EACH (extension, turn->session->agent->setup->extensions) {
        SCOPED_ERROR(err);
        if (extension->before_turn && extension->before_turn(extension->context, &turn->view, &err) != ALGAL_OK)
            turn_remark(turn, markdown_error(&turn->arena, &err));
    }
}

static algal_status start(process_state *out, algal_arena *arena, running_turn *turn, const turn_plan *plan,
                          const algal_json *args, algal_error *err)
{
    size_t link = turn->links - 1;
    store_batch with = {.arena = arena};
    process_spec spec = {.name = link_name(arena, turn, link),
                         .manifest = plan->manifest,
                         .args = args,
                         .max_generations = PROCESS_MAX_GENERATIONS,
                         .needs = STR("editor"),
                         .with = &with};
    algal_digest tools = batch_add_object(&with, STORE_VALUES, tool_signatures(arena, plan->host));
    if (link >= turn->past.links)
        TRY(transcript_commit(&turn->session->transcript, (log_entry){.run = spec.name, .tools = JSON(arena, tools)},
                              err));
    progress_begin(turn, plan, 0);
    return process_start(out, arena, plan->host, &spec, err);
}

static algal_status carry_on(process_state *state, algal_arena *arena, running_turn *turn, turn_plan *plan,
                             algal_error *err)
{
    TRY(host_find_manifest(&plan->manifest, arena, plan->host, state->manifest_digest, err));
    if (!plan->manifest)
        return FAIL(err, ALGAL_STORE_MISS, "the store has lost the organism of this turn");
    progress_begin(turn, plan, turn->past.shown);
    return process_continue(state, arena, plan->host, state->name, err);
}

/* Runs the link until it ends, waits, or meets an error that no person can settle. */
static algal_status advance(process_state *state, algal_arena *arena, running_turn *turn, turn_plan *plan,
                            const algal_json *args, algal_error *err)
{
    algal_str name = link_name(arena, turn, turn->links - 1);
    algal_status status =
        state->json ? carry_on(state, arena, turn, plan, err) : start(state, arena, turn, plan, args, err);
    while (status == ALGAL_RECOVERY_BLOCKED) {
        bool settled;
        progress_end(turn);
        TRY(settle_unknown_write(&settled, turn, plan->host, name, err));
        if (!settled)
            return status;
        algal_error_free(err);
        progress_begin(turn, plan, turn->progress.shown);
        status = process_continue(state, arena, plan->host, name, err);
    }
    return status;
}

static algal_str describe_failure(running_turn *turn, const algal_receipt *receipt)
{
    algal_arena *arena = &turn->arena;
    const agent_table *setup = turn->session->agent->setup;
    buffer text = {.arena = arena};
    buffer_printf(&text, "Cell %s failed (%s):\n\n", markdown_code(arena, receipt->failure.path).ptr,
                  algal_status_name(receipt->failure.code));
    buffer_add(&text, markdown_plain(arena, receipt->failure.message));
    if (turn->effect_hint.len > 0)
        buffer_add(&text, STR_JOIN(arena, STR("\n\n"), markdown_plain(arena, turn->effect_hint)));
    algal_str place = turn->organism_path && setup->locate_failure
                          ? setup->locate_failure(setup->context, arena, turn->organism_path, receipt)
                          : (algal_str){};
    if (place.len > 0)
        buffer_add(&text, STR_JOIN(arena, STR("\n\n"), markdown_block(arena, "", place)));
    return buffer_str(&text);
}

static algal_str describe_wait(algal_arena *arena, const algal_receipt *receipt)
{
    algal_str deepest = {};
    EACH_MEMBER (record, receipt->cells) {
        if (json_is_str(JSON_GET(record->value, "status"), STR("suspended")) && record->key.len > deepest.len)
            deepest = record->key;
    }
    return STR_JOIN(arena, STR("The run is waiting at "), markdown_code(arena, deepest), STR("."));
}

/* A power cut can take the end of the log from a run that is itself safe. */
static void say_missed_answer(running_turn *turn, const algal_receipt *receipt)
{
    size_t count = json_count(receipt->effects);
    algal_str answer = json_str(JSON_GET(json_item(receipt->effects, count - 1), "output"));
    if (turn->links >= turn->past.links && turn->progress.conversation && turn->progress.shown < count && answer.ptr)
        session_say(turn->view.session, answer);
}

static algal_status take_outcome(running_turn *turn, const process_state *state, algal_error *err)
{
    const algal_receipt *receipt = &state->receipt;
    turn->has_receipt = true;
    turn->receipt_ref = state->receipt_ref;
    turn->outcome = receipt->outcome;
    turn->link_is_open = !process_has_ended(state);
    if (receipt->outcome == ALGAL_COMPLETE)
        say_missed_answer(turn, receipt);
    if (receipt->outcome == ALGAL_FAILED) {
        turn->failure = describe_failure(turn, receipt);
        turn->lacks_model = receipt->failure.code == ALGAL_EFFECT_UNBOUND && !turn->view.executor;
    }
    if (algal_cancel_requested(turn->cancel) && receipt->outcome != ALGAL_COMPLETE)
        return FAIL(err, ALGAL_CANCELLED, "cancelled");
    if (receipt->outcome != ALGAL_SUSPENDED)
        return ALGAL_OK;
    turn->failure = describe_wait(&turn->arena, receipt);
    return FAIL(err, ALGAL_EFFECT_SUSPENDED, "the run is waiting");
}

algal_status chain_run(algal_receipt *out, algal_arena *arena, running_turn *turn, turn_plan *plan,
                       const algal_json *args, algal_error *err)
{
    if (algal_cancel_requested(turn->cancel))
        return FAIL(err, ALGAL_CANCELLED, "cancelled");
    process_state state;
    TRY(find_link(&state, arena, turn, turn->links, err));
    if (turn->links++ == 0)
        run_opening_hooks(turn);
    turn->view.retracing = turn->links < turn->past.links;
    turn->has_receipt = turn->lacks_model = false;
    turn->failure = turn->provider_says = turn->effect_hint = (algal_str){};
    if (!plan->host)
        plan->host = &turn->host;

    algal_status status = advance(&state, arena, turn, plan, args, err);
    progress_end(turn);
    if (status != ALGAL_OK) {
        SCOPED_ERROR(unreadable);
        algal_str name = link_name(arena, turn, turn->links - 1);
        turn->link_is_open =
            process_peek(&state, arena, turn->view.session->store, name, &unreadable) != ALGAL_OK || state.json;
        return status;
    }
    *out = state.receipt;
    return take_outcome(turn, &state, err);
}

algal_status turn_run(algal_receipt *out, algal_arena *arena, agent_turn *turn, const turn_plan *plan, algal_error *err)
{
    turn_plan own = *plan;
    const algal_json *inputs = plan->inputs ? plan->inputs : json_empty_object();
    return chain_run(out, arena, running(turn), &own, manifest_arguments(arena, plan->manifest, inputs), err);
}

bool run_was_stopped(const algal_receipt *receipt)
{
    return receipt->outcome == ALGAL_FAILED && str_is(receipt->failure.message, "the call was cancelled while it ran");
}
