/* One task on an ACP agent, in a process and a session of its own, and the host entry that admits such an agent. */
#include "adapters/agents/agent.h"
#include "adapters/agents/presets.h"
#include "kernel/os/file.h"
#include "kernel/run/run.h"

constexpr size_t MAX_REFUSALS_KEPT = 8;
/* Short, since an editor may be waiting for its cancel to be answered. */
constexpr int64_t CANCEL_GRACE_MS = 25;

/* ---- What the agent sends ---- */

typedef struct errand {
    const coding_agent *agent;
    const coding_task *task;
    const algal_call *call;
    pthread_mutex_t observer; /* it is called from the reading thread as well as from ours */
} errand;

static void notify(errand *job, algal_event event)
{
    SCOPED_LOCK(&job->observer);
    call_notify(job->call, event);
}

static void pass_notice(void *context, algal_str text)
{
    notify(context, (algal_event){ALGAL_EVENT_NOTICE, .text = text});
}

static void pass_update(void *context, delegate *, const algal_json *update)
{
    errand *job = context;
    algal_str kind = json_str(JSON_GET(update, "sessionUpdate"));
    algal_str text = json_str(JSON_GET(JSON_GET(update, "content"), "text"));
    if (job->task->oversight == CODING_REFUSE)
        return;
    if (str_is(kind, "agent_message_chunk") && text.ptr)
        notify(job, (algal_event){ALGAL_EVENT_TEXT, .text = text});
    else if (str_is(kind, "agent_thought_chunk") && text.ptr)
        notify(job, (algal_event){ALGAL_EVENT_THOUGHT, .text = text});
    else if (str_starts_with(kind, STR("tool_call")) || str_is(kind, "plan"))
        notify(job, (algal_event){ALGAL_EVENT_UPDATE, .value = update});
}

/* What the person is approving. A title is kept only in part, and the end of a long command matters too. */
static const algal_json *describe_request(algal_arena *arena, const delegate_call *tool, const algal_json *fields)
{
    algal_str title = json_str(JSON_GET(fields, "title"));
    if (tool->change.ptr && tool->kind != TOOL_KIND_EXECUTE)
        return JSON_OBJECT(arena, MEMBER("change", tool->change));
    return JSON_OBJECT(
        arena, MEMBER("input", JSON_GET(fields, "rawInput")), MEMBER_IF(title.len > tool->title.len, "title", title),
        MEMBER_IF(tool->paths.count > 0, "files", str_join(arena, tool->paths.items, tool->paths.count, STR("\n"))));
}

/* Gives nullptr when nobody is there. */
static const algal_json *ask_person(algal_arena *arena, errand *job, const delegate_call *tool,
                                    const algal_json *params)
{
    const algal_json *options = JSON_GET(params, "options");
    json_items labels = {};
    EACH_ITEM (option, options) {
        algal_str name = json_str(JSON_GET(*option, "name"));
        PUSH(arena, &labels, JSON(arena, name.ptr ? name : STR("unnamed option")));
    }
    algal_question question = {
        .prompt = str_format(arena, "%s asks permission (%s): %.*s", job->agent->program.name,
                             tool_kind_names[tool->kind], STR_ARG(tool->title)),
        .subject = describe_request(arena, tool, JSON_GET(params, "toolCall")),
        .labels = json_array_of(arena, labels),
        .permission = params,
    };
    SCOPED_ERROR(unanswered);
    SCOPED_LOCK(&job->observer);
    size_t chosen = 0;
    algal_status status = labels.count > 0 ? call_ask(&chosen, job->call, question, &unanswered) : ALGAL_CANCELLED;
    if (status == ALGAL_EFFECT_SUSPENDED)
        return nullptr;
    if (status == ALGAL_CAPABILITY_DENIED)
        return policy_answer(arena, options, false);
    return policy_outcome(arena, status == ALGAL_OK ? json_item(options, chosen) : nullptr);
}

static const algal_json *decide(algal_arena *arena, errand *job, const delegate_call *tool, const algal_json *params)
{
    const coding_task *task = job->task;
    const algal_json *options = JSON_GET(params, "options");
    if (algal_cancel_requested(job->call->host->cancel))
        return policy_outcome(arena, nullptr);
    const agent_turn *turn = task->oversight == CODING_ASK ? turn_of(job->call) : nullptr;
    mode_verdict verdict = turn ? policy_mode_verdict(turn->session, tool->kind, tool->paths) : VERDICT_ASK;
    if (task->oversight == CODING_REFUSE || verdict == VERDICT_REFUSE)
        return policy_answer(arena, options, false);
    if (verdict == VERDICT_ALLOW || ((task->allow | job->agent->allow) & KIND_BIT(tool->kind)))
        return policy_answer(arena, options, true);
    const algal_json *answer = task->oversight == CODING_ASK ? ask_person(arena, job, tool, params) : nullptr;
    if (answer)
        return answer;
    bool allow = policy_stays_inside(task->workspace, tool->kind, tool->paths);
    if (!allow)
        pass_notice(job, str_format(arena, "refused \"%.*s\"; pass --allow %s to let %s do that", STR_ARG(tool->title),
                                    tool_kind_names[tool->kind], job->agent->program.name));
    return policy_answer(arena, options, allow);
}

/* Asking the person holds up the reading, which keeps the agent's other output from running through the question. */
static void answer_message(void *context, delegate *agent, rpc_message *message)
{
    if (!message->id || !str_is(message->method, "session/request_permission")) {
        rpc_refuse(message, RPC_METHOD_NOT_FOUND, "ALGAL does not offer this method");
        return;
    }
    delegate_call tool = delegate_permission_begin(&message->arena, agent, message->params);
    const algal_json *result = decide(&message->arena, context, &tool, message->params);
    delegate_permission_end(agent, message->params, result);
    rpc_reply(message, result);
}

/* ---- The outcome ---- */

static coding_report report_of(algal_arena *arena, const delegate_turn *turn)
{
    coding_report report = {turn->completion, turn->answered, turn->text, turn->last_message, .usage = turn->usage};
    EACH (tool, turn->calls) {
        report.refused |= tool->refused ? KIND_BIT(tool->kind) : 0;
        if (tool->refused && report.refusals.count < MAX_REFUSALS_KEPT)
            PUSH(arena, &report.refusals, tool->title);
    }
    return report;
}

/* The agent has given a stop reason; this weighs it against what it did. */
static algal_status check_finished(const char *name, const delegate_turn *turn, const coding_report *report,
                                   algal_error *err)
{
    EACH (tool, turn->calls)
        if (delegate_call_is_unsettled(tool))
            return FAIL(err, ALGAL_EFFECT_FAILED, "%s ended its turn with \"%.*s\" unfinished; its outcome is unknown",
                        name, STR_ARG(tool->title));
    if (str_is(turn->stop_reason, "cancelled") && report->refusals.count > 0)
        return FAIL(err, ALGAL_EFFECT_FAILED, "%s gave up when \"%.*s\" was refused", name,
                    STR_ARG(report->refusals.items[report->refusals.count - 1]));
    if (!str_is(turn->stop_reason, "end_turn"))
        return FAIL(err, ALGAL_EFFECT_FAILED, "%s stopped early (%.*s)", name,
                    STR_ARG(str_take(turn->stop_reason, 64)));
    if (turn->calls.count == 0 && str_trim(turn->text).len == 0)
        return FAIL(err, ALGAL_EFFECT_FAILED, "%s ended its turn without saying or doing anything", name);
    return ALGAL_OK;
}

static delegate_setup setup_for(errand *job)
{
    return (delegate_setup){&job->agent->program, job->task->workspace,
                            .listener = {pass_update, answer_message, pass_notice, job},
                            .withheld = job->call->host->withheld};
}

static algal_status work(coding_report *out, const coding_agent *agent, const coding_task *task, const algal_call *call,
                         algal_error *err)
{
    *out = (coding_report){ALGAL_NOT_RUN, .text = STR(""), .last_message = STR("")};
    errand job = {.agent = agent, .task = task, .call = call};
    delegate_setup setup = setup_for(&job);
    const algal_cancel *cancel = call->host->cancel;
    int64_t deadline = os_deadline_in(call->timeout_ms);
    SCOPED_ARENA(process);
    delegate *worker;
    TRY(delegate_open(&worker, &process, &setup, cancel, deadline, err));

    const algal_json *block = JSON_OBJECT(&process, MEMBER("type", "text"), MEMBER("text", task->prompt));
    delegate_turn turn;
    algal_status status =
        delegate_prompt(&turn, call->arena, worker, JSON_ARRAY(&process, block), cancel, deadline, err);
    *out = report_of(call->arena, &turn);
    if (status == ALGAL_CANCELLED) {
        /* Its whole tree is killed before we return, so it is seen to stop whether or not it answers. */
        delegate_await_stop(worker, nullptr, os_deadline_in(CANCEL_GRACE_MS));
        out->completion = turn.completion == ALGAL_NOT_RUN ? ALGAL_NOT_RUN : ALGAL_DONE;
        return status;
    }
    delegate_close(worker);
    TRY(status);
    status = check_finished(agent->program.name, &turn, out, err);
    if (status != ALGAL_OK && out->refused && task->oversight != CODING_REFUSE)
        error_hint(err, "%s", coding_refusal_advice(&process, out).ptr);
    return status;
}

/* ---- The entry ---- */

/* Opens a session and sends no prompt, so nothing is spent. */
static algal_status check_entry(algal_str *out, void *context, const algal_call *call, algal_error *err)
{
    coding_task task = {.workspace = "/", .oversight = CODING_REFUSE};
    errand job = {.agent = context, .task = &task, .call = call};
    delegate_setup setup = setup_for(&job);
    SCOPED_ARENA(process);
    TRY(coding_empty_folder(&setup.cwd, &process, job.agent, err));
    delegate *worker;
    TRY(delegate_open(&worker, &process, &setup, call->host->cancel, os_deadline_in(call->timeout_ms), err));
    delegate_close(worker);
    *out = str_format(call->arena, "%s starts and opens a session", job.agent->program.name);
    return ALGAL_OK;
}

static algal_str last_path_part(algal_str word)
{
    algal_str part = word;
    for (algal_str rest = word; str_split(&part, &rest, STR("/")) && rest.ptr;) {
    }
    if (!str_strip_suffix(&part, STR("'")))
        str_strip_suffix(&part, STR("\""));
    return part;
}

/* Such as "node agent.js". A name goes into receipts, so variables and options, which may hold a key, stay out. */
static const char *name_shell_command(algal_arena *arena, const char *command)
{
    str_list words = {};
    for (algal_str word, rest = str_of(command); words.count < 2 && str_split(&word, &rest, STR(" "));) {
        if (words.count > 0 && (str_starts_with(word, STR("-")) || str_contains(word, STR("="))))
            break;
        if (word.len > 0 && !str_contains(word, STR("=")) && !str_is(word, "exec"))
            PUSH(arena, &words, last_path_part(word));
    }
    return words.count > 0 ? str_join(arena, words.items, words.count, STR(" ")).ptr : "the agent";
}

static delegate_program read_program(algal_arena *arena, json_cursor entry)
{
    json_cursor at = AT(entry, "preset");
    const coding_preset *preset = at.value ? coding_preset_named(read_id(at)) : nullptr;
    READ_CHECK(at, !at.value || (preset && !preset->is_xcb), "there is no ACP agent of that name");
    delegate_program program = preset ? preset->program : (delegate_program){};
    program.argv = entry_read_argv(arena, AT(entry, "argv"));
    if (preset || !read_ok(entry))
        return program;
    const char *const *argv = program.argv;
    bool is_shell = str_is(str_of(argv[0]), "sh") && str_is(str_of(argv[1]), "-c") && argv[2];
    program.name = is_shell ? name_shell_command(arena, argv[2]) : argv[0];
    return program;
}

static const algal_json *read_entry(algal_executor *out, const entry_source *source)
{
    json_cursor at = source->at;
    READ_KEYS(at, "kind", "argv", "cwd", "preset", "allow", "answersOnly");
    coding_agent *agent = NEW(source->arena, coding_agent);
    agent->program = read_program(source->arena, at);
    agent->cwd = entry_read_folder(source->arena, AT(at, "cwd"));
    agent->home = source->home;
    agent->answers_only = read_bool_or(AT(at, "answersOnly"), false);
    agent->work = work;
    if (AT(at, "allow").value && read_list(AT(at, "allow"), TOOL_KIND_OTHER + 1))
        READ_EACH (kind, AT(at, "allow"))
            agent->allow |= KIND_BIT(read_choice(kind, tool_kind_names));
    READ_CHECK(AT(at, "allow"), !agent->answers_only || agent->allow == 0, "an entry with answersOnly allows nothing");
    coding_executor_init(out, agent);
    return JSON_WITH(source->arena, at.value, MEMBER("cwd", entry_or_null(AT(at, "cwd"))));
}

const executor_kind acp_kind = {.name = "acp", .read = read_entry, .check = check_entry};
