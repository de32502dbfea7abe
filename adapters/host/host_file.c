#include "adapters/host/host_file.h"

#include "adapters/agents/coding.h"
#include "adapters/command/executor.h"
#include "adapters/models/models.h"
#include "adapters/recall/recall.h"

constexpr size_t MAX_NAME_BYTES = 64;
/* A local server may first have to load its model. */
constexpr int64_t PROBE_TIMEOUT_MS = 60'000;
constexpr size_t PROBE_OUTPUT_BYTES = 256;

static const algal_json *read_scripted(algal_executor *out, const entry_source *source)
{
    READ_KEYS(source->at, "kind", "responses");
    json_cursor responses = AT(source->at, "responses");
    SCOPED_ERROR(cause);
    if (read_object(responses) &&
        algal_executor_scripted(out, source->arena, out->name, responses.value, &cause) != ALGAL_OK)
        read_fail_with(responses, &cause);
    return nullptr;
}

static const executor_kind scripted_kind = {.name = "scripted", .read = read_scripted};

static const executor_kind *const kinds[] = {
    &scripted_kind, &command_kind, &openai_kind, &gateway_kind, &jev_kind,
    &apple_kind,    &acp_kind,     &xcb_kind,    &recall_kind,
};

static host_entry read_entry(algal_str name, const entry_source *source)
{
    const char *names[COUNT_OF(kinds) + 1] = {};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        names[i] = kinds[i]->name;
    read_object(source->at);
    host_entry entry = {.kind = kinds[read_choice(AT(source->at, "kind"), names)],
                        .executor.name = str_copy(source->arena, name)};
    if (read_ok(source->at))
        entry.configuration = entry.kind->read(&entry.executor, source);
    if (!entry.configuration || !read_ok(source->at))
        return entry;

    algal_digest *digest = NEW(source->arena, algal_digest);
    *digest = algal_json_digest(entry.configuration);
    entry.executor.configuration = digest;
    if (entry.kind->cacheable && !entry.executor.cache_identity)
        entry.executor.cache_identity = digest;
    return entry;
}

algal_status host_entry_add(host_entry_list *entries, algal_arena *arena, const char *home, algal_str name,
                            const algal_json *entry, algal_error *err)
{
    json_reader reader = {.err = err};
    PUSH(arena, entries, read_entry(name, &(entry_source){arena, home, read_root(&reader, entry)}));
    return reader.status;
}

algal_status host_file_add(host_entry_list *entries, algal_arena *arena, const char *home, const algal_json *document,
                           algal_error *err)
{
    json_reader reader = {.err = err};
    json_cursor root = read_root(&reader, document);
    READ_KEYS(root, "contract", "executors", "defaultExecutor");
    read_contract(root, "algal.host.v1");

    json_cursor executors = AT(root, "executors");
    size_t count = read_object(executors) ? executors.value->count : 0;
    READ_CHECK(executors, count && count <= HOST_MAX_EXECUTORS, "expected 1 to %zu executors", HOST_MAX_EXECUTORS);

    json_cursor chosen = AT(root, "defaultExecutor");
    algal_str default_name = entry_read_optional_name(chosen, MAX_NAME_BYTES);
    if (default_name.ptr)
        READ_CHECK(chosen, algal_json_get(executors.value, default_name), "no executor has this name");
    else
        READ_CHECK(chosen, count == 1, "with several executors, name the one that answers cells with no route");

    size_t first = entries->count;
    READ_EACH (at, executors) {
        READ_CHECK(at, at.key.len && at.key.len <= MAX_NAME_BYTES, "a name has 1 to %zu bytes", MAX_NAME_BYTES);
        host_entry entry = read_entry(at.key, &(entry_source){arena, home, at});
        PUSH(arena, entries, entry);
        if (str_equal(at.key, default_name)) {
            entries->items[entries->count - 1] = entries->items[first];
            entries->items[first] = entry;
        }
    }
    return reader.status;
}

algal_call host_probe_call(algal_arena *arena, const algal_cancel *cancel)
{
    algal_host *host = NEW(arena, algal_host);
    host->cancel = cancel;
    return (algal_call){arena, host, .timeout_ms = PROBE_TIMEOUT_MS, .max_output_bytes = PROBE_OUTPUT_BYTES};
}

algal_status host_entry_check(algal_str *out, const host_entry *entry, const algal_call *call, algal_error *err)
{
    *out = STR("its configuration is valid");
    return entry->kind->check ? entry->kind->check(out, entry->executor.context, call, err) : ALGAL_OK;
}
