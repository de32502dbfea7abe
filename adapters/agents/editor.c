/* A coding agent as the one who answers in an editor: each turn is one run, whose one effect is the agent's turn. */
#include "acp/agent/transcript.h"
#include "acp/client/briefing.h"
#include "acp/client/resident.h"
#include "adapters/agents/agent.h"
#include "kernel/base/text.h"
#include "kernel/store/store.h"

constexpr size_t QUOTED_PROMPT_BYTES = 16'384;

static const char organism[] = {
#embed "adapters/agents/delegate.algal.json"
};

static resident_choice choice_of(const algal_executor *executor)
{
    const coding_agent *agent = executor_is_coding_agent(executor) ? executor->context : nullptr;
    return agent && agent->program.argv ? (resident_choice){&agent->program, agent->allow} : (resident_choice){};
}

static const char *known_stop_reason(algal_str reason)
{
    static const char *const reasons[] = {"max_tokens", "max_turn_requests", "refusal", "cancelled"};
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        if (str_is(reason, reasons[i]))
            return reasons[i];
    return "end_turn";
}

/* The agent lives on and may have meant to leave a call running, so the person and the receipt are only told. */
static algal_str add_loose_ends(algal_arena *arena, const agent_turn *turn, const delegate_turn *taken)
{
    algal_str text = taken->text;
    EACH (tool, taken->calls) {
        if (!delegate_call_is_unsettled(tool))
            continue;
        algal_str remark = STR_JOIN(arena, STR("The turn ended with "), markdown_code(arena, tool->title),
                                    STR(" unfinished; its outcome is unknown."));
        session_say(turn->session, remark);
        text = STR_JOIN(arena, text, STR("\n\n"), remark);
    }
    return text;
}

/* An unknown outcome is put to the person, and not reported as a failure; they need its cause in order to answer. */
static algal_status explain_unknown(const agent_turn *turn, algal_status status, const algal_answer *answer,
                                    const algal_error *err)
{
    if (status != ALGAL_OK && status != ALGAL_CANCELLED && answer->completion == ALGAL_UNKNOWN)
        session_say(turn->session, markdown_error(turn->arena, err));
    return status;
}

static algal_status ask_resident(algal_answer *out, void *context, const algal_request *, const algal_call *call,
                                 algal_error *err)
{
    agent_turn *turn = context;
    delegate_turn taken;
    algal_status status = resident_prompt(&taken, turn, choice_of(turn->executor), call, err);
    out->completion = taken.completion;
    out->usage = taken.usage;
    TRY(explain_unknown(turn, status, out, err));
    turn->stop_reason = known_stop_reason(taken.stop_reason);
    out->output = coding_text_output(add_loose_ends(call->arena, turn, &taken), call);
    return ALGAL_OK;
}

/* xcb keeps no session for us, so each turn tells it the conversation. */
static algal_status ask_afresh(algal_answer *out, void *context, const algal_request *, const algal_call *call,
                               algal_error *err)
{
    agent_turn *turn = context;
    out->completion = ALGAL_NOT_RUN;
    if (session_mode_verdict(turn->session, STR("edit")) == VERDICT_REFUSE)
        return FAIL(err, ALGAL_CAPABILITY_DENIED, "the session is read-only, and xcb cannot be held to that");
    coding_task task = {.prompt = briefing_text(call->arena, turn), .workspace = turn->session->cwd};
    coding_report report;
    algal_status status = coding_work(&report, turn->executor, &task, call, err);
    out->completion = report.completion;
    out->output = coding_text_output(report.text, call);
    return explain_unknown(turn, status, out, err);
}

/* Blocks may hold images, and so be far larger than a request may be. */
static algal_status cite_prompt(const algal_json **out, const agent_turn *turn, algal_error *err)
{
    algal_arena *arena = turn->arena;
    algal_digest blocks;
    TRY(store_put_blob(&blocks, turn->session->store, algal_json_text(arena, turn->blocks), err));
    *out = JSON_OBJECT(arena, MEMBER("blocks", blocks), MEMBER("command", turn->command),
                       MEMBER("text", text_head(turn->text, QUOTED_PROMPT_BYTES)));
    return ALGAL_OK;
}

/* The agent knows a command only at the very start of a prompt, so the remark goes last. */
static const algal_json *with_resumption(algal_arena *arena, const algal_json *blocks)
{
    json_items all = {};
    EACH_ITEM (block, blocks)
        PUSH(arena, &all, *block);
    PUSH(arena, &all,
         text_block(arena, STR("\n\nYou were stopped partway through this. Check what is done, and carry on.")));
    return json_array_of(arena, all);
}

static algal_status converse(void *, agent_turn *turn, algal_error *err)
{
    algal_arena *arena = turn->arena;
    algal_executor executor = *turn->executor;
    executor.execute = choice_of(turn->executor).program ? ask_resident : ask_afresh;
    executor.context = turn;
    algal_host host = *turn->host;
    host.executors = &executor;
    host.executor_count = 1;

    const algal_json *document;
    turn_plan plan = {.host = &host, .conversation = true};
    TRY(algal_json_parse(&document, arena, (algal_str){organism, sizeof organism}, err));
    TRY(algal_manifest_parse(&plan.manifest, arena, document, err));
    for (const algal_json *typed = turn->blocks;; turn->blocks = with_resumption(arena, typed)) {
        const algal_json *prompt;
        algal_receipt receipt;
        TRY(cite_prompt(&prompt, turn, err));
        plan.inputs = JSON_OBJECT(arena, MEMBER("prompt", prompt));
        TRY(turn_run(&receipt, arena, turn, &plan, err));
        if (!run_was_stopped(&receipt))
            return ALGAL_OK;
    }
}

static resident_choice choose(agent_session *session)
{
    return choice_of(session_executor(session));
}

static void opened(void *, agent_session *session)
{
    resident_prepare(session, choose);
}

static algal_status set_option(void *, agent_session *session, algal_str id, const algal_json *value, algal_error *err)
{
    return resident_set_option(session, id, value, err);
}

agent_extension coding_agent_extension(void)
{
    return (agent_extension){
        .converse = converse, .converses_with = executor_is_coding_agent, .opened = opened, .set_option = set_option};
}
