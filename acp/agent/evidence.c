#include "acp/agent/evidence.h"

#include "acp/agent/archive.h"
#include "kernel/manifest/ports.h"
#include "kernel/process/evidence.h"

static const char CONTRACT[] = "algal.session-evidence.v1";

const algal_json *tool_signatures(algal_arena *arena, const algal_host *host)
{
    /* Of two tools with one name a run finds the first, and an object keeps the last. */
    json_members tools = {};
    for (size_t i = host->tool_count; i-- > 0;)
        PUSH(arena, &tools, (algal_member){host->tools[i].name, signature_to_json(arena, &host->tools[i].signature)});
    return json_object_of(arena, tools);
}

/* A host that can replay the run, or one with no store if the agent died before the run's process was made. */
static algal_status replay_host(algal_host *out, algal_arena *arena, const algal_host *host, const log_entry *run,
                                algal_error *err)
{
    *out = (algal_host){};
    if (algal_cancel_requested(host->cancel))
        return FAIL(err, ALGAL_CANCELLED, "cancelled");
    process_state state;
    TRY(process_peek(&state, arena, host->store, run->run, err));
    if (!state.json)
        return run->shown ? FAIL(err, ALGAL_STORE_MISS, "its process is missing from the store") : ALGAL_OK;

    algal_digest digest;
    const algal_json *signatures = nullptr;
    if (algal_digest_parse(&digest, json_str(run->tools)))
        TRY(store_get(&signatures, arena, host->store, STORE_VALUES, digest, err));
    json_reader reader = {.err = err};
    LIST(algal_tool) tools = {};
    READ_EACH (tool, read_root(&reader, signatures ? signatures : json_empty_object()))
        PUSH(arena, &tools, (algal_tool){.name = tool.key, .signature = read_signature(arena, tool)});
    *out = (algal_host){.store = host->store, .tools = tools.items, .tool_count = tools.count};
    return reader.status;
}

/* The `run` entries of some turns. `shown` is set in those that are known to have begun. */
static algal_status runs_of(entry_list *out, algal_arena *arena, algal_store *store, algal_str id, uint64_t first,
                            uint64_t last, algal_error *err)
{
    SCOPED_ARENA(scratch);
    entry_list entries;
    TRY(archive_read(&entries, &scratch, store, id, nullptr, err));
    *out = (entry_list){};
    uint64_t turn = 0;
    bool in_run = false;
    EACH (entry, entries) {
        turn += entry->prompt != nullptr;
        if (entry->prompt || entry->run.ptr)
            in_run = entry->run.ptr && turn >= first && turn <= last;
        if (in_run && entry->run.ptr)
            PUSH(arena, out,
                 (log_entry){.run = str_copy(arena, entry->run), .tools = JSON(arena, json_str(entry->tools))});
        if (in_run && (entry->shown || str_is(entry->ended, "complete")))
            out->items[out->count - 1].shown = 1;
    }
    return ALGAL_OK;
}

static algal_status verify_run(session_tally *tally, const algal_host *host, const log_entry *run, algal_error *err)
{
    SCOPED_ARENA(scratch);
    algal_host replayer;
    process_report report;
    TRY(replay_host(&replayer, &scratch, host, run, err));
    if (!replayer.store)
        return ALGAL_OK;
    TRY(process_verify(&report, &scratch, &replayer, run->run, err));
    tally->runs++;
    tally->receipts += report.receipts;
    tally->unfinished += !process_has_ended(&report.head);
    return ALGAL_OK;
}

algal_status session_verify(session_tally *out, const algal_host *host, algal_str id, algal_error *err)
{
    SCOPED_ARENA(scratch);
    entry_list runs;
    *out = (session_tally){};
    TRY(runs_of(&runs, &scratch, host->store, id, 1, UINT64_MAX, err));
    EACH (run, runs)
        TRY_AT(verify_run(out, host, run, err), err, "the run %.*s does not verify", STR_ARG(run->run));
    return ALGAL_OK;
}

static algal_status export_run(json_items *out, algal_arena *arena, const algal_host *host, const log_entry *run,
                               algal_error *err)
{
    SCOPED_ARENA(scratch);
    algal_host replayer;
    const algal_json *evidence;
    TRY(replay_host(&replayer, &scratch, host, run, err));
    if (!replayer.store)
        return ALGAL_OK;
    TRY(evidence_export(&evidence, &scratch, &replayer, run->run, err));
    PUSH(arena, out, json_copy(arena, evidence));
    return ALGAL_OK;
}

algal_status session_export(const algal_json **out, algal_arena *arena, const algal_host *host, algal_str id,
                            uint64_t first, uint64_t last, algal_error *err)
{
    entry_list runs;
    TRY(runs_of(&runs, arena, host->store, id, first, last, err));
    json_items evidence = {};
    size_t bytes = 0;
    size_t values = 0;
    EACH (run, runs) {
        size_t before = evidence.count;
        TRY_AT(export_run(&evidence, arena, host, run, err), err, "the run %.*s", STR_ARG(run->run));
        if (evidence.count == before)
            continue;
        /* Some room is left for the members beside `runs`. */
        bytes += evidence.items[before]->size + 1;
        values += evidence.items[before]->nodes;
        if (bytes + 1024 > JSON_MAX_BYTES || values + 16 > JSON_MAX_VALUES)
            return FAIL_HINT(err, ALGAL_BUDGET_EXHAUSTED, "export it in parts, with --from and --to",
                             "from the run %.*s on, the session does not fit in one evidence file", STR_ARG(run->run));
    }
    if (evidence.count == 0)
        return FAIL(err, ALGAL_INPUT_MISSING, "there are no runs to export");
    algal_digest seal;
    *out = json_seal(&seal, arena,
                     JSON_OBJECT(arena, MEMBER("contract", CONTRACT), MEMBER("sessionId", id),
                                 MEMBER("runs", json_array_of(arena, evidence))));
    return json_check_bounds(*out, err);
}

bool is_session_evidence(const algal_json *document)
{
    return json_is_str(JSON_GET(document, "contract"), str_of(CONTRACT));
}

static algal_status verify_evidence(json_items *reports, size_t *receipts, algal_arena *arena, algal_str id,
                                    const algal_json *evidence, algal_error *err)
{
    SCOPED_ARENA(scratch);
    evidence_report report;
    TRY(evidence_verify(&report, &scratch, evidence, err));
    if (!str_starts_with(report.process.head.name, STR_JOIN(&scratch, id, STR("-"))))
        return FAIL(err, ALGAL_VERIFY_FAILED, "the run is not of this session");
    *receipts += report.process.receipts;
    PUSH(arena, reports,
         json_copy(arena, JSON_WITH(&scratch, evidence_report_json(&scratch, &report),
                                    MEMBER("name", report.process.head.name))));
    return ALGAL_OK;
}

algal_status session_evidence_verify(const algal_json **out, algal_arena *arena, const algal_json *document,
                                     algal_error *err)
{
    json_reader reader = {.err = err};
    json_cursor record = read_root(&reader, document);
    READ_KEYS(record, "contract", "sessionId", "runs", "digest");
    read_contract(record, CONTRACT);
    algal_str id = read_id(AT(record, "sessionId"));
    json_cursor runs = AT(record, "runs");
    read_list(runs, SIZE_MAX);
    READ_CHECK(runs, json_count(runs.value) > 0, "there are no runs");
    TRY(reader.status);

    json_items reports = {};
    size_t receipts = 0;
    for (size_t i = 0; i < json_count(runs.value); i++)
        TRY_AT(verify_evidence(&reports, &receipts, arena, id, json_item(runs.value, i), err), err, "runs[%zu]", i);
    if (!json_seal_is_intact(document))
        return FAIL(err, ALGAL_DIGEST_MISMATCH, "runs have been added, removed or moved since the export");
    *out = JSON_OBJECT(arena, MEMBER("ok", (bool)true), MEMBER("sessionId", id), MEMBER("receipts", receipts),
                       MEMBER("runs", json_array_of(arena, reports)),
                       MEMBER("evidenceDigest", algal_json_digest(document)));
    return ALGAL_OK;
}
