/* The executor that puts a gate to whoever is behind the observer. */
#include "kernel/run/run.h"

static algal_status ask_person(algal_answer *out, void *, const algal_request *request, const algal_call *call,
                               algal_error *err)
{
    const algal_json *labels = JSON_GET(request->output, "labels");
    algal_question question = {
        .prompt = request->prompt, .subject = JSON_GET(request->context, "inputs"), .labels = labels};
    size_t chosen = 0;
    algal_status status = call_ask(&chosen, call, question, err);
    /* However the question was left open, the receipt is the same. */
    if (status == ALGAL_EFFECT_SUSPENDED || status == ALGAL_CANCELLED)
        return FAIL(err, ALGAL_EFFECT_SUSPENDED, "gate \"%.*s\" is waiting for a person", STR_ARG(request->cell_id));
    TRY(status);
    out->output = json_item(labels, chosen);
    return out->output ? ALGAL_OK : FAIL(err, ALGAL_EFFECT_FAILED, "the answer is not one of the gate's labels");
}

algal_executor algal_executor_person(void)
{
    return (algal_executor){
        .name = STR("person"), .kinds = ALGAL_EFFECT_GATE, .never_retry = true, .untimed = true, .execute = ask_person};
}
