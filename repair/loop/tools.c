/* The host tools of the repair organism. Checks and capture touch only our own checkout, so both are safe to repeat. */
#include "repair/loop/internal.h"

#include "adapters/github/login.h"
#include "kernel/base/text.h"
#include "kernel/manifest/ports.h"
#include "kernel/os/file.h"
#include "kernel/run/run.h"
#include "repair/check.h"

constexpr size_t KEPT_OUTPUT_BYTES = 24'576;
constexpr uint64_t FLOOD_BYTES = UINT64_C(2) << 30;
constexpr size_t MAX_NAME_BYTES = 200;
constexpr size_t MAX_PATH_SHOWN = 400;

static const char repair_organism[] = {
#embed "repair/loop/repair.algal.json"
};
static const char attempt_organism[] = {
#embed "repair/loop/attempt.algal.json"
};

void session_progress(const algal_call *call, algal_str text)
{
    call_notify(call, (algal_event){ALGAL_EVENT_UPDATE, .value = JSON_OBJECT(call->arena, MEMBER("title", text))});
}

algal_status session_suspend(algal_answer *out, repair_session *session, algal_error *err)
{
    out->completion = ALGAL_NOT_RUN;
    error_move(&session->obstacle, err);
    return FAIL(err, ALGAL_EFFECT_SUSPENDED, "the repair cannot go on yet");
}

static algal_status carry(checkout *work, const repair_config *config, algal_str glob, algal_error *err)
{
    SCOPED_ARENA(scratch);
    str_list readings = glob_readings(&scratch, glob, config->subfolder);
    EACH (reading, readings)
        TRY(checkout_carry(work, config->repository, *reading, err));
    return ALGAL_OK;
}

/* Such a check would run in the person's tree, and never see the patch. What is ignored there, it may name. */
static algal_status refuse_own_tree(const checkout *work, const char *repository, algal_str check, algal_error *err)
{
    for (algal_str rest = check, before; str_split(&before, &rest, str_of(repository)) && rest.ptr;) {
        algal_str path = str_take(rest, strcspn(rest.ptr, " \t\n\"'`;:&|<>)"));
        bool starts_path = !before.len || strchr(" \t\n\"'`=:<>(", before.ptr[before.len - 1]);
        if (!starts_path || (path.len && !str_strip_prefix(&path, STR("/"))))
            continue;
        str_strip_suffix(&path, STR("/"));
        if (!path.len || checkout_pins(work, path))
            return FAIL_HINT(err, ALGAL_PARSE_FAILED, "checks run in a copy of it, so write the path as a relative one",
                             "the check `%.*s` names your own working tree", STR_ARG(check));
    }
    return ALGAL_OK;
}

algal_status session_checkout(checkout **out, repair_session *session, algal_error *err)
{
    const repair_config *config = &session->config;
    if (!session->work) {
        if (!file_is_folder(config->checkout))
            return FAIL_HINT(err, ALGAL_STORE_MISS, "`algal repair clean NAME` forgets the repair, to start it afresh",
                             "the checkout %s is gone", config->checkout);
        checkout *work;
        TRY(checkout_open(&work, session->arena, config->checkout, &config->source, err));
        EACH (check, config->asked.checks)
            TRY(refuse_own_tree(work, config->repository, *check, err));
        EACH (glob, config->asked.carry)
            TRY(carry(work, config, *glob, err));
        session->work = work;
    }
    *out = session->work;
    return ALGAL_OK;
}

static algal_status tree_named(object_name *out, const algal_json *value, algal_error *err)
{
    return object_name_parse(out, json_str(value)) ? ALGAL_OK : FAIL(err, ALGAL_PARSE_FAILED, "expected a tree's id");
}

/* ---- repair.checks.v1 ---- */

typedef struct trial {
    const algal_call *call;
    const char *folder;
    store_batch outputs;
    algal_str failure; /* the first */
    const char *advice;
    const char *const *env;
} trial;

static algal_status run_command(const algal_json **out, trial *state, algal_str command, bool is_setup,
                                algal_error *err)
{
    const algal_call *call = state->call;
    algal_arena *arena = call->arena;
    check what = {text_head(command, MAX_NAME_BYTES),
                  {CHILD_SHELL(command.ptr), .cwd = state->folder, .env = state->env},
                  call->timeout_ms,
                  KEPT_OUTPUT_BYTES,
                  FLOOD_BYTES};
    session_progress(call, STR_JOIN(arena, STR("Running "), what.name));
    check_result result;
    TRY(check_run(&result, arena, &what, call->host->cancel, err));
    *out =
        check_record(arena, &what, &result, batch_add_blob(&state->outputs, child_output_text(arena, result.output)));

    if (is_setup && !result.passed) {
        state->failure = STR("setup-failed");
        state->advice = "--setup must succeed in a fresh checkout; --carry GLOB copies in ignored files that it needs";
    } else if (!result.runnable && !state->advice) {
        state->failure = STR_JOIN(arena, STR("check-not-runnable:"), what.name);
        state->advice = "a command is missing or not executable in a fresh checkout; install what it needs with "
                        "--setup SHELL, or copy in ignored files with --carry GLOB";
    } else if (!result.passed && !state->failure.ptr) {
        state->failure = STR_JOIN(arena, STR("check-failed:"), what.name);
    }
    return ALGAL_OK;
}

static algal_status run_checks(const algal_json **out, repair_session *session, const algal_json *inputs,
                               const algal_call *call, algal_error *err)
{
    algal_arena *arena = call->arena;
    const repair_request *asked = &session->config.asked;
    checkout *work;
    object_name tree;
    TRY(tree_named(&tree, JSON_GET(inputs, "tree"), err));
    TRY(session_checkout(&work, session, err));
    TRY(checkout_reset(work, tree, call->host->cancel, err));

    trial state = {call, path_join(arena, checkout_path(work), session->config.subfolder), .outputs = {.arena = arena},
                   .env = asked->from_fork ? github_token_variables : nullptr};
    const algal_json *setup = nullptr;
    if (asked->setup.ptr)
        TRY(run_command(&setup, &state, asked->setup, true, err));
    json_items checks = {};
    for (size_t i = 0; i < asked->checks.count && (!setup || check_passed(setup)); i++) {
        const algal_json *record;
        TRY(run_command(&record, &state, asked->checks.items[i], false, err));
        PUSH(arena, &checks, record);
    }
    TRY(store_commit(call->host->store, &state.outputs, err));

    /* The next attempt starts from here, with whatever the commands have built. */
    object_name after;
    TRY(checkout_scan(&after, work, tree, err));
    const algal_json *record = JSON_OBJECT(arena, MEMBER("tree", tree.hex), MEMBER("treeAfter", after.hex),
                                           MEMBER("setup", setup), MEMBER("checks", json_array_of(arena, checks)),
                                           MEMBER("failure", state.failure), MEMBER("advice", state.advice));
    *out = JSON_OBJECT(arena, MEMBER("trial", record));
    return ALGAL_OK;
}

static algal_status call_checks(algal_answer *out, void *context, const algal_json *inputs, const algal_call *call,
                                algal_error *err)
{
    return run_checks(&out->output, context, inputs, call, err) ? session_suspend(out, context, err) : ALGAL_OK;
}

/* ---- repair.capture.v1 ---- */

static algal_status capture(const algal_json **out, repair_session *session, const algal_json *inputs,
                            const algal_call *call, algal_error *err)
{
    SCOPED_ARENA(scratch);
    const algal_json *before = JSON_GET(JSON_GET(inputs, "state"), "trial");
    checkout *work;
    object_name tree;
    object_name start;
    TRY(tree_named(&tree, JSON_GET(before, "tree"), err));
    TRY(tree_named(&start, JSON_GET(before, "treeAfter"), err));
    TRY(session_checkout(&work, session, err));
    if (!json_is_str(JSON_GET(JSON_GET(inputs, "report"), "ending"), STR("discarded")))
        TRY_AT(checkout_capture(&tree, work, tree, start, err), err, "%s", checkout_path(work));

    change_set changes;
    algal_str patch;
    TRY(checkout_changes(&changes, &scratch, work, tree, err));
    TRY(changes_patch(&patch, &scratch, &changes, PATCH_BYTES, err));
    store_batch batch = {.arena = &scratch};
    algal_digest patch_ref = batch_add_blob(&batch, patch);
    algal_digest changes_ref = batch_add_blob(&batch, changes_encode(&scratch, &changes));
    TRY(store_commit(call->host->store, &batch, err));

    /* The patch is kept whole, but no check ever runs on changed tests, and no later attempt inherits them. */
    str_list forbidden = {};
    EACH (file, changes.files)
        if (protection_forbids(session->rules, file) || checkout_is_filtered(work, file->path.ptr))
            PUSH(&scratch, &forbidden, file->path);
    if (forbidden.count)
        TRY(checkout_restore(&tree, work, tree, forbidden, err));

    algal_arena *arena = call->arena;
    const algal_json *record =
        JSON_OBJECT(arena, MEMBER("patchRef", patch_ref), MEMBER("changesRef", changes_ref),
                    MEMBER("changedFiles", changes.files.count),
                    MEMBER_IF(forbidden.count, "protected",
                              text_head(str_join(arena, forbidden.items, forbidden.count, STR(", ")), MAX_PATH_SHOWN)));
    *out = JSON_OBJECT(arena, MEMBER("tree", tree.hex), MEMBER("patch", record));
    return ALGAL_OK;
}

static algal_status call_capture(algal_answer *out, void *context, const algal_json *inputs, const algal_call *call,
                                 algal_error *err)
{
    algal_status status = capture(&out->output, context, inputs, call, err);
    if (status == ALGAL_BUDGET_EXHAUSTED)
        error_hint(err, "the attempt is kept: remove what is too large from its checkout, and run the command again");
    return status ? session_suspend(out, context, err) : ALGAL_OK;
}

/* ---- The host ---- */

static const algal_tool tools[] = {
    {.name = STR_INIT("repair.agent.v1"),
     .signature = {PORTS(PORT("state", JSON)), PORTS(PORT("report", JSON)), 500, true, 16'384},
     .untimed = true,
     .call = attempt_call},
    {.name = STR_INIT("repair.capture.v1"),
     .signature = {PORTS(PORT("report", JSON), PORT("state", JSON)), PORTS(PORT("patch", JSON), PORT("tree", TEXT)),
                   100, false, 16'384},
     .untimed = true,
     .call = call_capture},
    {.name = STR_INIT("repair.checks.v1"),
     .signature = {PORTS(PORT("tree", TEXT)), PORTS(PORT("trial", JSON)), 100, true, 32'768},
     .repeatable = true,
     .untimed = true,
     .call = call_checks},
};

static algal_status parse_organism(const algal_manifest **out, algal_arena *arena, algal_str text, algal_error *err)
{
    const algal_json *document;
    TRY(algal_json_parse(&document, arena, text, err));
    return algal_manifest_parse(out, arena, document, err);
}

algal_status repair_equip(const algal_manifest **out, algal_host *host, algal_arena *arena, repair_session *session,
                          algal_error *err)
{
    algal_tool *bound = arena_copy(arena, tools, sizeof tools);
    for (size_t i = 0; i < COUNT_OF(tools); i++)
        bound[i].context = session;
    host->tools = bound;
    host->tool_count = COUNT_OF(tools);

    const algal_manifest **child = NEW(arena, const algal_manifest *);
    TRY(parse_organism(child, arena, (algal_str){attempt_organism, sizeof attempt_organism}, err));
    host->modules = child;
    host->module_count = 1;
    algal_str text = {repair_organism, sizeof repair_organism};
    algal_str digest = digest_str(arena, algal_manifest_digest(*child));
    return parse_organism(out, arena, str_replace(arena, text, STR("CHILD"), digest), err);
}
