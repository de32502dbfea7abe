/* What can follow a slash: built-in commands, the extensions', organisms and a delegate's, in that order of right. */
#include "acp/agent/inputs.h"
#include "acp/agent/turn.h"
#include "kernel/base/text.h"
#include "kernel/run/callable.h"

/* Some editors send only commands that they have been told of, so new files must be noticed without a prompt. */
constexpr int64_t WATCH_EVERY_MS = 1000;

static const algal_str CLASH_PREFIX = STR_INIT("agent:");

static const agent_command *find_in(const agent_command *commands, algal_str name)
{
    for (const agent_command *command = commands; command && command->name; command++) {
        if (str_is(name, command->name))
            return command;
    }
    return nullptr;
}

const agent_command *find_command(void **context, const agent *self, algal_str name)
{
    const agent_command *found = find_in(builtin_commands, name);
    EACH (extension, self->setup->extensions) {
        if (!found && (found = find_in(extension->commands, name)))
            *context = extension->context;
    }
    return found;
}

catalog session_catalog(algal_arena *arena, open_session *session, const algal_host *host)
{
    return catalog_load(arena, session->organism_folders, session->agent->setup->loader, host);
}

/* ---- Listing ---- */

static bool is_listed(json_items commands, algal_str name)
{
    EACH (command, commands) {
        if (json_is_str(JSON_GET(*command, "name"), name))
            return true;
    }
    return false;
}

static void list_command(json_items *out, algal_arena *arena, algal_str name, algal_str description, algal_str hint)
{
    PUSH(arena, out,
         JSON_OBJECT(arena, MEMBER("name", name), MEMBER("description", description),
                     MEMBER_IF(hint.ptr, "input", JSON_OBJECT(arena, MEMBER("hint", hint)))));
}

static void list_table(json_items *out, algal_arena *arena, const agent_command *commands)
{
    for (const agent_command *command = commands; command && command->name; command++)
        list_command(out, arena, str_of(command->name), str_of(command->description), str_of(command->hint));
}

const algal_json *session_commands(algal_arena *arena, open_session *session, const catalog *organisms)
{
    json_items commands = {};
    list_table(&commands, arena, builtin_commands);
    EACH (extension, session->agent->setup->extensions)
        list_table(&commands, arena, extension->commands);
    /* A broken file is listed too, with its error where the person is looking for it. */
    EACH (entry, organisms->entries) {
        bool can_be_typed = entry->name.ptr && !str_contains(entry->name, STR(" "));
        if (can_be_typed && catalog_find(organisms, entry->name) == entry && !is_listed(commands, entry->name))
            list_command(&commands, arena, entry->name, catalog_summary(arena, entry),
                         entry->manifest ? inputs_hint(arena, entry->manifest) : (algal_str){});
    }
    const algal_json *offered = session_offered(arena, session, &session->offered_commands);
    EACH_ITEM (command, offered) {
        algal_str name = json_str(JSON_GET(*command, "name"));
        if (name.ptr)
            PUSH(arena, &commands,
                 is_listed(commands, name)
                     ? JSON_WITH(arena, *command, MEMBER("name", STR_JOIN(arena, CLASH_PREFIX, name)))
                     : *command);
    }
    return json_array_of(arena, commands);
}

typedef enum occasion : uint8_t { IF_FILES_CHANGED, IF_DIFFERENT, REGARDLESS } occasion;

static void announce(open_session *session, occasion when)
{
    SCOPED_ARENA(scratch);
    SCOPED_ERROR(reported_by_the_next_turn);
    SCOPED_LOCK(&session->announcing);
    algal_digest stamp = catalog_stamp(session->organism_folders);
    if (!session->known_to_editor || (when == IF_FILES_CHANGED && digest_equal(stamp, session->organisms_seen)))
        return;
    session->organisms_seen = stamp;

    algal_host host;
    (void)session_host(&host, &scratch, session, &reported_by_the_next_turn);
    catalog organisms = session_catalog(&scratch, session, &host);
    const algal_json *commands = session_commands(&scratch, session, &organisms);
    if (when == REGARDLESS || !digest_equal(algal_json_digest(commands), session->commands_sent))
        transcript_show(&session->transcript,
                        JSON_OBJECT(&scratch, MEMBER("sessionUpdate", "available_commands_update"),
                                    MEMBER("availableCommands", commands)));
    session->commands_sent = algal_json_digest(commands);
}

void session_announce_commands(open_session *session)
{
    announce(session, IF_DIFFERENT);
}

void session_repeat_commands(void *reopened)
{
    static const int64_t pauses_ms[] = {300, 700, 2000, 7000};
    open_session *session = reopened;
    for (size_t i = 0; i < COUNT_OF(pauses_ms) && os_sleep_until(os_deadline_in(pauses_ms[i]), session->closing); i++)
        announce(session, REGARDLESS);
}

void agent_watch_organisms(void *connection)
{
    agent *self = connection;
    while (os_sleep_until(os_deadline_in(WATCH_EVERY_MS), rpc_ended(self->editor))) {
        SCOPED_ARENA(scratch);
        str_list ids = sessions_open(&scratch, self);
        EACH (id, ids) {
            SCOPED_SESSION session = session_hold(self, *id);
            if (session)
                announce(session, IF_FILES_CHANGED);
        }
    }
}

/* ---- Running ---- */

static algal_str describe_outputs(algal_arena *arena, const algal_json *outputs, bool with_names)
{
    str_list parts = {};
    EACH_MEMBER (output, outputs) {
        bool is_nested = json_count(output->value) > 0;
        algal_str value = is_nested ? markdown_block(arena, "json", json_pretty(arena, output->value))
                                    : json_show(arena, output->value);
        algal_str gap = str_contains(value, STR("\n")) ? STR("\n\n") : STR(" ");
        PUSH(arena, &parts, with_names ? STR_JOIN(arena, STR("**"), output->key, STR("**:"), gap, value) : value);
    }
    algal_str text = str_join(arena, parts.items, parts.count, STR("\n\n"));
    return text.len > 0 ? text : STR("The run completed, with no output.");
}

/* `entry` is nullptr when a resumed turn's file has gone. */
static algal_status run_organism(running_turn *turn, const catalog *organisms, const catalog_entry *entry,
                                 bool is_stored, algal_error *err)
{
    algal_arena *arena = &turn->arena;
    turn_plan plan = {.manifest = entry ? entry->manifest : nullptr, .host = &organisms->host};
    const algal_json *args = nullptr;
    if (entry && !is_stored) {
        EACH (other, organisms->entries) {
            if (other != entry && !other->manifest && str_equal(other->name, entry->name))
                turn_remark(turn, markdown_plain(arena, STR_JOIN(arena, STR("Passed over "), other->problem)));
        }
        if (!entry->manifest)
            return FAIL_JOIN(err, ALGAL_MANIFEST_INVALID,
                             entry->excerpt.ptr ? STR_JOIN(arena, str_of(entry->path), STR("\n"), entry->excerpt)
                                                : entry->problem);
        TRY(inputs_read(&args, &turn->view, entry->manifest, &turn->given, err));
    }
    turn->organism_path = entry ? entry->path : nullptr;

    algal_receipt receipt;
    TRY(chain_run(&receipt, arena, turn, &plan, args, err));
    const algal_json *outputs = final_outputs(arena, plan.manifest, &receipt);
    if (receipt.outcome == ALGAL_COMPLETE && !turn->progress.answer_streamed)
        session_say(turn->view.session,
                    describe_outputs(arena, outputs, plan.manifest->outputs.count > 1 || json_count(outputs) > 1));
    return ALGAL_OK;
}

static algal_status converse(running_turn *turn, algal_error *err)
{
    const algal_executor *executor = turn->view.executor;
    if (!executor) {
        turn->lacks_model = true;
        return ALGAL_OK;
    }
    if (turn->view.blocks->count == 0)
        return FAIL(err, ALGAL_INPUT_MISSING, "The prompt is empty.");
    EACH (extension, turn->session->agent->setup->extensions) {
        if (extension->converse && (!extension->converses_with || extension->converses_with(executor)))
            return extension->converse(extension->context, &turn->view, err);
    }
    return FAIL(err, ALGAL_EFFECT_UNBOUND, "%.*s cannot hold a conversation", STR_ARG(executor->name));
}

static bool talks_to_delegate(const running_turn *turn)
{
    EACH (extension, turn->session->agent->setup->extensions) {
        if (turn->view.executor && extension->converses_with && extension->converses_with(turn->view.executor))
            return true;
    }
    return false;
}

static algal_status refuse_unknown(running_turn *turn, const catalog *organisms, algal_error *err)
{
    str_list names = {};
    const algal_json *commands = session_commands(&turn->arena, turn->session, organisms);
    EACH_ITEM (command, commands)
        PUSH(&turn->arena, &names, json_str(JSON_GET(*command, "name")));
    algal_str name = text_head(turn->view.command, 80);
    algal_str closest = text_closest(name, names.items, names.count);
    if (closest.ptr)
        return FAIL(err, ALGAL_INPUT_MISSING, "There is no command `/%.*s`. Did you mean `/%.*s`?", STR_ARG(name),
                    STR_ARG(closest));
    return FAIL(err, ALGAL_INPUT_MISSING, "There is no command `/%.*s`. `/help` lists them.", STR_ARG(name));
}

algal_status turn_dispatch(running_turn *turn, algal_error *err)
{
    algal_str name = turn->view.command;
    if (!name.ptr)
        return converse(turn, err);
    void *context = nullptr;
    const agent_command *command = find_command(&context, turn->session->agent, name);
    if (command)
        return command->run(context, &turn->view, err);

    announce(turn->session, IF_FILES_CHANGED);
    catalog organisms = session_catalog(&turn->arena, turn->session, &turn->host);
    const catalog_entry *entry = catalog_find(&organisms, name);
    /* A coding agent has commands of its own, and may not have listed them yet. */
    if (!entry && talks_to_delegate(turn)) {
        if (str_strip_prefix(&name, CLASH_PREFIX))
            turn_set_prompt(turn, prompt_rename_command(&turn->arena, &turn->given, name));
        return converse(turn, err);
    }
    bool is_stored;
    TRY(chain_has_next(&is_stored, turn, err));
    return entry || is_stored ? run_organism(turn, &organisms, entry, is_stored, err)
                              : refuse_unknown(turn, &organisms, err);
}
