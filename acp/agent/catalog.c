#include "acp/agent/catalog.h"

#include "kernel/base/text.h"
#include "kernel/lang/lang.h"
#include "kernel/manifest/program.h"
#include "kernel/os/file.h"

#include <sys/stat.h>

constexpr size_t SUMMARY_CHARACTERS = 200;

/* The command that a file stands for, or the absent view. */
static algal_str name_of(algal_str file)
{
    return str_strip_suffix(&file, STR(".algal.json")) || str_strip_suffix(&file, STR(".algal")) ? file : (algal_str){};
}

static void set_problem(catalog_entry *entry, algal_arena *arena, algal_error *err)
{
    entry->manifest = nullptr;
    entry->problem = algal_error_describe(arena, err);
    entry->excerpt = err->diagnostic ? source_error_text(arena, err) : (algal_str){};
    if (!str_contains(entry->problem, str_of(entry->path)))
        entry->problem = STR_JOIN(arena, str_of(entry->path), STR(": "), entry->problem);
}

static algal_status load_entry(catalog_entry *entry, algal_arena *arena, organism_loader loader, algal_host *host,
                               algal_error *err)
{
    /* A pipe in a cloned repository would never end. */
    struct stat status;
    if (stat(entry->path, &status) != 0 || !S_ISREG(status.st_mode))
        return FAIL(err, ALGAL_IO_FAILED, "not a regular file");
    if (strpbrk(str_cstr(arena, entry->name), " \t\r\n"))
        return FAIL_HINT(err, ALGAL_PARSE_FAILED, "rename the file", "a command's name cannot hold a space");
    return loader.load(&entry->manifest, loader.context, arena, host, entry->path, err);
}

static void load_folder(catalog *organisms, algal_arena *arena, const char *folder, organism_loader loader)
{
    SCOPED_ERROR(err);
    str_list files = {};
    if (file_is_folder(folder) && folder_list(&files, arena, folder, &err) != ALGAL_OK) {
        catalog_entry entry = {.path = folder};
        set_problem(&entry, arena, &err);
        PUSH(arena, &organisms->entries, entry);
    }
    EACH (file, files) {
        catalog_entry entry = {name_of(*file), .path = path_join(arena, folder, file->ptr)};
        if (!entry.name.ptr)
            continue;
        if (load_entry(&entry, arena, loader, &organisms->host, &err) != ALGAL_OK)
            set_problem(&entry, arena, &err);
        PUSH(arena, &organisms->entries, entry);
    }
}

catalog catalog_load(algal_arena *arena, str_list folders, organism_loader loader, const algal_host *host)
{
    catalog organisms = {.host = *host};
    EACH (folder, folders)
        load_folder(&organisms, arena, str_cstr(arena, *folder), loader);

    manifest_list modules = {};
    for (size_t i = 0; i < organisms.host.module_count; i++)
        PUSH(arena, &modules, organisms.host.modules[i]);
    EACH (entry, organisms.entries) {
        if (entry->manifest)
            PUSH(arena, &modules, entry->manifest);
    }
    organisms.host.modules = modules.items;
    organisms.host.module_count = modules.count;

    /* Looking at a folder must not fetch anything, so a child behind a transport is left to the run. */
    algal_host offline = organisms.host;
    offline.transport_count = 0;
    EACH (entry, organisms.entries) {
        SCOPED_ARENA(scratch);
        SCOPED_ERROR(err);
        const program *graph;
        algal_status status =
            entry->manifest ? program_compile(&graph, &scratch, &offline, entry->manifest, 0, &err) : ALGAL_OK;
        if (status != ALGAL_OK && !(status == ALGAL_STORE_MISS && host->transport_count > 0))
            set_problem(entry, arena, &err);
    }
    return organisms;
}

const catalog_entry *catalog_find(const catalog *organisms, algal_str name)
{
    const catalog_entry *found = nullptr;
    EACH (entry, organisms->entries) {
        if (entry->name.ptr && str_equal(entry->name, name) && (!found || (entry->manifest && !found->manifest)))
            found = entry;
    }
    return found;
}

algal_digest catalog_stamp(str_list folders)
{
    SCOPED_ARENA(scratch);
    SCOPED_ERROR(ignored);
    buffer stamp = {.arena = &scratch};
    EACH (name, folders) {
        const char *folder = str_cstr(&scratch, *name);
        str_list files = {};
        if (folder_list(&files, &scratch, folder, &ignored) != ALGAL_OK)
            continue;
        EACH (file, files) {
            const char *path = path_join(&scratch, folder, file->ptr);
            if (name_of(*file).ptr)
                buffer_add(&stamp, file_version(&scratch, path));
        }
    }
    return digest_of(buffer_str(&stamp));
}

algal_str file_version(algal_arena *arena, const char *path)
{
    struct stat status = {};
    stat(path, &status);
    return str_format(arena, "%s %lu %ld %ld.%ld\n", path, status.st_ino, status.st_size, status.st_ctim.tv_sec,
                      status.st_ctim.tv_nsec);
}

/* Source has no `note`, so a comment on its first line stands for one. */
static algal_str opening_comment(algal_arena *arena, const char *path)
{
    SCOPED_ERROR(ignored);
    algal_str text;
    bool has_comment = str_ends_with(str_of(path), STR(".algal")) &&
                       file_read_text(&text, arena, path, MANIFEST_MAX_BYTES, &ignored) == ALGAL_OK &&
                       str_strip_prefix(&text, STR("//"));
    return has_comment ? text : (algal_str){};
}

algal_str catalog_summary(algal_arena *arena, const catalog_entry *entry)
{
    if (!entry->manifest)
        return text_first_line(STR_JOIN(arena, STR("Cannot be used: "), entry->problem), SIZE_MAX);
    algal_str note = entry->manifest->note.len > 0 ? entry->manifest->note : opening_comment(arena, entry->path);
    algal_str line = text_first_line(note, SUMMARY_CHARACTERS);
    return line.len > 0 ? line : entry->manifest->name;
}
