#include "acp/mcp/organisms.h"

#include "acp/agent/transcript.h"
#include "kernel/run/callable.h"
#include "kernel/run/run.h"

#include <ctype.h>

/* The strictest of the limits that model services put on a tool's name. */
constexpr size_t NAME_MAX_BYTES = 64;

static algal_str tool_name(algal_arena *arena, const catalog_entry *entry)
{
    buffer name = {.arena = arena};
    for (size_t i = 0; i < entry->name.len && i < NAME_MAX_BYTES; i++) {
        char c = entry->name.ptr[i];
        buffer_add_char(&name, isalnum((unsigned char)c) || c == '-' ? c : '_');
    }
    return buffer_str(&name);
}

const catalog_entry *mcp_find_organism(algal_arena *arena, const catalog *organisms, algal_str tool)
{
    EACH (entry, organisms->entries) {
        if (entry->name.len > 0 && str_equal(tool_name(arena, entry), tool))
            return catalog_find(organisms, entry->name);
    }
    return nullptr;
}

const algal_json *mcp_describe_organisms(algal_arena *arena, const catalog *organisms)
{
    json_items tools = {};
    EACH (entry, organisms->entries) {
        SCOPED_ERROR(told_when_called);
        const program *graph;
        if (!entry->manifest || mcp_find_organism(arena, organisms, tool_name(arena, entry)) != entry ||
            program_compile(&graph, arena, &organisms->host, entry->manifest, 0, &told_when_called) != ALGAL_OK)
            continue;
        callable target = callable_of(arena, graph);
        PUSH(arena, &tools,
             JSON_OBJECT(arena, MEMBER("name", tool_name(arena, entry)), MEMBER("title", entry->manifest->name),
                         MEMBER("description", target.description),
                         MEMBER("inputSchema", ports_json_schema(arena, target.inputs))));
    }
    return json_array_of(arena, tools);
}

static algal_status run_entry(const algal_json **out, algal_arena *arena, const algal_host *host,
                              const catalog_entry *entry, const algal_json *arguments, algal_error *err)
{
    if (!entry->manifest)
        return FAIL_JOIN(err, ALGAL_MANIFEST_INVALID, entry->problem);
    const program *graph;
    TRY(program_compile(&graph, arena, host, entry->manifest, 0, err));
    callable target = callable_of(arena, graph);
    run_options options = {};
    TRY(callable_arguments(&options.args, arena, &target, arguments, err));
    algal_receipt receipt;
    TRY(run_program(&receipt, arena, host, graph, &options, err));
    TRY(algal_receipt_save(&(algal_digest){}, host, entry->manifest, &receipt, err));
    *out = callable_result(arena, entry->manifest, &receipt);
    return ALGAL_OK;
}

const algal_json *mcp_run_organism(algal_arena *arena, const algal_host *host, const catalog_entry *entry,
                                   const algal_json *arguments)
{
    SCOPED_ERROR(err);
    const algal_json *result = nullptr;
    bool ran = run_entry(&result, arena, host, entry, arguments, &err) == ALGAL_OK;
    algal_str text = ran ? algal_json_text(arena, result) : algal_error_describe(arena, &err);
    json_items blocks = {};
    PUSH(arena, &blocks, text_block(arena, text));
    /* The result alone reads as a failure, which a model would try again. */
    if (json_is_str(JSON_GET(JSON_GET(result, "error"), "message"), STR("suspended")))
        PUSH(arena, &blocks,
             text_block(arena, STR("The run is waiting, as for a person's approval. Do not call it again: tell the "
                                   "user, who can carry it on with `algal resume` and its receiptDigest.")));
    return JSON_OBJECT(arena, MEMBER("content", json_array_of(arena, blocks)), MEMBER("structuredContent", result),
                       MEMBER("isError", (bool)!json_is_true(JSON_GET(result, "ok"))));
}
