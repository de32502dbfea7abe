#include "kernel/run/effect.h"

constexpr uint64_t CALL_COST = 500;

const char *effect_kind_name(algal_effect_kind kind)
{
    static const char *const names[] = {"agent", "classifier", "gate", "decide", "recall"};
    return names[__builtin_ctz(kind)];
}

algal_request request_view(const algal_json *request, algal_effect_kind kind)
{
    return (algal_request){
        .json = request,
        .kind = kind,
        .cell_id = json_str(JSON_GET(request, "cellId")),
        .prompt = json_str(JSON_GET(request, "prompt")),
        .context = JSON_GET(request, "context"),
        .output = JSON_GET(request, "output"),
        .route = JSON_GET(request, "route"),
        .questions = JSON_GET(request, "questions"),
        .recall = JSON_GET(request, "recall"),
    };
}

algal_status effect_check_context(const effect *asked, const char *what, algal_error *err)
{
    size_t size = asked->request.context->size;
    if (size <= asked->limits.context_bytes)
        return ALGAL_OK;
    return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "%s %zuB exceeds maxContextBytes %zuB", what, size,
                asked->limits.context_bytes);
}

algal_status effect_announce(const activation *act, algal_digest request, algal_error *err)
{
    run *state = act->run;
    return run_add_event(state,
                         JSON_OBJECT(state->arena, MEMBER("digest", request), MEMBER("kind", "effect"),
                                     MEMBER("path", act->path), MEMBER("seq", state->events.count)),
                         err);
}

algal_status effect_bind(const algal_json **out, const activation *act, const effect *asked, const algal_json *answer,
                         algal_error *err)
{
    const algal_port *port = &asked->contract.port;
    bool is_text = answer->kind == ALGAL_JSON_STRING;
    *out = answer;
    if (port->type == ALGAL_PORT_JSON)
        return schema_check(port->schema, answer, ALGAL_EFFECT_UNPARSEABLE, err);
    if (port->type == ALGAL_PORT_TEXT)
        return is_text ? ALGAL_OK : FAIL(err, ALGAL_EFFECT_UNPARSEABLE, "output does not match contract");
    if (!is_text || !json_has_string(port->labels, answer->string))
        *out = asked->contract.on_miss;
    if (*out)
        return ALGAL_OK;
    return FAIL(err, ALGAL_EFFECT_UNPARSEABLE, "cell \"%.*s\": output %s is not a declared label",
                STR_ARG(act->node->cell->id), algal_json_text(act->run->arena, answer).ptr);
}

/* Gives the effect's record in `record`, if it got as far as one. */
static algal_status attempt(const algal_json **out, const algal_json **record, const activation *act,
                            const effect *asked, algal_error *err)
{
    run *state = act->run;
    if (state->work.agent_calls >= state->root->manifest->budgets.max_agent_calls)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "maxAgentCalls exhausted");
    state->work.agent_calls++;
    state->work.units += CALL_COST + asked->request.context->size;
    TRY(effect_announce(act, algal_json_digest(asked->request.json), err));
    TRY(executor_dispatch(record, act, asked, err));

    const algal_json *answer = JSON_GET(*record, "output");
    if (answer->size > asked->limits.output_bytes)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "effect output %zuB exceeds maxOutputBytes %zuB", answer->size,
                    asked->limits.output_bytes);
    state->work.units += answer->size;
    return asked->bind(out, act, asked, answer, err);
}

algal_status effect_ask(const algal_json **out, activation *act, effect *asked, algal_error *err)
{
    algal_arena *arena = act->run->arena;
    algal_request *request = &asked->request;
    request->cell_id = act->node->cell->id;
    request->prompt = request->prompt.ptr ? request->prompt : STR("");
    request->output = asked->contract.json;
    const algal_json *budget = JSON_OBJECT(arena, MEMBER("maxContextBytes", asked->limits.context_bytes),
                                           MEMBER("maxOutputBytes", asked->limits.output_bytes));
    request->json = JSON_OBJECT(arena, MEMBER("budget", budget), MEMBER("cellId", request->cell_id),
                                MEMBER("context", request->context), MEMBER("contract", "algal.effect.v1"),
                                MEMBER("kind", effect_kind_name(request->kind)), MEMBER("output", request->output),
                                MEMBER("prompt", request->prompt), MEMBER("questions", request->questions),
                                MEMBER("recall", request->recall), MEMBER("route", request->route));
    act->effect_digest = JSON(arena, algal_json_digest(request->json));

    for (size_t tried = 1;; tried++) {
        const algal_json *record = nullptr;
        algal_status status = attempt(out, &record, act, asked, err);
        if (status == ALGAL_OK || tried >= asked->attempts || act->run->halt || !record ||
            JSON_GET(record, "retryable"))
            return status;
    }
}

output_contract schema_contract(algal_arena *arena, const algal_json *schema)
{
    return (output_contract){.json = JSON_OBJECT(arena, MEMBER("kind", "json"), MEMBER("schema", schema)),
                             .port = {.type = ALGAL_PORT_JSON, .schema = schema}};
}

static const algal_json *typed(algal_arena *arena, const char *type)
{
    return JSON_OBJECT(arena, MEMBER("type", type));
}

static const algal_json *object_schema(algal_arena *arena, const algal_json *required, const algal_json *properties)
{
    return JSON_OBJECT(arena, MEMBER("properties", properties), MEMBER("required", required), MEMBER("type", "object"));
}

/* An answer holds its result under the name of the question's type: `noul`, `choice` or `score`. */
static const algal_json *answer_schema(algal_arena *arena, const algal_json *type)
{
    const algal_json *string = typed(arena, "string");
    const algal_json *number = typed(arena, "number");
    const algal_json *properties = JSON_OBJECT(
        arena, MEMBER("type", string), MEMBER_AT(type->string, str_is(type->string, "choice") ? string : number));
    if (str_is(type->string, "noul"))
        return object_schema(arena, JSON_ARRAY(arena, type), properties);
    return object_schema(
        arena, JSON_ARRAY(arena, type, JSON(arena, "confidence"), JSON(arena, "probabilities")),
        JSON_WITH(arena, properties, MEMBER("confidence", number), MEMBER("probabilities", typed(arena, "object"))));
}

void effect_set_questions(effect *asked, algal_arena *arena, json_members questions)
{
    json_items names = {};
    json_members properties = {};
    EACH (question, questions) {
        PUSH(arena, &names, JSON(arena, question->key));
        PUSH(arena, &properties, {question->key, answer_schema(arena, JSON_GET(question->value, "type"))});
    }
    const algal_json *answers = object_schema(arena, json_array_of(arena, names), json_object_of(arena, properties));
    asked->request.questions = json_object_of(arena, questions);
    asked->contract = schema_contract(arena, object_schema(arena, JSON_ARRAY(arena, JSON(arena, "answers")),
                                                           JSON_OBJECT(arena, MEMBER("answers", answers))));
}

double answered_noul(const algal_json *answer, algal_str question)
{
    return JSON_GET(algal_json_get(JSON_GET(answer, "answers"), question), "noul")->number;
}
