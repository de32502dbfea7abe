/* The difference between a file on disk and the same file as Git stores it. */
#include "repair/git/internal.h"

#include <stdlib.h>

constexpr size_t MAX_ATTRIBUTES_BYTES = 16UL * 1024 * 1024;

static void note_attributes(conversions *found, algal_str text)
{
    found->any |= text.len > 0;
    found->on_checkout |= str_contains(text, STR("crlf")) || str_contains(text, STR("ident"));
    found->filters |= str_contains(text, STR("filter")) || str_contains(text, STR("working-tree-encoding"));
}

static void note_file(conversions *found, const char *folder, const char *name)
{
    SCOPED_ARENA(scratch);
    SCOPED_ERROR(unreadable);
    algal_str text;
    if (folder &&
        file_read(&text, &scratch, path_join(&scratch, folder, name), MAX_ATTRIBUTES_BYTES, &unreadable) == ALGAL_OK)
        note_attributes(found, text);
}

static void note_settings(conversions *found, git_repository *git)
{
    SCOPED_GIT(config, settings);
    SCOPED_GIT_BUFFER(attributes);
    SCOPED_GIT_BUFFER(line_end);
    SCOPED_GIT_BUFFER(automatic);
    if (libgit2.repository_config(&settings, git) < 0)
        return;
    if (libgit2.config_get_path(&attributes, settings, "core.attributesfile") == 0)
        note_file(found, ".", attributes.ptr);
    if (libgit2.config_get_string_buf(&line_end, settings, "core.eol") == 0)
        note_attributes(found, str_of(line_end.ptr));
    libgit2.config_get_string_buf(&automatic, settings, "core.autocrlf");
    found->on_checkout |= repo_setting(git, "core.autocrlf", false);
    found->any |= found->on_checkout || str_is(str_of(automatic.ptr), "input");
}

conversions conversions_of(vault *store, const listing *files)
{
    conversions found = {};
    note_settings(&found, store->git);
    note_file(&found, libgit2.repository_commondir(store->git), "info/attributes");
    note_file(&found, getenv("XDG_CONFIG_HOME"), "git/attributes");
    note_file(&found, getenv("HOME"), ".config/git/attributes");
    EACH (file, *files) {
        SCOPED_GIT(odb_object, blob);
        if (str_ends_with(file->path, STR(".gitattributes")) && libgit2.odb_read(&blob, store->objects, &file->id) == 0)
            note_attributes(&found, object_bytes(blob));
    }
    return found;
}

bool convert_is_filtered(git_repository *git, const char *path)
{
    const char *names[] = {"filter", "working-tree-encoding"};
    const char *values[COUNT_OF(names)];
    return libgit2.attr_get_many(values, git, 0, path, COUNT_OF(names), names) == 0 &&
           (libgit2.attr_value(values[0]) == GIT_ATTR_VALUE_STRING ||
            libgit2.attr_value(values[1]) == GIT_ATTR_VALUE_STRING);
}

algal_status convert(algal_str *bytes, git_buf *storage, git_repository *git, const char *path,
                     git_filter_mode_t direction, algal_error *err)
{
    SCOPED_GIT(filter_list, filters);
    TRY_GIT(libgit2.filter_list_load(&filters, git, nullptr, path, direction, GIT_FILTER_ALLOW_UNSAFE), err,
            "cannot read the attributes of %s", path);
    if (!filters)
        return ALGAL_OK;
    TRY_GIT(libgit2.filter_list_apply_to_buffer(storage, filters, str_chars(*bytes), bytes->len), err,
            "cannot convert %s", path);
    *bytes = (algal_str){storage->ptr, storage->size};
    return ALGAL_OK;
}
