#include "acp/agent/archive.h"

#include "kernel/json/reader.h"
#include "kernel/os/system.h"
#include "kernel/process/process.h"

#include <stdlib.h>
#include <time.h>

#define CARDS "ext/sessions"
#define LOGS "ext/session-logs"

/* It also stands for the format of the session's log. */
static const char CONTRACT[] = "algal.session.v1";

constexpr uint64_t MAX_COUNT = (1ULL << 53) - 1;
/* Long enough for another editor's look at the session, and far shorter than its turn. */
constexpr int64_t CLAIM_WAIT_MS = 100;

/* ---- Cards ---- */

static algal_status no_such_session(algal_error *err)
{
    return FAIL(err, ALGAL_STORE_MISS, "there is no such session");
}

static algal_status check_id(algal_str id, algal_error *err)
{
    return str_is_id(id) ? ALGAL_OK : no_such_session(err);
}

static algal_status put_card(algal_store *store, const session_card *card, algal_error *err)
{
    SCOPED_ARENA(scratch);
    store_batch batch = {.arena = &scratch};
    batch_put(&batch, RECORD_KEY(CARDS, card->id),
              JSON_OBJECT(&scratch, MEMBER("contract", CONTRACT), MEMBER("cwd", card->cwd),
                          MEMBER("folders", card->folders), MEMBER("title", card->title), MEMBER("turns", card->turns),
                          MEMBER("updatedAtMs", card->updated_ms)));
    return store_commit(store, &batch, err);
}

algal_status archive_create(session_card *card, algal_arena *arena, algal_store *store, algal_error *err)
{
    card->id = STR_JOIN(arena, STR("s"), os_random_hex(arena, 8));
    card->updated_ms = (uint64_t)os_wall_ms();
    return put_card(store, card, err);
}

algal_status archive_get_card(session_card *out, algal_arena *arena, algal_store *store, algal_str id, algal_error *err)
{
    const algal_json *record;
    TRY(check_id(id, err));
    TRY(store_read(&record, arena, store, RECORD_KEY(CARDS, id), err));
    if (!record)
        return no_such_session(err);

    json_reader reader = {.err = err};
    json_cursor card = read_root(&reader, record);
    read_contract(card, CONTRACT);
    *out = (session_card){
        .id = id,
        .cwd = read_text(AT(card, "cwd"), SIZE_MAX),
        .folders = read_value(AT(card, "folders")),
        .title = read_optional_text(AT(card, "title"), SIZE_MAX),
        .turns = read_int(AT(card, "turns"), 0, MAX_COUNT),
        .updated_ms = read_int(AT(card, "updatedAtMs"), 0, MAX_COUNT),
    };
    TRY_AT(reader.status, err, "session %.*s", STR_ARG(id));
    return ALGAL_OK;
}

static algal_status lock_card(algal_arena *arena, algal_store *store, algal_str id, algal_error *err)
{
    store_lease *lease;
    TRY(check_id(id, err));
    return store_lock(&lease, arena, store, STR_JOIN(arena, STR("session-cards/"), id), err);
}

algal_status archive_amend(session_card *out, algal_arena *arena, algal_store *store, algal_str id, card_change change,
                           algal_error *err)
{
    SCOPED_ARENA(locked);
    TRY(lock_card(&locked, store, id, err));
    TRY(archive_get_card(out, arena, store, id, err));
    out->cwd = change.cwd.ptr ? change.cwd : out->cwd;
    out->folders = change.folders ? change.folders : out->folders;
    out->title = change.title.ptr ? change.title : out->title.ptr ? out->title : change.first_title;
    if (change.turns > 0) {
        out->turns = change.turns;
        out->updated_ms = change.updated_ms;
    }
    return put_card(store, out, err);
}

int archive_order(const session_card *a, const session_card *b)
{
    return a->updated_ms == b->updated_ms ? str_compare(a->id, b->id) : a->updated_ms > b->updated_ms ? -1 : 1;
}

static int compare_cards(const void *a, const void *b)
{
    return archive_order(a, b);
}

algal_status archive_list(card_list *out, algal_arena *arena, algal_store *store, algal_error *err)
{
    *out = (card_list){};
    str_list ids = {};
    TRY(store_names(&ids, arena, store, STR(CARDS), STORE_RECORD, err));
    EACH (id, ids) {
        SCOPED_ARENA(scratch);
        SCOPED_ERROR(damaged);
        session_card card;
        if (archive_get_card(&card, &scratch, store, *id, &damaged) != ALGAL_OK)
            continue;
        card.cwd = str_copy(arena, card.cwd);
        card.folders = json_copy(arena, card.folders);
        card.title = str_copy(arena, card.title);
        PUSH(arena, out, card);
    }
    if (out->count > 0)
        qsort(out->items, out->count, sizeof *out->items, compare_cards);
    return ALGAL_OK;
}

algal_status archive_find(session_card *out, algal_arena *arena, algal_store *store, algal_str start, algal_error *err)
{
    algal_status status = archive_get_card(out, arena, store, start, err);
    if (status != ALGAL_STORE_MISS)
        return status;
    card_list cards;
    size_t matches = 0;
    TRY(archive_list(&cards, arena, store, err));
    EACH (card, cards) {
        if (str_starts_with(card->id, start) && matches++ == 0)
            *out = *card;
    }
    if (matches == 1)
        return ALGAL_OK;
    return FAIL_HINT(err, ALGAL_STORE_MISS, "`algal session list` shows their ids", "%s session starts with %.*s",
                     matches == 0 ? "no" : "more than one", STR_ARG(start));
}

const algal_json *archive_describe(algal_arena *arena, const session_card *card)
{
    struct tm utc = {};
    gmtime_r(&(time_t){(time_t)(card->updated_ms / 1000)}, &utc);
    algal_str updated = str_format(arena, "%04d-%02d-%02dT%02d:%02d:%02d.%03luZ", utc.tm_year + 1900, utc.tm_mon + 1,
                                   utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec, card->updated_ms % 1000);
    return JSON_OBJECT(arena, MEMBER("sessionId", card->id), MEMBER("cwd", card->cwd), MEMBER("title", card->title),
                       MEMBER_IF(json_count(card->folders) > 0, "additionalDirectories", card->folders),
                       MEMBER("updatedAt", updated));
}

algal_status archive_delete(algal_store *store, algal_str id, algal_error *err)
{
    SCOPED_ARENA(scratch);
    TRY(lock_card(&scratch, store, id, err));
    /* They go first, so that a delete which is cut short can be asked for again. */
    str_list processes = {};
    TRY(process_names(&processes, &scratch, store, err));
    algal_str prefix = STR_JOIN(&scratch, id, STR("-"));
    EACH (name, processes) {
        if (str_starts_with(*name, prefix))
            TRY(process_remove(store, *name, err));
    }
    store_batch batch = {.arena = &scratch};
    batch_delete(&batch, RECORD_KEY(CARDS, id));
    batch_barrier(&batch);
    batch_delete(&batch, LOG_KEY(LOGS, id));
    return store_commit(store, &batch, err);
}

algal_status archive_claim(bool *out, algal_arena *arena, algal_store *store, algal_str id, algal_error *err)
{
    store_lease *lease;
    TRY(store_try_lease(&lease, arena, store, STR_JOIN(arena, STR("session-turns/"), id), CLAIM_WAIT_MS, err));
    *out = lease;
    return ALGAL_OK;
}

/* ---- Logs ---- */

algal_status archive_append(algal_store *store, algal_str id, const log_entry *entry, bool sync, algal_error *err)
{
    SCOPED_ARENA(scratch);
    const algal_json *json =
        JSON_OBJECT(&scratch, MEMBER("prompt", entry->prompt), MEMBER("editor", entry->editor),
                    MEMBER_IF(entry->resumes, "resumes", entry->resumes), MEMBER("run", entry->run),
                    MEMBER("tools", entry->tools), MEMBER_IF(entry->shown, "shown", entry->shown),
                    MEMBER("asking", entry->asking), MEMBER("update", entry->update), MEMBER("message", entry->message),
                    MEMBER("note", entry->note), MEMBER("value", entry->value), MEMBER("ended", entry->ended),
                    MEMBER_IF(entry->resumable, "resumable", entry->resumable),
                    MEMBER_IF(entry->cancelled, "cancelled", entry->cancelled));
    /* An entry that could be written but never read would cost the whole session. */
    if (json->height >= JSON_MAX_DEPTH || json->nodes >= JSON_MAX_VALUES || json->size >= JSON_MAX_BYTES)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "a message is too deep or too large for the session's log");
    store_batch batch = {.arena = &scratch, .lazy = !sync};
    batch_append(&batch, LOG_KEY(LOGS, id), json);
    return store_commit(store, &batch, err);
}

static uint64_t count_or_zero(const algal_json *value)
{
    uint64_t count;
    return json_to_count(&count, value) ? count : 0;
}

static log_entry read_entry(const algal_json *json)
{
    const algal_json *prompt = JSON_GET(json, "prompt");
    return (log_entry){
        .prompt = json_is(prompt, ALGAL_JSON_ARRAY) ? prompt : nullptr,
        .editor = json_str(JSON_GET(json, "editor")),
        .resumes = count_or_zero(JSON_GET(json, "resumes")),
        .run = json_str(JSON_GET(json, "run")),
        .tools = JSON_GET(json, "tools"),
        .shown = count_or_zero(JSON_GET(json, "shown")),
        .asking = JSON_GET(json, "asking"),
        .update = JSON_GET(json, "update"),
        .message = JSON_GET(json, "message"),
        .note = json_str(JSON_GET(json, "note")),
        .value = JSON_GET(json, "value"),
        .ended = json_str(JSON_GET(json, "ended")),
        .resumable = json_is_true(JSON_GET(json, "resumable")),
        .cancelled = json_is_true(JSON_GET(json, "cancelled")),
    };
}

algal_status archive_read(entry_list *out, algal_arena *arena, algal_store *store, algal_str id, uint64_t *position,
                          algal_error *err)
{
    *out = (entry_list){};
    json_items entries = {};
    TRY(store_read_log(&entries, arena, store, LOG_KEY(LOGS, id), position ? position : &(uint64_t){0}, err));
    EACH (entry, entries)
        PUSH(arena, out, read_entry(*entry));
    return ALGAL_OK;
}
