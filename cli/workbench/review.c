#include "cli/workbench/review.h"

#include "kernel/manifest/manifest.h"
#include "kernel/os/durable.h"
#include "kernel/os/system.h"

#include <errno.h>
#include <sys/stat.h>

constexpr size_t EVIDENCE_MAX_BYTES = 8192;
constexpr size_t EVIDENCE_MAX_DEPTH = 16;
constexpr size_t EVIDENCE_MAX_VALUES = 512;
constexpr size_t RECORD_MAX_BYTES = 65'536;

static const char review_text[] = {
#embed "cli/workbench/review.algal.json"
};
static const char await_text[] = {
#embed "cli/workbench/await-decision.algal.json"
};
static const char sample_text[] = {
#embed "cli/workbench/sample.json"
};

algal_status workbench_make_root(const char **out, algal_arena *arena, const char *root, algal_error *err)
{
    if (str_contains(str_format(arena, "/%s/", root), STR("/../")))
        return FAIL(err, ALGAL_PARSE_FAILED, "%s: the folder's path must not contain ..", root);
    TRY(durable_make_folder(path_parent(arena, root), err));
    if (mkdir(root, 0700) == 0)
        return path_resolve(out, arena, root, err);
    if (errno == EEXIST)
        return FAIL_HINT(err, ALGAL_IO_FAILED, "name a folder that is not there yet", "%s exists", root);
    return FAIL_ERRNO(err, "cannot create %s", root);
}

algal_status workbench_host(algal_host *out, algal_arena *arena, const char *root, algal_error *err)
{
    algal_tool tools[] = {mailbox_send_tool(), mailbox_receive_tool()};
    *out = (algal_host){.tools = arena_copy(arena, tools, sizeof tools), .tool_count = COUNT_OF(tools)};
    return algal_store_open_folder(&out->store, arena, path_join(arena, root, "store"), err);
}

algal_status workbench_save(const char *root, const char *name, const algal_json *record, algal_error *err)
{
    SCOPED_ARENA(scratch);
    return durable_replace(path_join(&scratch, root, name), json_text_view(&scratch, record), err);
}

/* A copy of a review would be a second place where the same proposal could be decided, so it is tied to its folder. */
static algal_status folder_identity(const algal_json **out, algal_arena *arena, const char *root, algal_error *err)
{
    struct stat info;
    if (stat(root, &info) != 0)
        return FAIL_ERRNO(err, "cannot find %s", root);
    *out = JSON_OBJECT(arena, MEMBER("path", root), MEMBER("device", str_format(arena, "%ju", (uintmax_t)info.st_dev)),
                       MEMBER("inode", str_format(arena, "%ju", (uintmax_t)info.st_ino)));
    return ALGAL_OK;
}

/* What a decision must repeat, beside the proposal's digest. */
static const algal_json *terms_of(const review *self)
{
    const algal_json *action = JSON_OBJECT(self->arena, MEMBER("action", REVIEW_ACTION), MEMBER("demoId", self->id));
    return JSON_WITH(self->arena, action, MEMBER("actionDigest", algal_json_digest(action)));
}

static algal_status open_mailbox(mailbox_config *out, const review *self, const char *name, algal_error *err)
{
    return mailbox_create(out, self->arena, self->host.store, str_of(name), 0, 0, err);
}

static algal_status make_arguments(const algal_json **out, const review *self, algal_error *err)
{
    mailbox_config proposals;
    mailbox_config approvals;
    mailbox_config publications;
    TRY(open_mailbox(&proposals, self, "proposals", err));
    TRY(open_mailbox(&approvals, self, "approvals", err));
    TRY(open_mailbox(&publications, self, "publications", err));
    *out = JSON_OBJECT(
        self->arena,
        MEMBER("in", JSON_OBJECT(self->arena, MEMBER("evidence", self->evidence), MEMBER("terms", terms_of(self)),
                                 MEMBER("proposals", proposals.send), MEMBER("approvals", approvals.receive),
                                 MEMBER("publications", publications.send))));
    return ALGAL_OK;
}

static algal_status start_process(const review *self, algal_error *err)
{
    algal_arena *arena = self->arena;
    process_spec spec = {.name = REVIEW_PROCESS, .max_generations = 4};
    const algal_manifest *child;
    TRY(manifest_parse_text(&spec.manifest, arena, (algal_str){review_text, sizeof review_text}, err));
    TRY(manifest_parse_text(&child, arena, (algal_str){await_text, sizeof await_text}, err));
    TRY(make_arguments(&spec.args, self, err));

    algal_executor scripted;
    const algal_json *responses = JSON_OBJECT(
        arena, MEMBER("draft", "Publish this evidence as a local report. (A scripted summary: no model read it.)"));
    TRY(algal_executor_scripted(&scripted, arena, STR("scripted"), responses, err));
    algal_host host = self->host;
    host.executors = &scripted;
    host.executor_count = 1;
    host.modules = &child;
    host.module_count = 1;
    return process_start(&(process_state){}, arena, &host, &spec, err);
}

algal_status review_start(review *out, algal_arena *arena, const char *root, const algal_json *evidence,
                          algal_error *err)
{
    *out = (review){.arena = arena, .id = os_random_hex(arena, 16), .is_sample = !evidence, .evidence = evidence};
    if (!evidence)
        TRY(algal_json_parse(&out->evidence, arena, (algal_str){sample_text, sizeof sample_text}, err));
    else if (evidence->size > EVIDENCE_MAX_BYTES || evidence->height > EVIDENCE_MAX_DEPTH ||
             evidence->nodes > EVIDENCE_MAX_VALUES)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "the evidence may have at most 8192 bytes, 16 levels and 512 values");

    const algal_json *folder;
    TRY(workbench_make_root(&out->root, arena, root, err));
    TRY(folder_identity(&folder, arena, out->root, err));
    TRY(workbench_save(out->root, "review.json",
                       JSON_OBJECT(arena, MEMBER("contract", "algal.demo-review.v1"), MEMBER("demoId", out->id),
                                   MEMBER("folder", folder), MEMBER("sample", out->is_sample),
                                   MEMBER("evidence", out->evidence)),
                       err));
    TRY(workbench_host(&out->host, arena, out->root, err));
    return start_process(out, err);
}

algal_status review_open(review *out, algal_arena *arena, const char *root, algal_error *err)
{
    *out = (review){.arena = arena};
    const char *path = path_join(arena, root, "review.json");
    if (!file_exists(path))
        return FAIL_HINT(err, ALGAL_IO_FAILED, "`algal demo start` makes one", "%s holds no review", root);
    const algal_json *record;
    const algal_json *folder;
    TRY(path_resolve(&out->root, arena, root, err));
    TRY(folder_identity(&folder, arena, out->root, err));
    TRY(json_read_file(&record, arena, path, RECORD_MAX_BYTES, err));

    json_reader reader = {.err = err};
    json_cursor at = read_root(&reader, record);
    READ_KEYS(at, "contract", "demoId", "folder", "sample", "evidence");
    read_contract(at, "algal.demo-review.v1");
    out->id = read_text(AT(at, "demoId"), 64);
    out->is_sample = read_bool(AT(at, "sample"));
    out->evidence = read_value(AT(at, "evidence"));
    if (!algal_json_equal(read_value(AT(at, "folder")), folder))
        read_fail(at, ALGAL_DIGEST_MISMATCH,
                  "the review has been moved or copied; only its exported evidence can travel");
    TRY_AT(reader.status, err, "%s", path);
    return workbench_host(&out->host, arena, out->root, err);
}

static const algal_json *outputs_of(const process_state *state, algal_str path)
{
    return JSON_GET(algal_json_get(state->receipt.cells, path), "outputs");
}

const algal_json *review_proposal(const process_state *state)
{
    return JSON_GET(outputs_of(state, STR("proposal")), "out");
}

bool review_has_published(const process_state *state)
{
    return outputs_of(state, STR("publish"));
}

algal_status review_decision(const algal_json **out, const review *self, algal_error *err)
{
    const char *path = path_join(self->arena, self->root, "decision.json");
    *out = nullptr;
    return file_exists(path) ? json_read_file(out, self->arena, path, RECORD_MAX_BYTES, err) : ALGAL_OK;
}

/* Every step can be taken again, so a decision that was interrupted is finished by repeating it. */
static algal_status deliver(const review *self, const algal_json *decision, algal_error *err)
{
    const algal_json *earlier;
    TRY(review_decision(&earlier, self, err));
    if (earlier && !algal_json_equal(earlier, decision))
        return FAIL(err, ALGAL_CAPABILITY_DENIED,
                    "the review has been decided the other way, and that cannot be reversed");
    TRY(workbench_save(self->root, "decision.json", decision, err));

    mailbox_config approvals;
    process_state state;
    TRY(open_mailbox(&approvals, self, "approvals", err));
    TRY(mailbox_send(&(algal_digest){}, self->host.store, approvals.send, decision, algal_json_digest(decision), err));
    TRY(process_continue(&state, self->arena, &self->host, REVIEW_PROCESS, err));
    return review_has_published(&state) ? workbench_save(self->root, "publication.json", review_proposal(&state), err)
                                        : ALGAL_OK;
}

algal_status review_decide(const review *self, bool approve, algal_str proposal, algal_str action, algal_error *err)
{
    SCOPED_ARENA(held);
    store_lease *lease;
    process_state state;
    TRY(store_lock(&lease, &held, self->host.store, STR("decision"), err));
    TRY(process_inspect(&state, self->arena, self->host.store, REVIEW_PROCESS, err));
    const algal_json *proposed = review_proposal(&state);
    if (!proposed || !str_is(proposal, DIGEST_ARG(algal_json_digest(proposed))))
        return FAIL_HINT(err, ALGAL_CAPABILITY_DENIED, "`algal demo inspect` shows the one that waits",
                         "that is not this review's proposal");
    if (!str_is(action, REVIEW_ACTION))
        return FAIL(err, ALGAL_CAPABILITY_DENIED, "the only action that this review can take is " REVIEW_ACTION);
    return deliver(self,
                   JSON_WITH(self->arena, terms_of(self), MEMBER("decision", approve ? "approve" : "deny"),
                             MEMBER("proposalDigest", proposal)),
                   err);
}
