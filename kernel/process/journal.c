#include "kernel/process/journal.h"

enum entry_type : uint8_t { ENTRY_HEADER, ENTRY_BEGIN, ENTRY_END, ENTRY_SETTLE, ENTRY_RECOVER };

store_key journal_key(algal_arena *arena, algal_str name, unsigned generation)
{
    return LOG_KEY(JOURNAL_SHELF, str_format(arena, "%.*s.%u", STR_ARG(name), generation));
}

journal journal_create(store_batch *batch, const process_state *intent, unsigned max_recoveries)
{
    journal log = {.key = journal_key(batch->arena, intent->name, intent->generation),
                   .max_recoveries = max_recoveries ? max_recoveries : PROCESS_DEFAULT_RECOVERIES};
    log.header =
        JSON_OBJECT(batch->arena, MEMBER("contract", "algal.journal.v1"), MEMBER("intent", intent->digest),
                    MEMBER("manifestDigest", intent->manifest_digest), MEMBER("maxRecoveries", log.max_recoveries),
                    MEMBER("process", intent->name), MEMBER("type", "header"));
    batch_append(batch, log.key, log.header);
    return log;
}

bool journal_is_gate(const algal_json *request)
{
    return json_is_str(JSON_GET(request, "kind"), STR("gate"));
}

void journal_add_begin(store_batch *batch, const journal *log, const run_step *step, const algal_tool *tool)
{
    /* A person may have to judge a write or a gate. Other requests are large, and a recovery builds them again. */
    bool keeps_request =
        (!step->repeatable || journal_is_gate(step->request)) && step->request->height < JSON_MAX_DEPTH;
    batch_append(batch, log->key,
                 JSON_OBJECT(batch->arena, MEMBER("configurationDigest", step->configuration),
                             MEMBER("executor", step->executor), MEMBER("idempotencyKey", step->idempotency_key),
                             MEMBER("path", step->path), MEMBER("repeatable", step->repeatable),
                             MEMBER_IF(keeps_request, "request", step->request),
                             MEMBER("requestDigest", step->request_digest),
                             MEMBER_IF(tool && !step->repeatable, "signature",
                                       signature_to_json(batch->arena, &tool->signature)),
                             MEMBER("type", "begin")));
}

void journal_add_end(store_batch *batch, const journal *log, const algal_json *record)
{
    batch_append(batch, log->key, JSON_OBJECT(batch->arena, MEMBER("record", record), MEMBER("type", "end")));
}

void journal_add_settlement(store_batch *batch, const journal *log, const char *verdict, const algal_json *record)
{
    batch_append(
        batch, log->key,
        JSON_OBJECT(batch->arena, MEMBER("record", record), MEMBER("type", "settle"), MEMBER("verdict", verdict)));
}

void journal_add_recovery(store_batch *batch, const journal *log, bool automatic)
{
    batch_append(batch, log->key, JSON_OBJECT(batch->arena, MEMBER("automatic", automatic), MEMBER("type", "recover")));
}

const journal_step *journal_open_step(const journal *log)
{
    const journal_step *last = log->steps.count ? &log->steps.items[log->steps.count - 1] : nullptr;
    return last && !last->record ? last : nullptr;
}

/* A tick that died before it moved the head leaves a header behind, so the last header is the one that counts. */
static void read_header(journal *log, json_cursor at)
{
    READ_KEYS(at, "type", "contract", "process", "intent", "manifestDigest", "maxRecoveries");
    read_contract(at, "algal.journal.v1");
    *log = (journal){.key = log->key, .header = at.value};
    log->max_recoveries = (unsigned)read_int(AT(at, "maxRecoveries"), 1, PROCESS_MAX_RECOVERIES);
}

static void read_begin(journal *log, algal_arena *arena, json_cursor at)
{
    READ_KEYS(at, "type", "path", "executor", "requestDigest", "idempotencyKey", "configurationDigest", "repeatable",
              "request", "signature");
    /* An open step that is safe to repeat is begun again by each recovery. */
    const journal_step *open = journal_open_step(log);
    if (open && READ_CHECK(at, open->step.repeatable, "a step begins while a write is open"))
        log->steps.count--;

    journal_step begun = {.step.request = JSON_GET(at.value, "request"), .begin = at.value};
    begun.step.path = read_text(AT(at, "path"), JSON_MAX_BYTES);
    begun.step.executor = read_text(AT(at, "executor"), JSON_MAX_BYTES);
    begun.step.request_digest = read_digest(AT(at, "requestDigest"));
    begun.step.idempotency_key = read_digest(AT(at, "idempotencyKey"));
    begun.step.repeatable = read_bool(AT(at, "repeatable"));
    begun.has_configuration = JSON_GET(at.value, "configurationDigest") != nullptr;
    if (begun.has_configuration)
        begun.configuration = read_digest(AT(at, "configurationDigest"));
    PUSH(arena, &log->steps, begun);
}

static void read_end(journal *log, json_cursor at, bool by_person)
{
    READ_KEYS(at, "type", "record", by_person ? "verdict" : nullptr);
    if (!log->steps.items || !journal_open_step(log)) {
        read_fail(at, ALGAL_PARSE_FAILED, "a step ends that never began");
        return;
    }
    journal_step *open = &log->steps.items[log->steps.count - 1];
    log->recoveries = 0;
    open->settled = by_person ? read_text(AT(at, "verdict"), 16) : (algal_str){};
    if (str_is(open->settled, "not-done"))
        log->steps.count--;
    else if (read_object(AT(at, "record")))
        open->record = JSON_GET(at.value, "record");
    if (open->record && !str_starts_with(open->step.executor, STR("slot:")))
        read_effect_record(AT(at, "record"));
}

static algal_status read_entry(journal *log, algal_arena *arena, const algal_json *entry, algal_error *err)
{
    json_reader reader = {.err = err};
    json_cursor at = read_root(&reader, entry);
    size_t type = READ_CHOICE(AT(at, "type"), "header", "begin", "end", "settle", "recover");
    if (!READ_CHECK(at, log->header || type == ENTRY_HEADER, "the header is missing"))
        return reader.status;
    if (type == ENTRY_HEADER)
        read_header(log, at);
    else if (type == ENTRY_BEGIN)
        read_begin(log, arena, at);
    else if (type == ENTRY_RECOVER)
        log->recoveries += read_bool(AT(at, "automatic"));
    else
        read_end(log, at, type == ENTRY_SETTLE);
    log->bytes += entry->size;
    return reader.status;
}

algal_status journal_find(journal *out, algal_arena *arena, algal_store *store, const process_state *state,
                          algal_error *err)
{
    *out = (journal){.key = journal_key(arena, state->name, state->generation)};
    json_items entries;
    TRY(store_read_log(&entries, arena, store, out->key, nullptr, err));
    for (size_t i = 0; i < entries.count; i++)
        TRY_AT(read_entry(out, arena, entries.items[i], err), err, "journal %s, entry %zu", out->key.name.ptr, i + 1);

    algal_digest intent = state->status == PROCESS_UNCERTAIN ? state->digest : state->previous;
    if (out->header && !json_is_str(JSON_GET(out->header, "intent"), digest_str(arena, intent)))
        return FAIL(err, ALGAL_VERIFY_FAILED, "journal %s is of another intent", out->key.name.ptr);
    return ALGAL_OK;
}

algal_status journal_load(journal *out, algal_arena *arena, algal_store *store, const process_state *state,
                          algal_error *err)
{
    TRY(journal_find(out, arena, store, state, err));
    if (out->header)
        return ALGAL_OK;
    const char *hint = state->generation ? "journals are kept in the store's ext/journals" : "it has not been ticked";
    return FAIL_HINT(err, ALGAL_PARSE_FAILED, hint, "process \"%.*s\" has no journal", STR_ARG(state->name));
}

algal_status journal_fail_unknown(const process_state *intent, algal_str path, algal_str executor, algal_error *err)
{
    algal_error_set(err, ALGAL_RECOVERY_BLOCKED,
                    "the call to %.*s in cell %.*s may or may not have had its effect, so it will not be repeated",
                    STR_ARG(executor), STR_ARG(path));
    error_hint(err,
               "find out, then run `algal process settle %.*s --expected-intent %s` with --result FILE, --failed or "
               "--not-done",
               STR_ARG(intent->name), DIGEST_ARG(intent->digest));
    return ALGAL_RECOVERY_BLOCKED;
}

algal_status journal_check_known(const journal *log, const process_state *intent, algal_error *err)
{
    const journal_step *open = journal_open_step(log);
    if (!open || open->step.repeatable)
        return ALGAL_OK;
    return journal_fail_unknown(intent, open->step.path, open->step.executor, err);
}

algal_status process_journal(const algal_json **out, algal_arena *arena, algal_store *store, algal_str name,
                             algal_error *err)
{
    process_state state;
    journal log;
    TRY(process_inspect(&state, arena, store, name, err));
    TRY(journal_load(&log, arena, store, &state, err));
    json_items effects = {};
    EACH (step, log.steps) {
        const algal_json *record =
            JSON_WITH(arena, json_without(arena, step->begin, STR("type")), MEMBER("ordinal", effects.count),
                      MEMBER("state", step->record ? "completed" : "started"), MEMBER("receipt", step->record),
                      MEMBER("settled", step->settled));
        TRY(json_check_bounds(record, err));
        PUSH(arena, &effects,
             JSON_OBJECT(arena, MEMBER("digest", algal_json_digest(record)), MEMBER("record", record)));
    }
    *out = JSON_OBJECT(arena, MEMBER("bytes", log.bytes), MEMBER("effects", json_array_of(arena, effects)),
                       MEMBER("header", json_without(arena, log.header, STR("type"))));
    return ALGAL_OK;
}
