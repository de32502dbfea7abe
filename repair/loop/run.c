/* Starting a repair and carrying on with one. Whoever does either holds its lease, and so its checkout. */
#include "repair/loop/internal.h"

#include "kernel/base/text.h"
#include "kernel/os/durable.h"
#include "kernel/os/system.h"
#include "repair/git/remote.h"

constexpr size_t MADE_NAME_DIGITS = 10;

static algal_status hold(algal_arena *arena, algal_store *store, algal_str name, algal_error *err)
{
    store_lease *lease;
    TRY(store_try_lease(&lease, arena, store, STR_JOIN(arena, STR(REPAIR_SHELF "/"), name), 0, err));
    return lease ? ALGAL_OK : FAIL(err, ALGAL_RECOVERY_BLOCKED, "the repair %.*s is running now", STR_ARG(name));
}

/* Runs the process as far as it goes. With `fresh`, it is created first. */
static algal_status advance(repair_status *out, algal_arena *arena, const repair_site *site,
                            const algal_executor *agent, const algal_json *config, bool fresh, algal_error *err)
{
    SCOPED_ARENA(held);
    repair_session session = {&held, site, .agent = agent};
    algal_host host = {.store = site->host->store,
                       .observer = {site->host->observer.notify, nullptr, site->host->observer.context},
                       .cancel = site->host->cancel,
                       .timeout_ms = site->host->timeout_ms};
    const algal_manifest *manifest;
    TRY(config_read(&session.config, arena, config, err));
    const repair_request *asked = &session.config.asked;
    protection_request rules = {asked->checks, asked->protect, asked->allow_edit, session.config.subfolder};
    TRY(protection_of(&session.rules, &held, &rules, err));
    TRY(repair_equip(&manifest, &host, &held, &session, err));

    algal_str name = session.config.name;
    process_spec spec = {name, manifest, JSON_OBJECT(&held, MEMBER("in", JSON_OBJECT(&held, MEMBER("config", config)))),
                         PROCESS_MAX_GENERATIONS, .needs = STR("checkout")};
    SCOPED_ERROR(failure);
    process_state state;
    algal_status status = fresh ? process_start(&state, &held, &host, &spec, &failure)
                                : process_continue(&state, &held, &host, name, &failure);
    if (session.obstacle.code && (agent || session.obstacle.code != ALGAL_EFFECT_UNBOUND))
        status = error_move(&failure, &session.obstacle);
    algal_error_free(&session.obstacle);

    TRY(repair_find(out, arena, host.store, name, err));
    if (status != ALGAL_OK && !out->attempt_open)
        return error_move(err, &failure);
    if (out->process.status == PROCESS_FAILED)
        return FAIL_JOIN(err, out->process.receipt.failure.code, out->process.receipt.failure.message);
    return ALGAL_OK;
}

static algal_status remove_checkout(algal_store *store, algal_str name, algal_error *err)
{
    SCOPED_ARENA(scratch);
    const algal_json *record;
    TRY(store_read(&record, &scratch, store, RECORD_KEY(REPAIR_SHELF, name), err));
    algal_str folder = json_str(JSON_GET(record, "folder"));
    /* A store may come from elsewhere, and must not be able to name just any folder. */
    const char *slash = folder.ptr ? memrchr(folder.ptr, '/', folder.len) : nullptr;
    if (!slash || !str_ends_with(str_take(folder, (size_t)(slash - folder.ptr)), STR("/checkouts")) ||
        !str_starts_with(str_drop(folder, (size_t)(slash - folder.ptr) + 1), name))
        return ALGAL_OK;
    return checkout_remove(str_cstr(&scratch, folder), err);
}

static algal_status forget(algal_store *store, const repair_status *status, algal_error *err)
{
    SCOPED_ARENA(scratch);
    if (status->config)
        TRY(process_remove(store, status->name, err));
    TRY(remove_checkout(store, status->name, err));
    store_batch batch = {.arena = &scratch};
    batch_delete(&batch, RECORD_KEY(REPAIR_SHELF, status->name));
    return store_commit(store, &batch, err);
}

/* Where the request comes from, and what identifies it. */
typedef struct origin {
    const repair_request *request;
    repo *source;
    const algal_json *chosen;
} origin;

static algal_status locate(origin *out, algal_arena *arena, const repair_request *request, algal_error *err)
{
    const char *folder;
    out->request = request;
    TRY(path_resolve(&folder, arena, request->folder, err));
    TRY(repo_open(&out->source, arena, folder, err));
    if (request->objects)
        TRY(repo_borrow(out->source, request->objects, err));
    algal_str subfolder = str_of(folder);
    if (!text_is_utf8(subfolder) || !str_strip_prefix(&subfolder, str_of(repo_root(out->source))))
        return FAIL(err, ALGAL_PARSE_FAILED, "%s is not a UTF-8 path within a working tree", folder);
    str_strip_prefix(&subfolder, STR("/"));
    out->chosen = request_json(arena, request, out->source, subfolder.ptr);
    return ALGAL_OK;
}

static bool was_rejected(const repair_status *status)
{
    return repair_action_is(status, "rejected") && json_count(JSON_GET(status->result, "attempts"));
}

/* Who makes the attempts, and what they may do. */
static const algal_json *agent_json(algal_arena *arena, const algal_executor *agent)
{
    uint64_t allowed = executor_is_coding_agent(agent) ? coding_agent_allowed(agent) : 0;
    return JSON_OBJECT(arena, MEMBER("name", agent->name), MEMBER("configuration", agent->configuration),
                       MEMBER("allow", allowed));
}

/* Whether attempts were rejected, and the agent at hand is another or may do more: their verdict is not about it. */
static algal_status deserves_retry(bool *out, const repair_site *site, const repair_status *earlier, algal_error *err)
{
    SCOPED_ARENA(scratch);
    const algal_executor *agent = attempt_choose_agent(site->host);
    const algal_json *record;
    TRY(store_read(&record, &scratch, site->host->store, RECORD_KEY(REPAIR_SHELF, earlier->name), err));
    const algal_json *was = JSON_GET(record, "agent");
    *out = agent && was && was_rejected(earlier) && !algal_json_equal(was, agent_json(&scratch, agent));
    return ALGAL_OK;
}

/* The same request on the same source gets the same name, so that the same command carries on. */
static algal_status make_name(algal_str *out, algal_arena *arena, const repair_site *site, const origin *from,
                              algal_error *err)
{
    pinned state;
    TRY(checkout_preview(&state, from->source, from->request->revision, err));
    algal_digest digest = algal_json_digest(JSON_WITH(arena, from->chosen, MEMBER("tree", state.tree.hex)));
    algal_str base = *out = str_format(arena, "fix-%.*s", (int)MADE_NAME_DIGITS, DIGEST_HEX(digest));
    for (unsigned number = 2;; number++) {
        repair_status earlier;
        bool retry;
        TRY(repair_find(&earlier, arena, site->host->store, *out, err));
        TRY(deserves_retry(&retry, site, &earlier, err));
        if (!retry && !(from->request->past_rejections && was_rejected(&earlier)))
            return ALGAL_OK;
        *out = str_format(arena, "%s-%u", base.ptr, number);
    }
}

static algal_status start(repair_status *out, algal_arena *arena, const repair_site *site, const origin *from,
                          algal_str name, algal_error *err)
{
    const algal_executor *agent = attempt_choose_agent(site->host);
    if (!agent)
        return FAIL_HINT(err, ALGAL_EFFECT_UNBOUND, "pass --agent NAME or --agent-cmd SHELL, or run `algal setup`",
                         "a repair needs a coding agent");
    process_state other;
    TRY(process_peek(&other, arena, site->host->store, name, err));
    if (other.json)
        return FAIL(err, ALGAL_PARSE_FAILED, "the name %.*s belongs to another process", STR_ARG(name));

    /* Other stores may share this home, and have a repair of the same name. */
    const char *folder = path_join(arena, site->home, "checkouts");
    TRY(folder_make_ignored(folder, err));
    TRY(path_resolve(&folder, arena, folder, err));
    folder = str_format(arena, "%s/%.*s-%s", folder, STR_ARG(name), os_random_hex(arena, 4).ptr).ptr;
    /* The folder is recorded before it is made, so that one left by a crash is found and removed. */
    store_batch batch = {.arena = arena};
    batch_put(&batch, RECORD_KEY(REPAIR_SHELF, name),
              JSON_OBJECT(arena, MEMBER("contract", "algal.repair-checkout.v1"), MEMBER("folder", folder),
                          MEMBER("agent", agent_json(arena, agent))));
    TRY(store_commit(site->host->store, &batch, err));
    pinned state;
    TRY(checkout_pin(&state, from->source, from->request->revision, folder, err));
    return advance(out, arena, site, agent, config_json(arena, from->chosen, name, folder, &state), true, err);
}

/* Whether an agent may have been paid for. Until then nothing is lost by starting again, with any options. */
static bool has_begun(const repair_status *status)
{
    const algal_json *first = JSON_GET(status->process.receipt.cells, "attempts/r0/agent");
    return status->config &&
           (status->process.status == PROCESS_UNCERTAIN || json_is_str(JSON_GET(first, "status"), STR("committed")));
}

static algal_status check_same_request(const repair_status *status, const origin *from, algal_error *err)
{
    const char *const keys[] = {"repository", "subfolder", "rev",     "task",      "setup",
                                "checks",     "carry",     "protect", "allowEdit", "attempts"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const algal_json *was = algal_json_get(status->config, str_of(keys[i]));
        const algal_json *is = algal_json_get(from->chosen, str_of(keys[i]));
        if (was && is ? !algal_json_equal(was, is) : was != is)
            return FAIL_HINT(err, ALGAL_DIGEST_MISMATCH, "give the new repair another name",
                             "the repair %.*s exists, and its `%s` differs", STR_ARG(status->name), keys[i]);
    }
    return ALGAL_OK;
}

/* A name that is used again must not pass an old verdict off as a new one. */
static algal_status check_verdict_holds(const repair_status *status, const repair_site *site, const origin *from,
                                        algal_error *err)
{
    pinned now;
    bool retry;
    TRY(checkout_preview(&now, from->source, from->request->revision, err));
    TRY(deserves_retry(&retry, site, status, err));
    bool same_source = json_is_str(JSON_GET(JSON_GET(status->config, "source"), "tree"), str_of(now.tree.hex)) ||
                       str_is(repair_checked_tree(status), now.tree.hex);
    if (same_source && !retry)
        return ALGAL_OK;
    return FAIL_HINT(err, ALGAL_DIGEST_MISMATCH,
                     "give the new repair another name, or none; `algal repair inspect` shows the old one",
                     "the repair %.*s has ended, and %s", STR_ARG(status->name),
                     same_source ? "had another agent or other permissions" : "the source has changed since");
}

static algal_status carry_on(repair_status *status, algal_arena *arena, const repair_site *site, algal_error *err)
{
    if (status->result || status->attempt_open)
        return ALGAL_OK;
    return advance(status, arena, site, attempt_choose_agent(site->host), status->config, false, err);
}

algal_status repair_run(repair_status *out, algal_arena *arena, const repair_site *site, const repair_request *request,
                        algal_error *err)
{
    SCOPED_ARENA(held);
    algal_store *store = site->host->store;
    algal_str name = request->name;
    if (str_is_id(name) && !request->checks.count) {
        TRY(repair_find(out, arena, store, name, err));
        if (out->config) {
            TRY(hold(&held, store, name, err));
            TRY(repair_inspect(out, arena, store, name, err));
            return carry_on(out, arena, site, err);
        }
    }

    origin from;
    TRY(request_check(request, err));
    TRY(locate(&from, arena, request, err));
    if (!name.ptr)
        TRY(make_name(&name, arena, site, &from, err));
    TRY(hold(&held, store, name, err));
    TRY(repair_find(out, arena, store, name, err));
    if (has_begun(out)) {
        TRY(check_same_request(out, &from, err));
        if (out->result && request->name.ptr)
            TRY(check_verdict_holds(out, site, &from, err));
        return carry_on(out, arena, site, err);
    }
    TRY(forget(store, out, err));
    return start(out, arena, site, &from, name, err);
}

algal_status repair_resolve(repair_status *out, algal_arena *arena, const repair_site *site, algal_str name,
                            bool validate, algal_error *err)
{
    SCOPED_ARENA(held);
    algal_store *store = site->host->store;
    TRY(repair_inspect(out, arena, store, name, err));
    TRY(hold(&held, store, name, err));
    TRY(repair_inspect(out, arena, store, name, err));
    if (!out->attempt_open)
        return FAIL(err, ALGAL_PARSE_FAILED, "the repair %.*s has no attempt whose outcome is unknown", STR_ARG(name));
    const algal_json *output = attempt_output(arena, validate ? "interrupted" : "discarded", nullptr, (algal_str){});
    TRY(process_settle(store, name, out->process.digest, (process_settlement){SETTLE_DONE, output}, err));
    return advance(out, arena, site, nullptr, out->config, false, err);
}

algal_status repair_clean(algal_store *store, algal_str name, algal_error *err)
{
    SCOPED_ARENA(held);
    repair_status status;
    TRY(hold(&held, store, name, err));
    TRY(repair_find(&status, &held, store, name, err));
    return status.result ? remove_checkout(store, name, err) : forget(store, &status, err);
}
