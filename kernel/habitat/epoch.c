#include "kernel/habitat/epoch.h"

#include "kernel/manifest/bundle.h"
#include "kernel/store/store.h"

#include <stdlib.h>

constexpr uint64_t MEMBER_MAX_STEPS = 256;
constexpr uint64_t MEMBER_MAX_WORK = 1'000'000;
constexpr size_t SCRIPTED_PROPOSALS = 2;

static const algal_str script_name = STR_INIT("civilization:script");

typedef struct entrant {
    contender tried;
    const algal_json *proposal; /* `{parent,receipt}` */
} entrant;

/* One goal's part of an epoch. */
typedef struct heat {
    lab *lab;
    const civilization *world;
    const goal *aim;
    const algal_json *claim;
    LIST(entrant) entrants;
    json_items rejected;
} heat;

algal_status epoch_load(const algal_json **out, const lab *self, const algal_json *digest, algal_error *err)
{
    algal_digest wanted;
    if (!algal_digest_parse(&wanted, json_str(digest)))
        return FAIL(err, ALGAL_PARSE_FAILED, "expected the digest of a stored value");
    TRY(store_get(out, self->arena, self->host->store, STORE_VALUES, wanted, err));
    return *out ? ALGAL_OK : FAIL(err, ALGAL_STORE_MISS, "value %s is not in the store", DIGEST_ARG(wanted));
}

/* ---- Admission ---- */

static bool is_pure(const cell *each)
{
    EACH (port, each->outputs)
        if (port->type == ALGAL_PORT_REF)
            return false;
    return each->kind == CELL_INPUT || each->kind == CELL_CONST || each->kind == CELL_FN;
}

static bool has_only(interface_side side, const char *name)
{
    return side.count == 1 && str_is(side.items[0].name, name);
}

static algal_status admit(const program **out, const lab *self, const trial *design, algal_error *err)
{
    if (design->outcome != ALGAL_COMPLETE) {
        algal_status code = status_named(json_str(JSON_GET(design->failure, "code")));
        return FAIL_JOIN(err, code ? code : ALGAL_STUCK, json_str(JSON_GET(design->failure, "message")));
    }
    const algal_manifest *manifest;
    TRY(algal_manifest_parse(&manifest, self->arena, JSON_GET(design->outputs, "proposal"), err));
    EACH (each, manifest->cells)
        if (!is_pure(each))
            return FAIL(err, ALGAL_MANIFEST_INVALID, "a member has only input, const and fn cells, and no ref");
    if (manifest->budgets.max_steps > MEMBER_MAX_STEPS || manifest->budgets.max_work > MEMBER_MAX_WORK)
        return FAIL(err, ALGAL_MANIFEST_INVALID, "the budgets are larger than a member may have");
    if (!has_only(manifest->inputs, "value") || !has_only(manifest->outputs, "out"))
        return FAIL(err, ALGAL_INTERFACE_MISMATCH, "a member has the input value and the output out");
    return program_compile(out, self->arena, self->host, manifest, 0, err);
}

static const algal_json *name_of(algal_arena *arena, const program *graph)
{
    return JSON(arena, algal_manifest_digest(graph->manifest));
}

static const algal_json *proposal_record(algal_arena *arena, const trial *design)
{
    return JSON_OBJECT(arena, MEMBER("parent", name_of(arena, design->graph)), MEMBER("receipt", design->receipt));
}

static void enter(heat *self, const program *graph, const algal_json *proposal)
{
    algal_arena *arena = self->lab->arena;
    const algal_json *name = name_of(arena, graph);
    EACH (other, self->entrants) {
        if (algal_json_equal(name_of(arena, other->tried.graph), name)) {
            PUSH(arena, &self->rejected,
                 JSON_OBJECT(arena, MEMBER("proposal", proposal), MEMBER("reason", "duplicate")));
            return;
        }
    }
    entrant added = {{.graph = graph}, proposal};
    EACH_ITEM (candidate, JSON_GET(self->claim, "candidates"))
        if (json_is_str(JSON_GET(*candidate, "manifest"), name->string))
            added.tried.claims = JSON_GET(*candidate, "cases");
    PUSH(arena, &self->entrants, added);
}

/* ---- Proposals ---- */

/* The designer sees the train cases and no others. */
static const algal_json *task_of(algal_arena *arena, const goal *aim, const algal_json *incumbent)
{
    json_items train = {};
    EACH (each, aim->cases)
        if (each->split == SPLIT_TRAIN)
            PUSH(arena, &train,
                 JSON_OBJECT(arena, MEMBER("input", JSON_GET(each->args, "value")),
                             MEMBER("expect", JSON_GET(each->expect, "out"))));
    return JSON_OBJECT(arena, MEMBER("goal", aim->description), MEMBER("train", json_array_of(arena, train)),
                       MEMBER("incumbent", incumbent ? JSON_GET(incumbent, "manifest") : JSON_NULL));
}

/* Two plans: one that only repeats a train case's answer, and then the goal's own. */
static algal_status script_designer(algal_executor *out, algal_arena *arena, const goal *aim, const algal_json *task,
                                    algal_error *err)
{
    const algal_json *answer = JSON_GET(json_item(JSON_GET(task, "train"), 0), "expect");
    const algal_json *constant =
        JSON_ARRAY(arena, JSON(arena, STR_JOIN(arena, STR("const:"), algal_json_text(arena, answer))));
    const algal_json *plans = JSON_ARRAY(arena, constant, aim->scripted ? aim->scripted : constant);
    return algal_executor_scripted(out, arena, script_name, JSON_OBJECT(arena, MEMBER("designer", plans)), err);
}

/* The accepted come first, so that the rejected are judged against all of them. */
static json_items claimed_designs(algal_arena *arena, const algal_json *claim, const algal_json *incumbent)
{
    json_items receipts = {};
    EACH_ITEM (candidate, JSON_GET(claim, "candidates"))
        if (!json_is_str(JSON_GET(*candidate, "manifest"), json_str(JSON_GET(incumbent, "manifest"))))
            PUSH(arena, &receipts, JSON_GET(JSON_GET(*candidate, "proposal"), "receipt"));
    EACH_ITEM (rejection, JSON_GET(claim, "rejected"))
        PUSH(arena, &receipts, JSON_GET(JSON_GET(*rejection, "proposal"), "receipt"));
    return receipts;
}

static algal_status gather_proposals(heat *self, const algal_json *incumbent, algal_error *err)
{
    algal_arena *arena = self->lab->arena;
    const algal_json *task = task_of(arena, self->aim, incumbent);
    json_items claims = claimed_designs(arena, self->claim, incumbent);
    algal_host host = *self->lab->host;
    algal_executor script;
    size_t count = self->lab->is_checking ? claims.count : 1;
    if (!self->lab->is_checking && !self->world->is_live) {
        TRY(script_designer(&script, arena, self->aim, task, err));
        host.executors = &script;
        host.executor_count = 1;
        count = SCRIPTED_PROPOSALS;
    }
    if (count == 0 || count > SCRIPTED_PROPOSALS)
        return FAIL(err, ALGAL_RECEIPT_MISMATCH, "a goal has one or two proposals, and this has %zu", count);

    trial designs[SCRIPTED_PROPOSALS];
    for (size_t i = 0; i < count; i++)
        designs[i] = (trial){self->world->designer, JSON_OBJECT(arena, MEMBER("task", task)),
                             .claim = i < claims.count ? claims.items[i] : nullptr};
    TRY(lab_try(self->lab, &host, str_cstr(arena, self->aim->id), designs, count, err));
    for (size_t i = 0; i < count; i++) {
        bool is_scripted = json_is_str(JSON_GET(json_item(designs[i].charges, 0), "to"), script_name);
        if (count != (is_scripted ? SCRIPTED_PROPOSALS : 1))
            return FAIL(err, ALGAL_RECEIPT_MISMATCH, "a script makes two proposals, and a model one");
        SCOPED_ERROR(refusal);
        const program *graph;
        const algal_json *proposal = proposal_record(arena, &designs[i]);
        if (admit(&graph, self->lab, &designs[i], &refusal) == ALGAL_OK)
            enter(self, graph, proposal);
        else
            PUSH(arena, &self->rejected,
                 JSON_OBJECT(arena, MEMBER("proposal", proposal), MEMBER("error", json_of_error(arena, &refusal))));
    }
    return ALGAL_OK;
}

/* ---- Records ---- */

static const algal_json *case_records(algal_arena *arena, const contender *tried)
{
    json_items records = {};
    EACH (result, tried->results)
        PUSH(arena, &records,
             JSON_OBJECT(arena, MEMBER("id", result->asked->id), MEMBER("split", split_names[result->asked->split]),
                         MEMBER("passed", result->passed), MEMBER("outputs", result->run->outputs),
                         MEMBER("expect", result->asked->expect), MEMBER("receipt", result->run->receipt),
                         MEMBER("work", result->run->work.units)));
    return json_array_of(arena, records);
}

static const algal_json *candidate_record(algal_arena *arena, const entrant *each)
{
    const contender *tried = &each->tried;
    return JSON_OBJECT(arena, MEMBER("manifest", name_of(arena, tried->graph)), MEMBER("proposal", each->proposal),
                       MEMBER("cases", case_records(arena, tried)), MEMBER("trainPassed", tried->passed[SPLIT_TRAIN]),
                       MEMBER("validationPassed", tried->passed[SPLIT_VALIDATION]), MEMBER("work", tried->work.units));
}

static bool passed_all(const contender *tried)
{
    return memcmp(tried->passed, tried->total, sizeof tried->total) == 0;
}

static algal_status promote(const algal_json **out, const heat *self, const entrant *winner, const contender *holdout,
                            algal_error *err)
{
    algal_arena *arena = self->lab->arena;
    bundle packed;
    TRY(bundle_pack(&packed, arena, self->lab->host, winner->tried.graph->manifest, err));
    const algal_json *evidence =
        JSON_OBJECT(arena, MEMBER("contract", "algal.promotion.v1"), MEMBER("goal", self->aim->id),
                    MEMBER("policy", self->world->policy), MEMBER("candidate", candidate_record(arena, winner)),
                    MEMBER("holdout", case_records(arena, holdout)));
    store_batch batch = {.arena = arena};
    *out = JSON_OBJECT(arena, MEMBER("manifest", name_of(arena, winner->tried.graph)),
                       MEMBER("bundle", batch_add_object(&batch, STORE_VALUES, bundle_to_json(arena, &packed))),
                       MEMBER("evidence", batch_add_object(&batch, STORE_VALUES, evidence)),
                       MEMBER("proposal", winner->proposal));
    return self->lab->is_checking ? ALGAL_OK : store_commit(self->lab->host->store, &batch, err);
}

/* ---- Selection ---- */

static algal_status try_cases(const heat *self, contender *tried, bool holdout, algal_error *err)
{
    algal_arena *arena = self->lab->arena;
    contest rules = {str_cstr(arena, self->aim->id), .cases = cases_select(arena, self->aim->cases, holdout)};
    return contest_run(self->lab, rules, tried, 1, err);
}

static int by_merit(const void *a, const void *b)
{
    return contender_compare(&((const entrant *)a)->tried, &((const entrant *)b)->tried);
}

static algal_status enter_incumbent(heat *self, const algal_json *incumbent, algal_error *err)
{
    json_reader reader = {.err = err};
    const program *graph = lab_read_program(self->lab, AT(read_root(&reader, incumbent), "manifest"));
    if (graph)
        enter(self, graph, JSON_GET(incumbent, "proposal"));
    return reader.status;
}

algal_status epoch_try_goal(goal_outcome *out, lab *self, const civilization *world, const goal *aim,
                            const algal_json *incumbent, const algal_json *claim, algal_error *err)
{
    algal_arena *arena = self->arena;
    heat state = {self, world, aim, .claim = claim};
    *out = (goal_outcome){.member = incumbent};
    if (incumbent)
        TRY(enter_incumbent(&state, incumbent, err));
    TRY(gather_proposals(&state, incumbent, err));
    EACH (each, state.entrants) {
        TRY(try_cases(&state, &each->tried, false, err));
        out->units += each->tried.work.units;
    }
    if (state.entrants.count)
        qsort(state.entrants.items, state.entrants.count, sizeof(entrant), by_merit);

    const entrant *best =
        state.entrants.count && passed_all(&state.entrants.items->tried) ? state.entrants.items : nullptr;
    contender holdout = {best ? best->tried.graph : nullptr, .claims = JSON_GET(claim, "holdout")};
    if (best)
        TRY(try_cases(&state, &holdout, true, err));
    if (best && passed_all(&holdout))
        TRY(promote(&out->member, &state, best, &holdout, err));

    json_items candidates = {};
    EACH (each, state.entrants)
        PUSH(arena, &candidates, candidate_record(arena, each));
    out->report = JSON_OBJECT(
        arena, MEMBER("goal", aim->id), MEMBER("selected", best ? name_of(arena, best->tried.graph) : JSON_NULL),
        MEMBER("holdout", case_records(arena, &holdout)), MEMBER("candidates", json_array_of(arena, candidates)),
        MEMBER("rejected", json_array_of(arena, state.rejected)));
    return ALGAL_OK;
}

/* ---- Members ---- */

/* Each case's input is taken from its receipt. */
static void read_evidence_cases(case_list *cases, algal_arena *arena, json_cursor at)
{
    read_list(at, MAX_CASES);
    READ_EACH (each, at) {
        test_case read = {read_text(AT(each, "id"), 80), .expect = read_value(AT(each, "expect"))};
        read.split = (case_split)read_choice(AT(each, "split"), split_names);
        PUSH(arena, cases, read);
    }
}

algal_status epoch_check_member(lab *self, const civilization *world, algal_str goal_id, const algal_json *member,
                                algal_error *err)
{
    const algal_json *evidence;
    const algal_json *packed;
    TRY(epoch_load(&evidence, self, JSON_GET(member, "evidence"), err));
    TRY(epoch_load(&packed, self, JSON_GET(member, "bundle"), err));
    goal aim = {.id = goal_id};
    json_reader reader = {.err = err};
    json_cursor root = read_root(&reader, evidence);
    json_cursor selection = AT(AT(root, "candidate"), "cases");
    read_evidence_cases(&aim.cases, self->arena, selection);
    read_evidence_cases(&aim.cases, self->arena, AT(root, "holdout"));
    read_check_splits(root, aim.cases);
    TRY(reader.status);

    trial design = {world->designer, .claim = JSON_GET(JSON_GET(member, "proposal"), "receipt")};
    TRY(lab_try(self, self->host, "members", &design, 1, err));
    entrant winner = {{.claims = selection.value}, proposal_record(self->arena, &design)};
    TRY(admit(&winner.tried.graph, self, &design, err));
    heat state = {self, world, .aim = &aim};
    contender holdout = {winner.tried.graph, .claims = JSON_GET(evidence, "holdout")};
    const algal_json *deserved;
    TRY(try_cases(&state, &winner.tried, false, err));
    TRY(try_cases(&state, &holdout, true, err));
    TRY(promote(&deserved, &state, &winner, &holdout, err));
    if (!algal_json_equal(JSON_GET(deserved, "bundle"), JSON_GET(member, "bundle")))
        return FAIL(err, ALGAL_DIGEST_MISMATCH, "its bundle does not hold its program");
    return passed_all(&winner.tried) && passed_all(&holdout) && algal_json_equal(deserved, member)
               ? ALGAL_OK
               : FAIL(err, ALGAL_RECEIPT_MISMATCH, "its evidence does not show that it passed every case");
}
