/* Reading an `algal.run.v1` document, which is closed at every level. */
#include "kernel/run/run.h"

constexpr size_t RECEIPT_MAX_CELLS = 65'536;
constexpr size_t RECEIPT_MAX_EFFECTS = 16'448;
constexpr size_t RECEIPT_MAX_EVENTS = 4096;
constexpr size_t PATH_MAX_UNITS = 4096;

static const char *const outcome_names[] = {[ALGAL_COMPLETE] = "complete",
                                            [ALGAL_FAILED] = "failed",
                                            [ALGAL_SUSPENDED] = "suspended",
                                            [ALGAL_RUN_STUCK] = "stuck",
                                            nullptr};

const char *algal_outcome_name(algal_outcome outcome)
{
    return outcome_names[outcome];
}

const algal_json *work_to_json(algal_arena *arena, algal_work work)
{
    return JSON_OBJECT(arena, MEMBER("agentCalls", work.agent_calls), MEMBER("steps", work.steps),
                       MEMBER("units", work.units));
}

algal_work read_work(json_cursor at)
{
    READ_KEYS(at, "steps", "agentCalls", "units");
    algal_work work = {.steps = read_int(AT(at, "steps"), 0, UINT64_MAX)};
    work.agent_calls = read_int(AT(at, "agentCalls"), 0, UINT64_MAX);
    work.units = read_int(AT(at, "units"), 0, UINT64_MAX);
    return work;
}

static void read_optional_count(json_cursor at)
{
    read_int_or(at, 0, UINT64_MAX, 0);
}

static void read_optional_digest(json_cursor at)
{
    if (at.value)
        read_digest(at);
}

static algal_failure read_failure(json_cursor at, size_t max_message_units, bool has_path)
{
    if (!at.value)
        return (algal_failure){};
    READ_KEYS(at, "code", "message", has_path ? "path" : nullptr);
    algal_failure failure = {.code = status_named(read_text(AT(at, "code"), 64))};
    READ_CHECK(AT(at, "code"), status_is_recordable(failure.code), "not a code that a receipt may hold");
    failure.message = read_text(AT(at, "message"), max_message_units);
    failure.path = has_path ? read_text(AT(at, "path"), PATH_MAX_UNITS) : (algal_str){};
    return failure;
}

static void read_cell_record(json_cursor at)
{
    READ_CHECK(at, at.key.len <= PATH_MAX_UNITS, "the path is too long");
    READ_KEYS(at, "status", "work", "outputs", "failure", "slot", "effectDigest", "toolCalls", "shadowOut", "rounds",
              "items", "via");
    READ_CHOICE(AT(at, "status"), "committed", "skipped", "failed", "suspended");
    read_int(AT(at, "work"), 0, UINT64_MAX);
    if (JSON_GET(at.value, "outputs"))
        read_object(AT(at, "outputs"));
    /* With nothing else, as most records have, the rest need not be looked for. */
    if (json_count(at.value) == 2U + (JSON_GET(at.value, "outputs") != nullptr))
        return;

    read_failure(AT(at, "failure"), JSON_MAX_BYTES, false);
    read_optional_digest(AT(at, "effectDigest"));
    read_optional_text(AT(at, "shadowOut"), 64);
    read_optional_count(AT(at, "rounds"));
    read_optional_count(AT(at, "items"));
    read_optional_id(AT(at, "via"));
    json_cursor slot = AT(at, "slot");
    if (slot.value) {
        READ_KEYS(slot, "name", "mode");
        read_id(AT(slot, "name"));
        READ_CHOICE(AT(slot, "mode"), "read", "write");
    }
    json_cursor calls = AT(at, "toolCalls");
    if (calls.value)
        read_list(calls, 16);
    READ_EACH (call, calls)
        READ_KEYS(call, "fn", "inputs", "output");
}

static void read_wake(json_cursor at, const algal_json *record)
{
    if (!at.value)
        return;
    READ_CHECK(at, effect_is_suspended(record), "only a suspension has wake handles");
    READ_CHECK(at, json_is(at.value, ALGAL_JSON_ARRAY) && at.value->count >= 1 && at.value->count <= 16,
               "expected 1 to 16 wake handles");
    READ_EACH (handle, at) {
        read_text(handle, 160);
        READ_CHECK(handle, !read_repeats_item(handle), "duplicate wake handle");
    }
}

void read_effect_record(json_cursor at)
{
    READ_KEYS(at, "requestDigest", "executor", "output", "error", "usage", "cached", "retryable", "wake",
              "configurationDigest");
    read_digest(AT(at, "requestDigest"));
    read_text(AT(at, "executor"), 256);
    READ_CHECK(at, !JSON_GET(at.value, "output") != !JSON_GET(at.value, "error"),
               "expected either an output or an error");
    read_failure(AT(at, "error"), 2048, false);
    read_optional_digest(AT(at, "configurationDigest"));
    READ_CHECK(AT(at, "cached"), read_bool_or(AT(at, "cached"), true), "expected true");
    READ_CHECK(AT(at, "retryable"), !read_bool_or(AT(at, "retryable"), false), "expected false");
    read_wake(AT(at, "wake"), at.value);
    json_cursor usage = AT(at, "usage");
    if (usage.value) {
        READ_KEYS(usage, "model", "tokensIn", "tokensOut");
        read_optional_text(AT(usage, "model"), JSON_MAX_BYTES);
        read_optional_count(AT(usage, "tokensIn"));
        read_optional_count(AT(usage, "tokensOut"));
    }
}

static void read_event(json_cursor at)
{
    READ_KEYS(at, "seq", "kind", "path", "digest", "outcome");
    read_int(AT(at, "seq"), 0, UINT64_MAX);
    READ_CHOICE(AT(at, "kind"), "cell.commit", "effect", "cell.skip", "cell.fail", "cell.suspend", "run.start",
                "run.end");
    read_optional_text(AT(at, "path"), PATH_MAX_UNITS);
    read_optional_digest(AT(at, "digest"));
    if (JSON_GET(at.value, "outcome"))
        read_choice(AT(at, "outcome"), outcome_names);
}

static void read_records(json_cursor at)
{
    READ_CHECK(AT(at, "cells"),
               read_object(AT(at, "cells")) && json_count(JSON_GET(at.value, "cells")) <= RECEIPT_MAX_CELLS,
               "too many cells");
    READ_EACH (record, AT(at, "cells"))
        read_cell_record(record);
    read_list(AT(at, "effects"), RECEIPT_MAX_EFFECTS);
    READ_EACH (record, AT(at, "effects"))
        read_effect_record(record);
    read_list(AT(at, "events"), RECEIPT_MAX_EVENTS);
    READ_EACH (event, AT(at, "events"))
        read_event(event);
}

algal_status algal_receipt_read(algal_receipt *out, const algal_json *document, algal_error *err)
{
    json_reader reader = {.err = err};
    json_cursor at = read_root(&reader, document);
    read_object(at);
    read_contract(at, "algal.run.v1");
    READ_KEYS(at, "contract", "runtime", "manifestDigest", "manifestKey", "args", "outcome", "cells", "effects",
              "events", "work", "failure", "digest");
    json_cursor runtime = AT(at, "runtime");
    READ_KEYS(runtime, "name", "version");
    READ_CHOICE(AT(runtime, "name"), "algal");
    read_text(AT(runtime, "version"), 128);

    *out = (algal_receipt){.json = document,
                           .args = JSON_GET(document, "args"),
                           .cells = JSON_GET(document, "cells"),
                           .effects = JSON_GET(document, "effects")};
    out->digest = read_digest(AT(at, "digest"));
    out->manifest_digest = read_digest(AT(at, "manifestDigest"));
    out->manifest_key = read_text(AT(at, "manifestKey"), 64);
    out->outcome = (algal_outcome)read_choice(AT(at, "outcome"), outcome_names);
    out->work = read_work(AT(at, "work"));
    out->failure = read_failure(AT(at, "failure"), JSON_MAX_BYTES, true);
    read_object(AT(at, "args"));
    read_records(at);
    if (reader.status == ALGAL_OK)
        return ALGAL_OK;
    return err->code = ALGAL_PARSE_FAILED;
}

const algal_json *algal_receipt_outputs(algal_arena *arena, const algal_manifest *manifest,
                                        const algal_receipt *receipt)
{
    json_members outputs = {};
    EACH (output, manifest->outputs) {
        const algal_json *record = algal_json_get(receipt->cells, output->target.cell);
        PUSH(arena, &outputs, {output->name, algal_json_get(JSON_GET(record, "outputs"), output->target.port)});
    }
    return json_object_of(arena, outputs);
}

json_members receipt_cells_in_order(algal_arena *arena, const algal_receipt *receipt)
{
    json_members cells = {};
    const algal_json *events = JSON_GET(receipt->json, "events");
    EACH_ITEM (event, events) {
        algal_str path = json_str(JSON_GET(*event, "path"));
        const algal_json *record = algal_json_get(receipt->cells, path);
        if (record && str_starts_with(json_str(JSON_GET(*event, "kind")), STR("cell.")))
            PUSH(arena, &cells, {path, record});
    }
    return cells;
}
