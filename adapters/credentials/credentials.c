#include "adapters/credentials/credentials.h"

#include "adapters/credentials/vault.h"
#include "kernel/os/durable.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr size_t MIN_STORED_BYTES = 8;
constexpr size_t HINT_BYTES = 4;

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
    algal_str key = vault_read(arena, owner, cancel);
    if (algal_cancel_requested(cancel))
        return FAIL(err, ALGAL_CANCELLED, "cancelled");
    *out = is_key(key, MIN_STORED_BYTES) ? (credential){key, "keychain", vault_item(arena, owner)} : (credential){};
    return out->key.ptr ? ALGAL_OK : read_file(out, arena, home, owner, err);
}

algal_status credential_store(credential *out, algal_arena *arena, const char *home, const provider *owner,
                              algal_str key, algal_error *err)
{
    if (!is_key(key, MIN_STORED_BYTES))
        return FAIL(err, ALGAL_PARSE_FAILED, "a key is one line of %zu to %zu ASCII characters", MIN_STORED_BYTES,
                    CREDENTIAL_MAX_BYTES);
    const char *path = key_path(arena, home, owner);
    if (vault_write(arena, owner, key)) {
        bool removed;
        *out = (credential){key, "keychain", vault_item(arena, owner)};
        return remove_file(&removed, path, err);
    }

    TRY(durable_make_folder(path_parent(arena, path), err));
    TRY(check_folders(arena, home, err));
    TRY(durable_replace(path, STR_JOIN(arena, key, STR("\n")), err));
    /* An older key in the vault would be found first. */
    vault_clear(arena, owner);
    *out = (credential){key, "file", path};
    return ALGAL_OK;
}

algal_status credential_forget(str_list *out, algal_arena *arena, const char *home, const provider *owner,
                               algal_error *err)
{
    *out = (str_list){};
    if (vault_clear(arena, owner))
        PUSH(arena, out, STR("keychain"));
    bool removed;
    TRY(remove_file(&removed, key_path(arena, home, owner), err));
    if (removed)
        PUSH(arena, out, STR("file"));
    return ALGAL_OK;
}
