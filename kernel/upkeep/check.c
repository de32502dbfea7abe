#include "kernel/process/chain.h"
#include "kernel/process/journal.h"
#include "kernel/process/mailbox.h"
#include "kernel/upkeep/entry.h"
#include "kernel/upkeep/upkeep.h"

static algal_status check_entry(algal_store *store, store_key key, algal_error *err)
{
    SCOPED_ARENA(scratch);
    str_list pieces;
    TRY(entry_read(&pieces, &scratch, store, key, err));
    return entry_check(store, key, pieces, err);
}

static algal_status check_process(size_t *count, algal_store *store, algal_str name, algal_error *err)
{
    SCOPED_ARENA(scratch);
    process_state head;
    TRY(process_find(&head, &scratch, store, name, err));
    if (!head.json)
        return ALGAL_OK;
    ++*count;
    const algal_manifest *manifest;
    TRY(head_manifest(&manifest, &scratch, &(algal_host){.store = store}, &head, err));
    journal log;
    return head.status == PROCESS_UNCERTAIN ? journal_load(&log, &scratch, store, &head, err) : ALGAL_OK;
}

static algal_status check_mailbox(algal_store *store, algal_str name, algal_error *err)
{
    SCOPED_ARENA(scratch);
    mailbox_config box;
    str_list waiting;
    TRY(mailbox_find(&box, &scratch, store, name, err));
    if (!box.json)
        return ALGAL_OK;
    TRY(store_names(&waiting, &scratch, store, STR_JOIN(&scratch, STR("mailboxes/"), name, STR("/pending")),
                    STORE_RECORD, err));
    EACH (key, waiting)
        TRY(mailbox_check_message(store, &box, *key, err));
    return ALGAL_OK;
}

static void note(check_report *report, algal_arena *arena, algal_status status, algal_error *problem)
{
    if (status != ALGAL_OK)
        PUSH(arena, &report->problems, algal_error_describe(arena, problem));
    algal_error_free(problem);
}

algal_status upkeep_check(check_report *out, algal_arena *arena, algal_store *store, algal_error *err)
{
    SCOPED_ARENA(scratch);
    SCOPED_ERROR(problem);
    store_entries entries;
    TRY(entry_survey(&entries, &scratch, store, err));
    *out = (check_report){.entries = entries.count};
    if (!entries.count)
        return FAIL_HINT(err, ALGAL_STORE_MISS, "--dir names the store to check", "%s holds nothing", store->location);
    EACH (entry, entries)
        note(out, arena, check_entry(store, entry->key, &problem), &problem);

    str_list names;
    TRY(process_names(&names, &scratch, store, err));
    EACH (name, names)
        note(out, arena, check_process(&out->processes, store, *name, &problem), &problem);
    TRY(mailbox_names(&names, &scratch, store, err));
    EACH (name, names)
        note(out, arena, check_mailbox(store, *name, &problem), &problem);
    str_sort(out->problems.items, out->problems.count);
    return ALGAL_OK;
}
