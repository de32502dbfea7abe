/* Everything that is put to the person as a permission request: gates, tools, and what a delegate asks. */
#include "acp/agent/turn.h"
#include "kernel/base/text.h"

#include <ctype.h>

constexpr size_t TITLE_CHARACTERS = 120;

static const char GRANTS_CONTRACT[] = "algal.permissions.v1";

const algal_json *permission_option(algal_arena *arena, algal_str id, algal_str name, const char *kind)
{
    return JSON_OBJECT(arena, MEMBER("optionId", id), MEMBER("name", name), MEMBER("kind", kind));
}

static bool find_option(size_t *out, const algal_json *options, algal_str id)
{
    for (*out = 0; *out < json_count(options); ++*out) {
        if (id.ptr && json_is_str(JSON_GET(json_item(options, *out), "optionId"), id))
            return true;
    }
    return false;
}

algal_status permission_request(size_t *out, running_turn *turn, const algal_json *tool_call, const algal_json *options,
                                algal_error *err)
{
    SCOPED_ARENA(scratch);
    rpc_response response;
    transcript_end_message(&turn->session->transcript);
    TRY(session_call(&response, &scratch, turn->view.session, "session/request_permission",
                     JSON_OBJECT(&scratch, MEMBER("toolCall", tool_call), MEMBER("options", options)), turn->cancel,
                     err));
    const algal_json *outcome = JSON_GET(response.result, "outcome");
    if (json_is_str(JSON_GET(outcome, "outcome"), STR("cancelled"))) {
        /* The editor says this only of a turn that it is cancelling, and may say it first. */
        algal_cancel_request(turn->cancel);
        return FAIL(err, ALGAL_CANCELLED, "cancelled");
    }
    if (!find_option(out, options, json_str(JSON_GET(outcome, "optionId"))))
        return FAIL(err, ALGAL_CAPABILITY_DENIED, "the editor chose no option that was on offer");
    return ALGAL_OK;
}

/* The tool call that a question belongs to, now waiting and with these fields. */
static const algal_json *waiting_call(algal_arena *arena, running_turn *turn, const algal_json *fields, bool is_effect)
{
    fields = JSON_WITH(arena, fields, MEMBER("status", "pending"));
    const algal_json *call = is_effect ? progress_current_call(arena, turn) : nullptr;
    if (!call)
        return JSON_WITH(arena, fields, MEMBER("toolCallId", progress_new_call(arena, turn, fields)));
    progress_update_call(turn, json_str(JSON_GET(call, "toolCallId")), fields);
    /* Some editors show a request from its own fields alone. */
    EACH_MEMBER (member, fields)
        call = JSON_WITH(arena, call, MEMBER_AT(member->key, member->value));
    return call;
}

/* ---- Gates and delegates ---- */

/* Clients that answer by kind must be able to tell a refusal from its label. */
static bool is_refusal(algal_str label)
{
    static const char *const words[] = {
        "abort",     "block",    "cancel",   "decline", "denied", "deny", "disapprove", "discard", "dismiss",
        "false",     "no",       "refuse",   "reject",  "revert", "skip", "stop",       "aborted", "blocked",
        "cancelled", "declined", "rejected", "refused", "never",  "not",  "don"};
    size_t len = 0;
    while (len < label.len && isalpha((unsigned char)label.ptr[len]))
        len++;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strlen(words[i]) == len && strncasecmp(label.ptr, words[i], len) == 0)
            return true;
    }
    return false;
}

static algal_str describe_gate(algal_arena *arena, const algal_question *question, algal_str title)
{
    const algal_json *inputs = JSON_GET(question->subject, "inputs");
    const algal_json *subject = inputs && JSON_GET(question->subject, "turn") && !JSON_GET(question->subject, "cells")
                                    ? inputs
                                    : question->subject;
    buffer text = {.arena = arena};
    if (!str_equal(str_trim(question->prompt), title))
        buffer_add(&text, markdown_plain(arena, question->prompt));
    /* All of it is shown, however long: the person is approving it. */
    EACH_MEMBER (member, subject) {
        bool is_text = json_is(member->value, ALGAL_JSON_STRING);
        algal_str value = is_text ? member->value->string : json_pretty(arena, member->value);
        buffer_add(&text, STR_JOIN(arena, STR("\n\n"), markdown_plain(arena, member->key), STR(":\n"),
                                   markdown_block(arena, is_text ? "" : "json", value)));
    }
    return str_trim(buffer_str(&text));
}

static algal_status ask_gate(size_t *out, running_turn *turn, const algal_question *question, algal_error *err)
{
    SCOPED_ARENA(scratch);
    json_items options = {};
    EACH_ITEM (label, question->labels) {
        algal_str name = json_str(*label);
        PUSH(&scratch, &options,
             permission_option(&scratch, name, name, is_refusal(name) ? "reject_once" : "allow_once"));
    }
    algal_str later = STR("leave-waiting");
    while (json_has_string(question->labels, later))
        later = STR_JOIN(&scratch, STR("_"), later);
    PUSH(&scratch, &options, permission_option(&scratch, later, STR("Leave the run waiting"), "reject_once"));

    algal_str title = text_first_line(question->prompt.len > 0 ? question->prompt : question->path, TITLE_CHARACTERS);
    algal_str details = describe_gate(&scratch, question, title);
    const algal_json *fields = JSON_OBJECT(&scratch, MEMBER("title", title), MEMBER("kind", "other"),
                                           MEMBER_IF(details.len > 0, "content", text_content(&scratch, details)));
    algal_status status = permission_request(out, turn, waiting_call(&scratch, turn, fields, true),
                                             json_array_of(&scratch, options), err);
    if (status == ALGAL_CANCELLED || (status == ALGAL_OK && *out < options.count - 1))
        return status;
    return FAIL(err, ALGAL_EFFECT_SUSPENDED, "the gate was left waiting");
}

algal_status permission_ask(size_t *out, void *context, const algal_question *question, algal_error *err)
{
    const algal_json *request = question->permission;
    return request ? permission_request(out, context, JSON_GET(request, "toolCall"), JSON_GET(request, "options"), err)
                   : ask_gate(out, context, question, err);
}

/* ---- What is always allowed in a folder. It is kept in the store, where no workspace can put anything. ---- */

static store_key grants_key(algal_arena *arena, const agent_session *session)
{
    return RECORD_KEY("ext/permissions", store_name_of(arena, digest_of(str_of(session->cwd))));
}

static algal_status read_grants(const algal_json **out, algal_arena *arena, const agent_session *session,
                                algal_error *err)
{
    const algal_json *record;
    TRY(store_read(&record, arena, session->store, grants_key(arena, session), err));
    *out = json_is_str(JSON_GET(record, "contract"), str_of(GRANTS_CONTRACT)) ? JSON_GET(record, "scopes") : nullptr;
    return ALGAL_OK;
}

/* An absent scope forgets them all. */
static algal_status change_grants(const agent_session *session, algal_str scope, algal_error *err)
{
    SCOPED_ARENA(scratch);
    store_batch batch = {.arena = &scratch};
    store_lease *lease;
    const algal_json *granted;
    TRY(store_lock(&lease, &scratch, session->store, STR("permissions"), err));
    TRY(read_grants(&granted, &scratch, session, err));
    json_items scopes = {};
    if (scope.ptr) {
        EACH_ITEM (each, granted)
            PUSH(&scratch, &scopes, *each);
        PUSH(&scratch, &scopes, JSON(&scratch, scope));
    }
    batch_put(&batch, grants_key(&scratch, session),
              JSON_OBJECT(&scratch, MEMBER("contract", GRANTS_CONTRACT), MEMBER("folder", session->cwd),
                          MEMBER("scopes", json_array_of(&scratch, scopes))));
    return store_commit(session->store, &batch, err);
}

algal_status command_permissions(void *, agent_turn *turn, algal_error *err)
{
    if (str_is(turn->text, "reset"))
        TRY(change_grants(turn->session, (algal_str){}, err));
    else if (turn->text.len > 0)
        return FAIL(err, ALGAL_PARSE_FAILED, "usage: `/permissions` or `/permissions reset`");
    const algal_json *granted;
    TRY(read_grants(&granted, turn->arena, turn->session, err));
    buffer text = {.arena = turn->arena};
    buffer_printf(&text, "%s in %s%s", json_count(granted) > 0 ? "Always allowed" : "Nothing is always allowed",
                  markdown_code(turn->arena, str_of(turn->session->cwd)).ptr, json_count(granted) > 0 ? ":\n" : ".");
    EACH_ITEM (scope, granted)
        buffer_add(&text, STR_JOIN(turn->arena, STR("\n- "), markdown_plain(turn->arena, json_str(*scope))));
    turn_remark(running(turn), buffer_str(&text));
    return ALGAL_OK;
}

/* ---- Tools ---- */

static algal_status ask_for_tool(running_turn *turn, bool is_effect, turn_permission permission, algal_error *err)
{
    SCOPED_ARENA(scratch);
    transcript *record = &turn->session->transcript;
    json_items options = {};
    PUSH(&scratch, &options, permission_option(&scratch, STR("allow"), STR("Allow"), "allow_once"));
    if (permission.scope.ptr)
        PUSH(&scratch, &options,
             permission_option(&scratch, STR("always"),
                               STR_JOIN(&scratch, STR("Always allow "), permission.scope, STR(" in this folder")),
                               "allow_always"));
    PUSH(&scratch, &options, permission_option(&scratch, STR("reject"), STR("Reject"), "reject_once"));

    const algal_json *fields = JSON_WITH(&scratch, permission.fields, MEMBER("kind", permission.kind));
    const algal_json *call = waiting_call(&scratch, turn, fields, is_effect);
    transcript_record(record, (log_entry){.asking = algal_json_bool(is_effect)});
    size_t chosen;
    algal_status status = permission_request(&chosen, turn, call, json_array_of(&scratch, options), err);
    if (status == ALGAL_CANCELLED)
        return status;
    TRY(transcript_commit(record, (log_entry){.asking = algal_json_bool(false)}, err));

    bool allowed = status == ALGAL_OK && chosen < options.count - 1;
    progress_update_call(turn, json_str(JSON_GET(call, "toolCallId")),
                         JSON_OBJECT(&scratch, MEMBER("status", !allowed    ? "failed"
                                                                : is_effect ? "in_progress"
                                                                            : "completed")));
    if (!allowed)
        return FAIL(err, ALGAL_CAPABILITY_DENIED, "the person did not allow this");
    return chosen > 0 ? change_grants(turn->view.session, permission.scope, err) : ALGAL_OK;
}

algal_status turn_permit(agent_turn *turn, const algal_call *call, turn_permission permission, algal_error *err)
{
    /* With no scope it is no ordinary edit, so only a mode that allows everything covers it. */
    bool is_unusual_edit = !permission.scope.ptr && strcmp(permission.kind, "edit") == 0;
    mode_verdict verdict = session_mode_verdict(turn->session, str_of(is_unusual_edit ? "other" : permission.kind));
    if (verdict == VERDICT_REFUSE)
        return FAIL(err, ALGAL_CAPABILITY_DENIED, "the session is in read-only mode");

    SCOPED_ARENA(scratch);
    const algal_json *granted = nullptr;
    if (verdict == VERDICT_ASK && permission.scope.ptr)
        TRY(read_grants(&granted, &scratch, turn->session, err));
    if (verdict == VERDICT_ALLOW || json_has_string(granted, permission.scope))
        return ALGAL_OK;
    return ask_for_tool(running(turn), call, permission, err);
}
