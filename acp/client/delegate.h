/*
 * Our side of ACP as a client. A delegate is one coding agent's process with one session in it. One thread at a time
 * opens, prompts and closes it; the rest may be called from any thread.
 */
#pragma once

#include "acp/client/activity.h"
#include "acp/client/program.h"
#include "acp/rpc.h"
#include "kernel/os/child.h"

typedef struct delegate delegate;

/* The first two run on the reading thread, in the order that the agent wrote. */
typedef struct delegate_listener {
    /* The `update` of a `session/update`. History that is replayed on loading does not come here. */
    void (*update)(void *context, delegate *agent, const algal_json *update);
    /* Any other request or notification. It must answer a request, or detach it. */
    void (*message)(void *context, delegate *agent, rpc_message *message);
    /* Something that the person should know. */
    void (*notice)(void *context, algal_str text);
    void *context;
} delegate_listener;

typedef struct delegate_setup {
    const delegate_program *program;
    const char *cwd;
    delegate_listener listener;
    /* The rest may be left out. What the agent does not advertise is withheld from it, with a notice. */
    const algal_json *capabilities; /* ours */
    const algal_json *more_folders;
    const algal_json *mcp_servers;
    algal_str instructions;      /* to append to its system prompt */
    algal_str session_id;        /* to restore; if that fails, the session is a new one */
    const char *const *withheld; /* as child_command has it */
} delegate_setup;

/*
 * Starts the agent, opens the session and puts it in the mode in which it asks. No prompt has been sent, so after a
 * failure the agent is known not to have run. Freeing the arena kills it; `setup`'s members must live as long.
 */
[[nodiscard]] algal_status delegate_open(delegate **out, algal_arena *arena, const delegate_setup *setup,
                                         const algal_cancel *cancel, int64_t deadline, algal_error *err);
/* Gives it a moment to save its state and leave, then ends its whole tree. Nothing reaches the listener afterwards. */
void delegate_close(delegate *agent);
/* Ends its whole tree at once. */
void delegate_kill(delegate *agent);

bool delegate_is_alive(const delegate *agent);
algal_str delegate_session_id(const delegate *agent);
/* Such as "promptCapabilities.image". */
bool delegate_can(const delegate *agent, const char *capability);
const child *delegate_process(const delegate *agent);

/* Sets the hint of a failure. Standard error may hold secrets, so it never goes into the message. Either may be absent.
 */
void delegate_hint(algal_error *err, algal_str remedy, algal_str stderr_tail);

/* ---- Turns ---- */

typedef struct delegate_turn {
    algal_completion completion; /* on failure */
    bool answered;               /* the agent itself ended the turn */
    algal_str stop_reason;
    algal_str text;
    algal_str last_message;
    const algal_json *usage; /* as an effect records it, or nullptr */
    LIST(delegate_call) calls;
} delegate_turn;

/*
 * Sends a prompt and waits. ALGAL_OK means that the agent gave a stop reason, whichever it is; `out` is filled in
 * either way. Time spent waiting for permission puts the deadline back. After a cancel or a timeout the
 * agent has been told to stop, but not yet waited for.
 */
[[nodiscard]] algal_status delegate_prompt(delegate_turn *out, algal_arena *arena, delegate *agent,
                                           const algal_json *blocks, const algal_cancel *cancel, int64_t deadline,
                                           algal_error *err);
/* Whether the agent has answered the last prompt by the deadline. */
bool delegate_await_stop(delegate *agent, const algal_cancel *cancel, int64_t deadline);

/* Bracket the answering of a `session/request_permission`. The first gives all that is known of the call, in `arena`.
 */
delegate_call delegate_permission_begin(algal_arena *arena, delegate *agent, const algal_json *params);
void delegate_permission_end(delegate *agent, const algal_json *params, const algal_json *result);

/* ---- Options ---- */

/* Its config options. Modes and models that it offers in the older ways are among them. */
const algal_json *delegate_options(algal_arena *arena, delegate *agent);
[[nodiscard]] algal_status delegate_set_option(delegate *agent, algal_str id, const algal_json *value,
                                               const algal_cancel *cancel, algal_error *err);
