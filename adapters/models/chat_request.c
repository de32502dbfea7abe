/*
 * Services differ in the parameters that they take, and models of one service differ too. A list of models would go
 * stale, so each is asked the usual way, and a refusal (which costs nothing) teaches what to leave out from then on.
 */
#include "adapters/models/answer.h"
#include "adapters/models/chat.h"
#include "kernel/manifest/ports.h"

/* Hidden reasoning counts against a token cap, so a cap taken from the answer's size alone can leave none for it. */
constexpr size_t REASONING_TOKENS = 8192;
constexpr size_t MAX_TOKENS = 16'384;
constexpr size_t REASONING_MODEL_FACTOR = 4;
/* A stream spends a few hundred bytes on each token. What the model produced is held to the configured cap. */
constexpr size_t STREAM_FRAMING_FACTOR = 64;

enum quirk : unsigned {
    NO_TEMPERATURE = 1,
    COMPLETION_TOKENS = 2,
    NO_TOKEN_CAP = 4,
    NO_STREAM_USAGE = 8,
    NO_STREAM = 16,
    NO_SCHEMA = 32,
    NO_FORMAT = 64,
};

static const algal_json *tool_definitions(algal_arena *arena, const algal_call *call)
{
    json_items tools = {};
    for (size_t i = 0; i < call->offer_count; i++) {
        const algal_offer *offer = &call->offers[i];
        const algal_json *function = JSON_OBJECT(
            arena, MEMBER("name", chat_function_name(arena, offer->name)),
            MEMBER_IF(offer->description.len, "description", offer->description),
            MEMBER("parameters", schema_with_items(arena, ports_json_schema(arena, offer->signature->inputs))));
        PUSH(arena, &tools, JSON_OBJECT(arena, MEMBER("type", "function"), MEMBER("function", function)));
    }
    return tools.count ? json_array_of(arena, tools) : nullptr;
}

static const algal_json *format_of(algal_arena *arena, const chat_model *model, const algal_request *request,
                                   unsigned quirks)
{
    if (model->format == FORMAT_PROMPT || quirks & NO_FORMAT)
        return nullptr;
    if (model->format == FORMAT_OBJECT || quirks & NO_SCHEMA)
        return JSON_OBJECT(arena, MEMBER("type", "json_object"));
    const algal_json *schema = answer_wrapped_schema(arena, request);
    return JSON_OBJECT(arena, MEMBER("type", "json_schema"),
                       MEMBER("json_schema", JSON_OBJECT(arena, MEMBER("name", "algal_cell_output"),
                                                         MEMBER("strict", schema_is_strict(schema)),
                                                         MEMBER("schema", schema_with_items(arena, schema)))));
}

static const algal_json *body_of(const service_call *exchange, const chat_model *model, const algal_request *request,
                                 const algal_json *messages, unsigned quirks)
{
    algal_arena *arena = exchange->arena;
    const algal_call *call = exchange->call;
    bool is_text = answer_kind_of(request) == ANSWER_TEXT;
    bool streams = is_text && !(quirks & NO_STREAM);
    /* Local servers turn a format into a grammar, which would leave no way to call a tool. */
    const algal_json *format = is_text || call->offer_count ? nullptr : format_of(arena, model, request, quirks);
    size_t tokens = call->max_output_bytes / 2 + REASONING_TOKENS;
    tokens = tokens < MAX_TOKENS ? tokens : MAX_TOKENS;
    unsigned cap = quirks & (COMPLETION_TOKENS | NO_TOKEN_CAP);

    return JSON_OBJECT(arena, MEMBER("model", model->endpoint.model), MEMBER("messages", messages),
                       MEMBER("stream", streams),
                       MEMBER_IF(streams && !(quirks & NO_STREAM_USAGE), "stream_options",
                                 JSON_OBJECT(arena, MEMBER("include_usage", (bool)true))),
                       MEMBER_IF(!(quirks & NO_TEMPERATURE), "temperature", 0U), MEMBER_IF(!cap, "max_tokens", tokens),
                       MEMBER_IF(cap == COMPLETION_TOKENS, "max_completion_tokens", tokens * REASONING_MODEL_FACTOR),
                       MEMBER("reasoning_effort", model->reasoning_effort),
                       MEMBER("tools", tool_definitions(arena, call)), MEMBER("response_format", format),
                       MEMBER_IF(format && model->endpoint.owner == &provider_openrouter, "provider",
                                 JSON_OBJECT(arena, MEMBER("require_parameters", (bool)true))));
}

typedef struct lesson {
    unsigned quirk; /* 0 when the refusal is not about a parameter */
    bool lasting;   /* it is about the model, and not about this request's schema or size */
} lesson;

static lesson lesson_of(service_fault fault, const algal_json *body)
{
    /* OpenRouter says only that no provider takes all of the parameters. */
    bool unroutable = fault.status == 404 && fault_mentions(fault, "REQUESTED PARAMETERS");
    if (fault.status != 400 && fault.status != 422 && !unroutable)
        return (lesson){};

    bool old_cap = JSON_GET(body, "max_tokens"), new_cap = JSON_GET(body, "max_completion_tokens");
    if (old_cap && fault_mentions(fault, "MAX_TOKENS") &&
        (fault_mentions(fault, "UNSUPPORTED") || fault_mentions(fault, "NOT SUPPORTED")))
        return (lesson){COMPLETION_TOKENS, true};
    if ((old_cap || new_cap) && (fault_mentions(fault, "MAX_TOKENS") || fault_mentions(fault, "COMPLETION_TOKENS") ||
                                 fault_mentions(fault, "IN THE COMPLETION") || fault_mentions(fault, "IN THE OUTPUT")))
        return (lesson){NO_TOKEN_CAP, !fault_is_context_overflow(fault)};
    if (JSON_GET(body, "temperature") && (unroutable || fault_mentions(fault, "TEMPERATURE")))
        return (lesson){NO_TEMPERATURE, true};
    if (JSON_GET(body, "stream_options") && fault_mentions(fault, "STREAM_OPTIONS"))
        return (lesson){NO_STREAM_USAGE, true};
    if (json_is_true(JSON_GET(body, "stream")) && fault_mentions(fault, " STREAM"))
        return (lesson){NO_STREAM, true};

    const algal_json *format = JSON_GET(body, "response_format");
    if (format && (unroutable || fault_mentions(fault, "RESPONSE_FORMAT") || fault_mentions(fault, "SCHEMA")))
        return (lesson){JSON_GET(format, "json_schema") ? NO_SCHEMA : NO_FORMAT, unroutable};
    return (lesson){};
}

algal_status chat_post(service_call *exchange, chat_model *model, const algal_request *request,
                       const algal_json *messages, algal_error *err)
{
    size_t max_bytes = model->endpoint.max_response_bytes * STREAM_FRAMING_FACTOR;
    for (unsigned quirks = model->quirks;;) {
        SCOPED_ERROR(refusal);
        const algal_json *body = body_of(exchange, model, request, messages, quirks);
        if (service_post(exchange, "/chat/completions", body, max_bytes, &refusal) == ALGAL_OK)
            return ALGAL_OK;
        lesson learned = lesson_of(exchange->fault, body);
        if (!(learned.quirk & ~quirks))
            return error_move(err, &refusal);
        quirks |= learned.quirk;
        if (learned.lasting)
            model->quirks |= learned.quirk;
    }
}
