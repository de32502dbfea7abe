#include "adapters/agents/xcb.h"

#include "adapters/agents/agent.h"
#include "adapters/agents/presets.h"
#include "kernel/base/text.h"
#include "kernel/run/run.h"

constexpr size_t MAX_PROMPT_BYTES = 262'144;
/* Its text is at most 256 KiB, of which each byte may take six in JSON. */
constexpr size_t MAX_ENVELOPE_BYTES = 2'097'152;
/* After SIGTERM it cancels its provider, waits for it, and still reports. */
constexpr int64_t REPORT_GRACE_MS = 10'000;

typedef struct envelope {
    const algal_json *valid; /* all of it, if it is of version 1 */
    algal_str state;
    algal_str terminal;
    algal_str effects;
    algal_str failure;
    bool joined;
    bool needs_attention;
    algal_str diagnostic;
    algal_str error_code; /* of the other form, `{ok:false,error}` */
    algal_str remedy;
} envelope;

static envelope read_envelope(algal_arena *arena, child_output output)
{
    SCOPED_ERROR(ignored);
    const algal_json *json;
    if (output.omitted > 0 || algal_json_parse(&json, arena, output.head, &ignored) != ALGAL_OK)
        return (envelope){};
    const algal_json *error = JSON_GET(json, "error");
    const algal_json *outcome = JSON_GET(json, "outcome");
    const algal_json *failure = JSON_GET(outcome, "failure");
    uint64_t version;
    bool known = json_to_count(&version, JSON_GET(json, "version")) && version == 1;
    return (envelope){
        .valid = known && json_is(outcome, ALGAL_JSON_OBJECT) ? json : nullptr,
        .state = json_str(JSON_GET(json, "state")),
        .terminal = json_str(JSON_GET(outcome, "terminal")),
        .effects = json_str(JSON_GET(outcome, "effects")),
        .failure = failure && failure->kind != ALGAL_JSON_NULL ? json_show(arena, failure) : (algal_str){},
        .joined = json_is_true(JSON_GET(outcome, "joined")),
        .needs_attention = json_is_true(JSON_GET(outcome, "pending_attention")),
        .diagnostic = json_str(error ? JSON_GET(error, "message") : JSON_GET(json, "diagnostic")),
        .error_code = json_str(JSON_GET(error, "code")),
        .remedy = json_str(JSON_GET(error, "next")),
    };
}

static algal_completion completion_of(const envelope *report)
{
    if (!report->valid) {
        bool refused =
            str_is(report->error_code, "invalid-input") || str_is(report->error_code, "provider-not-started");
        return refused ? ALGAL_NOT_RUN : ALGAL_UNKNOWN;
    }
    bool untouched = str_is(report->effects, "none");
    if (!report->joined || (!untouched && !str_is(report->effects, "settled")))
        return ALGAL_UNKNOWN;
    return untouched && str_is(report->failure, "authentication") ? ALGAL_NOT_RUN : ALGAL_DONE;
}

static bool is_success(const envelope *report)
{
    return completion_of(report) == ALGAL_DONE && str_is(report->terminal, "completed") &&
           str_is(report->state, "idle") && !report->needs_attention && !report->failure.ptr;
}

/* Why it did not succeed, in xcb's own terms. */
static algal_str cause_of(algal_arena *arena, const envelope *report, const child_result *result)
{
    if (!report->valid && !report->error_code.ptr)
        return str_format(arena, "it %s and gave no report that ALGAL can read",
                          child_exit_describe(arena, result->exit));
    algal_str cause = report->error_code;
    if (report->valid)
        cause = report->failure.ptr                      ? report->failure
                : !str_is(report->state, "idle")         ? report->state
                : !str_is(report->terminal, "completed") ? report->terminal
                : report->needs_attention                ? STR("it waits for attention")
                                                         : STR("its effects are not settled");
    return text_head(report->diagnostic.len > 0 ? STR_JOIN(arena, cause, STR(": "), report->diagnostic) : cause, 1024);
}

static algal_status explain(algal_arena *arena, const envelope *report, const child_result *result, algal_error *err)
{
    algal_completion completion = completion_of(report);
    algal_str cause = cause_of(arena, report, result);
    const char *doubt = completion == ALGAL_UNKNOWN ? "; its outcome is unknown" : "";
    if (result->ending == CHILD_CANCELLED)
        return FAIL(err, ALGAL_CANCELLED, "cancelled");
    if (result->ending == CHILD_TIMED_OUT)
        algal_error_set(err, ALGAL_BUDGET_EXHAUSTED, "xcb timed out%s", doubt);
    else if (completion == ALGAL_NOT_RUN)
        algal_error_set(err, ALGAL_EFFECT_UNBOUND, "xcb could not start the task: %.*s", STR_ARG(cause));
    else
        algal_error_set(err, ALGAL_EFFECT_FAILED, "xcb did not finish the task: %.*s%s", STR_ARG(cause), doubt);

    algal_str remedy = report->remedy;
    if (!remedy.ptr && str_is(report->failure, "authentication"))
        remedy = str_of(coding_preset_named(STR("xcb"))->program.sign_in);
    algal_str tail = result->err.omitted > 0 ? result->err.tail : result->err.head;
    delegate_hint(err, remedy, str_trim(text_repair(arena, tail)));
    return err->code;
}

algal_status xcb_run(xcb_outcome *out, algal_arena *arena, const xcb_choice *xcb, const xcb_task *task,
                     algal_error *err)
{
    *out = (xcb_outcome){.completion = ALGAL_NOT_RUN};
    if (task->prompt.len > MAX_PROMPT_BYTES)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "the task is over xcb's limit of 256 KiB");
    const char *argv[10] = {xcb->executable, "--json", "--cwd", task->workspace, "run"};
    const char **next = argv + 5;
    if (xcb->account) {
        *next++ = "--account";
        *next++ = xcb->account;
    }
    if (xcb->model) {
        *next++ = "--model";
        *next = xcb->model;
    }
    child_options options = {.input = task->prompt,
                             .timeout_ms = task->timeout_ms,
                             .cancel = task->cancel,
                             .grace_ms = REPORT_GRACE_MS,
                             .out = {.head = task->max_envelope_bytes ? task->max_envelope_bytes : MAX_ENVELOPE_BYTES},
                             .err = {.tail = 4096}};
    child_result result;
    algal_status started = child_run(
        &result, arena, &(child_command){argv, .cwd = task->workspace, .withheld = task->withheld}, &options, err);
    if (started != ALGAL_OK)
        return err->code = started == ALGAL_CANCELLED ? started : ALGAL_EFFECT_UNBOUND;

    envelope report = read_envelope(arena, result.out);
    *out = (xcb_outcome){completion_of(&report), report.valid, json_str(JSON_GET(report.valid, "session")),
                         json_str(JSON_GET(report.valid, "text")), result.exit};
    /* It may have finished just as we told it to stop; its report is what counts. */
    return is_success(&report) ? ALGAL_OK : explain(arena, &report, &result, err);
}

/* ---- As an executor ---- */

static algal_status work(coding_report *out, const coding_agent *agent, const coding_task *task, const algal_call *call,
                         algal_error *err)
{
    xcb_outcome outcome;
    xcb_task request = {task->prompt, task->workspace, call->timeout_ms, .cancel = call->host->cancel,
                        .withheld = call->host->withheld};
    algal_status status = xcb_run(&outcome, call->arena, &agent->xcb, &request, err);
    algal_str text = outcome.text.ptr ? outcome.text : STR("");
    *out = (coding_report){outcome.completion, outcome.envelope != nullptr, text, .last_message = text};
    if (text.len > 0)
        call_notify(call, (algal_event){ALGAL_EVENT_TEXT, .text = text});
    return status;
}

/* Even listing its models may touch its accounts, so it is only looked for. */
static algal_status check_entry(algal_str *out, void *context, const algal_call *call, algal_error *err)
{
    const char *name = ((const coding_agent *)context)->xcb.executable;
    const char *path = child_find_program(call->arena, name);
    if (!path)
        return FAIL_HINT(err, ALGAL_EFFECT_UNBOUND, "install xcb, or give its path in `executable`",
                         "there is no program %s", name);
    *out = str_format(call->arena, "%s is installed", path);
    return ALGAL_OK;
}

static const char *read_choice_of(algal_arena *arena, json_cursor at)
{
    return str_copy(arena, entry_read_optional_name(at, 128)).ptr;
}

static const algal_json *read_entry(algal_executor *out, const entry_source *source)
{
    algal_arena *arena = source->arena;
    json_cursor at = source->at;
    READ_KEYS(at, "kind", "executable", "cwd", "account", "model");
    coding_agent *agent = NEW(arena, coding_agent);
    *agent = (coding_agent){.program.name = "xcb", .allow = ~0U, .work = work};
    agent->xcb.executable = str_cstr(arena, entry_read_name(AT(at, "executable"), 4096));
    agent->xcb.account = read_choice_of(arena, AT(at, "account"));
    agent->xcb.model = read_choice_of(arena, AT(at, "model"));
    agent->cwd = entry_read_folder(arena, AT(at, "cwd"));
    coding_executor_init(out, agent);
    return JSON_WITH(arena, at.value, MEMBER("cwd", entry_or_null(AT(at, "cwd"))),
                     MEMBER("account", entry_or_null(AT(at, "account"))),
                     MEMBER("model", entry_or_null(AT(at, "model"))));
}

const executor_kind xcb_kind = {.name = "xcb", .read = read_entry, .check = check_entry};
