/*
 * Carrying out intents. `started` is durable before any effect, and dispatch never touches an intent that has a record.
 * A delivery is a mailbox message under the dispatch's identity and an episode is a process with a fixed name, so
 * reconciling can go on from wherever the first attempt stopped.
 */
#include "kernel/application/session.h"
#include "kernel/process/mailbox.h"
#include "kernel/process/process.h"

constexpr size_t PROCESS_NAME_DIGITS = 62;

/* With `observe` access an episode gets no tool that writes and no executor with side effects. */
static algal_host host_for(application *self, const algal_json *access)
{
    algal_host host = *self->host;
    if (!IS(access, "observe"))
        return host;
    algal_tool *tools = NEW_ARRAY(self->arena, algal_tool, host.tool_count);
    algal_executor *executors = NEW_ARRAY(self->arena, algal_executor, host.executor_count);
    host.tool_count = host.executor_count = 0;
    for (size_t i = 0; i < self->host->tool_count; i++)
        if (!self->host->tools[i].signature.writes)
            tools[host.tool_count++] = self->host->tools[i];
    for (size_t i = 0; i < self->host->executor_count; i++)
        if (!self->host->executors[i].side_effects)
            executors[host.executor_count++] = self->host->executors[i];
    host.tools = tools;
    host.executors = executors;
    return host;
}

/* ---- Planning ---- */

static const algal_json *plan_delivery(application *self, const algal_json *intent)
{
    const algal_json *route = list_find(GET(app_policy(self), "routes"), "route", GET(intent, "route"));
    REQUIRE(self, is_some(route), ALGAL_CAPABILITY_DENIED, "the policy has no route %.*s", TEXT(GET(intent, "route")));
    mailbox_config box = {};
    ATTEMPT(self, mailbox_open(&box, self->arena, self->host->store, json_str(GET(route, "recipient")), MAILBOX_SEND,
                               self->err));
    const algal_json *message = app_get(self, GET(intent, "message"), nullptr);
    REQUIRE(self, message->size <= box.max_message_bytes, ALGAL_BUDGET_EXHAUSTED,
            "the message is too large for mailbox %.*s", STR_ARG(box.name));
    return OBJECT(self, MEMBER("kind", "delivery"), COPY(route, "recipient"), COPY(route, "hostProfile"));
}

static const algal_json *plan_episode(application *self, const algal_json *entry, const algal_json *intent,
                                      const algal_json *head)
{
    const algal_json *policy = app_policy(self);
    const algal_json *access = GET(policy, "episodeAccess");
    const algal_json *source = app_get(self, GET(entry, "sourceState"), "state");
    const algal_json *now = app_get(self, head, "state");
    REQUIRE(self, same_member(source, now, "revision") && same_member(source, now, "memory"), ALGAL_CAPABILITY_DENIED,
            "the revision or the memory has changed since this episode was queued");
    REQUIRE(self, IS(access, "observe") || same(GET(entry, "sourceState"), head), ALGAL_CAPABILITY_DENIED,
            "an episode that may write must come from the head");
    const algal_json *entrypoint = app_entrypoint(self, GET(source, "revision"), GET(intent, "entrypoint"));
    app_require_support(self, head, entrypoint);
    const algal_manifest *manifest = app_manifest(self, GET(entrypoint, "manifest"));
    algal_host host = host_for(self, access);
    const program *graph = nullptr;
    if (app_ok(self) && !app_note(self, program_compile(&graph, self->arena, &host, manifest, 0, self->err)))
        error_at(self->err, "with %.*s access", TEXT(access));

    algal_digest name = algal_json_digest(OBJECT(self, MEMBER("contract", "algal.application-process-name.v1"),
                                                 COPY(intent, "application"), COPY(entry, "intent")));
    const algal_json *binding =
        OBJECT(self, COPY(intent, "application"), COPY(entry, "intent"), COPY(entry, "sourceState"),
               COPY(source, "revision"), COPY(source, "memory"), COPY(source, "epoch"), COPY(intent, "entrypoint"),
               COPY(entrypoint, "manifest"), MEMBER("arguments", GET(intent, "input")),
               MEMBER("process", str_format(self->arena, "a-%.*s", (int)PROCESS_NAME_DIGITS, DIGEST_HEX(name))),
               COPY(entrypoint, "maxGenerations"), COPY(policy, "hostProfile"), MEMBER("access", access));
    return OBJECT(self, MEMBER("kind", "episode"), MEMBER("binding", app_record(self, "episode", binding)));
}

/* The `started` record, or an `admission-denied` one. */
static const algal_json *plan(application *self, const algal_json *entry, const algal_json *head)
{
    const algal_json *intent = app_get(self, GET(entry, "intent"), "intent");
    if (!app_ok(self))
        return JSON_NULL;
    const algal_json *chosen =
        IS(GET(intent, "kind"), "deliver") ? plan_delivery(self, intent) : plan_episode(self, entry, intent, head);
    const algal_json *subject = OBJECT(self, COPY(intent, "application"), COPY(entry, "intent"));
    if (!app_ok(self) && self->status != ALGAL_IO_FAILED)
        return JSON_WITH(self->arena, subject, MEMBER("contract", "algal.application-admission-denied.v1"),
                         COPY(entry, "sourceState"), MEMBER("currentState", head), MEMBER("status", "denied"),
                         MEMBER("reason", app_take_failure(self)));
    const algal_json *identity = JSON_WITH(
        self->arena, subject, MEMBER("contract", "algal.application-dispatch-identity.v1"), MEMBER("plan", chosen));
    return app_record(self, "dispatch",
                      JSON_WITH(self->arena, subject, COPY(entry, "sourceState"), MEMBER("plan", chosen),
                                MEMBER("configurationDigest", app_put(self, nullptr, app_policy(self))),
                                MEMBER("identity", ref_of(self, identity)), MEMBER("status", "started"),
                                MEMBER("result", JSON_NULL), MEMBER("reason", JSON_NULL)));
}

/* ---- Effects ---- */

static const algal_json *deliver(application *self, const algal_json *record)
{
    const algal_json *intent = app_get(self, GET(record, "intent"), "intent");
    const algal_json *message = app_get(self, GET(intent, "message"), nullptr);
    ATTEMPT(self, mailbox_send(&(algal_digest){}, self->host->store, json_str(GET(GET(record, "plan"), "recipient")),
                               message, digest_in(GET(record, "identity")), self->err));
    return PUT(self, "dispatch-result", MEMBER("kind", "delivery"), COPY(intent, "message"),
               MEMBER("idempotencyKey", GET(record, "identity")));
}

/* A process that waits with no generation left can never go on, and must not hold the application up. */
static bool is_over(const process_state *state)
{
    return process_has_ended(state) ||
           (state->status == PROCESS_SUSPENDED && state->generation >= state->max_generations);
}

static const algal_json *run_episode(application *self, const algal_json *binding)
{
    algal_host host = host_for(self, GET(binding, "access"));
    /* `needs` keeps workers away, since theirs is not the host that the policy admitted. */
    process_spec spec = {json_str(GET(binding, "process")), app_manifest(self, GET(binding, "manifest")),
                         app_get(self, GET(binding, "arguments"), nullptr),
                         (unsigned)count_in(GET(binding, "maxGenerations")), .needs = STR("application")};
    process_state state = {};
    ATTEMPT(self, process_find(&state, self->arena, host.store, spec.name, self->err));
    if (state.json) {
        AGREE(self,
              digest_equal(state.manifest_digest, digest_in(GET(binding, "manifest"))) && same(state.args, spec.args),
              "process %.*s is not this episode", STR_ARG(spec.name));
        if (!is_over(&state))
            ATTEMPT(self, process_continue(&state, self->arena, &host, spec.name, self->err));
    } else {
        ATTEMPT(self, process_start(&state, self->arena, &host, &spec, self->err));
    }
    if (!REQUIRE(self, is_over(&state), ALGAL_EFFECT_SUSPENDED, "process %.*s is waiting", STR_ARG(spec.name)))
        return JSON_NULL;
    const algal_json *ref = app_put(self, nullptr, binding);
    const algal_json *outcome =
        PUT(self, nullptr, MEMBER("contract", "algal.episode-outcome.v1"), MEMBER("binding", ref),
            MEMBER("processState", state.digest), MEMBER("receipt", state.receipt.json));
    return PUT(self, "dispatch-result", MEMBER("kind", "episode"), MEMBER("binding", ref), COPY(binding, "process"),
               MEMBER("outcome", outcome));
}

static bool save(application *self, const algal_json *record)
{
    batch_barrier(&self->batch);
    batch_put(&self->batch, app_entry_key(self, "/outbox", GET(record, "intent")), record);
    return app_flush(self);
}

static const algal_json *carry_out(application *self, const algal_json *record)
{
    if (!app_ok(self))
        return JSON_NULL;
    const algal_json *binding = GET(GET(record, "plan"), "binding");
    const algal_json *result = is_some(binding) ? run_episode(self, binding) : deliver(self, record);
    const char *status = "settled";
    const algal_json *reason = JSON_NULL;
    if (!app_ok(self)) {
        bool waits = self->status == ALGAL_EFFECT_SUSPENDED || self->status == ALGAL_RECOVERY_BLOCKED ||
                     self->status == ALGAL_MAILBOX_FULL;
        status = waits ? "blocked" : "uncertain";
        reason = app_take_failure(self);
    }
    record =
        JSON_WITH(self->arena, record, MEMBER("status", status), MEMBER("result", result), MEMBER("reason", reason));
    save(self, record);
    return record;
}

const algal_json *app_dispatch(application *self, const algal_json *name, size_t max)
{
    const algal_json *head = app_open(self, name, true);
    app_policy(self);
    /* No effect may rest on a head that a power cut could still take back. */
    app_confirm(self, head);
    json_items unsettled = app_unsettled(self, head);
    json_items records = {};
    EACH (entry, unsettled) {
        if (!max || algal_cancel_requested(self->host->cancel))
            break;
        const algal_json *record = GET(*entry, "dispatch");
        if (!is_some(record)) {
            record = plan(self, *entry, head);
            if (IS(GET(record, "status"), "started") && save(self, record)) {
                record = carry_out(self, record);
                max--;
            }
        }
        PUSH(self->arena, &records, record);
    }
    return OBJECT(self, MEMBER("dispatches", json_array_of(self->arena, records)));
}

const algal_json *app_reconcile(application *self, const algal_json *name, const algal_json *intent)
{
    app_check(self, intent, "digest");
    app_open(self, name, true);
    const algal_json *policy = app_policy(self);
    const algal_json *record = app_read(self, app_entry_key(self, "/outbox", intent), "dispatch");
    REQUIRE(self, is_some(record), ALGAL_STORE_MISS, "intent %.*s has not been dispatched", TEXT(intent));
    if (IS(GET(record, "status"), "settled"))
        return record;
    /* The frontier may have moved: what was begun must still be able to end. */
    const algal_json *then = app_get(self, GET(record, "configurationDigest"), "host");
    AGREE(self, same(policy, JSON_WITH(self->arena, then, COPY(policy, "frontier"))),
          "this intent was dispatched under another policy");
    return carry_out(self, record);
}
