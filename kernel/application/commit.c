/* The one way that a head moves. A commit reads the head and what it cites, so its cost does not grow with history. */
#include "kernel/application/session.h"
#include "kernel/process/process.h"

constexpr size_t MAX_UNSETTLED = 128;

static const algal_json *stage_state(application *self, const algal_json *command, const algal_json *before)
{
    json_items intents = {};
    EACH_ITEM (asked, GET(command, "intents"))
        PUSH(self->arena, &intents,
             app_put(self, "intent",
                     JSON_WITH(self->arena, *asked, MEMBER("contract", "algal.application-intent.v1"),
                               COPY(command, "application"), COPY(command, "operation"),
                               MEMBER("ordinal", intents.count))));
    const algal_json *kind = GET(command, "kind");
    const algal_json *previous = GET(command, "expectedHead");
    const algal_json *transition =
        PUT(self, "transition", COPY(command, "application"), COPY(command, "operation"), MEMBER("kind", kind),
            MEMBER("request", ref_of(self, command)), MEMBER("previous", previous), COPY(command, "revision"),
            COPY(command, "memory"), MEMBER("intents", json_array_of(self->arena, intents)), COPY(command, "evidence"),
            COPY(command, "causedBy"));
    return PUT(self, "state", COPY(command, "application"),
               MEMBER("sequence", count_in(GET(before, "sequence")) + is_some(before)),
               MEMBER("epoch", count_in(GET(before, "epoch")) + (IS(kind, "activate") || IS(kind, "migrate"))),
               COPY(command, "revision"), COPY(command, "memory"), MEMBER("previous", previous),
               MEMBER("transition", transition));
}

static void admit_memory(application *self, const algal_json *command, const algal_json *before)
{
    const algal_json *memory = app_get(self, GET(command, "memory"), "memory");
    const algal_json *revision = app_get(self, GET(command, "revision"), "revision");
    AGREE(self, same_member(memory, revision, "schema"), "the memory and the revision have different schemas");
    if (same_member(command, before, "memory"))
        return;
    if (is_some(before) && !IS(GET(command, "kind"), "migrate"))
        AGREE(self, same(GET(memory, "previous"), GET(before, "memory")),
              "the new memory must have the current one as previous");
    app_check_memory(self, GET(command, "memory"));
}

static void admit_episode(application *self, const algal_json *command, const algal_json *before,
                          const algal_json *intent)
{
    AGREE(self, same_member(command, before, "revision") && same_member(command, before, "memory"),
          "a commit that starts an episode cannot also change the revision or the memory");
    const algal_json *entrypoint = app_entrypoint(self, GET(command, "revision"), GET(intent, "entrypoint"));
    const algal_json *derivation = app_require_support(self, GET(command, "expectedHead"), entrypoint);
    AGREE(self, list_has(GET(command, "evidence"), derivation),
          "the evidence must cite the derivation that supports %.*s at the head", TEXT(GET(entrypoint, "name")));
    const algal_json *input = app_get(self, GET(intent, "input"), nullptr);
    bool is_arguments = json_is(input, ALGAL_JSON_OBJECT) && input->size <= PROCESS_MAX_ARGS_BYTES;
    EACH_MEMBER (ports, input)
        is_arguments &= json_is(ports->value, ALGAL_JSON_OBJECT);
    REQUIRE(self, is_arguments, ALGAL_PARSE_FAILED,
            "an episode's input must be {CELL:{PORT:VALUE}}, of at most %zu bytes", PROCESS_MAX_ARGS_BYTES);
}

static void admit(application *self, const algal_json *command, const algal_json *before, json_items unsettled)
{
    const algal_json *kind = GET(command, "kind");
    if (!same_member(command, before, "revision"))
        app_check_revision(self, GET(command, "revision"));
    if (IS(kind, "activate") || IS(kind, "migrate")) {
        app_check_successor(self, GET(before, "revision"), GET(command, "revision"));
        EACH (entry, unsettled)
            REQUIRE(self, !is_some(GET(*entry, "dispatch")), ALGAL_RECOVERY_BLOCKED,
                    "intent %.*s was begun and is not settled: reconcile it first", TEXT(GET(*entry, "intent")));
    }
    admit_memory(self, command, before);
    EACH_ITEM (ref, GET(command, "evidence"))
        app_get(self, *ref, nullptr);
    if (is_some(GET(command, "causedBy")))
        app_get(self, GET(command, "causedBy"), nullptr);
    EACH_ITEM (intent, GET(command, "intents")) {
        if (IS(GET(*intent, "kind"), "deliver"))
            app_get(self, GET(*intent, "message"), nullptr);
        else
            admit_episode(self, command, before, *intent);
    }
    if (IS(kind, "activate"))
        app_check_activation(self, command);
    if (IS(kind, "migrate"))
        app_check_migration(self, command);
}

/* An episode whose memory or revision has been left behind can never begin, so it gives way when room is short. */
static json_items make_room(application *self, json_items unsettled, const algal_json *before, size_t added)
{
    if (unsettled.count + added <= MAX_UNSETTLED)
        return unsettled;
    json_items kept = {};
    EACH (entry, unsettled) {
        const algal_json *source = app_get(self, GET(*entry, "sourceState"), "state");
        if (is_some(GET(*entry, "dispatch")) ||
            IS(GET(app_get(self, GET(*entry, "intent"), "intent"), "kind"), "deliver") ||
            (same_member(source, before, "revision") && same_member(source, before, "memory")))
            PUSH(self->arena, &kept, *entry);
    }
    REQUIRE(self, kept.count + added <= MAX_UNSETTLED, ALGAL_BUDGET_EXHAUSTED,
            "at most %zu intents may be unsettled: dispatch some first", MAX_UNSETTLED);
    return kept;
}

static void write_head(application *self, const algal_json *state_ref)
{
    const algal_json *head =
        app_record(self, "head", OBJECT(self, MEMBER("application", self->name), MEMBER("state", state_ref)));
    batch_barrier(&self->batch);
    batch_put(&self->batch, app_head_key(self), head);
    if (app_ok(self) && !app_flush(self))
        error_hint(self->err, "the commit may or may not have happened; the same command again finishes it");
}

static const algal_json *summary(application *self, const algal_json *state_ref)
{
    const algal_json *state = app_get(self, state_ref, "state");
    return OBJECT(self, MEMBER("state", state_ref), COPY(state, "transition"), COPY(state, "revision"),
                  COPY(state, "memory"));
}

/* Whoever wrote the head may have died before syncing it. */
const algal_json *app_confirm(application *self, const algal_json *state_ref)
{
    write_head(self, app_head(self));
    return summary(self, state_ref);
}

static void stage_operation(application *self, const algal_json *command, const algal_json *state_ref)
{
    const algal_json *body =
        OBJECT(self, COPY(command, "application"), COPY(command, "operation"), MEMBER("request", ref_of(self, command)),
               COPY(app_get(self, state_ref, "state"), "transition"), MEMBER("state", state_ref));
    batch_barrier(&self->batch);
    batch_put(&self->batch, app_entry_key(self, "/operations", GET(command, "operation")),
              app_record(self, "operation", body));
}

const algal_json *app_commit(application *self, const algal_json *input)
{
    app_check(self, input, "command");
    app_select(self, GET(input, "application"));
    app_policy(self);
    app_lock(self);
    const algal_json *head = app_head(self);
    const algal_json *done = app_find_operation(self, GET(input, "operation"), head);
    if (is_some(done)) {
        AGREE(self, same(GET(done, "request"), ref_of(self, input)), "this operation was used for another command");
        return app_confirm(self, GET(done, "state"));
    }
    if (!AGREE(self, same(head, GET(input, "expectedHead")), "expectedHead is not the head, which is %.*s",
               STR_ARG(json_show(self->arena, head))))
        return JSON_NULL;

    const algal_json *before = is_some(head) ? app_get(self, head, "state") : JSON_NULL;
    const algal_json *state = stage_state(self, input, before);
    app_check_link(self, state);
    json_items unsettled = make_room(self, app_unsettled(self, head), before, json_count(GET(input, "intents")));
    admit(self, input, before, unsettled);
    stage_operation(self, input, state);
    if (is_some(head))
        app_stage_backlog(self, head, unsettled);
    write_head(self, state);
    return summary(self, state);
}

const algal_json *app_advance(application *self, const algal_json *base, const algal_json *changes)
{
    const algal_json *state = is_some(base) ? app_get(self, base, "state") : JSON_NULL;
    const algal_json *command =
        OBJECT(self, MEMBER("application", self->name), MEMBER("expectedHead", base), COPY(changes, "kind"),
               MEMBER("revision", or_else(GET(changes, "revision"), GET(state, "revision"))),
               MEMBER("memory", or_else(GET(changes, "memory"), GET(state, "memory"))),
               MEMBER("intents", or_else(GET(changes, "intents"), json_empty_array())),
               MEMBER("evidence", set_union(self, GET(changes, "evidence"), JSON_NULL)), COPY(changes, "causedBy"));
    const algal_json *operation = or_else(GET(changes, "operation"), ref_of(self, command));
    return app_commit(self, JSON_WITH(self->arena, command, MEMBER("operation", operation)));
}
