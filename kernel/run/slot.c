/* Slot cells: the one mutable thing that a run touches, and so replayed from records like an effect. */
#include "kernel/run/ahead.h"
#include "kernel/store/store.h"

static algal_status touch_store(const algal_json **data, const activation *act, algal_error *err)
{
    const cell *slot = act->node->cell;
    algal_store *store = act->run->host->store;
    if (slot->writes_slot)
        return store_set_slot(store, slot->name, *data, err);
    return store_get_slot(data, act->run->arena, store, slot->name, err);
}

static algal_status touch_journaled(const algal_json **data, const activation *act, algal_error *err)
{
    algal_arena *arena = act->run->arena;
    const run_journal *journal = act->run->journal;
    const cell *slot = act->node->cell;
    run_step step = {
        .kind = STEP_SLOT,
        .path = act->path->string,
        .request = JSON_OBJECT(arena, MEMBER("path", act->path), MEMBER("slot", slot->name), MEMBER("data", *data)),
        .executor = STR_JOIN(arena, STR("slot:"), slot->name),
        .repeatable = true,
    };
    step.request_digest = step.idempotency_key = algal_json_digest(step.request);

    const algal_json *record = nullptr;
    TRY(journal->begin(&record, journal->context, &step, err));
    if (record) {
        *data = slot->writes_slot ? *data : JSON_GET(record, "data");
        return ALGAL_OK;
    }
    TRY(touch_store(data, act, err));
    record = JSON_OBJECT(arena, MEMBER_IF(!slot->writes_slot, "data", *data));
    return journal->finish(journal->context, record, ALGAL_DONE, nullptr, err);
}

/* Writes `*data`, or reads into it. */
static algal_status touch_slot(const algal_json **data, const activation *act, algal_error *err)
{
    run *state = act->run;
    if (state->mode == RUN_SCOUT)
        return scout_pending(state, err);
    return run_must(state, state->journal ? touch_journaled(data, act, err) : touch_store(data, act, err));
}

algal_status activate_slot(activation *act, algal_error *err)
{
    const cell *slot = act->node->cell;
    const algal_json *recorded = algal_json_get(act->run->recorded_cells, act->path->string);
    const algal_json *data = JSON_GET(act->inputs, "data");
    if (slot->writes_slot) {
        act->run->work.units += data->size;
        if (!json_is_str(JSON_GET(recorded, "status"), STR("committed")))
            TRY(touch_slot(&data, act, err));
    } else if (recorded) {
        data = JSON_GET(JSON_GET(recorded, "outputs"), "data");
    } else {
        TRY(touch_slot(&data, act, err));
        data = data ? data : slot->value;
    }
    if (!data)
        return FAIL(err, ALGAL_INPUT_MISSING, "slot cell \"%.*s\": slot \"%.*s\" is empty and declares no default",
                    STR_ARG(slot->id), STR_ARG(slot->name));
    act->outputs = JSON_OBJECT(act->run->arena, MEMBER("data", data));
    return ALGAL_OK;
}
