/* Runs an organism against a tool and an executor of our own, then replays the receipt without calling either. */
#include <algal.h>

#include <stdio.h>

static const char organism[] = {
#embed "weather.json"
};

static algal_status read_thermometer(algal_answer *out, void *calls, const algal_json *, const algal_call *call,
                                     algal_error *)
{
    ++*(int *)calls;
    algal_member reading = {ALGAL_STR("celsius"), algal_json_number(call->arena, 4)};
    out->output = algal_json_object(call->arena, &reading, 1);
    return ALGAL_OK;
}

/* A real executor would send the request to a model. */
static algal_status advise(algal_answer *out, void *calls, const algal_request *request, const algal_call *call,
                           algal_error *)
{
    ++*(int *)calls;
    const algal_json *celsius =
        algal_json_get(algal_json_get(request->context, ALGAL_STR("inputs")), ALGAL_STR("celsius"));
    out->output = algal_json_string(call->arena, celsius->number < 10 ? ALGAL_STR("A coat.") : ALGAL_STR("A shirt."));
    return ALGAL_OK;
}

int main(void)
{
    int calls = 0;
    algal_arena arena = {};
    algal_error err = {};
    algal_port celsius = {.name = ALGAL_STR("celsius"), .type = ALGAL_PORT_JSON};
    algal_tool tool = {.name = ALGAL_STR("thermometer.v1"),
                       .signature = {.outputs = {&celsius, 1}, .max_output_bytes = 64},
                       .call = read_thermometer,
                       .context = &calls};
    algal_executor executor = {
        .name = ALGAL_STR("adviser"), .kinds = ALGAL_EFFECT_AGENT, .execute = advise, .context = &calls};
    algal_host host = {.store = algal_store_open_memory(&arena),
                       .executors = &executor,
                       .executor_count = 1,
                       .tools = &tool,
                       .tool_count = 1};

    const algal_json *document;
    const algal_manifest *manifest;
    algal_receipt receipt;
    algal_verdict verdict = {};
    if (algal_json_parse(&document, &arena, (algal_str){organism, sizeof organism}, &err) ||
        algal_manifest_parse(&manifest, &arena, document, &err) ||
        algal_run(&receipt, &arena, &host, manifest, nullptr, &err) ||
        algal_verify(&verdict, &arena, &host, manifest, &receipt, &err))
        fprintf(stderr, "%s\n", algal_error_describe(&arena, &err).ptr);
    else
        printf("%s, %s after %d calls\n",
               algal_json_text(&arena, algal_receipt_outputs(&arena, manifest, &receipt)).ptr,
               verdict.ok ? "verified" : "not verified", calls);

    algal_error_free(&err);
    algal_arena_free(&arena);
    return verdict.ok ? 0 : 1;
}
