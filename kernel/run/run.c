/* A whole run, from its arguments to its receipt; and the two ways to run a receipt again. */
#include "kernel/run/ahead.h"
#include "kernel/store/store.h"

/* The version of the run semantics, which receipts carry. It does not follow the product's. */
static const char semantics_version[] = "0.1.0";

static algal_status check_args(const algal_json *args, algal_error *err)
{
    TRY(json_check_bounds(args, err));
    if (args->size > RUN_MAX_ARGS_BYTES)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "the arguments are larger than 1 MiB");
    json_reader reader = {.err = err};
    json_cursor at = read_root(&reader, args);
    read_object(at);
    READ_EACH (ports, at)
        read_object(ports);
    if (reader.status)
        error_hint(err, "arguments have the form {\"CELL\":{\"PORT\":VALUE}}");
    return reader.status;
}

static algal_status write_receipt(algal_receipt *out, run *state, algal_outcome outcome, const algal_json *runtime,
                                  algal_error *err)
{
    algal_arena *arena = state->arena;
    const char *outcome_name = algal_outcome_name(outcome);
    TRY(run_add_event(state,
                      JSON_OBJECT(arena, MEMBER("kind", "run.end"), MEMBER("outcome", outcome_name),
                                  MEMBER("seq", state->events.count)),
                      err));
    *out = (algal_receipt){
        .manifest_digest = algal_manifest_digest(state->root->manifest),
        .manifest_key = state->root->manifest->key,
        .outcome = outcome,
        .work = state->work,
        .failure = state->failure,
        .args = state->args,
        .cells = json_object_of(arena, state->cells),
        .effects = json_array_of(arena, state->effects),
    };
    const algal_json *body = JSON_OBJECT(
        arena, MEMBER("args", out->args), MEMBER("cells", out->cells), MEMBER("contract", "algal.run.v1"),
        MEMBER("effects", out->effects), MEMBER("events", json_array_of(arena, state->events)),
        MEMBER_IF(outcome == ALGAL_FAILED, "failure",
                  JSON_OBJECT(arena, MEMBER("code", algal_status_name(out->failure.code)),
                              MEMBER("message", out->failure.message), MEMBER("path", out->failure.path))),
        MEMBER("manifestDigest", out->manifest_digest), MEMBER("manifestKey", out->manifest_key),
        MEMBER("outcome", outcome_name), MEMBER("runtime", runtime), MEMBER("work", work_to_json(arena, out->work)));
    TRY_AT(json_check_bounds(body, err), err, "the receipt");
    if (body->nodes >= JSON_MAX_VALUES)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "the receipt would hold more than 1,000,000 JSON values");
    out->json = json_seal(&out->digest, arena, body);
    return ALGAL_OK;
}

static algal_status execute(algal_receipt *out, run *state, const algal_receipt *checkpoint, algal_error *err)
{
    algal_arena *arena = state->arena;
    TRY_AT(check_args(state->args, err), err, "arguments");
    run_begin(state, checkpoint ? checkpoint->cells : nullptr,
              json_item_view(checkpoint ? checkpoint->effects : nullptr));
    TRY(run_add_event(state,
                      JSON_OBJECT(arena, MEMBER("digest", algal_manifest_digest(state->root->manifest)),
                                  MEMBER("kind", "run.start"), MEMBER("seq", 0U)),
                      err));
    if (state->mode == RUN_LIVE && state->host->jobs > 1)
        TRY(ahead_open(state, err));

    SCOPED_ERROR(cause);
    scope frame = {.graph = state->root, .args = state->args};
    algal_status status = run_scope(state, &frame, &cause);
    if (state->ahead)
        ahead_close(state);
    if (state->halt)
        return error_move(err, &cause);

    algal_outcome outcome = status == ALGAL_EFFECT_SUSPENDED ? ALGAL_SUSPENDED : ALGAL_FAILED;
    const algal_json *runtime = checkpoint && state->mode == RUN_REPLAY
                                    ? JSON_GET(checkpoint->json, "runtime")
                                    : JSON_OBJECT(arena, MEMBER("name", "algal"), MEMBER("version", semantics_version));
    return write_receipt(out, state, status == ALGAL_OK ? ALGAL_COMPLETE : outcome, runtime, err);
}

algal_status run_program(algal_receipt *out, algal_arena *arena, const algal_host *host, const program *graph,
                         const run_options *options, algal_error *err)
{
    const algal_json *args = options->checkpoint ? options->checkpoint->args : options->args;
    run state = {.arena = arena,
                 .host = host,
                 .root = graph,
                 .args = args ? args : json_empty_object(),
                 .journal = options->journal,
                 .process = options->process};
    return execute(out, &state, options->checkpoint, err);
}

algal_status algal_run(algal_receipt *out, algal_arena *arena, const algal_host *host, const algal_manifest *manifest,
                       const algal_json *args, algal_error *err)
{
    const program *graph;
    TRY(program_compile(&graph, arena, host, manifest, 0, err));
    return run_program(out, arena, host, graph, &(run_options){.args = args}, err);
}

algal_status algal_verify(algal_verdict *out, algal_arena *arena, const algal_host *host,
                          const algal_manifest *manifest, const algal_receipt *receipt, algal_error *err)
{
    algal_digest supplied = algal_manifest_digest(manifest);
    if (!digest_equal(supplied, receipt->manifest_digest)) {
        algal_str line = str_format(arena, "manifestDigest: receipt records %s, supplied manifest hashes to %s",
                                    DIGEST_ARG(receipt->manifest_digest), DIGEST_ARG(supplied));
        *out = (algal_verdict){false, receipt->digest, receipt->outcome, JSON_ARRAY(arena, JSON(arena, line))};
        return ALGAL_OK;
    }

    SCOPED_ARENA(scratch);
    algal_host offline = *host;
    offline.store = store_open_overlay(&scratch, host->store);
    offline.transport_count = 0;
    offline.observer = (algal_observer){};
    run state = {.arena = &scratch, .host = &offline, .args = receipt->args, .mode = RUN_REPLAY};
    TRY(program_compile(&state.root, &scratch, &offline, manifest, 0, err));
    algal_receipt replay;
    TRY(execute(&replay, &state, receipt, err));
    const algal_json *mismatches = receipt_diff(arena, receipt, &replay);
    *out = (algal_verdict){mismatches->count == 0, replay.digest, replay.outcome, mismatches};
    return ALGAL_OK;
}

algal_status run_check_checkpoint(const algal_host *host, const algal_manifest *manifest,
                                  const algal_receipt *checkpoint, algal_error *err)
{
    if (!digest_equal(algal_manifest_digest(manifest), checkpoint->manifest_digest))
        return FAIL(err, ALGAL_PARSE_FAILED, "the receipt is of another manifest, %s",
                    DIGEST_ARG(checkpoint->manifest_digest));
    SCOPED_ARENA(scratch);
    algal_verdict verdict;
    TRY(algal_verify(&verdict, &scratch, host, manifest, checkpoint, err));
    if (verdict.ok)
        return ALGAL_OK;
    if (!json_seal_is_intact(checkpoint->json))
        return FAIL(err, ALGAL_DIGEST_MISMATCH, "the receipt does not match its own digest");
    return FAIL(err, ALGAL_VERIFY_FAILED, "the receipt does not replay: %.*s",
                STR_ARG(json_str(json_item(verdict.mismatches, 0))));
}

algal_status algal_resume(algal_receipt *out, algal_arena *arena, const algal_host *host,
                          const algal_manifest *manifest, const algal_receipt *checkpoint, algal_error *err)
{
    TRY(run_check_checkpoint(host, manifest, checkpoint, err));
    const program *graph;
    TRY(program_compile(&graph, arena, host, manifest, 0, err));
    return run_program(out, arena, host, graph, &(run_options){.checkpoint = checkpoint}, err);
}

algal_status algal_receipt_save(algal_digest *out, const algal_host *host, const algal_manifest *manifest,
                                const algal_receipt *receipt, algal_error *err)
{
    SCOPED_ARENA(scratch);
    const program *graph;
    TRY(program_compile(&graph, &scratch, host, manifest, 0, err));
    TRY(store_closure(host->store, graph, err));
    *out = algal_json_digest(receipt->json);
    return store_put(host->store, STORE_RUNS, receipt->json, err);
}
