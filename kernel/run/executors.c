/* Choosing the executor for a request, and the cache in front of it. */
#include "kernel/run/ahead.h"
#include "kernel/store/store.h"

constexpr int64_t DEFAULT_EFFECT_MS = 120'000;

/* A request and the executor that it was routed to. */
typedef struct routed {
    const activation *act;
    const effect *asked;
    const algal_executor *executor;
} routed;

static bool answers_to(const algal_executor *executor, const algal_json *wanted)
{
    algal_str name = executor->name;
    return json_is_str(wanted, name) ||
           ((str_strip_prefix(&name, STR("provider:")) || str_strip_prefix(&name, STR("preset:"))) &&
            json_is_str(wanted, name));
}

/* Routing fails closed: a named executor that cannot serve the request has no substitute. */
const algal_executor *host_route(const algal_host *host, algal_effect_kind kind, const algal_json *route)
{
    const algal_json *provider = JSON_GET(route, "provider");
    const algal_json *preset = JSON_GET(route, "preset");
    bool is_named = provider || preset;
    const algal_executor *catch_all = nullptr;
    for (size_t i = 0; i < host->executor_count; i++) {
        const algal_executor *executor = &host->executors[i];
        bool serves = executor->kinds & kind;
        if (is_named ? answers_to(executor, provider) || answers_to(executor, preset) : serves)
            return serves ? executor : nullptr;
        if (!catch_all && executor->any_route && serves)
            catch_all = executor;
    }
    return catch_all;
}

static algal_status record_unbound(const algal_json **out, run *state, dispatch *job, const algal_request *request,
                                   algal_error *err)
{
    SCOPED_ERROR(cause);
    algal_error_set(&cause, ALGAL_EFFECT_UNBOUND, "no host-admitted executor for this request");
    job->step.executor = STR("unbound");
    *out = run_effect_record(state->arena, &job->step, &(algal_answer){}, &cause, false);
    algal_status status = dispatch_recorded(state, job, *out, err);
    if (request->route)
        error_hint(err, "no executor serves %s cells on the route %s", job->label.ptr,
                   algal_json_text(state->arena, request->route).ptr);
    else
        error_hint(err, "no executor serves %s cells: run `algal setup`, or script the answers with --responses",
                   job->label.ptr);
    return status;
}

static bool is_cached(const routed *target)
{
    return target->act->run->host->cache_effects && target->executor->cache_identity;
}

static algal_digest cache_key(const routed *target, const dispatch *job)
{
    return algal_json_digest(JSON_OBJECT(target->act->run->arena, MEMBER("contract", "algal.effect-cache.v1"),
                                         MEMBER("executor", target->executor->cache_identity),
                                         MEMBER("requestDigest", job->step.request_digest)));
}

static algal_status read_cache(const algal_json **out, const routed *target, const dispatch *job, algal_error *err)
{
    run *state = target->act->run;
    *out = nullptr;
    if (is_cached(target))
        TRY(store_get_memo(out, state->arena, state->host->store, cache_key(target, job), err));
    if (!*out)
        return ALGAL_OK;

    json_reader reader = {.err = err};
    json_cursor entry = read_root(&reader, *out);
    READ_KEYS(entry, "requestDigest", "executor", "output", "usage");
    read_effect_record(entry);
    if (!digest_equal(read_digest(AT(entry, "requestDigest")), job->step.request_digest))
        read_fail(entry, ALGAL_DIGEST_MISMATCH, "the cached answer is for another request");
    TRY_AT(reader.status, err, "cache entry %s", DIGEST_ARG(cache_key(target, job)));
    *out = JSON_WITH(state->arena, *out, MEMBER("cached", true));
    return ALGAL_OK;
}

static bool has_value(const algal_json *object, algal_str key)
{
    const algal_json *member = algal_json_get(object, key);
    return member && member->kind != ALGAL_JSON_NULL;
}

/* Only a final answer that binds is kept, so that a retry never gets the same bad one back. */
static algal_status write_cache(const routed *target, const dispatch *job, const algal_answer *answer, algal_error *err)
{
    const algal_json *output = answer->output;
    const algal_json *bound;
    SCOPED_ERROR(unbound);
    if (!is_cached(target) || !output || output->size > target->asked->limits.output_bytes ||
        (has_value(output, STR("tool")) && has_value(output, STR("inputs"))) ||
        effect_bind(&bound, target->act, target->asked, output, &unbound) != ALGAL_OK)
        return ALGAL_OK;
    run *state = target->act->run;
    run_step step = job->step;
    step.configuration = nullptr;
    return store_put_memo(state->host->store, cache_key(target, job),
                          run_effect_record(state->arena, &step, answer, nullptr, true), err);
}

static algal_status invoke_executor(algal_answer *out, const algal_json **known, const dispatch *job, run *state,
                                    algal_error *err)
{
    const routed *target = job->target;
    const algal_executor *executor = target->executor;
    TRY(run_must(state, read_cache(known, target, job, err)));
    if (*known)
        return ALGAL_OK;
    if (state->ahead && executor->concurrent)
        TRY(ahead_execute(out, state, executor, &target->asked->request, job, err));
    else
        TRY(executor->execute(out, executor->context, &target->asked->request, &job->call, err));
    return run_must(state, write_cache(target, job, out, err));
}

static algal_status scout_executor(const algal_json **out, const routed *target, const dispatch *job, algal_error *err)
{
    run *state = target->act->run;
    TRY(run_must(state, read_cache(out, target, job, err)));
    if (!*out)
        TRY(scout_call(out, state, target->executor, &target->asked->request, job, err));
    return dispatch_recorded(state, job, *out, err);
}

algal_status executor_dispatch(const algal_json **out, const activation *act, const effect *asked, algal_error *err)
{
    run *state = act->run;
    const algal_request *request = &asked->request;
    routed target = {act, asked,
                     state->mode == RUN_REPLAY ? nullptr : host_route(state->host, request->kind, request->route)};
    dispatch job = {.step = {STEP_EXECUTOR, .request = request->json},
                    .label = str_of(effect_kind_name(request->kind)),
                    .invoke = invoke_executor,
                    .target = &target};
    dispatch_prepare(&job, act, DEFAULT_EFFECT_MS, target.executor && target.executor->untimed);
    *out = run_take_recorded(state, job.step.request_digest);
    if (*out)
        return dispatch_recorded(state, &job, *out, err);
    if (!target.executor)
        return record_unbound(out, state, &job, request, err);

    job.step.executor = target.executor->name;
    job.step.configuration = target.executor->configuration;
    job.step.repeatable = !target.executor->side_effects;
    job.never_retry = target.executor->never_retry;
    job.call.max_output_bytes = asked->limits.output_bytes;
    job.call.offers = act->node->offers.items;
    job.call.offer_count = asked->offers_tools ? act->node->offers.count : 0;
    return state->mode == RUN_SCOUT ? scout_executor(out, &target, &job, err) : dispatch_live(out, state, &job, err);
}
