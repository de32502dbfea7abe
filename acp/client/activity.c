#include "acp/client/activity.h"

#include "acp/agent/tools/change.h"
#include "kernel/base/text.h"

constexpr size_t MAX_TITLE_BYTES = 512;
constexpr size_t MAX_SIDE_BYTES = 4096;

static void add_text(activity *turn, algal_str text)
{
    if (text.len == 0)
        return;
    turn->text.arena = &turn->arena;
    if (turn->interrupted) {
        if (turn->text.len > 0)
            buffer_add(&turn->text, STR("\n\n"));
        turn->last_message_len = 0;
        turn->interrupted = false;
    }
    text = text_tail(text, ACTIVITY_TEXT_BYTES);
    buffer_add(&turn->text, text);
    turn->last_message_len += text.len;
    if (turn->text.len > 2 * ACTIVITY_TEXT_BYTES)
        buffer_consume(&turn->text, turn->text.len - activity_text(turn).len);
}

static bool is_over(const algal_json *fields)
{
    algal_str status = json_str(JSON_GET(fields, "status"));
    return str_is(status, "completed") || str_is(status, "failed");
}

static void add_path(activity *turn, delegate_call *call, const algal_json *value)
{
    algal_str path = json_str(value);
    EACH (known, call->paths)
        if (str_equal(*known, path))
            return;
    if (path.ptr)
        PUSH(&turn->arena, &call->paths, str_copy(&turn->arena, path));
}

static void add_paths(activity *turn, delegate_call *call, const algal_json *fields)
{
    EACH_ITEM (location, JSON_GET(fields, "locations"))
        add_path(turn, call, JSON_GET(*location, "path"));
    EACH_ITEM (content, JSON_GET(fields, "content"))
        add_path(turn, call, JSON_GET(*content, "path"));
    static const char *const raw_keys[] = {"path", "file_path", "filePath", "filepath"};
    for (size_t i = 0; i < COUNT_OF(raw_keys); i++)
        add_path(turn, call, algal_json_get(JSON_GET(fields, "rawInput"), str_of(raw_keys[i])));
}

static void add_marked_lines(buffer *out, const char *mark, algal_str text)
{
    algal_str shown = text_head(text, MAX_SIDE_BYTES);
    for (algal_str line, rest = shown; rest.len > 0 && str_split(&line, &rest, STR("\n"));)
        buffer_printf(out, "%s%.*s\n", mark, STR_ARG(line));
    if (shown.len < text.len)
        buffer_printf(out, "%s[%zu more bytes]\n", mark, text.len - shown.len);
}

/* Codex shows its diff when it announces a call, and not when it asks about it. */
static void add_change(activity *turn, delegate_call *call, const algal_json *fields)
{
    SCOPED_ARENA(scratch);
    buffer lines = {.arena = &scratch};
    EACH_ITEM (diff, JSON_GET(fields, "content")) {
        if (!json_is_str(JSON_GET(*diff, "type"), STR("diff")))
            continue;
        change whole = {json_str(JSON_GET(*diff, "oldText")), json_str(JSON_GET(*diff, "newText"))};
        change core = change_excerpt(whole, 0);
        buffer_printf(&lines, "%.*s\n", STR_ARG(json_str(JSON_GET(*diff, "path"))));
        add_marked_lines(&lines, "- ", core.before);
        add_marked_lines(&lines, "+ ", core.after);
    }
    algal_str text = str_trim(buffer_str(&lines));
    if (text.len > 0 && !str_equal(text, call->change))
        call->change = str_copy(&turn->arena, text);
}

delegate_call *activity_call(activity *turn, const algal_json *fields)
{
    algal_str id = json_str(JSON_GET(fields, "toolCallId"));
    delegate_call *call = id.ptr ? table_get(&turn->calls_by_id, id) : nullptr;
    if (!call) {
        call = NEW(&turn->arena, delegate_call);
        *call = (delegate_call){.id = str_copy(&turn->arena, id), .title = STR("a tool call"), .kind = TOOL_KIND_OTHER};
        if (id.ptr)
            table_put(&turn->calls_by_id, &turn->arena, call->id, call);
        PUSH(&turn->arena, &turn->calls, call);
        turn->interrupted = true;
    }
    algal_str title = text_head(json_str(JSON_GET(fields, "title")), MAX_TITLE_BYTES);
    if (title.len > 0 && !str_equal(title, call->title))
        call->title = str_copy(&turn->arena, title);
    algal_str kind = json_str(JSON_GET(fields, "kind"));
    if (kind.ptr)
        call->kind = tool_kind_named(kind);
    add_paths(turn, call, fields);
    if (!is_over(fields))
        add_change(turn, call, fields);
    return call;
}

static void add_call(activity *turn, const algal_json *update, bool is_new)
{
    delegate_call *call = activity_call(turn, update);
    if (is_new || json_str(JSON_GET(update, "status")).ptr)
        call->open = !is_over(update);
}

/* Codex puts a failure of its model into an ordinary message and ends with `end_turn`. This is the only sign. */
static bool marks_failure(const algal_json *update)
{
    const algal_json *status = JSON_GET(JSON_GET(JSON_GET(update, "_meta"), "codex"), "threadStatus");
    return json_is_str(JSON_GET(status, "type"), STR("systemError"));
}

void activity_add(activity *turn, const algal_json *update)
{
    algal_str kind = json_str(JSON_GET(update, "sessionUpdate"));
    if (str_is(kind, "agent_message_chunk"))
        add_text(turn, json_str(JSON_GET(JSON_GET(update, "content"), "text")));
    else if (str_is(kind, "tool_call") || str_is(kind, "tool_call_update"))
        add_call(turn, update, str_is(kind, "tool_call"));
    else if (marks_failure(update))
        turn->failed = true;
}

algal_str activity_text(const activity *turn)
{
    return turn->text.len > 0 ? text_tail((algal_str){turn->text.ptr, turn->text.len}, ACTIVITY_TEXT_BYTES) : STR("");
}

algal_str activity_last_message(const activity *turn)
{
    return text_tail(activity_text(turn), turn->last_message_len);
}

bool delegate_call_is_unsettled(const delegate_call *call)
{
    bool harmless = call->kind == TOOL_KIND_READ || call->kind == TOOL_KIND_SEARCH || call->kind == TOOL_KIND_THINK;
    return call->open && !call->refused && !harmless;
}
