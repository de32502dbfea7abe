/* Finding a process in a store by its name, and holding it. */
#include "kernel/manifest/program.h"
#include "kernel/process/chain.h"
#include "kernel/process/journal.h"
#include "kernel/process/wake.h"

/* Long enough to outlast a worker that only looks at the process, or the children of a holder that was killed. */
constexpr int64_t HOLD_WAIT_MS = 2000;

static store_key head_key(algal_arena *arena, algal_str name)
{
    return (store_key){STORE_RECORD, STR_JOIN(arena, STR("processes/"), name), STR("head")};
}

algal_status head_check_name(algal_str name, algal_error *err)
{
    if (str_is_id(name))
        return ALGAL_OK;
    return FAIL_HINT(err, ALGAL_PARSE_FAILED, "use up to 64 lower-case letters, digits and hyphens, a letter first",
                     "\"%.*s\" is not a process name", STR_ARG(name));
}

void head_move(store_batch *batch, const process_state *state)
{
    batch_barrier(batch);
    batch_put(batch, head_key(batch->arena, state->name),
              JSON_OBJECT(batch->arena, MEMBER("contract", "algal.process-head.v1"), MEMBER("name", state->name),
                          MEMBER("record", state->digest)));
}

static algal_status peek(process_state *out, algal_arena *arena, algal_store *store, algal_str name, algal_error *err)
{
    const algal_json *head;
    TRY(store_read(&head, arena, store, head_key(arena, name), err));
    if (!head)
        return ALGAL_OK;
    json_reader reader = {.err = err};
    json_cursor at = read_root(&reader, head);
    READ_KEYS(at, "contract", "name", "record");
    read_contract(at, "algal.process-head.v1");
    algal_str named = read_id(AT(at, "name"));
    algal_digest digest = read_digest(AT(at, "record"));
    TRY_AT(reader.status, err, "head");

    const algal_json *record;
    TRY(store_get(&record, arena, store, STORE_VALUES, digest, err));
    if (!record)
        return FAIL(err, ALGAL_STORE_MISS, "record %s is missing", DIGEST_ARG(digest));
    TRY(chain_read_record(out, record, err));
    if (!str_equal(named, name) || !str_equal(out->name, name))
        return FAIL(err, ALGAL_VERIFY_FAILED, "the head belongs to another process");
    return ALGAL_OK;
}

algal_status process_peek(process_state *out, algal_arena *arena, algal_store *store, algal_str name, algal_error *err)
{
    *out = (process_state){};
    TRY(head_check_name(name, err));
    TRY_AT(peek(out, arena, store, name, err), err, "process %.*s", STR_ARG(name));
    return ALGAL_OK;
}

static algal_status peek_existing(process_state *out, algal_arena *arena, algal_store *store, algal_str name,
                                  algal_error *err)
{
    TRY(process_peek(out, arena, store, name, err));
    if (out->json)
        return ALGAL_OK;
    return FAIL_HINT(err, ALGAL_STORE_MISS, "`algal process list` shows those in this store",
                     "there is no process \"%.*s\"", STR_ARG(name));
}

static algal_status get_stored(const algal_json **out, void *store, algal_arena *arena, store_space space,
                               algal_digest digest, algal_error *err)
{
    return store_get(out, arena, store, space, digest, err);
}

static algal_status load_chain(process_chain *out, algal_arena *arena, algal_store *store, const process_state *head,
                               algal_error *err)
{
    chain_source source = {.get = get_stored, .context = store};
    TRY_AT(chain_load(out, arena, &source, head->digest, err), err, "process %.*s", STR_ARG(head->name));
    return ALGAL_OK;
}

static algal_status check_head(process_state *head, algal_arena *arena, algal_store *store, algal_error *err)
{
    process_chain chain;
    TRY(load_chain(&chain, arena, store, head, err));
    *head = chain.items[chain.count - 1];
    return ALGAL_OK;
}

algal_status process_history(process_chain *out, algal_arena *arena, algal_store *store, algal_str name,
                             algal_error *err)
{
    process_state head;
    TRY(peek_existing(&head, arena, store, name, err));
    return load_chain(out, arena, store, &head, err);
}

algal_status process_inspect(process_state *out, algal_arena *arena, algal_store *store, algal_str name,
                             algal_error *err)
{
    TRY(peek_existing(out, arena, store, name, err));
    return check_head(out, arena, store, err);
}

algal_status process_find(process_state *out, algal_arena *arena, algal_store *store, algal_str name, algal_error *err)
{
    TRY(process_peek(out, arena, store, name, err));
    return out->json ? check_head(out, arena, store, err) : ALGAL_OK;
}

algal_status process_names(str_list *out, algal_arena *arena, algal_store *store, algal_error *err)
{
    return store_names(out, arena, store, STR("processes"), STORE_SHELF, err);
}

algal_status head_manifest(const algal_manifest **out, algal_arena *arena, const algal_host *host,
                           const process_state *state, algal_error *err)
{
    TRY(host_find_manifest(out, arena, host, state->manifest_digest, err));
    if (*out)
        return ALGAL_OK;
    return FAIL(err, ALGAL_STORE_MISS, "the manifest of process \"%.*s\", %s, is missing", STR_ARG(state->name),
                DIGEST_ARG(state->manifest_digest));
}

algal_status process_verify(process_report *out, algal_arena *arena, const algal_host *host, algal_str name,
                            algal_error *err)
{
    process_chain chain;
    const algal_manifest *manifest;
    TRY(process_history(&chain, arena, host->store, name, err));
    TRY(head_manifest(&manifest, arena, host, &chain.items[0], err));
    TRY_AT(chain_replay(out, host, manifest, chain, err), err, "process %.*s", STR_ARG(name));
    return ALGAL_OK;
}

algal_status head_hold_name(store_lease **out, algal_arena *arena, algal_store *store, algal_str name, algal_error *err)
{
    TRY(store_try_lease(out, arena, store, wake_lease_name(arena, name), HOLD_WAIT_MS, err));
    if (*out)
        return ALGAL_OK;
    return FAIL_HINT(err, ALGAL_RECOVERY_BLOCKED, "wait for it; if it is killed, the process is free at once",
                     "process \"%.*s\" is being run by another algal", STR_ARG(name));
}

algal_status head_hold(store_lease **out, algal_arena *arena, algal_store *store, algal_str name, algal_error *err)
{
    /* Looking first keeps a mistyped name or folder from creating a store. */
    process_state head;
    TRY(peek_existing(&head, arena, store, name, err));
    return head_hold_name(out, arena, store, name, err);
}

algal_status head_check_budget(const process_state *state, algal_error *err)
{
    if (state->generation < state->max_generations)
        return ALGAL_OK;
    return FAIL_HINT(err, ALGAL_BUDGET_EXHAUSTED, "--max-generations is fixed when a process is created",
                     "process \"%.*s\" has used all %u of its generations", STR_ARG(state->name), state->generation);
}

algal_status head_check_intent(const process_state *state, const algal_digest *expected, algal_error *err)
{
    if (state->status != PROCESS_UNCERTAIN)
        return FAIL(err, ALGAL_RECOVERY_BLOCKED, "process \"%.*s\" is %s, not uncertain", STR_ARG(state->name),
                    process_status_name(state->status));
    if (expected && !digest_equal(*expected, state->digest))
        return FAIL_HINT(err, ALGAL_RECOVERY_BLOCKED, "look again with `algal process inspect`",
                         "process \"%.*s\" is not at the expected intent", STR_ARG(state->name));
    return ALGAL_OK;
}

algal_status process_remove(algal_store *store, algal_str name, algal_error *err)
{
    SCOPED_ARENA(scratch);
    store_lease *lease;
    process_state head;
    TRY(head_check_name(name, err));
    TRY(head_hold_name(&lease, &scratch, store, name, err));
    TRY(process_peek(&head, &scratch, store, name, err));

    store_batch batch = {.arena = &scratch, .lease = lease};
    batch_delete(&batch, head_key(&scratch, name));
    batch_barrier(&batch);
    batch_delete(&batch, (store_key){STORE_SHELF, STR("processes"), name});
    batch_delete(&batch, NEEDS_KEY(name));
    batch_delete(&batch, ANSWER_KEY(name));
    batch_delete(&batch, DUE_KEY(name));
    for (unsigned generation = 1; generation <= head.generation + 1; generation++)
        batch_delete(&batch, journal_key(&scratch, name, generation));
    return store_commit(store, &batch, err);
}
