/* What the files behind delegate.h share. */
#pragma once

#include "acp/client/delegate.h"

/* The limit on each exchange that is not a turn. */
constexpr int64_t DELEGATE_PATIENCE_MS = 120'000;

struct delegate {
    delegate_setup setup;
    child *process;
    rpc *peer;
    const algal_json *greeting; /* its answer to `initialize` */
    rpc_request prompt;         /* the latest */

    pthread_mutex_t lock; /* for all below */
    algal_str session_id; /* it is set once, before delegate_open returns */
    bool replaying;
    activity turn;
    int64_t last_heard;
    unsigned questions; /* permission requests that wait for an answer */
    int64_t questions_since;
    int64_t waited_ms; /* on questions that are over */
    algal_arena options_arena;
    const algal_json *options;
};

[[gnu::format(printf, 2, 3)]] void delegate_notice(const delegate *agent, const char *format, ...);

/* Rewords the failure of a call to the agent, to name it and the cause. `stage` is such as "while starting". */
algal_status delegate_explain(const delegate *agent, const rpc_response *response, const char *stage, algal_error *err);

/* Takes the options from the result that opened the session. */
void delegate_options_begin(delegate *agent, const algal_json *result);
/* Follows an update that changes them. The lock is held. */
void delegate_options_follow(delegate *agent, const algal_json *update);
[[nodiscard]] algal_status delegate_enter_asking_mode(delegate *agent, const algal_cancel *cancel, algal_error *err);
