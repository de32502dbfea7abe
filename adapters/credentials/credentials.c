#include "adapters/credentials/credentials.h"

#include "kernel/os/child.h"
#include "kernel/os/durable.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr size_t MIN_STORED_BYTES = 8;
constexpr size_t HINT_BYTES = 4;
/* Long enough for a person to unlock the vault. */
constexpr int64_t VAULT_TIMEOUT_MS = 30'000;

static bool is_key(algal_str text, size_t min_bytes)
{
    for (size_t i = 0; i < text.len; i++)
        if (text.ptr[i] < ' ' || text.ptr[i] > '~')
            return false;
    return text.len >= min_bytes && text.len <= CREDENTIAL_MAX_BYTES;
}

algal_str credential_hint(algal_arena *arena, algal_str key)
{
    return STR_JOIN(arena, STR("…"), str_drop(key, key.len < MIN_STORED_BYTES ? key.len : key.len - HINT_BYTES));
}

algal_status credential_from_variable(credential *out, const char *variable, algal_error *err)
{
    algal_str key = str_trim(str_of(getenv(variable)));
    *out = key.len ? (credential){key, "env", variable} : (credential){};
    if (key.len && !is_key(key, 1))
        return FAIL(err, ALGAL_PARSE_FAILED, "%s must hold one line of at most %zu ASCII characters", variable,
                    CREDENTIAL_MAX_BYTES);
    return ALGAL_OK;
}

/* ---- The vault: the Secret Service, through libsecret's own program, which takes a key on standard input ---- */

static const char *vault_item(algal_arena *arena, const provider *owner)
{
    return str_format(arena, "algal.%s", owner->item).ptr;
}

/* What the program printed; absent if it is missing or failed, as it does with no desktop session. */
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

static credential read_vault(algal_arena *arena, const provider *owner, const algal_cancel *cancel)
{
    algal_str key = use_vault(arena, owner, "lookup", (algal_str){}, cancel);
    return is_key(key, MIN_STORED_BYTES) ? (credential){key, "keychain", vault_item(arena, owner)} : (credential){};
}

static bool clear_vault(algal_arena *arena, const provider *owner)
{
    return read_vault(arena, owner, nullptr).key.ptr && use_vault(arena, owner, "clear", (algal_str){}, nullptr).ptr;
}

/* ---- The file ---- */

static const char *key_path(algal_arena *arena, const char *home, const provider *owner)
{
    return path_join(arena, home, str_format(arena, "credentials/%s.key", owner->item).ptr);
}

static algal_status check_private(const char *path, const struct stat *info, mode_t type, mode_t forbidden,
                                  algal_error *err)
{
    if ((info->st_mode & S_IFMT) != type || info->st_uid != geteuid() || (type == S_IFREG && info->st_nlink != 1))
        return FAIL_HINT(err, ALGAL_IO_FAILED, "remove it, and run `algal auth` again",
                         "%s must be a %s of your own, and not a link", path, type == S_IFREG ? "file" : "folder");
    if (!(info->st_mode & forbidden))
        return ALGAL_OK;
    algal_error_set(err, ALGAL_IO_FAILED, "%s is open to other users", path);
    error_hint(err, "run `chmod go-rwx` on it");
    return ALGAL_IO_FAILED;
}

static algal_status check_folders(algal_arena *arena, const char *home, algal_error *err)
{
    const char *folder = path_join(arena, home, "credentials");
    struct stat outer, inner;
    if (stat(home, &outer) != 0 || lstat(folder, &inner) != 0)
        return FAIL_ERRNO(err, "cannot open %s", folder);
    TRY(check_private(home, &outer, S_IFDIR, S_IWGRP | S_IWOTH, err));
    return check_private(folder, &inner, S_IFDIR, S_IRWXG | S_IRWXO, err);
}

static algal_status read_file(credential *out, algal_arena *arena, const char *home, const provider *owner,
                              algal_error *err)
{
    const char *path = key_path(arena, home, owner);
    struct stat info;
    if (lstat(path, &info) != 0)
        return errno == ENOENT ? ALGAL_OK : FAIL_ERRNO(err, "cannot open %s", path);
    TRY(check_folders(arena, home, err));
    TRY(check_private(path, &info, S_IFREG, S_IRWXG | S_IRWXO, err));

    algal_str text;
    TRY(file_read_text(&text, arena, path, CREDENTIAL_MAX_BYTES + sizeof "\r\n", err));
    if (!is_key(str_trim(text), MIN_STORED_BYTES))
        return FAIL_HINT(err, ALGAL_IO_FAILED, "run `algal auth` again", "%s does not hold a key", path);
    *out = (credential){str_trim(text), "file", path};
    return ALGAL_OK;
}

static algal_status remove_file(bool *out, const char *path, algal_error *err)
{
    *out = unlink(path) == 0;
    return *out || errno == ENOENT ? ALGAL_OK : FAIL_ERRNO(err, "cannot remove %s", path);
}

/* ---- All three ---- */

algal_status credential_find(credential *out, algal_arena *arena, const char *home, const provider *owner,
                             const algal_cancel *cancel, algal_error *err)
{
    for (const char *const *variable = owner->variables; *variable; variable++) {
        TRY(credential_from_variable(out, *variable, err));
        if (out->key.ptr)
            return ALGAL_OK;
    }
    *out = read_vault(arena, owner, cancel);
    if (algal_cancel_requested(cancel))
        return FAIL(err, ALGAL_CANCELLED, "cancelled");
    return out->key.ptr ? ALGAL_OK : read_file(out, arena, home, owner, err);
}

algal_status credential_store(credential *out, algal_arena *arena, const char *home, const provider *owner,
                              algal_str key, algal_error *err)
{
    if (!is_key(key, MIN_STORED_BYTES))
        return FAIL(err, ALGAL_PARSE_FAILED, "a key is one line of %zu to %zu ASCII characters", MIN_STORED_BYTES,
                    CREDENTIAL_MAX_BYTES);
    const char *path = key_path(arena, home, owner);
    bool removed;
    if (use_vault(arena, owner, "store", key, nullptr).ptr) {
        *out = read_vault(arena, owner, nullptr);
        if (str_equal(out->key, key))
            return remove_file(&removed, path, err);
    }

    TRY(durable_make_folder(path_parent(arena, path), err));
    TRY(check_folders(arena, home, err));
    TRY(durable_replace(path, STR_JOIN(arena, key, STR("\n")), err));
    /* An older key in the vault would be found first. */
    clear_vault(arena, owner);
    *out = (credential){key, "file", path};
    return ALGAL_OK;
}

algal_status credential_forget(str_list *out, algal_arena *arena, const char *home, const provider *owner,
                               algal_error *err)
{
    *out = (str_list){};
    if (clear_vault(arena, owner))
        PUSH(arena, out, STR("keychain"));
    bool removed;
    TRY(remove_file(&removed, key_path(arena, home, owner), err));
    if (removed)
        PUSH(arena, out, STR("file"));
    return ALGAL_OK;
}
