#include "kernel/process/events.h"
#include "kernel/process/wake.h"
#include "kernel/upkeep/entry.h"
#include "kernel/upkeep/upkeep.h"

/* A batch is committed once it has this much, which bounds the memory and shares the syncs. */
constexpr size_t BATCH_CHANGES = 500;
constexpr size_t BATCH_BYTES = 8'000'000;

/* What points goes after what it points at, so that a target whose copy was cut short still makes sense. */
typedef enum stage : uint8_t { OBJECTS, LOGS, RECORDS, HEADS, TIMERS, STAGE_COUNT } stage;

typedef struct pending {
    store_key key;
    size_t held; /* lines of a log that the target has */
} pending;

typedef LIST(pending) pending_list;

/* How the target's entry stands to the source's. */
typedef struct difference {
    size_t wanted;
    size_t held;
} difference;

static stage stage_of(store_key key)
{
    algal_digest digest;
    if (entry_digest(&digest, key))
        return OBJECTS;
    if (key.kind == STORE_LOG)
        return LOGS;
    if (str_is(key.shelf, TIMER_SHELF))
        return TIMERS;
    return str_is(key.name, "head") ? HEADS : RECORDS;
}

static algal_status compare(difference *out, algal_store *from, algal_store *to, store_key key, algal_error *err)
{
    SCOPED_ARENA(scratch);
    str_list wanted;
    str_list held;
    TRY(entry_read(&wanted, &scratch, from, key, err));
    TRY(entry_check(from, key, wanted, err));
    TRY(entry_read(&held, &scratch, to, key, err));
    *out = (difference){wanted.count, held.count};
    for (size_t i = 0; i < held.count; i++) {
        if (i < wanted.count && str_equal(held.items[i], wanted.items[i]))
            continue;
        algal_error_set(err, ALGAL_DIGEST_MISMATCH, "it differs from the one in %s", from->location);
        error_hint(err, "a copy replaces nothing, so stop whatever uses either store and copy to an empty one");
        return entry_blame(to, key, err);
    }
    return ALGAL_OK;
}

/* Sorts what the target lacks into stages, and counts the rest. */
static algal_status plan(pending_list stages[STAGE_COUNT], copy_report *report, algal_arena *arena, algal_store *from,
                         algal_store *to, algal_error *err)
{
    store_entries entries;
    TRY(entry_survey(&entries, arena, from, err));
    EACH (entry, entries) {
        /* Workers would take these up before their processes were whole, so they are made afresh at the end. */
        if (str_is(entry->key.shelf, DUE_SHELF))
            continue;
        difference found;
        TRY(compare(&found, from, to, entry->key, err));
        if (found.held == found.wanted) {
            report->present++;
        } else {
            report->copied++;
            PUSH(arena, &stages[stage_of(entry->key)], (pending){entry->key, found.held});
        }
    }
    return ALGAL_OK;
}

static algal_status transfer(pending_list entries, algal_store *from, algal_store *to, const store_lease *lease,
                             algal_error *err)
{
    for (size_t next = 0; next < entries.count;) {
        SCOPED_ARENA(scratch);
        store_batch batch = {.arena = &scratch, .lease = lease};
        for (size_t bytes = 0; next < entries.count && batch.changes.count < BATCH_CHANGES && bytes < BATCH_BYTES;) {
            pending entry = entries.items[next++];
            str_list pieces;
            TRY(entry_read(&pieces, &scratch, from, entry.key, err));
            for (size_t i = entry.held; i < pieces.count; bytes += pieces.items[i++].len)
                batch_change(&batch, entry.key.kind == STORE_LOG ? STORE_APPEND : STORE_CREATE, entry.key,
                             pieces.items[i]);
        }
        TRY(store_commit(to, &batch, err));
    }
    return ALGAL_OK;
}

/* A process that ran on in both stores would make its writes twice. */
static algal_status check_idle(algal_store *store, algal_error *err)
{
    store_activity activity;
    TRY(entry_activity(&activity, store, err));
    if (activity.oldest_lease_ms == STORE_NO_LEASE)
        return ALGAL_OK;
    return FAIL_HINT(err, ALGAL_RECOVERY_BLOCKED, "stop its workers and editors, and copy again", "%s is in use",
                     store->location);
}

static algal_status verify(algal_store *from, algal_store *to, algal_error *err)
{
    SCOPED_ARENA(scratch);
    pending_list stages[STAGE_COUNT] = {};
    copy_report left = {};
    TRY(plan(stages, &left, &scratch, from, to, err));
    if (!left.copied)
        return ALGAL_OK;
    return FAIL_HINT(err, ALGAL_VERIFY_FAILED, "stop whatever uses either store, and copy again",
                     "%zu entries of %s are not in the copy", left.copied, from->location);
}

algal_status upkeep_copy(copy_report *out, algal_store *from, algal_store *to, algal_error *err)
{
    *out = (copy_report){};
    SCOPED_ARENA(scratch);
    pending_list stages[STAGE_COUNT] = {};
    TRY(check_idle(from, err));
    TRY(entry_check_chains(from, err));
    TRY(plan(stages, out, &scratch, from, to, err));
    if (!out->copied && !out->present)
        return FAIL_HINT(err, ALGAL_STORE_MISS, "--dir names the store to copy", "%s holds nothing", from->location);

    /* Two copies at once would each add the same lines to a log, so logs are compared again under the lease. */
    store_lease *lease;
    TRY(store_try_lease(&lease, &scratch, to, STR("copy"), 0, err));
    if (!lease)
        return FAIL(err, ALGAL_RECOVERY_BLOCKED, "another copy is at work on %s", to->location);
    EACH (log, stages[LOGS]) {
        difference found;
        TRY(compare(&found, from, to, log->key, err));
        log->held = found.held;
    }
    for (stage each = OBJECTS; each < STAGE_COUNT; each++)
        TRY(transfer(stages[each], from, to, lease, err));
    TRY(verify(from, to, err));
    return process_reindex(to, err);
}
