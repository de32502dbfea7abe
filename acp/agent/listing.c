/* The methods that work on stored sessions, whether or not they are open. */
#include "acp/agent/session.h"
#include "kernel/base/text.h"

#include <stdlib.h>

constexpr size_t PAGE_SESSIONS = 100;
constexpr size_t MAX_TITLE_CHARACTERS = 200;

static void answer(rpc_message *request, algal_status status, const algal_json *result, const algal_error *err)
{
    if (status == ALGAL_OK)
        rpc_reply(request, result);
    else
        refuse_with_error(request, err);
}

static algal_status read_session_id(algal_str *out, const rpc_message *request, algal_error *err)
{
    *out = json_str(JSON_GET(request->params, "sessionId"));
    return out->ptr ? ALGAL_OK : FAIL(err, ALGAL_PARSE_FAILED, "sessionId must be a string");
}

/* A cursor is `TIME:ID` of the last session on a page, so it still holds when sessions come and go. */
static algal_status read_cursor(session_card *out, algal_arena *arena, const algal_json *given, algal_error *err)
{
    *out = (session_card){.updated_ms = UINT64_MAX};
    if (!given || given->kind == ALGAL_JSON_NULL)
        return ALGAL_OK;
    char *rest;
    out->updated_ms = strtoull(str_cstr(arena, json_str(given)), &rest, 10);
    out->id = str_of(rest);
    if (!str_strip_prefix(&out->id, STR(":")) || !str_is_id(out->id))
        return FAIL(err, ALGAL_PARSE_FAILED, "cursor is not one that session/list gave");
    return ALGAL_OK;
}

static algal_status list_page(const algal_json **out, agent *self, rpc_message *request, algal_error *err)
{
    algal_arena *arena = &request->arena;
    algal_str cwd = json_str(JSON_GET(request->params, "cwd"));
    while (cwd.len > 1 && str_ends_with(cwd, STR("/")))
        cwd.len--;
    session_card last;
    card_list cards;
    TRY(read_cursor(&last, arena, JSON_GET(request->params, "cursor"), err));
    TRY(archive_list(&cards, arena, self->setup->store, err));

    json_items page = {};
    algal_str next = {};
    EACH (card, cards) {
        if (archive_order(card, &last) <= 0 || (cwd.ptr && !str_equal(card->cwd, cwd)))
            continue;
        if (page.count == PAGE_SESSIONS) {
            next = str_format(arena, "%lu:%.*s", last.updated_ms, STR_ARG(last.id));
            break;
        }
        PUSH(arena, &page, archive_describe(arena, card));
        last = *card;
    }
    *out = JSON_OBJECT(arena, MEMBER("sessions", json_array_of(arena, page)), MEMBER("nextCursor", next));
    return ALGAL_OK;
}

void method_list_sessions(void *context, rpc_message *request)
{
    SCOPED_ERROR(err);
    const algal_json *page = nullptr;
    algal_status status = list_page(&page, context, request, &err);
    answer(request, status, page, &err);
}

void method_close_session(void *context, rpc_message *request)
{
    SCOPED_ERROR(err);
    algal_str id;
    algal_status status = read_session_id(&id, request, &err);
    session_close(context, id);
    answer(request, status, nullptr, &err);
}

static algal_status delete_session(agent *self, rpc_message *request, algal_error *err)
{
    SCOPED_ARENA(claimed);
    algal_store *store = self->setup->store;
    algal_str id;
    TRY(read_session_id(&id, request, err));
    session_close(self, id);

    session_card card;
    if (archive_get_card(&card, &claimed, store, id, err) == ALGAL_STORE_MISS)
        return ALGAL_OK;
    bool is_idle;
    TRY(archive_claim(&is_idle, &claimed, store, id, err));
    if (!is_idle)
        return FAIL(err, ALGAL_RECOVERY_BLOCKED, "another editor is running a turn in this session");
    return archive_delete(store, id, err);
}

void method_delete_session(void *context, rpc_message *request)
{
    SCOPED_ERROR(err);
    answer(request, delete_session(context, request, &err), nullptr, &err);
}

static algal_status set_title(const algal_json **out, agent *self, rpc_message *request, algal_error *err)
{
    algal_arena *arena = &request->arena;
    algal_str id;
    TRY(read_session_id(&id, request, err));
    algal_str title =
        text_first_characters(str_trim(json_str(JSON_GET(request->params, "title"))), MAX_TITLE_CHARACTERS);
    if (title.len == 0)
        return FAIL(err, ALGAL_PARSE_FAILED, "title must be a string that is not empty");
    session_card card;
    TRY(archive_amend(&card, arena, self->setup->store, id, (card_change){.title = title}, err));
    *out = JSON_OBJECT(arena, MEMBER("title", title));

    SCOPED_SESSION session = session_hold(self, id);
    if (session)
        transcript_show(&session->transcript, JSON_WITH(arena, *out, MEMBER("sessionUpdate", "session_info_update")));
    return ALGAL_OK;
}

void method_set_title(void *context, rpc_message *request)
{
    SCOPED_ERROR(err);
    const algal_json *result = nullptr;
    algal_status status = set_title(&result, context, request, &err);
    answer(request, status, result, &err);
}
