/* Keeping an agent's tool log within its budget: by asking what to drop (triage), or by linking old outputs (elide). */
#include "kernel/run/effect.h"

static const algal_str output_ref_contract = STR_INIT("algal.tool-output-ref.v1");

static algal_status bind_triage(const algal_json **out, const activation *act, const effect *asked,
                                const algal_json *answer, algal_error *err)
{
    if (effect_bind(out, act, asked, answer, err) == ALGAL_OK)
        return ALGAL_OK;
    return FAIL_JOIN(err, ALGAL_EFFECT_UNPARSEABLE, STR("cell \""), act->node->cell->id, STR("\" compaction: "),
                     err->message);
}

static algal_member keep_question(algal_arena *arena, size_t index, const algal_json *entry)
{
    algal_str instructions = STR_JOIN(arena, str_format(arena, "Retain context.toolLog[%zu] verbatim — the \"", index),
                                      json_str(JSON_GET(entry, "fn")),
                                      STR("\" call and its result. Is it still needed for the remaining task?"));
    return (algal_member){str_format(arena, "keep_%zu", index),
                          JSON_OBJECT(arena, MEMBER("type", "noul"), MEMBER("instructions", instructions))};
}

static effect triage_effect(const activation *act, const effect *turn, const algal_json *log)
{
    algal_arena *arena = act->run->arena;
    const cell_compaction *compact = &act->node->cell->effect->compact;
    algal_str task =
        str_format(arena,
                   "Tool-log triage for cell \"%.*s\". The log exceeds %zuB; for each indexed entry decide "
                   "whether the call and its result must be preserved verbatim for the remaining work. Task: ",
                   STR_ARG(act->node->cell->id), compact->max_log_bytes);
    const algal_json *context = turn->request.context;
    return (effect){
        .request = {.kind = ALGAL_EFFECT_DECIDE,
                    .prompt = STR_JOIN(arena, task, turn->request.prompt),
                    .route = compact->route ? compact->route : turn->request.route,
                    .context = JSON_OBJECT(arena, MEMBER("inputs", JSON_GET(context, "inputs")), MEMBER("toolLog", log),
                                           MEMBER("turn", JSON_GET(context, "turn")))},
        .limits = turn->limits,
        .attempts = 1,
        .bind = bind_triage,
    };
}

algal_status triage_log(json_items *log, activation *act, const effect *turn, algal_error *err)
{
    algal_arena *arena = act->run->arena;
    const cell_compaction *compact = &act->node->cell->effect->compact;
    if (compact->mode != COMPACT_TRIAGE || log->count <= compact->keep_recent)
        return ALGAL_OK;
    const algal_json *entries = json_array_of(arena, *log);
    if (entries->size <= compact->max_log_bytes)
        return ALGAL_OK;

    json_members questions = {};
    for (size_t i = 0; i + compact->keep_recent < log->count; i++)
        PUSH(arena, &questions, keep_question(arena, i, log->items[i]));
    effect asked = triage_effect(act, turn, entries);
    effect_set_questions(&asked, arena, questions);
    TRY(effect_check_context(&asked, "compaction context", err));
    const algal_json *answer;
    TRY(effect_ask(&answer, act, &asked, err));

    log->count = 0;
    for (size_t i = 0; i < entries->count; i++)
        if (i >= questions.count || answered_noul(answer, questions.items[i].key) >= 0.5)
            log->items[log->count++] = entries->items[i];
    return ALGAL_OK;
}

static const algal_json *elide_entry(algal_arena *arena, const algal_json *entry)
{
    const algal_json *output = JSON_GET(entry, "output");
    if (json_is_str(JSON_GET(output, "contract"), output_ref_contract))
        return entry;
    const algal_json *ref = JSON_OBJECT(arena, MEMBER("bytes", output->size), MEMBER("contract", output_ref_contract),
                                        MEMBER("source", algal_json_digest(output)));
    return ref->size < output->size ? JSON_WITH(arena, entry, MEMBER("output", ref)) : entry;
}

void show_log(effect *turn, const activation *act, json_items log)
{
    algal_arena *arena = act->run->arena;
    const cell_compaction *compact = &act->node->cell->effect->compact;
    json_items shown = {};
    EACH (entry, log)
        PUSH(arena, &shown, *entry);

    for (size_t next = 0; next < shown.count; next++) {
        const algal_json *entries = json_array_of(arena, shown);
        turn->request.context = JSON_WITH(arena, turn->request.context, MEMBER("toolLog", entries));
        bool fits =
            entries->size <= compact->max_log_bytes && turn->request.context->size <= turn->limits.context_bytes;
        if (compact->mode != COMPACT_ELIDE || fits || next + compact->keep_recent >= shown.count)
            return;
        shown.items[next] = elide_entry(arena, shown.items[next]);
    }
    turn->request.context =
        JSON_WITH(arena, turn->request.context, MEMBER_IF(shown.count, "toolLog", json_array_of(arena, shown)));
}
