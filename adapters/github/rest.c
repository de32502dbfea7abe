/* GET: pages, redirects and the cache. A page is cut down to the fields that matter before it is kept. */
#include "adapters/github/client.h"

#include "adapters/github/log.h"
#include "kernel/base/table.h"

constexpr size_t PAGE_ITEMS = 100;
constexpr size_t DEFAULT_MAX_ITEMS = 20'000;
constexpr size_t DEFAULT_TEXT_BYTES = 512;
constexpr unsigned MAX_REDIRECTS = 3;
/* A refusal has no ETag, so asking again always costs quota. */
constexpr int64_t REFUSAL_KEPT_MS = 3'600'000;

algal_str github_path(const github *client, pull_address pull, const char *format, ...)
{
    buffer path = {.arena = client->arena};
    buffer_printf(&path, "/repos/%.*s", STR_ARG(pull.repository));
    va_list arguments;
    va_start(arguments);
    buffer_vprintf(&path, format, arguments);
    va_end(arguments);
    return buffer_str(&path);
}

const algal_json *github_member(const algal_json *object, const char *path)
{
    algal_str rest = str_of(path);
    for (algal_str key; str_split(&key, &rest, STR("."));)
        object = algal_json_get(object, key);
    return json_is(object, ALGAL_JSON_NULL) ? nullptr : object;
}

const algal_json *github_pick(algal_arena *arena, const algal_json *object, const github_field *fields)
{
    SCOPED_ARENA(scratch);
    json_members picked = {};
    for (const github_field *field = fields; field->name; field++) {
        const algal_json *value = github_member(object, field->path ? field->path : field->name);
        if (json_is(value, ALGAL_JSON_STRING))
            value = JSON(arena, field->max_bytes ? log_clean(&scratch, value->string, field->max_bytes)
                                                 : log_clean_line(&scratch, value->string, DEFAULT_TEXT_BYTES));
        else if (value)
            value = json_copy(arena, value);
        PUSH(&scratch, &picked, {str_of(field->name), value});
    }
    return json_object_of(arena, picked);
}

static algal_str next_link(algal_str links)
{
    for (algal_str link; str_split(&link, &links, STR("<"));)
        if (str_contains(link, STR("rel=\"next\"")))
            return str_take(link, str_find(link, STR(">")));
    return (algal_str){};
}

/* Tells tokens apart, so that one is not held to the refusals that another met. */
static algal_str reader_mark(const github *client)
{
    return str_format(client->arena, "%.8s", DIGEST_HEX(digest_of(client->login->token)));
}

static algal_status read_page(const algal_json **out, github *client, algal_arena *scratch, http_response *response,
                              const github_resource *resource, algal_error *err)
{
    algal_arena *arena = client->arena;
    const algal_json *body;
    TRY(github_read_json(&body, scratch, client, response, err));
    const algal_json *list = resource->list && *resource->list ? github_member(body, resource->list) : body;
    if (!json_is(list, resource->list ? ALGAL_JSON_ARRAY : ALGAL_JSON_OBJECT))
        return FAIL(err, ALGAL_IO_FAILED, "GitHub's answer has an unexpected shape");

    json_items items = {};
    EACH_ITEM (item, list)
        PUSH(scratch, &items, github_pick(arena, *item, resource->fields));
    uint64_t total;
    bool has_total = json_to_count(&total, JSON_GET(body, "total_count"));
    algal_str next = next_link(http_response_header(response, "link"));
    /* A full last page can gain a successor and stay the same itself. */
    bool may_hide_more = items.count == PAGE_ITEMS && !has_total && !next.ptr;
    *out = JSON_OBJECT(
        arena, MEMBER_IF(!may_hide_more, "etag", http_response_header(response, "etag")), MEMBER("next", next),
        MEMBER_IF(has_total, "total", total),
        MEMBER("value", resource->list ? json_array_of(arena, items) : github_pick(arena, body, resource->fields)));
    return ALGAL_OK;
}

/* Gives an entry of the cache: `{etag,value,next,total}`, `{moved,permanent}` or `{status,refusal,reader,untilMs}`. */
static algal_status ask(const algal_json **out, github *client, algal_str url, const algal_json *known,
                        const github_resource *resource, algal_error *err)
{
    SCOPED_ARENA(scratch);
    algal_arena *arena = client->arena;
    http_response response;
    github_request request = {url, .etag = json_str(JSON_GET(known, "etag"))};
    TRY(github_exchange(&response, &scratch, client, request, err));
    if (response.status == 304) {
        *out = known;
        return request.etag.ptr ? ALGAL_OK : FAIL(err, ALGAL_IO_FAILED, "GitHub answered 304 to a first request");
    }
    client->changed = true;
    if (response.status == 200)
        return read_page(out, client, &scratch, &response, resource, err);
    algal_str moved = github_redirect(&scratch, client, &response);
    if (moved.ptr) {
        *out = JSON_OBJECT(arena, MEMBER("moved", moved), MEMBER("permanent", (bool)(response.status == 301)));
        return ALGAL_OK;
    }
    *out = JSON_OBJECT(arena, MEMBER("status", response.status),
                       MEMBER("refusal", github_refusal(client, &response).refusal),
                       MEMBER("reader", reader_mark(client)), MEMBER("untilMs", client->now_ms + REFUSAL_KEPT_MS));
    return ALGAL_OK;
}

static bool still_holds(const github *client, const algal_json *entry)
{
    uint64_t until_ms;
    if (client->retry_refusals)
        return false;
    return json_is_true(JSON_GET(entry, "permanent")) ||
           (json_to_count(&until_ms, JSON_GET(entry, "untilMs")) && client->now_ms < (int64_t)until_ms &&
            json_is_str(JSON_GET(entry, "reader"), reader_mark(client)));
}

static algal_status get_page(const algal_json **out, github *client, algal_str url, const github_resource *resource,
                             algal_error *err)
{
    for (unsigned redirects = 0; redirects <= MAX_REDIRECTS && github_owns(client, url); redirects++) {
        *out = algal_json_get(client->cache, url);
        if (!still_holds(client, *out))
            TRY(ask(out, client, url, *out, resource, err));
        PUSH(client->arena, &client->kept, {url, *out});
        url = json_str(JSON_GET(*out, "moved"));
        if (!url.ptr)
            return ALGAL_OK;
    }
    *out = JSON_OBJECT(client->arena, MEMBER("refusal", "the answer leads away from the API, or in a circle"));
    return ALGAL_OK;
}

static github_reply reply_of(const algal_json *page)
{
    uint64_t status;
    return (github_reply){JSON_GET(page, "value"),
                          json_to_count(&status, JSON_GET(page, "status")) ? (unsigned)status : 0,
                          json_str(JSON_GET(page, "refusal"))};
}

/* A list that changes between two pages repeats one item and may hide another. */
static bool has_repeats(json_items items)
{
    SCOPED_ARENA(scratch);
    table seen = {};
    EACH (item, items) {
        const algal_json *id = JSON_GET(*item, "id");
        void **slot = id ? table_slot(&seen, &scratch, algal_json_text(&scratch, id)) : nullptr;
        if (slot && *slot)
            return true;
        if (slot)
            *slot = &seen;
    }
    return false;
}

static algal_status get_list(github_reply *out, github *client, algal_str url, const github_resource *resource,
                             algal_error *err)
{
    size_t max_items = resource->max_items ? resource->max_items : DEFAULT_MAX_ITEMS;
    json_items items = {};
    uint64_t total = UINT64_MAX;
    bool moved = false;
    for (size_t pages = 0; url.ptr && !moved; pages++) {
        const algal_json *page;
        TRY(get_page(&page, client, url, resource, err));
        *out = reply_of(page);
        if (!out->value || resource->first_page)
            return ALGAL_OK;
        EACH_ITEM (item, out->value)
            PUSH(client->arena, &items, *item);
        uint64_t said = 0;
        if (json_to_count(&said, JSON_GET(page, "total"))) {
            moved = pages && said != total;
            total = said;
        }
        if (said > max_items || items.count > max_items || pages > max_items / PAGE_ITEMS * 4) {
            *out = (github_reply){.refusal = str_format(client->arena, "there are more than %zu", max_items)};
            return ALGAL_OK;
        }
        url = json_str(JSON_GET(page, "next"));
    }
    if (moved || (total != UINT64_MAX && total != items.count) || has_repeats(items))
        return FAIL(err, ALGAL_IO_FAILED, "a list changed while it was being read");
    out->value = json_array_of(client->arena, items);
    return ALGAL_OK;
}

algal_status github_get(github_reply *out, github *client, algal_str path, const github_resource *resource,
                        algal_error *err)
{
    algal_str url = STR_JOIN(client->arena, client->login->rest, path);
    if (resource->list) {
        url = str_format(client->arena, "%s%cper_page=%zu", url.ptr, strchr(url.ptr, '?') ? '&' : '?', PAGE_ITEMS);
        return get_list(out, client, url, resource, err);
    }
    const algal_json *page;
    TRY(get_page(&page, client, url, resource, err));
    *out = reply_of(page);
    return ALGAL_OK;
}
