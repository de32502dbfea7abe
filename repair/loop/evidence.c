#include "repair/loop/internal.h"

#include "kernel/base/text.h"
#include "kernel/process/evidence.h"

/* Collects the blobs that people read. A `changesRef` says no more than its patch does. */
static void collect_refs(json_items *refs, algal_arena *arena, const algal_json *value)
{
    EACH_ITEM (item, value)
        collect_refs(refs, arena, *item);
    EACH_MEMBER (member, value) {
        bool cites =
            str_is(member->key, "patchRef") || str_is(member->key, "outputRef") || str_is(member->key, "messageRef");
        if (cites && json_is(member->value, ALGAL_JSON_STRING))
            PUSH(arena, refs, member->value);
        collect_refs(refs, arena, member->value);
    }
}

algal_status repair_export(const algal_json **out, algal_arena *arena, algal_store *store, algal_str name,
                           algal_error *err)
{
    repair_status status;
    algal_host host = {.store = store};
    const algal_manifest *manifest;
    const algal_json *process;
    TRY(repair_inspect(&status, arena, store, name, err));
    TRY(repair_equip(&manifest, &host, arena, nullptr, err));
    host.module_count = 0;
    TRY(evidence_export(&process, arena, &host, name, err));

    json_items refs = {};
    json_members blobs = {};
    collect_refs(&refs, arena, status.process.receipt.effects);
    EACH (ref, refs) {
        algal_str bytes;
        TRY(repair_read_blob(&bytes, arena, store, *ref, err));
        const algal_json *blob = text_is_utf8(bytes)
                                     ? JSON_OBJECT(arena, MEMBER("text", bytes))
                                     : JSON_OBJECT(arena, MEMBER("base64", base64_encode(arena, bytes)));
        PUSH(arena, &blobs, {json_str(*ref), blob});
    }
    *out = JSON_OBJECT(arena, MEMBER("contract", "algal.repair-evidence.v1"), MEMBER("config", status.config),
                       MEMBER("result", status.result ? status.result : JSON_NULL), MEMBER("process", process),
                       MEMBER("blobs", json_object_of(arena, blobs)));
    return json_check_bounds(*out, err);
}

static algal_status verify_blobs(algal_arena *arena, const algal_json *blobs, const algal_json *effects,
                                 algal_error *err)
{
    EACH_MEMBER (blob, blobs) {
        algal_str bytes = json_str(JSON_GET(blob->value, "text"));
        algal_str encoded = json_str(JSON_GET(blob->value, "base64"));
        bool readable =
            json_count(blob->value) == 1 && (bytes.ptr || (encoded.ptr && base64_decode(&bytes, arena, encoded)));
        if (!readable || !str_equal(blob->key, digest_str(arena, digest_of(bytes))))
            return FAIL(err, ALGAL_DIGEST_MISMATCH, "the blob %.*s does not match its digest", STR_ARG(blob->key));
    }
    json_items refs = {};
    collect_refs(&refs, arena, effects);
    EACH (ref, refs)
        if (!algal_json_get(blobs, json_str(*ref)))
            return FAIL(err, ALGAL_VERIFY_FAILED, "the blob %.*s is missing", STR_ARG(json_str(*ref)));
    return ALGAL_OK;
}

algal_status repair_verify(const algal_json **out, algal_arena *arena, const algal_json *document, algal_error *err)
{
    json_reader reader = {.err = err};
    json_cursor at = read_root(&reader, document);
    read_contract(at, "algal.repair-evidence.v1");
    READ_KEYS(at, "contract", "config", "result", "process", "blobs");
    const algal_json *config = read_value(AT(at, "config"));
    const algal_json *claimed = read_value(AT(at, "result"));
    const algal_json *process = read_value(AT(at, "process"));
    read_object(AT(at, "blobs"));
    TRY(reader.status);

    evidence_report report;
    const algal_manifest *manifest;
    TRY(evidence_verify(&report, arena, process, err));
    TRY(repair_equip(&manifest, &(algal_host){}, arena, nullptr, err));
    const process_state *head = &report.process.head;
    if (!digest_equal(head->manifest_digest, algal_manifest_digest(manifest)))
        return FAIL(err, ALGAL_VERIFY_FAILED, "the process did not run the repair organism");
    const algal_json *result = repair_result_of(head);
    const algal_json *given = JSON_GET(JSON_GET(head->args, "in"), "config");
    if (!given || !algal_json_equal(config, given) || !algal_json_equal(claimed, result ? result : JSON_NULL))
        return FAIL(err, ALGAL_VERIFY_FAILED, "the configuration or the result is not that of the process");
    TRY(verify_blobs(arena, JSON_GET(document, "blobs"), head->receipt.effects, err));
    *out = JSON_WITH(arena, evidence_report_json(arena, &report), MEMBER("action", JSON_GET(result, "action")),
                     MEMBER("source", JSON_GET(config, "source")), MEMBER("patchRef", JSON_GET(result, "patchRef")),
                     MEMBER("evidenceDigest", algal_json_digest(document)));
    return ALGAL_OK;
}
