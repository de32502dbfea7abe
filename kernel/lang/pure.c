/* An expression with no step in it becomes one program of `algal.expr.v1`. Nothing is folded: digests depend on that.
 */
#include "kernel/lang/lower.h"

typedef struct typed {
    const algal_json *program;
    source_type type;
} typed;

typedef struct translation {
    lowering *lower;
    algal_arena *arena;
    feed_list reads;
} translation;

static typed translate(translation *t, const term *expression);

static typed translate_literal(const algal_json *value)
{
    static const type_kind kinds[] = {
        [ALGAL_JSON_NULL] = TYPE_NULL,
        [ALGAL_JSON_BOOL] = TYPE_BOOLEAN,
        [ALGAL_JSON_NUMBER] = TYPE_NUMBER,
        [ALGAL_JSON_STRING] = TYPE_TEXT,
    };
    return (typed){value, {kinds[value->kind], .literal = json_str(value)}};
}

static typed translate_name(translation *t, const term *name)
{
    lowered value = scope_value(t->lower, name, false);
    size_t i = 0;
    while (i < t->reads.count && !(str_equal(t->reads.items[i].value.from.cell, value.from.cell) &&
                                   str_equal(t->reads.items[i].value.from.port, value.from.port)))
        i++;
    if (i == t->reads.count)
        PUSH(t->arena, &t->reads, {str_format(t->arena, "value-%zu", i + 1), .value = value});
    return (typed){FORM(t, "get", JSON(t->arena, t->reads.items[i].port)), value.type};
}

static const algal_json *select_member(translation *t, const algal_json *subject, const algal_json *key)
{
    if (!json_is_str(json_item(subject, 0), STR("get"))) {
        const algal_json *name = JSON(t->arena, "_source_value");
        return FORM(t, "let", name, subject, FORM(t, "get", name, key));
    }
    json_items path = {};
    EACH_ITEM (step, subject)
        PUSH(t->arena, &path, *step);
    PUSH(t->arena, &path, key);
    return json_array_of(t->arena, path);
}

static source_type decision_as_record(algal_arena *arena, source_type decision)
{
    typed_names probabilities = {};
    EACH_ITEM (label, decision.labels)
        PUSH(arena, &probabilities, {(*label)->string, .type = {.kind = TYPE_NUMBER}});
    typed_names fields = {};
    PUSH(arena, &fields, {STR("value"), .type = {TYPE_CHOICE, .labels = decision.labels}});
    PUSH(arena, &fields, {STR("confidence"), .type = {.kind = TYPE_NUMBER}});
    PUSH(arena, &fields, {STR("probabilities"), .type = type_of_record(probabilities)});
    return type_of_record(fields);
}

static source_type field_type(translation *t, const term *access, source_type subject)
{
    if (subject.kind == TYPE_JSON)
        return subject;
    source_type record = subject.kind == TYPE_DECISION ? decision_as_record(t->arena, subject) : subject;
    str_list names = {};
    EACH (field, record.fields) {
        if (str_equal(field->name, access->name.text))
            return field->type;
        PUSH(t->arena, &names, field->name);
    }
    const char *all =
        names.count ? STR_JOIN(t->arena, STR("it has "), str_join(t->arena, names.items, names.count, STR(", "))).ptr
                    : nullptr;
    LOWER_FAIL(t->lower, access->span, source_suggest(t->arena, access->name.text, names, all), "%s has no field %.*s",
               type_name(subject), STR_ARG(access->name.text));
    return (source_type){.kind = TYPE_JSON};
}

static typed translate_field(translation *t, const term *access)
{
    typed subject = translate(t, access->first);
    return (typed){select_member(t, subject.program, JSON(t->arena, access->name.text)),
                   field_type(t, access, subject.type)};
}

static typed translate_probability(translation *t, const term *access)
{
    typed decision = translate(t, access->first);
    if (decision.type.kind != TYPE_DECISION)
        LOWER_FAIL(t->lower, access->first->span, "`decide` gives a decision",
                   "`.probability` needs a decision, but this is %s", type_name(decision.type));

    typed label = translate(t, access->second);
    if (label.type.literal.ptr)
        type_need_label(t->lower, access->second->span, decision.type, label.type.literal);
    else if (label.type.kind != TYPE_CHOICE)
        LOWER_FAIL(t->lower, access->second->span, "write the label as a string, or use a decision's `.value`",
                   "`.probability` needs a label that is known before the run");
    else
        EACH_ITEM (possible, label.type.labels)
            type_need_label(t->lower, access->second->span, decision.type, (*possible)->string);

    const algal_json *probabilities = select_member(t, decision.program, JSON(t->arena, "probabilities"));
    return (typed){select_member(t, probabilities, label.program), {.kind = TYPE_NUMBER}};
}

static void need_operand(translation *t, const term *whole, const term *operand, source_type type, type_kind wanted)
{
    if (type.kind != wanted)
        type_need(t->lower, operand, type, wanted, str_format(t->arena, "`%s`", whole->op->symbol).ptr);
}

static typed translate_unary(translation *t, const term *unary)
{
    typed operand = translate(t, unary->first);
    type_kind kind = unary->op->rule == OPERANDS_BOOLEAN ? TYPE_BOOLEAN : TYPE_NUMBER;
    need_operand(t, unary, unary->first, operand.type, kind);
    return (typed){FORM(t, unary->op->lowers_to, operand.program), {.kind = kind}};
}

/* A slip in `answer != "deny"` would approve everything. */
static void check_compared_label(translation *t, source_type choice, const term *other, source_type other_type)
{
    if (choice.checks_labels && other_type.literal.ptr)
        type_need_label(t->lower, other->span, choice, other_type.literal);
    else if (choice.checks_labels)
        type_need(t->lower, other, other_type, TYPE_TEXT, "a comparison with a choice");
}

static typed translate_binary(translation *t, const term *binary)
{
    typed left = translate(t, binary->first);
    typed right = translate(t, binary->second);
    operand_rule rule = binary->op->rule;
    if (rule == OPERANDS_ADDED && type_is_textual(left.type) && type_is_textual(right.type))
        return (typed){FORM(t, "sconcat", left.program, right.program), {.kind = TYPE_TEXT}};

    if (rule == OPERANDS_ANY) {
        check_compared_label(t, left.type, binary->second, right.type);
        check_compared_label(t, right.type, binary->first, left.type);
    } else {
        bool orders_text = rule == OPERANDS_ORDERED && (type_is_textual(left.type) || type_is_textual(right.type));
        type_kind wanted = rule == OPERANDS_BOOLEAN ? TYPE_BOOLEAN : orders_text ? TYPE_TEXT : TYPE_NUMBER;
        need_operand(t, binary, binary->first, left.type, wanted);
        need_operand(t, binary, binary->second, right.type, wanted);
    }
    type_kind result = rule == OPERANDS_ADDED || rule == OPERANDS_NUMBER ? TYPE_NUMBER : TYPE_BOOLEAN;
    return (typed){FORM(t, binary->op->lowers_to, left.program, right.program), {.kind = result}};
}

static typed translate_record(translation *t, const term *record)
{
    json_members members = {};
    typed_names fields = {};
    EACH (entry, record->entries) {
        typed value = translate(t, entry->value);
        PUSH(t->arena, &members, {entry->name.text, value.program});
        PUSH(t->arena, &fields, {entry->name.text, .type = value.type});
    }
    return (typed){json_object_of(t->arena, members), type_of_record(fields)};
}

static typed translate_list(translation *t, const term *list)
{
    json_items form = {};
    PUSH(t->arena, &form, JSON(t->arena, "list"));
    EACH (entry, list->entries)
        PUSH(t->arena, &form, translate(t, entry->value).program);
    return (typed){json_array_of(t->arena, form), {.kind = TYPE_LIST}};
}

void check_branch(lowering *lower, const term *branch, source_type subject)
{
    if (branch->form == TERM_IF) {
        type_need(lower, branch->first, subject, TYPE_BOOLEAN, "`if`");
        return;
    }
    if (subject.kind != TYPE_CHOICE)
        LOWER_FAIL(lower, branch->first->span,
                   subject.kind == TYPE_DECISION
                       ? "match on its `.value`"
                       : "`ask` and a decision's `.value` give a choice; test other values with `if`",
                   "`match` needs a choice, but this is %s", type_name(subject));
    EACH (arm, branch->entries) {
        if (str_is(arm->name.text, "_") && !json_has_string(subject.labels, arm->name.text))
            LOWER_FAIL(lower, branch->span, "write an arm for each label", "`match` has no wildcard");
        type_need_label(lower, branch->span, subject, arm->name.text);
    }
    EACH_ITEM (label, subject.labels)
        if (!source_find_entry(branch->entries, (*label)->string))
            LOWER_FAIL(lower, branch->span,
                       str_format(lower->arena, "add `%.*s => ...`", STR_ARG((*label)->string)).ptr,
                       "this `match` has no arm for %.*s", STR_ARG((*label)->string));
}

/* Halving the arms keeps the program within the evaluator's depth. */
static const algal_json *decision_tree(translation *t, term_entries arms, const algal_json *const *programs)
{
    if (arms.count == 1)
        return programs[0];
    term_entries first = {arms.items, .count = (arms.count + 1) / 2};
    term_entries rest = {arms.items + first.count, .count = arms.count - first.count};
    const algal_json *test = FORM(t, "contains", FORM(t, "quote", source_entry_names(t->arena, first)),
                                  FORM(t, "get", JSON(t->arena, "_source_match")));
    return FORM(t, "if", test, decision_tree(t, first, programs), decision_tree(t, rest, programs + first.count));
}

static typed translate_branch(translation *t, const term *branch)
{
    typed subject = translate(t, branch->first);
    check_branch(t->lower, branch, subject.type);
    if (t->lower->pass->failed)
        return subject;

    const algal_json **programs = NEW_ARRAY(t->arena, const algal_json *, branch->entries.count);
    source_type type = {};
    for (size_t i = 0; i < branch->entries.count; i++) {
        typed arm = translate(t, branch->entries.items[i].value);
        programs[i] = arm.program;
        type = i == 0 ? arm.type : type_join(t->lower, branch, type, arm.type);
    }
    if (branch->form == TERM_IF)
        return (typed){FORM(t, "if", subject.program, programs[0], programs[1]), type};
    return (typed){
        FORM(t, "let", JSON(t->arena, "_source_match"), subject.program, decision_tree(t, branch->entries, programs)),
        type};
}

static typed translate(translation *t, const term *expression)
{
    switch (expression->form) {
    case TERM_LITERAL:
        return translate_literal(expression->literal);
    case TERM_NAME:
        return translate_name(t, expression);
    case TERM_FIELD:
        return translate_field(t, expression);
    case TERM_PROBABILITY:
        return translate_probability(t, expression);
    case TERM_UNARY:
        return translate_unary(t, expression);
    case TERM_BINARY:
        return translate_binary(t, expression);
    case TERM_RECORD:
        return translate_record(t, expression);
    case TERM_LIST:
        return translate_list(t, expression);
    case TERM_IF:
    case TERM_MATCH:
        return translate_branch(t, expression);
    default:
        LOWER_FAIL(t->lower, expression->span, "give it a name first, with `let`, and use the name here",
                   "a step cannot stand inside an expression");
        return (typed){.program = JSON_NULL};
    }
}

pure lower_pure(lowering *lower, const term *expression)
{
    translation t = {lower, .arena = lower->arena};
    typed result = translate(&t, expression);
    return (pure){result.program, result.type, t.reads};
}
