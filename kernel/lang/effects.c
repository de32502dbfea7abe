/* The steps that a model or a person answers: generate, decide and ask. */
#include "kernel/lang/lower.h"

static const char generation_prompt[] =
    "Algal source generation envelope v1. Follow the instruction in inputs.instruction. Use only inputs.context as "
    "task context. Return the requested text.";

/* Passes a well-formed answer on, and fails on any other by taking the first item of an empty list. */
#define DECISION_CHECK                                                                                                 \
    "[\"let\",\"_source_decision\",[\"get\",\"raw\",\"answers\",\"answer\"],"                                          \
    " [\"nth\",[\"if\","                                                                                               \
    "   [\"and\",[\"contains\",[\"quote\",%1$s],[\"get\",\"_source_decision\",\"choice\"]],"                           \
    "     [\"isNum\",[\"get\",\"_source_decision\",\"confidence\"]],"                                                  \
    "     [\"gte\",[\"get\",\"_source_decision\",\"confidence\"],0],"                                                  \
    "     [\"lte\",[\"get\",\"_source_decision\",\"confidence\"],1],"                                                  \
    "     [\"fold\",[\"quote\",%1$s],true,\"_source_valid\",\"_source_label\","                                        \
    "       [\"and\",[\"get\",\"_source_valid\"],"                                                                     \
    "         [\"let\",\"_source_probability\","                                                                       \
    "           [\"get\",\"_source_decision\",\"probabilities\",[\"get\",\"_source_label\"]],"                         \
    "           [\"and\",[\"isNum\",[\"get\",\"_source_probability\"]],"                                               \
    "             [\"gte\",[\"get\",\"_source_probability\"],0],[\"lte\",[\"get\",\"_source_probability\"],1]]]]]],"   \
    "   [\"list\",{\"value\":[\"get\",\"_source_decision\",\"choice\"],"                                               \
    "     \"confidence\":[\"get\",\"_source_decision\",\"confidence\"],\"probabilities\":%2$s}],"                      \
    "   [\"list\"]],0]]"

#define DECISION_OUTPUT                                                                                                \
    "{\"kind\":\"json\",\"schema\":{\"type\":\"object\",\"required\":[\"value\",\"confidence\",\"probabilities\"],"    \
    " \"properties\":{\"value\":{\"type\":\"string\"},\"confidence\":{\"type\":\"number\"},"                           \
    "   \"probabilities\":{\"type\":\"object\"}}}}"

/* A bare name is wired straight from its producer, and anything else gets a cell. */
static void add_operand(feed_list *feeds, lowering *lower, const term *operand, site at, algal_str port)
{
    site helper = site_of_helper(lower, at, port, port);
    lowered value = operand->form == TERM_NAME
                        ? scope_value(lower, operand, false)
                        : emit_expression(lower, helper.id, origin_at(helper, ROLE_EFFECT_INPUT, operand),
                                          lower_pure(lower, operand), nullptr);
    PUSH(lower->arena, feeds, {port, .value = value});
}

/* Whoever answers is shown the operands, and not the port by which a branch controls the cell. */
static endpoint emit_effect(lowering *lower, site at, source_role role, const term *step, const algal_json *members,
                            feed_list operands)
{
    algal_arena *arena = lower->arena;
    json_items shown = {};
    EACH (operand, operands)
        PUSH(arena, &shown, JSON(arena, operand->port));
    lower->graph->attempts++;
    members =
        JSON_WITH(arena, members, MEMBER_IF(step->route, "route", JSON_OBJECT(arena, MEMBER("provider", step->route))),
                  MEMBER("view", JSON_OBJECT(arena, MEMBER("inputs", json_array_of(arena, shown)))));
    return emit_declaring(lower, at.id, origin_at(at, role, step), members, operands);
}

lowered lower_generate(lowering *lower, const term *step, site at)
{
    feed_list operands = {};
    add_operand(&operands, lower, step->first, at, STR("instruction"));
    source_type instruction = operands.items[0].value.type;
    if (!type_is_textual(instruction))
        LOWER_FAIL(lower, step->first->span, "the instruction comes first; data goes after `using`",
                   "an instruction must be text, but this is %s", type_name(instruction));
    add_operand(&operands, lower, step->second, at, STR("context"));

    source_type text = {.kind = TYPE_TEXT};
    const algal_json *members =
        JSON_OBJECT(lower->arena, MEMBER("kind", "agent"), MEMBER("output", type_output(lower->arena, text)),
                    MEMBER("prompt", generation_prompt));
    return (lowered){text, emit_effect(lower, at, ROLE_GENERATE, step, members, operands)};
}

lowered lower_decide(lowering *lower, const term *step, site at)
{
    algal_arena *arena = lower->arena;
    feed_list operands = {};
    add_operand(&operands, lower, step->second, at, STR("context"));

    json_members criteria = {};
    json_members probabilities = {};
    EACH (label, step->entries) {
        PUSH(arena, &criteria, {label->name.text, label->value->literal});
        PUSH(arena, &probabilities,
             {label->name.text, FORM(lower, "get", JSON(arena, "_source_decision"), JSON(arena, "probabilities"),
                                     JSON(arena, label->name.text))});
    }
    const algal_json *question = JSON_OBJECT(arena, MEMBER("criteria", json_object_of(arena, criteria)),
                                             MEMBER("instructions", step->literal), MEMBER("type", "choice"));
    const algal_json *members = JSON_OBJECT(arena, MEMBER("kind", "decide"),
                                            MEMBER("questions", JSON_OBJECT(arena, MEMBER("answer", question))));
    site asking = site_of_helper(lower, at, STR("decide"), STR("decide"));
    endpoint raw = emit_effect(lower, asking, ROLE_DECIDE, step, members, operands);

    pure check = {.type = {TYPE_DECISION, .labels = source_entry_names(arena, step->entries)}};
    check.program = lower_template(lower, DECISION_CHECK, algal_json_text(arena, check.type.labels).ptr,
                                   algal_json_text(arena, json_object_of(arena, probabilities)).ptr);
    PUSH(arena, &check.reads, {STR("raw"), .value = {{.kind = TYPE_JSON}, raw}});
    return emit_expression(lower, at.id, origin_at(at, ROLE_DECISION_CHECK, step), check,
                           lower_template(lower, DECISION_OUTPUT));
}

lowered lower_ask(lowering *lower, const term *step, site at)
{
    feed_list operands = {};
    add_operand(&operands, lower, step->second, at, STR("context"));
    source_type answer = {TYPE_CHOICE, .checks_labels = true,
                          .labels = source_entry_names(lower->arena, step->entries)};
    const algal_json *members =
        JSON_OBJECT(lower->arena, MEMBER("kind", "gate"), MEMBER("output", type_output(lower->arena, answer)),
                    MEMBER("prompt", step->literal));
    return (lowered){answer, emit_effect(lower, at, ROLE_ASK, step, members, operands)};
}
