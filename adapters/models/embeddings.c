#include "adapters/models/embeddings.h"

#include "kernel/os/system.h"

constexpr size_t MAX_REPLY_BYTES = 8'388'608;
/* So many vectors of the largest dimension fit in a reply. */
constexpr size_t MAX_BATCH_TEXTS = 64;
/* OpenAI takes this many tokens in a request, and a token is at least a byte. */
constexpr size_t MAX_BATCH_BYTES = 300'000;

service embeddings_service(algal_arena *arena, const char *home, algal_str base_url, algal_str model,
                           const char *key_variable)
{
    algal_str url = base_url.ptr ? base_url : str_of(provider_gateway.base_url);
    return (service){url, model, provider_of_endpoint(arena, url), key_variable, home, MAX_REPLY_BYTES};
}

static size_t batch_length(const algal_str *texts, size_t count)
{
    size_t taken = 0;
    for (size_t bytes = 0; taken < count && taken < MAX_BATCH_TEXTS; taken++) {
        bytes += texts[taken].len;
        if (bytes > MAX_BATCH_BYTES)
            break;
    }
    return taken;
}

/* Rows are placed by their `index`, and each must come once. */
static bool place_rows(double *rows, size_t dimension, size_t count, const algal_json *data)
{
    bool placed[MAX_BATCH_TEXTS] = {};
    EACH_ITEM (item, data) {
        uint64_t index;
        json_item_span vector = json_item_view(JSON_GET(*item, "embedding"));
        if (!json_to_count(&index, JSON_GET(*item, "index")) || index >= count || placed[index] ||
            vector.count != dimension)
            return false;
        placed[index] = true;
        for (size_t i = 0; i < dimension; i++) {
            if (vector.items[i]->kind != ALGAL_JSON_NUMBER)
                return false;
            rows[index * dimension + i] = vector.items[i]->number;
        }
    }
    return json_item_view(data).count == count;
}

static algal_status post_batch(const algal_json **out, service_call *exchange, const algal_str *texts, size_t count,
                               algal_error *err)
{
    const algal_json *body = JSON_OBJECT(exchange->arena, MEMBER("model", exchange->target->model),
                                         MEMBER("input", json_array_of_strings(exchange->arena, texts, count)));
    TRY(service_post(exchange, "/embeddings", body, MAX_REPLY_BYTES, err));
    return service_read_json(out, exchange, err);
}

algal_status embeddings_get(embeddings *out, const service *target, const algal_str *texts, size_t count,
                            const algal_call *call, algal_error *err)
{
    *out = (embeddings){};
    for (size_t i = 0; i < count; i++)
        if (!texts[i].len || texts[i].len > EMBEDDINGS_MAX_TEXT_BYTES)
            return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "a text to embed has 1 to %zu bytes", EMBEDDINGS_MAX_TEXT_BYTES);

    for (size_t done = 0, batch; done < count; done += batch) {
        SCOPED_ARENA(scratch);
        service_call exchange = {target, call, &scratch, .deadline = os_deadline_in(call->timeout_ms)};
        const algal_json *reply;
        batch = batch_length(texts + done, count - done);
        TRY(post_batch(&reply, &exchange, texts + done, batch, err));

        const algal_json *data = JSON_GET(reply, "data");
        size_t dimension = json_count(JSON_GET(json_item(data, 0), "embedding"));
        if (!done && dimension && dimension <= EMBEDDINGS_MAX_DIMENSION)
            *out = (embeddings){NEW_ARRAY(call->arena, double, count *dimension), dimension};
        if (!out->values || !place_rows(out->values + done * out->dimension, out->dimension, batch, data))
            return FAIL(err, ALGAL_EFFECT_UNPARSEABLE, "provider reply does not hold one vector for each text");
    }
    return ALGAL_OK;
}
