/* Mailboxes and the capabilities that open them. Messages are in queue.c. */
#include "kernel/json/reader.h"
#include "kernel/os/system.h"
#include "kernel/process/queue.h"

constexpr size_t DEFAULT_MAX_MESSAGES = 64;
constexpr size_t DEFAULT_MAX_MESSAGE_BYTES = 65'536;
constexpr size_t MAX_HANDLE_UNITS = 160;

static algal_str shelf_of(algal_arena *arena, algal_str name)
{
    return STR_JOIN(arena, STR("mailboxes/"), name);
}

static store_key config_key(algal_arena *arena, algal_str name)
{
    return (store_key){STORE_RECORD, shelf_of(arena, name), STR("config")};
}

static store_key capability_key(algal_arena *arena, algal_digest digest)
{
    return RECORD_KEY("capabilities", store_name_of(arena, digest));
}

algal_status mailbox_hold(store_lease **out, algal_arena *arena, algal_store *store, algal_str name, algal_error *err)
{
    return store_lock(out, arena, store, shelf_of(arena, name), err);
}

static algal_status read_config(mailbox_config *out, const algal_json *record, algal_str name, algal_error *err)
{
    json_reader reader = {.err = err};
    json_cursor at = read_root(&reader, record);
    READ_KEYS(at, "contract", "name", "maxMessages", "maxMessageBytes", "send", "receive");
    read_contract(at, "algal.mailbox.v1");
    *out = (mailbox_config){.json = record, .name = read_id(AT(at, "name"))};
    READ_CHECK(at, str_equal(out->name, name), "the record belongs to another mailbox");
    out->max_messages = read_int(AT(at, "maxMessages"), 1, MAILBOX_MAX_MESSAGES);
    out->max_message_bytes = read_int(AT(at, "maxMessageBytes"), 1, MAILBOX_MAX_MESSAGE_BYTES);
    out->send = read_text(AT(at, "send"), MAX_HANDLE_UNITS);
    out->receive = read_text(AT(at, "receive"), MAX_HANDLE_UNITS);
    TRY_AT(reader.status, err, "mailbox %.*s", STR_ARG(name));
    return ALGAL_OK;
}

algal_status mailbox_find(mailbox_config *out, algal_arena *arena, algal_store *store, algal_str name, algal_error *err)
{
    *out = (mailbox_config){};
    if (!str_is_id(name))
        return FAIL_HINT(err, ALGAL_PARSE_FAILED, "use up to 64 lower-case letters, digits and hyphens, a letter first",
                         "\"%.*s\" is not a mailbox name", STR_ARG(name));
    const algal_json *record;
    TRY(store_read(&record, arena, store, config_key(arena, name), err));
    return record ? read_config(out, record, name, err) : ALGAL_OK;
}

algal_status mailbox_names(str_list *out, algal_arena *arena, algal_store *store, algal_error *err)
{
    return store_names(out, arena, store, STR("mailboxes"), STORE_SHELF, err);
}

/* The part of a capability that its handle is the digest of. */
static const algal_json *capability_identity(algal_arena *arena, algal_str right, algal_str mailbox, algal_str nonce)
{
    return JSON_OBJECT(arena, MEMBER("capability", right), MEMBER("contract", "algal.capability.v1"),
                       MEMBER("mailbox", mailbox), MEMBER("nonce", nonce));
}

static algal_str add_capability(store_batch *batch, algal_str right, algal_str mailbox, algal_str nonce)
{
    algal_arena *arena = batch->arena;
    const algal_json *identity = capability_identity(arena, right, mailbox, nonce);
    algal_digest digest = algal_json_digest(identity);
    algal_str handle = STR_JOIN(arena, STR("cap:"), right, STR(":"), digest_str(arena, digest));
    batch_create(batch, capability_key(arena, digest),
                 JSON_WITH(arena, identity, MEMBER("handle", handle), MEMBER("revoked", false)));
    return handle;
}

algal_status mailbox_create(mailbox_config *out, algal_arena *arena, algal_store *store, algal_str name,
                            size_t max_messages, size_t max_message_bytes, algal_error *err)
{
    SCOPED_ARENA(held);
    store_batch batch = {.arena = &held};
    algal_str secret = os_random_hex(&held, 32);
    algal_str send = add_capability(&batch, MAILBOX_SEND, name, STR_JOIN(&held, secret, STR("-send")));
    algal_str receive = add_capability(&batch, MAILBOX_RECEIVE, name, STR_JOIN(&held, secret, STR("-receive")));
    const algal_json *record = JSON_OBJECT(
        arena, MEMBER("contract", "algal.mailbox.v1"), MEMBER("name", name), MEMBER("send", send),
        MEMBER("receive", receive), MEMBER("maxMessages", max_messages ? max_messages : DEFAULT_MAX_MESSAGES),
        MEMBER("maxMessageBytes", max_message_bytes ? max_message_bytes : DEFAULT_MAX_MESSAGE_BYTES));

    /* The first look refuses a bad name before anything is created. */
    mailbox_config existing;
    store_lease *lease;
    TRY(mailbox_find(&existing, arena, store, name, err));
    TRY(read_config(out, record, name, err));
    TRY(mailbox_hold(&lease, &held, store, name, err));
    TRY(mailbox_find(&existing, arena, store, name, err));
    if (existing.json) {
        if (existing.max_messages != out->max_messages || existing.max_message_bytes != out->max_message_bytes)
            return FAIL(err, ALGAL_PARSE_FAILED, "mailbox \"%.*s\" already exists with other bounds", STR_ARG(name));
        *out = existing;
        batch.changes.count = 0;
    }

    const algal_str trays[] = {STR("messages"), STR("pending"), STR("consumed")};
    for (size_t i = 0; i < COUNT_OF(trays); i++)
        batch_change(&batch, STORE_CREATE, (store_key){STORE_SHELF, shelf_of(&held, name), trays[i]}, STR(""));
    batch_barrier(&batch);
    batch_create(&batch, config_key(&held, name), out->json);
    batch.lease = lease;
    return store_commit(store, &batch, err);
}

typedef struct capability {
    algal_str right;
    store_key key;
    const algal_json *record;
} capability;

static algal_status parse_handle(capability *out, algal_arena *arena, algal_str handle, algal_error *err)
{
    algal_digest digest;
    algal_str rest = handle;
    if (!str_strip_prefix(&rest, STR("cap:")) || !str_split(&out->right, &rest, STR(":")) ||
        !algal_digest_parse(&digest, rest))
        return FAIL_HINT(err, ALGAL_TYPE_MISMATCH, "`algal mailbox list` shows each mailbox's handles",
                         "invalid capability handle");
    out->key = capability_key(arena, digest);
    return ALGAL_OK;
}

static algal_status open_capability(mailbox_config *out, capability *held, algal_arena *arena, algal_store *store,
                                    algal_str handle, algal_error *err)
{
    TRY(store_read(&held->record, arena, store, held->key, err));
    if (!held->record)
        return FAIL_HINT(err, ALGAL_CAPABILITY_DENIED, "a handle works only in the store that made it",
                         "capability is not admitted");
    json_reader reader = {.err = err};
    json_cursor at = read_root(&reader, held->record);
    READ_KEYS(at, "contract", "handle", "capability", "mailbox", "nonce", "revoked");
    read_contract(at, "algal.capability.v1");
    algal_str mailbox = read_id(AT(at, "mailbox"));
    algal_str nonce = read_text(AT(at, "nonce"), 256);
    bool revoked = read_bool(AT(at, "revoked"));
    TRY_AT(reader.status, err, "capability record");
    if (revoked)
        return FAIL(err, ALGAL_CAPABILITY_DENIED, "capability has been revoked");

    TRY(mailbox_find(out, arena, store, mailbox, err));
    algal_digest genuine = algal_json_digest(capability_identity(arena, held->right, mailbox, nonce));
    if (!str_equal(store_name_of(arena, genuine), held->key.name) ||
        !(str_equal(handle, out->send) || str_equal(handle, out->receive)))
        return FAIL(err, ALGAL_CAPABILITY_DENIED, "capability does not belong to its mailbox");
    return ALGAL_OK;
}

algal_status mailbox_open(mailbox_config *out, algal_arena *arena, algal_store *store, algal_str handle,
                          algal_str right, algal_error *err)
{
    capability held;
    TRY(parse_handle(&held, arena, handle, err));
    if (!str_equal(held.right, right))
        return FAIL(err, ALGAL_TYPE_MISMATCH, "capability carries %.*s, expected %.*s", STR_ARG(held.right),
                    STR_ARG(right));
    return open_capability(out, &held, arena, store, handle, err);
}

algal_status mailbox_revoke(algal_store *store, algal_str handle, algal_error *err)
{
    SCOPED_ARENA(scratch);
    capability held;
    mailbox_config box;
    store_lease *lease;
    TRY(parse_handle(&held, &scratch, handle, err));
    TRY(open_capability(&box, &held, &scratch, store, handle, err));
    TRY(mailbox_hold(&lease, &scratch, store, box.name, err));
    TRY(open_capability(&box, &held, &scratch, store, handle, err));
    store_batch batch = {.arena = &scratch, .lease = lease};
    batch_put(&batch, held.key, JSON_WITH(&scratch, held.record, MEMBER("revoked", true)));
    return store_commit(store, &batch, err);
}
