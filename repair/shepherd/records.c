/* A shepherd in the store: its configuration, the state of its polls, and when the next is due. */
#include "repair/shepherd/internal.h"

#include "kernel/base/text.h"
#include "kernel/json/reader.h"
#include "kernel/os/system.h"

#include <inttypes.h>

/* It leaves room for `shepherd-` before it, or an episode's number after it. */
constexpr size_t MAX_NAME_LENGTH = 55;
constexpr size_t MAX_CHECK_NAME_UNITS = 512;
constexpr size_t MAX_DELIVERY_BYTES = 128;
constexpr size_t MAILBOX_MESSAGES = 64;
constexpr size_t MAILBOX_MESSAGE_BYTES = 4096;
constexpr int64_t LEASE_WAIT_MS = 100;
constexpr uint64_t MAX_COUNT = UINT64_C(1) << 53;

#define CONFIG_SHELF "ext/shepherds"
#define CONFIG_KEY(name) RECORD_KEY(CONFIG_SHELF, (name))
#define STATE_KEY(name) RECORD_KEY("ext/shepherd-state", (name))

static const algal_json *config_json(algal_arena *arena, const shepherd_config *config)
{
    json_items required = {};
    EACH (name, config->required)
        PUSH(arena, &required, JSON_OBJECT(arena, MEMBER("name", *name)));
    return JSON_OBJECT(arena, MEMBER("contract", "algal.shepherd.v1"), MEMBER("name", config->name),
                       MEMBER("host", config->pull.host), MEMBER("repository", config->pull.repository),
                       MEMBER("pullNumber", config->pull.number), MEMBER("patienceMs", config->patience_ms),
                       MEMBER_IF(config->interval_ms, "intervalMs", config->interval_ms),
                       MEMBER("requiredChecks", json_array_of(arena, required)));
}

static algal_status read_config(shepherd_config *out, algal_arena *arena, const algal_json *record, algal_error *err)
{
    json_reader reader = {.err = err};
    json_cursor at = read_root(&reader, record);
    read_contract(at, "algal.shepherd.v1");
    *out = (shepherd_config){.name = read_id(AT(at, "name"))};
    out->pull.host = read_text(AT(at, "host"), 256);
    out->pull.repository = read_text(AT(at, "repository"), 512);
    out->pull.number = read_int(AT(at, "pullNumber"), 1, PULL_MAX_NUMBER);
    READ_CHECK(AT(at, "repository"), address_is_valid(out->pull), "expected OWNER/NAME on a host");
    out->interval_ms = read_int_or(AT(at, "intervalMs"), SHEPHERD_MIN_INTERVAL_MS, SHEPHERD_MAX_INTERVAL_MS, 0);
    out->patience_ms = read_int(AT(at, "patienceMs"), 0, SHEPHERD_MAX_PATIENCE_MS);
    read_list(AT(at, "requiredChecks"), SHEPHERD_MAX_REQUIRED);
    READ_EACH (check, AT(at, "requiredChecks")) {
        algal_str name = read_text(AT(check, "name"), MAX_CHECK_NAME_UNITS);
        READ_CHECK(check, str_trim(name).len, "the name of a check cannot be empty");
        PUSH(arena, &out->required, name);
    }
    return reader.status;
}

static algal_status read_state(shepherd_state *out, const algal_json *record, algal_error *err)
{
    *out = (shepherd_state){.episode = 1};
    if (!record)
        return ALGAL_OK;
    json_reader reader = {.err = err};
    json_cursor at = read_root(&reader, record);
    read_contract(at, "algal.shepherd-state.v1");
    out->episode = (unsigned)read_int(AT(at, "episode"), 1, UINT32_MAX);
    out->sequence = read_int(AT(at, "sequence"), 0, MAX_COUNT);
    out->evidence = read_digest(AT(at, "evidenceRef"));
    out->posted = read_bool(AT(at, "posted"));
    out->confirmed = read_bool(AT(at, "confirmed"));
    out->timer = JSON_GET(record, "timer");
    out->overdue_at_ms = (int64_t)read_int(AT(at, "overdueAtMs"), 0, MAX_COUNT);
    out->trouble = json_str(JSON_GET(record, "trouble"));
    out->failures = read_int(AT(at, "failures"), 0, MAX_COUNT);
    out->paid_ms[0] = (int64_t)read_int(AT(at, "restPaidAtMs"), 0, MAX_COUNT);
    out->paid_ms[1] = (int64_t)read_int(AT(at, "graphqlPaidAtMs"), 0, MAX_COUNT);
    return reader.status;
}

static const algal_json *state_json(algal_arena *arena, const shepherd_state *state)
{
    return JSON_OBJECT(arena, MEMBER("contract", "algal.shepherd-state.v1"), MEMBER("episode", state->episode),
                       MEMBER("sequence", state->sequence), MEMBER("evidenceRef", state->evidence),
                       MEMBER("posted", state->posted), MEMBER("confirmed", state->confirmed),
                       MEMBER("timer", state->timer), MEMBER("overdueAtMs", state->overdue_at_ms),
                       MEMBER("trouble", state->trouble), MEMBER("failures", state->failures),
                       MEMBER("restPaidAtMs", state->paid_ms[0]), MEMBER("graphqlPaidAtMs", state->paid_ms[1]));
}

algal_status shepherd_save(shepherd *self, store_batch *batch, algal_error *err)
{
    const algal_json *record = state_json(self->arena, &self->state);
    store_batch own = {.arena = self->arena};
    batch = batch ? batch : &own;
    batch->lease = self->lease;
    if (!self->saved || !algal_json_equal(record, self->saved)) {
        batch_barrier(batch);
        batch_put(batch, STATE_KEY(self->config.name), record);
    }
    if (batch->changes.count)
        TRY(store_commit(self->store, batch, err));
    self->saved = record;
    return ALGAL_OK;
}

static algal_status check_name(algal_str name, algal_error *err)
{
    if (str_is_id(name) && name.len <= MAX_NAME_LENGTH && !str_contains(name, STR("--")))
        return ALGAL_OK;
    return FAIL_HINT(err, ALGAL_PARSE_FAILED, "use up to 55 lower-case letters, digits and single hyphens",
                     "`%.*s` cannot name a shepherd", STR_ARG(name));
}

algal_status shepherd_load(shepherd *out, algal_arena *arena, algal_store *store, algal_str name, algal_error *err)
{
    *out = (shepherd){.arena = arena, .store = store};
    const algal_json *record;
    TRY(check_name(name, err));
    TRY(store_read(&record, arena, store, CONFIG_KEY(name), err));
    if (!record)
        return FAIL_HINT(err, ALGAL_STORE_MISS, "`algal shepherd list` shows those that there are",
                         "there is no shepherd named %.*s", STR_ARG(name));
    TRY_AT(read_config(&out->config, arena, record, err), err, "the shepherd %.*s", STR_ARG(name));
    TRY(store_read(&out->saved, arena, store, STATE_KEY(name), err));
    TRY_AT(read_state(&out->state, out->saved, err), err, "the state of the shepherd %.*s", STR_ARG(name));
    return ALGAL_OK;
}

static algal_status wait_for_lease(store_lease **out, algal_arena *arena, algal_store *store, algal_str name,
                                   const algal_cancel *cancel, algal_error *err)
{
    algal_str lease_name = STR_JOIN(arena, STR(CONFIG_SHELF "/"), name);
    for (*out = nullptr; !*out;) {
        if (algal_cancel_requested(cancel))
            return FAIL(err, ALGAL_CANCELLED, "cancelled");
        TRY(store_try_lease(out, arena, store, lease_name, LEASE_WAIT_MS, err));
    }
    return ALGAL_OK;
}

algal_status shepherd_hold(shepherd *out, algal_arena *arena, algal_store *store, algal_str name,
                           const algal_cancel *cancel, algal_error *err)
{
    store_lease *lease;
    TRY(shepherd_load(out, arena, store, name, err));
    TRY(wait_for_lease(&lease, arena, store, name, cancel, err));
    TRY(shepherd_load(out, arena, store, name, err));
    out->lease = lease;
    return ALGAL_OK;
}

algal_status shepherd_mailbox(mailbox_config *out, const shepherd *self, algal_error *err)
{
    algal_str name = STR_JOIN(self->arena, STR("shepherd-"), self->config.name);
    TRY(mailbox_find(out, self->arena, self->store, name, err));
    return out->json
               ? ALGAL_OK
               : mailbox_create(out, self->arena, self->store, name, MAILBOX_MESSAGES, MAILBOX_MESSAGE_BYTES, err);
}

algal_status schedule_read(const algal_json **out, int64_t *due_ms, algal_arena *arena, algal_store *store,
                           algal_str name, algal_error *err)
{
    uint64_t due;
    TRY(store_read(out, arena, store, RECORD_KEY(SCHEDULE_SHELF, name), err));
    *due_ms = json_to_count(&due, JSON_GET(*out, "dueAtMs")) ? (int64_t)due : 0;
    return ALGAL_OK;
}

/* A poll holds the shepherd for as long as GitHub takes, so the schedule has a lock of its own. */
static algal_status lock_schedule(store_batch *out, algal_arena *held, algal_store *store, algal_str name,
                                  algal_error *err)
{
    store_lease *lease;
    TRY(store_lock(&lease, held, store, STR_JOIN(held, STR(SCHEDULE_SHELF "/"), name), err));
    *out = (store_batch){.arena = held, .lease = lease};
    return ALGAL_OK;
}

/* No two records are equal, so that a poll can tell that it was woken again meanwhile. */
static void add_due(store_batch *batch, algal_str name, int64_t due_ms)
{
    if (due_ms < 0)
        batch_delete(batch, RECORD_KEY(SCHEDULE_SHELF, name));
    else
        batch_put(batch, RECORD_KEY(SCHEDULE_SHELF, name),
                  JSON_OBJECT(batch->arena, MEMBER("contract", "algal.shepherd-due.v1"), MEMBER("dueAtMs", due_ms),
                              MEMBER("nonce", os_random_hex(batch->arena, 8))));
}

algal_status schedule_move(const shepherd *self, const algal_json *seen, int64_t due_ms, algal_error *err)
{
    SCOPED_ARENA(held);
    store_batch batch;
    const algal_json *record;
    TRY(lock_schedule(&batch, &held, self->store, self->config.name, err));
    TRY(store_read(&record, &held, self->store, RECORD_KEY(SCHEDULE_SHELF, self->config.name), err));
    if (record && seen ? !algal_json_equal(record, seen) : record != seen)
        return ALGAL_OK;
    add_due(&batch, self->config.name, due_ms);
    return store_commit(self->store, &batch, err);
}

algal_status shepherd_wake(algal_store *store, algal_str name, algal_str delivery, algal_error *err)
{
    SCOPED_ARENA(held);
    shepherd self;
    store_batch batch;
    if (delivery.ptr && (!delivery.len || delivery.len > MAX_DELIVERY_BYTES || !text_is_utf8(delivery)))
        return FAIL(err, ALGAL_PARSE_FAILED, "a delivery's id is text of 1 to %zu bytes", MAX_DELIVERY_BYTES);
    TRY(shepherd_load(&self, &held, store, name, err));
    TRY(lock_schedule(&batch, &held, store, name, err));
    add_due(&batch, name, 0);
    if (delivery.ptr) {
        const algal_json *record = JSON_OBJECT(&held, MEMBER("contract", "algal.shepherd-delivery.v1"),
                                               MEMBER("name", name), MEMBER("deliveryId", delivery));
        store_key key = RECORD_KEY("ext/shepherd-deliveries", store_name_of(&held, algal_json_digest(record)));
        const algal_json *earlier;
        TRY(store_read(&earlier, &held, store, key, err));
        if (earlier)
            return ALGAL_OK;
        batch_barrier(&batch);
        batch_create(&batch, key, record);
    }
    return store_commit(store, &batch, err);
}

algal_status shepherd_stop(algal_store *store, algal_str name, algal_error *err)
{
    SCOPED_ARENA(held);
    shepherd self;
    store_batch batch;
    TRY(shepherd_load(&self, &held, store, name, err));
    TRY(lock_schedule(&batch, &held, store, name, err));
    add_due(&batch, name, -1);
    return store_commit(store, &batch, err);
}

static algal_status create(algal_store *store, algal_str name, const algal_json *record, algal_error *err)
{
    SCOPED_ARENA(held);
    store_lease *lease;
    const algal_json *existing;
    process_state process;
    TRY(wait_for_lease(&lease, &held, store, name, nullptr, err));
    TRY(store_read(&existing, &held, store, CONFIG_KEY(name), err));
    if (existing)
        return ALGAL_OK;
    TRY(process_peek(&process, &held, store, name, err));
    if (process.json)
        return FAIL(err, ALGAL_PARSE_FAILED, "the name %.*s belongs to another process", STR_ARG(name));

    shepherd self;
    store_batch batch = {.arena = &held, .lease = lease};
    batch_create(&batch, CONFIG_KEY(name), record);
    batch_barrier(&batch);
    add_due(&batch, name, 0);
    TRY(store_commit(store, &batch, err));
    TRY(shepherd_load(&self, &held, store, name, err));
    return episode_open(&process, &self, err);
}

algal_status shepherd_start(shepherd_report *out, algal_arena *arena, algal_store *store, shepherd_config config,
                            algal_error *err)
{
    if (!config.name.ptr)
        config.name = str_format(arena, "pr-%" PRIu64 "-%.8s", config.pull.number,
                                 DIGEST_HEX(algal_json_digest(config_json(arena, &config))));
    const algal_json *record = config_json(arena, &config);
    const algal_json *existing;
    TRY(check_name(config.name, err));
    TRY(read_config(&config, arena, record, err));
    TRY(store_read(&existing, arena, store, CONFIG_KEY(config.name), err));
    if (!existing)
        TRY(create(store, config.name, record, err));
    TRY(shepherd_inspect(out, arena, store, config.name, err));
    if (!algal_json_equal(config_json(arena, &out->config), record))
        return FAIL_HINT(err, ALGAL_DIGEST_MISMATCH, "give the new one another name",
                         "the shepherd %.*s exists, with other settings", STR_ARG(config.name));
    return ALGAL_OK;
}

/* A verdict stands only while it is what the last look found, and no other look has been asked for. */
static const algal_json *standing_result(const shepherd *self, const algal_json *packet, bool active)
{
    algal_arena *arena = self->arena;
    if (self->state.trouble.ptr && !packet) {
        verdict unread = verdict_of(arena, config_json(arena, &self->config), false);
        packet = json_without(arena, packet_of(&unread), STR("evidenceRef"));
    }
    if (self->state.trouble.ptr)
        return packet_suspended(arena, packet, "github-unavailable",
                                STR_JOIN(arena, STR("ask again: "), self->state.trouble));
    if (!packet || packet_says(packet, "wait") || (self->state.confirmed && !active))
        return packet;
    return packet_suspended(arena, packet, "refresh", STR("read the pull request again"));
}

algal_status shepherd_inspect(shepherd_report *out, algal_arena *arena, algal_store *store, algal_str name,
                              algal_error *err)
{
    shepherd self;
    const algal_json *due;
    const algal_json *packet;
    *out = (shepherd_report){};
    TRY(check_name(name, err));
    /* A poll writes these in the opposite order, so one that is under way can only make the report say `wait`. */
    TRY(schedule_read(&due, &out->due_ms, arena, store, name, err));
    TRY(shepherd_load(&self, arena, store, name, err));
    TRY(episode_latest(&out->process, &packet, &self, err));
    out->config = self.config;
    out->active = due != nullptr;
    out->result = standing_result(&self, packet, out->active);
    out->timer = self.state.confirmed ? nullptr : self.state.timer;
    out->episodes = self.state.episode;
    return ALGAL_OK;
}

algal_status shepherd_names(str_list *out, algal_arena *arena, algal_store *store, algal_error *err)
{
    return store_names(out, arena, store, STR(CONFIG_SHELF), STORE_RECORD, err);
}

bool shepherd_has_verdict(const shepherd_report *report)
{
    return report->result && !packet_says(report->result, "wait");
}

const algal_json *shepherd_report_json(algal_arena *arena, const shepherd_report *report)
{
    return JSON_OBJECT(
        arena, MEMBER("config", config_json(arena, &report->config)),
        MEMBER("process", report->process.json ? process_state_json(arena, &report->process) : JSON_NULL),
        MEMBER("result", report->result ? report->result : JSON_NULL), MEMBER("episodes", report->episodes),
        MEMBER("nextTimer", report->timer ? report->timer : JSON_NULL),
        MEMBER("nextPollAtMs", report->active ? JSON(arena, report->due_ms) : JSON_NULL));
}
