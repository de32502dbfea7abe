#include "acp/agent/tools/use.h"
#include "kernel/base/text.h"
#include "kernel/manifest/ports.h"
#include "kernel/store/store.h"

#include <ctype.h>

constexpr size_t SHOWN_BYTES = 8192;
constexpr size_t TITLE_CHARACTERS = 120;
constexpr size_t IMAGE_MAX_BYTES = 5 * 1024 * 1024;
constexpr uint32_t TOOL_COST = 100;

static const unsigned char descriptions[] = {
#embed "acp/agent/tools/tools.json"
};

typedef struct builtin {
    const char *name;
    tool_run *run;
    bool writes;
    const char *kind;    /* as ACP names it */
    const char *verb;    /* the title is this */
    const char *subject; /* and then this input */
} builtin;

static const builtin builtins[] = {
    {"fs.read.v1", tool_read, false, "read", "Read", "path"},
    {"fs.list.v1", tool_list, false, "search", "List files", "glob"},
    {"fs.search.v1", tool_search, false, "search", "Search for", "pattern"},
    {"fs.edit.v1", tool_edit, true, "edit", "Edit", "path"},
    {"fs.write.v1", tool_write, true, "edit", "Write", "path"},
    {"shell.run.v1", tool_shell, true, "execute", "", "command"},
    {"history.read.v1", tool_history, false, "think", "Look back in the conversation", "query"},
    {"mcp.list.v1", tool_mcp_list, false, "search", "List MCP tools", "query"},
    {"mcp.call.v1", tool_mcp_call, true, "other", "Call MCP tool", "name"},
};

static const algal_ports outputs =
    PORTS(PORT("data", JSON), PORT("error", JSON), PORT("images", JSON), PORT("text", TEXT), PORT("truncated", JSON));

typedef struct binding {
    const builtin *tool;
    const tools_setup *setup;
} binding;

size_t use_count(const tool_use *use, const char *input, size_t fallback)
{
    uint64_t count;
    return json_to_count(&count, algal_json_get(use->inputs, str_of(input))) ? count : fallback;
}

algal_status use_path(confined_path *out, const tool_use *use, algal_error *err)
{
    return path_in_session(out, use->arena, use->turn->session, json_str(JSON_GET(use->inputs, "path")), err);
}

bool use_add_line(tool_use *use, algal_str line)
{
    if (use->text.len + line.len >= TOOL_TEXT_BYTES) {
        use->truncated = true;
        return false;
    }
    buffer_add(&use->text, line);
    buffer_add_char(&use->text, '\n');
    return true;
}

/* A provider refuses an image whose type is misstated, and would do so on every later turn, so the bytes decide. */
static const char *image_type(algal_str bytes)
{
    if (str_starts_with(bytes, STR("\x89PNG")))
        return "image/png";
    if (str_starts_with(bytes, STR("\xFF\xD8")))
        return "image/jpeg";
    if (str_starts_with(bytes, STR("GIF8")))
        return "image/gif";
    return str_starts_with(bytes, STR("RIFF")) && str_starts_with(str_drop(bytes, 8), STR("WEBP")) ? "image/webp"
                                                                                                   : nullptr;
}

algal_status use_add_image(tool_use *use, algal_str bytes, algal_error *err)
{
    const char *mime_type = image_type(bytes);
    if (!mime_type)
        return FAIL(err, ALGAL_TOOL_FAILED, "this is not a PNG, JPEG, GIF or WebP image");
    if (bytes.len > IMAGE_MAX_BYTES)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "the image is larger than %zu MiB", IMAGE_MAX_BYTES >> 20);
    algal_digest blob;
    TRY(store_put_blob(&blob, use->call->host->store, bytes, err));
    PUSH(use->arena, &use->images, JSON_OBJECT(use->arena, MEMBER("mimeType", mime_type), MEMBER("blob", blob)));
    return ALGAL_OK;
}

static void show(tool_use *use, algal_str markdown)
{
    turn_update_call(use->turn, use->call,
                     JSON_OBJECT(use->arena, MEMBER("content", text_content(use->arena, markdown))));
}

void use_show_text(tool_use *use)
{
    algal_arena *arena = use->arena;
    algal_str text = buffer_str(&use->text);
    if (text.len > SHOWN_BYTES)
        text = STR_JOIN(arena, text_head(text, SHOWN_BYTES / 2), STR("\n[... truncated here ...]\n"),
                        text_tail(text, SHOWN_BYTES / 2));
    show(use, markdown_block(arena, "", text));
}

static algal_str lowered(algal_arena *arena, algal_str text)
{
    char *copy = arena_alloc(arena, text.len + 1);
    for (size_t i = 0; i < text.len; i++)
        copy[i] = (char)tolower((unsigned char)text.ptr[i]);
    return (algal_str){copy, text.len};
}

size_t find_ignoring_case(algal_arena *arena, algal_str text, algal_str needle)
{
    return str_find(lowered(arena, text), lowered(arena, needle));
}

static void report_failure(tool_use *use, const algal_error *failure)
{
    algal_str reason = text_head(algal_error_describe(use->arena, failure), SHOWN_BYTES);
    use->text.len = 0;
    buffer_add(&use->text, reason);
    use->failed = true;
    show(use, markdown_plain(use->arena, reason));
}

static algal_status call_builtin(algal_answer *out, void *context, const algal_json *inputs, const algal_call *call,
                                 algal_error *err)
{
    const binding *bound = context;
    out->completion = ALGAL_NOT_RUN;
    if (!bound->setup || !turn_of(call))
        return FAIL_HINT(err, ALGAL_TOOL_FAILED, "run the organism in `algal chat` or in an editor",
                         "%s needs an editor session", bound->tool->name);

    /* A tool may read whole files, and the run keeps only its answer. */
    SCOPED_ARENA(arena);
    SCOPED_ERROR(failure);
    tool_use use = {&arena, turn_of(call), call, inputs, bound->setup, {.arena = &arena}, .completion = ALGAL_NOT_RUN};
    algal_status status = bound->tool->run(&use, &failure);
    out->completion = use.completion;
    if (status == ALGAL_CANCELLED || status == ALGAL_EFFECT_SUSPENDED)
        return error_move(err, &failure);
    if (status != ALGAL_OK && algal_cancel_requested(rpc_ended(use.turn->session->editor)))
        return FAIL(err, ALGAL_CANCELLED, "the editor has gone");

    if (status != ALGAL_OK)
        report_failure(&use, &failure);
    if (use.failed)
        turn_update_call(use.turn, call, JSON_OBJECT(&arena, MEMBER("status", "failed")));
    const algal_json *output =
        JSON_OBJECT(&arena, MEMBER("text", buffer_str(&use.text)), MEMBER("data", use.data),
                    MEMBER_IF(use.failed, "error", (bool)true), MEMBER_IF(use.truncated, "truncated", (bool)true),
                    MEMBER_IF(use.images.count, "images", json_array_of(&arena, use.images)));
    *out = (algal_answer){.output = json_copy(call->arena, output)};
    return ALGAL_OK;
}

algal_status tools_define(const algal_tool **out, size_t *count, algal_arena *arena, const tools_setup *setup,
                          algal_error *err)
{
    const algal_json *document;
    TRY(json_parse_in_place(&document, arena, (algal_str){(const char *)descriptions, sizeof descriptions},
                            JSON_MAX_VALUES, err));
    json_reader reader = {.err = err};
    algal_tool *tools = NEW_ARRAY(arena, algal_tool, COUNT_OF(builtins));
    for (size_t i = 0; i < COUNT_OF(builtins); i++) {
        json_cursor entry = read_member(read_root(&reader, document), str_of(builtins[i].name));
        tools[i] = (algal_tool){
            .name = str_of(builtins[i].name),
            .description = read_text(AT(entry, "description"), sizeof descriptions),
            .signature = {.outputs = outputs,
                          .cost = TOOL_COST,
                          .writes = builtins[i].writes,
                          .max_output_bytes = VALUE_MAX_BYTES},
            .untimed = true,
            .call = call_builtin,
            .context = arena_copy(arena, &(binding){&builtins[i], setup}, sizeof(binding)),
        };
        read_ports(&tools[i].signature.inputs, arena, AT(entry, "inputs"), PORTS_INPUT);
    }
    *out = tools;
    *count = COUNT_OF(builtins);
    return reader.status;
}

/* The start of the first line. Editors show the title of a command or an edit as it is, and any other as Markdown. */
static algal_str title_part(algal_arena *arena, const builtin *tool, algal_str text)
{
    text = str_trim(text);
    algal_str part = text_first_characters(str_take(text, str_find(text, STR("\n"))), TITLE_CHARACTERS);
    part = STR_JOIN(arena, text_printable(arena, part), part.len < text.len ? STR(" …") : STR(""));
    bool is_markup = strpbrk(part.ptr, "*[<`\\~") || str_contains(part, STR("__"));
    return is_markup && tool->run != tool_shell && strcmp(tool->kind, "edit") != 0 ? markdown_code(arena, part) : part;
}

static const algal_json *present(algal_arena *arena, const agent_turn *turn, const builtin *tool,
                                 const algal_json *inputs)
{
    SCOPED_ERROR(outside);
    confined_path path = {};
    algal_str given = json_str(JSON_GET(inputs, "path"));
    bool about_a_file = strcmp(tool->subject, "path") == 0;
    if (!given.ptr || path_in_session(&path, arena, turn->session, given, &outside) != ALGAL_OK)
        path = (confined_path){};

    algal_str place = title_part(arena, tool, path.label ? str_of(path.label) : given);
    algal_str subject = title_part(arena, tool, json_str(algal_json_get(inputs, str_of(tool->subject))));
    algal_str title = str_trim(STR_JOIN(arena, str_of(tool->verb), STR(" "), about_a_file ? place : subject));
    if (given.ptr && !about_a_file)
        title = STR_JOIN(arena, title, STR(" in "), place);

    uint64_t line = 0;
    bool has_line = json_to_count(&line, JSON_GET(inputs, "line")) && line > 0 && line <= UINT32_MAX;
    const algal_json *location = JSON_OBJECT(arena, MEMBER("path", path.editor), MEMBER_IF(has_line, "line", line));
    return JSON_OBJECT(arena, MEMBER("title", title), MEMBER("kind", tool->kind),
                       MEMBER_IF(path.editor && about_a_file, "locations", JSON_ARRAY(arena, location)));
}

const algal_json *tools_present(algal_arena *arena, const agent_turn *turn, algal_str tool, const algal_json *inputs)
{
    for (size_t i = 0; i < COUNT_OF(builtins); i++) {
        if (str_is(tool, builtins[i].name))
            return present(arena, turn, &builtins[i], inputs);
    }
    return nullptr;
}
