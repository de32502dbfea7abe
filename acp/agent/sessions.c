/* The sessions that a connection has open: finding them, and the order in which one is taken apart. */
#include "acp/agent/session.h"

static open_session **link_to(agent *self, algal_str id)
{
    open_session **link = &self->sessions;
    while (*link && !str_equal((*link)->view.id, id))
        link = &(*link)->next;
    return link;
}

open_session *session_hold(agent *self, algal_str id)
{
    SCOPED_LOCK(&self->lock);
    open_session *session = *link_to(self, id);
    if (session)
        workers_enter(&session->users);
    return session;
}

void session_release(open_session **held)
{
    if (*held)
        workers_leave(&(*held)->users);
}

open_session *session_required(agent *self, rpc_message *request)
{
    algal_str id = json_str(JSON_GET(request->params, "sessionId"));
    open_session *session = session_hold(self, id);
    if (!session) {
        SCOPED_ERROR(err);
        algal_error_set(&err, id.ptr ? ALGAL_STORE_MISS : ALGAL_PARSE_FAILED, "%s",
                        id.ptr ? "no session of that id is open" : "sessionId must be a string");
        refuse_with_error(request, &err);
    }
    return session;
}

str_list sessions_open(algal_arena *arena, agent *self)
{
    SCOPED_LOCK(&self->lock);
    str_list ids = {};
    for (const open_session *session = self->sessions; session; session = session->next)
        PUSH(arena, &ids, str_copy(arena, session->view.id));
    return ids;
}

bool session_register(open_session *session)
{
    agent *self = session->agent;
    SCOPED_LOCK(&self->lock);
    open_session **link = link_to(self, session->view.id);
    if (*link)
        return false;
    *link = session;
    workers_enter(&session->users);
    if (self->ending)
        algal_cancel_request(session->closing);
    return true;
}

void session_free(open_session *session)
{
    workers_wait(&session->users);
    for (size_t i = session->slots.count; i-- > 0;) {
        if (session->slots.items[i].release)
            session->slots.items[i].release(session->slots.items[i].state);
    }
    transcript_free(&session->transcript);
    keep_json(&session->offered_commands, nullptr);
    keep_json(&session->offered_options, nullptr);
    algal_arena home = session->arena;
    algal_arena_free(&home);
}

static void stop(open_session *session)
{
    algal_cancel_request(session->closing);
    session_cancel_turn(session);
}

static open_session *unregister(agent *self, algal_str id)
{
    SCOPED_LOCK(&self->lock);
    open_session **link = link_to(self, id);
    open_session *session = *link;
    if (session) {
        *link = session->next;
        stop(session);
    }
    return session;
}

void session_close(agent *self, algal_str id)
{
    open_session *session = unregister(self, id);
    if (session)
        session_free(session);
}

void sessions_cancel_all(agent *self)
{
    SCOPED_LOCK(&self->lock);
    self->ending = true;
    for (open_session *session = self->sessions; session; session = session->next)
        stop(session);
}

void sessions_close_all(agent *self)
{
    SCOPED_ARENA(scratch);
    str_list ids = sessions_open(&scratch, self);
    EACH (id, ids)
        session_close(self, *id);
}

static void tell_extensions(void *held)
{
    open_session *session = held;
    EACH (extension, session->agent->setup->extensions) {
        if (extension->opened && !algal_cancel_requested(session->closing))
            extension->opened(extension->context, &session->view);
    }
}

void session_introduce(open_session *session)
{
    SCOPED_ERROR(err);
    if (session_background(&session->view, tell_extensions, session, &err) != ALGAL_OK)
        tell_extensions(session);
}
