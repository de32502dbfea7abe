/*
 * Mark and sweep, with no pause for anyone else. Work stores an object before the record that names it, but does both
 * under a lease, so all that was written since the oldest lease was taken counts as needed. Storing an object again
 * renews its time, and the back end looks at that once more as it removes it.
 */
#include "kernel/process/journal.h"
#include "kernel/process/wake.h"
#include "kernel/upkeep/graph.h"
#include "kernel/upkeep/upkeep.h"

constexpr size_t SWEEP_KEYS = 1000;

typedef struct collector {
    algal_arena *arena;
    algal_store *store;
    gc_options options;
    int64_t before_ms; /* nothing that was written from then on goes */
    store_graph graph;
    gc_report *report;
} collector;

void batch_keep(store_batch *batch, algal_digest digest)
{
    batch_create(batch, RECORD_KEY(KEPT_SHELF, store_name_of(batch->arena, digest)),
                 JSON_OBJECT(batch->arena, MEMBER("contract", "algal.kept.v1")));
}

static bool is_on(const graph_node *node, const char *shelf)
{
    return str_is(node->entry.key.shelf, shelf);
}

/* ---- Journals ---- */

/* Only the latest journal of a process is ever read. One without a process was left by a removal that was killed. */
static algal_status is_spent(bool *out, const collector *self, store_key key, algal_arena *held, algal_error *err)
{
    *out = false;
    algal_str name = str_take(key.name, str_find(key.name, STR(".")));
    if (!str_is_id(name))
        return ALGAL_OK;
    process_state head;
    TRY(process_peek(&head, held, self->store, name, err));
    if (head.json) {
        for (unsigned generation = 1; self->options.everything && generation < head.generation; generation++)
            *out = *out || str_equal(key.name, journal_key(held, name, generation).name);
        return ALGAL_OK;
    }
    /* One that is being created has its journal before its head, and holds the lease meanwhile. */
    store_lease *lease;
    TRY(store_try_lease(&lease, held, self->store, wake_lease_name(held, name), 0, err));
    TRY(process_peek(&head, held, self->store, name, err));
    *out = lease && !head.json;
    return ALGAL_OK;
}

static algal_status sweep_journals(collector *self, algal_error *err)
{
    SCOPED_ARENA(scratch);
    store_entries entries;
    TRY(entry_survey(&entries, &scratch, self->store, err));
    EACH (entry, entries) {
        if (entry->key.kind != STORE_LOG || !str_is(entry->key.shelf, JOURNAL_SHELF) ||
            entry->written_ms >= self->before_ms)
            continue;
        SCOPED_ARENA(held);
        bool spent;
        bool removed = self->options.dry_run;
        TRY(is_spent(&spent, self, entry->key, &held, err));
        if (spent && !self->options.dry_run)
            TRY(self->store->backend->upkeep->discard(&removed, self->store, (store_keys){&entry->key, .count = 1},
                                                      self->before_ms, err));
        self->report->removed += spent && removed;
    }
    return ALGAL_OK;
}

/* ---- Objects ---- */

/*
 * What may go if nothing needs it, each after what names it: blobs, the records of processes, their receipts, and the
 * values that were stored for their sake. What a process merely used or mentioned is somebody else's.
 */
static node_list find_candidates(collector *self)
{
    node_list found = {};
    EACH (node, self->graph.nodes) {
        (*node)->may_go =
            (*node)->is_process_record || (*node)->entry.key.kind == STORE_BLOB || self->options.everything;
        if ((*node)->may_go)
            PUSH(self->arena, &found, *node);
    }
    for (size_t i = 0; i < found.count; i++) {
        const graph_node *owner = found.items[i];
        EACH (named, owner->references) {
            node_list targets = named->is_whole && owner->entry.key.kind != STORE_BLOB
                                    ? graph_find(&self->graph, &named->digest)
                                    : (node_list){};
            EACH (target, targets) {
                bool is_own_receipt = owner->is_process_record && digest_equal(named->digest, owner->receipt);
                if (!(*target)->may_go && ((*target)->is_incidental || (is_on(*target, "runs") && is_own_receipt))) {
                    (*target)->may_go = true;
                    PUSH(self->arena, &found, *target);
                }
            }
        }
    }
    return found;
}

static void push_targets(node_list *stack, algal_arena *arena, const store_graph *graph, reference_list references)
{
    EACH (named, references) {
        node_list targets = graph_find(graph, &named->digest);
        EACH (target, targets)
            if (!(*target)->is_needed)
                PUSH(arena, stack, *target);
    }
}

/* Marks all that can be reached from the nodes on the stack, and gives how many more that was. */
static size_t mark(collector *self, node_list stack)
{
    size_t marked = 0;
    while (stack.count) {
        graph_node *node = stack.items[--stack.count];
        if (node->is_needed)
            continue;
        node->is_needed = true;
        marked++;
        push_targets(&stack, self->arena, &self->graph, node->references);
    }
    return marked;
}

static void mark_needed(collector *self)
{
    node_list lasting = {};
    node_list recent = {};
    push_targets(&lasting, self->arena, &self->graph, self->graph.roots);
    if (!self->options.everything)
        push_targets(&lasting, self->arena, &self->graph, self->graph.kept);
    EACH (node, self->graph.nodes) {
        if (!(*node)->may_go)
            PUSH(self->arena, &lasting, *node);
        else if ((*node)->entry.written_ms >= self->before_ms)
            PUSH(self->arena, &recent, *node);
    }
    self->report->kept = mark(self, lasting);
    self->report->deferred = mark(self, recent);
}

static algal_status discard(collector *self, node_list nodes, algal_error *err)
{
    SCOPED_ARENA(scratch);
    store_keys keys = {};
    EACH (node, nodes)
        PUSH(&scratch, &keys, (*node)->entry.key);
    bool *removed = NEW_ARRAY(&scratch, bool, nodes.count);
    if (!self->options.dry_run)
        TRY(self->store->backend->upkeep->discard(removed, self->store, keys, self->before_ms, err));
    for (size_t i = 0; i < nodes.count; i++) {
        bool gone = removed[i] || self->options.dry_run;
        self->report->removed += gone;
        self->report->deferred += !gone;
        self->report->bytes += gone ? nodes.items[i]->size : 0;
    }
    return ALGAL_OK;
}

/* Last found, first removed: if this is cut short, what is left still leads the next run to the rest. */
static algal_status sweep(collector *self, node_list candidates, algal_error *err)
{
    node_list doomed = {};
    for (size_t i = candidates.count; i-- > 0;) {
        if (!candidates.items[i]->is_needed)
            PUSH(self->arena, &doomed, candidates.items[i]);
        if (doomed.count == SWEEP_KEYS || (i == 0 && doomed.count)) {
            TRY(discard(self, doomed, err));
            doomed.count = 0;
        }
    }
    return ALGAL_OK;
}

/* A note about an object is of no use once the object has gone. */
static algal_status sweep_notes(collector *self, reference_list notes, store_kind kind, algal_str shelf,
                                algal_error *err)
{
    store_keys keys = {};
    EACH (note, notes) {
        bool is_needed = false;
        node_list targets = graph_find(&self->graph, &note->digest);
        EACH (target, targets)
            is_needed = is_needed || (*target)->is_needed;
        if (!is_needed)
            PUSH(self->arena, &keys, (store_key){kind, shelf, store_name_of(self->arena, note->digest)});
    }
    return self->store->backend->upkeep->discard(NEW_ARRAY(self->arena, bool, keys.count), self->store, keys,
                                                 self->before_ms, err);
}

static algal_status collect(collector *self, algal_error *err)
{
    /* All that lies behind a missing record would look like garbage, and restoring the record would then be no cure. */
    TRY(entry_check_chains(self->store, err));
    TRY(sweep_journals(self, err));
    TRY(graph_load(&self->graph, self->arena, self->store, self->before_ms, err));
    node_list candidates = find_candidates(self);
    mark_needed(self);
    TRY(sweep(self, candidates, err));
    if (self->options.dry_run || !self->graph.nodes.count)
        return ALGAL_OK;
    TRY(sweep_notes(self, self->graph.kept, STORE_RECORD, STR(KEPT_SHELF), err));
    TRY(sweep_notes(self, self->graph.incidental, STORE_MARK, STR(INCIDENTAL_SHELF), err));
    return self->store->backend->upkeep->tidy(self->store, self->before_ms, err);
}

algal_status upkeep_gc(gc_report *out, algal_store *store, gc_options options, algal_error *err)
{
    *out = (gc_report){};
    store_activity activity;
    TRY(entry_activity(&activity, store, err));
    int64_t before_ms = activity.now_ms - options.older_than_ms;
    SCOPED_ARENA(scratch);
    collector self = {&scratch, store, options,
                      activity.oldest_lease_ms < before_ms ? activity.oldest_lease_ms : before_ms, .report = out};
    algal_status status = collect(&self, err);
    if (status != ALGAL_OK && status != ALGAL_IO_FAILED)
        error_hint(err, "it may refer to anything, so no object was removed; `algal store check` lists all damage");
    return status;
}
