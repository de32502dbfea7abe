#include "kernel/process/chain.h"

#include "kernel/run/run.h"

constexpr size_t MAX_WAKE_HANDLES = 16;
constexpr size_t MAX_HANDLE_UNITS = 160;
constexpr size_t MAX_CHAIN = (2 * PROCESS_MAX_GENERATIONS) + 1;

static const char *const status_names[] = {
    [PROCESS_READY] = "ready",
    [PROCESS_UNCERTAIN] = "uncertain",
    [PROCESS_SUSPENDED] = "suspended",
    [PROCESS_COMPLETE] = "complete",
    [PROCESS_FAILED] = "failed",
    [PROCESS_STUCK] = "stuck",
    nullptr,
};

static const process_status status_of_outcome[] = {
    [ALGAL_COMPLETE] = PROCESS_COMPLETE,
    [ALGAL_FAILED] = PROCESS_FAILED,
    [ALGAL_SUSPENDED] = PROCESS_SUSPENDED,
    [ALGAL_RUN_STUCK] = PROCESS_STUCK,
};

const char *process_status_name(process_status status)
{
    return status_names[status];
}

bool process_has_ended(const process_state *state)
{
    return state->status >= PROCESS_COMPLETE;
}

bool chain_is_outcome(const process_state *state)
{
    return state->status >= PROCESS_SUSPENDED;
}

const algal_json *process_state_json(algal_arena *arena, const process_state *state)
{
    return JSON_OBJECT(arena, MEMBER("digest", state->digest), MEMBER("process", state->json));
}

const algal_json *process_report_json(algal_arena *arena, const process_report *report)
{
    return JSON_OBJECT(arena, MEMBER("digest", report->head.digest), MEMBER("generations", report->head.generation),
                       MEMBER("ok", true), MEMBER("receipts", report->receipts));
}

static process_state sealed(algal_arena *arena, process_state state)
{
    state.json =
        JSON_OBJECT(arena, MEMBER("args", state.args), MEMBER("cause", state.cause),
                    MEMBER("contract", "algal.process.v1"), MEMBER("generation", state.generation),
                    MEMBER("manifestDigest", state.manifest_digest), MEMBER("maxGenerations", state.max_generations),
                    MEMBER("name", state.name), MEMBER_IF(state.status != PROCESS_READY, "previous", state.previous),
                    MEMBER_IF(state.has_receipt, "receipt", state.receipt_ref),
                    MEMBER("status", status_names[state.status]), MEMBER("wake", state.wake));
    state.digest = algal_json_digest(state.json);
    state.name = json_str(JSON_GET(state.json, "name"));
    state.cause = json_str(JSON_GET(state.json, "cause"));
    return state;
}

static process_state first_record(algal_arena *arena, const process_state *fixed)
{
    return sealed(arena, (process_state){.name = fixed->name,
                                         .manifest_digest = fixed->manifest_digest,
                                         .args = fixed->args,
                                         .max_generations = fixed->max_generations,
                                         .wake = json_empty_array()});
}

process_state chain_ready(algal_arena *arena, const process_spec *spec)
{
    process_state fixed = {
        .name = spec->name,
        .manifest_digest = algal_manifest_digest(spec->manifest),
        .args = spec->args ? spec->args : json_empty_object(),
        .max_generations = spec->max_generations ? spec->max_generations : PROCESS_DEFAULT_GENERATIONS,
    };
    return first_record(arena, &fixed);
}

process_state chain_intent(algal_arena *arena, const process_state *before, algal_str cause)
{
    process_state intent = *before;
    intent.previous = before->digest;
    intent.status = PROCESS_UNCERTAIN;
    intent.generation++;
    intent.cause = before->status == PROCESS_READY ? STR("start") : cause;
    return sealed(arena, intent);
}

static const algal_json *wake_of(algal_arena *arena, const algal_receipt *receipt)
{
    str_list handles = {};
    EACH_ITEM (effect, receipt->outcome == ALGAL_SUSPENDED ? receipt->effects : nullptr)
        EACH_ITEM (handle, JSON_GET(*effect, "wake"))
            PUSH(arena, &handles, json_str(*handle));
    str_sort(handles.items, handles.count);
    size_t kept = 0;
    EACH (handle, handles)
        if (!kept || !str_equal(*handle, handles.items[kept - 1]))
            handles.items[kept++] = *handle;
    return json_array_of_strings(arena, handles.items, kept);
}

static process_state outcome_record(algal_arena *arena, const process_state *intent, const algal_receipt *receipt,
                                    algal_digest receipt_ref)
{
    process_state outcome = *intent;
    outcome.previous = intent->digest;
    outcome.status = status_of_outcome[receipt->outcome];
    outcome.wake = wake_of(arena, receipt);
    outcome.has_receipt = true;
    outcome.receipt_ref = receipt_ref;
    outcome.receipt = *receipt;
    return sealed(arena, outcome);
}

process_state chain_outcome(algal_arena *arena, const process_state *intent, const algal_receipt *receipt)
{
    return outcome_record(arena, intent, receipt, algal_json_digest(receipt->json));
}

algal_status chain_read_record(process_state *out, const algal_json *record, algal_error *err)
{
    json_reader reader = {.err = err};
    json_cursor at = read_root(&reader, record);
    READ_KEYS(at, "contract", "name", "manifestDigest", "args", "maxGenerations", "generation", "status", "wake",
              "previous", "receipt", "cause");
    read_contract(at, "algal.process.v1");
    *out = (process_state){.json = record,
                           .digest = algal_json_digest(record),
                           .args = JSON_GET(record, "args"),
                           .wake = JSON_GET(record, "wake"),
                           .has_receipt = JSON_GET(record, "receipt") != nullptr};
    out->name = read_id(AT(at, "name"));
    out->manifest_digest = read_digest(AT(at, "manifestDigest"));
    out->max_generations = (unsigned)read_int(AT(at, "maxGenerations"), 1, PROCESS_MAX_GENERATIONS);
    out->generation = (unsigned)read_int(AT(at, "generation"), 0, out->max_generations);
    out->status = (process_status)read_choice(AT(at, "status"), status_names);
    out->cause = read_optional_text(AT(at, "cause"), MAX_HANDLE_UNITS);
    if (out->status != PROCESS_READY)
        out->previous = read_digest(AT(at, "previous"));
    if (out->has_receipt || chain_is_outcome(out))
        out->receipt_ref = read_digest(AT(at, "receipt"));
    if (read_object(AT(at, "args")))
        READ_CHECK(AT(at, "args"), out->args->size <= PROCESS_MAX_ARGS_BYTES, "the arguments are too large");
    READ_EACH (ports, AT(at, "args"))
        read_object(ports);
    read_list(AT(at, "wake"), MAX_WAKE_HANDLES);
    READ_EACH (handle, AT(at, "wake"))
        read_text(handle, MAX_HANDLE_UNITS);
    return reader.status;
}

static algal_status fetch(const algal_json **out, algal_arena *arena, const chain_source *source, store_space space,
                          algal_digest digest, algal_error *err)
{
    TRY(source->get(out, source->context, arena, space, digest, err));
    if (*out)
        return ALGAL_OK;
    return FAIL(err, ALGAL_STORE_MISS, "%s %s is missing", space == STORE_RUNS ? "receipt" : "record",
                DIGEST_ARG(digest));
}

/* A resumed run may add to its past, but not rewrite it. */
static algal_status check_extends(const algal_receipt *earlier, const algal_receipt *later, algal_error *err)
{
    size_t index = 0;
    EACH_ITEM (effect, earlier->effects) {
        if (effect_is_suspended(*effect))
            continue;
        const algal_json *again = json_item(later->effects, index++);
        if (!again || !algal_json_equal(*effect, again))
            return FAIL(err, ALGAL_VERIFY_FAILED, "the receipt does not keep effect %zu of the one before", index - 1);
    }
    EACH_MEMBER (record, earlier->cells) {
        algal_str status = json_str(JSON_GET(record->value, "status"));
        const algal_json *again = algal_json_get(later->cells, record->key);
        if ((str_is(status, "committed") || str_is(status, "skipped")) &&
            !(again && algal_json_equal(record->value, again)))
            return FAIL(err, ALGAL_VERIFY_FAILED, "the receipt does not keep cell %.*s of the one before",
                        STR_ARG(record->key));
    }
    return ALGAL_OK;
}

static algal_status load_receipt(algal_receipt *out, algal_arena *arena, const chain_source *source,
                                 const process_state *intent, algal_digest receipt_ref, algal_error *err)
{
    const algal_json *document;
    TRY(fetch(&document, arena, source, STORE_RUNS, receipt_ref, err));
    TRY_AT(algal_receipt_read(out, document, err), err, "receipt %s", DIGEST_ARG(receipt_ref));
    if (!source->will_replay && !json_seal_is_intact(document))
        return FAIL(err, ALGAL_DIGEST_MISMATCH, "the receipt does not match its own digest");
    if (!digest_equal(out->manifest_digest, intent->manifest_digest) || !algal_json_equal(out->args, intent->args))
        return FAIL(err, ALGAL_VERIFY_FAILED, "the receipt is of another manifest or other arguments");
    return intent->has_receipt ? check_extends(&intent->receipt, out, err) : ALGAL_OK;
}

/* A record is legal when it is the very one that would be written after `before`, which is null for the first. */
static algal_status follow(process_state *record, algal_arena *arena, const chain_source *source,
                           const process_state *before, algal_error *err)
{
    process_state expected;
    if (!before) {
        expected = first_record(arena, record);
    } else if (before->status == PROCESS_UNCERTAIN && chain_is_outcome(record)) {
        algal_receipt receipt;
        TRY(load_receipt(&receipt, arena, source, before, record->receipt_ref, err));
        expected = outcome_record(arena, before, &receipt, record->receipt_ref);
    } else if (before->status == PROCESS_READY || before->status == PROCESS_SUSPENDED) {
        expected =
            chain_intent(arena, before, json_has_string(before->wake, record->cause) ? record->cause : STR("manual"));
    } else {
        return FAIL(err, ALGAL_VERIFY_FAILED, "a process cannot go from %s to %s", status_names[before->status],
                    status_names[record->status]);
    }
    EACH_MEMBER (member, json_count(record->json) > json_count(expected.json) ? record->json : expected.json) {
        const algal_json *found = algal_json_get(record->json, member->key);
        const algal_json *wanted = algal_json_get(expected.json, member->key);
        if (!found || !wanted || !algal_json_equal(found, wanted))
            return FAIL(err, ALGAL_VERIFY_FAILED, "\"%.*s\" does not follow from what came before",
                        STR_ARG(member->key));
    }
    *record = expected;
    return ALGAL_OK;
}

algal_status chain_load(process_chain *out, algal_arena *arena, const chain_source *source, algal_digest head,
                        algal_error *err)
{
    process_chain backwards = {};
    process_state record = {.previous = head};
    do {
        if (backwards.count == MAX_CHAIN)
            return FAIL(err, ALGAL_VERIFY_FAILED, "the chain is longer than %zu records", MAX_CHAIN);
        const algal_json *json;
        algal_digest digest = record.previous;
        TRY(fetch(&json, arena, source, STORE_VALUES, digest, err));
        TRY_AT(chain_read_record(&record, json, err), err, "record %s", DIGEST_ARG(digest));
        PUSH(arena, &backwards, record);
    } while (record.status != PROCESS_READY);

    *out = (process_chain){};
    for (size_t i = 0; i < backwards.count; i++) {
        record = backwards.items[backwards.count - 1 - i];
        TRY_AT(follow(&record, arena, source, i ? &out->items[i - 1] : nullptr, err), err, "generation %u",
               record.generation);
        PUSH(arena, out, record);
    }
    return ALGAL_OK;
}

algal_status chain_replay(process_report *out, const algal_host *host, const algal_manifest *manifest,
                          process_chain chain, algal_error *err)
{
    *out = (process_report){};
    EACH (record, chain) {
        out->head = *record;
        if (!chain_is_outcome(record))
            continue;
        TRY_AT(run_check_checkpoint(host, manifest, &record->receipt, err), err, "generation %u", record->generation);
        out->receipts++;
    }
    return ALGAL_OK;
}
