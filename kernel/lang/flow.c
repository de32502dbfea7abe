/* Branches, fallbacks and loops around steps. A manifest has no jumps: a cell runs unless an input is withheld. */
#include "kernel/lang/lower.h"

/* The arms of one branch. Only one of them runs. */
typedef struct arms {
    const term *branch;
    pure merged;
    uint64_t attempts; /* of the costliest */
} arms;

static void add_result(lowering *lower, arms *all, lowered value)
{
    all->merged.type =
        all->merged.reads.count ? type_join(lower, all->branch, all->merged.type, value.type) : value.type;
    PUSH(lower->arena, &all->merged.reads, {STR("selected"), value, .many = true});
}

static void lower_arm(lowering *lower, arms *all, const term *arm, site at, feed control)
{
    graph *current = lower->graph;
    const feed *outer = current->control;
    uint64_t before = current->attempts;
    control.port = STR("source-control-1");
    current->control = &control;
    add_result(lower, all, lower_step(lower, arm, at));
    current->control = outer;
    if (current->attempts - before > all->attempts)
        all->attempts = current->attempts - before;
    current->attempts = before;
}

static lowered merge_arms(lowering *lower, arms *all, site at)
{
    lower->graph->attempts += all->attempts;
    EACH (arm, all->merged.reads)
        arm->value.type = all->merged.type;
    all->merged.program = lower_template(
        lower, "[\"nth\",[\"if\",[\"eq\",[\"len\",[\"get\",\"selected\"]],1],[\"get\",\"selected\"],[\"list\"]],0]");
    return emit_expression(lower, at.id, origin_at(at, ROLE_BRANCH_MERGE, all->branch), all->merged, nullptr);
}

/* Turns a boolean into the choice of `yes` or `no`, which an edge or a loop can test. */
static pure as_yes_or_no(lowering *lower, pure condition)
{
    const algal_json *yes = JSON(lower->arena, "yes");
    const algal_json *no = JSON(lower->arena, "no");
    return (pure){FORM(lower, "if", condition.program, yes, no),
                  {TYPE_CHOICE, .labels = JSON_ARRAY(lower->arena, yes, no)},
                  condition.reads};
}

lowered lower_branch(lowering *lower, const term *step, site at)
{
    site branch = {str_format(lower->arena, "branch-%zu", ++lower->branches), at.title};
    pure subject = lower_pure(lower, step->first);
    check_branch(lower, step, subject.type);
    site selecting = site_of_helper(lower, branch, STR("select"), STR("select"));
    lowered selector = emit_expression(lower, selecting.id, origin_at(selecting, ROLE_BRANCH_SELECTOR, step),
                                       step->form == TERM_IF ? as_yes_or_no(lower, subject) : subject, nullptr);
    arms all = {.branch = step};
    for (size_t i = 0; i < step->entries.count; i++) {
        const term_entry *arm = &step->entries.items[i];
        lower_arm(lower, &all, arm->value,
                  site_of_helper(lower, branch, str_format(lower->arena, "arm-%zu", i + 1), arm->name.text),
                  (feed){.value = selector, .guard = JSON_OBJECT(lower->arena, MEMBER("equals", arm->name.text))});
    }
    return merge_arms(lower, &all, at);
}

/*
 * The cell that runs if one of the step's own cells fails, and gives the failure. Its operands' cells are left out:
 * were their failure caught, a tool would go on to run without an optional input.
 */
static lowered emit_failure(lowering *lower, const term *step, site at, size_t first_cell)
{
    static const typed_name fields[] = {{STR_INIT("code"), .type = {.kind = TYPE_TEXT}},
                                        {STR_INIT("message"), .type = {.kind = TYPE_TEXT}}};
    pure failure = {FORM(lower, "get", JSON(lower->arena, "failure"), JSON(lower->arena, 0U)),
                    .type = {TYPE_RECORD, .fields = {fields, COUNT_OF(fields)}}};
    for (size_t i = first_cell; i < lower->graph->cells.count; i++) {
        const draft_cell *made = &lower->graph->cells.items[i];
        if (made->origin.term == step->first && made->origin.role != ROLE_CALL_TRIGGER)
            PUSH(lower->arena, &failure.reads,
                 {STR("failure"), {{.kind = TYPE_JSON}, made->output}, .many = true, .on_fail = true});
    }
    return emit_expression(lower, at.id, origin_at(at, ROLE_CATCH, step), failure, nullptr);
}

lowered lower_catch(lowering *lower, const term *step, site at)
{
    const term *attempt = step->first;
    if (attempt->effectful && (attempt->form == TERM_IF || attempt->form == TERM_MATCH || attempt->form == TERM_CATCH))
        LOWER_FAIL(lower, step->span,
                   "put it after the step that may fail, or move all of this into a program and catch the call",
                   "`catch` covers one step, not a branch of them");

    site trying = {str_format(lower->arena, "try-%zu", ++lower->catches), at.title};
    size_t first_cell = lower->graph->cells.count;
    arms all = {.branch = step};
    lower->caught = attempt;
    add_result(lower, &all, lower_step(lower, attempt, trying));
    lowered failure =
        emit_failure(lower, step, site_of_helper(lower, trying, STR("failure"), STR("failure")), first_cell);

    const symbol *outer = lower->scope;
    if (step->name.text.ptr)
        scope_declare(lower, (symbol){step->name.text, .value = failure}, step->name.span);
    lower_arm(lower, &all, step->second, site_of_helper(lower, trying, STR("fallback"), STR("fallback")),
              (feed){.value = failure});
    lower->scope = outer;
    return merge_arms(lower, &all, at);
}

/* One round is a manifest: `current` and what it reads from outside go in, and `result` and `done` come out. */
static const source_unit *lower_round(lowering *lower, const term *step, site at, source_type type)
{
    algal_arena *arena = lower->arena;
    const symbol *outer = lower->scope;
    PUSH(arena, &lower->graph->inputs, {step->name.text, type, .port = STR("current")});
    scope_declare(lower, (symbol){step->name.text, .value = {type, {STR("input"), STR("current")}}}, step->name.span);

    lower_bindings(lower, step->second);
    const term *yielded = step->second->first;
    lowered next =
        lower_step(lower, yielded, site_of_helper(lower, (site){STR("next"), at.title}, (algal_str){}, STR("yield")));
    if (type_is_textual(next.type) != type_is_textual(type))
        LOWER_FAIL(lower, yielded->span, "both must be text, or neither", "`%.*s` starts as %s, but a round yields %s",
                   STR_ARG(step->name.text), type_name(type), type_name(next.type));

    /* In the test, the loop's name means what the round has just yielded. */
    lower->scope = &(symbol){step->name.text, .value = next, .owner = lower->graph, .outer = lower->scope};
    pure condition = lower_pure(lower, step->until);
    type_need(lower, step->until, condition.type, TYPE_BOOLEAN, "`until`");
    lower->scope = outer;
    site testing = site_of_helper(lower, (site){STR("until"), at.title}, (algal_str){}, STR("until"));
    lowered done = emit_expression(lower, testing.id, origin_at(testing, ROLE_REPEAT_TEST, step->until),
                                   as_yes_or_no(lower, condition), nullptr);

    unit_plan plan = {STR("organism:source-round"), STR_JOIN(arena, STR("A round of "), step->name.text),
                      .input = {ROLE_INPUT, step->name.span, .title = STR("parameters")}};
    PUSH(arena, &plan.outputs, {STR("result"), .value = next});
    PUSH(arena, &plan.outputs, {STR("done"), .value = done});
    return emit_generated_unit(lower, plan);
}

lowered lower_repeat(lowering *lower, const term *step, site at)
{
    algal_arena *arena = lower->arena;
    pure first = lower_pure(lower, step->first);
    first.type = (source_type){.kind = type_is_textual(first.type) ? TYPE_TEXT : TYPE_JSON};
    site starting = site_of_helper(lower, at, STR("first"), step->name.text);
    feed_list feeds = {};
    PUSH(arena, &feeds,
         {STR("current"),
          .value = emit_expression(lower, starting.id, origin_at(starting, ROLE_CALL_ARGUMENT, step->first), first,
                                   nullptr)});

    /* A carried input is optional, so withholding it would not stop the loop. */
    graph *outer = lower->graph;
    graph round = {};
    if (outer->control) {
        PUSH(arena, &feeds, emit_trigger(lower, at, step, STR("trigger")));
        PUSH(arena, &round.inputs, {STR("trigger"), {.kind = TYPE_JSON}, .port = STR("trigger")});
    }
    source_origin origin = origin_at(at, ROLE_REPEAT, step);
    lower->graph = &round;
    origin.child = lower_round(lower, step, at, first.type);
    lower->graph = outer;
    for (size_t i = 0; i < round.captures.count; i++)
        PUSH(arena, &feeds,
             {str_format(arena, "value-%zu", i + 1), .value = scope_reach(lower, round.captures.items[i])});

    lowered last = {first.type, {at.id, STR("result")}};
    const algal_json *members =
        JSON_WITH(arena, embed_unit(lower, "repeat", origin.child, step->limit),
                  MEMBER("carry", JSON_OBJECT(arena, MEMBER("result", "current"))), MEMBER("maxRounds", step->limit),
                  MEMBER("until", JSON_OBJECT(arena, MEMBER("equals", "yes"), MEMBER("output", "done"))));
    emit_cell(lower, last.from, origin, members, feeds);
    return last;
}
