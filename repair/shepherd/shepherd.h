/*
 * The shepherd waits until a pull request needs something, and says what. Polls happen outside any process and leave
 * no history. Evidence that differs from the last is stored and posted to a mailbox, where an *episode*, a durable
 * process of up to 16 rounds, judges it. When an episode ends, the next evidence begins another.
 */
#pragma once

#include "adapters/github/login.h"
#include "kernel/process/process.h"

constexpr size_t SHEPHERD_MAX_REQUIRED = 64;
constexpr uint64_t SHEPHERD_MIN_INTERVAL_MS = 1000;
constexpr uint64_t SHEPHERD_MAX_INTERVAL_MS = 3'600'000;
constexpr uint64_t SHEPHERD_DEFAULT_PATIENCE_MS = 300'000;
constexpr uint64_t SHEPHERD_MAX_PATIENCE_MS = 86'400'000;

/* `algal.shepherd.v1`. It never changes. */
typedef struct shepherd_config {
    algal_str name;
    pull_address pull;
    str_list required;
    uint64_t interval_ms; /* 0 to poll as often as a small share of the token's quota allows */
    uint64_t patience_ms; /* how long to wait for what nothing is known to be working on */
} shepherd_config;

typedef struct shepherd_report {
    shepherd_config config;
    process_state process;    /* the newest episode; its receipt is not loaded */
    const algal_json *result; /* the packet; nullptr before the first poll */
    const algal_json *timer;  /* the id of the event that will end its patience, or nullptr */
    unsigned episodes;
    bool active; /* it is due to be polled again */
    int64_t due_ms;
} shepherd_report;

/* Makes the shepherd, with no request, or finds that it exists. An absent name is made from the rest. */
[[nodiscard]] algal_status shepherd_start(shepherd_report *out, algal_arena *arena, algal_store *store,
                                          shepherd_config config, algal_error *err);
/* A missing one is STORE_MISS. */
[[nodiscard]] algal_status shepherd_inspect(shepherd_report *out, algal_arena *arena, algal_store *store,
                                            algal_str name, algal_error *err);
[[nodiscard]] algal_status shepherd_names(str_list *out, algal_arena *arena, algal_store *store, algal_error *err);
/* `{config,process,result,episodes,nextTimer,nextPollAtMs}`. */
const algal_json *shepherd_report_json(algal_arena *arena, const shepherd_report *report);
bool shepherd_has_verdict(const shepherd_report *report);

/* Makes it due now, even after a verdict. A `delivery` that has been seen before does nothing; it may be absent. */
[[nodiscard]] algal_status shepherd_wake(algal_store *store, algal_str name, algal_str delivery, algal_error *err);
/* Leaves it unpolled until it is woken. */
[[nodiscard]] algal_status shepherd_stop(algal_store *store, algal_str name, algal_error *err);

/* ---- Episodes ---- */

/* `github.shepherd.judge.v1`. It reads the store of the host that calls it, and nothing else. */
algal_tool shepherd_judge_tool(void);
/* Replays each episode, and works each verdict out again from its evidence. Gives `{ok,episodes,generations,...}`. */
[[nodiscard]] algal_status shepherd_verify(const algal_json **out, algal_arena *arena, algal_store *store,
                                           algal_str name, algal_error *err);
/* Goes on with an episode that was interrupted. A poll does so too. `intent` may be nullptr. */
[[nodiscard]] algal_status shepherd_recover(algal_store *store, algal_str name, const algal_digest *intent,
                                            algal_error *err);

/* ---- Polling ---- */

/* What one thread polls with. */
typedef struct shepherd_site {
    algal_store *store;
    const algal_cancel *cancel;
    algal_arena login_memory;
    github_login login; /* the last one used, since asking `gh` takes longer than a poll */
    int64_t login_until;
} shepherd_site;

/* It lives as long as the arena. */
shepherd_site *shepherd_site_new(algal_arena *arena, algal_store *store, const algal_cancel *cancel);
[[nodiscard]] algal_status shepherd_log_in(shepherd_site *site, algal_str host, algal_error *err);

/* Looks now, unless GitHub has asked us to stay away. A fault of GitHub's is no error: the result is then `wait`. */
[[nodiscard]] algal_status shepherd_poll(shepherd_site *site, algal_str name, int64_t now_ms, algal_error *err);

typedef struct shepherd_vigil {
    int64_t deadline;
    uint64_t max_passes; /* 0 for no limit */
    /* Told after each poll. May be null. */
    void (*polled)(void *context, const shepherd_report *report);
    void *context;
    uint64_t passes;    /* these two are set by shepherd_watch */
    const char *ending; /* `verdict`, `deadline`, `passes`, `stopped` or `cancelled` */
} shepherd_vigil;

/* Polls one shepherd until it has a verdict. */
[[nodiscard]] algal_status shepherd_watch(shepherd_report *out, algal_arena *arena, shepherd_site *site, algal_str name,
                                          shepherd_vigil *vigil, algal_error *err);

typedef struct shepherd_crew {
    enum : uint8_t { CREW_ONE_PASS, CREW_UNTIL_IDLE, CREW_FOR_EVER } stay;
    /* Told of each verdict, and of each shepherd that could not be polled; the other argument is nullptr. */
    void (*tell)(algal_str name, const shepherd_report *report, const algal_error *why);
} shepherd_crew;

/* Polls every shepherd of the store as it falls due, until a cancel. */
[[nodiscard]] algal_status shepherd_work(shepherd_site *site, shepherd_crew crew, algal_error *err);

/* The pull request of the branch that is checked out at `folder`. */
[[nodiscard]] algal_status shepherd_locate(pull_address *out, algal_arena *arena, shepherd_site *site,
                                           const char *folder, algal_error *err);
