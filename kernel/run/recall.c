/* Recall cells: a search, whose hits are checked and may be ranked again by a second effect. */
#include "kernel/run/effect.h"

constexpr size_t QUERY_MAX_BYTES = 4096;
constexpr size_t HIT_MAX_TEXT_BYTES = 2048;

static bool is_digest(const algal_json *value)
{
    return algal_digest_parse(&(algal_digest){}, json_str(value));
}

static bool source_names(algal_str source, const algal_json *ref)
{
    return is_digest(ref) && str_strip_prefix(&source, STR("value:")) &&
           (str_equal(source, ref->string) || str_equal(source, str_drop(ref->string, DIGEST_PREFIX_LEN)));
}

/* The end of the message for what is wrong with a hit, or nullptr. */
static const char *hit_fault(const algal_json *hit)
{
    if (hit->kind != ALGAL_JSON_OBJECT)
        return "must be an object";
    if (!JSON_HAS_ONLY(hit, "id", "source", "seq", "score", "text", "ref"))
        return "has an unknown key";
    const algal_json *source = JSON_GET(hit, "source");
    const algal_json *ref = JSON_GET(hit, "ref");
    algal_str text = json_str(JSON_GET(hit, "text"));
    uint64_t seq;
    bool is_valid = is_digest(JSON_GET(hit, "id")) && json_is_text(source, 512) &&
                    json_to_count(&seq, JSON_GET(hit, "seq")) && seq <= UINT16_MAX &&
                    json_is(JSON_GET(hit, "score"), ALGAL_JSON_NUMBER) && text.ptr && text.len <= HIT_MAX_TEXT_BYTES &&
                    (!ref || source_names(json_str(source), ref));
    return is_valid ? nullptr : "is invalid";
}

static algal_status bind_hits(const algal_json **out, const activation *act, const effect *asked,
                              const algal_json *answer, algal_error *err)
{
    TRY(effect_bind(out, act, asked, answer, err));
    if (answer->count != 1)
        return FAIL(err, ALGAL_EFFECT_UNPARSEABLE, "recall output must contain only a hits array");
    const algal_json *hits = *out = JSON_GET(answer, "hits");
    size_t k = act->node->cell->effect->k;
    if (hits->count > k)
        return FAIL(err, ALGAL_EFFECT_UNPARSEABLE, "recall output returned %zu hits over k %zu", hits->count, k);
    for (size_t i = 0; i < hits->count; i++) {
        const char *fault = hit_fault(hits->items[i]);
        if (fault)
            return FAIL(err, ALGAL_EFFECT_UNPARSEABLE, "recall output hits[%zu] %s", i, fault);
    }
    return ALGAL_OK;
}

static algal_status evaluate_query(const algal_json **out, activation *act, algal_error *err)
{
    algal_str id = act->node->cell->id;
    TRY(evaluate_expression(out, act, "recall query", err));
    algal_str query = json_str(*out);
    if (!query.ptr)
        return FAIL(err, ALGAL_EXPR_FAILED, "recall cell \"%.*s\" query must evaluate to text", STR_ARG(id));
    if (query.len == 0)
        return FAIL(err, ALGAL_EXPR_FAILED, "recall cell \"%.*s\" query must not be empty", STR_ARG(id));
    if (query.len > QUERY_MAX_BYTES)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "recall cell \"%.*s\" query exceeds maxRecallQueryBytes 4096",
                    STR_ARG(id));
    return ALGAL_OK;
}

/* Unlike the other cells', a recall cell's limits may be above the root's. */
static effect_limits recall_limits(const activation *act)
{
    const cell_budget *own = &act->node->cell->budget;
    const run_budgets *root = &act->run->root->manifest->budgets;
    return (effect_limits){own->max_context_bytes ? own->max_context_bytes : root->max_context_bytes,
                           own->max_output_bytes ? own->max_output_bytes : root->max_output_bytes};
}

static algal_status search(const algal_json **out, activation *act, const algal_json *query, algal_error *err)
{
    algal_arena *arena = act->run->arena;
    const effect_cell *recall = act->node->cell->effect;
    const algal_json *properties = JSON_OBJECT(arena, MEMBER("hits", JSON_OBJECT(arena, MEMBER("type", "array"))));
    effect asked = {
        .request = {.kind = ALGAL_EFFECT_RECALL,
                    .route = recall->route,
                    .context = JSON_OBJECT(arena, MEMBER("inputs", act->inputs)),
                    .recall = JSON_OBJECT(arena, MEMBER("embedder", recall->embedder), MEMBER("k", recall->k),
                                          MEMBER("query", query))},
        .limits = recall_limits(act),
        .contract =
            schema_contract(arena, JSON_OBJECT(arena, MEMBER("type", "object"), MEMBER("properties", properties),
                                               MEMBER("required", JSON_ARRAY(arena, JSON(arena, "hits"))))),
        .attempts = recall->attempts,
        .bind = bind_hits,
    };
    TRY(effect_check_context(&asked, "recall context", err));
    return effect_ask(out, act, &asked, err);
}

static json_members relevance_questions(algal_arena *arena, size_t count)
{
    const algal_json *criteria = JSON_OBJECT(arena, MEMBER("true", "The hit directly helps answer context.query."),
                                             MEMBER("false", "The hit does not help answer context.query."));
    json_members questions = {};
    for (size_t i = 0; i < count; i++) {
        algal_str instructions = str_format(arena, "Is context.hits[%zu] directly relevant to context.query?", i);
        const algal_json *question = JSON_OBJECT(arena, MEMBER("type", "noul"), MEMBER("instructions", instructions),
                                                 MEMBER("criteria", criteria));
        PUSH(arena, &questions, {str_format(arena, "hit_%zu", i), question});
    }
    return questions;
}

/* The best `take` hits. A hit's place is the number that score higher, or the same and came first. */
static const algal_json *rank_hits(algal_arena *arena, const algal_json *hits, json_members questions,
                                   const algal_json *answer, size_t take)
{
    double *scores = NEW_ARRAY(arena, double, hits->count);
    for (size_t i = 0; i < questions.count; i++)
        scores[i] = answered_noul(answer, questions.items[i].key);
    const algal_json **ranked = NEW_ARRAY(arena, const algal_json *, hits->count);
    for (size_t i = 0; i < hits->count; i++) {
        size_t place = 0;
        for (size_t other = 0; other < hits->count; other++)
            place += scores[other] > scores[i] || (scores[other] == scores[i] && other < i);
        ranked[place] = hits->items[i];
    }
    return algal_json_array(arena, ranked, take < hits->count ? take : hits->count);
}

static algal_status rerank(const algal_json **hits, activation *act, const algal_json *query, algal_error *err)
{
    algal_arena *arena = act->run->arena;
    const effect_cell *recall = act->node->cell->effect;
    effect asked = {
        .request = {.kind = ALGAL_EFFECT_DECIDE,
                    .route = recall->rerank_route,
                    .context = JSON_OBJECT(arena, MEMBER("hits", *hits), MEMBER("query", query)),
                    .prompt =
                        str_format(arena,
                                   "Semantic rerank for recall cell \"%.*s\". Score every hit's direct relevance to "
                                   "the query; do not summarize or rewrite the source text.",
                                   STR_ARG(act->node->cell->id))},
        .limits = recall_limits(act),
        .attempts = recall->attempts,
        .bind = effect_bind,
    };
    json_members questions = relevance_questions(arena, (*hits)->count);
    effect_set_questions(&asked, arena, questions);
    TRY(effect_check_context(&asked, "recall rerank context", err));
    const algal_json *answer;
    TRY(effect_ask(&answer, act, &asked, err));
    *hits = rank_hits(arena, *hits, questions, answer, recall->rerank_take);
    return ALGAL_OK;
}

algal_status activate_recall(activation *act, algal_error *err)
{
    algal_arena *arena = act->run->arena;
    const algal_json *query;
    const algal_json *hits;
    TRY(evaluate_query(&query, act, err));
    TRY(search(&hits, act, query, err));
    if (act->node->cell->effect->rerank_route && hits->count > 1)
        TRY(rerank(&hits, act, query, err));
    act->outputs = JSON_OBJECT(arena, MEMBER("out", JSON_OBJECT(arena, MEMBER("hits", hits))),
                               MEMBER("ref", JSON_GET(json_item(hits, 0), "ref")));
    return ALGAL_OK;
}
