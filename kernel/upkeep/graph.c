#include "kernel/upkeep/graph.h"

constexpr size_t HEX_LEN = DIGEST_TEXT_LEN - DIGEST_PREFIX_LEN;

static bool is_hex(char c)
{
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f');
}

static void add_reference(reference_list *out, algal_arena *arena, algal_str text, size_t start)
{
    algal_str ahead = str_take(text, start);
    reference found = {.is_whole = str_strip_suffix(&ahead, STR("\"sha256:")) && !str_ends_with(ahead, STR("\\")) &&
                                   str_starts_with(str_drop(text, start + HEX_LEN), STR("\""))};
    if (digest_parse_hex(&found.digest, str_take(str_drop(text, start), HEX_LEN)))
        PUSH(arena, out, found);
}

/* Other digits may touch a digest on either side, as those of a JSON escape do, so a longer run counts at both ends. */
static void scan(reference_list *out, algal_arena *arena, algal_str text)
{
    for (size_t start = 0, end = 0; end <= text.len; end++) {
        if (end < text.len && is_hex(text.ptr[end]))
            continue;
        if (end - start >= HEX_LEN)
            add_reference(out, arena, text, start);
        if (end - start > HEX_LEN)
            add_reference(out, arena, text, end - HEX_LEN);
        start = end + 1;
    }
}

static reference_list *list_for(store_graph *graph, algal_str shelf)
{
    if (str_is(shelf, INCIDENTAL_SHELF))
        return &graph->incidental;
    return str_is(shelf, KEPT_SHELF) ? &graph->kept : &graph->roots;
}

static algal_status add_root(store_graph *graph, algal_store *store, store_key key, algal_error *err)
{
    SCOPED_ARENA(scratch);
    reference_list *list = list_for(graph, key.shelf);
    str_list pieces = {};
    if (key.kind != STORE_MARK)
        TRY(entry_read(&pieces, &scratch, store, key, err));
    TRY(entry_check(store, key, pieces, err));
    scan(list, graph->arena, key.shelf);
    scan(list, graph->arena, key.name);
    EACH (piece, pieces)
        scan(list, graph->arena, *piece);
    return ALGAL_OK;
}

static void index_node(store_graph *graph, algal_digest digest, graph_node *node)
{
    void **slot = table_slot(&graph->by_digest, graph->arena, str_copy(graph->arena, digest_key(&digest)));
    if (!*slot)
        *slot = NEW(graph->arena, node_list);
    PUSH(graph->arena, (node_list *)*slot, node);
}

static algal_status add_node(store_graph *graph, algal_store *store, store_entry entry, algal_digest digest,
                             algal_error *err)
{
    SCOPED_ARENA(scratch);
    algal_str bytes;
    TRY(store_read_bytes(&bytes, &scratch, store, entry.key, err));
    if (!bytes.ptr)
        return ALGAL_OK;
    TRY(entry_check(store, entry.key, (str_list){&bytes, .count = 1}, err));
    const algal_json *object = nullptr;
    if (entry.key.kind == STORE_RECORD)
        TRY(json_parse_in_place(&object, &scratch, bytes, JSON_MAX_VALUES, err));

    graph_node *node = NEW(graph->arena, graph_node);
    *node = (graph_node){entry, bytes.len,
                         .is_process_record = json_is_str(JSON_GET(object, "contract"), STR("algal.process.v1"))};
    (void)algal_digest_parse(&node->receipt, json_str(JSON_GET(object, "receipt")));
    scan(&node->references, graph->arena, bytes);
    PUSH(graph->arena, &graph->nodes, node);
    index_node(graph, digest, node);
    /* A receipt or a report is also known by the digest that it carries, which leaves that member out. */
    algal_digest seal;
    if (algal_digest_parse(&seal, json_str(JSON_GET(object, "digest"))) && json_seal_is_intact(object))
        index_node(graph, seal, node);
    return ALGAL_OK;
}

static algal_status add_roots(store_graph *graph, algal_store *store, int64_t since_ms, algal_error *err)
{
    SCOPED_ARENA(scratch);
    store_entries entries;
    algal_digest digest;
    TRY(entry_survey(&entries, &scratch, store, err));
    EACH (entry, entries)
        if (entry->written_ms >= since_ms && !entry_digest(&digest, entry->key))
            TRY(add_root(graph, store, entry->key, err));
    return ALGAL_OK;
}

/*
 * A reference can move from a root that is yet to be read to one that has been, so those that changed are read twice.
 * Objects are listed last, when all that any root has named is in place.
 */
algal_status graph_load(store_graph *out, algal_arena *arena, algal_store *store, int64_t since_ms, algal_error *err)
{
    *out = (store_graph){.arena = arena};
    TRY(add_roots(out, store, INT64_MIN, err));
    TRY(add_roots(out, store, since_ms, err));
    store_entries entries;
    algal_digest digest;
    TRY(entry_survey(&entries, arena, store, err));
    EACH (entry, entries)
        if (entry_digest(&digest, entry->key))
            TRY(add_node(out, store, *entry, digest, err));
    EACH (note, out->incidental) {
        node_list marked = graph_find(out, &note->digest);
        EACH (node, marked)
            (*node)->is_incidental = str_is((*node)->entry.key.shelf, "values");
    }
    return ALGAL_OK;
}

node_list graph_find(const store_graph *graph, const algal_digest *digest)
{
    const node_list *found = table_get(&graph->by_digest, digest_key(digest));
    return found ? *found : (node_list){};
}
