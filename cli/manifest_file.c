/* Reading an organism from a file, which is either `.algal` source or a JSON manifest. */
#include "cli/host.h"
#include "cli/source.h"
#include "kernel/os/file.h"

const cli_option cli_source_options[] = {CLI_SOURCE_OPTIONS, {}};

static bool is_source_path(const char *path)
{
    return str_ends_with(str_of(path), STR(SOURCE_SUFFIX));
}

/* `text` is absent unless the file has been read already. */
static algal_status compile(const source_project **out, cli *app, const char *path, algal_str text, algal_error *err)
{
    const char *format = cli_value(app, "diagnostic-format");
    if (format && strcmp(format, "json") != 0 && strcmp(format, "text") != 0)
        return FAIL(err, ALGAL_PARSE_FAILED, "--diagnostic-format is json or text, not \"%s\"", format);
    return source_compile(out, app->arena, (source_request){file_label(path), cli_value(app, "source-root"), text},
                          err);
}

algal_status cli_load_source(const source_project **out, cli *app, const char *path, algal_error *err)
{
    algal_str text = {};
    if (!is_source_path(path))
        TRY(file_read_text(&text, app->arena, path, MANIFEST_MAX_BYTES, err));
    return compile(out, app, path, text, err);
}

static algal_status parse_manifest(const algal_manifest **out, algal_arena *arena, algal_str text, algal_error *err)
{
    const algal_json *document;
    TRY(json_parse_in_place(&document, arena, text, JSON_MAX_VALUES, err));
    TRY(json_check_bounds(document, err));
    return algal_manifest_parse(out, arena, json_without(arena, document, STR("$schema")), err);
}

/* A pipe has no name to go by, but no JSON text starts as a program does. */
static bool looks_like_source(algal_str text)
{
    static const char *const openings[] = {"/", "import", "program", "tool"};
    for (size_t i = 0; i < COUNT_OF(openings); i++)
        if (str_starts_with(str_trim(text), str_of(openings[i])))
            return true;
    return false;
}

algal_status cli_load_organism(const algal_manifest **out, const source_project **project, cli *app, algal_host *host,
                               const char *path, algal_error *err)
{
    *project = nullptr;
    algal_str text = {};
    if (!is_source_path(path)) {
        TRY(file_read_text(&text, app->arena, path, MANIFEST_MAX_BYTES, err));
        if (str_ends_with(str_of(path), STR(".json")) || !looks_like_source(text)) {
            TRY_AT(parse_manifest(out, app->arena, text, err), err, "%s", file_label(path));
            return ALGAL_OK;
        }
    }
    TRY(compile(project, app, path, text, err));
    TRY(source_check_tools(*project, host, err));
    source_add_modules(host, app->arena, *project);
    *out = (*project)->entry->unit->manifest;
    return ALGAL_OK;
}

algal_status cli_load_manifest(const algal_manifest **out, cli *app, algal_host *host, const char *path,
                               algal_error *err)
{
    const source_project *unused;
    return cli_load_organism(out, &unused, app, host, path, err);
}

algal_str cli_locate_failure(algal_arena *arena, source_request source, const algal_receipt *receipt)
{
    SCOPED_ERROR(mismatch);
    const source_project *project;
    const algal_json *report;
    if (!is_source_path(source.path) || source_compile(&project, arena, source, &mismatch) != ALGAL_OK ||
        source_diagnose(&report, arena, project, receipt, &mismatch) != ALGAL_OK)
        return (algal_str){};
    return source_diagnosis_place(arena, report);
}
