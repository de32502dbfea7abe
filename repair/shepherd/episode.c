/* The durable part: processes that take news from the mailbox and record a verdict on it. They never reach GitHub. */
#include "repair/shepherd/internal.h"

#include "kernel/manifest/manifest.h"
#include "kernel/manifest/ports.h"
#include "kernel/os/system.h"

/* A worker on the same store may be ticking the episode, which takes it a few writes. */
constexpr int64_t BUSY_PAUSE_MS = 10;
constexpr int64_t BUSY_LIMIT_MS = 60'000;

static const char episode_organism[] = {
#embed "repair/shepherd/episode.algal.json"
};
static const char round_organism[] = {
#embed "repair/shepherd/round.algal.json"
};

algal_status evidence_load(const algal_json **out, algal_arena *arena, algal_store *store, const algal_json *ref,
                           algal_error *err)
{
    algal_digest digest;
    if (!algal_digest_parse(&digest, json_str(ref)))
        return FAIL(err, ALGAL_PARSE_FAILED, "expected the digest of a pull request's evidence");
    TRY(store_get(out, arena, store, STORE_VALUES, digest, err));
    if (!json_is_str(JSON_GET(*out, "contract"), STR("algal.github-evidence.v1")))
        return FAIL(err, ALGAL_STORE_MISS, "the store lacks the evidence %s", DIGEST_ARG(digest));
    return ALGAL_OK;
}

/* `news` is `{evidenceRef,overdue?}`, which a timer wraps in its `payload`. */
static algal_status judge(const algal_json **out, algal_arena *arena, algal_store *store, const algal_json *news,
                          algal_error *err)
{
    SCOPED_ARENA(scratch);
    const algal_json *evidence;
    news = JSON_GET(news, "payload") ? JSON_GET(news, "payload") : news;
    TRY(evidence_load(&evidence, &scratch, store, JSON_GET(news, "evidenceRef"), err));
    verdict judged = verdict_of(&scratch, evidence, json_is_true(JSON_GET(news, "overdue")));
    *out = json_copy(arena, packet_of(&judged));
    return ALGAL_OK;
}

static algal_status call_judge(algal_answer *out, void *, const algal_json *inputs, const algal_call *call,
                               algal_error *err)
{
    const algal_json *packet;
    TRY(judge(&packet, call->arena, call->host->store, JSON_GET(inputs, "news"), err));
    out->output = JSON_OBJECT(call->arena, MEMBER("result", packet),
                              MEMBER("next", packet_says(packet, "wait") ? "wait" : "stop"));
    return ALGAL_OK;
}

static const algal_tool judge_tool = {
    .name = STR_INIT("github.shepherd.judge.v1"),
    .description = STR_INIT("Says what a pull request needs, from evidence in the store."),
    .signature = {PORTS(PORT("news", JSON)), PORTS(PORT("next", TEXT), PORT("result", JSON)), 100, false,
                  PACKET_MAX_BYTES},
    .call = call_judge,
};

algal_tool shepherd_judge_tool(void)
{
    return judge_tool;
}

static algal_host host_of(const shepherd *self)
{
    const algal_tool tools[] = {mailbox_receive_tool(), judge_tool};
    return (algal_host){self->store, .tools = arena_copy(self->arena, tools, sizeof tools),
                        .tool_count = COUNT_OF(tools)};
}

algal_str episode_name(const shepherd *self, unsigned number)
{
    return number == 1 ? self->config.name : str_format(self->arena, "%.*s--%u", STR_ARG(self->config.name), number);
}

algal_status episode_open(process_state *out, const shepherd *self, algal_error *err)
{
    algal_arena *arena = self->arena;
    process_spec spec = {episode_name(self, self->state.episode), .max_generations = PROCESS_MAX_GENERATIONS};
    TRY(process_peek(out, arena, self->store, spec.name, err));
    if (out->json)
        return ALGAL_OK;

    const algal_manifest *round;
    mailbox_config box;
    TRY(manifest_parse_text(&round, arena, (algal_str){round_organism, sizeof round_organism}, err));
    algal_str text = str_replace(arena, (algal_str){episode_organism, sizeof episode_organism}, STR("CHILD"),
                                 digest_str(arena, algal_manifest_digest(round)));
    TRY(manifest_parse_text(&spec.manifest, arena, text, err));
    TRY(shepherd_mailbox(&box, self, err));
    spec.args = manifest_arguments(arena, spec.manifest, JSON_OBJECT(arena, MEMBER("inbox", box.receive)));
    algal_host host = host_of(self);
    host.modules = &round;
    host.module_count = 1;
    return process_create(out, arena, &host, &spec, err);
}

static bool is_spent(const process_state *process)
{
    return process_has_ended(process) ||
           (process->status == PROCESS_SUSPENDED && process->generation == process->max_generations);
}

static algal_status take_step(bool *idle, shepherd *self, algal_error *err)
{
    mailbox_config box;
    size_t waiting;
    process_state process;
    TRY(shepherd_mailbox(&box, self, err));
    /* The mailbox comes first: a message that a worker has just taken then shows as an uncertain process. */
    TRY(mailbox_count(&waiting, self->store, box.name, err));
    TRY(episode_open(&process, self, err));
    if (!waiting && process.status != PROCESS_UNCERTAIN) {
        *idle = true;
        return ALGAL_OK;
    }
    if (is_spent(&process)) {
        TRY(mailbox_count(&waiting, self->store, box.name, err));
        self->state.episode += waiting > 0;
        return shepherd_save(self, nullptr, err);
    }
    SCOPED_ARENA(scratch);
    algal_host host = host_of(self);
    TRY(process_continue(&process, &scratch, &host, process.name, err));
    if (process.status == PROCESS_FAILED)
        return FAIL_JOIN(err, process.receipt.failure.code, process.receipt.failure.message);
    return ALGAL_OK;
}

algal_status episode_advance(shepherd *self, algal_error *err)
{
    int64_t deadline = os_deadline_in(BUSY_LIMIT_MS);
    for (bool idle = false; !idle;) {
        SCOPED_ERROR(failure);
        algal_status status = take_step(&idle, self, &failure);
        if (status == ALGAL_RECOVERY_BLOCKED && os_monotonic_ms() < deadline)
            os_sleep_until(os_deadline_in(BUSY_PAUSE_MS), nullptr);
        else if (status != ALGAL_OK)
            return error_move(err, &failure);
    }
    return ALGAL_OK;
}

/* An output of a cell in one round, or nullptr. */
static const algal_json *round_output(algal_arena *arena, const algal_json *cells, unsigned round, const char *cell_id,
                                      const char *port)
{
    const algal_json *record = algal_json_get(cells, str_format(arena, "watch/r%u/%s", round, cell_id));
    return algal_json_get(JSON_GET(record, "outputs"), str_of(port));
}

static algal_status last_packet(const algal_json **out, const shepherd *self, const process_state *process,
                                algal_error *err)
{
    const algal_json *receipt = nullptr;
    const algal_json *packet;
    if (process->json && process->has_receipt)
        TRY(store_get(&receipt, self->arena, self->store, STORE_RUNS, process->receipt_ref, err));
    *out = nullptr;
    for (unsigned round = 0; (packet = round_output(self->arena, JSON_GET(receipt, "cells"), round, "judge", "result"));
         round++)
        *out = packet;
    return ALGAL_OK;
}

algal_status episode_latest(process_state *out, const algal_json **packet, const shepherd *self, algal_error *err)
{
    unsigned number = self->state.episode;
    TRY(process_peek(out, self->arena, self->store, episode_name(self, number), err));
    TRY(last_packet(packet, self, out, err));
    if (*packet || number == 1)
        return ALGAL_OK;
    process_state earlier;
    TRY(process_peek(&earlier, self->arena, self->store, episode_name(self, number - 1), err));
    return last_packet(packet, self, &earlier, err);
}

algal_status shepherd_recover(algal_store *store, algal_str name, const algal_digest *intent, algal_error *err)
{
    SCOPED_ARENA(held);
    shepherd self;
    process_state process;
    TRY(shepherd_hold(&self, &held, store, name, nullptr, err));
    algal_host host = host_of(&self);
    if (intent)
        TRY(process_recover(&process, &held, &host, episode_name(&self, self.state.episode),
                            &(process_options){.expected_intent = intent}, err));
    return episode_advance(&self, err);
}

typedef struct audit {
    size_t generations;
    size_t receipts;
    size_t verdicts;
    algal_digest head;
} audit;

static algal_status verify_episode(audit *sum, const shepherd *self, unsigned number, algal_error *err)
{
    SCOPED_ARENA(scratch);
    algal_host host = host_of(self);
    process_report report;
    TRY(process_verify(&report, &scratch, &host, episode_name(self, number), err));
    sum->generations += report.head.generation;
    sum->receipts += report.receipts;
    sum->head = report.head.digest;

    const algal_json *cells = report.head.receipt.cells;
    const algal_json *recorded;
    for (unsigned round = 0; (recorded = round_output(&scratch, cells, round, "judge", "result")); round++) {
        const algal_json *packet;
        TRY(judge(&packet, &scratch, self->store, round_output(&scratch, cells, round, "wait", "message"), err));
        if (!algal_json_equal(packet, recorded))
            return FAIL(err, ALGAL_VERIFY_FAILED, "the verdict of round %u does not follow from its evidence", round);
        sum->verdicts++;
    }
    return ALGAL_OK;
}

algal_status shepherd_verify(const algal_json **out, algal_arena *arena, algal_store *store, algal_str name,
                             algal_error *err)
{
    shepherd self;
    process_state newest;
    audit sum = {};
    TRY(shepherd_load(&self, arena, store, name, err));
    TRY(process_peek(&newest, arena, store, episode_name(&self, self.state.episode), err));
    unsigned episodes = self.state.episode - !newest.json;
    for (unsigned number = 1; number <= episodes; number++)
        TRY_AT(verify_episode(&sum, &self, number, err), err, "episode %u", number);
    *out = JSON_OBJECT(arena, MEMBER("ok", true), MEMBER_IF(episodes, "digest", sum.head), MEMBER("episodes", episodes),
                       MEMBER("generations", sum.generations), MEMBER("receipts", sum.receipts),
                       MEMBER("verdicts", sum.verdicts));
    return ALGAL_OK;
}
