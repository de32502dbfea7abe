/* Finding a project's files. An import is resolved by its spelling alone, and can reach nothing outside the root. */
#include "kernel/base/text.h"
#include "kernel/lang/syntax.h"
#include "kernel/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

constexpr size_t MAX_FILES = 16;
constexpr size_t MAX_IMPORT_LEVELS = 8;
constexpr size_t MAX_PATH_LENGTH = 512;
#define BYTE_ORDER_MARK STR("\xEF\xBB\xBF")

typedef struct loader {
    algal_arena *arena;
    source_project *project;
    const char *root;
    algal_error *err;
} loader;

/* Opens one name at a time, so that no symbolic link is followed. Gives -1 and sets errno on failure. */
static int open_beneath(algal_arena *arena, int folder, algal_str key)
{
    algal_str name;
    str_split(&name, &key, STR("/"));
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    int opened = openat(folder, str_cstr(arena, name), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (opened < 0 || !key.ptr)
        return opened;
    SCOPED_FD next = opened;
    return open_beneath(arena, next, key);
}

/* Gives why the file cannot be read, or nullptr. One that is too large is left with no text. */
static const char *read_file(loader *load, source_file *file)
{
    SCOPED_FD root = open(load->root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    SCOPED_FD fd = root < 0 ? -1 : open_beneath(load->arena, root, file->key);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return errno == ELOOP ? "symbolic links are not followed within a project" : strerror(errno);
    if (!S_ISREG(status.st_mode))
        return "it is not a regular file";

    SCOPED_ERROR(cause);
    algal_str text;
    algal_status read = fd_read_all(&text, load->arena, fd, SOURCE_MAX_BYTES + BYTE_ORDER_MARK.len, &cause);
    if (read == ALGAL_OK)
        file->text = text;
    return read == ALGAL_OK || read == ALGAL_BUDGET_EXHAUSTED ? nullptr : str_cstr(load->arena, cause.message);
}

static const char *suggest_file(loader *load, algal_str key)
{
    const char *path = path_join(load->arena, load->root, str_cstr(load->arena, key));
    const char *slash = strrchr(path, '/');
    SCOPED_ERROR(unused);
    str_list names;
    if (!slash || file_exists(path) ||
        folder_list(&names, load->arena, path_parent(load->arena, path), &unused) != ALGAL_OK)
        return nullptr;
    return source_suggest(load->arena, str_of(slash + 1), names, nullptr);
}

static const char *path_problem(algal_str path)
{
    if (text_utf16_length(path) > MAX_PATH_LENGTH)
        return "is longer than 512 characters";
    for (size_t i = 0; i < path.len; i++)
        if (path.ptr[i] == '\\' || path.ptr[i] == ':' || path.ptr[i] == 0x7F || (unsigned char)path.ptr[i] < ' ')
            return "may hold no backslash, colon or control character";
    if (!str_starts_with(path, STR("./")) && !str_starts_with(path, STR("../")))
        return "must start with ./ or ../";
    if (!str_ends_with(path, STR(SOURCE_SUFFIX)))
        return "must end in " SOURCE_SUFFIX;
    return str_contains(path, STR("//")) ? "may have no empty part" : nullptr;
}

/* The key that `path` means in the file `importer`, or the absent view if it leaves the root. */
static algal_str resolve_key(algal_arena *arena, algal_str importer, algal_str path)
{
    str_list parts = {};
    algal_str part;
    for (algal_str rest = STR_JOIN(arena, importer, STR("/../"), path); str_split(&part, &rest, STR("/"));) {
        if (str_is(part, "..") && parts.count-- == 0)
            return (algal_str){};
        if (!str_is(part, "..") && !str_is(part, "."))
            PUSH(arena, &parts, part);
    }
    return str_join(arena, parts.items, parts.count, STR("/"));
}

static source_file *find_file(const source_project *project, algal_str key)
{
    EACH (file, project->files)
        if (str_equal((*file)->key, key))
            return *file;
    return nullptr;
}

static source_file *add_file(loader *load, source_file file)
{
    source_file *added = arena_copy(load->arena, &file, sizeof file);
    PUSH(load->arena, &load->project->files, added);
    return added;
}

static bool compile_file(loader *load, source_file *file, size_t level);

/* `level` is the importer's. */
static const source_file *load_import(loader *load, source_pass *pass, const import_syntax *import, size_t level)
{
    const char *problem = path_problem(import->path);
    if (problem) {
        source_fail(pass, import->span, "write it like \"./steps/review.algal\"", "an import's path %s", problem);
        return nullptr;
    }
    algal_str key = resolve_key(load->arena, pass->file->key, import->path);
    source_file *file = key.ptr ? find_file(load->project, key) : nullptr;
    if (!key.ptr)
        source_fail(pass, import->span,
                    "the root is the folder of the first file, unless --source-root names one above it",
                    "%.*s is outside the project's root", STR_ARG(import->path));
    else if (file && !file->unit)
        source_fail(pass, import->span, "programs cannot call each other in a circle; `repeat` makes a loop",
                    "importing %.*s makes a cycle", STR_ARG(key));
    else if (level + 1 + (file ? file->import_levels : 0) > MAX_IMPORT_LEVELS)
        source_fail(pass, import->span, nullptr, "imports nest at most %zu deep", MAX_IMPORT_LEVELS);
    else if (!file && load->project->files.count == MAX_FILES)
        source_fail(pass, import->span, nullptr, "a project has at most %zu files", MAX_FILES);
    if (pass->failed || file)
        return file;

    file = add_file(load, (source_file){key, .importer = pass->file, .import = import});
    problem = read_file(load, file);
    if (problem)
        source_fail(pass, import->span, suggest_file(load, key), "cannot import %.*s: %s", STR_ARG(key), problem);
    else
        pass->failed = !compile_file(load, file, level + 1);
    return file;
}

static void check_text(source_pass *pass, source_file *file)
{
    if (file->text.ptr)
        str_strip_prefix(&file->text, BYTE_ORDER_MARK);
    if (!file->text.ptr || file->text.len > SOURCE_MAX_BYTES) {
        file->text = (algal_str){};
        source_fail(pass, (source_span){}, "pass long text as an argument", "a source file has at most %zu bytes",
                    SOURCE_MAX_BYTES);
        return;
    }
    size_t valid = text_valid_prefix(file->text);
    if (valid == file->text.len)
        return;
    bool is_utf16 = str_starts_with(file->text, STR("\xFF\xFE")) || str_starts_with(file->text, STR("\xFE\xFF"));
    size_t line = text_locate(file->text, valid).line;
    file->text = (algal_str){};
    if (is_utf16)
        source_fail(pass, (source_span){}, "save it as UTF-8", "the file is in UTF-16");
    else
        source_fail(pass, (source_span){}, "save it as UTF-8", "line %zu of the file is not UTF-8", line);
}

static bool compile_file(loader *load, source_file *file, size_t level)
{
    source_pass pass = {load->arena, file, .err = load->err};
    check_text(&pass, file);
    if (pass.failed)
        return false;
    program_syntax *syntax = source_parse(&pass);
    file->syntax = syntax;
    for (size_t i = 0; i < syntax->imports.count && !pass.failed; i++) {
        import_syntax *import = &syntax->imports.items[i];
        import->file = load_import(load, &pass, import, level);
        if (import->file && import->file->import_levels >= file->import_levels)
            file->import_levels = import->file->import_levels + 1;
    }
    if (!pass.failed)
        file->unit = source_lower(&pass);
    return !pass.failed;
}

static void add_children(manifest_list *closure, algal_arena *arena, const source_unit *unit)
{
    for (size_t i = 0; i < unit->manifest->cells.count; i++) {
        const source_unit *child = unit->origins[i].child;
        bool wanted = child;
        EACH (known, *closure)
            wanted = wanted && !algal_json_equal((*known)->json, child->manifest->json);
        if (wanted) {
            add_children(closure, arena, child);
            PUSH(arena, closure, child->manifest);
        }
    }
}

/* The entry's key, when the root is given apart from it. */
static algal_status key_within_root(algal_str *out, loader *load, const char *path, algal_error *err)
{
    const char *root;
    const char *folder;
    TRY(path_resolve(&root, load->arena, load->root, err));
    TRY(path_resolve(&folder, load->arena, path_parent(load->arena, path), err));
    *out = str_of(path_join(load->arena, folder, str_cstr(load->arena, *out)));
    if (!str_strip_prefix(out, str_of(root)) || (!str_strip_prefix(out, STR("/")) && root[1]))
        return FAIL(err, ALGAL_PARSE_FAILED, "%s is outside the source root %s", path, load->root);
    return ALGAL_OK;
}

algal_status source_compile(const source_project **out, algal_arena *arena, source_request request, algal_error *err)
{
    const char *folder = request.text.ptr ? "." : path_parent(arena, request.path);
    loader load = {arena, NEW(arena, source_project), request.root ? request.root : folder, err};
    const char *slash = strrchr(request.path, '/');
    source_file *entry =
        add_file(&load, (source_file){str_copy(arena, str_of(slash ? slash + 1 : request.path)), .text = request.text});
    if (!request.text.ptr) {
        if (request.root)
            TRY(key_within_root(&entry->key, &load, request.path, err));
        const char *problem = read_file(&load, entry);
        if (problem) {
            source_fail(&(source_pass){arena, entry, .err = err}, (source_span){}, suggest_file(&load, entry->key),
                        "cannot read %s: %s", request.path, problem);
            return ALGAL_PARSE_FAILED;
        }
    }
    if (!compile_file(&load, entry, 0))
        return ALGAL_PARSE_FAILED;
    load.project->root = load.root;
    load.project->entry = entry;
    add_children(&load.project->closure, arena, entry->unit);
    *out = load.project;
    return ALGAL_OK;
}
