#include "acp/assistant/assistant.h"

#include "acp/assistant/conversation.h"
#include "acp/assistant/instructions.h"

/* The rest of the organism's 256 KiB is for the instructions and for the run's own tool calls. */
constexpr size_t WINDOW_BYTES = 160 * 1024;
constexpr size_t LEAST_WINDOW_BYTES = 1024;
/* A model can loop for ever, at the person's cost, so after this many calls they decide whether it goes on. */
constexpr size_t MAX_CALLS = 500;
constexpr size_t MAX_MISTAKES = 5;

/* `{executor,before}`: that model is not sent the images of the messages before this index. */
static const char WITHHELD_NOTE[] = "withheldImages";

static const unsigned char organism[] = {
#embed "acp/assistant/assistant.algal.json"
};

typedef struct assistant {
    const algal_manifest *manifest;
    tools_setup setup;
} assistant;

/* A turn's chain of runs, so far. */
typedef struct chain {
    agent_turn *turn;
    size_t calls;
    size_t mistakes; /* runs in a row that did nothing but call a tool wrongly */
    size_t window_bytes;
    uint64_t images_from; /* the first message whose images the model is sent */
    bool images_on_trial; /* this run shows whether images were the cause of a refusal */
} chain;

static algal_status get_message(const algal_json **out, void *context, algal_arena *arena, size_t index,
                                algal_error *err)
{
    const chain *runs = context;
    TRY(session_message(out, arena, runs->turn->session, index, err));
    if (index < runs->images_from)
        *out = conversation_without_images(arena, *out);
    return ALGAL_OK;
}

static algal_status make_inputs(const algal_json **out, algal_arena *arena, const assistant *self, chain *runs,
                                algal_error *err)
{
    agent_session *session = runs->turn->session;
    conversation all = {session_message_count(session), get_message, runs};
    conversation_window window;
    TRY(conversation_recent(&window, arena, &all, runs->window_bytes, err));
    str_list servers = tools_start_servers(arena, session, &self->setup);
    *out = JSON_OBJECT(
        arena, MEMBER("conversation",
                      JSON_OBJECT(arena, MEMBER("contract", "algal.conversation.v1"),
                                  MEMBER("instructions", instructions_for(arena, session, servers, window.first)),
                                  MEMBER("messages", window.messages))));
    return ALGAL_OK;
}

static bool is_tool_call(const algal_json *effect)
{
    const algal_json *output = JSON_GET(effect, "output");
    return json_is(JSON_GET(output, "tool"), ALGAL_JSON_STRING) &&
           json_is(JSON_GET(output, "inputs"), ALGAL_JSON_OBJECT);
}

/* A call that cannot be made ends a run. The model is told, as it would be of any other error. */
static bool correct_mistake(chain *runs, algal_arena *arena, const algal_json *call, algal_str reason)
{
    algal_str text = STR_JOIN(arena, STR("Not run: "), reason, STR(". Check the tool's name and inputs."));
    const algal_json *output = JSON_OBJECT(arena, MEMBER("error", (bool)true), MEMBER("text", text));
    if (!runs->turn->retracing)
        session_remember(runs->turn->session,
                         JSON_OBJECT(arena, MEMBER("role", "tool"), MEMBER("tool", JSON_GET(call, "tool")),
                                     MEMBER("inputs", JSON_GET(call, "inputs")), MEMBER("output", output)));
    return ++runs->mistakes < MAX_MISTAKES;
}

static const algal_json *window_of(const algal_receipt *receipt)
{
    return JSON_GET(JSON_GET(JSON_GET(receipt->args, "turn"), "conversation"), "messages");
}

/* ---- Images. One that a model refuses stays in the conversation, and must not fail every later turn. ---- */

static uint64_t first_image_taken(const agent_turn *turn)
{
    const algal_json *note = session_note(turn->arena, turn->session, WITHHELD_NOTE);
    uint64_t before;
    bool applies = json_is_str(JSON_GET(note, "executor"), turn->executor->name);
    return applies && json_to_count(&before, JSON_GET(note, "before")) ? before : 0;
}

static bool may_have_refused_images(const algal_receipt *receipt)
{
    algal_str status = receipt->failure.message;
    str_strip_prefix(&status, STR("provider returned HTTP "));
    bool is_refusal = str_is(status, "400") || str_is(status, "404") || str_is(status, "413") ||
                      str_is(status, "415") || str_is(status, "422") || str_is(status, "500");
    return is_refusal && (conversation_has_images(window_of(receipt)) || conversation_has_images(receipt->effects));
}

static algal_status keep_withholding(chain *runs, const algal_receipt *receipt, algal_error *err)
{
    agent_turn *turn = runs->turn;
    bool helped = runs->images_on_trial && JSON_GET(json_item(receipt->effects, 0), "output");
    runs->images_on_trial = false;
    if (!helped || turn->retracing)
        return ALGAL_OK;
    session_say(turn->session, STR("The model refused the images in this conversation, so they are left out."));
    return session_set_note(
        turn->session, WITHHELD_NOTE,
        JSON_OBJECT(turn->arena, MEMBER("executor", turn->executor->name), MEMBER("before", runs->images_from)), err);
}

/* ---- The chain ---- */

/* The model's own context is smaller than ours, so it gets half of what it has just refused. */
static bool narrow_window(chain *runs, const algal_receipt *receipt)
{
    const algal_json *messages = window_of(receipt);
    size_t refused = (messages ? messages->size : 0) + receipt->effects->size;
    runs->window_bytes = (refused < runs->window_bytes ? refused : runs->window_bytes) / 2;
    return runs->window_bytes >= LEAST_WINDOW_BYTES;
}

/* Whether the run failed at a bound that the next run will not meet. */
static bool can_go_on(chain *runs, algal_arena *arena, const algal_receipt *receipt)
{
    size_t count = json_count(receipt->effects);
    const algal_json *last = json_item(receipt->effects, count - 1);
    runs->calls += receipt->work.agent_calls;
    if (count > 1)
        runs->mistakes = 0;

    if (receipt->outcome != ALGAL_FAILED)
        return false;
    if (run_was_stopped(receipt))
        return true;
    algal_failure failure = receipt->failure;
    bool unparseable = failure.code == ALGAL_EFFECT_UNPARSEABLE;
    if (is_tool_call(last))
        return correct_mistake(runs, arena, JSON_GET(last, "output"),
                               unparseable ? STR("there is no such tool") : failure.message);
    if (unparseable && str_contains(failure.message, STR("tool call"))) {
        const algal_json *call =
            JSON_OBJECT(arena, MEMBER("tool", "unreadable"), MEMBER("inputs", json_empty_object()));
        return correct_mistake(runs, arena, call, failure.message);
    }
    if (may_have_refused_images(receipt)) {
        runs->images_from = session_message_count(runs->turn->session);
        runs->images_on_trial = true;
        return true;
    }
    if (failure.code != ALGAL_BUDGET_EXHAUSTED)
        return false;
    if (JSON_GET(last, "error"))
        return str_contains(failure.message, STR("context")) && narrow_window(runs, receipt);
    return str_starts_with(json_str(JSON_GET(last, "executor")), STR("tool:"));
}

static bool was_cut_short(const algal_receipt *receipt)
{
    return str_contains(receipt->failure.message, STR("cut at the length limit"));
}

/* A model answers the latest prompt, and commands such as `/diff` may have come since the one that is resumed. */
static algal_status repeat_prompt(agent_turn *turn, algal_error *err)
{
    algal_arena *arena = turn->arena;
    const algal_json *original;
    const algal_json *latest;
    size_t index;
    conversation all = {session_message_count(turn->session), get_message, &(chain){.turn = turn}};
    TRY(conversation_latest_prompt(&latest, &index, arena, &all, err));
    if (index <= turn->first_message)
        return ALGAL_OK;
    TRY(session_message(&original, arena, turn->session, turn->first_message, err));
    algal_str text =
        STR_JOIN(arena, STR("Carry on with this earlier request:\n\n"), json_str(JSON_GET(original, "text")));
    if (!json_is_str(JSON_GET(latest, "text"), text))
        session_remember(turn->session, JSON_OBJECT(arena, MEMBER("role", "user"), MEMBER("text", text)));
    return ALGAL_OK;
}

static algal_status converse(void *context, agent_turn *turn, algal_error *err)
{
    const assistant *self = context;
    chain runs = {.turn = turn, .window_bytes = WINDOW_BYTES, .images_from = first_image_taken(turn)};
    if (turn->resumed)
        TRY(repeat_prompt(turn, err));
    while (runs.calls < MAX_CALLS) {
        SCOPED_ARENA(arena);
        turn_plan plan = {.manifest = self->manifest, .conversation = true};
        algal_receipt receipt;
        TRY(make_inputs(&plan.inputs, &arena, self, &runs, err));
        TRY(turn_run(&receipt, &arena, turn, &plan, err));
        TRY(keep_withholding(&runs, &receipt, err));
        if (was_cut_short(&receipt)) {
            session_say(turn->session, STR("The model reached its limit on the length of an answer."));
            turn->stop_reason = "max_tokens";
        }
        if (!can_go_on(&runs, &arena, &receipt))
            return ALGAL_OK;
    }
    session_say(turn->session, str_format(turn->arena,
                                          "I have made %zu model calls in this turn. Tell me to go on if "
                                          "I should.",
                                          runs.calls));
    turn->stop_reason = "max_turn_requests";
    return ALGAL_OK;
}

static void start_servers(void *context, agent_session *session)
{
    SCOPED_ARENA(arena);
    tools_start_servers(&arena, session, &((const assistant *)context)->setup);
}

algal_status assistant_extension(agent_extension *out, algal_arena *arena, tools_setup setup, algal_error *err)
{
    assistant *self = NEW(arena, assistant);
    self->setup = setup;
    *out = (agent_extension){.converse = converse, .present = tools_present, .opened = start_servers, .context = self};
    TRY(manifest_parse_text(&self->manifest, arena, (algal_str){(const char *)organism, sizeof organism}, err));
    return tools_define(&out->tools, &out->tool_count, arena, &self->setup, err);
}
