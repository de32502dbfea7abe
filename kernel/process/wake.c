#include "kernel/process/wake.h"

#include "kernel/process/generation.h"
#include "kernel/process/queue.h"

algal_str wake_lease_name(algal_arena *arena, algal_str name)
{
    return STR_JOIN(arena, STR(DUE_SHELF "/"), name);
}

/* Whatever an executor gave as a handle, its hash makes a name. */
static algal_str waiting_shelf(algal_arena *arena, algal_str handle)
{
    return STR_JOIN(arena, STR("ext/waiting/"), store_name_of(arena, digest_of(handle)));
}

static store_key waiting_key(algal_arena *arena, algal_str handle, algal_str name)
{
    return (store_key){STORE_MARK, waiting_shelf(arena, handle), name};
}

typedef LIST(mailbox_config) mailbox_list;

/* The mailboxes that could still wake the process. A revoked or foreign handle is none of them. */
static algal_status awaited_mailboxes(mailbox_list *out, algal_arena *arena, algal_store *store,
                                      const process_state *state, algal_error *err)
{
    *out = (mailbox_list){};
    if (state->status != PROCESS_SUSPENDED || state->generation == state->max_generations)
        return ALGAL_OK;
    EACH_ITEM (handle, state->wake) {
        SCOPED_ERROR(refusal);
        mailbox_config box;
        algal_status status = mailbox_open(&box, arena, store, json_str(*handle), MAILBOX_RECEIVE, &refusal);
        if (status == ALGAL_OK)
            PUSH(arena, out, box);
        else if (status != ALGAL_CAPABILITY_DENIED && status != ALGAL_TYPE_MISMATCH)
            return error_move(err, &refusal);
    }
    return ALGAL_OK;
}

static algal_status find_cause(algal_str *out, algal_arena *arena, algal_store *store, const process_state *state,
                               mailbox_list boxes, algal_error *err)
{
    *out = state->status == PROCESS_READY ? STR("start") : (algal_str){};
    if (state->status != PROCESS_SUSPENDED || state->generation == state->max_generations)
        return ALGAL_OK;
    EACH (box, boxes) {
        size_t waiting;
        TRY(mailbox_count(&waiting, store, box->name, err));
        if (waiting) {
            *out = box->receive;
            return ALGAL_OK;
        }
    }
    /* Most processes have no answer at all, which is quicker to see than whether they wait at a gate. */
    gate_answer last;
    process_gate gate = {};
    TRY(answer_find(&last, arena, store, state->name, err));
    if (last.generation == state->generation)
        TRY(process_open_gate(&gate, arena, store, state, err));
    if (gate.answer.ptr)
        *out = STR("manual");
    return ALGAL_OK;
}

algal_status wake_cause(algal_str *out, algal_arena *arena, algal_store *store, const process_state *state,
                        algal_error *err)
{
    mailbox_list boxes;
    TRY(awaited_mailboxes(&boxes, arena, store, state, err));
    return find_cause(out, arena, store, state, boxes, err);
}

algal_status wake_or_park(algal_str *out, algal_arena *arena, algal_store *store, const store_lease *lease,
                          const process_state *state, algal_error *err)
{
    mailbox_list boxes;
    TRY(awaited_mailboxes(&boxes, arena, store, state, err));
    /* No message can slip in between looking and parking. Handles are sorted, so all take these in one order. */
    SCOPED_ARENA(held);
    EACH (box, boxes) {
        store_lease *box_lease;
        TRY(mailbox_hold(&box_lease, &held, store, box->name, err));
    }
    TRY(find_cause(out, arena, store, state, boxes, err));
    if (out->ptr)
        return ALGAL_OK;

    store_batch batch = {.arena = &held, .lease = lease};
    EACH (box, boxes)
        batch_mark(&batch, waiting_key(&held, box->receive, state->name));
    batch_delete(&batch, DUE_KEY(state->name));
    return store_commit(store, &batch, err);
}

void wake_unpark(store_batch *batch, const process_state *state)
{
    batch_mark(batch, DUE_KEY(state->name));
    EACH_ITEM (handle, state->wake)
        batch_delete(batch, waiting_key(batch->arena, json_str(*handle), state->name));
}

algal_status wake_waiters(store_batch *batch, algal_store *store, algal_str handle, algal_error *err)
{
    algal_str shelf = waiting_shelf(batch->arena, handle);
    str_list names;
    TRY(store_names(&names, batch->arena, store, shelf, STORE_MARK, err));
    EACH (name, names) {
        batch_mark(batch, DUE_KEY(*name));
        batch_delete(batch, (store_key){STORE_MARK, shelf, *name});
    }
    return ALGAL_OK;
}

static algal_status is_at_rest(bool *out, algal_arena *arena, algal_store *store, algal_str name, algal_error *err)
{
    process_state state;
    mailbox_list boxes;
    algal_str cause;
    TRY(process_peek(&state, arena, store, name, err));
    if (!state.json) {
        *out = true;
        return ALGAL_OK;
    }
    TRY(awaited_mailboxes(&boxes, arena, store, &state, err));
    TRY(find_cause(&cause, arena, store, &state, boxes, err));
    bool at_rest = !cause.ptr && state.status != PROCESS_UNCERTAIN;
    EACH (box, boxes) {
        algal_str mark;
        TRY(store_read_bytes(&mark, arena, store, waiting_key(arena, box->receive, name), err));
        at_rest = at_rest && mark.ptr;
    }
    *out = at_rest;
    return ALGAL_OK;
}

algal_status wake_reindex(algal_store *store, algal_str name, algal_error *err)
{
    SCOPED_ARENA(scratch);
    /* One that cannot be read is made due, so that a worker says what is wrong with it. */
    SCOPED_ERROR(damage);
    bool at_rest = false;
    if (is_at_rest(&at_rest, &scratch, store, name, &damage) == ALGAL_OK && at_rest)
        return ALGAL_OK;
    store_batch batch = {.arena = &scratch};
    batch_mark(&batch, DUE_KEY(name));
    return store_commit(store, &batch, err);
}
