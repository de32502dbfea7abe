/* Reading the chain of states. Only what the head leads to is real: anything else was prepared and never committed. */
#include "kernel/application/session.h"

store_key app_head_key(application *self)
{
    return app_key(self, "applications", "", STR("head"));
}

store_key app_entry_key(application *self, const char *shelf, const algal_json *ref)
{
    return app_key(self, "applications", shelf, store_name_of(self->arena, digest_in(ref)));
}

static store_key backlog_key(application *self)
{
    return app_key(self, "ext/applications", "", STR("backlog"));
}

const algal_json *app_head(application *self)
{
    return GET(app_read(self, app_head_key(self), "head"), "state");
}

const algal_json *app_open(application *self, const algal_json *name, bool lock)
{
    app_select(self, name);
    const algal_json *head = app_head(self);
    REQUIRE(self, is_some(head), ALGAL_STORE_MISS, "there is no application %.*s", TEXT(name));
    return lock && app_lock(self) ? app_head(self) : head;
}

/* The command that a transition must have come from. */
static const algal_json *command_of(application *self, const algal_json *transition)
{
    json_items intents = {};
    EACH_ITEM (ref, GET(transition, "intents")) {
        const algal_json *intent = app_get(self, *ref, "intent");
        AGREE(self, count_in(GET(intent, "ordinal")) == intents.count && same_member(intent, transition, "operation"),
              "intent %.*s is out of place", TEXT(*ref));
        PUSH(self->arena, &intents,
             IS(GET(intent, "kind"), "deliver")
                 ? OBJECT(self, COPY(intent, "kind"), COPY(intent, "route"), COPY(intent, "message"))
                 : OBJECT(self, COPY(intent, "kind"), COPY(intent, "entrypoint"), COPY(intent, "input")));
    }
    return OBJECT(self, COPY(transition, "application"), COPY(transition, "operation"), COPY(transition, "kind"),
                  MEMBER("expectedHead", GET(transition, "previous")), COPY(transition, "revision"),
                  COPY(transition, "memory"), MEMBER("intents", json_array_of(self->arena, intents)),
                  COPY(transition, "evidence"), COPY(transition, "causedBy"));
}

static void check_step(application *self, const algal_json *state, const algal_json *transition)
{
    const algal_json *kind = GET(transition, "kind");
    bool is_first = IS(kind, "create");
    bool is_new_epoch = IS(kind, "activate") || IS(kind, "migrate");
    AGREE(self, is_first != is_some(GET(state, "previous")), "the first commit, and no other, has the kind create");
    const algal_json *before = is_first ? JSON_NULL : app_get(self, GET(state, "previous"), "state");
    AGREE(self,
          count_in(GET(state, "sequence")) == count_in(GET(before, "sequence")) + !is_first &&
              count_in(GET(state, "epoch")) == count_in(GET(before, "epoch")) + is_new_epoch,
          "a state's sequence or epoch does not follow from the one before");
    if (is_first || is_new_epoch)
        AGREE(self, same(GET(app_get(self, GET(state, "revision"), "revision"), "parent"), GET(before, "revision")),
              "the revision's parent must be the current revision, or null at first");
    else
        AGREE(self, same_member(state, before, "revision"), "only activate and migrate change the revision");
    if (IS(kind, "investigate"))
        AGREE(self, same_member(state, before, "memory") && json_count(GET(transition, "intents")),
              "investigate keeps the memory and needs an intent");
}

void app_check_link(application *self, const algal_json *state_ref)
{
    const algal_json *state = app_get(self, state_ref, "state");
    const algal_json *transition = app_get(self, GET(state, "transition"), "transition");
    const algal_json *request = ref_of(self, command_of(self, transition));
    AGREE(self,
          same_member(state, transition, "previous") && same_member(state, transition, "revision") &&
              same_member(state, transition, "memory") && same(request, GET(transition, "request")),
          "state %.*s does not match its transition", TEXT(state_ref));
    check_step(self, state, transition);
}

static const algal_json *previous_of(application *self, const algal_json *ref)
{
    return GET(app_get(self, ref, "state"), "previous");
}

void app_check_chain(application *self, const algal_json *head)
{
    for (const algal_json *ref = head; is_some(ref); ref = previous_of(self, ref))
        app_check_link(self, ref);
}

const algal_json *app_find_operation(application *self, const algal_json *operation, const algal_json *head)
{
    const algal_json *record = app_read(self, app_entry_key(self, "/operations", operation), "operation");
    if (!is_some(record))
        return record;
    const algal_json *base = previous_of(self, GET(record, "state"));
    for (const algal_json *ref = head; is_some(ref) && !same(ref, base); ref = previous_of(self, ref))
        if (same(ref, GET(record, "state")))
            return record;
    return JSON_NULL;
}

static void add_if_unsettled(json_items *out, application *self, const algal_json *intent, const algal_json *source)
{
    const algal_json *dispatch = app_read(self, app_entry_key(self, "/outbox", intent), "dispatch");
    if (!IS(GET(dispatch, "status"), "settled"))
        PUSH(self->arena, out,
             OBJECT(self, MEMBER("intent", intent), MEMBER("sourceState", source), MEMBER("dispatch", dispatch)));
}

/* The backlog is only a shortcut, and counts only if the head leads to its state. */
json_items app_unsettled(application *self, const algal_json *head)
{
    const algal_json *backlog = app_read(self, backlog_key(self), "backlog");
    json_items later = {};
    const algal_json *ref = head;
    for (; is_some(ref) && !same(ref, GET(backlog, "state")); ref = previous_of(self, ref))
        PUSH(self->arena, &later, ref);

    json_items unsettled = {};
    if (is_some(ref))
        EACH_ITEM (entry, GET(backlog, "intents"))
            add_if_unsettled(&unsettled, self, GET(*entry, "intent"), GET(*entry, "sourceState"));
    while (later.count) {
        const algal_json *source = later.items[--later.count];
        const algal_json *transition = app_get(self, GET(app_get(self, source, "state"), "transition"), "transition");
        EACH_ITEM (intent, GET(transition, "intents"))
            add_if_unsettled(&unsettled, self, *intent, source);
    }
    return unsettled;
}

void app_stage_backlog(application *self, const algal_json *head, json_items unsettled)
{
    json_items entries = {};
    EACH (entry, unsettled)
        PUSH(self->arena, &entries, json_without(self->arena, *entry, STR("dispatch")));
    const algal_json *body =
        OBJECT(self, MEMBER("state", head), MEMBER("intents", json_array_of(self->arena, entries)));
    batch_put(&self->batch, backlog_key(self), app_record(self, "backlog", body));
}

const algal_json *app_inspect(application *self, const algal_json *input)
{
    app_select(self, input);
    const algal_json *head = app_head(self);
    if (!is_some(head))
        return head;
    app_check_chain(self, head);
    const algal_json *state = app_get(self, head, "state");
    const algal_json *transition = app_get(self, GET(state, "transition"), "transition");
    return OBJECT(self, MEMBER("state", head), COPY(state, "sequence"), COPY(state, "epoch"), COPY(state, "revision"),
                  COPY(state, "memory"), COPY(transition, "kind"));
}

const algal_json *app_pending(application *self, const algal_json *input)
{
    json_items unsettled = app_unsettled(self, app_open(self, input, false));
    return OBJECT(self, MEMBER("pending", json_array_of(self->arena, unsettled)));
}
