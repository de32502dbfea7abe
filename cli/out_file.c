#include "cli/out_file.h"

#include "cli/output.h"

#include "kernel/os/file.h"

#include <sys/stat.h>

/* One spelling for a file that need not exist yet. */
static const char *settled_path(algal_arena *arena, const char *path)
{
    SCOPED_ERROR(missing);
    const char *resolved;
    const char *parent = path_parent(arena, path);
    if (path_resolve(&resolved, arena, path, &missing) == ALGAL_OK)
        return resolved;
    if (strcmp(parent, path) == 0)
        return path;
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    parent = settled_path(arena, parent);
    if (strcmp(name, "..") == 0)
        return path_parent(arena, parent);
    return strcmp(name, ".") == 0 ? parent : path_join(arena, parent, name);
}

static bool is_same_file(algal_arena *arena, const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    a = settled_path(arena, a);
    b = settled_path(arena, b);
    if (stat(a, &first) == 0 && stat(b, &second) == 0)
        return first.st_dev == second.st_dev && first.st_ino == second.st_ino;
    return strcmp(a, b) == 0;
}

/* nullptr for standard output. */
static const char *output_path(const cli *app, const char *option)
{
    const char *path = cli_value(app, option);
    return path && strcmp(path, "-") != 0 ? path : nullptr;
}

algal_status cli_check_outputs(const cli *app, const source_project *source, const char *const *outputs,
                               const char *const *inputs, algal_error *err)
{
    LIST(const char *) taken = {};
    EACH (operand, app->operands)
        PUSH(app->arena, &taken, *operand);
    for (; *inputs; inputs++)
        if (cli_value(app, *inputs))
            PUSH(app->arena, &taken, cli_value(app, *inputs));
    for (size_t i = 0; source && i < source->files.count; i++)
        PUSH(app->arena, &taken,
             path_join(app->arena, source->root, str_cstr(app->arena, source->files.items[i]->key)));

    for (; *outputs; outputs++) {
        const char *path = output_path(app, *outputs);
        if (!path)
            continue;
        EACH (other, taken)
            if (is_same_file(app->arena, path, *other))
                return FAIL_HINT(err, ALGAL_PARSE_FAILED, "choose another name", "--%s would overwrite %s", *outputs,
                                 *other);
        PUSH(app->arena, &taken, path);
    }
    return ALGAL_OK;
}

algal_status cli_write_text(const cli *app, const char *option, algal_str text, algal_error *err)
{
    const char *path = output_path(app, option);
    if (!path)
        return cli_print_raw(text, err);
    TRY(file_save(path, text, err));
    if (app->for_people)
        cli_say(stdout, STYLE_DIM, "wrote %s\n", path);
    return ALGAL_OK;
}

algal_status cli_write_json(const cli *app, const char *option, const algal_json *value, algal_error *err)
{
    if (!output_path(app, option))
        return cli_print(app, value, err);
    return cli_write_text(app, option, STR_JOIN(app->arena, algal_json_text(app->arena, value), STR("\n")), err);
}
