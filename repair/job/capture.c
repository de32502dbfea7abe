/* A workspace's state and changes, as the records of a job spell them. */
#include "repair/job/internal.h"

#include "kernel/base/text.h"
#include "kernel/os/file.h"
#include "repair/git/workspace.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

algal_status workspace_identity(const algal_json **out, repo **out_repo, algal_arena *arena, const char *workspace,
                                algal_error *err)
{
    struct stat info;
    if (lstat(workspace, &info) != 0)
        return FAIL_ERRNO(err, "cannot find %s", workspace);
    TRY(repo_open(out_repo, arena, workspace, err));
    if (strcmp(repo_root(*out_repo), workspace) != 0)
        return FAIL(err, ALGAL_CAPABILITY_DENIED, "the workspace must be the top of its repository, %s",
                    repo_root(*out_repo));
    const algal_json *identity = JSON_OBJECT(arena, MEMBER("device", str_format(arena, "%lu", info.st_dev)),
                                             MEMBER("inode", str_format(arena, "%lu", info.st_ino)));
    *out = JSON_OBJECT(arena, MEMBER("gitDirectory", repo_git_directory(*out_repo)),
                       MEMBER("workspaceIdentity", identity));
    return ALGAL_OK;
}

static algal_status raw_entry(const algal_json **out, algal_arena *arena, const char *root, algal_str path,
                              algal_error *err)
{
    SCOPED_ARENA(scratch);
    const char *whole = path_join(&scratch, root, path.ptr);
    struct stat info;
    if (lstat(whole, &info) != 0 || !(S_ISREG(info.st_mode) || S_ISLNK(info.st_mode))) {
        *out = JSON_OBJECT(arena, MEMBER("path", path), MEMBER("kind", "missing"));
        return ALGAL_OK;
    }
    bool is_link = S_ISLNK(info.st_mode);
    algal_str bytes;
    if (is_link) {
        char *target = arena_alloc(&scratch, PATH_MAX);
        ssize_t length = readlink(whole, target, PATH_MAX);
        if (length < 0)
            return FAIL_ERRNO(err, "cannot read %s", whole);
        bytes = (algal_str){target, (size_t)length};
    } else {
        TRY(file_read(&bytes, &scratch, whole, CHANGES_MAX_BYTES, err));
    }
    *out = JSON_OBJECT(arena, MEMBER("path", path), MEMBER("kind", is_link ? "symlink" : "file"),
                       MEMBER("mode", str_format(arena, "%o", info.st_mode & ALLPERMS)),
                       MEMBER_IF(!is_link, "bytes", bytes.len), MEMBER("digest", digest_of(bytes)));
    return ALGAL_OK;
}

algal_status workspace_raw_digest(algal_digest *out, repo *source, object_name head, algal_error *err)
{
    SCOPED_ARENA(scratch);
    str_list paths;
    json_items entries = {};
    TRY(workspace_paths(&paths, &scratch, source, head, err));
    EACH (path, paths) {
        const algal_json *entry;
        TRY(raw_entry(&entry, &scratch, repo_root(source), *path, err));
        PUSH(&scratch, &entries, entry);
    }
    *out = algal_json_digest(JSON_OBJECT(&scratch, MEMBER("contract", "algal.raw-workspace.v1"),
                                         MEMBER("entries", json_array_of(&scratch, entries))));
    return ALGAL_OK;
}

static algal_status open_same_workspace(repo **out, algal_arena *arena, const job_intent *intent, algal_error *err)
{
    const algal_json *identity;
    TRY(workspace_identity(&identity, out, arena, intent->workspace, err));
    EACH_MEMBER (member, identity)
        if (!algal_json_equal(member->value, algal_json_get(intent->json, member->key)))
            return FAIL(err, ALGAL_DIGEST_MISMATCH, "%s has been replaced by another folder", intent->workspace);
    return ALGAL_OK;
}

algal_status capture_changes(change_set *out, algal_arena *arena, const job_intent *intent, algal_error *err)
{
    SCOPED_ARENA(scratch);
    repo *source;
    TRY(open_same_workspace(&source, &scratch, intent, err));
    return workspace_changes(out, arena, source, intent->head, err);
}

/* New links and names that are not UTF-8 have no place in the list of new files, so the patch text carries them. */
static bool is_listed_as_new(const change *file)
{
    return file->before.mode == MODE_ABSENT && file->after.mode != MODE_LINK && text_is_utf8(file->path);
}

/* What `git status --porcelain=v1 -z` prints when nothing is staged. */
static algal_digest status_digest(algal_arena *arena, const change_set *changes)
{
    buffer status = {.arena = arena};
    for (int untracked = 0; untracked <= 1; untracked++)
        EACH (file, changes->files) {
            if ((file->before.mode == MODE_ABSENT) != untracked)
                continue;
            bool retyped = (file->before.mode == MODE_LINK) != (file->after.mode == MODE_LINK);
            const char *tracked = retyped ? " T " : " M ";
            buffer_add_cstr(&status, untracked ? "?? " : file->after.mode == MODE_ABSENT ? " D " : tracked);
            buffer_add(&status, file->path);
            buffer_add_char(&status, '\0');
        }
    return digest_of(buffer_str(&status));
}

static algal_status capture_once(const algal_json **out, algal_arena *arena, const job_intent *intent, algal_error *err)
{
    SCOPED_ARENA(scratch);
    repo *source;
    change_set changes;
    algal_digest raw;
    TRY(open_same_workspace(&source, &scratch, intent, err));
    TRY(workspace_changes(&changes, &scratch, source, intent->head, err));
    if (changes.files.count > intent->max_changed_files)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "%zu files changed, and maxChangedFiles is %zu", changes.files.count,
                    intent->max_changed_files);
    TRY(workspace_raw_digest(&raw, source, intent->head, err));

    change_set tracked = {};
    json_items untracked = {};
    EACH (file, changes.files)
        if (is_listed_as_new(file))
            PUSH(arena, &untracked,
                 JSON_OBJECT(arena, MEMBER("path", file->path),
                             MEMBER("mode", str_format(arena, "%o", file->after.mode)),
                             MEMBER("contentBase64", base64_encode(&scratch, file->after.bytes))));
        else
            PUSH(&scratch, &tracked.files, *file);
    algal_str patch;
    TRY(changes_patch(&patch, &scratch, &tracked, PATCH_UTF8, err));
    *out = JSON_OBJECT(arena, MEMBER("contract", "algal.coding-patch.v1"), MEMBER("sourceHead", intent->head.hex),
                       MEMBER("sourceTree", JSON_GET(intent->json, "sourceTree")),
                       MEMBER("sourceRawDigest", JSON_GET(intent->json, "sourceRawDigest")),
                       MEMBER("workspaceRawDigest", raw), MEMBER("trackedPatch", patch),
                       MEMBER("untracked", json_array_of(arena, untracked)),
                       MEMBER("statusDigest", status_digest(&scratch, &changes)),
                       MEMBER("changedFiles", changes.files.count), MEMBER("ignoredFilesExcluded", true));
    if ((*out)->size > intent->max_patch_bytes)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "the patch has %zu bytes, and maxPatchBytes is %zu", (*out)->size,
                    intent->max_patch_bytes);
    return ALGAL_OK;
}

algal_status capture_patch(const algal_json **out, algal_arena *arena, const job_intent *intent, algal_error *err)
{
    const algal_json *first;
    const algal_json *second;
    TRY(capture_once(&first, arena, intent, err));
    TRY(capture_once(&second, arena, intent, err));
    if (!algal_json_equal(first, second))
        return FAIL(err, ALGAL_DIGEST_MISMATCH, "the workspace changed while it was being read");
    *out = first;
    return ALGAL_OK;
}

algal_status capture_render(algal_str *out, algal_arena *arena, const algal_json *patch, algal_error *err)
{
    change_set added = {};
    EACH_ITEM (item, JSON_GET(patch, "untracked")) {
        bool executable = json_is_str(JSON_GET(*item, "mode"), STR("100755"));
        change file = {str_copy(arena, json_str(JSON_GET(*item, "path"))),
                       .after.mode = executable ? MODE_EXECUTABLE : MODE_FILE};
        if (!file.path.ptr || !base64_decode(&file.after.bytes, arena, json_str(JSON_GET(*item, "contentBase64"))))
            return FAIL(err, ALGAL_PARSE_FAILED, "the stored patch is damaged");
        PUSH(arena, &added.files, file);
    }
    TRY(changes_patch(out, arena, &added, PATCH_BYTES, err));
    *out = STR_JOIN(arena, json_str(JSON_GET(patch, "trackedPatch")), *out);
    return ALGAL_OK;
}
