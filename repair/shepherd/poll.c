/* One poll: look at GitHub, have any news judged, and decide when to look again. Each step is safe to take twice. */
#include "repair/shepherd/internal.h"

#include "adapters/github/evidence.h"
#include "adapters/http/url.h"
#include "kernel/os/system.h"
#include "kernel/process/events.h"

#include <inttypes.h>

constexpr int64_t HOUR_MS = 3'600'000;
constexpr int64_t DEFAULT_INTERVAL_MS = 15'000;
/* A watch earns 3% of the hourly limit in an hour, and may spend half an hour's worth in advance. */
constexpr int64_t EARNED_PERCENT = 3;
constexpr int64_t ADVANCE_MS = HOUR_MS / 2;
/* However many watches share a token, this much is left for the person's other tools. */
constexpr int64_t RESERVED_PERCENT = 10;
constexpr int64_t FIRST_RETRY_MS = 2000;
constexpr int64_t LAST_RETRY_MS = 300'000;
/* As GitHub asks of a client that meets a limit with no time given. */
constexpr int64_t FIRST_LIMIT_WAIT_MS = 60'000;
constexpr int64_t LOGIN_KEPT_MS = 300'000;

typedef struct poll_state {
    shepherd self;
    github client;
    pull_look look;
    const algal_json *packet; /* the last one recorded */
    store_batch batch;
} poll_state;

static void release_login(void *site)
{
    algal_arena_free(&((shepherd_site *)site)->login_memory);
}

shepherd_site *shepherd_site_new(algal_arena *arena, algal_store *store, const algal_cancel *cancel)
{
    shepherd_site *site = NEW(arena, shepherd_site);
    *site = (shepherd_site){.store = store, .cancel = cancel};
    arena_defer(arena, release_login, site);
    return site;
}

algal_status shepherd_log_in(shepherd_site *site, algal_str host, algal_error *err)
{
    if (os_monotonic_ms() < site->login_until && str_equal(site->login.host, host))
        return ALGAL_OK;
    site->login_until = 0;
    release_login(site);
    TRY(github_log_in(&site->login, &site->login_memory, host, site->cancel, err));
    site->login_until = os_deadline_in(LOGIN_KEPT_MS);
    return ALGAL_OK;
}

static int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static int64_t sooner(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* ---- Looking ---- */

static bool says_checks_run(const algal_json *packet)
{
    return packet_says(packet, "wait") && JSON_GET(JSON_GET(packet, "tally"), "pending");
}

/* Gives nullptr when the evidence cannot have changed in a way that matters. */
static algal_status gather(const algal_json **out, poll_state *work, algal_error *err)
{
    pull_look *look = &work->look;
    *out = nullptr;
    TRY(look_at_checks(look, err));
    /* While the same checks run, no review can end the wait, so the query is saved. */
    if (!work->client.changed && !work->self.state.trouble.ptr && says_checks_run(work->packet))
        return ALGAL_OK;
    TRY(look_at_review(look, err));

    *out = look_evidence(look);
    SCOPED_ARENA(scratch);
    verdict draft = verdict_of(&scratch, *out, false);
    if (draft.weight == WEIGHT_EXPECTED || draft.weight == WEIGHT_UNFINISHED)
        return ALGAL_OK;
    TRY(look_at_all_threads(look, err));
    for (size_t i = 0; i < draft.results.tally[STANDING_FAILED] && i < PACKET_MAX_DETAILED; i++)
        TRY(look_at_failure(look, draft.results.counted.items[i].fact, err));
    *out = look_evidence(look);
    return ALGAL_OK;
}

/* ---- Recording ---- */

/* When to stop expecting what the evidence lacks, or 0. Time for which GitHub has seen nothing happen counts. */
static int64_t overdue_time(const poll_state *work, const algal_json *evidence)
{
    SCOPED_ARENA(scratch);
    verdict judged = verdict_of(&scratch, evidence, false);
    int64_t since_ms = work->client.now_ms;
    if (judged.weight != WEIGHT_EXPECTED)
        return 0;
    if (work->look.active_ms > 0 && judged.results.counted.count && !judged.results.tally[STANDING_HELD])
        since_ms = sooner(since_ms, work->look.active_ms);
    return since_ms + (int64_t)work->self.config.patience_ms;
}

static const algal_json *news_of(const shepherd *self)
{
    return JSON_OBJECT(self->arena, MEMBER("shepherd", self->config.name), MEMBER("sequence", self->state.sequence),
                       MEMBER("evidenceRef", self->state.evidence));
}

/* The evidence goes to the mailbox, and the end of patience follows it there as a timer, so no clock is judged. */
static algal_status post(shepherd *self, algal_error *err)
{
    shepherd_state *state = &self->state;
    if (!state->sequence || state->posted)
        return ALGAL_OK;
    mailbox_config box;
    algal_digest id;
    const algal_json *news = news_of(self);
    TRY(shepherd_mailbox(&box, self, err));
    TRY(mailbox_send(&id, self->store, box.send, news, algal_json_digest(news), err));
    host_event timer = {STR("shepherd-timer"),
                        str_format(self->arena, "%.*s:%" PRIu64, STR_ARG(self->config.name), state->sequence),
                        box.send,
                        JSON_WITH(self->arena, news, MEMBER("overdue", true)),
                        .timed = true,
                        .due_at_ms = state->overdue_at_ms};
    if (state->overdue_at_ms) {
        TRY(event_enqueue(&id, self->store, &timer, err));
        state->timer = JSON(self->arena, id);
    }
    state->posted = true;
    return ALGAL_OK;
}

/* Another's event that cannot be delivered is not this shepherd's failure. */
static void deliver_timers(const poll_state *work)
{
    SCOPED_ERROR(ignored);
    event_pass pass;
    (void)event_deliver_due(&pass, work->self.store, work->client.now_ms, &ignored);
}

/* A timer that can no longer be cancelled must arrive before the evidence that replaces its own. */
static algal_status cancel_timer(poll_state *work, algal_error *err)
{
    algal_digest id;
    event_status status = EVENT_CANCELLED;
    if (algal_digest_parse(&id, json_str(work->self.state.timer)))
        TRY(event_cancel(&status, work->self.store, id, err));
    if (status == EVENT_SENDING)
        deliver_timers(work);
    work->self.state.timer = nullptr;
    return ALGAL_OK;
}

static algal_status record(poll_state *work, const algal_json *evidence, algal_error *err)
{
    shepherd *self = &work->self;
    shepherd_state *state = &self->state;
    state->confirmed = false;
    if (evidence && !digest_equal(algal_json_digest(evidence), state->evidence)) {
        store_batch batch = {.arena = self->arena};
        TRY(cancel_timer(work, err));
        state->evidence = batch_add_object(&batch, STORE_VALUES, evidence);
        state->sequence++;
        state->posted = false;
        state->overdue_at_ms = overdue_time(work, evidence);
        TRY(shepherd_save(self, &batch, err));
        TRY(post(self, err));
    }
    if (state->timer && state->overdue_at_ms <= work->client.now_ms)
        deliver_timers(work);
    process_state process;
    TRY(episode_advance(self, err));
    TRY(episode_latest(&process, &work->packet, self, err));
    if (!json_is_str(JSON_GET(work->packet, "evidenceRef"), digest_str(self->arena, state->evidence)))
        return FAIL_HINT(err, ALGAL_STUCK, "start a shepherd under another name",
                         "the process %.*s did not judge the evidence", STR_ARG(process.name));
    state->confirmed = !packet_says(work->packet, "wait");
    state->trouble = (algal_str){};
    state->failures = 0;
    return ALGAL_OK;
}

/* ---- Pacing ---- */

static int64_t earliest_affordable(int64_t *paid_ms, github_quota quota, int64_t now_ms)
{
    if (!quota.limit)
        return 0;
    if (quota.spent)
        *paid_ms = later(*paid_ms, now_ms) + (quota.spent * HOUR_MS * 100 / (quota.limit * EARNED_PERCENT));
    bool is_low = quota.spent && quota.remaining * 100 < quota.limit * RESERVED_PERCENT;
    return sooner(later(*paid_ms - ADVANCE_MS, is_low ? quota.reset_ms : 0), now_ms + HOUR_MS);
}

static int64_t next_poll_time(poll_state *work)
{
    shepherd_state *state = &work->self.state;
    const github *client = &work->client;
    int64_t interval_ms = (int64_t)work->self.config.interval_ms;
    int64_t due_ms = client->now_ms + (interval_ms ? interval_ms : DEFAULT_INTERVAL_MS);
    if (state->failures) {
        int64_t first_ms = client->limited ? FIRST_LIMIT_WAIT_MS : sooner(FIRST_RETRY_MS, due_ms - client->now_ms);
        int64_t backoff_ms = sooner(first_ms << sooner((int64_t)state->failures - 1, 10), LAST_RETRY_MS);
        due_ms = client->now_ms + (client->asked_ms ? sooner(client->asked_ms, 2 * HOUR_MS) : backoff_ms);
    } else if (state->overdue_at_ms > client->now_ms) {
        due_ms = sooner(due_ms, state->overdue_at_ms);
    }
    if (interval_ms)
        return due_ms;
    due_ms = later(due_ms, earliest_affordable(&state->paid_ms[0], client->rest, client->now_ms));
    return later(due_ms, earliest_affordable(&state->paid_ms[1], client->graphql, client->now_ms));
}

/* A limit binds every shepherd that asks the same API with the same token, in any process. */
static store_key hold_key(const github *client)
{
    algal_str who = STR_JOIN(client->arena, url_origin(client->login->rest), STR(" "), client->login->token);
    return RECORD_KEY("ext/github-holds", str_format(client->arena, "%.16s", DIGEST_HEX(digest_of(who))));
}

static void note_trouble(poll_state *work, const algal_error *cause)
{
    work->self.state.trouble = algal_error_describe(work->self.arena, cause);
    work->self.state.confirmed = false;
    work->self.state.failures++;
}

/* Gives the time of the next poll. */
static algal_status look_and_record(int64_t *out, poll_state *work, algal_error *err)
{
    algal_arena *arena = work->self.arena;
    github *client = &work->client;
    store_key cache_key = RECORD_KEY("ext/shepherd-cache", work->self.config.name);
    const algal_json *cache;
    SCOPED_ERROR(trouble);
    if (store_read(&cache, arena, work->self.store, cache_key, &trouble) == ALGAL_OK &&
        json_is_str(JSON_GET(cache, "contract"), STR("algal.shepherd-cache.v1")))
        client->cache = JSON_GET(cache, "answers");

    const algal_json *evidence;
    int64_t began_ms = os_monotonic_ms();
    algal_status status = gather(&evidence, work, &trouble);
    client->now_ms += os_monotonic_ms() - began_ms;
    if (status == ALGAL_CANCELLED)
        return error_move(err, &trouble);
    json_members answers = {};
    if (status == ALGAL_OK) {
        TRY(record(work, evidence, err));
    } else {
        /* The pages that were read are kept, and must not be taken for evidence that has been judged. */
        note_trouble(work, &trouble);
        TRY(shepherd_save(&work->self, nullptr, err));
        EACH_MEMBER (answer, client->cache)
            PUSH(arena, &answers, *answer);
    }
    EACH (answer, client->kept)
        PUSH(arena, &answers, *answer);
    const algal_json *kept = json_object_of(arena, answers);
    if (!client->cache || !algal_json_equal(kept, client->cache))
        batch_put(&work->batch, cache_key,
                  JSON_OBJECT(arena, MEMBER("contract", "algal.shepherd-cache.v1"), MEMBER("answers", kept)));
    *out = next_poll_time(work);
    if (client->limited)
        batch_put(&work->batch, hold_key(client),
                  JSON_OBJECT(arena, MEMBER("contract", "algal.github-hold.v1"), MEMBER("untilMs", *out)));
    return ALGAL_OK;
}

algal_status shepherd_poll(shepherd_site *site, algal_str name, int64_t now_ms, algal_error *err)
{
    SCOPED_ARENA(arena);
    poll_state work = {.batch = {.arena = &arena}};
    shepherd *self = &work.self;
    const algal_json *scheduled;
    const algal_json *hold;
    int64_t due_ms;
    process_state process;
    TRY(shepherd_hold(self, &arena, site->store, name, site->cancel, err));
    TRY(schedule_read(&scheduled, &due_ms, &arena, site->store, name, err));
    TRY(shepherd_log_in(site, self->config.pull.host, err));
    /* What an interrupted poll left undone. */
    TRY(post(self, err));
    TRY(episode_advance(self, err));
    TRY(episode_latest(&process, &work.packet, self, err));

    work.client =
        (github){&arena, &site->login, site->cancel, now_ms, .retry_refusals = packet_says(work.packet, "blocked")};
    work.look = (pull_look){&work.client, self->config.pull, .also_required = self->config.required};
    uint64_t until_ms;
    TRY(store_read(&hold, &arena, site->store, hold_key(&work.client), err));
    if (json_to_count(&until_ms, JSON_GET(hold, "untilMs")) && now_ms < (int64_t)until_ms) {
        self->state.trouble = STR("GitHub's rate limit was reached");
        self->state.confirmed = false;
        due_ms = (int64_t)until_ms;
    } else {
        TRY(look_and_record(&due_ms, &work, err));
    }
    TRY(shepherd_save(self, &work.batch, err));
    return schedule_move(self, scheduled, self->state.confirmed ? -1 : due_ms, err);
}
