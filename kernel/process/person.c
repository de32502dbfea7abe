/* The two things that only a person can tell a process: what became of an unknown write, and the answer to a gate. */
#include "kernel/process/chain.h"
#include "kernel/process/generation.h"
#include "kernel/process/wake.h"

algal_status process_open_step(process_step *out, algal_arena *arena, algal_store *store, const process_state *state,
                               algal_error *err)
{
    *out = (process_step){};
    if (state->status != PROCESS_UNCERTAIN)
        return ALGAL_OK;
    journal log;
    TRY(journal_load(&log, arena, store, state, err));
    const journal_step *open = journal_open_step(&log);
    if (open)
        *out = open->step;
    return ALGAL_OK;
}

static algal_status check_tool_result(algal_arena *arena, const algal_json *declared, const algal_json *result,
                                      algal_error *err)
{
    json_reader reader = {.err = err};
    algal_signature signature = read_signature(arena, read_root(&reader, declared));
    TRY(reader.status);
    if (!json_is(result, ALGAL_JSON_OBJECT))
        return FAIL(err, ALGAL_PARSE_FAILED, "a tool returns an object of its output ports");
    if (result->size > signature.max_output_bytes)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "the tool returns at most %zu bytes", signature.max_output_bytes);
    EACH_MEMBER (output, result) {
        const algal_port *port = ports_find(signature.outputs, output->key);
        if (!port)
            return FAIL(err, ALGAL_TYPE_MISMATCH, "the tool has no output \"%.*s\"", STR_ARG(output->key));
        TRY_AT(port_check(port, output->value, err), err, "%.*s", STR_ARG(output->key));
    }
    return ALGAL_OK;
}

/* A settlement is final, so a slip in it is refused here and not left to fail the process. */
static algal_status check_result(algal_arena *arena, const journal_step *open, const algal_json *result,
                                 algal_error *err)
{
    if (!result || result->size > VALUE_MAX_BYTES || result->height > JSON_MAX_DEPTH - 3)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "it is missing, or larger or deeper than a call may return");
    const algal_json *signature = JSON_GET(open->begin, "signature");
    if (signature)
        return check_tool_result(arena, signature, result, err);

    const algal_json *contract = JSON_GET(open->step.request, "output");
    const algal_json *labels = JSON_GET(contract, "labels");
    if (!contract || JSON_GET(contract, "onMiss") || (JSON_GET(result, "tool") && JSON_GET(result, "inputs")))
        return ALGAL_OK;
    if (JSON_GET(contract, "schema"))
        return schema_check(JSON_GET(contract, "schema"), result, ALGAL_TYPE_MISMATCH, err);
    if (json_is(result, ALGAL_JSON_STRING) && (!labels || json_has_string(labels, result->string)))
        return ALGAL_OK;
    return FAIL(err, ALGAL_TYPE_MISMATCH, "the cell expects %s", algal_json_text(arena, contract).ptr);
}

static algal_status settled_record(const algal_json **out, algal_arena *arena, const journal_step *open,
                                   process_settlement settlement, algal_error *err)
{
    bool is_tool = str_starts_with(open->step.executor, STR("tool:"));
    const algal_json *result = settlement.result;
    SCOPED_ERROR(failure);
    if (settlement.verdict == SETTLE_FAILED)
        algal_error_set(&failure, is_tool ? ALGAL_TOOL_FAILED : ALGAL_EFFECT_FAILED,
                        "a person settled the call as failed");
    else
        TRY_AT(check_result(arena, open, result, err), err, "the result");

    run_step step = {
        .kind = is_tool ? STEP_TOOL : STEP_EXECUTOR,
        .request_digest = open->step.request_digest,
        .executor = open->step.executor,
        .configuration = open->has_configuration ? &open->configuration : nullptr,
    };
    *out =
        run_effect_record(arena, &step, &(algal_answer){.output = result}, failure.code ? &failure : nullptr, is_tool);
    return ALGAL_OK;
}

algal_status process_settle(algal_store *store, algal_str name, algal_digest intent, process_settlement settlement,
                            algal_error *err)
{
    static const char *const verdicts[] = {
        [SETTLE_DONE] = "done", [SETTLE_FAILED] = "failed", [SETTLE_NOT_DONE] = "not-done"};
    SCOPED_ARENA(scratch);
    store_lease *lease;
    process_state state;
    journal log;
    TRY(head_hold(&lease, &scratch, store, name, err));
    TRY(process_inspect(&state, &scratch, store, name, err));
    TRY(head_check_intent(&state, &intent, err));
    TRY(journal_load(&log, &scratch, store, &state, err));
    const journal_step *open = journal_open_step(&log);
    if (!open || open->step.repeatable)
        return FAIL_HINT(err, ALGAL_RECOVERY_BLOCKED, "go on with `algal process recover`",
                         "process \"%.*s\" has no unknown write to settle", STR_ARG(name));

    const algal_json *record = nullptr;
    if (settlement.verdict != SETTLE_NOT_DONE)
        TRY(settled_record(&record, &scratch, open, settlement, err));
    store_batch batch = {.arena = &scratch, .lease = lease};
    batch_mark(&batch, DUE_KEY(name));
    journal_add_settlement(&batch, &log, verdicts[settlement.verdict], record);
    return store_commit(store, &batch, err);
}

algal_status answer_find(gate_answer *out, algal_arena *arena, algal_store *store, algal_str name, algal_error *err)
{
    *out = (gate_answer){};
    const algal_json *record;
    TRY(store_read(&record, arena, store, ANSWER_KEY(name), err));
    if (!record)
        return ALGAL_OK;
    json_reader reader = {.err = err};
    json_cursor at = read_root(&reader, record);
    READ_KEYS(at, "contract", "process", "generation", "path", "requestDigest", "label");
    read_contract(at, "algal.gate-answer.v1");
    READ_CHECK(at, str_equal(read_id(AT(at, "process")), name), "it was given to another process");
    out->generation = (unsigned)read_int(AT(at, "generation"), 1, PROCESS_MAX_GENERATIONS);
    out->path = read_text(AT(at, "path"), JSON_MAX_BYTES);
    out->request_digest = read_digest(AT(at, "requestDigest"));
    out->label = read_text(AT(at, "label"), JSON_MAX_BYTES);
    TRY_AT(reader.status, err, "the answer to process %.*s", STR_ARG(name));
    return ALGAL_OK;
}

bool answer_is_for(const gate_answer *answer, algal_str path, algal_digest request_digest)
{
    return answer->label.ptr && str_equal(answer->path, path) && digest_equal(answer->request_digest, request_digest);
}

algal_status process_open_gate(process_gate *out, algal_arena *arena, algal_store *store, const process_state *state,
                               algal_error *err)
{
    *out = (process_gate){};
    if (state->status != PROCESS_SUSPENDED && state->status != PROCESS_UNCERTAIN)
        return ALGAL_OK;
    journal log;
    TRY(journal_find(&log, arena, store, state, err));
    const journal_step *last = log.steps.count ? &log.steps.items[log.steps.count - 1] : nullptr;
    if (!last || !journal_is_gate(last->step.request))
        return ALGAL_OK;
    /* An open gate that went to a command is an unknown write, and is settled. */
    bool waits = state->status == PROCESS_SUSPENDED ? !last->record || effect_is_suspended(last->record)
                                                    : !last->record && last->step.repeatable;
    if (!waits)
        return ALGAL_OK;

    algal_request request = request_view(last->step.request, ALGAL_EFFECT_GATE);
    out->question = (algal_question){.path = last->step.path,
                                     .prompt = request.prompt,
                                     .subject = JSON_GET(request.context, "inputs"),
                                     .labels = JSON_GET(request.output, "labels")};
    out->request_digest = last->step.request_digest;
    gate_answer given;
    TRY(answer_find(&given, arena, store, state->name, err));
    if (given.generation == state->generation && answer_is_for(&given, last->step.path, out->request_digest))
        out->answer = given.label;
    return ALGAL_OK;
}

static algal_status check_answer(algal_arena *arena, const process_state *state, const process_gate *gate,
                                 algal_str label, algal_error *err)
{
    if (!gate->question.path.ptr)
        return FAIL(err, ALGAL_PARSE_FAILED, "process \"%.*s\" is %s, and waits at no gate", STR_ARG(state->name),
                    process_status_name(state->status));
    if (!json_has_string(gate->question.labels, label))
        return FAIL(err, ALGAL_PARSE_FAILED, "\"%.*s\" is not one of the gate's labels, %s", STR_ARG(label),
                    algal_json_text(arena, gate->question.labels).ptr);
    if (gate->answer.ptr && !str_equal(gate->answer, label))
        return FAIL(err, ALGAL_CAPABILITY_DENIED, "gate %.*s has already been answered with \"%.*s\"",
                    STR_ARG(gate->question.path), STR_ARG(gate->answer));
    return state->status == PROCESS_SUSPENDED ? head_check_budget(state, err) : ALGAL_OK;
}

algal_status process_answer(algal_store *store, algal_str name, algal_str label, algal_error *err)
{
    SCOPED_ARENA(scratch);
    store_lease *lease;
    process_state state;
    process_gate gate;
    TRY(head_hold(&lease, &scratch, store, name, err));
    TRY(process_inspect(&state, &scratch, store, name, err));
    TRY(process_open_gate(&gate, &scratch, store, &state, err));
    TRY(check_answer(&scratch, &state, &gate, label, err));

    store_batch batch = {.arena = &scratch, .lease = lease};
    batch_mark(&batch, DUE_KEY(name));
    batch_put(&batch, ANSWER_KEY(name),
              JSON_OBJECT(&scratch, MEMBER("contract", "algal.gate-answer.v1"), MEMBER("generation", state.generation),
                          MEMBER("label", label), MEMBER("path", gate.question.path), MEMBER("process", name),
                          MEMBER("requestDigest", gate.request_digest)));
    return store_commit(store, &batch, err);
}
