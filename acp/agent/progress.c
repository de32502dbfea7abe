/* What the editor sees of a run: its cells as a plan, its effects as tool calls, and its text as it arrives. */
#include "acp/agent/turn.h"

/* A larger input is left out of a tool call, to keep its frame small. */
constexpr size_t MAX_RAW_BYTES = 8192;
/* What a model sees is bounded in bytes, and an editor's meter counts tokens. */
constexpr size_t BYTES_PER_TOKEN = 4;

/* ---- The plan ---- */

enum : uint8_t { NOT_REACHED, RUNNING, COMMITTED, SKIPPED, FAILED, WAITING };

static const struct {
    const char *record_status;
    const char *plan_status;
    const char *remark;
} cell_states[] = {
    [NOT_REACHED] = {"", "pending", ""},
    [RUNNING] = {"", "in_progress", ""},
    [COMMITTED] = {"committed", "completed", ""},
    [SKIPPED] = {"skipped", "completed", ": skipped"},
    [FAILED] = {"failed", "completed", ": failed"},
    [WAITING] = {"suspended", "pending", ": waiting"},
};

static const algal_json *plan_update(algal_arena *arena, const progress *run)
{
    json_items entries = {};
    for (size_t i = 0; i < run->manifest->cells.count; i++) {
        const cell *step = &run->manifest->cells.items[i];
        auto state = cell_states[run->cell_states[i]];
        algal_str content =
            str_format(arena, "%.*s (%s)%s", STR_ARG(step->id), cell_kind_name(step->kind), state.remark);
        PUSH(arena, &entries,
             JSON_OBJECT(arena, MEMBER("content", content), MEMBER("priority", "medium"),
                         MEMBER("status", state.plan_status)));
    }
    return JSON_OBJECT(arena, MEMBER("sessionUpdate", "plan"), MEMBER("entries", json_array_of(arena, entries)));
}

static void follow_cell(running_turn *turn, const algal_event *event)
{
    progress *run = &turn->progress;
    size_t index = 0;
    while (index < run->manifest->cells.count && !str_equal(run->manifest->cells.items[index].id, event->path))
        index++;
    if (run->conversation || index == run->manifest->cells.count)
        return;
    run->cell_states[index] = RUNNING;
    run->has_plan = true;
    if (event->kind == ALGAL_EVENT_CELL_START) {
        SCOPED_ARENA(scratch);
        transcript_show(&turn->session->transcript, plan_update(&scratch, run));
        return;
    }
    for (size_t state = COMMITTED; state < COUNT_OF(cell_states); state++) {
        if (str_is(event->text, cell_states[state].record_status))
            run->cell_states[index] = (uint8_t)state;
    }
}

/* ---- Tool calls ---- */

static algal_str announce_call(algal_arena *arena, running_turn *turn, const algal_json *fields)
{
    algal_str id = str_format(arena, "turn-%lu-call-%zu", turn->serial, ++turn->calls);
    session_update(turn->view.session,
                   JSON_WITH(arena, fields, MEMBER("sessionUpdate", "tool_call"), MEMBER("toolCallId", id)));
    return id;
}

algal_str progress_new_call(algal_arena *arena, running_turn *turn, const algal_json *fields)
{
    SCOPED_LOCK(&turn->lock);
    return announce_call(arena, turn, fields);
}

const algal_json *progress_current_call(algal_arena *arena, running_turn *turn)
{
    SCOPED_LOCK(&turn->lock);
    const progress *run = &turn->progress;
    return run->call_id.ptr ? json_copy(arena, JSON_WITH(arena, run->call_fields, MEMBER("toolCallId", run->call_id)))
                            : nullptr;
}

void progress_update_call(running_turn *turn, algal_str id, const algal_json *fields)
{
    SCOPED_ARENA(scratch);
    if (id.ptr)
        session_update(turn->view.session, JSON_WITH(&scratch, fields, MEMBER("sessionUpdate", "tool_call_update"),
                                                     MEMBER("toolCallId", id)));
}

void turn_update_call(agent_turn *turn, const algal_call *, const algal_json *fields)
{
    running_turn *own = running(turn);
    SCOPED_LOCK(&own->lock);
    own->progress.has_failed |= json_is_str(JSON_GET(fields, "status"), STR("failed"));
    progress_update_call(own, own->progress.call_id, fields);
}

static const algal_json *describe_tool_call(running_turn *turn)
{
    progress *run = &turn->progress;
    algal_arena *arena = &run->effect_arena;
    const algal_json *fields = nullptr;
    EACH (extension, turn->session->agent->setup->extensions) {
        if (!fields && extension->present)
            fields = extension->present(arena, &turn->view, run->tool, run->tool_inputs);
    }
    run->is_presented = fields;
    return JSON_WITH(arena, fields, MEMBER("name", run->tool), MEMBER_IF(!fields, "title", run->tool),
                     MEMBER_IF(!fields, "kind", "other"),
                     MEMBER_IF(run->tool_inputs->size <= MAX_RAW_BYTES, "rawInput", run->tool_inputs));
}

static const algal_json *describe_effect(algal_arena *arena, const algal_event *event)
{
    const char *kind = str_is(event->text, "gate") ? "other" : str_is(event->text, "recall") ? "search" : "think";
    return JSON_OBJECT(arena, MEMBER("title", STR_JOIN(arena, event->path, STR(" ("), event->text, STR(")"))),
                       MEMBER("kind", kind));
}

/* ---- Effects ---- */

static void forget_effect(progress *run)
{
    algal_arena_free(&run->effect_arena);
    run->call_id = run->tool = (algal_str){};
    run->is_presented = run->has_failed = false;
}

static void start_effect(running_turn *turn, const algal_event *event)
{
    progress *run = &turn->progress;
    algal_arena *arena = &run->effect_arena;
    forget_effect(run);
    if (run->effects < run->shown)
        return;
    run->spoken_before = transcript_end_message(&turn->session->transcript);
    const algal_json *fields = nullptr;
    if (json_is_str(JSON_GET(event->value, "contract"), STR("algal.tool-effect.v1"))) {
        run->tool = str_copy(arena, event->text);
        run->tool_inputs = json_copy(arena, JSON_GET(event->value, "inputs"));
        fields = describe_tool_call(turn);
    } else if (!run->conversation) {
        fields = describe_effect(arena, event);
    }
    run->call_fields = fields;
    if (fields)
        run->call_id = announce_call(arena, turn, JSON_WITH(arena, fields, MEMBER("status", "in_progress")));
}

/* Whether the cell's text is all that the organism gives, so that it can be the reply as it arrives. */
static bool is_the_answer(const progress *run, algal_str path)
{
    if (run->manifest->outputs.count != 1 || !str_equal(run->manifest->outputs.items[0].target.cell, path))
        return false;
    EACH (source, run->manifest->cells) {
        if (str_equal(source->id, path))
            return source->kind == CELL_AGENT && source->output.port.type == ALGAL_PORT_TEXT;
    }
    return false;
}

static void show_usage(running_turn *turn, const algal_json *usage)
{
    uint64_t tokens_in;
    uint64_t tokens_out = 0;
    /* A coding agent has a context of its own, and reports on it itself. */
    bool is_delegated = turn->view.executor && turn->view.executor->side_effects;
    if (is_delegated || !json_to_count(&tokens_in, JSON_GET(usage, "tokensIn")))
        return;
    uint64_t used = tokens_in + (json_to_count(&tokens_out, JSON_GET(usage, "tokensOut")) ? tokens_out : 0);
    uint64_t size = turn->progress.manifest->budgets.max_context_bytes / BYTES_PER_TOKEN;
    session_update(turn->view.session,
                   JSON_OBJECT(&turn->progress.effect_arena, MEMBER("sessionUpdate", "usage_update"),
                               MEMBER("used", used), MEMBER("size", used > size ? used : size)));
}

static const algal_json *tool_message(progress *run, const algal_json *output, algal_str failure)
{
    algal_arena *arena = &run->effect_arena;
    if (!run->is_presented || !json_is(JSON_GET(output, "text"), ALGAL_JSON_STRING))
        output = JSON_OBJECT(arena, MEMBER("text", output ? json_show(arena, output) : failure),
                             MEMBER_IF(!output, "error", (bool)true));
    return JSON_OBJECT(arena, MEMBER("role", "tool"), MEMBER("tool", run->tool), MEMBER("inputs", run->tool_inputs),
                       MEMBER("output", output));
}

static void finish_call(running_turn *turn, const algal_json *output, algal_str failure, bool was_said)
{
    progress *run = &turn->progress;
    algal_arena *arena = &run->effect_arena;
    algal_str shown = !output                         ? markdown_plain(arena, failure)
                      : run->is_presented || was_said ? (algal_str){}
                                                      : markdown_excerpt(arena, output);
    progress_update_call(turn, run->call_id,
                         JSON_OBJECT(arena, MEMBER("status", output && !run->has_failed ? "completed" : "failed"),
                                     MEMBER_IF(shown.ptr, "content", text_content(arena, shown))));
}

static void note_failure(running_turn *turn, const algal_event *event, algal_str failure)
{
    algal_arena *arena = &turn->arena;
    bool is_provider = failure.ptr && !turn->progress.tool.ptr && !str_is(event->text, "gate");
    turn->effect_hint = failure.ptr && event->error ? str_copy(arena, event->error->hint) : (algal_str){};
    turn->provider_says = !is_provider ? (algal_str){}
                                       : STR_JOIN(arena, STR("cell "), event->path, STR(" failed: "), failure,
                                                  turn->effect_hint.len > 0 ? STR("; ") : STR(""), turn->effect_hint);
}

static void end_effect(running_turn *turn, const algal_event *event)
{
    progress *run = &turn->progress;
    transcript *record = &turn->session->transcript;
    const algal_json *output = JSON_GET(event->value, "output");
    const algal_json *error = JSON_GET(event->value, "error");
    algal_str failure = json_str(JSON_GET(error, "message"));
    if (json_is_str(JSON_GET(error, "code"), STR("EFFECT_SUSPENDED"))) {
        /* It will be issued again, and shown again, when the run goes on. */
        finish_call(turn, nullptr, algal_cancel_requested(turn->cancel) ? STR("Cancelled.") : STR("Left waiting."),
                    false);
        return;
    }
    note_failure(turn, event, failure);
    if (run->effects++ < run->shown)
        return;

    bool was_said = transcript_end_message(record) > run->spoken_before;
    algal_str words = json_str(json_is(output, ALGAL_JSON_STRING) ? output : JSON_GET(output, "text"));
    if (run->conversation && !run->tool.ptr && !was_said && words.len > 0)
        session_say(turn->view.session, words);
    if (is_the_answer(run, event->path))
        run->answer_streamed = was_said && output;
    finish_call(turn, output, failure, was_said);
    show_usage(turn, JSON_GET(event->value, "usage"));
    run->shown = run->effects;
    transcript_record(record, (log_entry){.shown = run->shown,
                                          .message = run->tool.ptr ? tool_message(run, output, failure) : nullptr});
}

static void show_notice(running_turn *turn, algal_str text)
{
    SCOPED_ARENA(scratch);
    if (session_can(turn->view.session, "session.notices"))
        session_update(turn->view.session, JSON_OBJECT(&scratch, MEMBER("sessionUpdate", "notice"),
                                                       MEMBER("severity", "info"), MEMBER("title", text)));
    else
        transcript_stream(&turn->session->transcript, STR("agent_thought_chunk"), STR_JOIN(&scratch, text, STR("\n")));
}

static void notify(void *context, const algal_event *event)
{
    running_turn *turn = context;
    SCOPED_LOCK(&turn->lock);
    progress *run = &turn->progress;
    switch (event->kind) {
    case ALGAL_EVENT_CELL_START:
    case ALGAL_EVENT_CELL_END:
        follow_cell(turn, event);
        break;
    case ALGAL_EVENT_EFFECT_START:
        start_effect(turn, event);
        break;
    case ALGAL_EVENT_EFFECT_END:
        end_effect(turn, event);
        forget_effect(run);
        break;
    case ALGAL_EVENT_TEXT:
    case ALGAL_EVENT_THOUGHT:
        bool is_reply = event->kind == ALGAL_EVENT_TEXT && (run->conversation || is_the_answer(run, event->path));
        transcript_stream(&turn->session->transcript,
                          is_reply ? STR("agent_message_chunk") : STR("agent_thought_chunk"), event->text);
        break;
    case ALGAL_EVENT_NOTICE:
        show_notice(turn, event->text);
        break;
    case ALGAL_EVENT_UPDATE:
        session_update(turn->view.session, event->value);
        break;
    }
}

algal_observer progress_observer(running_turn *turn)
{
    return (algal_observer){notify, permission_ask, turn};
}

agent_turn *turn_of(const algal_call *call)
{
    return call->host->observer.notify == notify ? call->host->observer.context : nullptr;
}

void progress_begin(running_turn *turn, const turn_plan *plan, uint64_t shown)
{
    SCOPED_LOCK(&turn->lock);
    turn->progress = (progress){.manifest = plan->manifest, .conversation = plan->conversation, .shown = shown};
}

void progress_end(running_turn *turn)
{
    SCOPED_ARENA(scratch);
    SCOPED_LOCK(&turn->lock);
    progress *run = &turn->progress;
    progress_update_call(turn, run->call_id, JSON_OBJECT(&scratch, MEMBER("status", "failed")));
    forget_effect(run);
    for (size_t i = 0; i < COUNT_OF(run->cell_states); i++) {
        if (run->cell_states[i] == RUNNING)
            run->cell_states[i] = WAITING;
    }
    if (run->has_plan)
        session_update(turn->view.session, plan_update(&scratch, run));
    run->has_plan = false;
}
