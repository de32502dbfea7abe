/* `/repair`. The repair is the same one that the command line makes, so either can carry on what the other began. */
#include "repair/editor/internal.h"

#include "acp/agent/inputs.h"
#include "kernel/base/text.h"
#include "kernel/json/reader.h"
#include "kernel/os/system.h"
#include "repair/check.h"
#include "repair/shepherd/handoff.h"

constexpr size_t SHOWN_OUTPUT_BYTES = 4096;

/* Never run: it declares the inputs, so that they are read as those of any organism's command are. */
static const char declaration[] = {
#embed "repair/editor/repair.algal.json"
};

static str_list list_of(algal_arena *arena, json_cursor at)
{
    str_list list = {};
    if (at.value)
        PUSH(arena, &list, str_trim(json_str(at.value)));
    return list;
}

static algal_status read_request(repair_request *out, algal_str *shepherd, agent_turn *turn, algal_error *err)
{
    algal_arena *arena = turn->arena;
    const algal_json *document;
    const algal_manifest *manifest;
    const algal_json *args;
    prompt given = prompt_read(arena, turn->blocks);
    TRY(algal_json_parse(&document, arena, (algal_str){declaration, sizeof declaration}, err));
    TRY(algal_manifest_parse(&manifest, arena, document, err));
    TRY(inputs_read(&args, turn, manifest, &given, err));

    json_reader reader = {.err = err};
    json_cursor at = read_root(&reader, JSON_GET(args, "in"));
    *out = (repair_request){
        .folder = turn->session->cwd,
        .revision = str_copy(arena, json_str(AT(at, "rev").value)).ptr,
        .task = json_str(AT(at, "task").value),
        .setup = json_str(AT(at, "setup").value),
        .checks = list_of(arena, AT(at, "check")),
        .carry = list_of(arena, AT(at, "carry")),
        .protect = list_of(arena, AT(at, "protect")),
        .allow_edit = list_of(arena, AT(at, "allow-edit")),
        .attempts = read_int_or(AT(at, "attempts"), 1, REPAIR_MAX_ATTEMPTS, REPAIR_DEFAULT_ATTEMPTS),
        .past_rejections = true,
    };
    *shepherd = json_str(AT(at, "from-shepherd").value);
    return reader.status;
}

static void relay(void *context, const algal_event *event)
{
    SCOPED_ARENA(scratch);
    agent_session *session = ((agent_turn *)context)->session;
    algal_str update = json_str(JSON_GET(event->value, "sessionUpdate"));
    if (event->kind == ALGAL_EVENT_TEXT || event->kind == ALGAL_EVENT_THOUGHT) {
        /* What the agent says on the way is not the answer: the checks give that. */
        const algal_json *text = JSON_OBJECT(&scratch, MEMBER("type", "text"), MEMBER("text", event->text));
        session_update(session,
                       JSON_OBJECT(&scratch, MEMBER("sessionUpdate", "agent_thought_chunk"), MEMBER("content", text)));
    } else if (event->kind == ALGAL_EVENT_NOTICE) {
        session_say(session, markdown_plain(&scratch, event->text));
    } else if (event->kind == ALGAL_EVENT_UPDATE && !update.ptr) {
        session_say(session, markdown_plain(&scratch, json_str(JSON_GET(event->value, "title"))));
    } else if (event->kind == ALGAL_EVENT_UPDATE &&
               (str_starts_with(update, STR("tool_call")) || str_is(update, "plan"))) {
        session_update(session, event->value);
    }
}

/* Always asks: no mode and no earlier answer stands in for this one. `*out` is the id of the option chosen. */
static algal_status ask(algal_str *out, agent_turn *turn, const algal_json *call, const algal_json *options,
                        algal_error *err)
{
    algal_arena *arena = turn->arena;
    algal_str id = STR_JOIN(arena, STR("repair-"), os_random_hex(arena, 4));
    call = JSON_WITH(arena, call, MEMBER("toolCallId", id), MEMBER("status", "pending"));
    session_update(turn->session, JSON_WITH(arena, call, MEMBER("sessionUpdate", "tool_call")));
    rpc_response response;
    TRY(session_call(&response, arena, turn->session, "session/request_permission",
                     JSON_OBJECT(arena, MEMBER("toolCall", call), MEMBER("options", options)), turn->cancel, err));
    *out = json_str(JSON_GET(JSON_GET(response.result, "outcome"), "optionId"));
    bool agreed = str_equal(*out, json_str(JSON_GET(json_item(options, 0), "optionId")));
    session_update(turn->session,
                   JSON_OBJECT(arena, MEMBER("sessionUpdate", "tool_call_update"), MEMBER("toolCallId", id),
                               MEMBER("status", agreed ? "completed" : "failed")));
    return out->ptr ? ALGAL_OK : FAIL(err, ALGAL_CANCELLED, "cancelled");
}

static const algal_json *option(algal_arena *arena, const char *id, const char *name, bool allows)
{
    return JSON_OBJECT(arena, MEMBER("optionId", id), MEMBER("name", name),
                       MEMBER("kind", allows ? "allow_once" : "reject_once"));
}

static algal_status ask_about_commands(bool *out, void *context, algal_error *err)
{
    agent_turn *turn = context;
    algal_arena *arena = turn->arena;
    mode_verdict verdict = session_mode_verdict(turn->session, STR("execute"));
    algal_str answer = verdict == VERDICT_ALLOW ? STR("allow") : STR("deny");
    if (verdict == VERDICT_ASK)
        TRY(ask(&answer, turn,
                JSON_OBJECT(arena, MEMBER("kind", "execute"),
                            MEMBER("title", "Let the agent run commands in ALGAL's checkout? They are not sandboxed.")),
                JSON_ARRAY(arena, option(arena, "allow", "Allow for this repair", true),
                           option(arena, "deny", "Deny", false)),
                err));
    *out = str_is(answer, "allow");
    return ALGAL_OK;
}

static algal_status take_from_shepherd(repair_request *request, const repair_site *site, algal_str name,
                                       agent_turn *turn, algal_error *err)
{
    algal_arena *arena = turn->arena;
    handoff from;
    algal_str answer = STR("allow");
    TRY(handoff_find(&from, arena, turn->session->store, name, err));
    if (from.from_fork)
        TRY(ask(&answer, turn,
                JSON_OBJECT(arena, MEMBER("kind", "execute"), MEMBER("title", handoff_warning(arena, &from))),
                JSON_ARRAY(arena, option(arena, "allow", "Run it", true), option(arena, "deny", "Deny", false)), err));
    if (!str_is(answer, "allow"))
        return FAIL(err, ALGAL_CAPABILITY_DENIED, "nothing of the fork was fetched or run");
    return handoff_prepare(request, arena, site, &from, err);
}

static algal_status resolve_unknown(repair_status *status, const repair_site *site, const repair_request *request,
                                    agent_turn *turn, algal_error *err)
{
    algal_arena *arena = turn->arena;
    algal_str answer;
    TRY(ask(&answer, turn,
            JSON_OBJECT(arena, MEMBER("kind", "other"),
                        MEMBER("title", "An attempt was not seen to end. What of its work?")),
            JSON_ARRAY(arena, option(arena, "validate", "Run the checks on it", true),
                       option(arena, "later", "Decide later", false), option(arena, "discard", "Discard it", false)),
            err));
    if (!str_is(answer, "validate") && !str_is(answer, "discard"))
        return ALGAL_OK;
    repair_request named = *request;
    named.name = status->name;
    TRY(repair_resolve(status, arena, site, named.name, str_is(answer, "validate"), err));
    return status->result ? ALGAL_OK : repair_run(status, arena, site, &named, err);
}

static algal_status describe_check(buffer *out, algal_store *store, const algal_json *record, algal_error *err)
{
    algal_arena *arena = out->arena;
    algal_str output;
    TRY(repair_read_blob(&output, arena, store, JSON_GET(record, "outputRef"), err));
    buffer_printf(out, "%s %s %s\n\n", check_passed(record) ? "✓" : "✗",
                  markdown_code(arena, json_str(JSON_GET(record, "name"))).ptr, check_describe(arena, record).ptr);
    if (output.len)
        buffer_printf(out, "%s\n\n",
                      markdown_block(arena, "", text_printable(arena, text_tail(output, SHOWN_OUTPUT_BYTES))).ptr);
    return ALGAL_OK;
}

static algal_status describe_checks(buffer *out, algal_store *store, const algal_json *result, algal_error *err)
{
    if (json_is(JSON_GET(result, "setup"), ALGAL_JSON_OBJECT))
        TRY(describe_check(out, store, JSON_GET(result, "setup"), err));
    EACH_ITEM (record, JSON_GET(result, "checks"))
        TRY(describe_check(out, store, *record, err));
    return ALGAL_OK;
}

static algal_status offer_patch(agent_turn *turn, const repair_status *status, algal_str checks, algal_error *err)
{
    algal_arena *arena = turn->arena;
    repo *target;
    change_set changes;
    json_items content = {};
    algal_str answer;
    TRY(repo_open(&target, arena, turn->session->cwd, err));
    TRY(repair_changes(&changes, arena, turn->session->store, status, err));
    PUSH(arena, &content, diffs_text_item(arena, checks));
    algal_str title = str_format(arena, "Apply the repair to %s? Every check passed.", diffs_count(arena, &changes));
    TRY(ask(&answer, turn,
            JSON_WITH(arena, diffs_fields(arena, turn->session, target, &changes, content), MEMBER("title", title)),
            JSON_ARRAY(arena, option(arena, "approve", "Apply", true), option(arena, "decline", "Decline", false)),
            err));
    if (!str_is(answer, "approve")) {
        session_say(turn->session, str_format(arena, "Nothing was changed. `algal repair patch %.*s` prints the patch.",
                                              STR_ARG(status->name)));
        return ALGAL_OK;
    }
    TRY_AT(apply_in_session(turn, target, &changes, err), err, "the repair %.*s was not applied",
           STR_ARG(status->name));
    TRY(undo_remember(turn, &changes, err));
    session_say(turn->session,
                str_format(arena, "Applied the repair `%.*s`. Nothing is committed, and `/undo` reverses it.",
                           STR_ARG(status->name)));
    return ALGAL_OK;
}

static algal_status report(agent_turn *turn, const repair_status *status, algal_error *err)
{
    algal_arena *arena = turn->arena;
    buffer text = {.arena = arena};
    TRY(describe_checks(&text, turn->session->store, status->result, err));
    if (repair_action_is(status, "review"))
        return offer_patch(turn, status, buffer_str(&text), err);

    algal_str advice = json_str(JSON_GET(status->result, "advice"));
    if (!status->result)
        buffer_add_cstr(&text, "The outcome of the attempt is unknown. The same `/repair` again asks what to do.");
    else if (repair_action_is(status, "already-passing"))
        buffer_add_cstr(&text, "The check already passes, so there is nothing to repair.");
    else
        buffer_printf(&text, "The repair `%.*s` was rejected: %s. Nothing was changed.", STR_ARG(status->name),
                      markdown_code(arena, json_str(JSON_GET(status->result, "reason"))).ptr);
    if (advice.ptr)
        buffer_printf(&text, "\n\n%s", markdown_plain(arena, advice).ptr);
    session_say(turn->session, buffer_str(&text));
    return ALGAL_OK;
}

algal_status repair_command(void *context, agent_turn *turn, algal_error *err)
{
    repair_request request;
    repair_status status;
    algal_host host = *turn->host;
    host.observer = (algal_observer){relay, .context = turn};
    repair_site site = {&host, context, ask_about_commands, turn};
    algal_str shepherd;
    TRY(read_request(&request, &shepherd, turn, err));
    if (shepherd.ptr)
        TRY(take_from_shepherd(&request, &site, shepherd, turn, err));
    TRY(repair_run(&status, turn->arena, &site, &request, err));
    if (algal_cancel_requested(turn->cancel))
        return FAIL(err, ALGAL_CANCELLED, "cancelled");
    if (status.attempt_open)
        TRY(resolve_unknown(&status, &site, &request, turn, err));
    return report(turn, &status, err);
}
