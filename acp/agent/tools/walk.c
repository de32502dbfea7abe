#include "acp/agent/tools/walk.h"

#include "acp/agent/tools/pattern.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

constexpr size_t IGNORE_MAX_BYTES = 1'048'576;
constexpr size_t MAX_DEPTH = 64;

/* One line of a .gitignore. Later lines, and those of deeper files, come first and win. */
typedef struct ignore_rule {
    const struct ignore_rule *next;
    pattern *glob;
    size_t base_len; /* of the path of the file's folder, with its slash */
    bool negated;
    bool folders_only;
} ignore_rule;

typedef struct walk {
    const walker *how;
    algal_str top;    /* the session's folder, with a final slash */
    size_t start_len; /* of the prefix that entries are reported without */
    bool stop;
} walk;

static const ignore_rule *read_rules(algal_arena *arena, const ignore_rule *rules, int folder, const char *file,
                                     size_t base_len)
{
    SCOPED_ERROR(unusable);
    SCOPED_FD fd = openat(folder, file, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    algal_str text;
    if (fd < 0 || fd_read_all(&text, arena, fd, IGNORE_MAX_BYTES, &unusable) != ALGAL_OK)
        return rules;
    str_strip_prefix(&text, STR("\xEF\xBB\xBF"));
    for (algal_str line; str_split(&line, &text, STR("\n"));) {
        line = str_trim(line);
        if (line.len == 0 || line.ptr[0] == '#')
            continue;
        ignore_rule *rule = NEW(arena, ignore_rule);
        *rule = (ignore_rule){.next = rules, .base_len = base_len, .negated = str_strip_prefix(&line, STR("!"))};
        rule->folders_only = str_strip_suffix(&line, STR("/"));
        if (pattern_of_glob(&rule->glob, arena, line, false, &unusable) == ALGAL_OK)
            rules = rule;
    }
    return rules;
}

static bool is_ignored(const ignore_rule *rules, algal_str path, entry_kind kind)
{
    for (const ignore_rule *rule = rules; rule; rule = rule->next) {
        if ((kind == ENTRY_FOLDER || !rule->folders_only) &&
            pattern_matches(rule->glob, str_drop(path, rule->base_len)))
            return !rule->negated;
    }
    return false;
}

static int is_shown(const struct dirent *entry)
{
    algal_str name = str_of(entry->d_name);
    return !str_is(name, ".") && !str_is(name, "..") && !str_is(name, ".git") && !str_is(name, ".algal");
}

static bool is_hidden(const walk *state, algal_str path)
{
    EACH (hidden, state->how->hidden) {
        algal_str rest = *hidden;
        if (str_strip_prefix(&rest, state->top) && str_equal(rest, path))
            return true;
    }
    return false;
}

static entry_kind kind_of(int folder, const struct dirent *entry)
{
    struct stat status;
    mode_t mode = (mode_t)DTTOIF(entry->d_type);
    if (entry->d_type == DT_UNKNOWN && fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
        mode = status.st_mode;
    if (S_ISDIR(mode))
        return ENTRY_FOLDER;
    return S_ISREG(mode) ? ENTRY_FILE : ENTRY_OTHER;
}

/* `prefix` is the folder's path from the top of the session's folder, with a final slash unless it is empty. */
static algal_status walk_within(walk *state, int folder, algal_str prefix, const ignore_rule *rules, size_t depth,
                                algal_error *err)
{
    SCOPED_ARENA(arena);
    struct dirent **entries;
    int count = scandirat(folder, ".", &entries, is_shown, alphasort);
    if (count < 0)
        return depth > 0 ? ALGAL_OK : FAIL_ERRNO(err, "cannot list the folder");
    arena_defer(&arena, free, (void *)entries);
    for (int i = 0; i < count; i++)
        arena_defer(&arena, free, entries[i]);
    rules = read_rules(&arena, rules, folder, ".gitignore", prefix.len);

    for (int i = 0; i < count && !state->stop; i++) {
        if (algal_cancel_requested(state->how->cancel))
            return FAIL(err, ALGAL_CANCELLED, "cancelled");
        const char *name = entries[i]->d_name;
        algal_str path = STR_JOIN(&arena, prefix, str_of(name));
        walk_entry entry = {kind_of(folder, entries[i]), str_drop(path, state->start_len), folder, name};
        if (is_hidden(state, path) || is_ignored(rules, path, entry.kind))
            continue;
        TRY(state->how->visit(&state->stop, state->how->context, &entry, err));
        if (entry.kind == ENTRY_FOLDER && state->how->recursive && depth < MAX_DEPTH) {
            SCOPED_FD inner = openat(folder, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
            TRY(walk_within(state, inner, STR_JOIN(&arena, path, STR("/")), rules, depth + 1, err));
        }
    }
    return ALGAL_OK;
}

algal_status walk_folder(const walker *how, const confined_path *start, algal_error *err)
{
    SCOPED_ARENA(arena);
    SCOPED_FD folder = -1;
    TRY(path_open_folder(&folder, &arena, start, err));

    algal_str prefix = *start->inner ? STR_JOIN(&arena, str_of(start->inner), STR("/")) : STR("");
    algal_str top = {start->real, (size_t)(start->inner - start->real)};
    if (!str_ends_with(top, STR("/")))
        top = STR_JOIN(&arena, top, STR("/"));
    const ignore_rule *rules = nullptr;
    EACH (file, how->ignore_files)
        rules = read_rules(&arena, rules, AT_FDCWD, file->ptr, 0);
    for (size_t len = 0; len < prefix.len; len += str_find(str_drop(prefix, len), STR("/")) + 1) {
        const char *file = STR_JOIN(&arena, top, str_take(prefix, len), STR(".gitignore")).ptr;
        rules = read_rules(&arena, rules, AT_FDCWD, file, len);
    }
    return walk_within(&(walk){how, top, prefix.len, false}, folder, prefix, rules, 0, err);
}
