/* TypeSafe's Jev, which answers `decide` questions with probabilities, and so can also classify. */
#include "adapters/models/decide.h"
#include "adapters/models/models.h"
#include "adapters/models/service.h"
#include "kernel/os/system.h"

constexpr size_t MAX_STATE_BYTES = 262'144;
constexpr size_t MAX_REPLY_BYTES = 1'048'576;
constexpr size_t MAX_SCORE_LEVELS = 10;

static const algal_json *classifier_questions(algal_arena *arena, const algal_request *request)
{
    json_members labels = {};
    EACH_ITEM (label, JSON_GET(request->output, "labels"))
        PUSH(arena, &labels, (algal_member){json_str(*label), JSON_NULL});
    algal_str instructions = request->prompt.len ? request->prompt : STR("Choose the label that fits the context.");
    return JSON_OBJECT(
        arena, MEMBER("answer", JSON_OBJECT(arena, MEMBER("type", "choice"), MEMBER("instructions", instructions),
                                            MEMBER("criteria", json_object_of(arena, labels)))));
}

static algal_status check_limits(const algal_json *state, const algal_json *questions, algal_error *err)
{
    if (state->size > MAX_STATE_BYTES)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "the prompt and context exceed Jev's %zu bytes", MAX_STATE_BYTES);
    EACH_MEMBER (question, questions)
        if (json_item(JSON_GET(question->value, "criteria"), MAX_SCORE_LEVELS))
            return FAIL_HINT(err, ALGAL_EFFECT_UNBOUND, "use fewer levels, or route the cell to a chat model",
                             "question %.*s has more than the %zu score levels that Jev takes", STR_ARG(question->key),
                             MAX_SCORE_LEVELS);
    return ALGAL_OK;
}

static algal_status ask(algal_answer *out, service_call *exchange, const algal_request *request, algal_error *err)
{
    algal_arena *arena = exchange->call->arena;
    const service *jev = exchange->target;
    const algal_json *questions = request->questions ? request->questions : classifier_questions(arena, request);
    const algal_json *state =
        JSON_OBJECT(arena, MEMBER("prompt", request->prompt), MEMBER("context", request->context));
    TRY(check_limits(state, questions, err));

    const algal_json *body =
        JSON_OBJECT(arena, MEMBER("model", jev->model), MEMBER("state", state), MEMBER("questions", questions));
    const algal_json *reply;
    TRY(service_post(exchange, "/systemone", body, jev->max_response_bytes, err));
    TRY(service_read_json(&reply, exchange, err));
    const algal_json *usage = JSON_GET(reply, "usage");
    out->usage = service_usage(exchange, JSON_GET(reply, "model"), JSON_GET(usage, "input_tokens"),
                               JSON_GET(usage, "output_tokens"));

    const algal_json *decided;
    TRY(decide_read(&decided, arena, questions, json_copy(arena, reply), err));
    out->output = request->questions ? decided : JSON_GET(JSON_GET(JSON_GET(decided, "answers"), "answer"), "choice");
    out->executor = str_is(jev->model, JEV_DEFAULT_MODEL) ? STR("jev") : STR_JOIN(arena, STR("jev:"), jev->model);
    return ALGAL_OK;
}

static algal_status execute(algal_answer *out, void *context, const algal_request *request, const algal_call *call,
                            algal_error *err)
{
    SCOPED_ARENA(scratch);
    service_call exchange = {context, call, &scratch, os_deadline_in(call->timeout_ms), .completion = ALGAL_NOT_RUN};
    algal_status status = ask(out, &exchange, request, err);
    out->completion = exchange.completion;
    return status;
}

algal_status jev_probe(algal_answer *out, void *context, const algal_call *call, algal_error *err)
{
    algal_arena *arena = call->arena;
    const algal_json *question = JSON_OBJECT(arena, MEMBER("type", "noul"), MEMBER("instructions", "Is water wet?"));
    algal_request request = {.kind = ALGAL_EFFECT_DECIDE,
                             .prompt = STR("A check of the connection."),
                             .context = json_empty_object(),
                             .questions = JSON_OBJECT(arena, MEMBER("probe", question))};
    return execute(out, context, &request, call, err);
}

static algal_status check(algal_str *out, void *context, const algal_call *call, algal_error *err)
{
    algal_answer answer = {};
    TRY(jev_probe(&answer, context, call, err));
    *out = STR_JOIN(call->arena, json_str(JSON_GET(answer.usage, "model")), STR(" answered"));
    return ALGAL_OK;
}

static const algal_json *read_jev(algal_executor *out, const entry_source *source)
{
    json_cursor at = source->at;
    READ_KEYS(at, "kind", "model", "credentialEnv");
    service *jev = NEW(source->arena, service);
    *jev = (service){
        .base_url = str_of(provider_jev.base_url),
        .model =
            AT(at, "model").value ? entry_read_name(AT(at, "model"), MODEL_MAX_NAME_BYTES) : STR(JEV_DEFAULT_MODEL),
        .owner = &provider_jev,
        .key_variable = model_read_variable(source->arena, AT(at, "credentialEnv")),
        .home = source->home,
        .max_response_bytes = MAX_REPLY_BYTES,
    };
    const algal_json *configuration = JSON_WITH(source->arena, at.value, MEMBER("model", jev->model),
                                                MEMBER("credentialEnv", entry_or_null(AT(at, "credentialEnv"))));
    out->kinds = ALGAL_EFFECT_CLASSIFIER | ALGAL_EFFECT_DECIDE;
    out->concurrent = true;
    out->cache_identity = service_identity(source->arena, jev, configuration);
    out->execute = execute;
    out->context = jev;
    return configuration;
}

const executor_kind jev_kind = {.name = "jev", .read = read_jev, .check = check};
