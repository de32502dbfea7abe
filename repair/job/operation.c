/*
 * `algal.coding-operation.v1`. The adapter keeps a ledger by operation, so a reply that was lost can be asked for again
 * with no second launch. Its replies are kept, and each must agree with all before it.
 */
#include "repair/job/internal.h"

constexpr size_t MAX_OBSERVATIONS = 16;
constexpr size_t MAX_REPLY_BYTES_WITHOUT_TEXT = 4096;

typedef enum reply_state : uint8_t { REPLY_UNKNOWN, REPLY_ACCEPTED, REPLY_TERMINAL } reply_state;
typedef enum reply_outcome : uint8_t { OUTCOME_COMPLETED, OUTCOME_FAILED, OUTCOME_CANCELLED } reply_outcome;

typedef struct reply {
    const algal_json *json;
    uint64_t revision;
    reply_state state;
    reply_outcome outcome;
    const algal_json *acceptance; /* unless unknown */
} reply;

typedef struct ledger {
    LIST(reply) replies;
    const algal_json *last_observation;
} ledger;

static size_t read_terminal(reply *out, json_cursor at)
{
    out->outcome = (reply_outcome)READ_CHOICE(AT(at, "outcome"), "completed", "failed", "cancelled");
    READ_CHOICE(AT(at, "settlement"), "all-admitted-work-settled");
    json_cursor result = AT(at, "result");
    READ_KEYS(result, "text", "digest", "length");
    algal_str text = read_text(AT(result, "text"), JSON_MAX_BYTES);
    bool matches = digest_equal(read_digest(AT(result, "digest")), digest_of(text)) &&
                   read_int(AT(result, "length"), 0, JSON_MAX_BYTES) == text.len;
    return READ_CHECK(result, matches, "the digest or length is not that of the text") ? AT(result, "text").value->size
                                                                                       : 0;
}

static algal_status read_reply(reply *out, const algal_json *document, const algal_json *binding, algal_error *err)
{
    json_reader reader = {.err = err};
    json_cursor at = read_root(&reader, document);
    read_contract(at, "algal.coding-operation.v1");
    *out = (reply){document, .state = (reply_state)READ_CHOICE(AT(at, "state"), "unknown", "accepted", "terminal")};
    EACH_MEMBER (bound, binding) {
        json_cursor member = read_member(at, bound->key);
        READ_CHECK(member, algal_json_equal(read_value(member), bound->value), "the reply is about another operation");
    }
    bool unknown = out->state == REPLY_UNKNOWN;
    READ_KEYS(at, "contract", "operationId", "authorityId", "requestDigest", "revision", "state",
              unknown ? "reason" : "acceptanceRef", out->state == REPLY_TERMINAL ? "outcome" : nullptr, "settlement",
              "result");
    out->revision = read_int(AT(at, "revision"), !unknown, INT32_MAX);
    if (unknown)
        READ_CHOICE(AT(at, "reason"), "missing", "expired", "unavailable", "unresolved");
    else
        read_digest(AT(at, "acceptanceRef"));
    out->acceptance = AT(at, "acceptanceRef").value;
    size_t text_bytes = out->state == REPLY_TERMINAL ? read_terminal(out, at) : 0;
    READ_CHECK(at, document->size - text_bytes <= MAX_REPLY_BYTES_WITHOUT_TEXT, "the reply is too long");
    return reader.status;
}

static store_key observation_key(algal_arena *arena, algal_digest id, size_t number)
{
    algal_str shelf = STR_JOIN(arena, job_key(arena, id, "").shelf, STR("/observations"));
    return (store_key){STORE_RECORD, shelf, str_format(arena, "%04zu", number)};
}

static const algal_json *observation_of(algal_arena *arena, const job *work, const ledger *seen, const algal_json *said)
{
    const algal_json *last = seen->last_observation;
    return JSON_OBJECT(arena, MEMBER("contract", "algal.coding-job-observation.v1"), MEMBER("jobId", work->id),
                       MEMBER("previousRef", last ? JSON(arena, algal_json_digest(last)) : JSON_NULL),
                       MEMBER("outcomeRef", algal_json_digest(said)), MEMBER("outcome", said));
}

static algal_status read_ledger(ledger *out, algal_arena *arena, algal_store *store, const job *work, algal_error *err)
{
    *out = (ledger){};
    while (out->replies.count < MAX_OBSERVATIONS) {
        const algal_json *observation;
        reply said;
        TRY(store_read(&observation, arena, store, observation_key(arena, work->id, out->replies.count + 1), err));
        if (!observation)
            break;
        const algal_json *outcome = JSON_GET(observation, "outcome");
        if (!outcome || !algal_json_equal(observation, observation_of(arena, work, out, outcome)))
            return FAIL(err, ALGAL_DIGEST_MISMATCH, "the job's observation %zu is damaged", out->replies.count + 1);
        TRY(read_reply(&said, outcome, work->intent.binding, err));
        PUSH(arena, &out->replies, said);
        out->last_observation = observation;
    }
    return ALGAL_OK;
}

static const reply *latest(const ledger *seen)
{
    return seen->replies.count ? &seen->replies.items[seen->replies.count - 1] : nullptr;
}

static algal_status check_consistent(const ledger *seen, const reply *now, algal_error *err)
{
    EACH (earlier, seen->replies) {
        if (!algal_json_equal(earlier->json, now->json) && now->revision <= earlier->revision)
            return FAIL(err, ALGAL_DIGEST_MISMATCH, "the adapter's reply has changed, and its revision has not risen");
        if (earlier->acceptance && now->acceptance && !algal_json_equal(earlier->acceptance, now->acceptance))
            return FAIL(err, ALGAL_DIGEST_MISMATCH, "the adapter has changed its acceptanceRef");
    }
    return ALGAL_OK;
}

static algal_status call_adapter(reply *out, algal_arena *arena, const job_intent *intent, bool lookup,
                                 const algal_cancel *cancel, algal_error *err)
{
    const char *action = lookup ? "observe" : "submit";
    const char **argv = NEW_ARRAY(arena, const char *, intent->argv.count + 2);
    memcpy((void *)argv, (const void *)intent->argv.items, intent->argv.count * sizeof *argv);
    argv[intent->argv.count] = action;
    const algal_json *request =
        JSON_OBJECT(arena, MEMBER("contract", "algal.coding-operation-request.v1"), MEMBER("action", action),
                    MEMBER("binding", intent->binding), MEMBER_IF(!lookup, "payload", intent_payload(arena, intent)));
    child_options options = {algal_json_text(arena, request), intent->max_runtime_ms, cancel,
                             .out = {.head = intent->max_output_bytes, .strict = true}, .err = {.tail = 2048}};
    child_result run;
    TRY(child_run(&run, arena, &(child_command){argv, .cwd = intent->workspace}, &options, err));
    if (run.ending == CHILD_TIMED_OUT || run.ending == CHILD_OVERFLOWED)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "the adapter passed maxRuntimeMs or maxOutputBytes");
    if (!child_succeeded(&run))
        return FAIL_HINT(err, ALGAL_EFFECT_FAILED, child_output_text(arena, run.err).ptr, "the adapter %s",
                         child_exit_describe(arena, run.exit));
    const algal_json *document;
    TRY_AT(algal_json_parse(&document, arena, run.out.head, err), err, "the adapter's reply");
    TRY_AT(read_reply(out, document, intent->binding, err), err, "the adapter's reply");
    return ALGAL_OK;
}

/* A failure to learn anything is left in `*ending`. Only one of the store is returned. */
static algal_status observe(job_ending *ending, ledger *seen, job *work, algal_arena *arena, algal_store *store,
                            bool lookup, const algal_cancel *cancel, algal_error *err)
{
    SCOPED_ERROR(failure);
    reply now;
    if (call_adapter(&now, arena, &work->intent, lookup, cancel, &failure) || check_consistent(seen, &now, &failure)) {
        *ending = job_unavailable(work, arena, &failure);
        return ALGAL_OK;
    }
    if (latest(seen) && algal_json_equal(latest(seen)->json, now.json))
        return ALGAL_OK;
    /* The last place is kept for the reply that ends the job. */
    if (seen->replies.count + (now.state != REPLY_TERMINAL) >= MAX_OBSERVATIONS)
        return ALGAL_OK;
    store_batch batch = {.arena = arena};
    batch_create(&batch, observation_key(arena, work->id, seen->replies.count + 1),
                 observation_of(arena, work, seen, now.json));
    batch_barrier(&batch);
    batch_add_object(&batch, STORE_VALUES, now.json);
    PUSH(arena, &seen->replies, now);
    return store_commit(store, &batch, err);
}

/* The patch is captured once. After a crash it is read back, since the workspace may have moved on. */
static algal_status settle(job *work, algal_arena *arena, algal_store *store, const reply *last, const char *name,
                           algal_error *err)
{
    static const struct {
        long exit_code;
        const char *reason;
    } outcomes[] = {{0, nullptr}, {1, "external-task-failed"}, {130, "external-task-cancelled"}};
    const algal_json *settlement;
    TRY(store_read(&settlement, arena, store, job_key(arena, work->id, "settlement"), err));
    if (!settlement) {
        const algal_json *id = JSON_GET(work->intent.binding, "operationId");
        algal_digest output = algal_json_digest(last->json);
        job_ending ending = {
            last->outcome == OUTCOME_COMPLETED ? JOB_COMPLETED : JOB_FAILED, str_of(outcomes[last->outcome].reason),
            .result = JSON_OBJECT(arena, MEMBER("operationId", id), MEMBER("session", id), MEMBER("outputRef", output),
                                  MEMBER("exitCode", outcomes[last->outcome].exit_code))};
        const algal_json *terminal = job_conclude(&ending, arena, work);
        settlement =
            JSON_OBJECT(arena, MEMBER("contract", "algal.coding-job-settlement.v1"), MEMBER("jobId", work->id),
                        MEMBER("outputRef", output), MEMBER("terminal", terminal), MEMBER("patch", ending.patch));
        TRY(job_record(work, arena, store, "settlement", settlement, &(job_ending){}, err));
    }
    const algal_json *terminal = JSON_GET(settlement, "terminal");
    if (!terminal)
        return FAIL(err, ALGAL_PARSE_FAILED, "the job's settlement is damaged");
    job_ending values = {.output = last->json, .patch = JSON_GET(settlement, "patch")};
    return job_record(work, arena, store, name, terminal, &values, err);
}

static bool has_ended(const ledger *seen)
{
    return latest(seen) && latest(seen)->state == REPLY_TERMINAL;
}

algal_status operation_advance(job *work, algal_arena *arena, algal_store *store, bool lookup,
                               const algal_cancel *cancel, algal_error *err)
{
    ledger seen;
    job_ending ending = {JOB_UNCERTAIN, .reason = STR("external-task-not-proven-settled")};
    TRY(read_ledger(&seen, arena, store, work, err));
    if (!has_ended(&seen))
        TRY(observe(&ending, &seen, work, arena, store, lookup, cancel, err));
    if (has_ended(&seen))
        return settle(work, arena, store, latest(&seen), lookup ? "resolution" : "result", err);
    return lookup ? ALGAL_OK
                  : job_record(work, arena, store, "result", job_conclude(&ending, arena, work), &ending, err);
}
