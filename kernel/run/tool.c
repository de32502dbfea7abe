/* Host tools, as a cell or a model calls them. */
#include "kernel/run/ahead.h"

constexpr int64_t DEFAULT_TOOL_MS = 30'000;

static algal_status invoke_tool(algal_answer *out, const algal_json **, const dispatch *job, run *, algal_error *err)
{
    const algal_tool *tool = job->target;
    return tool->call(out, tool->context, JSON_GET(job->step.request, "inputs"), &job->call, err);
}

static algal_status get_record(const algal_json **out, run *state, const dispatch *job, algal_error *err)
{
    *out = run_take_recorded(state, job->step.request_digest);
    if (*out)
        return dispatch_recorded(state, job, *out, err);
    if (state->mode == RUN_REPLAY)
        return FAIL(err, ALGAL_EFFECT_UNBOUND, "tool replay missing");
    return state->mode == RUN_SCOUT ? scout_pending(state, err) : dispatch_live(out, state, job, err);
}

algal_status call_tool(const algal_json **out, activation *act, const algal_tool *tool, algal_str request_path,
                       const algal_json *inputs, algal_error *err)
{
    run *state = act->run;
    const algal_signature *signature = &tool->signature;
    dispatch job = {
        .step = {STEP_TOOL,
                 .request =
                     JSON_OBJECT(state->arena, MEMBER("contract", "algal.tool-effect.v1"),
                                 MEMBER("effect", signature->writes ? "write" : "read"), MEMBER("inputs", inputs),
                                 MEMBER("path", request_path), MEMBER("tool", tool->name)),
                 .executor = STR_JOIN(state->arena, STR("tool:"), tool->name), .configuration = tool->configuration,
                 .repeatable = !signature->writes || tool->repeatable},
        .label = tool->name,
        .invoke = invoke_tool,
        .target = tool,
    };
    dispatch_prepare(&job, act, DEFAULT_TOOL_MS, tool->untimed);
    job.call.max_output_bytes = signature->max_output_bytes;
    act->effect_digest = JSON(state->arena, job.step.request_digest);
    TRY(effect_announce(act, job.step.request_digest, err));

    const algal_json *record;
    TRY(get_record(&record, state, &job, err));
    *out = JSON_GET(record, "output");
    if ((*out)->size > signature->max_output_bytes)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "tool output bytes");
    state->work.units += signature->cost + (*out)->size;
    if ((*out)->kind != ALGAL_JSON_OBJECT)
        return FAIL_HINT(err, ALGAL_PARSE_FAILED, "a tool returns an object of its output ports", "expected object");
    return check_outputs(signature->outputs, *out, tool->name, err);
}

algal_status activate_tool(activation *act, algal_error *err)
{
    return call_tool(&act->outputs, act, act->node->tool, act->path->string, act->inputs, err);
}
