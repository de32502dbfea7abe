/* What callers ask of a process by its name: create it, tick it, recover it. */
#include "kernel/os/system.h"
#include "kernel/process/chain.h"
#include "kernel/process/generation.h"
#include "kernel/process/wake.h"
#include "kernel/store/backend.h"

/* A name is never used twice, so arguments that could only fail are refused before they spend one. */
static algal_status check_args(const program *graph, const algal_json *args, algal_error *err)
{
    if (args->size > PROCESS_MAX_ARGS_BYTES || args->height > JSON_MAX_DEPTH - 3)
        return FAIL_HINT(err, ALGAL_BUDGET_EXHAUSTED, "put a large value in the store, and pass its reference",
                         "the arguments of a process are limited to %zu bytes and %zu levels", PROCESS_MAX_ARGS_BYTES,
                         JSON_MAX_DEPTH - 3);
    if (!json_is(args, ALGAL_JSON_OBJECT))
        return FAIL(err, ALGAL_PARSE_FAILED, "expected {\"CELL\":{\"PORT\":VALUE}}");
    EACH_MEMBER (given, args) {
        const node *input = program_find(graph, given->key);
        if (!input || input->cell->kind != CELL_INPUT || !json_is(given->value, ALGAL_JSON_OBJECT))
            return FAIL_HINT(err, ALGAL_PARSE_FAILED, "arguments have the form {\"CELL\":{\"PORT\":VALUE}}",
                             "\"%.*s\" is not an input cell with an object of ports", STR_ARG(given->key));
        EACH_MEMBER (value, given->value) {
            const algal_port *port = ports_find(input->outputs, value->key);
            if (!port)
                return FAIL(err, ALGAL_PARSE_FAILED, "input cell \"%.*s\" has no port \"%.*s\"", STR_ARG(given->key),
                            STR_ARG(value->key));
            TRY_AT(port_check(port, value->value, err), err, "%.*s.%.*s", STR_ARG(given->key), STR_ARG(value->key));
        }
    }
    return ALGAL_OK;
}

/* Takes the name for as long as the batch's arena lives, and adds everything to the batch but the head. */
static algal_status prepare_creation(generation *work, store_batch *batch, const process_spec *spec, algal_error *err)
{
    TRY(head_check_name(spec->name, err));
    if (spec->max_generations > PROCESS_MAX_GENERATIONS)
        return FAIL(err, ALGAL_PARSE_FAILED, "a process has at most %u generations", PROCESS_MAX_GENERATIONS);
    TRY(program_compile(&work->graph, work->arena, work->host, spec->manifest, 0, err));
    if (spec->args)
        TRY_AT(check_args(work->graph, spec->args, err), err, "arguments");

    store_lease *lease;
    process_state existing;
    TRY(head_hold_name(&lease, batch->arena, work->host->store, spec->name, err));
    TRY(process_peek(&existing, batch->arena, work->host->store, spec->name, err));
    if (existing.json)
        return FAIL_HINT(err, ALGAL_PARSE_FAILED, "a name is never used twice, so choose another",
                         "process \"%.*s\" already exists", STR_ARG(spec->name));
    work->lease = batch->lease = lease;
    work->state = chain_ready(work->arena, spec);

    if (spec->with)
        EACH (change, spec->with->changes)
            PUSH(batch->arena, &batch->changes, *change);
    manifest_list closure = program_closure(batch->arena, work->graph);
    EACH (manifest, closure)
        batch_add_object(batch, STORE_MANIFESTS, (*manifest)->json);
    batch_add_object(batch, STORE_VALUES, work->state.json);
    if (spec->needs.ptr)
        batch_put(batch, NEEDS_KEY(spec->name),
                  JSON_OBJECT(batch->arena, MEMBER("contract", "algal.process-needs.v1"), MEMBER("needs", spec->needs),
                              MEMBER("host", os_host_name(batch->arena))));
    return ALGAL_OK;
}

algal_status process_create(process_state *out, algal_arena *arena, const algal_host *host, const process_spec *spec,
                            algal_error *err)
{
    SCOPED_ARENA(held);
    generation work = {.arena = arena, .host = host};
    store_batch batch = {.arena = &held};
    TRY(prepare_creation(&work, &batch, spec, err));
    batch_mark(&batch, DUE_KEY(spec->name));
    head_move(&batch, &work.state);
    *out = work.state;
    return store_commit(host->store, &batch, err);
}

algal_status process_start(process_state *out, algal_arena *arena, const algal_host *host, const process_spec *spec,
                           algal_error *err)
{
    SCOPED_ARENA(held);
    generation work = {.arena = arena, .host = host};
    store_batch batch = {.arena = &held};
    TRY(prepare_creation(&work, &batch, spec, err));
    TRY(generation_tick(&work, STR("start"), &batch, err));
    *out = work.state;
    return ALGAL_OK;
}

static algal_status tick(generation *work, algal_error *err)
{
    const process_state *state = &work->state;
    if (state->status == PROCESS_UNCERTAIN)
        return FAIL_HINT(err, ALGAL_PARSE_FAILED, "it was interrupted; go on with `algal process recover`",
                         "process \"%.*s\" is uncertain", STR_ARG(state->name));
    if (process_has_ended(state))
        return FAIL(err, ALGAL_PARSE_FAILED, "process \"%.*s\" has ended: it is %s", STR_ARG(state->name),
                    process_status_name(state->status));
    TRY(head_check_budget(state, err));
    TRY(generation_prepare(work, err));
    return generation_tick(work, STR("manual"), nullptr, err);
}

static algal_status recover(generation *work, algal_error *err)
{
    journal log;
    TRY(generation_check_recovery(&log, work, err));
    TRY(generation_prepare(work, err));
    return generation_recover(work, &log, err);
}

static algal_status go_on(generation *work, algal_error *err)
{
    if (process_has_ended(&work->state))
        return ALGAL_OK;
    return work->state.status == PROCESS_UNCERTAIN ? recover(work, err) : tick(work, err);
}

/* Elsewhere the same path is missing, or is another copy that lacks the work done so far. */
static algal_status check_machine(const generation *work, algal_error *err)
{
    algal_store *store = work->host->store;
    if (!store->backend->remote || process_has_ended(&work->state))
        return ALGAL_OK;
    const algal_json *record;
    TRY(store_read(&record, work->arena, store, NEEDS_KEY(work->state.name), err));
    algal_str machine = json_str(JSON_GET(record, "host"));
    if (!json_is_str(JSON_GET(record, "needs"), STR("checkout")) || !machine.ptr ||
        str_equal(machine, os_host_name(work->arena)))
        return ALGAL_OK;
    return FAIL_HINT(
        err, ALGAL_RECOVERY_BLOCKED, "go on there; if its files are here now, set ALGAL_HOSTNAME to that name",
        "process \"%.*s\" needs a checkout that is on the host %.*s", STR_ARG(work->state.name), STR_ARG(machine));
}

static algal_status while_held(process_state *out, generation work, algal_str name,
                               algal_status (*act)(generation *, algal_error *), algal_error *err)
{
    if (work.options.max_recoveries > PROCESS_MAX_RECOVERIES)
        return FAIL(err, ALGAL_PARSE_FAILED, "a tick allows at most %u recoveries", PROCESS_MAX_RECOVERIES);
    SCOPED_ARENA(held);
    store_lease *lease;
    TRY(head_hold(&lease, &held, work.host->store, name, err));
    work.lease = lease;
    TRY(process_inspect(&work.state, work.arena, work.host->store, name, err));
    TRY(check_machine(&work, err));
    TRY(act(&work, err));
    *out = work.state;
    return ALGAL_OK;
}

algal_status process_tick(process_state *out, algal_arena *arena, const algal_host *host, algal_str name,
                          const process_options *options, algal_error *err)
{
    return while_held(out, (generation){arena, host, .options = options ? *options : (process_options){}}, name, tick,
                      err);
}

algal_status process_recover(process_state *out, algal_arena *arena, const algal_host *host, algal_str name,
                             const process_options *options, algal_error *err)
{
    return while_held(out, (generation){arena, host, .options = options ? *options : (process_options){}}, name,
                      recover, err);
}

algal_status process_continue(process_state *out, algal_arena *arena, const algal_host *host, algal_str name,
                              algal_error *err)
{
    return while_held(out, (generation){arena, host, .any_binding = true}, name, go_on, err);
}
