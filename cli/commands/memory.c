#include "cli/host.h"
#include "cli/output.h"
#include "kernel/memory/datalog.h"
#include "kernel/os/file.h"

/* A snapshot of 256 KiB may be written with indentation. */
constexpr size_t MAX_FILE_BYTES = 4'194'304;

/* ---- Reading ---- */

/* A named memory is a slot, so that organisms can read it too. Gives nullptr when it is empty. */
static algal_status read_named(const algal_json **out, cli *app, const char *name, algal_error *err)
{
    algal_store *store;
    TRY(cli_store(&store, app, err));
    return store_get_slot(out, app->arena, store, str_of(name), err);
}

/* `where` is a file, `@NAME`, or the digest of a stored snapshot. */
static algal_status read_snapshot(const algal_json **out, cli *app, const char *where, algal_error *err)
{
    algal_digest digest;
    algal_store *store;
    if (where[0] == '@') {
        TRY(read_named(out, app, where + 1, err));
    } else if (algal_digest_parse(&digest, str_of(where))) {
        TRY(cli_store(&store, app, err));
        TRY(store_get(out, app->arena, store, STORE_VALUES, digest, err));
    } else {
        TRY(json_read_config(out, app->arena, where, MAX_FILE_BYTES, err));
    }
    if (!*out)
        return FAIL(err, ALGAL_STORE_MISS, "the store has no memory %s", where);
    TRY_AT(memory_check(*out, err), err, "%s", file_label(where));
    return ALGAL_OK;
}

static algal_status read_tuple(const algal_json **out, cli *app, const char *text, algal_error *err)
{
    if (algal_json_parse(out, app->arena, str_of(text), err) == ALGAL_OK && (*out)->kind == ALGAL_JSON_ARRAY)
        return ALGAL_OK;
    return FAIL_HINT(err, ALGAL_PARSE_FAILED, "quote it for the shell, as in '[\"main\",\"load\"]'",
                     "TUPLE must be a JSON array, and is %s", text);
}

/* ---- Queries ---- */

static algal_status evaluate(const algal_json **out, const algal_json **snapshot, cli *app, algal_error *err)
{
    const algal_json *query;
    TRY(read_snapshot(snapshot, app, cli_operand(app, 0), err));
    TRY(json_read_config(&query, app->arena, cli_operand(app, 1), MAX_FILE_BYTES, err));
    TRY_AT(datalog_check_program(query, err), err, "%s", file_label(cli_operand(app, 1)));
    return datalog_query(out, app->arena, *snapshot, query, err);
}

/* Adds the facts that a proof rests on, each once. */
static void add_grounds(str_list *facts, str_list *seen, algal_arena *arena, const algal_json *proofs, algal_str id)
{
    EACH (visited, *seen)
        if (str_equal(*visited, id))
            return;
    PUSH(arena, seen, id);
    const algal_json *node = algal_json_get(proofs, id);
    if (JSON_GET(node, "fact"))
        PUSH(arena, facts, json_str(JSON_GET(node, "fact")));
    EACH_ITEM (premise, JSON_GET(node, "premises"))
        add_grounds(facts, seen, arena, proofs, json_str(*premise));
}

static void show_fact(algal_arena *arena, const algal_json *snapshot, algal_str digest)
{
    algal_digest source = {};
    EACH_ITEM (fact, JSON_GET(snapshot, "facts")) {
        if (!str_is(digest, DIGEST_ARG(algal_json_digest(*fact))) ||
            !algal_digest_parse(&source, json_str(json_item(JSON_GET(*fact, "sources"), 0))))
            continue;
        cli_say(stdout, STYLE_DIM, "  %.*s %s, from %s\n", STR_ARG(json_str(JSON_GET(*fact, "relation"))),
                algal_json_text(arena, JSON_GET(*fact, "tuple")).ptr, cli_short_digest(arena, source));
        return;
    }
}

static algal_status query(cli *app, algal_error *err)
{
    const algal_json *result;
    const algal_json *snapshot;
    TRY(evaluate(&result, &snapshot, app, err));
    if (!app->for_people)
        return cli_print(app, result, err);
    EACH_ITEM (row, JSON_GET(result, "rows")) {
        SCOPED_ARENA(scratch);
        str_list facts = {};
        cli_say(stdout, STYLE_BOLD, "%s\n", algal_json_text(&scratch, JSON_GET(*row, "tuple")).ptr);
        add_grounds(&facts, &(str_list){}, &scratch, JSON_GET(result, "proofs"), json_str(JSON_GET(*row, "proof")));
        EACH (fact, facts)
            show_fact(&scratch, snapshot, *fact);
    }
    if (json_count(JSON_GET(result, "rows")) == 0)
        cli_say(stdout, STYLE_DIM, "(nothing is known)\n");
    return ALGAL_OK;
}

static algal_status verify(cli *app, algal_error *err)
{
    const algal_json *result;
    const algal_json *claimed;
    TRY(evaluate(&result, &(const algal_json *){}, app, err));
    TRY(json_read_file(&claimed, app->arena, cli_operand(app, 2), MAX_FILE_BYTES, err));
    app->negative = !algal_json_equal(result, claimed);
    return cli_print(app, JSON_OBJECT(app->arena, MEMBER("ok", (bool)!app->negative)), err);
}

/* ---- Changes ---- */

typedef struct revision {
    algal_store *store;
    const char *name; /* or nullptr */
    store_batch batch;
    const algal_json *previous;
} revision;

static algal_status begin_revision(revision *out, cli *app, algal_error *err)
{
    *out = (revision){.name = cli_value(app, "name"), .batch.arena = app->arena};
    TRY(cli_store(&out->store, app, err));
    if (out->name) {
        store_lease *lease;
        TRY(store_lock(&lease, app->arena, out->store, STR("memory"), err));
        out->batch.lease = lease;
        TRY(read_named(&out->previous, app, out->name, err));
    }
    if (out->previous && cli_value(app, "snapshot"))
        return FAIL_HINT(err, ALGAL_PARSE_FAILED, "with --name, --snapshot only starts a new memory",
                         "there is a memory %s already", out->name);
    if (cli_value(app, "snapshot"))
        return read_snapshot(&out->previous, app, cli_value(app, "snapshot"), err);
    if (out->previous)
        TRY_AT(memory_check(out->previous, err), err, "the slot %s", out->name);
    else
        out->previous = memory_snapshot(app->arena, (json_items){});
    return ALGAL_OK;
}

static algal_status commit_revision(revision *self, cli *app, const algal_json *memory, const algal_json *printed,
                                    algal_error *err)
{
    algal_digest previous = batch_add_object(&self->batch, STORE_VALUES, self->previous);
    algal_digest next = batch_add_object(&self->batch, STORE_VALUES, memory);
    batch_barrier(&self->batch);
    if (self->name)
        batch_put(&self->batch, RECORD_KEY("slots", str_of(self->name)), memory);
    TRY(store_commit(self->store, &self->batch, err));
    if (!app->for_people)
        return cli_print(app,
                         JSON_WITH(app->arena, printed, MEMBER("previous", previous), MEMBER("snapshot", next),
                                   MEMBER("memory", memory)),
                         err);
    cli_say(stdout, STYLE_PLAIN, "facts: %zu, from %zu\n", json_count(JSON_GET(memory, "facts")),
            json_count(JSON_GET(self->previous, "facts")));
    cli_say(stdout, STYLE_DIM, "snapshot %s\n", DIGEST_ARG(next));
    return ALGAL_OK;
}

static algal_status remember(cli *app, algal_error *err)
{
    algal_arena *arena = app->arena;
    const algal_json *source;
    const algal_json *tuple;
    const algal_json *memory;
    revision change;
    TRY(cli_load_value(&source, app, cli_operand(app, 0), err));
    TRY(read_tuple(&tuple, app, cli_operand(app, 2), err));
    TRY(begin_revision(&change, app, err));
    const algal_json *digest = JSON(arena, batch_add_object(&change.batch, STORE_VALUES, source));
    TRY(memory_remember(&memory, arena, change.previous,
                        JSON_OBJECT(arena, MEMBER("relation", cli_operand(app, 1)), MEMBER("tuple", tuple),
                                    MEMBER("sources", JSON_ARRAY(arena, digest))),
                        err));
    return commit_revision(&change, app, memory, JSON_OBJECT(arena, MEMBER("source", digest)), err);
}

static algal_status read_filter(memory_filter *out, cli *app, algal_error *err)
{
    const char *source = cli_value(app, "source");
    *out = (memory_filter){str_of(cli_operand(app, 0)), .source = str_of(source)};
    if (!out->relation.ptr && !source)
        return FAIL(err, ALGAL_PARSE_FAILED, "say what to forget: a RELATION, with or without a TUPLE, or --source");
    if (!cli_value(app, "name") && !cli_value(app, "snapshot"))
        return FAIL(err, ALGAL_PARSE_FAILED, "say which memory, with --name or --snapshot");
    if (source && !algal_digest_parse(&(algal_digest){}, out->source)) {
        const algal_json *value;
        TRY(cli_load_value(&value, app, source, err));
        out->source = digest_str(app->arena, algal_json_digest(value));
    }
    return cli_operand(app, 1) ? read_tuple(&out->tuple, app, cli_operand(app, 1), err) : ALGAL_OK;
}

static algal_status forget(cli *app, algal_error *err)
{
    memory_filter filter;
    revision change;
    const algal_json *memory;
    TRY(read_filter(&filter, app, err));
    TRY(begin_revision(&change, app, err));
    TRY(memory_forget(&memory, app->arena, change.previous, filter, err));
    size_t forgotten = json_count(JSON_GET(change.previous, "facts")) - json_count(JSON_GET(memory, "facts"));
    app->negative = forgotten == 0;
    if (app->negative)
        change.name = nullptr;
    return commit_revision(&change, app, memory, JSON_OBJECT(app->arena, MEMBER("forgotten", forgotten)), err);
}

static const cli_option change_options[] = {
    {.name = "name", .value = "NAME", .help = "change the named memory, which is the slot NAME"},
    {.name = "snapshot", .value = "SNAPSHOT", .help = "start from this snapshot, which stays as it is"},
    {},
};

static const cli_option forget_options[] = {
    {.name = "source", .value = "FILE|DIGEST", .help = "only facts that have this source"},
    {},
};

static const cli_command subcommands[] = {
    {.name = "query",
     .operands = "SNAPSHOT PROGRAM",
     .summary = "Answer a Datalog query, with a proof of each row",
     .example = "algal memory query @code reaches.json",
     .run = query},
    {.name = "verify",
     .operands = "SNAPSHOT PROGRAM RESULT",
     .summary = "Check a query's result by evaluating it again",
     .example = "algal memory verify @code reaches.json result.json",
     .run = verify},
    {.name = "remember",
     .operands = "SOURCE RELATION TUPLE",
     .summary = "Make a snapshot with one more fact, whose evidence is the JSON file SOURCE",
     .example = "algal memory remember note.json calls '[\"main\",\"load\"]' --name code",
     .options = CLI_OPTIONS(change_options),
     .run = remember},
    {.name = "forget",
     .operands = "[RELATION] [TUPLE]",
     .summary = "Make a snapshot without some facts",
     .details = "Earlier snapshots stay in the store. The exit status is 1 if no fact matches.",
     .example = "algal memory forget calls '[\"main\",\"load\"]' --name code\n"
                "algal memory forget --source note.json --name code",
     .options = CLI_OPTIONS(change_options, forget_options),
     .run = forget},
    {},
};

const cli_command cli_command_memory = {
    .name = "memory",
    .summary = "Keep facts with their sources, and reason over them",
    .details = "A SNAPSHOT is a file, the digest of a stored snapshot, or @NAME for a named memory.",
    .subcommands = subcommands,
    .topic = CLI_LEARNING,
};
