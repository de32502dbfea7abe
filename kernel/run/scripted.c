/* The executor that answers from a table, for tests, examples and demonstrations. */
#include "kernel/run/run.h"

#include <stdatomic.h>

constexpr size_t RESPONSES_MAX_BYTES = 1'048'576;

typedef struct script {
    const algal_json *responses;
    atomic_size_t *taken; /* from each member's queue */
    algal_digest identity;
} script;

static algal_status answer(algal_answer *out, void *context, const algal_request *request, const algal_call *call,
                           algal_error *err)
{
    const script *self = context;
    out->output = algal_json_get(self->responses, str_of(DIGEST_ARG(call->request_digest)));
    if (out->output)
        return ALGAL_OK;
    EACH_MEMBER (entry, self->responses) {
        if (!str_equal(entry->key, request->cell_id))
            continue;
        out->output = entry->value;
        if (entry->value->kind == ALGAL_JSON_ARRAY)
            out->output = json_item(entry->value, self->taken[entry - self->responses->members]++);
        return out->output ? ALGAL_OK : FAIL(err, ALGAL_EFFECT_UNBOUND, "scripted response queue exhausted");
    }
    return FAIL(err, ALGAL_EFFECT_UNBOUND, "no scripted response for cell %.*s", STR_ARG(request->cell_id));
}

algal_status algal_executor_scripted(algal_executor *out, algal_arena *arena, algal_str name,
                                     const algal_json *responses, algal_error *err)
{
    if (responses->kind != ALGAL_JSON_OBJECT)
        return FAIL(err, ALGAL_PARSE_FAILED, "scripted responses must be an object keyed by cell id");
    if (responses->size > RESPONSES_MAX_BYTES)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "the scripted responses are larger than 1 MiB");
    script *self = NEW(arena, script);
    self->responses = responses;
    self->taken = NEW_ARRAY(arena, atomic_size_t, responses->count);
    self->identity = algal_json_digest(
        JSON_OBJECT(arena, MEMBER("id", name), MEMBER("kind", "scripted"), MEMBER("responses", responses)));
    *out = (algal_executor){.name = name,
                            .kinds = ALGAL_EVERY_EFFECT,
                            .any_route = true,
                            .cache_identity = &self->identity,
                            .execute = answer,
                            .context = self};
    return ALGAL_OK;
}
