/* Applying a change set, all or none: every file is merged in memory first, and a failed write is rolled back. */
#include "repair/git/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* One file's part, with both states exactly as on disk. */
typedef struct edit {
    const char *path;
    file_state found;
    file_state wanted;
    mode_t permissions; /* of the regular file that was found, or 0 */
    bool made;
} edit;

typedef struct applier {
    algal_arena *arena;
    vault *rules;
    int root;
    bool raw;
    bool trust_modes;
    LIST(edit) edits;
    str_list conflicts;
} applier;

/* Opens the folder that holds `*path`, following no link, and leaves only the name in `*path`. */
static int open_parent(const applier *state, const char **path, bool create)
{
    int folder = fcntl(state->root, F_DUPFD_CLOEXEC, 0);
    for (const char *slash; folder >= 0 && (slash = strchr(*path, '/')); *path = slash + 1) {
        const char *name = str_cstr(state->arena, (algal_str){*path, (size_t)(slash - *path)});
        if (create)
            mkdirat(folder, name, ACCESSPERMS);
        int inner = openat(folder, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        int cause = errno;
        close(folder);
        errno = cause;
        folder = inner;
    }
    return folder;
}

static algal_status read_current(edit *step, const applier *state, algal_error *err)
{
    const char *name = step->path;
    SCOPED_FD folder = open_parent(state, &name, false);
    struct stat info;
    if (folder < 0 || fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT || errno == ENOTDIR ? ALGAL_OK : FAIL_ERRNO(err, "cannot read %s", step->path);
    step->found.mode = disk_mode(&info);
    step->permissions = S_ISREG(info.st_mode) ? info.st_mode & ACCESSPERMS : 0;
    if (step->found.mode == MODE_ABSENT)
        return ALGAL_OK;
    return state->raw ? scan_read_raw(&step->found.bytes, state->arena, folder, name, &info, err)
                      : disk_read(&step->found.bytes, state->arena, folder, name, step->found.mode, err);
}

static bool is_regular(file_state state)
{
    return state.mode == MODE_FILE || state.mode == MODE_EXECUTABLE;
}

static git_merge_file_input merge_input(algal_str bytes)
{
    return (git_merge_file_input){.version = GIT_MERGE_FILE_INPUT_VERSION, .ptr = str_chars(bytes), .size = bytes.len};
}

static bool merge_text(algal_str *out, algal_arena *arena, const change *file, algal_str current)
{
    git_merge_file_input base = merge_input(file->before.bytes);
    git_merge_file_input ours = merge_input(current);
    git_merge_file_input theirs = merge_input(file->after.bytes);
    git_merge_file_result result = {};
    bool clean = libgit2.merge_file(&result, &base, &ours, &theirs, nullptr) == 0 && result.automergeable;
    *out = str_copy(arena, (algal_str){result.ptr ? result.ptr : "", result.len});
    libgit2.merge_file_result_free(&result);
    return clean;
}

/* The state that has both the change and whatever else has happened to the file. False on a conflict. */
static bool merge(file_state *out, algal_arena *arena, const change *file, file_state current)
{
    *out = file->after;
    if (file_state_equal(current, file->before) || file_state_equal(current, file->after))
        return true;
    if (!is_regular(current) || !is_regular(file->before) || !is_regular(file->after))
        return false;
    if (file->before.mode == file->after.mode)
        out->mode = current.mode;
    if (str_equal(file->before.bytes, file->after.bytes))
        out->bytes = current.bytes;
    return str_equal(current.bytes, file->before.bytes) || str_equal(current.bytes, out->bytes) ||
           merge_text(&out->bytes, arena, file, current.bytes);
}

static algal_status convert_state(file_state *content, const applier *state, const char *path,
                                  git_filter_mode_t direction, algal_error *err)
{
    if (state->raw || !is_regular(*content))
        return ALGAL_OK;
    SCOPED_GIT_BUFFER(storage);
    TRY(convert(&content->bytes, &storage, state->rules->git, path, direction, err));
    content->bytes = str_copy(state->arena, content->bytes);
    return ALGAL_OK;
}

static algal_status plan(applier *state, const change *file, algal_error *err)
{
    edit step = {.path = file->path.ptr};
    TRY(read_current(&step, state, err));
    file_state current = step.found;
    if (!state->trust_modes && is_regular(current) && is_regular(file->before))
        current.mode = file->before.mode;
    if (!memchr(str_chars(file->before.bytes), '\r', file->before.bytes.len))
        TRY(convert_state(&current, state, step.path, GIT_FILTER_TO_ODB, err));

    if (!merge(&step.wanted, state->arena, file, current)) {
        PUSH(state->arena, &state->conflicts, file->path);
        return ALGAL_OK;
    }
    if (file_state_equal(step.wanted, current))
        return ALGAL_OK;
    if (state->raw && (scan_is_note(step.wanted.bytes) || scan_is_note(current.bytes)))
        return FAIL_HINT(err, ALGAL_BUDGET_EXHAUSTED, "nothing was changed", "%s was too large to keep a copy of",
                         step.path);
    /* A file keeps the line ends that it has. */
    if (!is_regular(current) || !str_equal(current.bytes, step.found.bytes))
        TRY(convert_state(&step.wanted, state, step.path, GIT_FILTER_TO_WORKTREE, err));
    PUSH(state->arena, &state->edits, step);
    return ALGAL_OK;
}

static void remove_empty_parents(const applier *state, const char *path)
{
    do
        path = path_parent(state->arena, path);
    while (strcmp(path, ".") != 0 && unlinkat(state->root, path, AT_REMOVEDIR) == 0);
}

static mode_t with_executable_bit(mode_t permissions, file_mode mode)
{
    if ((mode == MODE_EXECUTABLE) == ((permissions & S_IXUSR) != 0))
        return permissions;
    return mode == MODE_EXECUTABLE ? permissions | (permissions & 0444) >> 2 : permissions & 0666;
}

static algal_status replace(int folder, const char *name, const char *draft, const edit *step, file_state content,
                            algal_error *err)
{
    TRY(disk_create(folder, draft, content, err));
    if (step->permissions && is_regular(content) &&
        fchmodat(folder, draft, with_executable_bit(step->permissions, content.mode), 0) != 0)
        return FAIL_ERRNO(err, "cannot set permissions");
    return renameat(folder, draft, folder, name) == 0 ? ALGAL_OK : FAIL_ERRNO(err, "cannot write");
}

static algal_status put(const applier *state, const edit *step, file_state content, algal_error *err)
{
    const char *name = step->path;
    SCOPED_FD folder = open_parent(state, &name, content.mode != MODE_ABSENT);
    if (folder < 0)
        return FAIL_ERRNO(err, "cannot open its folder");
    if (content.mode == MODE_ABSENT) {
        if (unlinkat(folder, name, 0) != 0)
            return FAIL_ERRNO(err, "cannot remove");
        remove_empty_parents(state, step->path);
        return ALGAL_OK;
    }
    const char *draft = STR_JOIN(state->arena, STR(".algal-"), os_random_hex(state->arena, 8)).ptr;
    algal_status status = replace(folder, name, draft, step, content, err);
    if (status != ALGAL_OK)
        unlinkat(folder, draft, 0);
    return status;
}

/* Removals go first, since a file may take the place of a folder, or a folder that of a file. */
static algal_status make_edits(applier *state, algal_error *err)
{
    for (int removing = 1; removing >= 0; removing--)
        EACH (step, state->edits)
            if ((step->wanted.mode == MODE_ABSENT) == removing) {
                TRY_AT(put(state, step, step->wanted, err), err, "%s", step->path);
                step->made = true;
            }
    return ALGAL_OK;
}

static bool roll_back(const applier *state)
{
    SCOPED_ERROR(failure);
    bool whole = true;
    for (int removing = 1; removing >= 0; removing--)
        EACH (step, state->edits)
            if (step->made && (step->found.mode == MODE_ABSENT) == removing)
                whole &= put(state, step, step->found, &failure) == ALGAL_OK;
    return whole;
}

algal_status changes_apply(repo *target, const change_set *changes, algal_error *err)
{
    SCOPED_ARENA(scratch);
    SCOPED_FD root = -1;
    TRY(disk_open_folder(&root, target->root, err));
    applier state = {&scratch, .root = root, .raw = changes->raw,
                     .trust_modes = repo_setting(target->git, "core.filemode", true)};
    TRY(vault_over(&state.rules, &scratch, target, nullptr, err));
    EACH (file, changes->files)
        TRY(plan(&state, file, err));
    if (state.conflicts.count)
        return FAIL_HINT(err, ALGAL_DIGEST_MISMATCH, "nothing was changed", "later edits conflict in %s",
                         str_join(&scratch, state.conflicts.items, state.conflicts.count, STR(", ")).ptr);

    algal_status status = make_edits(&state, err);
    if (status != ALGAL_OK)
        error_hint(err, roll_back(&state) ? "nothing was changed" : "some files could not be put back: see `git diff`");
    return status;
}
