#include "adapters/host/entry.h"

#include "kernel/os/file.h"

constexpr size_t MAX_ARGUMENTS = 64;
constexpr size_t MAX_ARGUMENT_BYTES = 8192;
constexpr size_t MAX_PATH_BYTES = 4096;
constexpr uint64_t MAX_TIMEOUT_MS = 600'000;

const char *const *entry_read_argv(algal_arena *arena, json_cursor at)
{
    const char **argv = NEW_ARRAY(arena, const char *, MAX_ARGUMENTS + 1);
    if (!read_list(at, MAX_ARGUMENTS) || !READ_CHECK(at, at.value->count, "expected a program and its arguments"))
        return argv;
    READ_EACH (item, at) {
        algal_str text = read_text(item, MAX_ARGUMENT_BYTES);
        argv[item.index] = str_cstr(arena, text);
        READ_CHECK(item, text.len && strlen(argv[item.index]) == text.len, "an argument cannot be empty or hold NUL");
    }
    return argv;
}

const char *entry_read_folder(algal_arena *arena, json_cursor at)
{
    algal_str text = entry_read_optional_name(at, MAX_PATH_BYTES);
    if (!text.ptr)
        return nullptr;
    const char *path = str_cstr(arena, text);
    READ_CHECK(at, path[0] == '/', "expected an absolute path");
    READ_CHECK(at, file_is_folder(path), "there is no folder %s", path);
    return path;
}

algal_str entry_read_name(json_cursor at, size_t max_bytes)
{
    algal_str text = read_text(at, max_bytes);
    READ_CHECK(at, text.len && text.len <= max_bytes, "expected 1 to %zu bytes of text", max_bytes);
    for (size_t i = 0; i < text.len; i++)
        READ_CHECK(at, (unsigned char)text.ptr[i] >= ' ' && text.ptr[i] != '\x7f', "expected no control characters");
    return text;
}

algal_str entry_read_optional_name(json_cursor at, size_t max_bytes)
{
    return entry_or_null(at)->kind == ALGAL_JSON_NULL ? (algal_str){} : entry_read_name(at, max_bytes);
}

int64_t entry_read_timeout(json_cursor at)
{
    return (int64_t)read_int_or(at, 1, MAX_TIMEOUT_MS, ENTRY_DEFAULT_TIMEOUT_MS);
}

const algal_json *entry_or_null(json_cursor at)
{
    return at.value ? at.value : JSON_NULL;
}

int64_t entry_timeout(int64_t own_ms, const algal_call *call)
{
    if (own_ms == ALGAL_NO_TIMEOUT)
        return call->timeout_ms;
    return call->timeout_ms == ALGAL_NO_TIMEOUT || own_ms < call->timeout_ms ? own_ms : call->timeout_ms;
}
