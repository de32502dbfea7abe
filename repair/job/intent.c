/* From a job file to an intent: the request, bound to the exact workspace that it was admitted on. */
#include "repair/job/internal.h"

#include "adapters/host/entry.h"
#include "kernel/os/file.h"
#include "repair/git/workspace.h"

#include <ctype.h>
#include <limits.h>
#include <sys/stat.h>

constexpr size_t MAX_PROMPT_BYTES = 65'536;
constexpr size_t MAX_WORD_BYTES = 4096;
constexpr size_t MAX_COMMAND_BYTES = 16'384;
constexpr size_t MAX_PREFIX_WORDS = 31;
constexpr size_t MAX_OPERATION_ID = 160;

static algal_str read_bytes(json_cursor at, size_t least, size_t most)
{
    algal_str text = read_text(at, most);
    READ_CHECK(at, text.len >= least && text.len <= most && !memchr(str_chars(text), '\0', text.len),
               "expected %zu to %zu bytes, with no NUL", least, most);
    return text;
}

const char *read_absolute_path(algal_arena *arena, json_cursor at)
{
    algal_str path = read_bytes(at, 1, PATH_MAX);
    READ_CHECK(at, str_starts_with(path, STR("/")), "expected an absolute path");
    return str_cstr(arena, path);
}

void read_words(str_list *out, algal_arena *arena, json_cursor at, size_t max)
{
    *out = (str_list){};
    read_list(at, max);
    READ_EACH (word, at)
        PUSH(arena, out, str_copy(arena, read_bytes(word, 0, MAX_WORD_BYTES)));
}

static void read_operation_id(json_cursor at)
{
    algal_str id = read_bytes(at, 1, MAX_OPERATION_ID);
    for (size_t i = 0; i < id.len; i++)
        READ_CHECK(at, isalnum((unsigned char)id.ptr[i]) || (i > 0 && strchr("._:-", id.ptr[i])),
                   "expected a letter or digit, then letters, digits and ._:-");
}

static object_name read_commit(json_cursor at)
{
    object_name name;
    bool valid = object_name_parse(&name, json_str(at.value));
    READ_CHECK(at, valid, "expected a commit's 40 lower-case hex digits");
    return name;
}

static void read_xcb(job_intent *out, algal_arena *arena, json_cursor at)
{
    READ_KEYS(at, "executable", "account", "model");
    out->xcb.executable = read_absolute_path(arena, AT(at, "executable"));
    if (AT(at, "account").value)
        out->xcb.account = str_cstr(arena, entry_read_name(AT(at, "account"), 160));
    if (AT(at, "model").value)
        out->xcb.model = str_cstr(arena, entry_read_name(AT(at, "model"), 256));
}

static void read_operation_adapter(job_intent *out, algal_arena *arena, json_cursor at)
{
    READ_KEYS(at, "protocol", "authorityId", "executable", "argvPrefix");
    READ_CHOICE(AT(at, "protocol"), "algal.coding-operation.v1");
    read_operation_id(AT(at, "authorityId"));
    PUSH(arena, &out->argv, read_absolute_path(arena, AT(at, "executable")));
    str_list prefix;
    read_words(&prefix, arena, AT(at, "argvPrefix"), MAX_PREFIX_WORDS);
    size_t total = strlen(out->argv.items[0]);
    EACH (word, prefix) {
        total += word->len;
        PUSH(arena, &out->argv, word->ptr);
    }
    READ_CHECK(at, total <= MAX_COMMAND_BYTES, "the command is longer than %zu bytes", MAX_COMMAND_BYTES);
}

static void read_limits(job_intent *out, json_cursor at)
{
    if (at.value)
        READ_KEYS(at, "maxRuntimeMs", "maxOutputBytes", "maxPatchBytes", "maxChangedFiles");
    out->max_runtime_ms = (int64_t)read_int_or(AT(at, "maxRuntimeMs"), 1000, 600'000, 600'000);
    out->max_output_bytes = read_int_or(AT(at, "maxOutputBytes"), 1024, 1'048'576, 262'144);
    out->max_patch_bytes = read_int_or(AT(at, "maxPatchBytes"), 1024, 1'048'576, 262'144);
    out->max_changed_files = read_int_or(AT(at, "maxChangedFiles"), 1, 64, 32);
}

static void read_pull_request(json_cursor at, object_name head)
{
    READ_KEYS(at, "repository", "pullNumber", "headSha", "baseSha", "mergeSha", "baseRef", "evidenceRef");
    read_bytes(AT(at, "repository"), 1, 256);
    read_int(AT(at, "pullNumber"), 1, INT32_MAX);
    object_name named = read_commit(AT(at, "headSha"));
    READ_CHECK(AT(at, "headSha"), strcmp(named.hex, head.hex) == 0, "expected the same commit as expectedHead");
    read_commit(AT(at, "baseSha"));
    if (!json_is(AT(at, "mergeSha").value, ALGAL_JSON_NULL))
        read_commit(AT(at, "mergeSha"));
    read_bytes(AT(at, "baseRef"), 1, 1024);
    read_digest(AT(at, "evidenceRef"));
}

/* The members that a job file and an intent have in common. */
static void read_request(job_intent *out, algal_arena *arena, json_cursor at, bool operation)
{
    *out = (job_intent){.json = at.value};
    out->workspace = read_absolute_path(arena, AT(at, "workspace"));
    out->head = read_commit(AT(at, "expectedHead"));
    out->prompt = read_bytes(AT(at, "prompt"), 1, MAX_PROMPT_BYTES);
    (operation ? read_operation_adapter : read_xcb)(out, arena, AT(at, "adapter"));
    read_limits(out, AT(at, "limits"));
    if (AT(at, "source").value)
        read_pull_request(AT(at, "source"), out->head);
    if (operation)
        read_operation_id(AT(at, "operationId"));
}

algal_status intent_read(job_intent *out, algal_arena *arena, const algal_json *stored, algal_error *err)
{
    json_reader reader = {.err = err};
    json_cursor at = read_root(&reader, stored);
    bool operation = READ_CHOICE(AT(at, "contract"), "algal.coding-job.v1", "algal.coding-job.v2") == 1;
    read_request(out, arena, at, operation);
    read_text(AT(at, "gitDirectory"), PATH_MAX);
    read_object(AT(at, "workspaceIdentity"));
    if (operation && read_object(AT(at, "operation")))
        out->binding = AT(at, "operation").value;
    return reader.status;
}

const algal_json *intent_payload(algal_arena *arena, const job_intent *intent)
{
    return JSON_WITH(arena, json_without(arena, intent->json, STR("operation")),
                     MEMBER("contract", "algal.coding-job-request.v2"));
}

/* Gives `intent->json` with what identifies the workspace, which must be clean and at the expected commit. */
static algal_status admit(const algal_json **out, algal_arena *arena, const job_intent *intent, algal_error *err)
{
    const algal_json *identity;
    repo *source;
    workspace_state state;
    change_set changes;
    algal_digest raw;
    TRY(workspace_identity(&identity, &source, arena, intent->workspace, err));
    TRY_AT(workspace_read(&state, source, err), err, "%s", intent->workspace);
    if (strcmp(state.head.hex, intent->head.hex) != 0)
        return FAIL(err, ALGAL_CAPABILITY_DENIED, "HEAD is %s, not the expected %s", state.head.hex, intent->head.hex);
    TRY(workspace_changes(&changes, arena, source, intent->head, err));
    if (changes.files.count)
        return FAIL_HINT(err, ALGAL_CAPABILITY_DENIED, "give the job a clean checkout, or use `algal repair run`",
                         "the workspace is not clean: %s is %s", changes.files.items->path.ptr,
                         change_verb(changes.files.items));
    TRY(workspace_raw_digest(&raw, source, intent->head, err));
    *out = JSON_WITH(arena, intent->json, MEMBER("sourceTree", state.tree.hex), MEMBER("sourceRawDigest", raw),
                     MEMBER("gitDirectory", JSON_GET(identity, "gitDirectory")),
                     MEMBER("workspaceIdentity", JSON_GET(identity, "workspaceIdentity")));
    return ALGAL_OK;
}

algal_status intent_readmit(const job_intent *intent, algal_error *err)
{
    SCOPED_ARENA(scratch);
    const algal_json *now;
    TRY(admit(&now, &scratch, intent, err));
    if (!algal_json_equal(now, intent->json))
        return FAIL(err, ALGAL_DIGEST_MISMATCH, "the workspace has changed since the job was prepared");
    return ALGAL_OK;
}

static algal_status resolve_workspace(job_intent *intent, algal_arena *arena, algal_error *err)
{
    struct stat info;
    if (lstat(intent->workspace, &info) == 0 && S_ISLNK(info.st_mode))
        return FAIL(err, ALGAL_CAPABILITY_DENIED, "the workspace %s is a symbolic link", intent->workspace);
    TRY(path_resolve(&intent->workspace, arena, intent->workspace, err));
    const algal_json *limits = JSON_OBJECT(
        arena, MEMBER("maxRuntimeMs", intent->max_runtime_ms), MEMBER("maxOutputBytes", intent->max_output_bytes),
        MEMBER("maxPatchBytes", intent->max_patch_bytes), MEMBER("maxChangedFiles", intent->max_changed_files));
    intent->json = JSON_WITH(arena, intent->json, MEMBER("contract", "algal.coding-job.v1"),
                             MEMBER("workspace", intent->workspace), MEMBER("limits", limits));
    return ALGAL_OK;
}

/* Adds the binding, and reserves the adapter's key for this one job for ever. */
static algal_status bind_operation(job_intent *intent, algal_arena *arena, algal_store *store, algal_error *err)
{
    const algal_json *key =
        JSON_OBJECT(arena, MEMBER("operationId", JSON_GET(intent->json, "operationId")),
                    MEMBER("authorityId", JSON_GET(JSON_GET(intent->json, "adapter"), "authorityId")));
    const algal_json *binding =
        JSON_WITH(arena, key, MEMBER("requestDigest", algal_json_digest(intent_payload(arena, intent))));
    intent->json =
        JSON_WITH(arena, intent->json, MEMBER("contract", "algal.coding-job.v2"), MEMBER("operation", binding));
    const algal_json *admission = JSON_WITH(arena, binding, MEMBER("contract", "algal.coding-operation-admission.v1"),
                                            MEMBER("jobId", algal_json_digest(intent->json)));
    store_key place = RECORD_KEY("coding-operations", store_name_of(arena, algal_json_digest(key)));
    store_batch batch = {.arena = arena};
    batch_create(&batch, place, admission);
    const algal_json *first;
    TRY(store_commit(store, &batch, err));
    TRY(store_read(&first, arena, store, place, err));
    if (!first || !algal_json_equal(first, admission))
        return FAIL_HINT(err, ALGAL_DIGEST_MISMATCH, "give this job a new operationId",
                         "the operationId already belongs to another job");
    return ALGAL_OK;
}

algal_status job_prepare(job *out, algal_arena *arena, algal_store *store, const algal_json *request, bool operation,
                         algal_error *err)
{
    SCOPED_ARENA(held);
    job_intent intent;
    json_reader reader = {.err = err};
    json_cursor at = read_root(&reader, request);
    READ_KEYS(at, "workspace", "expectedHead", "prompt", "adapter", "limits", "source",
              operation ? "operationId" : nullptr);
    read_request(&intent, &held, at, operation);
    TRY(reader.status);
    TRY(resolve_workspace(&intent, &held, err));
    TRY(job_hold_workspace(&held, store, intent.workspace, nullptr, err));
    TRY(admit(&intent.json, &held, &intent, err));
    if (operation)
        TRY(bind_operation(&intent, &held, store, err));

    algal_digest id = algal_json_digest(intent.json);
    store_batch batch = {.arena = &held};
    batch_add_object(&batch, STORE_VALUES, intent.json);
    batch_create(&batch, job_key(&held, id, "intent"), intent.json);
    TRY(store_commit(store, &batch, err));
    return job_inspect(out, arena, store, id, err);
}
