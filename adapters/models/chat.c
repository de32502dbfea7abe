#include "adapters/models/chat.h"

#include "adapters/http/url.h"
#include "adapters/models/answer.h"
#include "adapters/models/models.h"
#include "adapters/models/thinking.h"
#include "kernel/manifest/ports.h"
#include "kernel/os/system.h"
#include "kernel/run/run.h"

constexpr uint64_t DEFAULT_RESPONSE_BYTES = 2'097'152;
constexpr uint64_t MAX_RESPONSE_BYTES = 16'777'216;
constexpr size_t MAX_URL_BYTES = 2048;
/* No tokeniser gets near so many bytes into a token of a long prompt, and no context window is smaller. */
constexpr double IMPLAUSIBLE_BYTES_PER_TOKEN = 8;
constexpr double SMALLEST_WINDOW_TOKENS = 2000;

/* ---- Tool calls ---- */

static const algal_offer *offer_named(algal_arena *arena, const algal_call *call, algal_str name)
{
    for (size_t i = 0; i < call->offer_count; i++)
        if (str_equal(chat_function_name(arena, call->offers[i].name), chat_function_name(arena, name)))
            return &call->offers[i];
    return nullptr;
}

/* Models write null for an input that they mean to leave out. */
static const algal_json *without_nulls(algal_arena *arena, const algal_json *inputs, const algal_offer *offer)
{
    json_members kept = {};
    EACH_MEMBER (input, inputs) {
        const algal_port *port = offer ? ports_find(offer->signature->inputs, input->key) : nullptr;
        if (input->value->kind != ALGAL_JSON_NULL || (port && !port->optional))
            PUSH(arena, &kept, *input);
    }
    return json_object_of(arena, kept);
}

static algal_status read_call(const algal_json **out, algal_arena *arena, reply_call *made,
                              const algal_request *request, const algal_call *call, algal_error *err)
{
    /* The kernel refuses such a call where text is due, but could take it for a JSON answer. */
    const algal_offer *offer = offer_named(arena, call, made->name);
    if (!offer && answer_kind_of(request) != ANSWER_TEXT)
        return FAIL(err, ALGAL_EFFECT_UNPARSEABLE, "the model called a tool that the cell does not have");

    const algal_json *inputs = json_empty_object();
    algal_str arguments = str_trim(buffer_str(&made->arguments));
    if (arguments.len &&
        (algal_json_parse(&inputs, arena, arguments, err) != ALGAL_OK || inputs->kind != ALGAL_JSON_OBJECT))
        return FAIL(err, ALGAL_EFFECT_UNPARSEABLE, "the arguments of the model's tool call are not a JSON object");
    *out = JSON_OBJECT(arena, MEMBER("tool", offer ? offer->name : made->name),
                       MEMBER("inputs", without_nulls(arena, inputs, offer)));
    return ALGAL_OK;
}

static algal_status read_round(tool_round *out, const service_call *exchange, chat_reply *reply, size_t position,
                               const algal_request *request, algal_error *err)
{
    algal_arena *arena = exchange->arena;
    json_items calls = {}, spelled = {};
    EACH (made, reply->calls) {
        const algal_json *call;
        TRY(read_call(&call, arena, made, request, exchange->call, err));
        algal_str id = made->id.len ? made->id : chat_call_id(arena, position + calls.count);
        const algal_json *entry = chat_tool_call(arena, id, chat_function_name(arena, made->name),
                                                 algal_json_text(arena, JSON_GET(call, "inputs")));
        PUSH(arena, &calls, call);
        PUSH(arena, &spelled, JSON_WITH(arena, entry, MEMBER("extra_content", made->extra)));
    }
    algal_str text = str_trim(thinking_strip(buffer_str(&reply->content)));
    out->calls = json_array_of(arena, calls);
    out->message = JSON_OBJECT(
        arena, MEMBER("role", "assistant"), MEMBER("content", text.len ? JSON(arena, text) : JSON_NULL),
        MEMBER("tool_calls", json_array_of(arena, spelled)),
        MEMBER_IF(reply->reasoning_content.len, "reasoning_content", buffer_str(&reply->reasoning_content)),
        MEMBER_IF(reply->reasoning_details.count, "reasoning_details", json_array_of(arena, reply->reasoning_details)));
    return ALGAL_OK;
}

/* ---- Answers ---- */

static algal_status check_finish(const chat_reply *reply, algal_error *err)
{
    algal_str reason = reply->finish_reason;
    if (reply->refused)
        return FAIL(err, ALGAL_EFFECT_UNPARSEABLE, "the model refused to answer");
    if (str_is(reason, "content_filter"))
        return FAIL(err, ALGAL_EFFECT_UNPARSEABLE, "the provider's content filter stopped the answer");
    if (str_is(reason, "length"))
        return FAIL_HINT(err, ALGAL_EFFECT_UNPARSEABLE,
                         reply->reasoned ? "reasoning used it up: lower `reasoningEffort` in the host file"
                                         : "ask for less, or give the server a larger context",
                         "the answer was cut at the length limit");
    if (reason.len && !str_is(reason, "stop") && !(str_is(reason, "tool_calls") && reply->calls.count))
        return FAIL(err, ALGAL_EFFECT_UNPARSEABLE, "the model stopped without finishing its answer");
    return ALGAL_OK;
}

/* Ollama drops the start of a prompt that does not fit, and only the token count gives that away. */
static void warn_of_truncation(const algal_call *call, const chat_reply *reply, const algal_json *messages)
{
    double tokens = reply->tokens_in ? reply->tokens_in->number : 0;
    if (tokens >= SMALLEST_WINDOW_TOKENS && (double)messages->size > tokens * IMPLAUSIBLE_BYTES_PER_TOKEN)
        call_notify(call, (algal_event){ALGAL_EVENT_NOTICE,
                                        .text = STR("the server seems to have read only part of the prompt; raise its "
                                                    "context size (OLLAMA_CONTEXT_LENGTH for Ollama)")});
}

static algal_status read_output(const algal_json **out, algal_arena *arena, chat_reply *reply, const dialogue *said,
                                const algal_request *request, algal_error *err)
{
    algal_str text = buffer_str(&reply->content);
    /* A model may have nothing to add once its tools have done the work. */
    bool after_tool = said->items.count && said->items.items[said->items.count - 1].role == ROLE_TOOL;
    if (!str_trim(thinking_strip(text)).len && (reply->reasoned || !after_tool))
        return FAIL_HINT(err, ALGAL_EFFECT_UNPARSEABLE,
                         reply->reasoned ? "it only reasoned: set \"reasoningEffort\":\"none\" in the host file"
                                         : "give the cell a `retry`, or use another model",
                         "the model's answer is empty");
    return answer_from_text(out, arena, request, text, err);
}

static algal_status converse(algal_answer *out, service_call *exchange, chat_model *model, const algal_request *request,
                             algal_error *err)
{
    algal_arena *arena = exchange->arena;
    const algal_call *call = exchange->call;
    dialogue said;
    chat_messages history;
    TRY(dialogue_read(&said, arena, request, call->offer_count != 0, err));
    TRY(chat_messages_of(&history, arena, &said, model->rounds, call, err));
    if (history.next_call) {
        out->output = json_copy(call->arena, history.next_call);
        return ALGAL_OK;
    }

    chat_reply reply;
    const algal_json *messages = json_array_of(arena, history.messages);
    TRY(chat_post(exchange, model, request, messages, err));
    TRY(chat_reply_read(&reply, exchange, answer_kind_of(request) == ANSWER_TEXT, err));
    out->usage = service_usage(exchange, reply.model, reply.tokens_in, reply.tokens_out);
    TRY(check_finish(&reply, err));
    if (!history.has_images)
        warn_of_truncation(call, &reply, messages);
    if (!reply.calls.count)
        return read_output(&out->output, call->arena, &reply, &said, request, err);
    if (!call->offer_count)
        return FAIL(err, ALGAL_EFFECT_UNPARSEABLE, "the model called a tool, and the cell has none");

    tool_round round;
    TRY(read_round(&round, exchange, &reply, messages->count, request, err));
    round_remember(model->rounds, history.digest, round);
    out->output = JSON_WITH(call->arena, json_copy(call->arena, json_item(round.calls, 0)),
                            MEMBER("text", json_str(JSON_GET(round.message, "content"))));
    return ALGAL_OK;
}

static algal_status execute(algal_answer *out, void *context, const algal_request *request, const algal_call *call,
                            algal_error *err)
{
    SCOPED_ARENA(scratch);
    chat_model *model = context;
    service_call exchange = {&model->endpoint, call, &scratch, os_deadline_in(entry_timeout(model->timeout_ms, call)),
                             .completion = ALGAL_NOT_RUN};
    algal_status status = converse(out, &exchange, model, request, err);
    out->completion = exchange.completion;
    out->executor = model->recorded_name;
    return status;
}

/* Only a real call shows that the key, the credit and the model are all good. */
static algal_status check(algal_str *out, void *context, const algal_call *call, algal_error *err)
{
    algal_request request = {.kind = ALGAL_EFFECT_AGENT,
                             .prompt = STR("Reply with the word ok."),
                             .context = json_empty_object(),
                             .output = JSON_OBJECT(call->arena, MEMBER("kind", "text"))};
    algal_answer answer = {};
    TRY(execute(&answer, context, &request, call, err));
    const service *endpoint = &((const chat_model *)context)->endpoint;
    *out = STR_JOIN(call->arena, endpoint->model, STR(" answered at "), url_origin(service_url(endpoint)));
    return ALGAL_OK;
}

/* ---- Host entries ---- */

static const algal_json *admit(algal_executor *out, const entry_source *source, chat_model *model,
                               const algal_json *configuration)
{
    json_cursor at = source->at;
    model->endpoint.model = entry_read_name(AT(at, "model"), MODEL_MAX_NAME_BYTES);
    model->endpoint.home = source->home;
    model->reasoning_effort = read_optional_id(AT(at, "reasoningEffort"));
    model->rounds = round_memory_new(source->arena);

    out->kinds = ALGAL_EFFECT_AGENT | ALGAL_EFFECT_CLASSIFIER;
    if (read_bool_or(AT(at, "decide"), false))
        out->kinds |= ALGAL_EFFECT_DECIDE;
    out->concurrent = true;
    out->cache_identity = service_identity(source->arena, &model->endpoint, configuration);
    out->execute = execute;
    out->context = model;
    return configuration;
}

static const algal_json *read_gateway(algal_executor *out, const entry_source *source)
{
    READ_KEYS(source->at, "kind", "model", "decide", "reasoningEffort");
    chat_model *model = NEW(source->arena, chat_model);
    model->endpoint = (service){str_of(provider_gateway.base_url), .owner = &provider_gateway,
                                .max_response_bytes = DEFAULT_RESPONSE_BYTES};
    model->timeout_ms = ALGAL_NO_TIMEOUT;
    model->recorded_name = STR_JOIN(source->arena, STR("vercel:"), json_str(AT(source->at, "model").value));
    return admit(out, source, model, source->at.value);
}

static const algal_json *read_openai(algal_executor *out, const entry_source *source)
{
    static const char *const formats[] = {"json_schema", "json_object", "prompt", nullptr};
    algal_arena *arena = source->arena;
    json_cursor at = source->at, format = AT(at, "responseFormat");
    READ_KEYS(at, "kind", "baseUrl", "model", "credentialEnv", "responseFormat", "timeoutMs", "maxResponseBytes",
              "decide", "reasoningEffort");

    SCOPED_ERROR(cause);
    algal_str url = read_text(AT(at, "baseUrl"), MAX_URL_BYTES);
    if (url_check_base(url, &cause) != ALGAL_OK)
        read_fail_with(AT(at, "baseUrl"), &cause);

    chat_model *model = NEW(arena, chat_model);
    model->endpoint = (service){
        url,
        .owner = provider_of_endpoint(arena, url),
        .key_variable = model_read_variable(arena, AT(at, "credentialEnv")),
        .max_response_bytes = read_int_or(AT(at, "maxResponseBytes"), 1, MAX_RESPONSE_BYTES, DEFAULT_RESPONSE_BYTES),
    };
    model->timeout_ms = entry_read_timeout(AT(at, "timeoutMs"));
    model->format = format.value ? (response_format)read_choice(format, formats) : FORMAT_SCHEMA;
    return admit(out, source, model,
                 JSON_WITH(arena, at.value, MEMBER("credentialEnv", entry_or_null(AT(at, "credentialEnv"))),
                           MEMBER("responseFormat", formats[model->format]), MEMBER("timeoutMs", model->timeout_ms),
                           MEMBER("maxResponseBytes", model->endpoint.max_response_bytes)));
}

const executor_kind openai_kind = {.name = "openai", .read = read_openai, .check = check};
const executor_kind gateway_kind = {.name = "gateway", .read = read_gateway, .check = check};
