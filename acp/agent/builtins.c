/* The commands that every session has. */
#include "acp/agent/evidence.h"
#include "acp/agent/turn.h"
#include "kernel/base/text.h"

constexpr size_t QUOTED_CHARACTERS = 80;

static algal_status help(void *, agent_turn *view, algal_error *)
{
    running_turn *turn = running(view);
    algal_arena *arena = view->arena;
    catalog organisms = session_catalog(arena, turn->session, view->host);
    buffer text = {.arena = arena};
    const algal_json *commands = session_commands(arena, turn->session, &organisms);
    EACH_ITEM (command, commands) {
        algal_str hint = json_str(JSON_GET(JSON_GET(*command, "input"), "hint"));
        algal_str usage =
            STR_JOIN(arena, STR("/"), json_str(JSON_GET(*command, "name")), hint.ptr ? STR(" ") : STR(""), hint);
        buffer_add(&text, STR_JOIN(arena, STR("- "), markdown_code(arena, usage), STR(": "),
                                   markdown_plain(arena, json_str(JSON_GET(*command, "description"))), STR("\n")));
    }
    EACH (entry, organisms.entries) {
        void *context;
        if (entry->problem.ptr)
            buffer_add(&text, STR_JOIN(arena, STR("\n"), markdown_block(arena, "", entry->problem), STR("\n")));
        else if (find_command(&context, turn->session->agent, entry->name))
            buffer_printf(&text, "\n%s has the name of a built-in command. Rename it to use it.\n",
                          markdown_code(arena, str_of(entry->path)).ptr);
    }
    buffer_add_cstr(&text,
                    "\nAn `.algal` or `.algal.json` file in the project's `organisms` folder becomes a command. ");
    if (view->executor)
        buffer_printf(&text, "Any other prompt goes to %s.", markdown_code(arena, view->executor->name).ptr);
    else
        buffer_add_cstr(&text, "Any other prompt needs a model: run `algal setup` in a terminal to add one.");
    turn_remark(turn, buffer_str(&text));
    return ALGAL_OK;
}

static algal_status verify(void *, agent_turn *turn, algal_error *err)
{
    session_tally tally;
    TRY(session_verify(&tally, turn->host, turn->session->id, err));
    buffer text = {.arena = turn->arena};
    if (tally.runs == 0)
        buffer_add_cstr(&text, "There is nothing to verify yet: this session has no runs.");
    else
        buffer_printf(&text, "Verified %zu run%s: %zu receipt%s replayed and matched, with no model or tool called.",
                      tally.runs, tally.runs == 1 ? "" : "s", tally.receipts, tally.receipts == 1 ? "" : "s");
    if (tally.unfinished > 0)
        buffer_printf(&text, " %zu %s not ended.", tally.unfinished, tally.unfinished == 1 ? "has" : "have");
    turn_remark(running(turn), buffer_str(&text));
    return ALGAL_OK;
}

static algal_status find_prompt(const algal_json **out, agent_turn *turn, uint64_t number, algal_error *err)
{
    SCOPED_ARENA(scratch);
    entry_list entries;
    TRY(archive_read(&entries, &scratch, turn->session->store, turn->session->id, nullptr, err));
    EACH (entry, entries) {
        if (entry->prompt && --number == 0) {
            *out = json_copy(turn->arena, entry->prompt);
            return ALGAL_OK;
        }
    }
    return FAIL(err, ALGAL_STORE_MISS, "the session's log has lost the prompt of that turn");
}

static algal_status resume(void *, agent_turn *view, algal_error *err)
{
    running_turn *turn = running(view);
    transcript *record = &turn->session->transcript;
    bool dropping = str_is(view->text, "drop");
    if (view->text.len > 0 && !dropping)
        TRY_AT(algal_json_parse(&turn->result, view->arena, view->text, err), err, "the result after /resume");
    if (!transcript_unfinished(&turn->past, record)) {
        turn_remark(turn, STR("There is nothing to resume: no turn is waiting or interrupted."));
        return ALGAL_OK;
    }
    const algal_json *blocks;
    TRY(find_prompt(&blocks, view, turn->past.number, err));
    transcript_record(record, (log_entry){.resumes = turn->past.number});
    if (dropping) {
        algal_str typed = text_first_line(prompt_read_plain(view->arena, blocks).text, QUOTED_CHARACTERS);
        turn_remark(turn, STR_JOIN(view->arena, STR("Gave up on "), markdown_code(view->arena, typed), STR(".")));
        return ALGAL_OK;
    }
    turn_set_prompt(turn, blocks);
    view->number = turn->past.number;
    view->first_message = turn->past.first_message;
    view->resumed = true;
    size_t spoken = transcript_end_message(record);
    TRY(turn_dispatch(turn, err));
    if (turn->has_receipt && turn->outcome == ALGAL_COMPLETE && turn->calls == 0 &&
        transcript_end_message(record) == spoken)
        turn_remark(turn, STR("That turn is now complete."));
    return ALGAL_OK;
}

const agent_command builtin_commands[] = {
    {"help", "List the commands", nullptr, help},
    {"resume", "Carry on with the latest turn that is waiting or was interrupted", "[drop]", resume},
    {"verify", "Replay every run of this session against its receipts", nullptr, verify},
    {"permissions", "Show what is always allowed in this folder, or forget it", "[reset]", command_permissions},
    {},
};
