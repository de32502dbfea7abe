/* What the files of the repair loop share. */
#pragma once

#include "adapters/agents/coding.h"
#include "repair/loop/repair.h"
#include "repair/protect.h"

/* Each record says where a repair has its checkout, and which agent began it. All else is in its process. */
#define REPAIR_SHELF "ext/repairs"

/* ---- config.c: `algal.repair-config.v1`, the process's one argument ---- */

typedef struct repair_config {
    algal_str name;
    const char *repository;
    const char *subfolder; /* empty at the root */
    const char *checkout;
    pinned source;
    repair_request asked; /* without its name and folder */
} repair_config;

[[nodiscard]] algal_status request_check(const repair_request *request, algal_error *err);
/* The members of a configuration that the person chose. */
const algal_json *request_json(algal_arena *arena, const repair_request *request, const repo *source,
                               const char *subfolder);
const algal_json *config_json(algal_arena *arena, const algal_json *request, algal_str name, const char *checkout,
                              const pinned *source);
[[nodiscard]] algal_status config_read(repair_config *out, algal_arena *arena, const algal_json *config,
                                       algal_error *err);

/* ---- tools.c and attempt.c ---- */

/* One process's hold on a repair. */
typedef struct repair_session {
    algal_arena *arena;
    const repair_site *site;
    repair_config config;
    protection *rules;
    const algal_executor *agent; /* nullptr when none may be launched */
    checkout *work;              /* once a tool has opened it */
    bool asked;
    tool_kinds allowed;
    algal_error obstacle; /* why a tool suspended the run: something that the person can put right */
} repair_session;

/* Gives `host` the tools and the child organism. `session` is nullptr for a replay. */
[[nodiscard]] algal_status repair_equip(const algal_manifest **out, algal_host *host, algal_arena *arena,
                                        repair_session *session, algal_error *err);
[[nodiscard]] algal_status session_checkout(checkout **out, repair_session *session, algal_error *err);
/* Turns a failure into a suspension, so that running the same command again carries on. */
algal_status session_suspend(algal_answer *out, repair_session *session, algal_error *err);
/* Says what is happening, for whoever watches. */
void session_progress(const algal_call *call, algal_str text);

/* The executor that can work in a checkout, or nullptr. */
const algal_executor *attempt_choose_agent(const algal_host *host);
algal_status attempt_call(algal_answer *out, void *context, const algal_json *inputs, const algal_call *call,
                          algal_error *err);
/* The output of the agent's tool. */
const algal_json *attempt_output(algal_arena *arena, const char *ending, const algal_digest *message, algal_str advice);

/* ---- prompt.c ---- */

[[nodiscard]] algal_status repair_prompt(algal_str *out, algal_arena *arena, algal_store *store,
                                         const repair_config *config, const algal_json *state, algal_error *err);

/* ---- status.c ---- */

/* nullptr unless the process is complete. */
const algal_json *repair_result_of(const process_state *process);
/* The tree on which the checks last ran, in a repair that has ended. */
algal_str repair_checked_tree(const repair_status *status);
