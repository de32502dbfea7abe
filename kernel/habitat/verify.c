/* Sealing a report, and holding one against what its receipts give. */
#include "kernel/habitat/lab.h"

#include "kernel/base/excerpt.h"
#include "kernel/store/store.h"

constexpr size_t MAX_MISMATCHES = 32;
constexpr size_t SHOWN_CHARACTERS = 80;

/*
 * Receipts cannot show that a case or a candidate was left out of a report, or relabelled. So a store notes each report
 * that was made in it.
 */
static store_key note_key(algal_arena *arena, const algal_json *report)
{
    return RECORD_KEY("ext/reports", store_name_of(arena, algal_json_digest(report)));
}

/* A store with no notes at all was filled by other means, and is judged by its receipts alone. */
static algal_status check_noted(json_items *mismatches, const lab *self, const algal_json *report, algal_error *err)
{
    store_key key = note_key(self->arena, report);
    const algal_json *note;
    str_list others = {};
    TRY(store_read(&note, self->arena, self->host->store, key, err));
    if (!note)
        TRY(store_names(&others, self->arena, self->host->store, key.shelf, key.kind, err));
    if (others.count)
        PUSH(self->arena, mismatches,
             JSON(self->arena, "its runs replay, but no such report was made in this store: something was left out, "
                               "reordered or relabelled"));
    return ALGAL_OK;
}

algal_status lab_seal(const algal_json **out, const lab *self, const algal_json *body, algal_error *err)
{
    TRY_AT(json_check_bounds(body, err), err, "the report");
    if (body->nodes >= JSON_MAX_VALUES)
        return FAIL_HINT(err, ALGAL_BUDGET_EXHAUSTED, "use fewer cases, candidates or generations",
                         "the report would hold more than 1,000,000 JSON values");
    *out = json_seal(&(algal_digest){}, self->arena, body);
    if (self->is_checking)
        return ALGAL_OK;
    store_batch batch = {.arena = self->arena};
    batch_create(&batch, note_key(self->arena, *out),
                 JSON_OBJECT(self->arena, MEMBER("contract", "algal.report-note.v1")));
    return store_commit(self->host->store, &batch, err);
}

static algal_str shown(algal_arena *arena, const algal_json *value)
{
    return value ? text_clip(arena, algal_json_text(arena, value), SHOWN_CHARACTERS) : STR("nothing");
}

static algal_str member_path(algal_arena *arena, algal_str path, algal_str key)
{
    return path.len ? STR_JOIN(arena, path, STR("."), key) : key;
}

static void compare(json_items *lines, algal_arena *arena, algal_str path, const algal_json *claimed,
                    const algal_json *derived)
{
    if (lines->count == MAX_MISMATCHES || (claimed && derived && algal_json_equal(claimed, derived)))
        return;
    if (json_is(claimed, ALGAL_JSON_OBJECT) && json_is(derived, ALGAL_JSON_OBJECT)) {
        EACH_MEMBER (member, derived)
            compare(lines, arena, member_path(arena, path, member->key), algal_json_get(claimed, member->key),
                    member->value);
        EACH_MEMBER (member, claimed)
            if (!algal_json_get(derived, member->key))
                compare(lines, arena, member_path(arena, path, member->key), member->value, nullptr);
    } else if (json_is(claimed, ALGAL_JSON_ARRAY) && json_is(derived, ALGAL_JSON_ARRAY)) {
        for (size_t i = 0; i < claimed->count || i < derived->count; i++)
            compare(lines, arena, str_format(arena, "%.*s[%zu]", STR_ARG(path), i), json_item(claimed, i),
                    json_item(derived, i));
    } else {
        PUSH(arena, lines,
             JSON(arena, STR_JOIN(arena, path, STR(": the report has "), shown(arena, claimed),
                                  STR(", and the evidence gives "), shown(arena, derived))));
    }
}

json_items lab_compare(algal_arena *arena, const algal_json *claimed, const algal_json *derived)
{
    json_items lines = {};
    compare(&lines, arena, STR(""), claimed, derived);
    return lines;
}

/* Whether the failure says nothing about the truth of the report. */
static bool is_error(algal_status status)
{
    return status == ALGAL_PARSE_FAILED || status == ALGAL_BUDGET_EXHAUSTED || status == ALGAL_IO_FAILED ||
           status == ALGAL_TOOL_UNKNOWN || status == ALGAL_CANCELLED;
}

algal_status lab_verify(lab_verdict *out, lab *self, const algal_json *report, lab_derive *derive, algal_error *err)
{
    algal_arena *arena = self->arena;
    lab checker = {arena, self->host, self->progress, self->context, .is_checking = true};
    SCOPED_ERROR(cause);
    const algal_json *derived;
    algal_status status = derive(&derived, &checker, report, &cause);
    if (is_error(status))
        return error_move(err, &cause);

    json_items mismatches = {};
    if (status == ALGAL_OK)
        mismatches = lab_compare(arena, report, derived);
    else
        PUSH(arena, &mismatches, JSON(arena, algal_error_describe(arena, &cause)));
    if (mismatches.count == 0)
        TRY(check_noted(&mismatches, self, report, err));
    out->ok = mismatches.count == 0;
    out->json = JSON_OBJECT(arena, MEMBER("ok", out->ok), MEMBER("digest", JSON_GET(report, "digest")),
                            MEMBER("checkedReceipts", checker.trial_count),
                            MEMBER("mismatches", json_array_of(arena, mismatches)));
    return ALGAL_OK;
}

static algal_status find_program(const program **out, const lab *self, algal_digest digest, algal_error *err)
{
    const algal_manifest *manifest;
    TRY(host_find_manifest(&manifest, self->arena, self->host, digest, err));
    if (!manifest)
        return FAIL(err, ALGAL_STORE_MISS, "manifest %s is not in the store", DIGEST_ARG(digest));
    return program_compile(out, self->arena, self->host, manifest, 0, err);
}

const program *lab_read_program(const lab *self, json_cursor at)
{
    SCOPED_ERROR(cause);
    const program *graph = nullptr;
    algal_digest digest = read_digest(at);
    if (read_ok(at) && find_program(&graph, self, digest, &cause) != ALGAL_OK)
        read_fail_with(at, &cause);
    return read_ok(at) ? graph : nullptr;
}
