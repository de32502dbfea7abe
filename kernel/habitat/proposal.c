/* What a generator proposes. It is shown no case: only its own arguments and, in a search, scores. */
#include "kernel/habitat/selection.h"

static algal_status admit(const program **out, const lab *self, const algal_json *document, algal_error *err)
{
    const algal_manifest *manifest;
    TRY(algal_manifest_parse(&manifest, self->arena, document, err));
    return program_compile(out, self->arena, self->host, manifest, 0, err);
}

static algal_status admit_all(program_list *out, const lab *self, const algal_json *manifests, algal_error *err)
{
    *out = (program_list){};
    size_t count = json_item_view(manifests).count;
    if (count == 0 || count > FOUNDRY_MAX_CANDIDATES)
        return FAIL(err, count ? ALGAL_BUDGET_EXHAUSTED : ALGAL_PARSE_FAILED,
                    "the generator must give an array of 1 to %zu manifests", FOUNDRY_MAX_CANDIDATES);
    for (size_t i = 0; i < count; i++) {
        const program *graph;
        TRY_AT(admit(&graph, self, manifests->items[i], err), err, "proposal %zu", i);
        PUSH(self->arena, out, graph);
    }
    return ALGAL_OK;
}

static algal_status run_generator(trial *run, lab *self, algal_error *err)
{
    TRY(lab_try(self, self->host, "generator", run, 1, err));
    if (run->outcome == ALGAL_COMPLETE)
        return ALGAL_OK;
    algal_status code = status_named(json_str(JSON_GET(run->failure, "code")));
    return FAIL(err, code ? code : ALGAL_STUCK, "the generator did not complete (receipt %s): %.*s",
                DIGEST_ARG(run->receipt), STR_ARG(json_str(JSON_GET(run->failure, "message"))));
}

algal_status propose(proposal *out, lab *self, const foundry *plan, const algal_json *inputs, algal_error *err)
{
    const generator *proposer = &plan->proposer;
    out->run = (trial){proposer->graph, .inputs = inputs};
    TRY(run_generator(&out->run, self, err));
    const algal_json *manifests = algal_json_get(out->run.outputs, proposer->output);
    if (proposer->field.ptr && json_is(manifests, ALGAL_JSON_OBJECT))
        manifests = algal_json_get(manifests, proposer->field);
    TRY(admit_all(&out->programs, self, manifests, err));
    for (size_t i = 0; i < out->programs.count; i++)
        TRY_AT(cases_fit(plan->cases, out->programs.items[i], err), err, "proposal %zu", i);
    return ALGAL_OK;
}

static bool is_claimed(const program *graph, const algal_json *candidates)
{
    algal_digest_text digest = algal_digest_format(algal_manifest_digest(graph->manifest));
    EACH_ITEM (candidate, candidates)
        if (json_is_str(JSON_GET(*candidate, "manifestDigest"), str_of(digest.text)))
            return true;
    return false;
}

static bool holds_proposals(program_list *out, const lab *self, const algal_json *value, const algal_json *candidates)
{
    SCOPED_ERROR(not_manifests);
    if (admit_all(out, self, value, &not_manifests) != ALGAL_OK)
        return false;
    EACH (graph, *out)
        if (!is_claimed(*graph, candidates))
            return false;
    return true;
}

/* A report does not say which output, or which field of it, the config named. */
algal_status recover_proposal(proposal *out, lab *self, const program *proposer, const algal_json *receipt,
                              const algal_json *candidates, algal_error *err)
{
    out->run = (trial){proposer, .claim = receipt};
    TRY(run_generator(&out->run, self, err));
    EACH_MEMBER (output, out->run.outputs) {
        if (holds_proposals(&out->programs, self, output->value, candidates))
            return ALGAL_OK;
        EACH_MEMBER (field, output->value)
            if (holds_proposals(&out->programs, self, field->value, candidates))
                return ALGAL_OK;
    }
    return FAIL(err, ALGAL_RECEIPT_MISMATCH, "what the generator proposed in %s is not among the candidates",
                DIGEST_ARG(out->run.receipt));
}
