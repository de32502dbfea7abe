/*
 * From a failing check to a patch that has been shown to fix it. A repair is one durable process, running the organism
 * in repair.algal.json over three host tools, in a checkout of our own.
 */
#pragma once

#include "kernel/process/process.h"
#include "repair/git/checkout.h"

constexpr size_t REPAIR_MAX_CHECKS = 8;
constexpr size_t REPAIR_MAX_GLOBS = 64;
constexpr size_t REPAIR_MAX_COMMAND_BYTES = 4096;
constexpr size_t REPAIR_MAX_TASK_BYTES = 65'536;
constexpr uint64_t REPAIR_MAX_ATTEMPTS = 16;
constexpr uint64_t REPAIR_DEFAULT_ATTEMPTS = 3;

/* What the person asks for. */
typedef struct repair_request {
    algal_str name;       /* absent for one made from the rest and the state of the source */
    const char *folder;   /* within the repository; commands run in the same place in the checkout */
    const char *revision; /* nullptr for the working tree as it is */
    const char *objects;  /* a further folder of Git objects that the revision may be in, or nullptr */
    algal_str task;
    algal_str setup;
    str_list checks;
    str_list carry;
    str_list protect;
    str_list allow_edit;
    uint64_t attempts;
    bool from_fork;       /* the code is a stranger's, so its commands get no GitHub token */
    bool past_rejections; /* a made name passes over repairs that were rejected, and so tries afresh */
} repair_request;

typedef struct repair_site {
    const algal_host *host; /* its store, observer, cancellation and timeout, and its executors to choose from */
    const char *home;       /* checkouts go in its folder `checkouts` */
    /* Asked once, before the first attempt: whether the agent may run commands. Null when nobody is there. */
    algal_status (*may_run_commands)(bool *out, void *context, algal_error *err);
    void *context;
} repair_site;

/* A repair as its store has it. */
typedef struct repair_status {
    algal_str name;
    const algal_json *config; /* nullptr when repair_find found nothing */
    process_state process;
    const algal_json *result; /* nullptr until it has ended */
    bool attempt_open;        /* an attempt was begun and not seen to end */
} repair_status;

/* Starts the repair, or carries on with it. An attempt that is open is reported, and not launched again. */
[[nodiscard]] algal_status repair_run(repair_status *out, algal_arena *arena, const repair_site *site,
                                      const repair_request *request, algal_error *err);
/* Closes the open attempt, by validating what it left or by discarding that. It launches no agent. */
[[nodiscard]] algal_status repair_resolve(repair_status *out, algal_arena *arena, const repair_site *site,
                                          algal_str name, bool validate, algal_error *err);
/* Removes the checkout. A repair that has ended keeps its records and patches, and any other is forgotten. */
[[nodiscard]] algal_status repair_clean(algal_store *store, algal_str name, algal_error *err);

[[nodiscard]] algal_status repair_names(str_list *out, algal_arena *arena, algal_store *store, algal_error *err);
[[nodiscard]] algal_status repair_find(repair_status *out, algal_arena *arena, algal_store *store, algal_str name,
                                       algal_error *err);
/* The same, but there must be one. */
[[nodiscard]] algal_status repair_inspect(repair_status *out, algal_arena *arena, algal_store *store, algal_str name,
                                          algal_error *err);
/* `{config,process,result}`, with `unknown` beside them while an attempt is open. */
const algal_json *repair_status_json(algal_arena *arena, const repair_status *status);
bool repair_action_is(const repair_status *status, const char *action);

/* The blob that a member of a result names, such as a `patchRef` or an `outputRef`. */
[[nodiscard]] algal_status repair_read_blob(algal_str *out, algal_arena *arena, algal_store *store,
                                            const algal_json *ref, algal_error *err);
/* The patch of an attempt, counted from 1; with 0, that of the result. */
[[nodiscard]] algal_status repair_patch(algal_str *out, algal_arena *arena, algal_store *store,
                                        const repair_status *status, size_t attempt, algal_error *err);
/* The changes of a repair that is fit for review. */
[[nodiscard]] algal_status repair_changes(change_set *out, algal_arena *arena, algal_store *store,
                                          const repair_status *status, algal_error *err);

/* ---- Evidence ---- */

/* `algal.repair-evidence.v1`: the process's evidence, and every patch, message and output that it cites. */
[[nodiscard]] algal_status repair_export(const algal_json **out, algal_arena *arena, algal_store *store, algal_str name,
                                         algal_error *err);
/* Replays such a document with no store, and gives a report. One that is not consistent is an error. */
[[nodiscard]] algal_status repair_verify(const algal_json **out, algal_arena *arena, const algal_json *document,
                                         algal_error *err);
