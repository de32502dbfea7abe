#include "repair/shepherd/editor.h"

#include "kernel/os/system.h"
#include "repair/shepherd/handoff.h"
#include "repair/shepherd/verdict.h"

constexpr size_t SHOWN_FAILURES = 5;
/* The names of the shepherds whose verdicts the session is owed, so that a restart takes them up again. */
static const char OWED[] = "shepherds";

/* The shepherds that a thread of this session is watching. */
typedef struct flock {
    pthread_mutex_t lock;
    algal_arena arena;
    const algal_json *watched; /* an object, by name */
} flock;

typedef struct errand {
    algal_arena arena;
    agent_session *session;
    shepherd_config config; /* only its name, to take one up again; nothing, for the branch's pull request */
} errand;

static void release_flock(void *state)
{
    algal_arena_free(&((flock *)state)->arena);
}

static flock *flock_of(agent_session *session)
{
    return session_state(session, OWED, sizeof(flock), release_flock);
}

/* Gives false if another thread has it. */
static bool claim(agent_session *session, algal_str name)
{
    flock *all = flock_of(session);
    SCOPED_LOCK(&all->lock);
    if (algal_json_get(all->watched, name))
        return false;
    all->watched = JSON_WITH(&all->arena, all->watched, MEMBER_AT(str_copy(&all->arena, name), true));
    return true;
}

static void let_go(agent_session *session, algal_str name)
{
    flock *all = flock_of(session);
    SCOPED_LOCK(&all->lock);
    all->watched = json_without(&all->arena, all->watched, name);
}

static algal_status note_owed(errand *task, algal_str name, bool owed, algal_error *err)
{
    SCOPED_LOCK(&flock_of(task->session)->lock);
    const algal_json *names =
        JSON_WITH(&task->arena, session_note(&task->arena, task->session, OWED), MEMBER_AT(name, true));
    return session_set_note(task->session, OWED, owed ? names : json_without(&task->arena, names, name), err);
}

static void describe_repair(buffer *out, const shepherd_report *report)
{
    algal_arena *arena = out->arena;
    const algal_json *failed = JSON_GET(report->result, "failedChecks");
    for (size_t i = 0; i < json_count(failed) && i < SHOWN_FAILURES; i++)
        buffer_printf(out, "\n%s\n", markdown_block(arena, "", handoff_describe_failure(arena, failed->items[i])).ptr);
    buffer_printf(out,
                  "\nTo have this commit repaired in a checkout of ALGAL's own, give the command that must pass:\n\n"
                  "`/repair from-shepherd=%.*s check=\"make test\"`",
                  STR_ARG(report->config.name));
}

static algal_str describe(algal_arena *arena, const shepherd_report *report)
{
    const algal_json *packet = report->result;
    buffer text = {.arena = arena};
    algal_str url = address_url(arena, report->config.pull);
    if (!shepherd_has_verdict(report))
        return str_format(arena, "The watch on <%s> was stopped before it had a verdict.", url.ptr);
    algal_str head = str_take(json_str(JSON_GET(JSON_GET(packet, "revision"), "headSha")), 12);
    buffer_printf(&text, "**%.*s**: <%s>%s%.*s\n\n", STR_ARG(json_str(JSON_GET(packet, "action"))), url.ptr,
                  head.len ? " at " : "", STR_ARG(head));
    if (packet_says(packet, "review"))
        buffer_add_cstr(&text, "Every check has passed, and nothing holds it up.");
    /* A step quotes names that the pull request chose, so all of it is kept from acting as markup. */
    buffer steps = {.arena = arena};
    EACH_ITEM (step, JSON_GET(packet, "steps"))
        buffer_printf(&steps, "%.*s: %.*s\n", STR_ARG(json_str(JSON_GET(*step, "who"))),
                      STR_ARG(json_str(JSON_GET(*step, "what"))));
    if (steps.len)
        buffer_printf(&text, "%s\n", markdown_block(arena, "", str_trim(buffer_str(&steps))).ptr);
    if (packet_says(packet, "repair"))
        describe_repair(&text, report);
    return buffer_str(&text);
}

static algal_status await_verdict(errand *task, shepherd_site *site, algal_str name, algal_error *err)
{
    shepherd_report report;
    shepherd_vigil vigil = {.deadline = OS_NO_DEADLINE};
    TRY(note_owed(task, name, true, err));
    algal_status status = shepherd_watch(&report, &task->arena, site, name, &vigil, err);
    if (algal_cancel_requested(site->cancel))
        return status;
    if (status == ALGAL_OK)
        session_say(task->session, describe(&task->arena, &report));
    TRY(note_owed(task, name, false, err));
    return status;
}

static algal_status run_errand(errand *task, algal_error *err)
{
    agent_session *session = task->session;
    shepherd_site *site = shepherd_site_new(&task->arena, session->store, session->closing);
    algal_str name = task->config.name;
    if (!name.ptr) {
        shepherd_report report;
        if (!task->config.pull.number)
            TRY(shepherd_locate(&task->config.pull, &task->arena, site, session->cwd, err));
        TRY(shepherd_log_in(site, task->config.pull.host, err));
        TRY(shepherd_start(&report, &task->arena, session->store, task->config, err));
        name = report.config.name;
    }
    if (!claim(session, name))
        return ALGAL_OK;
    algal_status status = await_verdict(task, site, name, err);
    let_go(session, name);
    return status;
}

/* An errand lives in its own arena. */
static void free_errand(errand *task)
{
    algal_arena memory = task->arena;
    algal_arena_free(&memory);
}

static void work(void *argument)
{
    errand *task = argument;
    SCOPED_ERROR(failure);
    if (run_errand(task, &failure) != ALGAL_OK && !algal_cancel_requested(task->session->closing))
        session_say(task->session,
                    STR_JOIN(&task->arena, STR("The shepherd stopped. "), markdown_error(&task->arena, &failure)));
    free_errand(task);
}

static algal_status send_on_errand(agent_session *session, algal_str name, pull_address pull, algal_error *err)
{
    algal_arena memory = {};
    errand *task = NEW(&memory, errand);
    pull.host = str_copy(&memory, pull.host);
    pull.repository = str_copy(&memory, pull.repository);
    task->config = (shepherd_config){str_copy(&memory, name), pull, .patience_ms = SHEPHERD_DEFAULT_PATIENCE_MS};
    task->session = session;
    task->arena = memory;
    algal_status status = session_background(session, work, task, err);
    if (status != ALGAL_OK)
        free_errand(task);
    return status;
}

static algal_status command(void *, agent_turn *turn, algal_error *err)
{
    pull_address pull = {};
    if (str_trim(turn->text).len)
        TRY(address_parse_pull(&pull, turn->arena, turn->text, err));
    algal_str what = pull.number ? str_format(turn->arena, "<%s>", address_url(turn->arena, pull).ptr)
                                 : STR("this branch's pull request");
    session_say(turn->session,
                str_format(turn->arena, "Watching %s. The verdict will appear here, so you can go on.", what.ptr));
    return send_on_errand(turn->session, (algal_str){}, pull, err);
}

static void take_up_again(void *, agent_session *session)
{
    SCOPED_ARENA(scratch);
    const algal_json *names = session_note(&scratch, session, OWED);
    EACH_MEMBER (owed, names) {
        SCOPED_ERROR(failure);
        if (send_on_errand(session, owed->key, (pull_address){}, &failure) != ALGAL_OK)
            session_say(session, markdown_error(&scratch, &failure));
    }
}

agent_extension shepherd_extension(void)
{
    static const agent_command commands[] = {
        {"shepherd", "Watch a pull request, and say when it needs something", "[pull request URL]", command},
        {},
    };
    return (agent_extension){.commands = commands, .opened = take_up_again};
}
