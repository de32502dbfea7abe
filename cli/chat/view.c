#include "cli/chat/view.h"

#include "acp/agent/tools/change.h"
#include "kernel/base/text.h"

constexpr size_t RESULT_LINES = 8;
constexpr size_t DIFF_LINES = 40;
constexpr size_t CONTEXT_LINES = 2;

typedef struct shown_call {
    algal_str title;
    algal_digest content; /* what has been printed */
    bool in_full;
    bool failed;
} shown_call;

static void view_free(void *view)
{
    algal_arena_free(&((chat_view *)view)->turn);
}

chat_view *view_start(algal_arena *arena)
{
    chat_view *view = NEW(arena, chat_view);
    view->page.word.arena = arena;
    arena_defer(arena, view_free, view);
    return view;
}

void view_pause(chat_view *view)
{
    markdown_end(&view->page);
    fflush(stdout);
}

void view_end_turn(chat_view *view)
{
    view_pause(view);
    algal_arena_free(&view->turn);
    *view = (chat_view){.page = view->page};
}

static void begin_block(chat_view *view, typeof(view->showing) kind)
{
    markdown_end(&view->page);
    if (view->showing != SHOWING_NOTHING)
        putchar('\n');
    view->showing = kind;
    view->last_call = nullptr;
}

static void show_chunk(chat_view *view, const algal_json *update, typeof(view->showing) kind, cli_style style)
{
    const algal_json *block = JSON_GET(update, "content");
    algal_str id = json_str(JSON_GET(update, "messageId"));
    if (view->showing != kind || !str_equal(id, view->message_id)) {
        begin_block(view, kind);
        view->message_id = str_copy(&view->turn, id);
        view->page.base = style;
        if (kind == SHOWING_PROMPT)
            markdown_add(&view->page, STR("› "));
    }
    algal_str text = json_str(JSON_GET(block, "text"));
    algal_str name = json_str(JSON_GET(block, "name"));
    if (!text.ptr)
        text = name.ptr ? STR_JOIN(&view->turn, STR("@"), name)
                        : STR_JOIN(&view->turn, STR("["), json_str(JSON_GET(block, "type")), STR("]"));
    markdown_add(&view->page, text);
}

/* Past `limit` lines, the middle ones are counted and not shown. */
static void show_lines(algal_str text, cli_style style, const char *mark, size_t limit)
{
    if (text.len == 0)
        return;
    str_strip_suffix(&text, STR("\n"));
    size_t count = 0;
    for (algal_str line, rest = text; str_split(&line, &rest, STR("\n"));)
        count++;
    size_t index = 0;
    for (algal_str line; str_split(&line, &text, STR("\n")); index++) {
        str_strip_suffix(&line, STR("\r"));
        if (count <= limit || index < limit / 2 || index >= count - limit / 2)
            cli_say(stdout, style, "  %s%.*s\n", mark, STR_ARG(line));
        else if (index == limit / 2)
            cli_say(stdout, STYLE_DIM, "  … %zu more lines\n", count - limit);
    }
}

/* Whether the title's last word is the end of the path, as in "Edit src/a.c". */
static bool names_file(algal_str title, algal_str path)
{
    const char *space = memrchr(str_chars(title), ' ', title.len);
    algal_str word = space ? str_drop(title, (size_t)(space - title.ptr) + 1) : title;
    return str_strip_suffix(&path, word) && (path.len == 0 || str_ends_with(path, STR("/")));
}

static void show_diff(const algal_json *diff, algal_str title, size_t limit)
{
    algal_str path = json_str(JSON_GET(diff, "path"));
    if (!names_file(title, path))
        cli_say(stdout, STYLE_BOLD, "  %.*s\n", STR_ARG(path));
    change whole = {json_str(JSON_GET(diff, "oldText")), json_str(JSON_GET(diff, "newText"))};
    change core = change_excerpt(whole, 0);
    algal_str around = change_excerpt(whole, CONTEXT_LINES).before;
    size_t lead = around.len > 0 ? (size_t)(core.before.ptr - around.ptr) : 0;
    show_lines(str_take(around, lead), STYLE_DIM, "  ", limit);
    show_lines(core.before, STYLE_BAD, "- ", limit);
    show_lines(core.after, STYLE_GOOD, "+ ", limit);
    show_lines(str_drop(around, lead + core.before.len), STYLE_DIM, "  ", limit);
}

static void show_title(chat_view *view, const shown_call *call)
{
    if (view->showing != SHOWING_CALLS)
        begin_block(view, SHOWING_CALLS);
    if (view->last_call == call)
        return;
    cli_say(stdout, STYLE_GOOD, "● ");
    cli_say(stdout, STYLE_BOLD, "%.*s\n", STR_ARG(call->title));
    view->last_call = call;
}

static void show_content(chat_view *view, shown_call *call, const algal_json *content, bool in_full)
{
    algal_digest digest = algal_json_digest(content);
    if (digest_equal(call->content, digest) && (call->in_full || !in_full))
        return;
    call->content = digest;
    call->in_full = in_full;
    show_title(view, call);
    EACH_ITEM (item, content) {
        SCOPED_ARENA(arena);
        algal_str text = markdown_strip(&arena, json_str(JSON_GET(JSON_GET(*item, "content"), "text")));
        if (json_is_str(JSON_GET(*item, "type"), STR("diff")))
            show_diff(*item, call->title, in_full ? SIZE_MAX : DIFF_LINES);
        else
            show_lines(text, in_full ? STYLE_PLAIN : STYLE_DIM, "", in_full ? SIZE_MAX : RESULT_LINES);
    }
}

static void show_call(chat_view *view, const algal_json *fields, bool in_full)
{
    algal_str id = STR_JOIN(&view->turn, json_str(JSON_GET(fields, "toolCallId")));
    void **slot = table_slot(&view->calls, &view->turn, id);
    if (!*slot)
        *slot = NEW(&view->turn, shown_call);
    shown_call *call = *slot;
    algal_str title = json_str(JSON_GET(fields, "title"));
    if (title.ptr && !str_equal(title, call->title)) {
        call->title = str_copy(&view->turn, title);
        view->last_call = nullptr;
        show_title(view, call);
    }
    /* A pending call is about to be asked about. */
    algal_str status = json_str(JSON_GET(fields, "status"));
    if (json_count(JSON_GET(fields, "content")) > 0)
        show_content(view, call, JSON_GET(fields, "content"), in_full || str_is(status, "pending"));
    if (str_is(status, "failed") && !call->failed) {
        call->failed = true;
        show_title(view, call);
        cli_say(stdout, STYLE_BAD, "  failed\n");
    }
}

void view_request(chat_view *view, const algal_json *tool_call)
{
    show_call(view, tool_call, true);
    view_pause(view);
}

void view_update(chat_view *view, const algal_json *update)
{
    algal_str kind = json_str(JSON_GET(update, "sessionUpdate"));
    if (str_is(kind, "agent_message_chunk")) {
        show_chunk(view, update, SHOWING_ANSWER, STYLE_PLAIN);
    } else if (str_is(kind, "agent_thought_chunk")) {
        show_chunk(view, update, SHOWING_THOUGHT, STYLE_DIM);
    } else if (str_is(kind, "user_message_chunk")) {
        show_chunk(view, update, SHOWING_PROMPT, STYLE_BOLD);
    } else if (str_is(kind, "tool_call") || str_is(kind, "tool_call_update")) {
        show_call(view, update, false);
    } else if (str_is(kind, "notice")) {
        view_pause(view);
        cli_say(stdout, STYLE_WARN, "%.*s\n", STR_ARG(json_str(JSON_GET(update, "title"))));
    }
}
