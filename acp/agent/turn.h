/* A turn, as the agent's own files see it. */
#pragma once

#include "acp/agent/prompt.h"
#include "acp/agent/session.h"

/* How the link that is running is shown. */
typedef struct progress {
    const algal_manifest *manifest;
    bool conversation;
    uint8_t cell_states[MANIFEST_MAX_CELLS];
    bool has_plan;
    uint64_t effects;     /* that have ended, replayed ones included */
    uint64_t shown;       /* of those, how many the log has */
    size_t spoken_before; /* the transcript's count when the effect began */
    bool answer_streamed; /* the organism's one output has reached the person already */

    /* The effect in flight. */
    algal_arena effect_arena;
    algal_str call_id; /* absent unless it is shown as a tool call */
    const algal_json *call_fields;
    algal_str tool; /* absent unless it is a tool's */
    const algal_json *tool_inputs;
    bool is_presented; /* an extension sees to its content */
    bool has_failed;   /* by its own account */
} progress;

struct running_turn {
    agent_turn view;
    open_session *session;
    algal_arena arena;
    const algal_json *request_id;
    algal_cancel *cancel;
    algal_cancel *finished;
    algal_host host;
    prompt given;
    uint64_t serial;           /* the number of the prompt itself, even when it is `/resume` */
    unfinished_turn past;      /* what the turn had done before it was resumed */
    const algal_json *result;  /* that `/resume` was given for an unknown write */
    const char *organism_path; /* when the command is an organism's */

    workers card_writer;
    card_change card_change;
    algal_error card_error;

    pthread_mutex_t lock; /* a delegate speaks from a thread of its own */
    progress progress;
    size_t calls;

    size_t links;
    bool link_is_open; /* the last one's process has not ended */
    bool has_receipt;
    algal_digest receipt_ref;
    algal_outcome outcome;
    algal_str failure;       /* of the last link, in Markdown */
    algal_str provider_says; /* why the last effect failed, if an executor was the cause */
    algal_str effect_hint;   /* the remedy for the last effect's failure */
    bool lacks_model;

    bool answered_early; /* guarded by `lock` */
    bool is_over;        /* likewise */
    const algal_json *reply;
    const algal_json *fault;
};

static inline running_turn *running(agent_turn *view)
{
    return (running_turn *)view;
}

/* A paragraph for the person that a model is not told of. */
void turn_remark(running_turn *turn, algal_str markdown);
/* Runs the turn, and sets its reply or its fault. */
void turn_take(running_turn *turn);
/* Makes `blocks` the turn's prompt. */
void turn_set_prompt(running_turn *turn, const algal_json *blocks);
/* Runs whatever the turn's prompt calls for. */
[[nodiscard]] algal_status turn_dispatch(running_turn *turn, algal_error *err);

/* ---- Runs (chain.c, settle.c) ---- */

/* turn_run with `{cell:{port:value}}` arguments. A link that exists needs no manifest, and `plan` is given its own. */
[[nodiscard]] algal_status chain_run(algal_receipt *out, algal_arena *arena, running_turn *turn, turn_plan *plan,
                                     const algal_json *args, algal_error *err);
/* Whether the next link was stored before the turn was resumed. */
[[nodiscard]] algal_status chain_has_next(bool *out, running_turn *turn, algal_error *err);
/* Has the person settle the unknown write of a process. Gives false when it has none. */
[[nodiscard]] algal_status settle_unknown_write(bool *out, running_turn *turn, const algal_host *host,
                                                algal_str process, algal_error *err);

/* ---- Showing a run (progress.c) ---- */

algal_observer progress_observer(running_turn *turn);
/* Before each generation of a link. `shown` effects are in the log already, and are replayed in silence. */
void progress_begin(running_turn *turn, const turn_plan *plan, uint64_t shown);
void progress_end(running_turn *turn);
/* The tool call that is in flight, as it was announced; or nullptr. */
const algal_json *progress_current_call(algal_arena *arena, running_turn *turn);
/* Shows a tool call that is no effect, and gives its id. */
algal_str progress_new_call(algal_arena *arena, running_turn *turn, const algal_json *fields);
void progress_update_call(running_turn *turn, algal_str id, const algal_json *fields);

/* ---- Asking the person (permission.c) ---- */

const algal_json *permission_option(algal_arena *arena, algal_str id, algal_str name, const char *kind);
/* Gives the index of the chosen option. An id that was not on offer is CAPABILITY_DENIED. */
[[nodiscard]] algal_status permission_request(size_t *out, running_turn *turn, const algal_json *tool_call,
                                              const algal_json *options, algal_error *err);
/* The observer's `ask`. */
algal_status permission_ask(size_t *out, void *context, const algal_question *question, algal_error *err);

extern const agent_command builtin_commands[];
agent_action command_permissions;
