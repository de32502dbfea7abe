#include "adapters/recall/recall.h"

#include "adapters/http/url.h"
#include "adapters/models/embeddings.h"
#include "kernel/os/file.h"

constexpr size_t MAX_PATH_BYTES = 4096;
constexpr size_t MAX_HITS = 32;
constexpr size_t FOLDER_NAME_LEN = 16;

static bool is_local(const recall_index *index)
{
    return str_is(index->spec, "local");
}

static const char *short_name(algal_arena *arena, algal_str text)
{
    return str_cstr(arena, str_take(str_of(DIGEST_HEX(digest_of(text))), FOLDER_NAME_LEN));
}

const char *recall_root(algal_arena *arena, const char *home, algal_str dir)
{
    if (str_contains(dir, STR("://")))
        return path_join(arena, path_join(arena, home, "indexes"), short_name(arena, dir));
    return path_join(arena, str_cstr(arena, dir), "semantic-index");
}

/* Each embedder has a folder, so that trying another does not throw away vectors that were paid for. */
static const char *folder_of(algal_arena *arena, const recall_index *index, const char *home, algal_str dir)
{
    const char *root = recall_root(arena, home, dir);
    algal_str model = STR_JOIN(arena, index->remote.base_url, STR(" "), index->remote.model);
    return path_join(arena, root, is_local(index) ? "local" : short_name(arena, model));
}

static service read_remote(const entry_source *source, algal_str spec)
{
    json_cursor at = source->at;
    algal_str model = str_is(spec, "gateway") ? STR(EMBEDDINGS_DEFAULT_MODEL) : spec;
    READ_CHECK(AT(at, "embedder"), str_is(spec, "gateway") || (str_strip_prefix(&model, STR("gateway:")) && model.len),
               "an embedder is local, gateway or gateway:MODEL");
    SCOPED_ERROR(cause);
    algal_str url = entry_read_optional_name(AT(at, "baseUrl"), MAX_PATH_BYTES);
    if (url.ptr && url_check_base(url, &cause) != ALGAL_OK)
        read_fail_with(AT(at, "baseUrl"), &cause);
    algal_str variable = entry_read_optional_name(AT(at, "credentialEnv"), 128);
    return embeddings_service(source->arena, source->home, url, model,
                              variable.ptr ? str_cstr(source->arena, variable) : nullptr);
}

recall_index recall_read(const entry_source *source)
{
    json_cursor at = source->at;
    READ_KEYS(at, "kind", "dir", "embedder", "baseUrl", "credentialEnv");
    algal_str spec = entry_read_optional_name(AT(at, "embedder"), 64);
    recall_index index = {spec.ptr ? spec : STR("local"), .remote.model = STR(LOCAL_MODEL)};
    if (is_local(&index))
        READ_CHECK(at, !AT(at, "baseUrl").value && !AT(at, "credentialEnv").value,
                   "an endpoint needs a model: name the embedder gateway:MODEL");
    else
        index.remote = read_remote(source, index.spec);
    index.folder = folder_of(source->arena, &index, source->home, entry_read_name(AT(at, "dir"), MAX_PATH_BYTES));
    return index;
}

typedef struct remote_call {
    const service *target;
    algal_call call;
} remote_call;

static algal_status embed_remotely(vectors *out, void *context, algal_arena *arena, str_list texts, algal_error *err)
{
    remote_call *self = context;
    embeddings got;
    self->call.arena = arena;
    TRY(embeddings_get(&got, self->target, texts.items, texts.count, &self->call, err));
    *out = (vectors){got.values, got.dimension};
    return ALGAL_OK;
}

embedder recall_embedder(const recall_index *index, const algal_call *call)
{
    remote_call *context = NEW(call->arena, remote_call);
    *context = (remote_call){&index->remote, *call};
    return (embedder){index->remote.model, is_local(index) ? nullptr : embed_remotely, context};
}

/* ---- The executor ---- */

static const algal_json *hit_record(algal_arena *arena, const index_hit *hit)
{
    algal_str name = hit->source;
    algal_digest ref;
    bool is_value = str_strip_prefix(&name, STR("value:")) && digest_parse_hex(&ref, name);
    return JSON_OBJECT(arena, MEMBER("id", hit->id), MEMBER("source", hit->source), MEMBER("seq", hit->seq),
                       MEMBER("score", hit->score), MEMBER("text", hit->text), MEMBER_IF(is_value, "ref", ref));
}

static algal_status execute(algal_answer *out, void *context, const algal_request *request, const algal_call *call,
                            algal_error *err)
{
    const recall_index *index = context;
    algal_str query = json_str(JSON_GET(request->recall, "query"));
    uint64_t k;
    if (!json_is_str(JSON_GET(request->recall, "embedder"), index->spec))
        return FAIL(err, ALGAL_EFFECT_UNBOUND, "the cell asks for another embedder than the executor's, %.*s",
                    STR_ARG(index->spec));
    if (!query.len || !json_to_count(&k, JSON_GET(request->recall, "k")) || k == 0 || k > MAX_HITS)
        return FAIL(err, ALGAL_EFFECT_FAILED, "a recall needs a query, and a k from 1 to %zu", MAX_HITS);

    hit_list hits;
    TRY(index_search(&hits, call->arena, index->folder, recall_embedder(index, call), query, k, err));
    json_items records = {};
    EACH (hit, hits)
        PUSH(call->arena, &records, hit_record(call->arena, hit));
    out->output = JSON_OBJECT(call->arena, MEMBER("hits", json_array_of(call->arena, records)));
    out->executor = STR_JOIN(call->arena, STR("recall:"), index->spec);
    return ALGAL_OK;
}

static algal_status check(algal_str *out, void *context, const algal_call *call, algal_error *err)
{
    const recall_index *index = context;
    *out = str_format(call->arena, "its index is in %s", index->folder);
    return index_exists(call->arena, index->folder)
               ? ALGAL_OK
               : FAIL_HINT(err, ALGAL_STORE_MISS, "run `algal index`", "there is no index in %s", index->folder);
}

static const algal_json *read_executor(algal_executor *out, const entry_source *source)
{
    recall_index *index = NEW(source->arena, recall_index);
    *index = recall_read(source);
    out->kinds = ALGAL_EFFECT_RECALL;
    out->concurrent = true;
    out->execute = execute;
    out->context = index;
    return JSON_WITH(source->arena, source->at.value, MEMBER("embedder", index->spec));
}

const executor_kind recall_kind = {.name = "recall", .read = read_executor, .check = check};
