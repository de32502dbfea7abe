#include "repair/loop/internal.h"

#include "kernel/base/text.h"
#include "kernel/json/reader.h"

#include <limits.h>

static algal_status check_texts(const algal_str *texts, size_t count, const char *what, size_t max_count,
                                size_t max_bytes, algal_error *err)
{
    if (count > max_count)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "%s is given more than %zu times", what, max_count);
    for (size_t i = 0; i < count; i++) {
        if (texts[i].len > max_bytes)
            return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "%s is longer than %zu bytes", what, max_bytes);
        if (!str_trim(texts[i]).len)
            return FAIL(err, ALGAL_PARSE_FAILED, "%s is empty", what);
        if (!text_is_utf8(texts[i]) || memchr(texts[i].ptr, '\0', texts[i].len))
            return FAIL(err, ALGAL_PARSE_FAILED, "%s is not UTF-8 text", what);
    }
    return ALGAL_OK;
}

static algal_status check_globs(str_list globs, const char *what, algal_error *err)
{
    return check_texts(globs.items, globs.count, what, REPAIR_MAX_GLOBS, NAME_MAX, err);
}

algal_status request_check(const repair_request *request, algal_error *err)
{
    if (request->name.ptr && !str_is_id(request->name))
        return FAIL_HINT(err, ALGAL_PARSE_FAILED, "use up to 64 lower-case letters, digits and hyphens",
                         "`%.*s` cannot name a repair", STR_ARG(request->name));
    if (!request->checks.count)
        return FAIL_HINT(err, ALGAL_PARSE_FAILED, "give the command that must pass, as in --check 'make test'",
                         "a repair needs a check");
    TRY(check_texts(request->checks.items, request->checks.count, "--check", REPAIR_MAX_CHECKS,
                    REPAIR_MAX_COMMAND_BYTES, err));
    TRY(check_texts(&request->setup, request->setup.ptr != nullptr, "--setup", 1, REPAIR_MAX_COMMAND_BYTES, err));
    TRY(check_texts(&request->task, request->task.ptr != nullptr, "--task", 1, REPAIR_MAX_TASK_BYTES, err));
    TRY(check_globs(request->carry, "--carry", err));
    TRY(check_globs(request->protect, "--protect", err));
    return check_globs(request->allow_edit, "--allow-edit", err);
}

static const algal_json *list_json(algal_arena *arena, str_list list)
{
    return json_array_of_strings(arena, list.items, list.count);
}

const algal_json *request_json(algal_arena *arena, const repair_request *request, const repo *source,
                               const char *subfolder)
{
    return JSON_OBJECT(arena, MEMBER("repository", repo_root(source)), MEMBER("subfolder", subfolder),
                       MEMBER("rev", request->revision), MEMBER("task", request->task), MEMBER("setup", request->setup),
                       MEMBER("checks", list_json(arena, request->checks)),
                       MEMBER("carry", list_json(arena, request->carry)),
                       MEMBER("protect", list_json(arena, request->protect)),
                       MEMBER("allowEdit", list_json(arena, request->allow_edit)),
                       MEMBER("attempts", request->attempts), MEMBER_IF(request->from_fork, "fork", true));
}

const algal_json *config_json(algal_arena *arena, const algal_json *request, algal_str name, const char *checkout,
                              const pinned *source)
{
    const algal_json *commit = source->commit.hex[0] ? JSON(arena, source->commit.hex) : JSON_NULL;
    const algal_json *state = JSON_OBJECT(arena, MEMBER("commit", commit), MEMBER("tree", source->tree.hex),
                                          MEMBER("uncommitted", source->uncommitted));
    return JSON_WITH(arena, request, MEMBER("contract", "algal.repair-config.v1"), MEMBER("name", name),
                     MEMBER("checkout", checkout), MEMBER("source", state));
}

static str_list read_texts(algal_arena *arena, json_cursor at)
{
    str_list texts = {};
    read_list(at, REPAIR_MAX_GLOBS);
    READ_EACH (item, at)
        PUSH(arena, &texts, str_copy(arena, read_text(item, REPAIR_MAX_COMMAND_BYTES)));
    return texts;
}

static object_name read_object_name(json_cursor at)
{
    object_name name = {};
    if (!json_is(at.value, ALGAL_JSON_NULL))
        READ_CHECK(at, object_name_parse(&name, json_str(at.value)), "expected 40 hex digits");
    return name;
}

algal_status config_read(repair_config *out, algal_arena *arena, const algal_json *config, algal_error *err)
{
    json_reader reader = {.err = err};
    json_cursor at = read_root(&reader, config);
    read_contract(at, "algal.repair-config.v1");
    out->name = read_id(AT(at, "name"));
    out->repository = str_cstr(arena, read_text(AT(at, "repository"), PATH_MAX));
    out->subfolder = str_cstr(arena, read_text(AT(at, "subfolder"), PATH_MAX));
    out->checkout = str_cstr(arena, read_text(AT(at, "checkout"), PATH_MAX));
    json_cursor source = AT(at, "source");
    out->source = (pinned){read_object_name(AT(source, "commit")), read_object_name(AT(source, "tree")),
                           read_bool(AT(source, "uncommitted"))};
    out->asked = (repair_request){
        .task = read_optional_text(AT(at, "task"), REPAIR_MAX_TASK_BYTES),
        .setup = str_copy(arena, read_optional_text(AT(at, "setup"), REPAIR_MAX_COMMAND_BYTES)),
        .checks = read_texts(arena, AT(at, "checks")),
        .carry = read_texts(arena, AT(at, "carry")),
        .protect = read_texts(arena, AT(at, "protect")),
        .allow_edit = read_texts(arena, AT(at, "allowEdit")),
        .attempts = read_int(AT(at, "attempts"), 1, REPAIR_MAX_ATTEMPTS),
        .from_fork = json_is_true(AT(at, "fork").value),
    };
    return reader.status;
}
