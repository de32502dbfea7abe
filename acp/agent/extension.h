/*
 * What the editor agent offers to the code that plugs into it: tools, delegates and further commands. The agent knows
 * nothing of HTTP, Git or GitHub; `cli` hands it extensions, and they see a session and a turn through this header.
 *
 * A session is a log of turns, and a turn is a chain of durable runs. After a crash or a wait, `/resume` calls the
 * turn's command again from its start, and turn_run gives back the runs that had finished. So a command does nothing to
 * the world outside of a run, or only what is safe to do twice.
 */
#pragma once

#include "acp/agent/markdown.h"
#include "acp/rpc.h"
#include "kernel/manifest/manifest.h"

/* ---- Sessions. These functions may be called from any thread, during a turn or between turns. ---- */

/* It does not change while the session is open. */
typedef struct agent_session {
    algal_str id;
    const char *cwd;                /* as the editor spells it */
    LIST(const char *) folders;     /* cwd, then the additional directories */
    const algal_json *mcp_servers;  /* as the editor sent them: an array. They hold secrets, and are never stored */
    const algal_json *capabilities; /* the editor's `clientCapabilities` */
    algal_str instructions;         /* what the editor appends to the system prompt, or absent */
    str_list own_folders;           /* ALGAL's, which no tool may reach */
    bool opened_mid_turn;           /* another editor was running a turn in it at that moment */
    algal_store *store;
    rpc *editor;                 /* for a call that session_call cannot make, such as one with a deadline */
    const algal_cancel *closing; /* fires when the session closes or the editor goes away */
} agent_session;

/* `capability` is a path such as "fs.readTextFile", among an editor's or an agent's. */
bool capabilities_have(const algal_json *capabilities, const char *capability);
/* Whether the editor advertised a capability, such as "terminal" or "fs.readTextFile". */
bool session_can(const agent_session *session, const char *capability);

/* Calls the editor, with `sessionId` added to `params`. It fails as rpc_await does. */
[[nodiscard]] algal_status session_call(rpc_response *out, algal_arena *arena, agent_session *session,
                                        const char *method, const algal_json *params, const algal_cancel *cancel,
                                        algal_error *err);

/* Sends the `update` of a `session/update`, unless the editor cannot take its kind, and keeps it in the history. */
void session_update(agent_session *session, const algal_json *update);
/* A paragraph of Markdown, as a message of its own. */
void session_say(agent_session *session, algal_str markdown);

/*
 * State that lives between turns, in memory: `size` bytes under `key` (any address), zeroed at first. `release` may be
 * nullptr; it is called when the session closes, after its turn and its background work have ended.
 */
void *session_state(agent_session *session, const void *key, size_t size, void (*release)(void *state));

/* State that survives a restart: the latest value under `key`, or nullptr. Setting it syncs. Keep the keys few. */
const algal_json *session_note(algal_arena *arena, agent_session *session, const char *key);
[[nodiscard]] algal_status session_set_note(agent_session *session, const char *key, const algal_json *value,
                                            algal_error *err);

/* Runs `work` on a thread that may outlive the turn. It must return soon after `session->closing` fires. */
[[nodiscard]] algal_status session_background(agent_session *session, void (*work)(void *), void *argument,
                                              algal_error *err);

/*
 * What a delegate offers, as the arrays of `available_commands_update` and `config_option_update`; each call replaces
 * the last. A command that clashes is shown as `/agent:NAME`, and reaches `converse` as `/NAME`. An option's id is
 * shown as `agent:ID`, and a change reaches `set_option` as ID.
 */
void session_offer_commands(agent_session *session, const algal_json *commands);
void session_offer_options(agent_session *session, const algal_json *options);

typedef enum mode_verdict : uint8_t { VERDICT_ASK, VERDICT_ALLOW, VERDICT_REFUSE } mode_verdict;

/* What the session's mode says of a tool call of this ACP kind. */
mode_verdict session_mode_verdict(agent_session *session, algal_str kind);
/* The executor that the person has chosen to talk to, or nullptr when the host has none. */
const algal_executor *session_executor(agent_session *session);

/*
 * The conversation as a model should remember it, as the messages of schemas/conversation.schema.json. The agent adds
 * each prompt (with its mentions and images), all that is said, and each tool's call and result as it ends, so a crash
 * loses none of them. session_remember adds any other. A recent message costs the same however many there are.
 */
size_t session_message_count(agent_session *session);
[[nodiscard]] algal_status session_message(const algal_json **out, algal_arena *arena, agent_session *session,
                                           size_t index, algal_error *err);
void session_remember(agent_session *session, const algal_json *message);

/* ---- Turns. A turn has one thread, and ends when its command returns. ---- */

typedef struct agent_turn {
    agent_session *session;
    algal_arena *arena;             /* released when the turn ends */
    const algal_host *host;         /* with the person, the chosen executor first, and every extension's tools */
    const algal_cancel *cancel;     /* the host's */
    const algal_executor *executor; /* the chosen one, or nullptr */
    const algal_json *blocks;       /* the prompt's content blocks, verbatim */
    algal_str command;              /* without its slash; absent in a plain prompt */
    algal_str text;                 /* what was typed after the command, with each mention as its path */
    size_t number;                  /* from 1 */
    size_t first_message;           /* the index of this turn's prompt among the session's messages */
    bool resumed;                   /* this is `/resume`, and the members above are those of the turn that it resumes */
    bool retracing;                 /* the turn had gone past its latest run before, so what followed that is done */
    const char *stop_reason;        /* a command may set it; "end_turn" at first */
} agent_turn;

/* The turn that a tool or executor is called in, or nullptr outside an editor. */
agent_turn *turn_of(const algal_call *call);

typedef struct turn_plan {
    const algal_manifest *manifest;
    const algal_json *inputs; /* keyed by interface input; at most 250,000 bytes */
    const algal_host *host;   /* a copy of the turn's with further tools or modules, or nullptr */
    /* No plan is shown, a model's effects are not tool calls, and its text is the reply: it is said when
     * the effect ends, unless some was streamed or sent by session_update meanwhile. */
    bool conversation;
} turn_plan;

/*
 * Runs the next link of the turn's chain as a durable process, and settles unknown writes with the person. On
 * `/resume`, a link that exists keeps its own manifest and inputs. A run that completes or fails gives ALGAL_OK; if the
 * last one failed, the agent tells the person why. Pass any other status up: EFFECT_SUSPENDED leaves the turn waiting.
 * The receipt lives in `arena`, so that a long chain can let go of its earlier links.
 */
[[nodiscard]] algal_status turn_run(algal_receipt *out, algal_arena *arena, agent_turn *turn, const turn_plan *plan,
                                    algal_error *err);

/* Whether a run failed because the person stopped a write. turn_run gives such a run only once they have resumed. */
bool run_was_stopped(const algal_receipt *receipt);

/*
 * The agent shows each effect as a tool call. This changes the one that `call` belongs to: `fields` are those of a
 * `tool_call_update`, such as `content`. A `status` of "failed" stands even though the tool returns.
 */
void turn_update_call(agent_turn *turn, const algal_call *call, const algal_json *fields);

typedef struct turn_permission {
    const char *kind;         /* the ACP tool kind; the session's mode may decide by it, without asking */
    const algal_json *fields; /* of the tool call, such as a diff in `content`; or nullptr */
    algal_str scope;          /* what "always" covers, in words: "edits", "`make test`". Absent: no "always" and no
 "accept edits" covers it */
} turn_permission;

/*
 * Asks the person, unless the mode or an earlier "always" for this scope and folder decides. A refusal is
 * CAPABILITY_DENIED. A tool must ask before it does anything, since a crash here counts as "not done". `call` is
 * nullptr outside a tool, and `fields` then needs a `title`.
 */
[[nodiscard]] algal_status turn_permit(agent_turn *turn, const algal_call *call, turn_permission permission,
                                       algal_error *err);

/* ---- Extensions ---- */

/* An error is shown to the person as the reply. */
typedef algal_status agent_action(void *context, agent_turn *turn, algal_error *err);

typedef struct agent_command {
    const char *name;
    const char *description;
    const char *hint; /* what to type after it, or nullptr */
    agent_action *run;
} agent_command;

/* Every member may be left out. */
typedef struct agent_extension {
    const agent_command *commands; /* ends with `{}` */
    const algal_tool *tools;       /* open to every organism */
    size_t tool_count;
    /* Answers a prompt that is no command. The first extension that has it, for the chosen executor, is used. */
    agent_action *converse;
    bool (*converses_with)(const algal_executor *executor); /* nullptr for any */
    /* The `title`, `kind` and `locations` of a call to a tool, or nullptr for one that is not this extension's. */
    const algal_json *(*present)(algal_arena *arena, const agent_turn *turn, algal_str tool, const algal_json *inputs);

    /* The editor now knows the session, or has chosen another executor for it. This runs on a thread of its own. */
    void (*opened)(void *context, agent_session *session);
    /* The person changed an option of session_offer_options. This runs on a thread of its own, perhaps in a turn. */
    algal_status (*set_option)(void *context, agent_session *session, algal_str id, const algal_json *value,
                               algal_error *err);
    /* Around the runs of a turn: before its first, and after its command has returned, however it ended. A turn with no
     * run has neither. An error is shown, and the turn goes on. */
    agent_action *before_turn;
    agent_action *after_turn;
    void *context;
} agent_extension;
