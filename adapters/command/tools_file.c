#include "adapters/command/tools_file.h"

#include "adapters/command/executor.h"
#include "kernel/manifest/ports.h"
#include "kernel/os/file.h"

#include <sys/stat.h>

constexpr size_t MAX_FILE_BYTES = 1'048'576;
constexpr size_t MAX_TOOLS = 64;
constexpr size_t MAX_NAME_BYTES = 64;
constexpr size_t MAX_TEXT_UNITS = 8192;
constexpr int64_t COMMAND_TIMEOUT_MS = 30'000;

typedef struct shell_tool {
    const char *script;
    const char *folder;
} shell_tool;

static algal_status call_shell(algal_answer *out, void *context, const algal_json *inputs, const algal_call *call,
                               algal_error *err)
{
    const shell_tool *tool = context;
    const algal_json *request = JSON_OBJECT(call->arena, MEMBER("idempotencyKey", call->idempotency_key),
                                            MEMBER("inputs", inputs), MEMBER("requestDigest", call->request_digest));
    child_command command = {.argv = CHILD_SHELL(tool->script), .cwd = tool->folder};
    return command_exchange(out, &command, COMMAND_TIMEOUT_MS, request, call, err);
}

static algal_status call_scripted(algal_answer *out, void *context, const algal_json *inputs, const algal_call *call,
                                  algal_error *err)
{
    algal_str key = algal_json_text(call->arena, inputs);
    out->output = algal_json_get(context, key);
    if (out->output)
        return ALGAL_OK;
    algal_error_set(err, ALGAL_TOOL_FAILED, "scripted tool result missing");
    error_hint(err, "its table has no key %s", algal_json_text(call->arena, JSON(call->arena, key)).ptr);
    return ALGAL_TOOL_FAILED;
}

static algal_status call_unbound(algal_answer *out, void *, const algal_json *, const algal_call *, algal_error *err)
{
    out->completion = ALGAL_NOT_RUN;
    return FAIL_HINT(err, ALGAL_EFFECT_UNBOUND, "give it an `exec` in the tools file", "the tool has only a signature");
}

static const algal_json *read_table(algal_arena *arena, json_cursor exec, const char *path)
{
    SCOPED_ERROR(cause);
    const algal_json *table = nullptr;
    if (json_read_file(&table, arena, path, MAX_FILE_BYTES, &cause) != ALGAL_OK)
        read_fail_with(exec, &cause);
    READ_CHECK(exec, json_is(table, ALGAL_JSON_OBJECT), "%s must be an object, keyed by the text of the inputs", path);
    return table;
}

static void bind_tool(algal_tool *tool, algal_arena *arena, json_cursor at, const char *folder)
{
    json_cursor exec = AT(at, "exec");
    algal_str target = read_text(exec, MAX_TEXT_UNITS);
    const algal_json *table = nullptr;
    READ_CHECK(exec, !memchr(target.ptr, '\0', target.len), "expected no NUL");
    if (str_strip_prefix(&target, STR("cmd:"))) {
        tool->call = call_shell;
        tool->context = arena_copy(arena, &(shell_tool){str_cstr(arena, target), folder}, sizeof(shell_tool));
    } else if (READ_CHECK(exec, str_strip_prefix(&target, STR("scripted:")), "expected cmd:SHELL or scripted:FILE")) {
        table = read_table(arena, exec, path_join(arena, folder, str_cstr(arena, target)));
        tool->call = call_scripted;
        tool->context = (void *)table;
    }
    algal_digest binding = algal_json_digest(JSON_OBJECT(
        arena, MEMBER("contract", "algal.cli-tool-binding.v1"), MEMBER("signature", AT(at, "signature").value),
        MEMBER("exec", exec.value), MEMBER("cwd", folder), MEMBER("responses", table)));
    tool->configuration = arena_copy(arena, &binding, sizeof binding);
}

static algal_tool read_tool(algal_arena *arena, json_cursor at, const char *folder)
{
    algal_tool tool = {.name = str_copy(arena, at.key), .call = call_unbound};
    READ_CHECK(at,
               at.key.len && at.key.len <= MAX_NAME_BYTES && !strchr(".-", at.key.ptr[0]) &&
                   strspn(tool.name.ptr, "abcdefghijklmnopqrstuvwxyz0123456789.-") == at.key.len,
               "a tool's name is up to %zu lower-case letters, digits, dots and hyphens", MAX_NAME_BYTES);
    READ_KEYS(at, "signature", "exec", "description");
    tool.signature = read_signature(arena, AT(at, "signature"));
    tool.description = read_optional_text(AT(at, "description"), MAX_TEXT_UNITS);
    if (AT(at, "exec").value && read_ok(at))
        bind_tool(&tool, arena, at, folder);
    return tool;
}

/* A pipe is in no folder, so its paths start from the working directory. */
static const char *folder_of(algal_arena *arena, const char *path)
{
    struct stat info;
    bool is_file = stat(path, &info) == 0 && S_ISREG(info.st_mode) && !str_starts_with(str_of(path), STR("/dev/"));
    return is_file ? path_parent(arena, path) : ".";
}

algal_status tools_file_read(const algal_tool **out, size_t *count, algal_arena *arena, const char *path,
                             algal_error *err)
{
    const algal_json *document;
    const char *folder;
    TRY(json_read_config(&document, arena, path, MAX_FILE_BYTES, err));
    TRY(path_resolve(&folder, arena, folder_of(arena, path), err));

    json_reader reader = {.err = err};
    json_cursor root = read_root(&reader, document);
    *count = read_object(root) ? document->count : 0;
    READ_CHECK(root, *count <= MAX_TOOLS, "expected at most %zu tools", MAX_TOOLS);
    algal_tool *tools = NEW_ARRAY(arena, algal_tool, *count);
    READ_EACH (at, root)
        tools[at.index] = read_tool(arena, at, folder);
    TRY_AT(reader.status, err, "%s", file_label(path));
    *out = tools;
    return ALGAL_OK;
}
