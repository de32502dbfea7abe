#include "kernel/process/evidence.h"

#include "kernel/base/table.h"
#include "kernel/manifest/bundle.h"
#include "kernel/process/chain.h"

constexpr size_t MAX_TOOLS = 64;
constexpr size_t MAX_TOOL_NAME_BYTES = 128;
constexpr uint32_t MAX_TOOL_COST = 1'000'000;

/* What a replay may look up, by the names that a store and the document both use. */
static const char *const object_shelves[] = {[STORE_MANIFESTS] = "manifests", [STORE_VALUES] = "values"};

/* The look-ups of a replay, each once. */
typedef struct trace {
    algal_arena *arena;
    table seen;
    str_list found[COUNT_OF(object_shelves)]; /* digests, as text */
    str_list missed[COUNT_OF(object_shelves)];
} trace;

static void note_read(void *context, store_key key, algal_str bytes)
{
    trace *reads = context;
    for (size_t space = 0; space < COUNT_OF(object_shelves); space++) {
        if (!str_is(key.shelf, object_shelves[space]))
            continue;
        void **seen = table_slot(&reads->seen, reads->arena, STR_JOIN(reads->arena, key.shelf, key.name));
        if (!*seen)
            PUSH(reads->arena, bytes.ptr ? &reads->found[space] : &reads->missed[space],
                 STR_JOIN(reads->arena, STR("sha256:"), key.name));
        *seen = reads;
    }
}

static algal_status replay_traced(process_report *out, trace *reads, algal_host host, process_chain chain,
                                  const algal_manifest **manifest, algal_error *err)
{
    host.store =
        store_open_view(reads->arena, (store_view){.base = host.store, .on_read = note_read, .context = reads});
    host.transport_count = 0;
    /* Admitting it here makes a process that has not yet run carry its children too. */
    const program *graph;
    TRY(head_manifest(manifest, reads->arena, &host, &chain.items[0], err));
    TRY(program_compile(&graph, reads->arena, &host, *manifest, 0, err));
    return chain_replay(out, &host, *manifest, chain, err);
}

/* ---- Export ---- */

static algal_status found_objects(const algal_json **out, trace *reads, algal_store *store, store_space space,
                                  algal_error *err)
{
    json_members objects = {};
    EACH (name, reads->found[space]) {
        algal_digest digest;
        const algal_json *object = nullptr;
        if (algal_digest_parse(&digest, *name))
            TRY(store_get(&object, reads->arena, store, space, digest, err));
        PUSH(reads->arena, &objects, {*name, object});
    }
    *out = json_object_of(reads->arena, objects);
    return ALGAL_OK;
}

static const algal_json *missed_objects(trace *reads, store_space space)
{
    str_list missed = reads->missed[space];
    str_sort(missed.items, missed.count);
    return json_array_of_strings(reads->arena, missed.items, missed.count);
}

static bool mentions(const algal_json *value, algal_str text)
{
    EACH_ITEM (item, value)
        if (mentions(*item, text))
            return true;
    EACH_MEMBER (member, value)
        if (mentions(member->value, text))
            return true;
    return json_is_str(value, text);
}

/* Every tool, if they fit. Otherwise those named in `used`, which covers manifests that the run itself made. */
static const algal_json *tools_json(algal_arena *arena, const algal_host *host, const algal_json *used)
{
    json_members tools = {};
    for (size_t i = 0; i < host->tool_count; i++) {
        const algal_tool *tool = &host->tools[i];
        if ((host->tool_count <= MAX_TOOLS && tool->signature.cost <= MAX_TOOL_COST) || mentions(used, tool->name))
            PUSH(arena, &tools, {tool->name, signature_to_json(arena, &tool->signature)});
    }
    return json_object_of(arena, tools);
}

static const algal_json *history_json(algal_arena *arena, process_chain chain)
{
    json_members records = {};
    json_members receipts = {};
    EACH (record, chain) {
        PUSH(arena, &records, {digest_str(arena, record->digest), record->json});
        if (chain_is_outcome(record))
            PUSH(arena, &receipts, {digest_str(arena, record->receipt_ref), record->receipt.json});
    }
    return JSON_OBJECT(
        arena, MEMBER("contract", "algal.process-evidence.v1"), MEMBER("head", chain.items[chain.count - 1].digest),
        MEMBER("records", json_object_of(arena, records)), MEMBER("receipts", json_object_of(arena, receipts)));
}

algal_status evidence_export(const algal_json **out, algal_arena *arena, const algal_host *host, algal_str name,
                             algal_error *err)
{
    process_chain chain;
    TRY(process_history(&chain, arena, host->store, name, err));

    /* Modules go under the trace, so that those which the replay uses are seen like anything else. */
    algal_host traced = *host;
    traced.store = store_open_overlay(arena, host->store);
    traced.module_count = 0;
    for (size_t i = 0; i < host->module_count; i++)
        TRY(store_put(traced.store, STORE_MANIFESTS, host->modules[i]->json, err));
    trace reads = {.arena = arena};
    evidence_report report;
    TRY_AT(replay_traced(&report.process, &reads, traced, chain, &report.manifest, err), err, "process %.*s",
           STR_ARG(name));

    const algal_json *manifests;
    const algal_json *values;
    TRY(found_objects(&manifests, &reads, traced.store, STORE_MANIFESTS, err));
    TRY(found_objects(&values, &reads, traced.store, STORE_VALUES, err));
    const algal_json *bundled =
        JSON_OBJECT(arena, MEMBER("contract", "algal.bundle.v1"), MEMBER("manifests", manifests),
                    MEMBER("root", chain.items[0].manifest_digest), MEMBER("values", values));
    const algal_json *missing = JSON_OBJECT(arena, MEMBER("manifests", missed_objects(&reads, STORE_MANIFESTS)),
                                            MEMBER("values", missed_objects(&reads, STORE_VALUES)));
    *out = JSON_WITH(arena, history_json(arena, chain), MEMBER("missing", missing), MEMBER("program", bundled));
    *out = JSON_WITH(arena, *out, MEMBER("tools", tools_json(arena, host, *out)));
    SCOPED_ARENA(scratch);
    TRY_AT(evidence_verify(&report, &scratch, *out, err), err, "the evidence of process %.*s", STR_ARG(name));
    return ALGAL_OK;
}

/* ---- Verification ---- */

static void read_filed_objects(json_cursor at, size_t max_count)
{
    read_map(at, max_count, "too many entries");
    READ_EACH (entry, at) {
        algal_digest key = read_key_digest(entry);
        if (read_ok(entry) && !digest_equal(key, algal_json_digest(entry.value)))
            read_fail(entry, ALGAL_DIGEST_MISMATCH, "the content does not match %s", DIGEST_ARG(key));
    }
}

static void read_missing(json_cursor at, const algal_json *present)
{
    read_list(at, BUNDLE_MAX_ENTRIES);
    algal_str before = {};
    READ_EACH (entry, at) {
        read_digest(entry);
        READ_CHECK(entry, str_compare(before, json_str(entry.value)) < 0, "the list must be sorted, with no repeats");
        before = json_str(entry.value);
        READ_CHECK(entry, !algal_json_get(present, before), "it is both missing and present");
    }
}

static void read_tools(algal_host *host, algal_arena *arena, json_cursor at)
{
    read_map(at, MAX_TOOLS, "too many tools");
    LIST(algal_tool) tools = {};
    READ_EACH (entry, at) {
        algal_tool tool = {.name = entry.key, .signature = read_signature(arena, entry)};
        READ_CHECK(entry, tool.name.len && tool.name.len <= MAX_TOOL_NAME_BYTES, "the name is empty or too long");
        READ_CHECK(entry, tool.signature.cost <= MAX_TOOL_COST, "the cost is too high");
        PUSH(arena, &tools, tool);
    }
    host->tools = tools.items;
    host->tool_count = tools.count;
}

/* Checks everything that needs no chain, and builds a host that has the document's program and tools. */
static algal_status read_document(algal_host *out, algal_digest *head, algal_arena *arena, const algal_json *document,
                                  algal_error *err)
{
    TRY(json_check_bounds(document, err));
    if (document->nodes > JSON_MAX_VALUES)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "evidence is limited to %zu JSON values", JSON_MAX_VALUES);
    json_reader reader = {.err = err};
    json_cursor at = read_root(&reader, document);
    read_object(at);
    read_contract(at, "algal.process-evidence.v1");
    READ_KEYS(at, "contract", "head", "records", "receipts", "program", "tools", "missing");
    *head = read_digest(AT(at, "head"));
    read_filed_objects(AT(at, "records"), (2 * PROCESS_MAX_GENERATIONS) + 1);
    read_filed_objects(AT(at, "receipts"), PROCESS_MAX_GENERATIONS);
    json_cursor bundled = AT(at, "program");
    read_object(bundled);
    READ_KEYS(AT(at, "missing"), "manifests", "values");
    for (size_t space = 0; space < COUNT_OF(object_shelves); space++) {
        json_cursor present = read_member(bundled, str_of(object_shelves[space]));
        read_filed_objects(present, BUNDLE_MAX_ENTRIES);
        read_missing(read_member(AT(at, "missing"), str_of(object_shelves[space])), present.value);
    }
    *out = (algal_host){.store = algal_store_open_memory(arena)};
    read_tools(out, arena, AT(at, "tools"));
    TRY(reader.status);

    bundle contents;
    TRY_AT(bundle_read(&contents, arena, bundled.value, err), err, "program");
    out->modules = contents.manifests.items;
    out->module_count = contents.manifests.count;
    return bundle_install(out->store, &contents, err);
}

static algal_status get_filed(const algal_json **out, void *context, algal_arena *arena, store_space space,
                              algal_digest digest, algal_error *)
{
    const algal_json *document = *(const algal_json **)context;
    *out = algal_json_get(algal_json_get(document, space == STORE_RUNS ? STR("receipts") : STR("records")),
                          digest_str(arena, digest));
    return ALGAL_OK;
}

/* A receipt can match even though the exporter left out what the run read: it then records the miss. */
static algal_status check_misses(const trace *reads, const algal_json *document, algal_error *err)
{
    for (size_t space = 0; space < COUNT_OF(object_shelves); space++)
        EACH (digest, reads->missed[space])
            if (!json_has_string(algal_json_get(JSON_GET(document, "missing"), str_of(object_shelves[space])), *digest))
                return FAIL(err, ALGAL_VERIFY_FAILED,
                            "the replay needs %s, which is neither in program.%s nor declared missing", digest->ptr,
                            object_shelves[space]);
    return ALGAL_OK;
}

static algal_status check_nothing_spare(algal_arena *arena, const algal_json *document, process_chain chain,
                                        algal_error *err)
{
    table cited = {};
    EACH (record, chain)
        if (record->has_receipt)
            table_put(&cited, arena, digest_key(&record->receipt_ref), record);
    if (json_count(JSON_GET(document, "records")) != chain.count ||
        json_count(JSON_GET(document, "receipts")) != cited.count)
        return FAIL(err, ALGAL_VERIFY_FAILED, "the evidence holds a record or receipt that is no part of its history");
    if (!json_is_str(JSON_GET(JSON_GET(document, "program"), "root"),
                     digest_str(arena, chain.items[0].manifest_digest)))
        return FAIL(err, ALGAL_VERIFY_FAILED, "program.root is not the manifest of the process");
    return ALGAL_OK;
}

algal_status evidence_verify(evidence_report *out, algal_arena *arena, const algal_json *document, algal_error *err)
{
    algal_host host;
    algal_digest head;
    TRY(read_document(&host, &head, arena, document, err));
    chain_source source = {.get = get_filed, .context = (void *)&document, .will_replay = true};
    TRY(chain_load(&out->chain, arena, &source, head, err));
    TRY(check_nothing_spare(arena, document, out->chain, err));

    trace reads = {.arena = arena};
    algal_status status = replay_traced(&out->process, &reads, host, out->chain, &out->manifest, err);
    TRY(check_misses(&reads, document, err));
    TRY(status);
    out->digest = algal_json_digest(document);
    return ALGAL_OK;
}

const algal_json *evidence_report_json(algal_arena *arena, const evidence_report *report)
{
    return JSON_WITH(arena, process_report_json(arena, &report->process), MEMBER("evidenceDigest", report->digest),
                     MEMBER("status", process_status_name(report->process.head.status)));
}
