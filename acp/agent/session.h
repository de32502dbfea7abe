/* A connection and its open sessions, as the agent's own files see them. */
#pragma once

#include "acp/agent/agent.h"
#include "acp/agent/transcript.h"
#include "acp/workers.h"

typedef struct open_session open_session;
typedef struct running_turn running_turn;

typedef struct agent {
    const agent_table *setup;
    algal_arena *arena;
    rpc *editor;
    algal_str token;                /* tells this connection's turns from another editor's */
    const algal_json *capabilities; /* the editor's; nullptr until `initialize` */

    pthread_mutex_t
        lock; /* guards the list, and each session's `turn`. The reader takes it, so no I/O happens under it */
    open_session *sessions;
    bool ending;

    pthread_mutex_t host_lock;
    const char *auth_state; /* as it was last seen */
} agent;

typedef struct session_slot {
    const void *key;
    void *state;
    void (*release)(void *state);
} session_slot;

struct open_session {
    agent_session view;
    agent *agent;
    open_session *next;
    algal_arena arena;
    algal_cancel *closing;
    workers users; /* the requests and background work that must end before it is freed */
    str_list organism_folders;
    transcript transcript;

    running_turn *turn;        /* the latest that has not been answered */
    pthread_mutex_t turn_lock; /* held by the turn that runs, which may be a cancelled one on its way out */

    pthread_mutex_t lock; /* guards the rest, and the arena */
    LIST(session_slot) slots;
    kept_json offered_commands;
    kept_json offered_options;

    pthread_mutex_t announcing; /* held while commands or options are listed and sent, so the last sent is the latest */
    bool known_to_editor;
    algal_digest organisms_seen;
    algal_digest commands_sent;
    algal_digest options_sent;
};

static inline open_session *session_of(agent_session *view)
{
    return (open_session *)view;
}

/* A copy of what a delegate has offered, or nullptr. */
const algal_json *session_offered(algal_arena *arena, open_session *session, const kept_json *offer);

/* ---- The list of open sessions (sessions.c) ---- */

/* Keeps a session from being freed until the end of the enclosing block. */
#define SCOPED_SESSION [[gnu::cleanup(session_release)]] open_session *

/* Gives nullptr when none of that id is open. */
open_session *session_hold(agent *self, algal_str id);
/* The session that a request names; or nullptr, and the request has been refused. */
open_session *session_required(agent *self, rpc_message *request);
void session_release(open_session **held);
/* Their ids. */
str_list sessions_open(algal_arena *arena, agent *self);
/* Adds a session and holds it. Gives false when one of its id is open. */
[[nodiscard]] bool session_register(open_session *session);
void session_free(open_session *session);
/* Cancels the session's work, waits for it and frees the session, if it is open. The caller must not hold it. */
void session_close(agent *self, algal_str id);
/* Tells every session to stop, and later frees them. */
void sessions_cancel_all(agent *self);
void sessions_close_all(agent *self);
/* Lets the extensions know of the session, on threads of their own. */
void session_introduce(open_session *session);

/* ---- The host, modes and options (settings.c) ---- */

/* The admitted host. After an error, it is one with only a store. */
[[nodiscard]] algal_status agent_host(algal_host *out, agent *self, algal_error *err);
/* The first executor that can answer a prompt, or nullptr. */
const algal_executor *host_conversant(const algal_host *host);
/* The host of a session's runs: the person, the chosen executor first, and the extensions' tools. It is usable even
 * after an error. */
[[nodiscard]] algal_status session_host(algal_host *out, algal_arena *arena, open_session *session, algal_error *err);
/* `{modes,configOptions}`. */
const algal_json *session_settings(algal_arena *arena, open_session *session);
void session_announce_options(open_session *session);

/* ---- Commands (commands.c) ---- */

/* The session's organisms, admitted against `host`. */
catalog session_catalog(algal_arena *arena, open_session *session, const algal_host *host);
/* A built-in command or an extension's, with the context that it takes; or nullptr. */
const agent_command *find_command(void **context, const agent *self, algal_str name);
/* Everything that can follow a slash, as `available_commands_update` has it. */
const algal_json *session_commands(algal_arena *arena, open_session *session, const catalog *organisms);
/* Sends the commands, if they are not those last sent. */
void session_announce_commands(open_session *session);
/* Zed misses the commands that come right behind a load, and then refuses to send any, so they are sent a few more
 * times. */
void session_repeat_commands(void *reopened);
/* Keeps every session's commands up to date with their files, until the connection ends. */
void agent_watch_organisms(void *connection);

/* ---- Methods. Each takes the agent as its context. ---- */

rpc_handler method_new_session;
rpc_handler method_load_session;
rpc_handler method_resume_session;
rpc_handler method_close_session;
rpc_handler method_delete_session;
rpc_handler method_list_sessions;
rpc_handler method_set_title;
rpc_handler method_set_mode;
rpc_handler method_set_option;
rpc_handler method_prompt;
rpc_handler method_cancel;
rpc_handler method_cancel_request;
rpc_handler method_authenticate;
rpc_handler method_auth_status;

/* The `authMethods` of `initialize`. */
const algal_json *auth_methods(algal_arena *arena, const agent *self);
bool editor_can_run_setup(const agent *self);
extern const char SETUP_ADVICE[];

/* The JSON-RPC error that fits; a STORE_MISS is taken to be of the session. */
const algal_json *fault_of_error(algal_arena *arena, const algal_error *err, const algal_json *session_id);
void refuse_with_error(rpc_message *request, const algal_error *err);
/* Cancels the session's turn, if it has one. The agent's lock must be held. */
void session_cancel_turn(open_session *session);
