/* A cell on a coding agent: the request becomes a task in words, and the agent's last words become the output. */
#include "adapters/agents/agent.h"
#include "adapters/models/answer.h"
#include "adapters/models/decide.h"
#include "kernel/base/text.h"
#include "kernel/manifest/ports.h"
#include "kernel/os/file.h"
#include "kernel/run/run.h"

#include <errno.h>
#include <sys/stat.h>

/* ---- The task ---- */

static void add_section(buffer *task, algal_str heading, const algal_json *value)
{
    buffer_printf(task, "\n\n<%.*s>\n", STR_ARG(heading));
    buffer_add(task, json_show(task->arena, value));
    buffer_printf(task, "\n</%.*s>", STR_ARG(heading));
}

static void add_offers(buffer *task, const algal_call *call)
{
    buffer_add_cstr(task, "\n\nBeside your own tools you have those below. To call one, end your turn with nothing but "
                          "{\"tool\":NAME,\"inputs\":{...}}; you will be asked again, with its result in toolLog.");
    for (const algal_offer *offer = call->offers; offer < call->offers + call->offer_count; offer++) {
        buffer_printf(task, "\n- %.*s: %.*s Inputs: ", STR_ARG(offer->name), STR_ARG(offer->description));
        buffer_add_json(task, ports_json_schema(task->arena, offer->signature->inputs));
    }
}

static algal_str describe_task(algal_arena *arena, const coding_agent *agent, const algal_request *request,
                               const algal_call *call)
{
    buffer task = {.arena = arena};
    buffer_add(&task, request->prompt);
    EACH_MEMBER (input, JSON_GET(request->context, "inputs"))
        add_section(&task, input->key, input->value);
    EACH_MEMBER (part, request->context)
        if (!str_is(part->key, "inputs") && !str_is(part->key, "turn"))
            add_section(&task, part->key, part->value);
    if (request->questions) {
        add_section(&task, STR("questions"), request->questions);
        buffer_printf(&task, "\n\n%s", decide_instructions);
    }
    if (call->offer_count > 0)
        add_offers(&task, call);
    if (agent->answers_only)
        buffer_add_cstr(&task, "\n\nAnswer from what is written above, without using any tool of your own.");
    if (answer_kind_of(request) != ANSWER_TEXT) {
        buffer_add_cstr(&task, "\n\nYour last message must be one JSON value and nothing else, meeting this schema: ");
        buffer_add_json(&task, answer_schema(arena, request));
    }
    return buffer_str(&task);
}

algal_status coding_empty_folder(const char **out, algal_arena *arena, const coding_agent *agent, algal_error *err)
{
    const char *folder = path_join(arena, agent->home, "empty");
    if ((mkdir(agent->home, S_IRWXU) < 0 && errno != EEXIST) || (mkdir(folder, S_IRWXU) < 0 && errno != EEXIST))
        return FAIL_ERRNO(err, "cannot create %s", folder);
    return path_resolve(out, arena, folder, err);
}

static algal_status find_workspace(const char **out, const coding_agent *agent, const algal_call *call,
                                   algal_error *err)
{
    if (agent->answers_only)
        return coding_empty_folder(out, call->arena, agent, err);
    const agent_turn *turn = turn_of(call);
    *out = call->host->workspace ? call->host->workspace : agent->cwd;
    if (!*out && turn)
        *out = turn->session->cwd;
    return *out ? ALGAL_OK : path_resolve(out, call->arena, ".", err);
}

/* ---- The output ---- */

const algal_json *coding_text_output(algal_str text, const algal_call *call)
{
    const algal_json *output = algal_json_string(call->arena, text);
    while (output->size > call->max_output_bytes && text.len > 0) {
        /* Escapes make the JSON longer than the text, by a share that is about the same throughout. */
        text = text_tail(text, (size_t)((uint64_t)text.len * call->max_output_bytes / (output->size + 8)));
        output = algal_json_string(call->arena, STR_JOIN(call->arena, STR("..."), text));
    }
    return output;
}

/* The message as a call to one of the tools on offer, or nullptr. */
static const algal_json *read_tool_call(algal_str message, const algal_call *call)
{
    SCOPED_ERROR(ignored);
    const algal_request any_json = {.kind = ALGAL_EFFECT_AGENT, .output = json_empty_object()};
    const algal_json *value;
    if (call->offer_count == 0 || answer_from_text(&value, call->arena, &any_json, message, &ignored) != ALGAL_OK)
        return nullptr;
    for (size_t i = 0; i < call->offer_count; i++)
        if (json_is_str(JSON_GET(value, "tool"), call->offers[i].name))
            return value;
    return nullptr;
}

static algal_status execute(algal_answer *out, void *context, const algal_request *request, const algal_call *call,
                            algal_error *err)
{
    const coding_agent *agent = context;
    coding_task task = {.prompt = describe_task(call->arena, agent, request, call),
                        .oversight = agent->answers_only ? CODING_REFUSE : CODING_ASK};
    out->completion = ALGAL_NOT_RUN;
    TRY(find_workspace(&task.workspace, agent, call, err));

    coding_report report = {};
    algal_status status = agent->work(&report, agent, &task, call, err);
    out->completion = report.completion;
    out->usage = report.usage;
    /* A process stops short of recording an unknown outcome, so no failed cell will carry the hint. */
    if (status != ALGAL_OK && report.completion == ALGAL_UNKNOWN && call->process.ptr && err->hint.len > 0)
        call_notify(call, (algal_event){ALGAL_EVENT_NOTICE, .text = algal_error_describe(call->arena, err)});
    TRY(status);
    out->output = read_tool_call(report.last_message, call);
    if (!out->output && answer_kind_of(request) == ANSWER_TEXT)
        out->output = coding_text_output(report.text, call);
    return out->output ? ALGAL_OK : answer_from_text(&out->output, call->arena, request, report.last_message, err);
}

void coding_executor_init(algal_executor *out, coding_agent *agent)
{
    bool acts = !agent->answers_only;
    out->kinds = acts ? ALGAL_EFFECT_AGENT : ALGAL_EFFECT_CLASSIFIER | ALGAL_EFFECT_DECIDE;
    out->side_effects = out->never_retry = out->untimed = acts;
    out->concurrent = !acts;
    out->execute = execute;
    out->context = agent;
}

/* ---- Tasks from elsewhere ---- */

bool executor_is_coding_agent(const algal_executor *executor)
{
    return executor && executor->execute == execute && executor->side_effects;
}

tool_kinds coding_agent_allowed(const algal_executor *executor)
{
    return ((const coding_agent *)executor->context)->allow;
}

algal_status coding_work(coding_report *out, const algal_executor *executor, const coding_task *task,
                         const algal_call *call, algal_error *err)
{
    const coding_agent *agent = executor->context;
    return agent->work(out, agent, task, call, err);
}

algal_str coding_refusal_advice(algal_arena *arena, const coding_report *report)
{
    if (report->refused == 0)
        return (algal_str){};
    buffer advice = {.arena = arena};
    buffer_add_cstr(&advice, "pass");
    for (tool_kind kind = 0; kind <= TOOL_KIND_OTHER; kind++)
        if (report->refused & KIND_BIT(kind))
            buffer_printf(&advice, " --allow %s", tool_kind_names[kind]);
    buffer_add_cstr(&advice, " to let it");
    return buffer_str(&advice);
}
