/* Editing and writing: work out the new text, show it as a diff, ask, and only then save. */
#include "acp/agent/tools/change.h"
#include "acp/agent/tools/files.h"
#include "kernel/base/text.h"

/* Of each side of a diff. Some clients cannot read a line of more than 64 KiB. */
constexpr size_t DIFF_BYTES = 20 * 1024;
constexpr size_t CONTEXT_LINES = 3;

typedef struct proposal {
    confined_path path;
    change text; /* `before` is absent for a new file */
} proposal;

typedef algal_status propose(proposal *out, tool_use *use, algal_error *err);

static algal_status propose_edit(proposal *out, tool_use *use, algal_error *err)
{
    TRY(use_path(&out->path, use, err));
    TRY(document_load(&out->text.before, use, &out->path, err));
    replacement wanted = {json_str(JSON_GET(use->inputs, "old")), json_str(JSON_GET(use->inputs, "new")),
                          json_is_true(JSON_GET(use->inputs, "all"))};
    TRY_AT(change_replace(&out->text.after, use->arena, out->text.before, wanted, err), err, "%s", out->path.label);
    if (!text_is_utf8(out->text.after) && session_can(use->turn->session, "fs.writeTextFile"))
        return FAIL(err, ALGAL_IO_FAILED, "%s is not UTF-8, and the editor would garble it", out->path.label);
    return ALGAL_OK;
}

static algal_status propose_write(proposal *out, tool_use *use, algal_error *err)
{
    TRY(use_path(&out->path, use, err));
    out->text.after = json_str(JSON_GET(use->inputs, "content"));
    SCOPED_ERROR(unread);
    algal_status status = document_load(&out->text.before, use, &out->path, &unread);
    if (status == ALGAL_STORE_MISS)
        out->text.before = (algal_str){};
    return status == ALGAL_OK || status == ALGAL_STORE_MISS ? ALGAL_OK : error_move(err, &unread);
}

static bool fits(change text)
{
    return text.before.len <= DIFF_BYTES && text.after.len <= DIFF_BYTES;
}

static const algal_json *diff_content(algal_arena *arena, const proposal *planned)
{
    change shown = fits(planned->text) ? planned->text : change_excerpt(planned->text, CONTEXT_LINES);
    const algal_json *before = planned->text.before.ptr ? JSON(arena, text_head(shown.before, DIFF_BYTES)) : JSON_NULL;
    const algal_json *diff =
        JSON_OBJECT(arena, MEMBER("type", "diff"), MEMBER("path", planned->path.editor), MEMBER("oldText", before),
                    MEMBER("newText", text_head(shown.after, DIFF_BYTES)));
    if (fits(shown))
        return JSON_ARRAY(arena, diff);
    algal_str warning = str_format(arena, "Only the start of this change is shown: %zu bytes become %zu.",
                                   shown.before.len, shown.after.len);
    return JSON_ARRAY(arena, json_item(text_content(arena, warning), 0), diff);
}

static bool is_unchanged(const proposal *a, const proposal *b)
{
    return !a->text.before.ptr == !b->text.before.ptr && str_equal(a->text.before, b->text.before);
}

static bool is_stale(tool_use *use, const proposal *planned)
{
    return planned->text.before.ptr && document_is_stale(use, &planned->path, planned->text.before);
}

/* `can_rebase`: the change still means the same after the person has edited other parts of the file. */
static algal_status ask_and_save(tool_use *use, propose *make, bool can_rebase, algal_error *err)
{
    proposal asked;
    TRY(make(&asked, use, err));
    if (asked.text.before.ptr && str_equal(asked.text.before, asked.text.after)) {
        buffer_printf(&use->text, "%s already has that text.", asked.path.label);
        return ALGAL_OK;
    }
    if (!can_rebase && is_stale(use, &asked))
        return FAIL(err, ALGAL_TOOL_FAILED, "%s has changed since you last saw it; read it again", asked.path.label);
    const algal_json *fields = JSON_OBJECT(use->arena, MEMBER("content", diff_content(use->arena, &asked)));
    algal_str scope = path_is_dotfile(&asked.path) ? (algal_str){} : STR("edits (except to dotfiles)");
    TRY(turn_permit(use->turn, use->call, (turn_permission){"edit", fields, scope}, err));

    /* The person may have gone on typing while the question was open. */
    proposal current;
    TRY(make(&current, use, err));
    if (strcmp(current.path.real, asked.path.real) != 0 || !(can_rebase || is_unchanged(&asked, &current)))
        return FAIL(err, ALGAL_TOOL_FAILED, "%s changed while the user was asked; read it again", asked.path.label);
    TRY(document_save(use, &current.path, current.text.after, err));
    /* An edit shows the model nothing of what others have changed in the rest of the file. */
    if (!is_stale(use, &current))
        document_mark_seen(use, &current.path, current.text.after);
    buffer_printf(&use->text, "%s %s.", current.text.before.ptr ? "Changed" : "Created", current.path.label);
    return ALGAL_OK;
}

algal_status tool_edit(tool_use *use, algal_error *err)
{
    return ask_and_save(use, propose_edit, true, err);
}

algal_status tool_write(tool_use *use, algal_error *err)
{
    return ask_and_save(use, propose_write, false, err);
}
