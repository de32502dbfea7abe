/* session/new, session/load and session/resume. */
#include "acp/agent/session.h"
#include "kernel/os/file.h"

static algal_status read_folder(const char **out, algal_arena *arena, const algal_json *given, const char *what,
                                algal_error *err)
{
    algal_str path = json_str(given);
    if (!str_starts_with(path, STR("/")) || memchr(path.ptr, '\0', path.len))
        return FAIL(err, ALGAL_PARSE_FAILED, "%s must be an absolute path", what);
    while (path.len > 1 && str_ends_with(path, STR("/")))
        path.len--;
    *out = str_cstr(arena, path);
    return ALGAL_OK;
}

/* Some editors write null for what they leave out, and Lua an empty object for an empty array. */
static algal_status read_optional_array(const algal_json **out, const algal_json *params, const char *key,
                                        algal_error *err)
{
    const algal_json *given = algal_json_get(params, str_of(key));
    bool is_empty = !given || given->kind == ALGAL_JSON_NULL || algal_json_equal(given, json_empty_object());
    *out = is_empty ? json_empty_array() : given;
    return (*out)->kind == ALGAL_JSON_ARRAY ? ALGAL_OK : FAIL(err, ALGAL_PARSE_FAILED, "%s must be an array", key);
}

static algal_status read_instructions(algal_str *out, algal_arena *arena, const algal_json *given, algal_error *err)
{
    if (!given || given->kind == ALGAL_JSON_NULL)
        return ALGAL_OK;
    if (!json_is_str(JSON_GET(given, "mode"), STR("append")))
        return FAIL(err, ALGAL_PARSE_FAILED, "systemPrompt.mode must be append");
    str_list parts = {};
    EACH_ITEM (block, JSON_GET(given, "content")) {
        algal_str text = json_str(JSON_GET(*block, "text"));
        if (!json_is_str(JSON_GET(*block, "type"), STR("text")) || !text.ptr)
            return FAIL(err, ALGAL_PARSE_FAILED, "systemPrompt.content must be text blocks");
        PUSH(arena, &parts, text);
    }
    *out = str_join(arena, parts.items, parts.count, STR("\n\n"));
    return ALGAL_OK;
}

/* Fills in the session, and the card's folders, from what the editor sent. */
static algal_status read_setting(open_session *session, session_card *card, const algal_json *params, algal_error *err)
{
    algal_arena *arena = &session->arena;
    agent_session *view = &session->view;
    const algal_json *cwd = JSON_GET(params, "cwd");
    TRY(read_folder(&view->cwd, arena, cwd ? cwd : JSON(arena, card->cwd), "cwd", err));
    card->cwd = str_of(view->cwd);
    PUSH(arena, &view->folders, view->cwd);
    TRY(read_optional_array(&card->folders, params, "additionalDirectories", err));
    EACH_ITEM (given, card->folders) {
        const char *folder;
        TRY(read_folder(&folder, arena, *given, "each of additionalDirectories", err));
        PUSH(arena, &view->folders, folder);
    }
    TRY(read_optional_array(&view->mcp_servers, params, "mcpServers", err));
    view->mcp_servers = json_copy(arena, view->mcp_servers);

    const agent_table *setup = session->agent->setup;
    EACH (folder, setup->organism_folders)
        PUSH(arena, &session->organism_folders, *folder);
    PUSH(arena, &session->organism_folders, str_of(path_join(arena, view->cwd, "organisms")));
    PUSH(arena, &session->organism_folders, setup->home_organisms);
    return read_instructions(&view->instructions, arena, JSON_GET(params, "systemPrompt"), err);
}

static open_session *session_new(agent *self)
{
    algal_arena arena = {};
    open_session *session = NEW(&arena, open_session);
    session->arena = arena;
    session->agent = self;
    session->view =
        (agent_session){.capabilities = self->capabilities, .store = self->setup->store, .editor = self->editor};
    session->view.own_folders = self->setup->own_folders;
    session->transcript.session = &session->view;
    session->transcript.token = self->token;
    return session;
}

static algal_status create(open_session *session, const algal_json *params, algal_error *err)
{
    session_card card = {};
    TRY(read_setting(session, &card, params, err));
    if (!file_is_folder(session->view.cwd))
        return FAIL(err, ALGAL_PARSE_FAILED, "cwd is not a folder: %s", session->view.cwd);
    TRY(archive_create(&card, &session->arena, session->view.store, err));
    session->view.id = card.id;
    session->transcript.follows_others = true;
    return ALGAL_OK;
}

static algal_status notice_other_editor(agent_session *session, algal_error *err)
{
    SCOPED_ARENA(claimed);
    bool is_idle;
    TRY(archive_claim(&is_idle, &claimed, session->store, session->id, err));
    session->opened_mid_turn = !is_idle;
    return ALGAL_OK;
}

static void mention_interruption(open_session *session, unfinished_turn turn)
{
    SCOPED_ARENA(scratch);
    bool is_idle = !session->view.opened_mid_turn;
    bool is_last = turn.last_prompt == transcript_turns(&session->transcript);
    if (is_last && turn.was_left_waiting)
        return;
    algal_str text = !is_idle  ? STR("\n\nThis turn is running in another editor.")
                     : is_last ? STR("\n\nThis turn was interrupted. `/resume` carries it on.")
                               : STR("\n\nAn earlier turn is unfinished. `/resume` carries it on.");
    transcript_show(&session->transcript, JSON_OBJECT(&scratch, MEMBER("sessionUpdate", "agent_message_chunk"),
                                                      MEMBER("content", text_block(&scratch, text))));
}

static algal_status reopen(open_session *session, const algal_json *params, bool replay, algal_error *err)
{
    SCOPED_ARENA(scratch);
    algal_store *store = session->view.store;
    algal_str id = session->view.id = str_copy(&session->arena, json_str(JSON_GET(params, "sessionId")));
    if (!id.ptr)
        return FAIL(err, ALGAL_PARSE_FAILED, "sessionId must be a string");
    session_card stored;
    TRY(archive_get_card(&stored, &scratch, store, id, err));
    session_card card = stored;
    TRY(read_setting(session, &card, params, err));
    if (!str_equal(card.cwd, stored.cwd) || !algal_json_equal(card.folders, stored.folders))
        TRY(archive_amend(&stored, &scratch, store, id, (card_change){.cwd = card.cwd, .folders = card.folders}, err));

    /* The editor's folders and MCP servers may have changed, so a session that is open starts afresh. */
    session_close(session->agent, id);
    TRY(transcript_read(&session->transcript, replay, err));
    unfinished_turn turn;
    if (!transcript_unfinished(&turn, &session->transcript))
        return ALGAL_OK;
    TRY(notice_other_editor(&session->view, err));
    if (replay)
        mention_interruption(session, turn);
    return ALGAL_OK;
}

typedef enum opening : uint8_t { OPEN_NEW, OPEN_WITH_REPLAY, OPEN_QUIETLY } opening;

static algal_status prepare(open_session *session, const algal_json *params, opening how, algal_error *err)
{
    TRY(algal_cancel_new(&session->closing, &session->arena, err));
    session->view.closing = session->closing;
    TRY(how == OPEN_NEW ? create(session, params, err) : reopen(session, params, how == OPEN_WITH_REPLAY, err));
    return session_register(session) ? ALGAL_OK : FAIL(err, ALGAL_INTERNAL, "another request is opening the session");
}

static void reply_with_settings(open_session *session, rpc_message *request, opening how)
{
    SCOPED_LOCK(&session->announcing);
    const algal_json *settings = session_settings(&request->arena, session);
    rpc_reply(request, JSON_WITH(&request->arena, settings, MEMBER_IF(how == OPEN_NEW, "sessionId", session->view.id)));
    session->options_sent = algal_json_digest(JSON_GET(settings, "configOptions"));
    session->known_to_editor = true;
}

static void open_for(agent *self, rpc_message *request, opening how)
{
    SCOPED_ERROR(err);
    open_session *session = session_new(self);
    if (prepare(session, request->params, how, &err) != ALGAL_OK) {
        refuse_with_error(request, &err);
        session_free(session);
        return;
    }
    /* Editors drop updates for a session that they do not know yet. */
    reply_with_settings(session, request, how);
    session_announce_commands(session);
    session_introduce(session);
    if (how != OPEN_NEW)
        (void)session_background(&session->view, session_repeat_commands, session, &err);
    session_release(&session);
}

void method_new_session(void *context, rpc_message *request)
{
    open_for(context, request, OPEN_NEW);
}

void method_load_session(void *context, rpc_message *request)
{
    open_for(context, request, OPEN_WITH_REPLAY);
}

void method_resume_session(void *context, rpc_message *request)
{
    open_for(context, request, OPEN_QUIETLY);
}
