#include "adapters/credentials/vault.h"

#include "adapters/credentials/credentials.h"
#include "kernel/os/child.h"
#include "kernel/os/system.h"

/* Long enough for a person to unlock the vault. */
constexpr int64_t VAULT_TIMEOUT_MS = 30'000;
constexpr int64_t MEMORY_MS = 5000;
constexpr size_t MEMORY_SLOTS = 4;

const char *vault_item(algal_arena *arena, const provider *owner)
{
    return str_format(arena, "algal.%s", owner->item).ptr;
}

/* What the program printed; absent if it is missing or failed. */
static algal_str use_vault(algal_arena *arena, const provider *owner, const char *action, algal_str key,
                           const algal_cancel *cancel)
{
    const char *program = child_find_program(arena, "secret-tool");
    if (!program)
        return (algal_str){};
    const char *item = vault_item(arena, owner);
    const char *label = key.ptr ? str_format(arena, "--label=ALGAL key for %s", owner->title).ptr : nullptr;
    const char *const storing[] = {program, action, label, "service", item, "account", owner->account, nullptr};
    const char *const other[] = {program, action, "service", item, "account", owner->account, nullptr};
    child_options options = {key, VAULT_TIMEOUT_MS, cancel, .out = {.head = CREDENTIAL_MAX_BYTES + 1, .strict = true}};
    child_result result;
    SCOPED_ERROR(ignored);
    algal_status status =
        child_run(&result, arena, &(child_command){.argv = label ? storing : other}, &options, &ignored);
    return status == ALGAL_OK && child_succeeded(&result) ? str_trim(result.out.head) : (algal_str){};
}

static algal_str look_up(algal_arena *arena, const provider *owner, const algal_cancel *cancel)
{
    return use_vault(arena, owner, "lookup", (algal_str){}, cancel);
}

/* Starting the program costs far more than the rest of our work on a model call, so its answers are briefly kept. */
static struct {
    pthread_mutex_t lock;
    struct vault_answer {
        const char *item;
        algal_str key;
        int64_t until;
        algal_arena storage;
    } answers[MEMORY_SLOTS];
    size_t added;
} recent = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool recall_answer(algal_str *out, algal_arena *arena, const provider *owner)
{
    SCOPED_LOCK(&recent.lock);
    for (size_t i = 0; i < MEMORY_SLOTS; i++) {
        const struct vault_answer *answer = &recent.answers[i];
        if (answer->until > os_monotonic_ms() && strcmp(answer->item, owner->item) == 0) {
            *out = str_copy(arena, answer->key);
            return true;
        }
    }
    return false;
}

static void keep_answer(const provider *owner, algal_str key)
{
    SCOPED_LOCK(&recent.lock);
    struct vault_answer *answer = &recent.answers[recent.added++ % MEMORY_SLOTS];
    algal_arena_free(&answer->storage);
    answer->item = str_cstr(&answer->storage, str_of(owner->item));
    answer->key = str_copy(&answer->storage, key);
    answer->until = os_deadline_in(MEMORY_MS);
}

static void drop_answers(void)
{
    SCOPED_LOCK(&recent.lock);
    for (size_t i = 0; i < MEMORY_SLOTS; i++)
        recent.answers[i].until = 0;
}

algal_str vault_read(algal_arena *arena, const provider *owner, const algal_cancel *cancel)
{
    algal_str key;
    if (recall_answer(&key, arena, owner))
        return key;
    key = look_up(arena, owner, cancel);
    if (!algal_cancel_requested(cancel))
        keep_answer(owner, key);
    return key;
}

bool vault_write(algal_arena *arena, const provider *owner, algal_str key)
{
    drop_answers();
    return use_vault(arena, owner, "store", key, nullptr).ptr && str_equal(look_up(arena, owner, nullptr), key);
}

bool vault_clear(algal_arena *arena, const provider *owner)
{
    drop_answers();
    return look_up(arena, owner, nullptr).len && use_vault(arena, owner, "clear", (algal_str){}, nullptr).ptr;
}
