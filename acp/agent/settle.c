/* A write that was interrupted may or may not have happened. It is never simply run again: the person says which. */
#include "acp/agent/turn.h"
#include "kernel/manifest/program.h"
#include "kernel/process/process.h"

static const char LOST_RESULT[] = "This was interrupted. The person says that it took effect; its output is lost.";

typedef struct unknown_write {
    running_turn *turn;
    process_step step;
    const algal_tool *tool; /* nullptr for an executor's */
    algal_str name;
} unknown_write;

/* What can stand for the lost result without misleading anyone, or nullptr: a model can be told, a program cannot. */
static const algal_json *stand_in_result(const unknown_write *write)
{
    algal_arena *arena = &write->turn->arena;
    bool for_a_model = write->turn->progress.conversation;
    if (write->turn->result)
        return write->turn->result;
    if (!write->tool)
        return for_a_model ? JSON(arena, LOST_RESULT) : nullptr;

    const algal_json *result = json_empty_object();
    EACH (port, write->tool->signature.outputs) {
        if (!for_a_model && !port->optional)
            return nullptr;
        if (for_a_model && port->type == ALGAL_PORT_TEXT && !port->many)
            result = JSON_WITH(arena, result, MEMBER_AT(port->name, LOST_RESULT));
    }
    return result;
}

static const algal_json *question(algal_arena *arena, algal_str title, algal_str text)
{
    return JSON_OBJECT(arena, MEMBER("title", title), MEMBER("kind", "other"), MEMBER("status", "pending"),
                       MEMBER("content", text_content(arena, text)));
}

static const algal_json *describe(const unknown_write *write, bool has_result)
{
    algal_arena *arena = &write->turn->arena;
    if (write->turn->progress.conversation && !write->tool)
        return question(arena, STR("Did the agent finish its turn?"),
                        STR("It may have changed files or run commands. Check, then say how to go on."));
    const algal_json *inputs = JSON_GET(write->step.request, "inputs");
    const algal_json *subject = inputs ? inputs : JSON_GET(write->step.request, "prompt");
    algal_str text = STR_JOIN(
        arena, STR("Cell "), markdown_code(arena, write->step.path), STR(" was interrupted in a call to "),
        markdown_code(arena, write->name), STR(", which may or may not have taken effect. Check, then say which."),
        has_result
            ? STR("")
            : STR(" If it did, decide later and send `/resume RESULT`, with what it would have returned as JSON."),
        STR("\n\n"), subject ? markdown_excerpt(arena, subject) : STR(""));
    return question(arena, STR_JOIN(arena, STR("Did "), write->name, STR(" take effect?")), text);
}

/* A client that answers by kind alone must never pick the option that runs the write again. */
static algal_status ask(process_settlement *out, const unknown_write *write, algal_error *err)
{
    running_turn *turn = write->turn;
    algal_arena *arena = &turn->arena;
    const algal_json *result = stand_in_result(write);
    json_items options = {};
    if (result)
        PUSH(arena, &options, permission_option(arena, STR("done"), STR("It did: go on from there"), "allow_once"));
    PUSH(arena, &options, permission_option(arena, STR("failed"), STR("Count it as failed"), "reject_once"));
    PUSH(arena, &options, permission_option(arena, STR("not-done"), STR("It did not: run it again"), "reject_once"));
    PUSH(arena, &options, permission_option(arena, STR("later"), STR("Decide later"), "reject_once"));

    const algal_json *fields = describe(write, result);
    algal_str call = progress_new_call(arena, turn, fields);
    size_t index;
    algal_status status = permission_request(&index, turn, JSON_WITH(arena, fields, MEMBER("toolCallId", call)),
                                             json_array_of(arena, options), err);
    if (status == ALGAL_CANCELLED)
        return status;
    if (status != ALGAL_OK || index == options.count - 1) {
        turn->failure = STR_JOIN(arena, STR("It is still unknown whether "), markdown_code(arena, write->name),
                                 STR(" took effect."));
        return FAIL(err, ALGAL_EFFECT_SUSPENDED, "the write is not settled");
    }
    algal_str chosen = json_str(JSON_GET(options.items[index], "optionId"));
    *out = str_is(chosen, "done")
               ? (process_settlement){SETTLE_DONE, result}
               : (process_settlement){.verdict = str_is(chosen, "failed") ? SETTLE_FAILED : SETTLE_NOT_DONE};
    progress_update_call(turn, call,
                         JSON_OBJECT(arena, MEMBER("status", "completed"),
                                     MEMBER("title", STR_JOIN(arena, write->name, STR(": settled as "), chosen))));
    return ALGAL_OK;
}

algal_status settle_unknown_write(bool *out, running_turn *turn, const algal_host *host, algal_str process,
                                  algal_error *err)
{
    SCOPED_ARENA(scratch);
    process_state state;
    unknown_write write = {.turn = turn};
    TRY(process_inspect(&state, &scratch, host->store, process, err));
    if (state.status == PROCESS_UNCERTAIN)
        TRY(process_open_step(&write.step, &scratch, host->store, &state, err));
    *out = write.step.path.ptr && !write.step.repeatable;
    if (!*out)
        return ALGAL_OK;
    write.name = write.step.executor;
    if (str_strip_prefix(&write.name, STR("tool:")))
        write.tool = host_find_tool(host, write.name);

    /* A tool that was still waiting for permission had done nothing. */
    process_settlement settlement = {.verdict = SETTLE_NOT_DONE};
    if (turn->past.was_asking && write.tool)
        TRY(transcript_commit(&turn->session->transcript, (log_entry){.asking = algal_json_bool(false)}, err));
    else
        TRY(ask(&settlement, &write, err));
    turn->past.was_asking = false;
    turn->result = nullptr;
    return process_settle(host->store, process, state.digest, settlement, err);
}
