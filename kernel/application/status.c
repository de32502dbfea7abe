/* Where an application stands, by name and not by digest. Nothing is written. */
#include "kernel/application/session.h"

constexpr size_t SHOWN_STATES = 10;

static const algal_json *entrypoint_rows(application *self, const algal_json *head, const algal_json *revision)
{
    json_items rows = {};
    EACH_ITEM (entry, GET(revision, "entrypoints")) {
        const algal_json *query = GET(*entry, "applicability");
        const algal_json *derivation = app_get(self, app_derive(self, head, query), nullptr);
        PUSH(self->arena, &rows,
             OBJECT(self, MEMBER("entrypoint", GET(*entry, "name")), COPY(*entry, "manifest"),
                    MEMBER("when", GET(app_get(self, query, nullptr), "id")), COPY(derivation, "status"),
                    COPY(derivation, "reason")));
    }
    return json_array_of(self->arena, rows);
}

static const algal_json *claim_rows(application *self, const algal_json *memory)
{
    json_items standing = app_standing(self, memory);
    json_items rows[2] = {};
    EACH (ref, standing) {
        const algal_json *observation = app_observation(self, *ref);
        const algal_json *id = GET(app_get(self, GET(observation, "procedure"), nullptr), "id");
        bool is_stale = !app_is_current(self, observation, memory);
        EACH_ITEM (claim, GET(observation, "claims"))
            PUSH(self->arena, &rows[is_stale],
                 JSON_WITH(self->arena, *claim, MEMBER("procedure", id), MEMBER("observation", *ref),
                           MEMBER("status", is_stale ? STR("stale") : STR("current"))));
    }
    EACH (row, rows[true])
        PUSH(self->arena, &rows[false], *row);
    return json_array_of(self->arena, rows[false]);
}

static const algal_json *intent_row(application *self, const algal_json *ref)
{
    const algal_json *intent = app_get(self, ref, "intent");
    const algal_json *dispatch = app_read(self, app_entry_key(self, "/outbox", ref), "dispatch");
    const algal_json *row = OBJECT(self, MEMBER("intent", ref), COPY(intent, "kind"), COPY(dispatch, "reason"),
                                   MEMBER("target", or_else(GET(intent, "route"), GET(intent, "entrypoint"))),
                                   MEMBER("status", or_else(GET(dispatch, "status"), JSON(self->arena, "pending"))));
    const algal_json *binding = GET(GET(dispatch, "plan"), "binding");
    if (!is_some(binding) || !is_some(GET(dispatch, "result")))
        return row;
    const algal_json *outcome = app_get(self, GET(app_get(self, GET(dispatch, "result"), nullptr), "outcome"), nullptr);
    const algal_manifest *manifest = app_manifest(self, GET(binding, "manifest"));
    algal_receipt receipt = {};
    if (!ATTEMPT(self, algal_receipt_read(&receipt, GET(outcome, "receipt"), self->err)))
        return row;
    return JSON_WITH(self->arena, row, MEMBER("outcome", algal_outcome_name(receipt.outcome)), COPY(binding, "process"),
                     MEMBER("reason", receipt.failure.message),
                     MEMBER("outputs", algal_receipt_outputs(self->arena, manifest, &receipt)));
}

/* The latest states, newest first, each with its intents. */
static const algal_json *history_rows(application *self, const algal_json *head)
{
    json_items rows = {};
    for (const algal_json *ref = head; is_some(ref) && rows.count < SHOWN_STATES;) {
        const algal_json *state = app_get(self, ref, "state");
        const algal_json *transition = app_get(self, GET(state, "transition"), "transition");
        json_items intents = {};
        EACH_ITEM (intent, GET(transition, "intents"))
            PUSH(self->arena, &intents, intent_row(self, *intent));
        PUSH(self->arena, &rows,
             OBJECT(self, MEMBER("state", ref), COPY(state, "sequence"), COPY(transition, "kind"),
                    MEMBER("intents", json_array_of(self->arena, intents))));
        ref = GET(state, "previous");
    }
    return json_array_of(self->arena, rows);
}

const algal_json *app_status(application *self, const algal_json *input)
{
    const algal_json *head = app_open(self, input, false);
    app_check_chain(self, head);
    const algal_json *state = app_get(self, head, "state");
    const algal_json *revision = app_get(self, GET(state, "revision"), "revision");
    json_items pending = app_unsettled(self, head);
    EACH (entry, pending)
        *entry = intent_row(self, GET(*entry, "intent"));
    const algal_json *status =
        OBJECT(self, COPY(state, "application"), COPY(app_get(self, GET(revision, "views"), "view-spec"), "title"),
               MEMBER("state", head), COPY(state, "sequence"), COPY(state, "epoch"), COPY(state, "revision"),
               COPY(state, "memory"), MEMBER("entrypoints", entrypoint_rows(self, head, revision)),
               MEMBER("claims", claim_rows(self, app_get(self, GET(state, "memory"), "memory"))),
               MEMBER("pending", json_array_of(self->arena, pending)), MEMBER("history", history_rows(self, head)));
    /* The derivations were only for show. */
    self->batch.changes.count = 0;
    self->staged = (table){};
    return status;
}
