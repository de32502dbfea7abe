#include "acp/client/resident.h"

#include "acp/client/briefing.h"
#include "acp/client/relay.h"

#include <stdatomic.h>

/* After a cancel: how long it has to end its commands itself, and then to end its turn before it is killed. */
constexpr int64_t COMMANDS_GRACE_MS = 250;
constexpr int64_t TURN_GRACE_MS = 3000;
constexpr size_t NOTHING_MISSED = SIZE_MAX;

/*
 * The note is `{agent,session?,missedFrom?,options?}`: whose session it is, the first message that it was not there
 * for, and the person's choices by option id.
 */
static const char NOTE[] = "delegate";

typedef struct resident {
    agent_session *session;
    atomic_bool busy; /* held to start, prompt or retire it. A cancelled turn hands it on to another thread */
    algal_arena arena;
    const delegate_program *program;
    relay *relay;
    size_t missed_from;
    size_t heard_until; /* prompts from this message on were not sent to it */
    algal_arena census_arena;
    child_census census; /* of its processes as the latest turn began */

    pthread_mutex_t lock; /* held to change `agent` or the note, and to use `agent` without `busy` */
    delegate *agent;
} resident;

static bool occupy(resident *self, const algal_cancel *cancel, int64_t deadline)
{
    while (atomic_exchange(&self->busy, true))
        if (!os_sleep_until(os_deadline_in(2), cancel) || os_monotonic_ms() >= deadline)
            return false;
    return true;
}

/* ---- The note ---- */

static const algal_json *read_note(algal_arena *arena, const resident *self)
{
    const algal_json *note = session_note(arena, self->session, NOTE);
    bool is_ours = json_is_str(JSON_GET(note, "agent"), str_of(self->program->name));
    return is_ours ? note : JSON_OBJECT(arena, MEMBER("agent", self->program->name));
}

/* Before its first turn an agent has nothing to restore, so its session is noted only then. */
static algal_status note_session(resident *self, algal_error *err)
{
    SCOPED_ARENA(scratch);
    SCOPED_LOCK(&self->lock);
    const algal_json *note = read_note(&scratch, self);
    const algal_json *wanted = JSON_WITH(&scratch, note, MEMBER("session", delegate_session_id(self->agent)));
    wanted = json_without(&scratch, wanted, STR("missedFrom"));
    if (self->missed_from != NOTHING_MISSED)
        wanted = JSON_WITH(&scratch, wanted, MEMBER("missedFrom", self->missed_from));
    return algal_json_equal(note, wanted) ? ALGAL_OK : session_set_note(self->session, NOTE, wanted, err);
}

/* Someone else answers from here on. */
static void note_absence(agent_session *session)
{
    SCOPED_ARENA(scratch);
    SCOPED_ERROR(costs_only_a_recap);
    const algal_json *note = session_note(&scratch, session, NOTE);
    if (note && !JSON_GET(note, "missedFrom"))
        (void)session_set_note(session, NOTE,
                               JSON_WITH(&scratch, note, MEMBER("missedFrom", session_message_count(session))),
                               &costs_only_a_recap);
}

/* ---- Coming and going ---- */

static void retire(resident *self, bool gently)
{
    if (self->relay)
        relay_end(self->relay);
    if (self->agent && gently)
        delegate_close(self->agent);
    else if (self->agent)
        delegate_kill(self->agent);
    SCOPED_LOCK(&self->lock);
    algal_arena_free(&self->arena);
    algal_arena_free(&self->census_arena);
    self->agent = nullptr;
    self->relay = nullptr;
}

static void release(void *state)
{
    retire(state, true);
}

static resident *resident_of(agent_session *session)
{
    resident *self = session_state(session, NOTE, sizeof *self, release);
    SCOPED_LOCK(&self->lock);
    if (!self->session)
        self->session = session;
    return self;
}

static delegate_setup setup_for(resident *self, const algal_json *note)
{
    const agent_session *session = self->session;
    json_items folders = {};
    for (size_t i = 1; i < session->folders.count; i++)
        PUSH(&self->arena, &folders, JSON(&self->arena, session->folders.items[i]));
    return (delegate_setup){
        .program = self->program,
        .cwd = session->cwd,
        .listener = relay_listener(self->relay),
        .capabilities = relay_capabilities(&self->arena, session),
        .more_folders = json_array_of(&self->arena, folders),
        .mcp_servers = session->mcp_servers,
        .instructions = session->instructions,
        .session_id = json_str(JSON_GET(note, "session")),
    };
}

static void offer_options(const resident *self, delegate *agent)
{
    SCOPED_ARENA(scratch);
    session_offer_options(self->session, delegate_options(&scratch, agent));
}

static algal_status start(resident *self, resident_choice choice, const algal_cancel *cancel, int64_t deadline,
                          algal_error *err)
{
    self->program = choice.program;
    self->relay = relay_new(&self->arena, self->session, choice.allow);
    const algal_json *note = read_note(&self->arena, self);
    delegate_setup setup = setup_for(self, note);
    delegate *agent;
    TRY(delegate_open(&agent, &self->arena, &setup, cancel, deadline, err));

    uint64_t missed_from;
    bool was_away = json_to_count(&missed_from, JSON_GET(note, "missedFrom"));
    bool restored = setup.session_id.ptr && str_equal(setup.session_id, delegate_session_id(agent));
    self->missed_from = !restored ? 0 : was_away ? missed_from : NOTHING_MISSED;
    self->heard_until = session_message_count(self->session);
    EACH_MEMBER (option, JSON_GET(note, "options")) {
        SCOPED_ERROR(no_longer_offered);
        (void)delegate_set_option(agent, option->key, option->value, cancel, &no_longer_offered);
    }
    SCOPED_LOCK(&self->lock);
    self->agent = agent;
    offer_options(self, agent);
    return ALGAL_OK;
}

static algal_status ensure_running(resident *self, resident_choice choice, const algal_cancel *cancel, int64_t deadline,
                                   algal_error *err)
{
    if (self->agent && self->program == choice.program && delegate_is_alive(self->agent))
        return ALGAL_OK;
    retire(self, true);
    algal_status status = choice.program ? start(self, choice, cancel, deadline, err) : ALGAL_OK;
    if (status != ALGAL_OK)
        retire(self, false);
    return status;
}

void resident_prepare(agent_session *session, resident_choice (*choose)(agent_session *session))
{
    resident *self = resident_of(session);
    if (!occupy(self, session->closing, OS_NO_DEADLINE))
        return;
    /* The person may have chosen again while we waited. */
    resident_choice choice = choose(session);
    if (!choice.program || (self->program && self->program != choice.program)) {
        SCOPED_LOCK(&self->lock);
        note_absence(session);
    }
    SCOPED_ERROR(reported_by_the_next_turn);
    (void)ensure_running(self, choice, session->closing, OS_NO_DEADLINE, &reported_by_the_next_turn);
    self->busy = false;
}

/* ---- Turns ---- */

static void see_cancel_through(void *state)
{
    resident *self = state;
    const algal_cancel *closing = self->session->closing;
    const child *process = delegate_process(self->agent);
    bool stopped = delegate_await_stop(self->agent, closing, os_deadline_in(COMMANDS_GRACE_MS));
    child_kill_newcomers(process, &self->census);
    if (!stopped && delegate_await_stop(self->agent, closing, os_deadline_in(TURN_GRACE_MS)))
        child_kill_newcomers(process, &self->census);
    else if (!stopped)
        retire(self, false);
    self->busy = false;
}

/* Another editor may have taken turns in the session, with a delegate of its own. */
static void notice_other_prompts(resident *self, const agent_turn *turn)
{
    for (size_t index = self->heard_until; index < turn->first_message && index < self->missed_from; index++) {
        SCOPED_ARENA(scratch);
        SCOPED_ERROR(costs_only_a_recap);
        const algal_json *message;
        if (session_message(&message, &scratch, turn->session, index, &costs_only_a_recap) == ALGAL_OK &&
            briefing_is_plain_prompt(message))
            self->missed_from = index;
    }
    self->heard_until = session_message_count(turn->session);
}

static algal_status take_turn(delegate_turn *out, resident *self, const agent_turn *turn, const algal_call *call,
                              int64_t deadline, algal_error *err)
{
    notice_other_prompts(self, turn);
    /* An agent knows a command only at the very start of a prompt, so a recap waits for a plain one. */
    bool is_command = str_starts_with(json_str(JSON_GET(json_item(turn->blocks, 0), "text")), STR("/"));
    const algal_json *blocks =
        briefing_blocks(call->arena, turn, self->agent, is_command ? NOTHING_MISSED : self->missed_from);
    if (!is_command)
        self->missed_from = NOTHING_MISSED;
    TRY(note_session(self, err));

    algal_arena_free(&self->census_arena);
    self->census = child_take_census(&self->census_arena, delegate_process(self->agent));
    relay_begin_turn(self->relay);
    return delegate_prompt(out, call->arena, self->agent, blocks, turn->cancel, deadline, err);
}

algal_status resident_prompt(delegate_turn *out, const agent_turn *turn, resident_choice choice, const algal_call *call,
                             algal_error *err)
{
    *out = (delegate_turn){.completion = ALGAL_NOT_RUN};
    resident *self = resident_of(turn->session);
    int64_t deadline = os_deadline_in(call->timeout_ms);
    if (!occupy(self, turn->cancel, deadline))
        return algal_cancel_requested(turn->cancel)
                   ? FAIL(err, ALGAL_CANCELLED, "cancelled")
                   : FAIL(err, ALGAL_BUDGET_EXHAUSTED, "%s timed out while starting", choice.program->name);
    algal_status status = ensure_running(self, choice, turn->cancel, deadline, err);
    if (status == ALGAL_OK)
        status = take_turn(out, self, turn, call, deadline, err);

    if (status == ALGAL_CANCELLED && out->completion != ALGAL_NOT_RUN) {
        /* Either it stops or it is killed, before anything else can be asked of it. */
        out->completion = ALGAL_DONE;
        relay_cancel_turn(self->relay);
        SCOPED_ERROR(no_thread);
        if (session_background(self->session, see_cancel_through, self, &no_thread) != ALGAL_OK)
            see_cancel_through(self);
        return status;
    }
    /* One that is not signed in must start again to find the credentials that the person is about to give it. */
    if (status == ALGAL_EFFECT_UNBOUND || (out->completion == ALGAL_UNKNOWN && !out->answered))
        retire(self, false);
    self->busy = false;
    return status;
}

algal_status resident_set_option(agent_session *session, algal_str id, const algal_json *value, algal_error *err)
{
    resident *self = resident_of(session);
    SCOPED_ARENA(scratch);
    SCOPED_LOCK(&self->lock);
    if (!self->agent)
        return FAIL(err, ALGAL_PARSE_FAILED, "the agent is not running; send it a prompt first");
    TRY(delegate_set_option(self->agent, id, value, session->closing, err));
    offer_options(self, self->agent);
    const algal_json *note = read_note(&scratch, self);
    const algal_json *options = JSON_WITH(&scratch, JSON_GET(note, "options"), MEMBER_AT(id, value));
    return session_set_note(session, NOTE, JSON_WITH(&scratch, note, MEMBER("options", options)), err);
}
